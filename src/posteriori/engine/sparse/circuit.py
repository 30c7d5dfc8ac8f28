"""An arithmetic circuit: a list of sums of products, for one case or for a batch."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from posteriori.arrays import Floats, Ints
from posteriori.engine.dense.arithmetic import HIGHEST, LOWEST

Indices = NDArray[np.uint32]

END, TERMS, CONSTANT_FIRST, GROUP_START = range(4)
"""The columns of `Circuit.segments`.

The cell after the segment's last; the terms in each of its sums; 1 if the first cell of every term
is a constant, which needs no adjoint; and the group's first cell if the segment ends it, else 0.
"""


class Circuit(NamedTuple):
    """The first cells hold the finding factors by slot, then come constants, and then sums.

    Each sum adds products of two earlier cells. The sums that stand for one step of a tree form a
    group, which shares one scale. A segment is a stretch of a group with equally many terms.
    """

    first_slots: Ints  # of each variable, and then their end
    constants: Ints  # the entry of `factors.values` that each holds; the last is a one
    sources: Ints  # for each entry, the entry whose constant stands for it, or -1 for a zero
    terms: Indices  # two cells for each product
    segments: Indices

    @property
    def products(self) -> int:
        return len(self.terms) // 2

    @property
    def cells(self) -> int:
        return int(self.segments[-1, END])

    @property
    def term_counts(self) -> Ints:
        """For each cell."""
        ends = np.append(self.first_slots[-1] + len(self.constants), self.segments[:, END])
        return np.append(0, self.segments[:, TERMS]).repeat(np.diff(ends, prepend=0))

    def inputs(self, values: Floats) -> Floats | None:
        """The cells before the sums, with no findings, for these values of the factors.

        None if the circuit cannot run them: it relies on zeros that are gone, or on equal entries
        that now differ, or they are not safe to multiply.
        """
        cells = np.append(np.ones(self.first_slots[-1]), values[self.constants])
        is_safe = cells.max() <= HIGHEST and cells[cells > 0].min() >= LOWEST
        return cells if is_safe and (np.append(values, 0)[self.sources] == values).all() else None


def segments_of(first_cell: int, term_counts: Ints, groups: Ints) -> Indices:
    """For sums from `first_cell` on, given the number of terms and the group of each."""
    ends_group = np.diff(groups, append=-1) != 0
    last = np.flatnonzero(ends_group | (np.diff(term_counts, append=-1) != 0))
    group_starts = np.zeros(len(groups), np.int64)
    group_starts[ends_group] = first_cell + np.flatnonzero(np.roll(ends_group, 1))
    columns = first_cell + last + 1, term_counts[last], 0 * last, group_starts[last]
    return np.column_stack(columns).astype(np.uint32)
