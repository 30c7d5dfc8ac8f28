"""Rows with linear nodes, each supposed under every joint state that its numbers depend on.

Under one such state the numbers have a plain density, and what is left is a discrete question.
"""

import functools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from posteriori.arrays import Flags, Floats, Ints
from posteriori.compilation.compiled import CompiledModel
from posteriori.compilation.equations import LinearSystem
from posteriori.data.cases import Cases
from posteriori.engine.gaussian.rotations import Supposed
from posteriori.engine.jit import packed
from posteriori.model.linear import LinearForm
from posteriori.parallel import cores, each_in_parallel

_MOST_SUPPOSED = 2**12  # for one row; past that, solving its blocks apart is quicker
_FEW = 8  # for so few suppositions a row, strided slices beat `reduceat`
_CELLS_AT_ONCE = 2**21


class NumericRows:
    """What each row needs of the linear nodes, to weigh its findings and to predict `asked`.

    Attributes
    ----------
    needed, is_open
        By variable and row: whether a number bears on the answers, and whether a variable with
        states is unobserved, and is among `opened` or a parent of such a number.
    wide
        The rows that have more than `most` joint states to suppose.
    """

    def __init__(
        self,
        model: CompiledModel,
        cases: Cases,
        asked: Sequence[int] = (),
        opened: Collection[int] = (),
        most: int | None = None,
    ) -> None:
        most = _MOST_SUPPOSED if most is None else most
        system = self.system = model.derived(LinearSystem)
        self.cases, self.asked = cases, asked
        self.known = np.full(cases.codes.shape, np.nan)
        self.log_scales = system.scaled(cases.values, self.known)
        seeds = self.known == self.known
        seeds[list(asked)] = True
        self.needed, self.is_open = system.with_ancestors(seeds), np.zeros_like(seeds)
        for v, parents in system.discrete.items():
            for parent in parents:
                self.is_open[parent] |= self.needed[v]
        self.is_open[list(opened)] = True
        self.is_open &= cases.codes < 0
        self.counts = np.ones(cases.rows, np.int64)
        for v in np.flatnonzero(self.is_open.any(axis=1)).tolist():
            self.counts[self.is_open[v]] *= system.sizes[v]
            self.counts.clip(max=most + 1, out=self.counts)
        self.wide: list[int] = np.flatnonzero(self.counts > most).tolist()
        self._narrow = np.flatnonzero(self.counts <= most)

    def expansions(self, at_once: int = 2**16) -> Iterator["Expansion"]:
        """Of the other rows, in pieces whose suppositions fit in memory."""
        rows = self._narrow
        ends, step = (
            self.counts[rows].cumsum(),
            min(1 + _CELLS_AT_ONCE // len(self.known), at_once),
        )
        cuts = ends.searchsorted(np.arange(step, ends.max(initial=0), step))
        pieces = [(self, piece) for piece in np.split(rows, cuts) if len(piece)]
        for first in range(0, len(pieces), cores()):
            yield from each_in_parallel(Expansion, pieces[first : first + cores()], int(ends[-1]))


class Expansion:
    """Some rows under their joint states. A row's suppositions lie together, from `starts` on."""

    def __init__(self, whole: NumericRows, rows: Ints) -> None:
        system, counts = whole.system, whole.counts[rows]
        self.rows = rows
        self._system, self._asked, self._log_scales = system, whole.asked, whole.log_scales[rows]
        self.source, self.starts = np.arange(len(rows)).repeat(counts), counts.cumsum() - counts
        self._common_count = int(counts[0]) if counts.min() == counts.max() <= _FEW else 0

        def own(lines: Any) -> Any:
            """A copy. The rows are consecutive unless some are wide, and slicing is quicker."""
            return (
                lines.take(rows, axis=1) if whole.wide else lines[:, rows[0] : rows[-1] + 1].copy()
            )

        self._known, self._used, self._is_open = map(
            own, (whole.known, whole.needed, whole.is_open)
        )
        self.codes = own(whole.cases.codes).repeat(counts, axis=1)
        left = np.arange(len(self.source)) - self.starts.repeat(counts)
        for v in np.flatnonzero(self._is_open.any(axis=1)):
            is_open = self._is_open[v].repeat(counts)
            higher, state = np.divmod(left, system.sizes[v])
            np.copyto(self.codes[v], state, where=is_open)
            np.copyto(left, higher, where=is_open)
        self._states = self.codes[system.switches]
        self._observed = self._known == self._known
        self._solve()

    def by_row(self, combine: np.ufunc, values: Any) -> Any:
        """Values of the suppositions, along a last axis, reduced within each row."""
        if not (step := self._common_count):
            return combine.reduceat(values, self.starts, axis=-1)
        return functools.reduce(combine, [values[..., first::step] for first in range(step)])

    def posterior(self, log_weights: Floats) -> tuple[Floats, Floats]:
        """From the log weights of the states: each one's share of its row, and the log evidence."""
        logs, source = log_weights + self._log_density, self.source
        if self._masses.any():  # a point mass outweighs any density
            most = self.by_row(np.maximum, np.where(logs > -math.inf, self._masses, 0))
            logs[self._masses < most[source]] = -math.inf
        tops = self.by_row(np.maximum, logs)
        with np.errstate(invalid="ignore"):  # an impossible row has no shares
            shares = np.exp(logs - tops[source])
        totals = self.by_row(np.add, shares)
        log_evidence = np.where(tops > -math.inf, tops + np.log(totals), -math.inf)
        return shares / totals[source], log_evidence + self._log_scales

    def components(self, v: int) -> tuple[Floats, Floats, Floats]:
        """The degrees of freedom, location and scale of an asked number, in each supposition."""
        system, place = self._system, self._asked.index(v)
        loc, scale = self._means[:, place].copy(), np.sqrt(self._variances[:, place])
        df = np.full(len(loc), math.inf)
        if v in system.uncertain:
            is_free = self._has_parents(v) & ~system.with_ancestors(self._observed)[v]
            at = np.flatnonzero(is_free[self.source])
            loc[at], scale[at], df[at] = system.nodes[v].student(*system.inputs(v, self._some(at)))
        return df, loc, scale

    def varies(self, variables: Sequence[int]) -> Flags:
        """For each supposition, whether its row lacks some of these."""
        return np.asarray(self._is_open[list(variables)].any(axis=0))[self.source]

    def drawn_changes(self, forms: Mapping[int, LinearForm], draws: int) -> Floats:
        """What each draw of the parameters adds to each log density, but for a term of its row."""
        system, changes = self._system, np.zeros((draws, len(self.source)))
        for v, form in forms.items():
            is_whole = (self._observed[v] & self._has_parents(v))[self.source]
            at = np.flatnonzero(is_whole & self.varies(system.discrete[v]))
            changes[:, at] += system.predictive_change(v, self._some(at), form)
        if len(at := self._rotated()):
            members = system.members(system.order)
            changes[:, at] += system.solved_change(members, self._some(at), forms, self._used)
        return changes

    def _solve(self) -> None:
        """By predictives for uncertain families that are all observed, and else by rotations."""
        system, count = self._system, len(self.source)
        logs, by_row = np.zeros(count), np.zeros(len(self.starts))
        first = self._some(self.starts)
        everywhere = first._replace(source=self.source, states=self._states)
        for v in sorted(system.uncertain):
            is_whole = self._observed[v] & self._has_parents(v)
            self._used[v] &= ~is_whole
            varies = np.asarray(self._is_open[list(system.discrete[v])].any(axis=0))
            self._add(v, by_row, first, is_whole & ~varies)
            self._add(v, logs, everywhere, (is_whole & varies).take(self.source))
        self._log_density, self._masses = logs + by_row[self.source], np.zeros(count, np.int64)
        if len(at := self._rotated()):
            members = system.members(system.order, self._asked)
            logs, self._masses[at], self._means, self._variances = system.solved(
                members, self._some(at), self._used
            )
            self._log_density[at] += logs

    def _add(self, v: int, logs: Floats, supposed: Supposed, where: Flags) -> None:
        if where.all():
            logs += self._system.predictive_density(v, supposed)
        elif where.any():
            source, states = supposed.source[where], supposed.states[:, where]
            some = supposed._replace(source=source, states=states)
            logs[where] += self._system.predictive_density(v, some)

    def _rotated(self) -> Ints:
        """The suppositions in which some equation is used."""
        return np.flatnonzero(np.take(self._used.any(axis=0), self.source))

    def _has_parents(self, v: int) -> Flags:
        return np.asarray(self._observed[list(self._system.numeric[v])].all(axis=0))

    def _some(self, at: Ints) -> Supposed:
        states = self._states.take(at, axis=1)
        return Supposed(self._known, self.source[at], packed(self._system.switches), states)
