"""`SeriesModel`: the forecast of a series in time, and where the series probably changed."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from posteriori.data.times import Timeline
from posteriori.distributions.rules import (
    BadObservation,
    Numbers,
    Rule,
    Seed,
    checked,
    quietly,
    room_for_draws,
    whole,
)
from posteriori.errors import DataError, ModelError, TooLarge
from posteriori.forecasting.series.posterior import Posterior
from posteriori.printing.text import columns, count

MOST_STEPS, MOST_AHEAD = 100_000, 1000

_AHEAD = Rule(
    f"a whole number from 1 to {MOST_AHEAD:,}", lambda x: np.isin(x, range(1, MOST_AHEAD + 1))
)
_SEASON = Rule("1 for none, or from 2 steps on", lambda x: (x == 1) | (x >= 2))
_NEAR = 3  # values: a change may be placed this far to either side


class Change(NamedTuple):
    """A jump in the level, with which the trend may have turned too."""

    after: Any
    """The likeliest last time before it."""
    probability: float
    """That of a jump there, or up to three values away."""


class SeriesModel:
    """What `forecast` gives for values with a `time`.

    Attributes
    ----------
    count : int
        The values that it has seen.
    ready : bool
        Whether they are enough for a forecast. Otherwise, a question is a `ModelError`.
    discrete : bool
        Whether they are counts.
    season : float or None
        The steps in the season that was tried. `weights` says if the data bear it out.
    step : str
        The length of a step, in words.
    notes : tuple of str
        What had to be assumed about the times.
    """

    needs = "three values, not all the same"

    @quietly
    def __init__(
        self, values: Numbers, steps: Numbers, timeline: Timeline, series: int, season: float | None
    ) -> None:
        """`values` are those of one of the timeline's series, at its rising `steps`."""
        self._values, self._steps, self._timeline, self._series = values, steps, timeline, series
        self.count, self.season, self.discrete = len(values), None, False
        self.step, self.notes = timeline.step, timeline.notes
        self.ready = _are_enough(values)
        if not self.ready:
            return
        if (span := np.ptp(steps) + 1) > MOST_STEPS:
            raise TooLarge(
                f"The series spans {span:,} steps, but the limit is {MOST_STEPS:,}. Keep its "
                "latest part, or average it over longer steps."
            )
        period = season or timeline.period
        # Zeros that stand apart from the amounts are followed as a series of their own.
        self._kept = values > 0 if _has_spike_at_zero(values) else np.full(len(values), True)
        self._zeros = (
            None if self._kept.all() else Posterior(0.5 - self._kept, steps, steps[-1], period)
        )
        self._fitted = Posterior(values[self._kept], steps[self._kept], steps[-1], period)
        self.season, self.discrete = self._fitted.period, self._fitted.scales.are_counts

    @property
    def _posterior(self) -> Posterior:
        if not self.ready:
            raise ModelError(f"A forecast in time needs {self.needs}. Add data.")
        return self._fitted

    @quietly
    def predictive(self, ahead: Any = 1) -> Any:
        """The distribution of a future value, averaged over all that is unknown.

        Parameters
        ----------
        ahead : int or array_like
            How many steps after the last value, as in `range(1, 13)`.

        Returns
        -------
        Distribution
            With one cell for each of `ahead`.

        Raises
        ------
        DataError
            Unless `ahead` is from 1 to 1,000.
        """
        posterior, ahead = self._posterior, _checked(ahead)
        return posterior.predictive(ahead, self._zero_chance(ahead))

    def _zero_chance(self, ahead: Numbers) -> Numbers:
        """From the mean of a series that is ½ at a zero and −½ elsewhere, by Laplace's rule."""
        if self._zeros is None:
            return None
        share = np.clip(self._zeros.predictive(ahead).mean() + 0.5, 0, 1)
        return (self.count * share + 1) / (self.count + 2)

    def times(self, ahead: Any = 1) -> list[Any]:
        """The times that lie these steps after the last value.

        Parameters
        ----------
        ahead : int or array_like

        Returns
        -------
        list
            Of numbers, dates or datetimes.
        """
        return self._timeline.times(self._steps[-1] + _checked(ahead), self._series)

    @property
    def seen(self) -> tuple[list[Any], Numbers]:
        """The times that have a value, in their order, and those values."""
        return self._timeline.times(self._steps, self._series), self._values.copy()

    @quietly
    def sample(self, next: int, draws: int = 1000, rng: Seed = 0) -> Numbers:
        """Joint draws of the next values, for questions about totals or peaks.

        Parameters
        ----------
        next : int
            How many steps.
        draws : int
        rng : int or Generator

        Returns
        -------
        ndarray
            Of shape (draws, next).

        Raises
        ------
        DataError
            Unless `next` is from 1 to 1,000.
        TooLarge
            Past 100,000,000 numbers.
        """
        posterior, next, draws = self._posterior, int(_checked(next, "next")), whole("draws", draws)
        rng = np.random.default_rng(rng)
        with room_for_draws((draws, max(next, len(posterior.grid.first) ** 2))):
            values, zero = (
                posterior.sample(next, draws, rng),
                self._zero_chance(np.arange(next) + 1),
            )
            return values if zero is None else np.where(rng.random(values.shape) < zero, 0, values)

    @property
    def weights(self) -> dict[str, float]:
        """The posterior probability of each part of the model."""
        grid = self._posterior.grid
        parts = {
            "log scale": grid.logs,
            "drift": grid.drift[:3].any(axis=0),
            "trend": grid.first[1] > 0,
            "season": grid.is_seasonal,
        }
        return {name: min(float(self._posterior.weights @ has), 1.0) for name, has in parts.items()}

    @property
    def changes(self) -> list[Change]:
        """Where the series more likely jumped than not, in the order of time."""
        posterior, found = self._posterior, {}
        jumped = self._zeros.jumped.copy() if self._zeros else np.zeros(self.count)
        jumped[self._kept] += posterior.jumped
        for at in np.argsort(-jumped)[: np.count_nonzero(jumped > 0.5 / (2 * _NEAR + 1))]:
            near = slice(max(at - _NEAR, 0), at + _NEAR + 1)
            if jumped[at] and (chance := jumped[near].sum()) > 0.5:
                found[self._steps[at - 1]], jumped[near] = min(float(chance), 1.0), 0
        times = self._timeline.times(sorted(found), self._series)
        return [*map(Change, times, (found[step] for step in sorted(found)))]

    def describe(self, level: float = 0.95) -> str:
        """The next value, the parts of the model and the changes.

        Parameters
        ----------
        level : float
            The chance that the interval holds the next value.

        Returns
        -------
        str
        """
        each = self.predictive()
        figures = each.median(), 100 * level, *each.interval(level)
        rows = [(*self.times(), "{:.4g}, {:.10g}% interval {:.4g} to {:.4g}".format(*figures))]
        rows += [(name, f"weight {weight:.3f}") for name, weight in self.weights.items()]
        rows += [(f"change after {time}", f"probability {p:.2f}") for time, p in self.changes]
        return "\n".join([repr(self), columns(rows), *self.notes])

    def __repr__(self) -> str:
        return f"A series of {count(self.count, 'value')}, in steps of {self.step}"


