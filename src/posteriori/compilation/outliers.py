"""Flags numbers that lie far outside what the model has seen."""

import warnings
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from posteriori.arrays import Floats
from posteriori.compilation.compiled import CompiledModel
from posteriori.errors import DataWarning
from posteriori.model.findings import Findings
from posteriori.printing.text import count


class Outliers(NamedTuple):
    """How many of some rows hold such a number, and the first that does."""

    rows: int = 0
    flagged: int = 0
    first: int = 0
    remark: str = ""

    @classmethod
    def among(cls, model: CompiledModel, numbers: Mapping[str, Floats], rows: int) -> "Outliers":
        flags = {name: model.fences[name](x) for name, x in numbers.items() if name in model.fences}
        if not len(flagged := np.flatnonzero(np.logical_or.reduce([*flags.values()]))):
            return cls(rows)
        first = int(flagged[0])
        name = min([name for name, own in flags.items() if own[first]], key=model.number)
        return cls(rows, len(flagged), first, _remark(model, name, numbers[name].item(first)))

    def then(self, later: "Outliers") -> "Outliers":
        first = self if self.flagged else later._replace(first=self.rows + later.first)
        return first._replace(rows=self.rows + later.rows, flagged=self.flagged + later.flagged)

    def text(self) -> str:
        """A sentence about them, or nothing if there are none."""
        place = f"row {self.first:,} (counting from 0)"
        return f"Outliers in {count(self.flagged, 'row')}, first in {place}: {self.remark}" * bool(
            self.flagged
        )


def warn_of_findings(model: CompiledModel, findings: Findings) -> None:
    """One warning for each such finding. They have been checked."""
    for name, finding in findings.items():
        is_number = name in model.fences and isinstance(finding, Real)
        if is_number and model.fences[name](np.array([finding], float)).any():
            warnings.warn(_remark(model, name, finding), DataWarning, stacklevel=3)


def _remark(model: CompiledModel, name: str, value: Any) -> str:
    is_linear = model.number(name) in model.linear
    effect = "it counts as unobserved" if is_linear else "the answer may mislead"
    return (
        f"{name}={float(value):.12g} lies far outside what the model has seen, so {effect}. "
        "Check the value and its unit."
    )
