"""The kinds of array that every layer shares, and the counting of rows of state codes."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Codes = NDArray[np.int32]
"""The position of a state, or -1 for a gap, with shape (variables, rows)."""

Seed: TypeAlias = "int | np.random.Generator | None"  # quoted, as numpy.random is slow to import


def joint_codes(codes: Codes | Ints, variables: list[int] | tuple[int, ...], sizes: Ints) -> Ints:
    """Each row's number among the joint states of these variables, the last varying fastest."""
    joint = np.zeros(codes.shape[1], codes.dtype)  # no table has 2**31 entries
    for variable in variables:
        joint *= int(sizes[variable])
        joint += codes[variable]
    return joint.astype(np.int64)


def weighted_counts(cells: Ints, weights: Floats | None, size: int) -> Floats:
    """The total weight of the rows in each cell."""
    return np.bincount(cells, weights, size).astype(float, copy=False)


def distinct_rows(codes: Codes) -> tuple[Ints, Ints]:
    """One row of each kind, and the number of each row's kind."""
    keys, most = np.zeros(codes.shape[1], np.int64), 1
    for column in codes:
        kinds = int(column.max(initial=0)) + 2
        if most * kinds >= 2**62:
            keys, most = np.unique(keys, return_inverse=True)[1], len(keys)
        keys *= kinds
        keys += column
        most *= kinds
    kind = np.unique(keys, return_inverse=True)[1]
    examples = np.empty(kind.max(initial=-1) + 1, np.int64)
    examples[kind] = np.arange(len(kind))
    return examples, kind
