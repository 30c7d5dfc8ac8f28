"""From a column of times to numbered steps, and back."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from posteriori.data.calendars import DAY, Axis, Clock, Floats, calendar_axes
from posteriori.data.columns import MISSING, Column, fault, to_numpy
from posteriori.data.dates import UnreadableDate, readings
from posteriori.data.numerals import number_of
from posteriori.errors import DataError

Integers = NDArray[np.int64]

MOST_SKIPPED, MOST_SKIPPED_A_ROW = 100_000, 20
"""The skipped steps may number the first, and the second for each row."""

_NEVER_STRAY, _SLACK = 20, 0.02  # in steps
_YEAR, _MONTH = r"(1[89]|2[01])\d\d", "(0[1-9]|1[0-2])"
_DATE_LIKE_A_NUMBER = re.compile(rf"{_YEAR}{_MONTH}([0-3]\d)?|{_YEAR}\.{_MONTH}|{_MONTH}\.{_YEAR}")
_EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True, eq=False)
class Timeline:
    """Where the rows of a table lie in time."""

    steps: Integers
    """Each row's step, counted from 0 at the first time of its own series."""
    series: Integers
    """Each row's series."""
    positions: Floats
    """Each row's time, in the units of the `axis`."""
    axis: Axis
    spacing: float
    """The length of a step, in the units of the `axis`."""
    grain: float
    """What uneven distances are multiples of, such as a day, or else 0."""
    is_even: bool
    """False if the times had to be rounded to steps, or taken in order."""
    notes: tuple[str, ...]
    """What had to be assumed, for the user to read."""

    @property
    def period(self) -> float | None:
        """The steps in the cycle that such times suggest: 12 for months, 52.18 for weeks."""
        return self.axis.period(self.spacing)

    @property
    def season(self) -> int | None:
        """The `period` in whole steps."""
        return round(self.period) if self.period else None

    @property
    def step(self) -> str:
        """The length of a step in words, such as "3 months". If even, `read_times` takes it."""
        return self.axis.length(self.spacing, self.is_even)

    def times(self, steps: ArrayLike, series: int = 0) -> list[Any]:
        """The numbers, dates or datetimes of steps of a series, skipped or future ones too."""
        rows = np.flatnonzero(self.series == series)
        rows = rows[np.argsort(self.steps[rows])]
        before = rows[np.searchsorted(self.steps[rows][1:], np.ravel(steps), "right")]
        beyond = (np.ravel(steps) - self.steps[before]) * self.spacing
        beyond = np.rint(beyond / self.grain) * self.grain if self.grain else beyond
        return self.axis.times(self.positions[before] + beyond)


