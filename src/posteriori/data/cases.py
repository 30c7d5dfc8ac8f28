"""Columns of labels and numbers, turned into the states and values of a network's variables."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from posteriori.arrays import Codes, Flags, Floats, Ints, distinct_rows, weighted_counts
from posteriori.data.bins import Bins
from posteriori.data.columns import MISSING, Column, Columns, fault
from posteriori.data.labels import position_of
from posteriori.data.numerals import blank_where, is_marker
from posteriori.errors import UnknownName
from posteriori.parallel import each_in_parallel
from posteriori.variables import Variable

__all__ = ["Cases", "binned_numbers", "cases_of", "fault"]


class Cases(NamedTuple):
    """The last axis of each array runs over the rows."""

    codes: Codes  # the position of each variable's state, or MISSING, as always for a measurement
    values: dict[int, Floats]  # of each measurement that has a column, with NaN for a gap
    weights: Floats

    @classmethod
    def joined(cls, parts: Sequence["Cases"]) -> "Cases":
        values = {v: np.concatenate([part.values[v] for part in parts]) for v in parts[0].values}
        codes = np.concatenate([part.codes for part in parts], axis=1)
        return cls(codes, values, np.concatenate([part.weights for part in parts]))

    @property
    def rows(self) -> int:
        return len(self.weights)

    def observed(self) -> Flags:
        """Whether each variable has a value in each row."""
        observed: Flags = self.codes != MISSING
        for variable, values in self.values.items():
            observed[variable] = values == values
        return observed

    def take(self, rows: Ints) -> "Cases":
        values = {variable: own[rows] for variable, own in self.values.items()}
        return Cases(self.codes.take(rows, axis=1), values, self.weights[rows])

    def merged(self) -> "Cases":
        """Each repeated row once, with the sum of its weights."""
        ranks = [np.unique(own, return_inverse=True)[1] for own in self.values.values()]
        examples, kinds = distinct_rows(np.vstack([self.codes, *ranks]) if ranks else self.codes)
        return self.take(examples)._replace(
            weights=weighted_counts(kinds, self.weights, len(examples))
        )


def cases_of(
    variables: Sequence[Variable], columns: Columns, weights: str | None = None
) -> tuple[Cases, int]:
    """The cases, and how many of their cells held a marker. A variable may lack a column."""
    rows = next(iter(columns.values())).rows
    codes = np.empty((len(variables), rows), np.int32)
    values = {}

    def read(number: int, variable: Variable) -> int:
        column = columns.get(variable.name)
        if column is not None and isinstance(variable.states, Bins):
            return _read_bins(variable, variable.states, column, codes[number])
        if column is not None and variable.states:
            return _read_states(variable, column, codes[number])
        codes[number] = MISSING
        if column is None:
            return 0
        values[number] = _finite_numbers(column)
        is_marked = column.is_text and np.isnan(values[number]) & (column.codes != MISSING)
        return int(np.count_nonzero(is_marked))

    marked = sum(each_in_parallel(read, list(enumerate(variables)), rows))
    own_weights = np.ones(rows) if weights is None else _weights(columns[weights])
    return Cases(codes, dict(sorted(values.items())), own_weights), marked


def _read_states(variable: Variable, column: Column, codes: Codes) -> int:
    """Fill in `codes`, and count the markers."""
    labels, marked = column.labels, 0
    positions = np.full(len(labels) + 1, MISSING, np.int32)
    shifted, uses = np.add(column.codes, 1, dtype=np.intp), None
    for code, label in enumerate(labels):
        if uses is not None and not uses[code]:  # a category may be in no row
            continue
        try:
            positions[code + 1] = position_of(variable, column, label)
        except UnknownName as error:
            uses = uses or np.bincount(shifted, minlength=len(positions))[1:].tolist()
            if uses[code] and not is_marker(label):
                raise fault(column, int(np.argmax(column.codes == code)), error) from None
            marked += uses[code]
    positions.take(shifted, out=codes, mode="clip")
    return marked


def _read_bins(variable: Variable, bins: Bins, column: Column, codes: Codes) -> int:
    """As `_read_states`, but without a loop over numbers, which may all differ."""
    numbers = binned_numbers(bins, column)
    codes[:] = bins.find(numbers)
    others = np.flatnonzero((codes == MISSING) & (column.codes != MISSING))
    for row in others[~np.isnan(numbers[others])][:1].tolist():
        raise fault(column, row, bins.outside(numbers[row], variable.name))
    if not len(others):
        return 0
    named = np.empty(len(others), np.int32)
    rest = replace(column.take(others), where=lambda row: column.where(int(others[row])))
    marked = _read_states(variable, rest, named)
    codes[others] = named
    return marked


def binned_numbers(bins: Bins, column: Column) -> Floats:
    """Each row's number, with NaN where the cell is a gap or the label of a bin."""
    if not column.is_text:
        return column.numbers()
    labels = "|".join(re.escape(str(label)) for label in bins)
    is_label = pc.match_substring_regex(column.distinct, rf"^(?:\D*|{labels})$", ignore_case=True)
    return replace(column, distinct=blank_where(is_label, column.distinct)).numbers()


def _finite_numbers(column: Column) -> Floats:
    numbers = column.numbers(truth=True)
    for row in np.flatnonzero(np.isinf(numbers))[:1].tolist():
        raise fault(column, row, f"a measurement must be finite, not {numbers[row]}.")
    return numbers


def _weights(column: Column) -> Floats:
    weights = column.numbers()
    for row in np.flatnonzero(~((weights >= 0) & (weights < np.inf)))[:1].tolist():
        shown = "blank" if np.isnan(weights[row]) else weights[row]
        raise fault(column, row, f"a weight must be a finite number, 0 or more, but is {shown}.")
    return weights
