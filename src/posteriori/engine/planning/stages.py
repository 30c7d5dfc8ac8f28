"""Saves memory by running a tree in stages that share their room, and making each twice.

Only results that a later stage uses are kept. The reverse pass makes the others again, which adds
a third to the time. Slicing cannot do this job for a long model, where every part is equally wide.
"""

import itertools
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Flags, Floats, Ints
from posteriori.engine.dense.layout import Layout
from posteriori.engine.planning.tree import Tree


class Stages(NamedTuple):
    starts: Ints  # the first node of each stage, and then the number of nodes
    bytes: float


def leanest_stages(tree: Tree, sizes: Ints) -> Stages:
    """The stages that need the least memory. The inputs belong to the first, and are all kept."""
    leaves, nodes = len(tree.inputs), len(tree.start) - 1
    log_sizes = np.append(0, np.log(sizes[tree.axes]).cumsum())
    entries = np.exp(np.diff(log_sizes[tree.start]))
    user = _users(np.column_stack([tree.left, tree.right]))
    made = np.append(0, entries[leaves:].cumsum())  # before each step
    used = np.bincount(user[leaves:], entries[leaves:], nodes + 1)[leaves:nodes]
    waiting = made - np.append(0, used.cumsum())

    def cut_into(count: int) -> Stages:
        # Cut near each even share of the entries, where the least is waiting to be used.
        bounds = np.searchsorted(made, made[-1] * (np.arange(count) + 0.5) / count).tolist()
        spans = [(low, high) for low, high in itertools.pairwise(bounds) if low < high]
        cuts = [leaves + low + int(waiting[low:high].argmin()) for low, high in spans]
        starts = np.array([0, *cuts, nodes])
        arena = _offsets(entries, _kept(user, starts, leaves), starts)[-1]
        return Stages(starts, 8 * (arena + 2 * entries.max()))

    return min((cut_into(2**power) for power in range(1, 9)), key=lambda stages: stages.bytes)


def in_stages(layout: Layout, stages: Stages) -> Layout:
    kept = _kept(_users(layout.steps[:, :2]), stages.starts, len(layout.inputs))
    offset = _offsets(layout.entries, kept, stages.starts).astype(np.int64)
    return layout._replace(offset=offset, stages=stages.starts, kept=kept.astype(np.int64))


def _users(operands: Ints) -> Ints:
    """For each node, the node that uses it. The root's is past the end."""
    nodes = 2 * len(operands) + 1
    user = np.full(nodes, nodes)
    user[operands] = np.arange(len(operands) + 1, nodes)[:, None]
    return user


def _kept(user: Ints, starts: Ints, leaves: int) -> Flags:
    kept: Flags = user >= starts[1:].repeat(np.diff(starts))
    kept[:leaves] = True
    return kept


def _offsets(entries: Ints | Floats, kept: Flags, starts: Ints) -> Floats:
    """Of each node, and then of the end: the kept nodes first, then the room that stages share."""
    in_kept, in_shared = np.where(kept, entries, 0.0), np.where(kept, 0.0, entries)
    before = in_shared.cumsum() - in_shared
    in_stage = before - before[starts[:-1]].repeat(np.diff(starts))
    offsets = np.where(kept, in_kept.cumsum() - in_kept, in_kept.sum() + in_stage)
    return np.append(offsets, (offsets + entries).max())
