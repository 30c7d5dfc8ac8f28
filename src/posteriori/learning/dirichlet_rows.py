"""The rows of all uncertain tables end to end, so that one array operation serves them all."""

from collections.abc import Mapping
from itertools import accumulate

import numpy as np

from posteriori.arrays import Flags, Floats, weighted_counts
from posteriori.engine.factors import Factors

_FAINTEST = 1e-15  # a drawn chance below this fills no gap anyway, and would slow the circuit
_MOST_KEPT_ENTRIES = 2**16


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
        return self._from_logs(logs, counts > 0)

    def tilted(self, chances: Floats, changes: Floats) -> Floats:
        """With these changes to the logs of the chances."""
        with np.errstate(divide="ignore"):
            return self._from_logs(np.log(chances) + changes, chances > 0)

    def _from_logs(self, logs: Floats, possible: Flags) -> Floats:
        relative = np.exp(logs - np.maximum.reduceat(logs, self._starts).repeat(self._widths))
        chances: Floats = np.maximum(self.means(relative), _FAINTEST * possible)
        return chances


class DirichletAverage:
    """Sums up a chain of Dirichlets, one for each way in which the gaps were filled."""

    def __init__(self, rows: DirichletRows, near: Floats) -> None:
        self._rows, self._parts = rows, 0
        self._centre = self._last = rows.means(near)  # sums about a centre keep their digits
        self._sum, self._offsets, self._squares, self._within, self._jumps = np.zeros(
            (5, len(near))
        )
        self.kept: list[Floats] = []

    def add(self, counts: Floats) -> None:
        totals = self._rows.totals(counts)
        means = counts / totals
        self._parts += 1
        self._sum += counts
        self._offsets += means - self._centre
        self._squares += (means - self._centre) ** 2
        self._within += means * (1 - means) / (totals + 1)
        self._jumps += (means - self._last) ** 2
        self._last = means
        if len(counts) <= _MOST_KEPT_ENTRIES:
            self.kept.append(counts)

    @property
    def mean_counts(self) -> Floats:
        return self._sum / self._parts

    def counts(self) -> Floats:
        """One Dirichlet for each row, with the chances of `mean_counts` and the chain's spread."""
        means, totals = self._rows.means(self.mean_counts), self._rows.totals
        variance = np.add(*self._variances())
        strength = totals(means * (1 - means)) / np.where(variance > 0, variance, np.inf) - 1
        # A row with one possible state has no spread to match.
        return means * np.where(strength > 0, strength, totals(self.mean_counts))

    def effective_draws(self) -> int:
        """How many independent draws the chain is worth, for the mean of its slowest row."""
        between, within = self._variances()
        jumps = self._rows.totals(self._jumps) / self._parts
        memory = 4 * between / (jumps + _FAINTEST**2) - 1  # of a first-order autoregression
        slowness = between * memory / (between + within + _FAINTEST**2)
        return int(self._parts / slowness.max(initial=1))

    def widening(self) -> float:
        """The most that the gaps multiply a row's standard deviation by."""
        between, within = self._variances()
        return float(np.sqrt(1 + between / (within + _FAINTEST**2)).max(initial=1))

    def _variances(self) -> tuple[Floats, Floats]:
        """Each row's, between the Dirichlets and within them."""
        between = np.maximum(self._squares / self._parts - (self._offsets / self._parts) ** 2, 0)
        return self._rows.totals(between), self._rows.totals(self._within) / self._parts
