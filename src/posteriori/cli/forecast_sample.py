"""The columns of a table that `posteriori forecast` reads, as numbers."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from posteriori.data.columns import MISSING, Column
from posteriori.data.files import TableFile
from posteriori.data.infer_states import near_twins
from posteriori.data.numerals import number_of
from posteriori.distributions.rules import BadObservation, Numbers
from posteriori.errors import DataError
from posteriori.variables import listing


@dataclass(frozen=True)
class Sample:
    column: Column
    values: Numbers
    """NaN in a row that has no value, or no group."""
    by: Column | None
    covariates: Mapping[str, Numbers]
    predictors: Sequence[Column]
    gaps: int
    """The empty cells of all the columns in use."""

    @property
    def codes(self) -> Numbers:
        return np.maximum(self.by.codes, 0) if self.by else np.zeros(len(self.values), int)

    @property
    def labels(self) -> list[Any]:
        return self.by.labels[: self.codes.max() + 1] if self.by else [None]

    @property
    def keywords(self) -> dict[str, Numbers]:
        """Those of `update`."""
        return {**self.covariates, **({"groups": self.codes} if self.by else {})}

    @contextmanager
    def placing_faults(self) -> Iterator[None]:
        """Name a bad observation by its line of the file."""
        try:
            yield
        except BadObservation as error:
            where = self.column.where(error.position[0])
            raise DataError(
                f"{where}: {error.fault} Correct it, or choose another model."
            ) from None


def read_sample(
    table: TableFile,
    column: str | None,
    by: str | None,
    covariates: Mapping[str, str],
    on: Sequence[str],
    start: Any,
) -> Sample:
    """`start` is the model before any data, or None if the data are to choose it."""
    if column is None:
        taken = {table.find(name) for name in (by, *on) if name}
        if len(free := [name for name in table.names if name not in taken]) != 1:
            raise DataError(f"Choose the values with --column: {listing(table.names, 'or')}.")
        [column] = free
    fixed = {
        name: number
        for name, text in covariates.items()
        if (number := number_of(text)) is not None and not table.find(text)
    }
    named = {name: text for name, text in covariates.items() if name not in fixed}
    columns = table.read([column, *([by] if by else []), *named.values(), *on])
    counts = start.discrete if start else not covariates.keys().isdisjoint(["trials", "exposure"])
    outcomes = type(start).__name__ == "BernoulliModel" or start is None
    values = columns[column].numbers(truth=outcomes, whole=counts)
    groups = as_categories(columns[by]) if by else None
    if groups:
        values[groups.codes == MISSING] = np.nan
    if np.isnan(values).all():
        within = f" in a row with a {by!r}" if by else ""
        raise DataError(f"{table.path} has no value of {column!r}{within}. Add some data.")
    read = {
        name: columns[text].numbers(truth=name == "censored", whole=name == "trials")
        for name, text in named.items()
    }
    gaps = sum(each.gaps() for each in columns.values())
    return Sample(columns[column], values, groups, fixed | read, [columns[n] for n in on], gaps)


def as_categories(column: Column) -> Column:
    groups = column.without_markers().ignoring_case()
    if groups.is_text and (twins := near_twins(groups.labels)):
        row = int(np.argmax(groups.codes == groups.labels.index(twins[1])))
        raise DataError(
            f"{groups.where(row)}: the group {twins[1]!r} looks like a slip for {twins[0]!r}. "
            "Spell them alike, or more differently."
        )
    return groups
