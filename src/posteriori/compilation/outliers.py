"""Flags numbers that lie far outside what the model has seen."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from posteriori.arrays import Flags, Floats
from posteriori.compilation.compiled import CompiledModel
from posteriori.errors import DataWarning
from posteriori.model.findings import Findings
from posteriori.printing.text import count

if TYPE_CHECKING:
    from posteriori.data.columns import Columns


class Outliers(NamedTuple):
    """How many of some rows hold such a number, and the first that does."""

    rows: int = 0
    place: Callable[[], str] = str  # naming it may reread a file, so that waits
    remark: str = ""

    @classmethod
    def among(cls, model: CompiledModel, numbers: Mapping[str, Floats], columns: "Columns") -> Self:
        flags = {n: flagged(model.fences[n], x) for n, x in numbers.items() if n in model.fences}
        if not len(rows := np.flatnonzero(np.logical_or.reduce([*flags.values()]))):
            return cls()
        first = int(rows[0])
        name = min([name for name, own in flags.items() if own[first]], key=model.number)
        remark = _remark(model, name, numbers[name].item(first))
        return cls(len(rows), partial(columns[name].where, first), remark)

    def then(self, later: "Outliers") -> "Outliers":
        return (self if self.rows else later)._replace(rows=self.rows + later.rows)

    def warn(self, stacklevel: int) -> None:
        if self.rows:
            text = f"Outliers in {count(self.rows, 'row')}. {self.place()}: {self.remark}"
            warnings.warn(text, DataWarning, stacklevel=stacklevel + 1)


def flagged(far_outside: Callable[[Floats], Flags], x: Floats) -> Flags:
    """The same flags, but quickly where the least and the greatest number have none."""
    ends = np.array([reduce(x, initial=np.nan) for reduce in (np.fmin.reduce, np.fmax.reduce)])
    return far_outside(x) if far_outside(ends).any() else np.zeros(len(x), bool)


def remarks(model: CompiledModel, findings: Findings) -> Iterator[str]:
    """One for each such finding. They have been checked."""
    for name, finding in findings.items():
        is_number = name in model.fences and isinstance(finding, float | Real)
        if is_number and model.fences[name](np.asarray(finding, float)[()]):
            yield _remark(model, name, finding)


def warn_of_findings(model: CompiledModel, findings: Findings) -> None:
    for remark in remarks(model, findings):
        warnings.warn(remark, DataWarning, stacklevel=3)


def _remark(model: CompiledModel, name: str, value: Any) -> str:
    is_linear = model.number(name) in model.linear
    effect = "it counts as unobserved" if is_linear else "the answer may mislead"
    return (
        f"{name}={float(value):.12g} lies far outside what the model has seen, so {effect}. "
        "Check the value and its unit."
    )