def read_times(
    column: Column, series: ArrayLike | None = None, step: str | None = None
) -> Timeline:
    """Number the steps of a column of times, whose rows may come in any order.

    Parameters
    ----------
    column : Column
        Numbers, dates or timestamps, or text that spells them.
    series : array_like of int, optional
        Each row's series. All series share one length of step.
    step : str, optional
        That length, such as "5", "15 minutes", "1 working day" or "3 months". By default the
        times show it.

    Returns
    -------
    Timeline

    Raises
    ------
    DataError
        For a time that is missing, unreadable, ambiguous, repeated in its series, far astray, or
        off the `step` that was given.
    """
    column = column.without_markers()
    if not column.rows:
        raise DataError(f"Column {column.name!r} has no times. Add some rows.")
    if (blank := column.codes == MISSING).any():
        raise fault(
            column, int(blank.argmax()), "the time is missing. Fill it in, or drop the row."
        )
    column = column.take(np.arange(column.rows))  # without the labels that no row has
    codes = np.zeros(column.rows, np.int64) if series is None else np.asarray(series, np.int64)
    values, axis, notes = _values(column)
    order = np.lexsort((values, codes))
    follows = np.diff(codes[order]) == 0
    earlier, later = order[:-1][follows], order[1:][follows]
    if (repeats := values[earlier] == values[later]).any():
        row = int(later[repeats].min())
        advice = "Keep one row for each time, or name the column that tells the series apart."
        raise fault(column, row, f"the time {_cell(column, row)} comes twice in a series. {advice}")

    is_even = True
    for each, positions in [*calendar_axes(axis, values, bool(step)), (axis, values)]:
        distances = positions[later] - positions[earlier]
        if spacing := each.spacing(step) if step else _grid(distances):
            axis, strides = each, np.maximum(np.rint(distances / spacing), 1)
            break
    else:
        if step:
            raise DataError(
                f"The times of column {column.name!r}, such as {_cell(column, 0)}, do not all lie "
                f"whole steps of {step!r} apart. A step is a number for numbers, and for dates one "
                "of years, months, working days, days, hours, minutes or seconds."
            )
        (spacing, strides, how), is_even = _off_grid(distances), False
        notes += (
            f"The times lie about {axis.length(spacing, False)} apart, but not evenly, so {how}.",
        )
    if step and (is_off := np.abs(distances / spacing - strides) >= _SLACK).any():
        row, other = int(later[is_off][0]), int(earlier[is_off][0])
        raise fault(
            column,
            row,
            f"the time {_cell(column, row)} must lie whole steps of {step} after "
            f"{_cell(column, other)}. Correct it, or give another step.",
        )

    moves = np.zeros(len(order))
    moves[1:][follows] = strides
    _check_skips(column, order, moves)
    total = np.cumsum(moves).astype(np.int64)
    steps = np.empty_like(total)
    steps[order] = total - np.maximum.accumulate(np.where(moves == 0, total, 0))
    grain = 0 if is_even else _grain(positions[later] - positions[earlier])
    return Timeline(steps, codes, positions, axis, spacing, grain, is_even, notes)


def _cell(column: Column, row: int) -> str:
    return _spelt(column.distinct[column.codes[row]])


def _spelt(label: pa.Scalar) -> str:
    return str(label.as_py()).removesuffix(".0")


def _grain(distances: Floats) -> float:
    are_whole = ((distances % 1 == 0) & (distances < 2**62)).all()
    return float(np.gcd.reduce(distances.astype(np.int64))) if are_whole else 0.0


def _grid(distances: Floats) -> float | None:
    """The step of which all distances are multiples, unless it would leave most steps empty."""
    if not len(distances):
        return 1.0
    step = (grain := _grain(distances)) or distances.min()
    if not (distances.min() > 0 and np.quantile(distances, 0.25, method="lower") <= 2 * step):
        return None
    strides = np.rint(distances / step)
    # Decimals may have been rounded, as twelfths of a year are.
    step = grain or distances.sum() / strides.sum()
    return float(step) if np.abs(distances / step - strides).max() < _SLACK else None


def _off_grid(distances: Floats) -> tuple[float, Floats, str]:
    """A typical step, how many of them each distance counts for, and how that was settled."""
    typical = float(np.quantile(distances, 0.5, method="lower"))
    strides = np.rint(distances / typical)
    if strides.min() < 1:
        return typical, np.ones(len(distances)), "they are taken in order, one step a row"
    spacing = float(distances[strides == 1].mean())
    return spacing, strides, "each distance is rounded to whole steps"


def _check_skips(column: Column, order: NDArray[np.intp], moves: Floats) -> None:
    """`moves` are the steps from the row before, in the `order` of time; 0 starts a series."""
    at, rows = int(moves.argmax()), len(moves)
    is_first, is_last = moves[at - 1] == 0, at + 1 == rows or moves[at + 1] == 0
    stray, other = (order[at - 1], order[at]) if is_first else (order[at], order[at - 1])
    if (is_first or is_last) and moves[at] > max(rows, _NEVER_STRAY):
        rule = f"a first or last time may lie up to {max(rows, _NEVER_STRAY):,} from the rest"
    elif moves.sum() - rows > (limit := MOST_SKIPPED + MOST_SKIPPED_A_ROW * rows):
        rule = f"up to {limit:,} may be skipped in all"
    else:
        return
    raise fault(
        column,
        int(stray),
        f"the time {_cell(column, stray)} lies {moves[at]:,.0f} steps from "
        f"{_cell(column, other)}, but {rule}. Correct it, or leave out the rows on one side.",
    )


