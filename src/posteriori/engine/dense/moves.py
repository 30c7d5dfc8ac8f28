"""Compiled copies between a node as it is made, the arena, and the tables that it comes from.

Each copy visits entries through two short lists of offsets, one for the last few axes and one for
the others, so that its inner loop is the same however many axes there are.
"""

from typing import NamedTuple

from numpy import uint64

from posteriori.arrays import Floats, Ints
from posteriori.engine.dense.layout import Layout
from posteriori.engine.factors import Domain, Factors
from posteriori.engine.jit import helper

BLOCK = 128
"""The list for the last axes stops growing at this length."""


class Offsets(NamedTuple):
    """Entry (row, column) of a node lies at `lists[columns + row] + lists[column]`."""

    lists: Ints
    rows: int
    columns: int


@helper()
def arena_offsets(layout: Layout, node: int, sizes: Ints, lists: Ints) -> Offsets:
    lists[0], rows, columns = 0, 0, 1
    for j in range(layout.start[node + 1] - 1, layout.start[node] - 1, -1):
        size = sizes[layout.axes[j]]
        rows, columns = _add_axis(lists, rows, columns, size, layout.strides[j], lists[:0])
    return _closed(lists, rows, columns, layout.offset[node])


@helper()
def table_offsets(factors: Factors, factor: int, domain: Domain, lists: Ints) -> Offsets:
    """Of the entries that the domain leaves, in `factors.values`."""
    lists[0], rows, columns, stride = 0, 0, 1, 1
    for j in range(factors.scope_start[factor + 1] - 1, factors.scope_start[factor] - 1, -1):
        variable = factors.scopes[j]
        states = domain.states[factors.value_start[variable] :]
        rows, columns = _add_axis(lists, rows, columns, domain.sizes[variable], stride, states)
        stride *= factors.sizes[variable]
    return _closed(lists, rows, columns, factors.value_start[factor])


@helper(inline=True)
def _add_axis(
    lists: Ints, rows: int, columns: int, size: int, stride: int, states: Ints
) -> tuple[int, int]:
    """Put a slower axis in front. Its states are 0, 1, 2 and so on unless they are listed."""
    if not rows and columns >= BLOCK:
        lists[columns], rows = 0, 1
    first, count = (columns, rows) if rows else (0, columns)
    for position in range(size - 1, -1, -1):
        shift = (states[position] if len(states) else position) * stride
        for i in range(uint64(count)):
            lists[uint64(first + position * count) + i] = lists[uint64(first) + i] + shift
    return (rows * size, columns) if rows else (0, columns * size)


@helper(inline=True)
def _closed(lists: Ints, rows: int, columns: int, base: int) -> Offsets:
    if not rows:
        lists[columns], rows = 0, 1
    for row in range(columns, columns + rows):
        lists[row] += base
    return Offsets(lists, rows, columns)


@helper()
def gather(made: Floats, source: Floats, offsets: Offsets) -> None:
    lists, columns = offsets.lists, offsets.columns
    for row in range(offsets.rows):
        to, base = uint64(row * columns), lists[columns + row]
        for column in range(uint64(columns)):
            made[to + column] = source[uint64(base + lists[column])]


@helper()
def scatter(made: Floats, target: Floats, offsets: Offsets) -> None:
    lists, columns = offsets.lists, offsets.columns
    for row in range(offsets.rows):
        at, base = uint64(row * columns), lists[columns + row]
        for column in range(uint64(columns)):
            target[uint64(base + lists[column])] = made[at + column]
