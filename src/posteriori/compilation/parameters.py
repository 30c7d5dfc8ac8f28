"""The probabilities that a network's author wrote, and their posteriors given the engine's.

A parameter's posterior is the chance that a case uses it. Each case uses one entry of each block:
of a table, of one cause's effects, or of a leak.
"""

import math
from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Floats, Ints, weighted_counts
from posteriori.compilation.compiled import CompiledModel
from posteriori.variables import Label


class Place(NamedTuple):
    kind: str
    variable: str
    given: tuple[tuple[str, Label], ...]
    state: Label


class Parameters:
    """Numbers the parameters that are neither 0 nor 1. `values` holds them.

    When one changes, the rest of its row is scaled in proportion.
    """

    def __init__(self, model: CompiledModel) -> None:
        nodes = model.directed("Sensitivity").nodes
        factors, helpers = model.solver.factors, model.conditionals()[1]
        self._variables = dict(zip(model.numbers, model.variables, strict=True))
        self._blocks, self._starts = [], [0]
        shares = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))]
        for number, (name, node) in enumerate(nodes.items()):
            for block in node.parameter_blocks():
                table = [*helpers.get(number, ()), number][block.conditional]
                first, start = factors.value_start[len(factors.sizes) + table], self._starts[-1]
                shares.append((start + block.parameters, first + block.entries, block.shares))
                self._blocks.append((name, block.kind, block.parents, block.rows))
                self._starts.append(start + block.rows.size)
        targets, self._sources, weights = map(np.concatenate, zip(*shares, strict=True))

        # Parameters that are zero have no posterior, and are left out from here on.
        used, targets = np.unique(targets, return_inverse=True)
        is_plain = np.array_equal(targets, np.arange(len(used))) and (weights == 1).all()
        self._shares = None if is_plain else (targets, weights)
        self._used = np.concatenate([[], *[rows for *_, rows in self._blocks]], axis=None)[used]
        self._block_of = np.searchsorted(self._starts, used, "right") - 1
        widths = np.array([rows.shape[-1] for *_, rows in self._blocks], np.int64)[self._block_of]
        row_starts = used - (used - np.take(self._starts, self._block_of)) % widths
        self._row_of = np.unique(row_starts, return_inverse=True)[1]
        self._free = np.flatnonzero(self._used < 1)
        self._positions, self._free_rows = used[self._free], self._row_of[self._free]
        self.values: Floats = self._used[self._free]
        self._spread = self.values * (1 - self.values)

    def derivatives(self, entries: Floats) -> Floats:
        """From the posterior of the engine's entries, d log P(findings) / d each value."""
        own = entries.take(self._sources)
        if self._shares:
            own = weighted_counts(self._shares[0], own * self._shares[1], len(self._used))
        of_row = np.bincount(self._row_of, own).take(self._free_rows)
        derivatives: Floats = (own.take(self._free) - self.values * of_row) / self._spread
        return derivatives

    def at_ends(self, log_entries: Floats) -> Floats:
        """From the logs of those, the log of P(findings) at 0 and at 1 of each value over now.

        Nothing is subtracted, so the result keeps its digits however strong the findings are.
        """
        own = log_entries.take(self._sources)
        if self._shares:
            parts, own = own + np.log(self._shares[1]), np.full(len(self._used), -math.inf)
            np.logaddexp.at(own, self._shares[0], parts)
        rows, logs = _starts(self._row_of), np.log(self._used)
        elsewhere = _log_others(np.logaddexp.reduceat(own, rows), self._block_of[rows])
        rest = _log_others(own, self._row_of)[self._free]
        rest -= np.maximum(_log_others(logs, self._row_of)[self._free], -1e300)
        ends = np.stack([rest, (own - logs)[self._free]])
        return np.asarray(np.logaddexp(ends, elsewhere[self._free_rows]))

    def place(self, number: int) -> Place:
        position = int(self._positions[number])
        at = bisect_right(self._starts, position) - 1
        name, kind, parents, rows = self._blocks[at]
        *row, state = np.unravel_index(position - self._starts[at], rows.shape)
        given = tuple((p, self._variables[p].states[i]) for p, i in zip(parents, row, strict=True))
        return Place(kind, name, given, self._variables[name].states[state])


def _starts(groups: Ints) -> Ints:
    return np.flatnonzero(np.diff(groups, prepend=-1))


def _log_others(logs: Floats, groups: Ints) -> Floats:
    """The log of the sum of the other members of each one's group. Groups are runs."""
    starts = _starts(groups)
    lengths = np.diff(starts, append=len(groups))
    total = np.logaddexp.reduceat(logs, starts).repeat(lengths)
    dominates = logs > total - 0.5  # taking this one away would cancel
    minor = np.where(dominates, -math.inf, logs)
    rest = np.logaddexp.reduceat(minor, starts).repeat(lengths)
    return np.where(dominates, rest, total + np.log1p(-np.exp(minor - np.maximum(total, -1e300))))
