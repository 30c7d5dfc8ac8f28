"""Numbers whose numeric parents are seen, as likelihoods over their parents with states."""

import math
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Codes, Flags, Floats, Ints
from posteriori.engine.limits import Limits
from posteriori.errors import DataError
from posteriori.temporal.parameters import Parameters
from posteriori.temporal.states import States
from posteriori.temporal.steps import Steps, groups_of
from posteriori.temporal.summaries import of_mixtures


class Block(NamedTuple):
    """Some rows of one family, and the groups that each may be in."""

    family: int
    rows: Ints
    groups: Ints  # (rows, 1) where the parents with states are seen too, and else (1, groups)
    parents: Floats
    start: int  # of the groups' likelihoods among the weights; 0 where the group is known

    def shares(self, counts: Floats) -> Floats:
        """The posterior of the groups, shaped (draws, rows, groups)."""
        shape = len(self.rows), self.groups.shape[1]
        if not self.start:
            return np.ones((1, *shape))
        return counts[:, self.start : self.start + math.prod(shape)].reshape(-1, *shape)


class Likelihoods:
    """Writes into `codes` where each row's likelihoods will lie among the weights.

    Each row's greatest is taken out of them, and goes into `evidence`.
    """

    def __init__(self, parameters: Parameters, steps: Steps, codes: Codes) -> None:
        self._parameters, self._steps, self._codes = parameters, steps, codes
        self._template, scales = parameters.template, parameters.template.scales
        self._states = self._template.derived(States)
        self.z = {v: scales[v].forward(x) if v in scales else x for v, x in steps.values.items()}
        self.evidence = np.zeros((parameters.draws, steps.rows))
        self.blocks: list[Block] = []
        self._logs = [np.zeros((parameters.draws, 0))]

    def logs(self) -> Floats:
        """Shaped (draws, entries), to follow the tables among the weights."""
        return np.concatenate(self._logs, axis=1)

    def add(self, at: int, needed: Flags, is_filtered: bool) -> None:
        """Those of a family's rows. Of a filtered number, only what the Kalman filter lacks."""
        steps, family = self._steps, self._template.families[at]
        usable, is_known = needed & steps.seen(*family.numeric), steps.seen(*family.discrete)
        for is_open in False, True:
            if not len(rows := np.flatnonzero(usable & (is_known != is_open))):
                continue
            block = self._block(at, rows, is_open)
            logs = self._log_densities(block, is_filtered)
            self.evidence[:, rows] += (highest := logs.max(axis=-1))
            if is_open:
                self._codes[family.variable, rows] = block.start + logs.shape[-1] * np.arange(
                    len(rows)
                )
                self._logs.append((logs - highest.clip(-1e300)[..., None]).reshape(len(logs), -1))
            if not is_filtered:
                self.blocks.append(block)

    def _block(self, at: int, rows: Ints, is_open: bool) -> Block:
        family, sizes = self._template.families[at], self._states.sizes
        parents = np.array([self.z[v][rows - lag] for v, lag in family.numeric]).reshape(
            -1, len(rows)
        )
        if not is_open:
            groups = groups_of(self._codes, family.discrete, sizes, rows)
            return Block(at, rows, groups[:, None], parents, 0)
        groups = np.arange(math.prod([sizes[v] for v, _ in family.discrete]))
        start = self._states.entries + sum(own.shape[1] for own in self._logs)
        return Block(at, rows, groups[None], parents, start)

    def _log_densities(self, block: Block, is_filtered: bool) -> Floats:
        at, rows, groups, parents, _ = block
        v, law = self._template.families[at].variable, self._parameters.laws[at]
        cells = self._parameters.draws * len(rows) * groups.shape[1]
        Limits().check_memory(48.0 * cells, "Weighing these numbers")
        is_gap = np.isnan(self.z[v][rows])
        if v < self._template.static:  # whose finding counts once
            is_gap |= self._steps.ages()[rows] > 0
        z = np.where(is_gap, 1, self.z[v][rows])
        logs: Floats = law.log_density(z, parents, groups)
        if is_filtered:  # the filter takes a learnt number for normal
            logs = logs - law.normal_log_density(z, parents, groups)
        logs[:, is_gap] = 0
        if not logs.max() < math.inf:
            name = self._template.variables[v].name
            raise DataError(f"{name!r} has an infinite density in some step. Give more digits.")
        return logs

    def blocks_of(self, v: int) -> list[Block]:
        return [own for own in self.blocks if self._template.families[own.family].variable == v]

    def lines(self, v: int, is_wanted: Flags, counts: Floats, level: float | None) -> Floats:
        """The beliefs about a number in its gaps, from the posterior `counts` of the weights."""
        lines, scale = np.zeros((4 if level else 2, self._steps.rows)), self._template.scales.get(v)
        for block in self.blocks_of(v):
            if len(own := np.flatnonzero((np.isnan(self.z[v]) & is_wanted)[block.rows])):
                groups = block.groups if block.start else block.groups[own]
                each = self._parameters.laws[block.family].predictive(block.parents[:, own], groups)
                shares = block.shares(counts)[:, own]
                shares = np.broadcast_to(shares, (self._parameters.draws, *shares.shape[1:]))
                lines[:, block.rows[own]] = of_mixtures(each, shares, scale, level)
        return lines
