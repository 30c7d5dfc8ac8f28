"""What `posteriori query` prints, for a person or for a program."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from posteriori.arrays import Floats
from posteriori.errors import DataError
from posteriori.inference.marginals import Belief, NumericBelief
from posteriori.model.findings import Findings
from posteriori.printing.text import bar, columns, printable, probability

if TYPE_CHECKING:
    from posteriori.queries.estimates import Estimate

DRAWS = 1000
"""The draws of the tables behind the intervals."""

Shown = Mapping[str, Belief]
_Column = Callable[[str], Sequence[str]]
"""From a variable's name to a cell for each of its lines."""


class Report(NamedTuple):
    posterior: Shown
    log_evidence: float
    findings: Findings
    is_directed: bool
    seed: int
    prior: Shown | None = None
    estimate: "Estimate | None" = None
    level: float | None = None  # of the intervals, if any table is uncertain
    intervals: Mapping[str, Floats] | None = None  # shape (states, 2); None if they cost too much
    notes: Sequence[str] = ()

    def for_program(self) -> dict[str, Any]:
        marginals = {
            name: belief.summary()
            if isinstance(belief, NumericBelief)
            else _by_label(belief, belief.array)
            for name, belief in self.posterior.items()
        }
        result: dict[str, Any] = {"log_evidence": self.log_evidence, "marginals": marginals}
        if self.estimate is not None:
            errors = self.estimate.standard_errors
            result |= {
                "standard_errors": {n: dict(errors[n]) for n in self.posterior if n in errors},
                "log_evidence_error": self.estimate.log_evidence_error,
                "samples": self.estimate.samples,
                "effective_sample_size": self.estimate.effective_sample_size,
                "seed": self.seed,
            }
        if self.level is not None:
            ends = self.intervals or {}
            intervals = {name: _by_label(self.posterior[name], ends[name]) for name in ends}
            result |= {
                "intervals": None if self.intervals is None else intervals,
                "level": self.level,
                "draws": DRAWS,
                "seed": self.seed,
                "notes": list(self.notes),
            }
        return result

    def for_person(self) -> str:
        figures = dict(self._columns())
        lines = [line for name in self.posterior for line in self._lines(name, figures)]
        table = columns([["variable", "state", *figures], *lines], "<<" + ">" * len(figures))
        remarks = "\n".join(map(printable, self._remarks()))
        return f"{table}\n\n{remarks}" if remarks else table

    def _columns(self) -> Iterator[tuple[str, _Column]]:
        prior, estimate, intervals = self.prior, self.estimate, self.intervals
        if prior is not None:
            yield "prior", lambda name: _cells(prior[name])
        title = "posterior" if self.findings else "prior"
        yield "estimate" if estimate else title, lambda name: _cells(self.posterior[name])
        if estimate is not None:
            yield "error", estimate.printed_errors
        if intervals and self.level:
            heading = f"{100 * self.level:g}% interval"
            yield heading, lambda name: [_span(*ends) for ends in intervals.get(name, [(0, 0)])]

    def _lines(self, name: str, figures: Mapping[str, _Column]) -> Iterator[list[object]]:
        belief = self.posterior[name]
        heading = f"{name} (given)" if name in self.findings else name
        states = [(label, bar(p)) for label, p in zip(belief, belief.array.tolist(), strict=False)]
        rows = zip(states or [("", "")], *[cells(name) for cells in figures.values()], strict=True)
        for (label, drawn), *cells in rows:
            yield [heading, label, *cells, drawn]
            heading = ""

    def _remarks(self) -> Iterator[str]:
        error = f" ± {self.estimate.log_evidence_error:.1g}" if self.estimate else ""
        if not self.is_directed:
            log10 = self.log_evidence / math.log(10)
            yield f"log of the total weight = {self.log_evidence:.6g}{error} (log10: {log10:.6g})"
        elif self.findings:
            yield f"log P(findings) = {self.log_evidence:.6g}{error}"
        if self.estimate is not None:
            yield (
                f"Estimated from {self.estimate.samples:,} samples (seed {self.seed}) that count "
                f"as {self.estimate.effective_sample_size:,.0f}. The errors are standard errors."
            )
        elif self.findings and self.prior is None:
            yield "The priors are left out: without findings, the model is too large."
        if self.intervals:
            yield f"The intervals rest on {DRAWS:,} draws of the tables (seed {self.seed})."
        elif self.level is not None and self.intervals is None:
            yield "The intervals are left out: they need a higher --work-limit or --memory-limit."
        yield from self.notes


def _cells(belief: Belief) -> list[str]:
    if isinstance(belief, NumericBelief):
        return [belief.text()]
    return [probability(p) for p in belief.array.tolist()]


def _span(low: float, high: float) -> str:
    return "" if low == high else f"{probability(low)} to {probability(high)}"


def _by_label(belief: Belief, values: Floats) -> dict[Any, Any]:
    """JSON's keys are text, so labels that differ only in type would fall together."""
    keys = {str(label).lower() if isinstance(label, bool) else str(label) for label in belief}
    if len(keys) < len(belief):
        raise DataError(f"JSON cannot tell the states {list(belief)} of {belief.name!r} apart.")
    return dict(zip(belief, values.tolist(), strict=True))
