"""How one answer depends on each number in the tables.

When one entry changes and the rest of its row is scaled in proportion, the probability of any
findings is linear in that entry. So the answer is a ratio of two lines, and two passes give it for
every entry at once (Kjærulff and van der Gaag, "Making sensitivity analysis computationally
efficient", 2000).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.compilation.parameters import Parameters
from posteriori.engine.factors import Evidence
from posteriori.errors import DataError, ImpossibleFindings
from posteriori.inference.case import Case
from posteriori.printing.text import printable, probability
from posteriori.queries.ranking import Ranking
from posteriori.variables import Label

_ROUNDING = 1e-12


class _Lines:
    """P(findings and the state) and P(findings and another state), as lines in each entry."""

    def __init__(self, case: Case, number: int, position: int) -> None:
        self.parameters = case.model.derived(Parameters)
        self._case = case
        # The state and its complement, rather than all states, keep the digits of an answer near 1.
        others = [*range(position), *range(position + 1, case.model.variables[number].size)]
        self._halves = _among(case, number, [position]), _among(case, number, others)
        (log_so, if_so), (log_not, if_not) = map(self._derivatives, self._halves)
        if (log_evidence := float(np.logaddexp(log_so, log_not))) == -math.inf:
            case.refuse()
        self.answer, rest = math.exp(log_so - log_evidence), math.exp(log_not - log_evidence)
        self.derivatives = self.answer * rest * (if_so - if_not)

    @cached_property
    def ends(self) -> Floats:
        """Their logs, with shape (2 lines, 2 ends, entries): with each entry at 0, and at 1."""
        ends = np.full((2, 2, len(self.derivatives)), -math.inf)
        for line, half in enumerate(self._halves):
            log_weight, entries = self._case.expected_statistics(half, logs=True)
            if log_weight > -math.inf:
                ends[line] = log_weight + self.parameters.at_ends(entries)
        return ends

    def _derivatives(self, half: Evidence) -> tuple[float, Floats]:
        log_weight, entries = self._case.expected_statistics(half)
        if log_weight == -math.inf:
            return log_weight, 0 * self.parameters.values
        return log_weight, self.parameters.derivatives(entries)


def _among(case: Case, number: int, positions: list[int]) -> Evidence:
    """That a variable is in one of these states."""
    if len(positions) == 1:
        return Evidence.of([case.model.first_slots[number] + positions[0]], {})  # which pickles
    logs = np.full(case.model.variables[number].size, -math.inf)
    logs[positions] = 0
    return Evidence(soft={number: logs})


@dataclass(frozen=True, repr=False)
class Entry:
    """One number of the model, and the answer as a function of it."""

    kind: str  # "table", or for a noisy node "cause" or "leak"
    variable: str
    _given: tuple[tuple[str, Label], ...]
    state: Label
    value: float
    derivative: float  # of the answer
    _lines: _Lines = field(compare=False)
    _number: int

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
        """The exact answer if this entry had that value, from 0 to 1.

        Raises `ImpossibleFindings` if the findings could then not be.
        """
        value = _checked_probability(value, "An entry")
        with np.errstate(divide="ignore"):
            ends = self._lines.ends[..., self._number] + np.log([1 - value, value])
        log_so, log_not = np.logaddexp.reduce(ends, axis=1)
        if (log_evidence := np.logaddexp(log_so, log_not)) == -math.inf:
            raise ImpossibleFindings(f"With {self.name} = {value}, the findings are impossible.")
        return math.exp(log_so - log_evidence)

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

    def __init__(self, lines: _Lines) -> None:
        self.lines, self.derivatives = lines, lines.derivatives

    @cached_property
    def _order(self) -> Ints:
        # In single precision, so that equal derivatives keep the declared order.
        sizes = abs(self.derivatives)
        return np.argsort(-(sizes / (sizes.max(initial=0) or 1)).astype(np.float32), kind="stable")

    def entry(self, number: int) -> Entry:
        parameters = self.lines.parameters
        value, derivative = parameters.values.item(number), self.derivatives.item(number)
        return Entry(*parameters.place(number), value, derivative, self.lines, number)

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
        """The answer, with the tables as they are."""
        return self.rows.lines.answer

    def smallest_change(self, to: float) -> Change | None:
        """The least change to one entry that makes the answer `to`, or None if none can."""
        if _checked_probability(to, "An answer") == self.probability:
            return Change(self[0], self[0].value) if self else None
        lines = self.rows.lines
        # The answer is `to` where the line (1 - to) P(so) - to P(not) crosses zero.
        with np.errstate(all="ignore"):
            so, other = lines.ends + np.log([1 - to, to])[:, None, None]
            excess = np.where(so == other, 0, so - other)
            excess[abs(excess) < _ROUNDING] = 0
            at_0, at_1 = np.maximum(so, other) + np.log(-np.expm1(-abs(excess)))
            values = np.exp(at_0 - np.logaddexp(at_0, at_1))
        is_possible = lines.ends.max(axis=0) > -math.inf
        crosses = (np.sign(excess[0]) != np.sign(excess[1])) & is_possible.all(axis=0)
        if not len(found := np.flatnonzero(crosses)):
            return None
        # Of two equal changes, a value near 0 keeps more digits than one near 1.
        steps = abs(values - lines.parameters.values)[found].astype(np.float32)
        best = int(found[np.lexsort((values[found] > 1 - 1e-6, steps))[0]])
        return Change(self.rows.entry(best), values.item(best))

    def caption(self) -> str:
        return f"Sensitivity of P({self.name}={self.label}) = {probability(self.probability)}"

    def _cells(self, row: Entry) -> Sequence[object]:
        is_rounding = abs(row.derivative) <= _ROUNDING * self.probability
        return row.name, probability(row.value), "0" if is_rounding else f"{row.derivative:+#.4g}"

    def _summary(self) -> dict[str, Any]:
        return {"name": self.name, "label": self.label, "probability": self.probability}


def sensitivity(case: Case, name: str, label: Label) -> Sensitivity:
    number = case.model.discrete(name)
    position = (variable := case.model.variables[number]).index(label)
    return Sensitivity(_Entries(_Lines(case, number, position)), name, variable.states[position])


def _checked_probability(value: float, what: str) -> float:
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise DataError(f"{what} is a probability from 0 to 1, not {value!r}.")
    return float(value)
