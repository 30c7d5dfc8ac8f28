"""The rows of all uncertain tables end to end, so that one array operation serves them all."""

from collections.abc import Sequence

import numpy as np

from posteriori.arrays import Floats
from posteriori.engine.factors import Factors

_FAINTEST = 1e-15  # a drawn chance below this fills no gap anyway, and would slow the lanes


class DirichletRows:
    """Arrays of counts hold the `entries` of `factors.values` that belong to these tables."""

    def __init__(self, factors: Factors, tables: Sequence[int]) -> None:
        self._values = factors.values
        lengths = np.diff(factors.value_start)
        owners = np.arange(len(lengths)).repeat(lengths) - len(factors.sizes)
        self.entries = np.flatnonzero(np.isin(owners, tables))
        widths = factors.sizes[list(tables)]
        self._widths = widths.repeat(lengths[len(factors.sizes) :][list(tables)] // widths)
        self._starts = np.cumsum(self._widths) - self._widths

    def totals(self, counts: Floats) -> Floats:
        """The sum of each entry's row."""
        return np.add.reduceat(counts, self._starts).repeat(self._widths)

    def means(self, counts: Floats) -> Floats:
        return counts / self.totals(counts)

    def values(self, chances: Floats) -> Floats:
        """The values of all factors, with these chances in the uncertain tables."""
        values = self._values.copy()
        values[self.entries] = chances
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
