"""How one answer depends on each number in the tables.

When one entry changes and the rest of its row is scaled in proportion, the probability of any
findings is linear in that entry. So the answer is a ratio of two lines, and two passes give it for
every entry at once (Kjærulff and van der Gaag, "Making sensitivity analysis computationally
efficient", 2000).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.engine.factors import Evidence
from posteriori.engine.map.suppositions import with_slot
from posteriori.errors import DataError, ImpossibleFindings
from posteriori.printing.text import printable, probability
from posteriori.queries.parameters import Parameters
from posteriori.queries.ranking import Ranking
from posteriori.queries.remembered import per_model
from posteriori.variables import Label

if TYPE_CHECKING:
    from posteriori.queries.beliefs import Beliefs

_ROUNDING = 1e-12


@dataclass(frozen=True, repr=False)
class Entry:
    """One number of the model, and the answer as a function of it."""

    kind: str  # "table", or for a noisy node "cause" or "leak"
    variable: str
    _given: tuple[tuple[str, Label], ...]
    state: Label
    value: float
    derivative: float  # of the answer
    _answer: float
    _evidence_slope: float  # the derivative of log P(findings)

    @property
    def given(self) -> dict[str, Label]:
        """The parents' states, which name the row; for a noisy node, the one cause's."""
        return dict(self._given)

    @property
    def name(self) -> str:
        """As "P(A=1 | B=0, E=1)"."""
        row = ", ".join(f"{name}={label}" for name, label in self._given)
        row = {"table": row, "cause": f"{row} alone", "leak": "the leak alone"}[self.kind]
        return f"P({self.variable}={self.state}{' | ' if row else ''}{row})"

    def answer_at(self, value: float) -> float:
        """The exact answer if this entry had that value."""
        step = _checked_probability(value, "An entry") - self.value
        evidence = 1 + step * self._evidence_slope
        if evidence <= _ROUNDING:
            raise ImpossibleFindings(f"With {self.name} = {value}, the findings are impossible.")
        return min(max(self._answer + step * self.derivative / evidence, 0.0), 1.0)

    def to_dict(self) -> dict[str, Any]:
        fields = "kind", "variable", "given", "state", "value", "derivative"
        return {field: getattr(self, field) for field in fields}

    def __repr__(self) -> str:
        return printable(f"{self.name} = {self.value:.6g}, derivative {self.derivative:+.4g}")


@dataclass(frozen=True, repr=False)
class Change:
    """Giving `entry` this new `value` brings the answer to the one that was asked for."""

    entry: Entry
    value: float

    @property
    def change(self) -> float:
        return self.value - self.entry.value

    def to_dict(self) -> dict[str, Any]:
        return {"entry": self.entry.to_dict(), "value": self.value, "change": self.change}

    def __repr__(self) -> str:
        return printable(f"{self.entry.name} from {self.entry.value:.6g} to {self.value:.6g}")


class _Entries(Sequence[Entry]):
    """Ranked and named when read, since a large network has a hundred thousand."""

    def __init__(
        self, parameters: Parameters, answer: float, derivatives: Floats, evidence_slopes: Floats
    ) -> None:
        self.parameters, self.answer = parameters, answer
        self.derivatives, self.evidence_slopes = derivatives, evidence_slopes

    @cached_property
    def _order(self) -> Ints:
        # In single precision, so that equal derivatives keep the declared order.
        sizes = abs(self.derivatives)
        return np.argsort(-(sizes / (sizes.max(initial=0) or 1)).astype(np.float32), kind="stable")

    def entry(self, number: int) -> Entry:
        arrays = self.parameters.values, self.derivatives, self.evidence_slopes
        value, derivative, slope = (array.item(number) for array in arrays)
        return Entry(*self.parameters.place(number), value, derivative, self.answer, slope)

    def __getitem__(self, index: Any) -> Any:
        numbers = self._order[index].tolist()
        return tuple(map(self.entry, numbers)) if isinstance(index, slice) else self.entry(numbers)

    def __len__(self) -> int:
        return len(self.derivatives)


@dataclass(frozen=True, repr=False)
class Sensitivity(Ranking[Entry]):
    """Every entry that is not 0 or 1, the largest derivative of P(`name` = `label`) first."""

    rows: _Entries
    name: str
    label: Label

    _NOUN, _HEADING, _ALIGN = "entries", ("entry", "value", "derivative"), "<>>"

    @property
    def probability(self) -> float:
        return self.rows.answer

    def smallest_change(self, to: float) -> Change | None:
        """The least change to one entry that makes the answer `to`, or None if none can."""
        rows, gap = self.rows, _checked_probability(to, "An answer") - self.probability
        if not gap:
            return Change(self[0], self[0].value) if self else None
        with np.errstate(all="ignore"):
            steps = gap / (rows.derivatives - gap * rows.evidence_slopes)
            stays_possible = 1 + steps * rows.evidence_slopes > _ROUNDING
        values = rows.parameters.values + steps
        will_do = np.flatnonzero(stays_possible & (abs(values - 0.5) <= 0.5 + _ROUNDING))
        if not len(will_do):
            return None
        best = int(will_do[abs(steps[will_do]).argmin()])
        return Change(rows.entry(best), min(max(values.item(best), 0.0), 1.0))

    def caption(self) -> str:
        return f"Sensitivity of P({self.name}={self.label}) = {probability(self.probability)}"

    def _cells(self, row: Entry) -> Sequence[object]:
        is_rounding = abs(row.derivative) <= _ROUNDING * self.probability
        return row.name, probability(row.value), "0" if is_rounding else f"{row.derivative:+#.4g}"

    def _summary(self) -> dict[str, Any]:
        return {"name": self.name, "label": self.label, "probability": self.probability}


def sensitivity(beliefs: "Beliefs", name: str, label: Label) -> Sensitivity:
    model = beliefs._model
    parameters, number = per_model(Parameters, model), model.discrete(name)
    variable, solver = model.variables[number], model.solver
    position = variable.index(label)

    evidence, first = beliefs._evidence, model.first_slots[number]

    def slopes_if(states: list[int]) -> tuple[float, Floats]:
        if len(states) == 1 and name not in beliefs._findings:
            narrowed = with_slot(evidence, first + states[0])
        else:
            logs = np.full(variable.size, -math.inf)
            logs[states] = 0
            narrowed = solver.product.both(evidence, Evidence(soft={number: logs}))
        log_weight, entries = solver.entries(narrowed, beliefs._limits)
        is_possible = log_weight > -math.inf
        return log_weight, parameters.slopes(entries) if is_possible else 0 * parameters.values

    # The state and its complement, rather than all states, keep the digits of an answer near 1.
    log_so, if_so = slopes_if([position])
    log_not, if_not = slopes_if([state for state in range(variable.size) if state != position])
    log_evidence = float(np.logaddexp(log_so, log_not))
    if log_evidence == -math.inf:
        beliefs._refuse()
    answer, rest = math.exp(log_so - log_evidence), math.exp(log_not - log_evidence)
    derivatives = answer * rest * (if_so - if_not)
    rows = _Entries(parameters, answer, derivatives, answer * if_so + rest * if_not)
    return Sensitivity(rows, name, variable.states[position])


def _checked_probability(value: float, what: str) -> float:
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise DataError(f"{what} is a probability from 0 to 1, not {value!r}.")
    return float(value)
