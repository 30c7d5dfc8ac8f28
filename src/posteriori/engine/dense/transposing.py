"""Reorders the axes of a large node, in blocks that use whole cache lines on both sides."""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from posteriori.arrays import Floats, Ints
from posteriori.engine.dense.arithmetic import share
from posteriori.engine.dense.layout import Layout
from posteriori.engine.jit import helper, in_place, returning

_RUN = 32  # entries in a row, on each side
_LARGEST_BLOCK = 2**14


class Blocks(NamedTuple):
    """Pairs of offsets, as made and in the arena: of each block, and of each entry in a block."""

    starts: Ints
    entries: Ints


@returning(Blocks)
def blocks_of(layout: Layout, node: int, sizes: Ints) -> tuple[Ints, Ints]:
    starts, entries = np.zeros((1, 2), np.int64), np.zeros((1, 2), np.int64)
    starts[0, 1] = layout.offset[node]
    made_stride = 1
    for j in range(layout.start[node + 1] - 1, layout.start[node] - 1, -1):
        size, stride = sizes[layout.axes[j]], layout.strides[j]
        is_fast = min(made_stride, stride) < _RUN and len(entries) * size <= _LARGEST_BLOCK
        if is_fast or len(entries) < _RUN:
            entries = _with_axis(entries, size, made_stride, stride)
        else:
            starts = _with_axis(starts, size, made_stride, stride)
        made_stride *= size
    return starts, entries


@helper()
def _with_axis(pairs: Ints, size: int, made_stride: int, stride: int) -> Ints:
    more = np.empty((size * len(pairs), 2), np.int64)
    for state in range(size):
        for i in range(len(pairs)):
            more[state * len(pairs) + i, 0] = pairs[i, 0] + state * made_stride
            more[state * len(pairs) + i, 1] = pairs[i, 1] + state * stride
    return more


@in_place
def transpose(
    made: Floats, arena: Floats, blocks: Blocks, to_arena: bool, part: int, parts: int
) -> None:
    starts, entries = blocks
    for block in share(len(starts), part, parts):
        in_made, in_arena = starts[block, 0], starts[block, 1]
        if to_arena:
            for i in range(uint64(len(entries))):
                arena[uint64(in_arena + entries[i, 1])] = made[uint64(in_made + entries[i, 0])]
        else:
            for i in range(uint64(len(entries))):
                made[uint64(in_made + entries[i, 0])] = arena[uint64(in_arena + entries[i, 1])]
