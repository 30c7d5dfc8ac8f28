"""What an intervention changes, and how sure that is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from posteriori.arrays import Seed
from posteriori.compilation.compiled import CompiledModel
from posteriori.compilation.outliers import warn_of_findings
from posteriori.engine.limits import Limits
from posteriori.errors import DataError
from posteriori.inference.case import Case
from posteriori.inference.marginals import NumericBelief
from posteriori.inference.mixture import drawn_marginals
from posteriori.model.decision import taken
from posteriori.model.findings import Findings, checked_findings
from posteriori.model.graph import with_ancestors
from posteriori.printing.text import columns, printable
from posteriori.queries.intervals import checked_draws, tails_of
from posteriori.queries.interventions import intervened
from posteriori.variables import Label, Variable, listing


@dataclass(frozen=True)
class Effect:
    """The outcome with the treatment set to each of two values. Made by `net.effect`.

    Attributes
    ----------
    treatment, values, outcome, label
        What was asked. A number has no label.
    before, after
        The probability of that state, or the mean of that number, under each value.
    """

    treatment: str
    values: tuple[Any, Any]
    outcome: str
    label: Label | None
    before: float
    after: float
    _cases: Sequence[Case] = field(compare=False)

    @property
    def difference(self) -> float:
        """`after` less `before`."""
        return self.after - self.before

    def interval(
        self, level: float = 0.95, draws: int = 1000, rng: Seed = 0
    ) -> tuple[float, float]:
        """The central credible interval of the difference. With certain parameters it is a point.

        Parameters
        ----------
        level
            The chance that it holds the difference. Outside 0 to 1 it raises `DataError`.
        draws, rng
            How many draws of the parameters to make, and their seed. Both values meet each draw.
        """
        tails, draws = tails_of(level), checked_draws(draws)
        if not self._cases[0].model.is_uncertain:
            return self.difference, self.difference
        seed, name = int(np.random.default_rng(rng).integers(2**63)), self.outcome
        at = 0 if self.label is None else self._cases[0].model.variable(name).index(self.label)
        before, after = (drawn_marginals(c, [name], draws, seed)[name][:, at] for c in self._cases)
        low, high = np.quantile(after - before, tails).tolist()
        return low, high

    def text(self, level: float = 0.95) -> str:
        """Both answers and their difference, with its interval at this level unless it is sure."""
        low, high = self.interval(level)
        what = (
            f"Mean of {self.outcome}" if self.label is None else f"P({self.outcome}={self.label})"
        )
        interval = f"({100 * level:g}%: {low:+.4g} to {high:+.4g})" if low < high else ""
        lines = [
            [f"do({self.treatment}={value})", f"{answer:.4g}"]
            for value, answer in zip(self.values, (self.before, self.after), strict=True)
        ]
        last = ["difference", f"{self.difference:+.4g} {interval}".rstrip()]
        return f"{printable(what)}\n{columns([*lines, last])}"

    def __repr__(self) -> str:
        return self.text()


def effect(
    model: CompiledModel,
    treatment: str,
    values: Any,
    outcome: str,
    label: Label | None,
    given: Findings | None,
    are_causal: bool,
) -> Effect:
    findings, label = checked_findings(given), _checked_label(model.variable(outcome), label)
    if not (isinstance(values, tuple | list) and len(values) == 2):
        raise DataError(f"An effect compares two values, as in ('no', 'yes'), not {values!r}.")
    if outcome == treatment or outcome in findings:
        raise DataError(f"The outcome {outcome!r} can be neither the treatment nor a finding.")
    nodes = [taken(intervened(model, {treatment: own}, are_causal), findings) for own in values]
    cases = [Case(CompiledModel.of(own), findings, Limits()) for own in nodes]
    if nodes[0][treatment].is_copy_of(nodes[1][treatment]):
        raise DataError(f"{listing(values)} are one state of {treatment!r}. Compare two states.")
    _refuse_consequences(cases[0], treatment)
    for value in values:
        warn_of_findings(model, {treatment: value})
    warn_of_findings(model, findings)
    before, after = (_expected(case, outcome, label) for case in cases)
    return Effect(treatment, (values[0], values[1]), outcome, label, before, after, cases)


def _checked_label(outcome: Variable, label: Label | None) -> Label | None:
    if label is None and outcome.states:
        label = next((own for own in (1, True, "yes") if own in outcome), None)
        if label is None or outcome.size != 2:
            raise DataError(
                f"An effect on {outcome.name!r} is a change in the probability of one state. Give "
                f"its label: {listing(outcome.states, 'or')}."
            )
    return None if label is None else outcome.states[outcome.index(label)]


def _refuse_consequences(case: Case, treatment: str) -> None:
    model = case.model
    parents, number = model.directed("An effect").parents, model.number(treatment)
    for name in case.findings:
        if number in with_ancestors(parents, [model.number(name)]):
            raise DataError(
                f"Setting {treatment!r} can change {name!r}, so that finding would pick other "
                "cases under each value, and their difference would be no effect. Leave it out."
            )


def _expected(case: Case, outcome: str, label: Any) -> float:
    if not isinstance(belief := case[outcome], NumericBelief):
        return belief[label]
    if math.isfinite(mean := belief.mean()):
        return mean
    # A lognormal's mean is finite under every draw of its parameters, but not on average.
    return float(np.median(drawn_marginals(case, [outcome], 1000, 0)[outcome]))