def each_series(values: Numbers, timeline: Timeline, season: Any) -> Iterator[SeriesModel]:
    """A model for each of the timeline's series, from 0 on. A value that is NaN is a gap."""
    if np.isinf(values).any():
        at = int(np.isinf(values).argmax())
        raise BadObservation((at,), f"a value must be finite, but is {values[at]}. Correct it.")
    season = None if season is None else float(checked("season", season, _SEASON, DataError))
    rows = np.lexsort((timeline.steps, timeline.series))
    rows = rows[~np.isnan(values[rows])]
    starts = np.searchsorted(timeline.series[rows], np.arange(timeline.series.max()) + 1)
    for series, own in enumerate(np.split(rows, starts)):
        yield SeriesModel(values[own], timeline.steps[own], timeline, series, season)


def _are_enough(values: Numbers) -> bool:
    return bool(len(values) > 2 and np.ptp(values))


def _has_spike_at_zero(values: Numbers) -> bool:
    """Whether 0 is the lowest value and a common one, but not just the low end of small counts."""
    amounts, zeros = values[values > 0], np.count_nonzero(values == 0)
    if values.min() != 0 or zeros < 2 or not _are_enough(amounts):
        return False
    return bool((amounts % 1).any() or (zeros > (amounts == 1).sum() and np.median(amounts) > 2))


def _checked(steps: Any, name: str = "ahead") -> Numbers:
    return np.asarray(checked(name, steps, _AHEAD, DataError), int)
