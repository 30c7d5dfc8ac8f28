"""Sampled beliefs with their standard errors, for models that are too wide to solve."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from posteriori.arrays import Seed
from posteriori.compilation.compiled import CompiledModel
from posteriori.compilation.outliers import warn_of_findings
from posteriori.engine.limits import Limits
from posteriori.engine.sampling.estimation import LEAST_EFFECTIVE, sampled
from posteriori.errors import TooFewSamples
from posteriori.inference.case import Case
from posteriori.inference.marginals import Belief, Marginals, MarginalsGiven
from posteriori.model.findings import Findings, checked_findings, describe
from posteriori.model.graph import Parents, parents_first
from posteriori.printing import html
from posteriori.printing.text import MOST_ROWS, bar, columns, more, printable
from posteriori.queries.sampling import checked_count
from posteriori.variables import Label

_HEADING: list[object] = ["variable", "state", "estimate", "error", ""]


@dataclass(frozen=True, repr=False, eq=False)
class Estimate:
    """Posterior probabilities from weighted samples. Made by `net.estimate`.

    `estimate[name]` is the `Belief` about one variable.

    Attributes
    ----------
    standard_errors
        By name and label. One is zero only where a state is surely impossible or certain.
    log_evidence, log_evidence_error
        The natural log of P(findings), and its standard error.
    samples, effective_sample_size
        How many were drawn, and how many exact draws would be worth as much.
    """

    _marginals: Marginals
    _findings: Findings
    standard_errors: Mapping[str, Belief]
    log_evidence: float
    log_evidence_error: float
    samples: int
    effective_sample_size: float

    def marginals(self) -> Marginals:
        """The estimated belief about every variable, the observed too."""
        return self._marginals

    def __getitem__(self, name: str) -> Belief:
        return self._marginals[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._marginals)

    def __contains__(self, name: object) -> bool:
        return name in self._marginals

    def standard_error(self, name: str, label: Label) -> float:
        """The standard error of `estimate[name][label]`."""
        self._marginals.model.discrete(name)
        return self.standard_errors[name][label]

    def printed_errors(self, name: str) -> list[str]:
        """A cell for each printed line of a variable. What is certain, or a number, has none."""
        errors = self.standard_errors[name].values() if name in self.standard_errors else [0]
        return [_plus_minus(error) for error in errors]

    def __repr__(self) -> str:
        body = columns(self._lines(bar), "<<>>")
        return f"{printable(self._caption())}\n{body}{self._more()}"

    def _repr_html_(self) -> str:
        return html.table(self._lines(html.Bar), "<<>>", caption=self._caption(), note=self._more())

    def _caption(self) -> str:
        given = f" given {describe(self._findings)}" if self._findings else ""
        return (
            f"Estimate{given}, from {self.samples:,} samples that count as "
            f"{self.effective_sample_size:,.0f}"
        )

    def _lines(self, draw: Callable[[float], object]) -> list[list[object]]:
        lines = (
            [*cells, error, drawn]
            for name, belief in self._marginals.items()
            for (*cells, drawn), error in zip(
                belief.lines(draw), self.printed_errors(name), strict=True
            )
        )
        return [_HEADING, *itertools.islice(lines, MOST_ROWS)]

    def _more(self) -> str:
        return more(self._marginals.model.printed_lines, "states")


def _plus_minus(error: float) -> str:
    return "" if not error else f"± {error:.4f}" if error >= 0.0001 else f"± {error:.0e}"


def estimate(
    model: CompiledModel, findings: Findings | None, samples: int, rng: Seed, limits: Limits
) -> Estimate:
    findings, samples = checked_findings(findings), checked_count(samples, "samples")
    case = Case(model, findings, limits)
    warn_of_findings(model := case.model, findings)
    problem = model.solver.product.given(case.evidence)
    if samples < LEAST_EFFECTIVE:
        raise TooFewSamples(f"An estimate needs {LEAST_EFFECTIVE} samples or more, not {samples}.")
    factors, variables = problem.factors, range(len(problem.factors.sizes))
    parents: Parents = [
        factors.scope(v)[:-1].tolist() if factors.directed else [] for v in variables
    ]
    seed = int(np.random.default_rng(rng).integers(2**63))
    found = sampled(problem, parents_first(parents), samples, seed, limits)
    if found.log_weight == -math.inf:
        case.refuse()
    errors = Marginals(model, found.errors)
    return Estimate(
        MarginalsGiven(model, found.marginals, findings, case.numbers),
        findings,
        {v.name: errors[v.name] for v in model.variables if v.states},
        found.log_weight,
        found.log_weight_error,
        samples,
        found.effective,
    )
