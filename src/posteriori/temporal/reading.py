"""From a caller's table to steps."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from posteriori.arrays import Floats, Ints
from posteriori.compilation.batches import warn_of_lacking
from posteriori.data.cases import Cases, cases_of
from posteriori.data.columns import MISSING, Column, Columns, fault
from posteriori.data.datasets import Dataset, FileDataset, open_dataset
from posteriori.data.infer_states import label_number
from posteriori.data.times import Timeline, read_times
from posteriori.engine.chains.program import HIDDEN
from posteriori.errors import DataError, DataWarning
from posteriori.temporal.steps import Steps
from posteriori.temporal.template import Template
from posteriori.variables import Variable, as_name, listing

_FEW_ROWS = 32
_RECENT = 64  # times, from which the length of a step is found again when more rows come


class Keys(NamedTuple):
    """What tells the rows of some steps apart."""

    series: str | None = None
    labels: Any = None  # of each series
    time: str | None = None
    timeline: Timeline | None = None
    times: Column | None = None

    def of_series(self, at: int) -> "Keys":
        keys = self._replace(labels=self.labels[at : at + 1])
        if not (self.timeline and self.times):
            return keys
        rows = np.flatnonzero(self.timeline.series == at)
        own = {
            field: getattr(self.timeline, field)[rows] for field in ("steps", "series", "positions")
        }
        return keys._replace(timeline=replace(self.timeline, **own), times=self.times.take(rows))

    def latest_times(self) -> Any:
        """Their cells, in Arrow."""
        if not (self.timeline and self.times):
            return None
        return self.times.distinct.take(self.times.codes[self.timeline.steps.argsort()[-_RECENT:]])


class Rows(NamedTuple):
    steps: Steps
    positions: Floats | None  # the time of each row but the context, on the timeline's axis
    keys: Keys


def _opened(data: Any) -> Dataset:
    """In a mapping, a single value stands for the same in every row."""
    if isinstance(data, Mapping):
        is_single = {
            name: isinstance(own, str) or not hasattr(own, "__iter__") for name, own in data.items()
        }
        rows = next(
            (
                len(own)
                for name, own in data.items()
                if hasattr(own, "__len__") and not is_single[name]
            ),
            1,
        )
        data = {name: [own] * rows if is_single[name] else own for name, own in data.items()}
    return data if isinstance(data, Dataset) else open_dataset(data)


def few_rows(template: Template, data: Any) -> Steps | None:
    """A mapping of plain values or short lists, read quickly. None if it needs more care."""
    if type(data) is not dict:
        return None
    columns = [own if type(own) is list else [own] for own in data.values()]
    if (rows := max(map(len, columns), default=0)) > _FEW_ROWS:
        return None
    codes = np.full((len(template.variables), rows), HIDDEN, np.int32)
    values = {v: np.full(rows, np.nan) for v in template.numeric}
    for name, cells in zip(data, columns, strict=True):
        if (v := template.numbers.get(name)) is None or len(cells) < rows:
            return None
        states = template.variables[v].states
        for row, cell in enumerate(cells):
            if type(cell) in (float, int) and not states and abs(cell) < 1e300:
                values[v][row] = cell
            elif cell is not None:
                if not (
                    type(cell) in (str, int, bool)
                    and cell in states
                    and type(states[at := states.index(cell)]) is type(cell)
                ):
                    return None
                codes[v, row] = at
    return Steps(codes, values, np.array([0, rows]))


def keyed(
    data: Any, named: Sequence[Any], usual: Sequence[str | None] = (None, None)
) -> tuple[Dataset, str | None, str | None]:
    """The table, and its own spellings of the time and the series: those named, or else the usual
    ones if it has them. `time=True` names no column.
    """
    table = _opened(data)
    time, series = (
        (other and table.find(other))
        if own is None
        else None
        if isinstance(own, bool)
        else table.require(as_name(own))
        for own, other in zip(named, usual, strict=True)
    )
    if time and time == series:
        raise DataError(f"{time!r} cannot be both the time and the series. Choose another column.")
    # A file's empty row is a step with gaps only where the order of the rows tells the time.
    if isinstance(table, FileDataset) and not (time or series):
        table = open_dataset(table.file, table.executor, blank_rows=True)
    return table, time, series


def read_rows(
    table: Dataset,
    variables: Sequence[Variable],
    time: str | None,
    series: str | None,
    earlier: Keys | None = None,
) -> Rows:
    """The rows in order, with a gap for each skipped step, which may follow `earlier` times."""
    named = [name for name in (series, time) if name]
    names = table.matching([v.name for v in variables if table.find(v.name) not in named])
    warn_of_lacking(table, [*names, *named], [variable.name for variable in variables])
    parts, cells = zip(
        *table.map(partial(_read, variables, names, named), [*names, *named]), strict=True
    )
    cases = parts[0] if len(parts) == 1 else Cases.joined(parts)
    numeric = [v for v, variable in enumerate(variables) if not variable.states]
    values = {
        v: cases.values[v] if v in cases.values else np.full(cases.rows, np.nan) for v in numeric
    }
    steps, keys = Steps(cases.codes, values, np.array([0, cases.rows])), earlier or Keys()
    if not named or not cases.rows:
        return Rows(steps, None, keys)

    codes, positions = np.zeros(cases.rows, np.int64), None
    if series:
        codes, labels = _series_codes(_whole([own[series] for own in cells]))
        keys = keys._replace(series=series, labels=labels)
    if time:
        column = _whole([own[time] for own in cells], keys.latest_times())
        before = column.rows - cases.rows
        timeline = read_times(column, np.append(np.zeros(before, np.int64), codes))
        ages = timeline.steps[before:] - timeline.steps[:before].max(initial=-1) - 1
        for row in np.flatnonzero(ages < 0)[:1].tolist():
            raise fault(column, before + row, "this time is before those that the track has seen.")
        keys = keys._replace(time=time, timeline=timeline, times=replace(column, where=str))
    else:
        ages, order = np.empty_like(codes), np.argsort(codes, stable=True)
        ages[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    lengths = np.zeros(codes.max() + 1, np.int64)
    np.maximum.at(lengths, codes, ages + 1)
    bounds = np.append(0, lengths.cumsum())
    rows = bounds[codes] + ages
    if time:  # a skipped step is so many steps before the next that was seen
        later, positions = np.full(bounds[-1], bounds[-1]), np.zeros(bounds[-1])
        later[rows], positions[rows] = rows, timeline.positions[before:]
        later = np.minimum.accumulate(later[::-1])[::-1]
        positions = positions[later] - (later - np.arange(len(later))) * timeline.spacing
    return Rows(steps.spread(rows, bounds), positions, keys)


def _read(
    variables: Sequence[Variable], names: list[str], named: list[str], columns: Columns
) -> tuple[Cases, Columns]:
    cases, _ = cases_of(variables, {name: columns[name] for name in names})
    return cases, {name: columns[name] for name in named}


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
    ordered = np.array(labels, object if column.is_text else None)[order]
    return np.argsort(order)[column.codes], ordered


def settled(template: Template, rows: Rows) -> Rows:
    """With each static finding in all of its series' rows, and a gap for each wild number."""
    steps = rows.steps
    for v, scale in template.scales.items():
        if (is_wild := scale.is_wild(steps.values[v])).any():
            warnings.warn(
                f"{template.variables[v].name}={steps.values[v][is_wild][0]:.12g} lies far outside "
                "what the model has seen, so it counts as unobserved. Check its value and unit.",
                DataWarning,
                stacklevel=4,
            )
            steps.values[v][is_wild] = np.nan
    for v in range(template.static if steps.rows else 0):
        low, high = extremes(steps, v)
        for at in np.flatnonzero(low < high)[:1].tolist():
            variable = template.variables[v]
            pair = [
                variable.states[int(own[at])] if variable.states else float(own[at])
                for own in (low, high)
            ]
            where = f" in series {rows.keys.labels.item(at)!r}" if rows.keys.series else ""
            raise DataError(f"{variable.name!r} is static, but is both {listing(pair)}{where}.")
        filled = low if v in steps.values else np.nan_to_num(low, nan=HIDDEN)
        steps.values.get(v, steps.codes[v])[:] = filled.repeat(np.diff(steps.bounds))
    return rows


def extremes(steps: Steps, v: int) -> tuple[Floats, Floats]:
    """The least and the greatest finding of a variable in each series, or NaN."""
    column = steps.values.get(v, np.where(steps.codes[v] < 0, np.nan, steps.codes[v]))
    starts = steps.bounds[:-1]
    return np.fmin.reduceat(column, starts), np.fmax.reduceat(column, starts)
