"""Some rows of a table, which are read from it in batches as they are needed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from posteriori.arrays import Floats, Ints
from posteriori.data.columns import MISSING, Column, Columns
from posteriori.data.datasets import Dataset
from posteriori.data.labels import position_of
from posteriori.errors import UnknownName
from posteriori.variables import StatesOfNumber, Variable


class Subset(Dataset):
    """The rows of `whole` with positive `weights`, which replace those in `weight_column`.

    A label that is no state of its variable, among those `known`, is read as a gap.
    """

    def __init__(
        self,
        whole: Dataset,
        weights: Floats,
        weight_column: str | None = None,
        known: Sequence[Variable] = (),
    ) -> None:
        self.names, self._whole = whole.names, whole
        self._weights, self._weight_column = weights, weight_column
        self._known = {
            v.name: v for v in known if v.states and not isinstance(v.states, StatesOfNumber)
        }

    def batches(self, names: Sequence[str]) -> Iterator[Columns]:
        end = 0
        for batch in self._whole.batches(names):
            start, end = end, end + len(batch[names[0]].codes)
            rows = np.flatnonzero(weights := self._weights[start:end])
            yield {name: self._taken(column, rows, weights) for name, column in batch.items()}

    def like(self, columns: Mapping[str, Floats]) -> dict[str, Floats]:
        return dict(columns)

    def _taken(self, column: Column, rows: Ints, weights: Floats) -> Column:
        where = partial(_place, column.where, rows)
        if column.name == self._weight_column:
            return Column.from_arrow(column.name, pa.array(weights[rows]), where)
        if column.is_categorical:  # its labels are declared, and so count even in no row
            column = replace(column, codes=column.codes[rows], where=where)
        else:
            column = replace(column.take(rows), where=where)
        if variable := self._known.get(column.name):
            is_known = np.array(
                [*(_names_a_state(variable, column, c) for c in column.labels), False]
            )
            column = replace(column, codes=np.where(is_known[column.codes], column.codes, MISSING))
        return column


def _place(where: Callable[[int], str], rows: Ints, row: int) -> str:
    return where(int(rows[row]))


def _names_a_state(variable: Variable, column: Column, cell: object) -> bool:
    try:
        position_of(variable, column, cell)
    except UnknownName:
        return False
    return True
