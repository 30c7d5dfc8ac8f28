"""Rows of a table as the engine's evidence."""

import warnings
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from posteriori.compilation.compiled import CompiledModel
from posteriori.data.cases import Cases
from posteriori.data.datasets import Dataset
from posteriori.engine.sparse.batch import Batch
from posteriori.errors import DataWarning
from posteriori.variables import listing


def warn_of_lacking(rows: Dataset, used: Collection[str], variables: Iterable[str]) -> None:
    """A variable without a column, beside a column without a variable, may be a misspelling."""
    lacking = [name for name in variables if name not in used]
    taken = {rows.find(name) for name in used}
    if lacking and (spare := [name for name in rows.names if name not in taken]):
        warnings.warn(
            f"The data have no column for {listing(lacking)}, which count as unobserved, and "
            f"{listing(spare)} went unused. If they are the same, rename the columns.",
            DataWarning,
            stacklevel=4,
        )


def findings_of(model: CompiledModel, cases: Cases, row: int) -> dict[str, Any]:
    """One row, by name and label."""
    pairs = zip(model.variables, cases.codes[:, row].tolist(), strict=True)
    numbers = {model.variables[v].name: own.item(row) for v, own in cases.values.items()}
    labels = {variable.name: variable.states[code] for variable, code in pairs if code >= 0}
    return labels | {name: number for name, number in numbers.items() if number == number}


def batch_of(cases: Cases, distributions: dict[int, Any]) -> Batch:
    """As findings, given the distribution of each measurement in each of its groups."""
    soft = {}
    for variable, values in cases.values.items():
        gaps = np.isnan(values)
        logs = distributions[variable].log_density(np.where(gaps, 1, values)[:, None]).T
        soft[variable] = np.ascontiguousarray(np.where(gaps, 0, logs))
    return Batch(cases.codes, soft)
