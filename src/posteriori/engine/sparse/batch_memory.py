"""Lets a batched circuit overwrite the sums that it is done with, so that it stays in the cache."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from posteriori.engine.sparse.circuit import END, GROUP_START, Circuit, Indices


class Memory(NamedTuple):
    """Where a circuit's cells are kept. Those of a group lie side by side."""

    homes: Indices  # of each cell
    terms: Indices  # the circuit's, as homes
    length: int


def separate(circuit: Circuit) -> Memory:
    """Each cell has a home of its own."""
    return Memory(np.arange(circuit.cells, dtype=np.uint32), circuit.terms, circuit.cells)


def recycled(circuit: Circuit) -> Memory:
    """A group's home is free after its last use. One that nothing uses is a result, and stays."""
    given = length = int(circuit.first_slots[-1]) + len(circuit.constants)
    ends = circuit.segments[circuit.segments[:, GROUP_START] > 0, END].astype(np.int64)
    sizes = np.diff(ends, prepend=given)
    users = np.arange(len(sizes)).repeat(sizes).repeat(2 * circuit.term_counts[given:])
    last_users = np.full(circuit.cells, -1)
    np.maximum.at(last_users, circuit.terms, users)
    last_users = np.maximum.reduceat(last_users, ends - sizes)

    starts, free, due = [], defaultdict[int, list[int]](list), defaultdict[int, list[int]](list)
    rooms = [1 << (size - 1).bit_length() for size in sizes.tolist()]
    for group, (room, last_user) in enumerate(zip(rooms, last_users.tolist(), strict=True)):
        if not free[room]:
            free[room].append(length)
            length += room
        starts.append(free[room].pop())
        due[last_user].append(group)
        for done in due.pop(group, ()):
            free[rooms[done]].append(starts[done])
    homes = np.arange(circuit.cells)
    homes[given:] += (starts - (ends - sizes)).repeat(sizes)
    own = homes.astype(np.uint32)
    return Memory(own, own[circuit.terms], length)
