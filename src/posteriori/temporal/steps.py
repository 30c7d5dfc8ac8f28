"""The findings of some series, with a row for every step."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Codes, Flags, Floats, Ints
from posteriori.engine.chains.program import HIDDEN
from posteriori.engine.limits import Limits
from posteriori.temporal.template import Place


class Steps(NamedTuple):
    """The series lie one after another. A static variable's finding is in all of a series' rows.

    One series alone may go on from earlier steps. The last of those, as far as a lag reaches, then
    stand before `bounds[0]` as its context.
    """

    codes: Codes  # (variables, rows); HIDDEN for a gap, and for any number
    values: dict[int, Floats]  # of each number, with NaN for a gap
    bounds: Ints  # the first row of each series, and then the end
    age: int = 0  # the step that each series starts with

    @classmethod
    def joined(cls, parts: Sequence["Steps"]) -> "Steps":
        """Stretches of one series, each of which goes on from the one before."""
        if len(parts) == 1:
            return parts[0]
        own = [parts[0], *[part.take(slice(part.bounds[0], None)) for part in parts[1:]]]
        codes = np.concatenate([part.codes for part in own], axis=1)
        values = {v: np.concatenate([part.values[v] for part in own]) for v in own[0].values}
        return cls(codes, values, np.array([own[0].bounds[0], codes.shape[1]]), own[0].age)

    @property
    def rows(self) -> int:
        return int(self.codes.shape[1])

    @property
    def series(self) -> int:
        return len(self.bounds) - 1

    def ages(self) -> Ints:
        """The step of each row."""
        lengths = np.diff(self.bounds)
        lengths[0] += self.bounds[0]
        return np.arange(self.age, self.age + self.rows) - self.bounds[:-1].repeat(lengths)

    def within(self, stages: range, last_stage: int) -> Flags:
        """Whether each row, the context aside, is in one of these stages."""
        flags = np.full(self.rows, stages.stop > last_stage)
        for step in range(self.age, last_stage):
            rows = self.bounds[:-1] + step - self.age
            flags[rows[rows < self.bounds[1:]]] = step in stages
        flags[: self.bounds[0]] = False
        return flags

    def seen(self, *places: Place) -> Flags:
        """Whether all of these are observed, from each row. It says nothing of rows too early."""
        flags = np.ones(self.rows, bool)
        for v, lag in places:
            own = self.values[v] == self.values[v] if v in self.values else self.codes[v] >= 0
            flags[lag:] &= own[: max(self.rows - lag, 0)]
        return flags

    def has_gaps(self, v: int) -> bool:
        is_number = v in self.values
        return bool(
            np.isnan(self.values[v]).any() if is_number else self.codes[v].min(initial=0) < 0
        )

    def take(self, rows: slice | Ints) -> "Steps":
        """These rows, whose bounds the caller sets."""
        values = {v: np.ascontiguousarray(own[rows]) for v, own in self.values.items()}
        return Steps(np.ascontiguousarray(self.codes[:, rows]), values, self.bounds, self.age)

    def part(self, series: range) -> "Steps":
        if len(series) == self.series:
            return self
        bounds = self.bounds[series.start : series.stop + 1]
        return self.take(slice(bounds[0], bounds[-1]))._replace(bounds=bounds - bounds[0])

    def head(self, rows: int) -> "Steps":
        """No more than so many of the first rows."""
        bounds = np.append(self.bounds[:-1][self.bounds[:-1] < rows], min(rows, self.rows))
        return self.take(slice(rows))._replace(bounds=bounds)

    def pieces(self, rows: int) -> list[range]:
        """Runs of series that have about so many rows."""
        starts = np.flatnonzero(np.diff(self.bounds[:-1] // rows, prepend=-1)).tolist()
        return list(itertools.starmap(range, itertools.pairwise([*starts, self.series])))

    def split(self, row: int, lag: int) -> tuple["Steps", "Steps"]:
        """One series up to a row, and from there."""
        head = self.head(row)
        return head, head.followed_by(self.take(slice(row, None)), lag)

    def followed_by(self, later: "Steps", lag: int) -> "Steps":
        """The later steps of one series, with the last of these as their context."""
        first = max(self.rows - max(lag, 1), 0)
        codes = np.concatenate([self.codes[:, first:], later.codes], axis=1)
        values = {
            v: np.concatenate([own[first:], later.values[v]]) for v, own in self.values.items()
        }
        bounds = np.array([self.rows - first, codes.shape[1]])
        return Steps(codes, values, bounds, self.age + self.rows - int(self.bounds[0]))

    def spread(self, rows: Ints, bounds: Ints) -> "Steps":
        """With its rows moved to these, and gaps between them."""
        codes = np.full((len(self.codes), bounds[-1]), HIDDEN, np.int32)
        codes[:, rows], values = self.codes, {v: np.full(bounds[-1], np.nan) for v in self.values}
        for v, own in values.items():
            own[rows] = self.values[v]
        return Steps(codes, values, bounds, self.age)

    def extended(self, more: int, static: int) -> tuple["Steps", Ints]:
        """With so many more steps in each series, and the rows of those."""
        Limits().check_memory(
            32.0 * more * self.series * len(self.codes), f"Looking {more:,} steps ahead"
        )
        bounds = self.bounds + more * np.arange(self.series + 1)
        ahead = (bounds[1:, None] + np.arange(-more, 0)).ravel()
        longer = self.spread(np.delete(np.arange(bounds[-1]), ahead), bounds)
        for v in range(static if self.rows else 0):
            column = longer.values.get(v, longer.codes[v])
            column[ahead] = column[bounds[1:] - more - 1].repeat(more)
        return longer, ahead


def groups_of(codes: Codes, places: Sequence[Place], sizes: Sequence[int], rows: Ints) -> Ints:
    """Each of these rows' number among the joint states of the places."""
    groups = np.zeros(len(rows), np.int64)
    for v, lag in places:
        groups = groups * sizes[v] + codes[v, rows - lag]
    return groups
