"""The axes along which times are evenly spaced: numbers, the clock, working days and months."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, tzinfo
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

DAY = 86_400e6
"""In microseconds, the unit of the clock."""

_FIRST_DAY = np.datetime64("1970-01-01")
_YEAR = 365.25 * DAY


@dataclass(frozen=True)
class Axis:
    """Plain numbers. The other axes turn their own positions into dates."""

    first: float
    """The earliest time: a number, or microseconds since 1970."""
    units: ClassVar[dict[str, float]] = {"": 1}
    """The length of each, the longest first."""

    def times(self, positions: Floats) -> list[Any]:
        """The time at each position."""
        rounded = (float(f"{each:.15g}") for each in positions)
        return [int(each) if each.is_integer() else each for each in rounded]

    def length(self, spacing: float, is_exact: bool) -> str:
        """A distance in words: in the longest unit that divides it or, if not exact, fits in it."""
        units = self.units.items()
        fits = (
            unit for unit, size in units if (spacing % size == 0 if is_exact else spacing >= size)
        )
        unit = next(fits, [*self.units][-1])
        number = spacing / self.units[unit]
        return f"{number:.{10 if is_exact else 4}g}" + f" {unit}{'s' * (number != 1)}" * bool(unit)

    def spacing(self, length: str) -> float | None:
        """The distance that these words give, if they are in a unit of this axis."""
        words = re.fullmatch(r"(\d*\.?\d+(?:e[-+]\d\d?)?) *([a-z ]*?)s?", length.strip().lower())
        return float(words[1]) * self.units.get(words[2], 0) or None if words else None

    def period(self, spacing: float) -> float | None:
        """The steps in a natural cycle. Numbers have one only if they are fractions of years."""
        return _steps_in(1, spacing) if 1500 < self.first < 2500 else None


@dataclass(frozen=True)
class Clock(Axis):
    """Microseconds since 1970, in UTC if there is a zone."""

    zone: tzinfo | None = None
    units: ClassVar = {"day": DAY, "hour": 3600e6, "minute": 60e6, "second": 1e6}

    def times(self, positions: Floats) -> list[Any]:
        moments = np.rint(positions).astype("datetime64[us]")
        if self.zone:
            return [each.replace(tzinfo=UTC).astimezone(self.zone) for each in moments.tolist()]
        are_days = self.first % DAY == 0 and not (positions % DAY).any()
        return list((moments.astype("datetime64[D]") if are_days else moments).tolist())

    def period(self, spacing: float) -> float | None:
        cycles = (_steps_in(cycle, spacing) for cycle in (DAY, 7 * DAY, _YEAR))
        return next(filter(None, cycles), None)


@dataclass(frozen=True)
class WorkingDays(Clock):
    """Days from Monday to Friday, since 1970."""

    units: ClassVar = {"working day": 1}

    def times(self, positions: Floats) -> list[Any]:
        days = np.busday_offset(_FIRST_DAY, positions.astype(int))
        return super().times(days.astype(int) * DAY + self.first % DAY)

    def period(self, spacing: float) -> float | None:
        return _steps_in(5, spacing)


@dataclass(frozen=True)
class Months(Clock):
    """Months since 1970."""

    day: int = 0
    """The days since the first of the month. In a month that is too short, it is the last."""
    units: ClassVar = {"year": 12, "month": 1}

    def times(self, positions: Floats) -> list[Any]:
        days = _day_of(positions.astype("datetime64[M]"), self.day)
        return super().times(days.astype(int) * DAY + self.first % DAY)

    def period(self, spacing: float) -> float | None:
        return _steps_in(12, spacing)


def calendar_axes(
    axis: Axis, values: Floats, is_told: bool = False
) -> Iterator[tuple[Axis, Floats]]:
    """Each axis other than the clock that holds all these times, with their positions on it.

    Unless the step `is_told`, the times must show that they skip the weekends.
    """
    if not isinstance(axis, Clock) or np.ptp(values % DAY):
        return
    days = (values // DAY).astype("datetime64[D]")
    months = days.astype("datetime64[M]")
    for day in 30, int((days - months).astype(int).max()):
        if (_day_of(months, day) == days).all():
            yield Months(axis.first, day=day), months.astype(int).astype(float)
    # Weekly dates miss the weekends too, and so may a few days in a row.
    skips_weekends = len(np.unique(days.astype(int) % 7)) == 5 and np.ptp(values) > 5 * DAY
    if (is_told or skips_weekends) and np.is_busday(days).all():
        yield WorkingDays(axis.first), np.busday_count(_FIRST_DAY, days).astype(float)


def _day_of(months: NDArray[np.datetime64], day: int) -> NDArray[np.datetime64]:
    first, following = (each.astype("datetime64[D]") for each in (months, months + 1))
    return np.asarray(np.minimum(first + day, following - 1))


def _steps_in(cycle: float, spacing: float) -> float | None:
    """If they are two or more, and nearly whole. A miss of a thousandth is put down to rounding."""
    steps = cycle / spacing
    miss = abs(round(steps) / steps - 1)
    return None if round(steps) < 2 or miss > 0.01 else steps if miss > 0.001 else round(steps)
