"""The numbers that a network's author wrote, and how each enters the engine's tables.

A table's entries are the engine's own. An entry of a noisy node is spread over the links of a
chain, and its posterior is the sum of its shares in theirs.
"""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.compilation.compiled import CompiledModel
from posteriori.engine.factors import Factors
from posteriori.model.noisy import NoisyMax
from posteriori.model.tables import Table
from posteriori.queries.names import arcs_of
from posteriori.variables import Label, Variable


class _Block(NamedTuple):
    """Rows for one variable: its table, the effects of one cause, or its leak."""

    kind: str
    variable: Variable
    parents: list[Variable]
    rows: Floats


class Place(NamedTuple):
    kind: str
    variable: str
    given: tuple[tuple[str, Label], ...]
    state: Label


class Parameters:
    """Numbers the entries that are neither 0 nor 1. `values` holds them."""

    def __init__(self, model: CompiledModel) -> None:
        network, factors = arcs_of(model, "Sensitivity"), model.solver.factors
        self._blocks: list[_Block] = []
        self._starts = [0]
        shares = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))]
        for number, node in enumerate(network.nodes.values()):
            variable = model.variables[number]
            parents = [model.variables[parent] for parent in network.parents[number]]
            if isinstance(node, Table):
                first = self._add(_Block("table", variable, parents, node.rows))
                own = np.flatnonzero(node.rows)
                shares.append((first + own, _first_entry(factors, number) + own, np.ones(len(own))))
            elif isinstance(node, NoisyMax):
                shares += self._add_noisy(node, variable, parents, factors, number)

        values = np.concatenate([[], *[block.rows.ravel() for block in self._blocks]])
        widths = np.array([block.variable.size for block in self._blocks], dtype=np.int64)
        row_lengths = widths.repeat(np.diff(self._starts) // widths)
        row_of = np.arange(len(row_lengths)).repeat(row_lengths)
        is_free = (values > 0) & (values < 1)
        self._free = is_free.nonzero()[0]
        self.values: Floats = values[self._free]
        self._rows, self._spread = row_of[self._free], self.values * (1 - self.values)

        # An entry that rounds to 1 beside tiny ones is not listed, but it counts in their row.
        in_open_row = np.isin(row_of, self._rows)
        members = np.append(self._free, np.flatnonzero(in_open_row & (values == 1)))
        self._member_rows = row_of[members]
        place = np.full(len(values), -1)
        place[members] = np.arange(len(members))
        targets, sources, weights = map(np.concatenate, zip(*shares, strict=True))
        kept = np.flatnonzero(place[targets] >= 0)
        kept = kept[place[targets[kept]].argsort(kind="stable")]
        self._sources = sources[kept]
        is_plain = len(kept) == len(members) and (weights[kept] == 1).all()
        self._shares = None if is_plain else (place[targets[kept]], weights[kept])

    def slopes(self, entries: Floats) -> Floats:
        """From the posterior of the engine's entries, d log P(findings) / d each value.

        The rest of the value's row is scaled in proportion. The result is linear in `entries`.
        """
        own = entries.take(self._sources)
        if self._shares:
            own = np.bincount(self._shares[0], own * self._shares[1], len(self._member_rows))
        of_row = np.bincount(self._member_rows, own).take(self._rows)
        slopes: Floats = (own[: len(self.values)] - self.values * of_row) / self._spread
        return slopes

    def place(self, number: int) -> Place:
        position = int(self._free[number])
        at = bisect_right(self._starts, position) - 1
        kind, variable, parents, rows = self._blocks[at]
        *row, state = np.unravel_index(position - self._starts[at], rows.shape)
        given = tuple((p.name, p.states[i]) for p, i in zip(parents, row, strict=True))
        return Place(kind, variable.name, given, variable.states[state])

    def _add(self, block: _Block) -> int:
        self._blocks.append(block)
        self._starts.append(self._starts[-1] + block.rows.size)
        return self._starts[-2]

    def _add_noisy(
        self, node: NoisyMax, own: Variable, parents: list[Variable], factors: Factors, table: int
    ) -> list[tuple[Ints, Ints, Floats]]:
        """For each share: the parameter, the engine's entry, and its part of that entry."""
        leak, size = self._add(_Block("leak", own, [], node.leak_row)), own.size
        if not parents:
            return [
                (
                    leak + np.arange(size),
                    _first_entry(factors, table) + np.arange(size),
                    np.ones(size),
                )
            ]
        shares = []
        for parent, effects in zip(parents[::-1], node.effects[::-1], strict=True):
            first = self._add(_Block("cause", own, [parent], effects))
            is_first_link = parent is parents[0]  # which has taken in the leak
            before = node.leak_row if is_first_link else np.ones(size)
            terms = before[:, None, None] * effects
            so_far, state, effect = terms.nonzero()
            result = (np.minimum if node.descending else np.maximum)(so_far, effect)
            row = state if is_first_link else so_far * parent.size + state
            entries = _first_entry(factors, table) + row * size + result
            parts = terms[so_far, state, effect] / factors.values[entries]
            shares.append((first + state * size + effect, entries, parts))
            if is_first_link:
                shares.append((leak + so_far, entries, parts))
            table = int(factors.scope(table)[0])
        return shares


def _first_entry(factors: Factors, table: int) -> int:
    return int(factors.value_start[len(factors.sizes) + table])
