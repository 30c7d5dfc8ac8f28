"""Puts the rows of a table in order, by their series and their times."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from posteriori.arrays import Floats, Ints
from posteriori.data.columns import MISSING, Column, fault
from posteriori.data.infer_states import label_number
from posteriori.data.times import Timeline, read_times
from posteriori.temporal.steps import Steps

_RECENT = 64  # times that are read again with later ones, which must be spelt and spaced alike


class Keys(NamedTuple):
    """The columns that tell rows apart, and what they held."""

    time: str | None = None
    series: str | None = None
    step: str | None = None  # its length, once that is known
    labels: Any = None  # of each series
    timeline: Timeline | None = None
    times: Column | None = None

    def of_series(self, at: int) -> "Keys":
        keys = self._replace(labels=self.labels[at : at + 1])
        if not (self.timeline and self.times):
            return keys
        rows, fields = np.flatnonzero(self.timeline.series == at), ("steps", "series", "positions")
        own = {field: getattr(self.timeline, field)[rows] for field in fields}
        return keys._replace(timeline=replace(self.timeline, **own), times=self.times.take(rows))

    def times_at(self, positions: Floats) -> Any:
        assert self.timeline
        distinct, kinds = np.unique(positions, return_inverse=True)
        return np.array(self.timeline.axis.times(distinct))[kinds]


class Rows(NamedTuple):
    steps: Steps
    positions: Floats | None  # the time of each row but the context, on the timeline's axis
    keys: Keys


def in_order(steps: Steps, keys: Keys, times: Sequence[Column], series: Sequence[Column]) -> Rows:
    """From rows as they came, and the batches of their keys. A skipped step becomes a gap."""
    codes = np.zeros(steps.rows, np.int64)
    if series:
        codes, labels = _series_codes(_whole(series))
        keys = keys._replace(labels=labels)
    if times:
        ages, keys = _ages(times, codes, keys)
    else:
        ages, order = np.empty_like(codes), np.argsort(codes, stable=True)
        ages[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    lengths = np.zeros(codes.max() + 1, np.int64)
    np.maximum.at(lengths, codes, ages + 1)
    bounds = np.append(0, lengths.cumsum())
    rows, positions = bounds[codes] + ages, None
    if keys.timeline:  # a skipped step is so many steps before the next that was seen
        seen, later = np.zeros(bounds[-1]), np.full(bounds[-1], bounds[-1])
        seen[rows], later[rows] = keys.timeline.positions[-steps.rows :], rows
        later = np.minimum.accumulate(later[::-1])[::-1]
        positions = seen[later] - (later - np.arange(len(later))) * keys.timeline.spacing
    return Rows(steps.spread(rows, bounds), positions, keys)


def _ages(times: Sequence[Column], series: Ints, keys: Keys) -> tuple[Ints, Keys]:
    """Each row's step, counted from the one after any times that the keys hold already."""
    known = None
    if keys.timeline and keys.times:
        known = keys.times.distinct.take(keys.times.codes[keys.timeline.steps.argsort()[-_RECENT:]])
    column, before = _whole(times, known), 0 if known is None else len(known)
    timeline = read_times(column, np.append(np.zeros(before, np.int64), series), keys.step)
    ages = timeline.steps[before:] - timeline.steps[:before].max(initial=-1) - 1
    for row in np.flatnonzero(ages < 0)[:1].tolist():
        raise fault(column, before + row, "this time is before those that the track has seen.")
    step = timeline.step if timeline.is_even and timeline.steps.any() else keys.step
    return ages, keys._replace(step=step, timeline=timeline, times=replace(column, where=str))


def _whole(batches: Sequence[Column], before: Any = None) -> Column:
    """One column from its batches, after some other cells."""
    if len(batches) == 1 and before is None:
        return batches[0]
    cells = [own.distinct.take(pa.array(own.codes, mask=own.codes == MISSING)) for own in batches]
    cells = [*([] if before is None else [before]), *cells]
    if len({own.type for own in cells}) > 1:
        cells = [own.cast(pa.string()) for own in cells]
    starts = np.cumsum([0 if before is None else len(before), *[own.rows for own in batches]])[:-1]

    def where(row: int) -> str:
        at = int(np.searchsorted(starts, row, "right")) - 1
        return batches[at].where(row - int(starts[at])) if at >= 0 else "An earlier row"

    whole = Column.from_arrow(batches[0].name, pa.chunked_array(cells), where)
    return replace(whole, decimal=batches[-1].decimal, usual_mark=batches[-1].usual_mark)


def _series_codes(column: Column) -> tuple[Ints, Any]:
    """Each row's series, and their labels in order: by number, if all are numbers."""
    column = column.take(np.arange(column.rows))
    for row in np.flatnonzero(column.codes == MISSING)[:1].tolist():
        raise fault(column, row, "the series is missing. Fill it in, or drop the row.")
    labels = column.labels
    numbers: list[Any] = list(map(label_number, labels)) if column.is_text else [None]
    order = sorted(range(len(labels)), key=(labels if None in numbers else numbers).__getitem__)
    ordered = np.array(
        labels,
        object
        if column.is_text
        else np.uint64
        if pa.types.is_uint64(column.distinct.type)
        else None,
    )[order]
    return np.argsort(order)[column.codes], ordered
