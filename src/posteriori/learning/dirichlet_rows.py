"""The rows of all uncertain tables end to end, so that one array operation serves them all."""

from collections.abc import Mapping
from itertools import accumulate

import numpy as np

from posteriori.arrays import Floats, weighted_counts
from posteriori.engine.factors import Factors

_FAINTEST = 1e-15  # a drawn chance below this fills no gap anyway, and would slow the circuit


class DirichletRows:
    """Arrays of counts hold the entries of the `owners`. Other tables may share those."""

    def __init__(self, factors: Factors, owner_of: Mapping[int, int]) -> None:
        self._values, self.owners = factors.values, sorted(set(owner_of.values()))
        starts = factors.value_start[len(factors.sizes) :]
        lengths = np.diff(starts)
        first = dict(zip(self.owners, accumulate(lengths[self.owners], initial=0), strict=False))
        none, own = np.zeros(0, np.int64), {t: np.arange(lengths[t]) for t in owner_of}
        # Entry `_entries[i]` of `factors.values` holds parameter `_parameters[i]`.
        self._entries = np.concatenate([none, *[starts[t] + own[t] for t in own]])
        self._parameters = np.concatenate([none, *[first[owner_of[t]] + own[t] for t in own]])
        widths = factors.sizes[self.owners]
        self._widths = widths.repeat(lengths[self.owners] // widths)
        self._starts = np.cumsum(self._widths) - self._widths

    def pooled(self, counts: Floats) -> Floats:
        """From counts that are laid out as `factors.values`, those of each parameter."""
        return weighted_counts(self._parameters, counts[self._entries], 0)

    def totals(self, counts: Floats) -> Floats:
        """The sum of each entry's row."""
        return np.add.reduceat(counts, self._starts).repeat(self._widths)

    def means(self, counts: Floats) -> Floats:
        return counts / self.totals(counts)

    def values(self, chances: Floats) -> Floats:
        """The values of all factors, with these chances in the uncertain tables."""
        values = self._values.copy()
        values[self._entries] = chances[self._parameters]
        return values

    def drawn(self, counts: Floats, rng: np.random.Generator) -> Floats:
        from posteriori.distributions.special import draw_log_gamma

        with np.errstate(divide="ignore"):  # a count of zero is a chance of zero
            logs = draw_log_gamma(counts, counts.shape, rng)
        relative = np.exp(logs - np.maximum.reduceat(logs, self._starts).repeat(self._widths))
        chances: Floats = np.maximum(self.means(relative), _FAINTEST * (counts > 0))
        return chances


class DirichletAverage:
    """Summarises an equal mixture of Dirichlets by one with the same mean and spread."""

    def __init__(self, rows: DirichletRows, near: Floats) -> None:
        self._rows, self._near = rows, near
        self._centre = rows.means(near)  # sums about a centre keep their digits
        self._parts = 0
        self._offsets, self._squares = np.zeros((2, len(near)))

    def add(self, counts: Floats) -> None:
        totals = self._rows.totals(counts)
        means = counts / totals
        self._parts += 1
        self._offsets += means - self._centre
        self._squares += (means - self._centre) ** 2 + means * (1 - means) / (totals + 1)

    def counts(self) -> Floats:
        offsets, totals = self._offsets / self._parts, self._rows.totals
        means = np.maximum(self._centre + offsets, self._centre * _FAINTEST)
        variance = totals(self._squares / self._parts - offsets**2)
        strength = totals(means * (1 - means)) / np.where(variance > 0, variance, np.inf) - 1
        # A row with one possible state has no spread to match.
        return means * np.where(strength > 0, strength, totals(self._near))