def _values(column: Column) -> tuple[Floats, Axis, tuple[str, ...]]:
    """Each row's number, or its microseconds since 1970, with their axis and any note."""
    labels, kind = column.distinct, column.distinct.type
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        moments = labels.cast(pa.timestamp("us", getattr(kind, "tz", None)), safe=False)
        wall, utc = (
            to_numpy(each, np.int64, 0).astype(float)
            for each in (pc.local_timestamp(moments), moments)
        )
        values, axis = _on_clock(wall, utc, moments[0].as_py().tzinfo)
        return values[column.codes], axis, ()
    is_number = any(number_of(_cell(column, 0), mark) is not None for mark in ".,")
    if is_number and not all(_DATE_LIKE_A_NUMBER.fullmatch(_spelt(each)) for each in labels):
        if np.isinf(numbers := column.numbers()).any():
            raise fault(column, int(np.isinf(numbers).argmax()), "a time must be finite.")
        return numbers, Axis(float(numbers.min())), ()
    try:
        found = readings([*map(_spelt, labels)])
    except UnreadableDate as error:
        row = int(np.argmax(column.codes == error.index))
        raise fault(
            column,
            row,
            f"{_cell(column, row)!r} is no time, or is not written like the others. Give numbers, "
            "or dates in one format, such as 2024-03-01 or 2024-03-01 14:30.",
        ) from None
    order = _settled(column, found)
    values, axis = _of_datetimes(found[order])
    return values[column.codes], axis, (f"The dates are read {order}.",) * (len(found) > 1)


def _of_datetimes(dates: list[datetime]) -> tuple[Floats, Clock]:
    tick = timedelta(microseconds=1)
    wall = np.array([(each.replace(tzinfo=None) - _EPOCH) / tick for each in dates])
    utc = wall - np.array([(each.utcoffset() or 0 * tick) / tick for each in dates])
    return _on_clock(wall, utc, dates[utc.argmax()].tzinfo)


def _on_clock(wall: Floats, utc: Floats, zone: tzinfo | None) -> tuple[Floats, Clock]:
    """Days follow the clock on the wall, and shorter steps run on when summer time moves it."""
    if len(np.unique(wall % DAY)) == 1:
        return wall, Clock(float(wall.min()), None)
    return utc, Clock(float(utc.min()), zone)


def _settled(column: Column, found: dict[str, list[datetime]]) -> str:
    """The order of day, month and year: the one that reads, or else that fills a calendar."""
    orders = [order for order, dates in found.items() if len(found) > 1 and _fills(dates)]
    orders = orders or list(found)
    # Few put a short year first, and nobody who writes 1.3.2024 means January.
    if "." in _cell(column, 0)[:3] and "day first" in orders:
        return "day first"
    first, *others = [order for order in orders if "short" not in order] or orders
    for other in others:
        for index, (one, two) in enumerate(zip(found[first], found[other], strict=True)):
            if one != two:
                row = int(np.argmax(column.codes == index))
                raise fault(
                    column,
                    row,
                    f"{_cell(column, row)!r} could be {one.date()} or {two.date()}, and no other "
                    "date tells whether the day or the month comes first. Write the dates year "
                    "first, like those.",
                )
    return first


def _fills(dates: list[datetime]) -> bool:
    """Whether the days lie on a grid, and take over half of its steps."""
    values, axis = _of_datetimes(dates)
    days = np.unique(values // DAY * DAY)
    for _, positions in [*calendar_axes(axis, days), (axis, days)]:
        if step := _grid(np.diff(positions)):
            return bool(np.ptp(positions) / step < 2 * len(days))
    return False
