"""From a caller's table to steps."""

import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from posteriori.arrays import Floats
from posteriori.compilation.batches import warn_of_lacking
from posteriori.data.cases import Cases, cases_of
from posteriori.data.columns import Columns
from posteriori.data.datasets import Dataset, FileDataset, open_dataset
from posteriori.engine.chains.program import HIDDEN
from posteriori.errors import DataError, DataWarning
from posteriori.temporal.keys import Keys, Rows, in_order
from posteriori.temporal.steps import Steps
from posteriori.temporal.template import Template
from posteriori.variables import Label, Variable, as_name, listing

_FEW_ROWS = 32


def keyed(data: Any, time: Any, series: Any, usual: Keys) -> tuple[Dataset, Keys]:
    """The table, and its own spellings of the time and the series: those named, or else the usual
    ones if it has them. `time=True` names no column.
    """
    table = data if isinstance(data, Dataset) else open_dataset(_broadcast(data))

    def column(named: Any, otherwise: str | None) -> str | None:
        if named is None:
            return otherwise and table.find(otherwise)
        return None if isinstance(named, bool) else table.require(as_name(named))

    time, series = column(time, usual.time), column(series, usual.series)
    if time and time == series:
        raise DataError(f"{time!r} cannot be both the time and the series. Choose another column.")
    # A file's empty row is a step with gaps only where the order of the rows tells the time.
    if isinstance(table, FileDataset) and not (time or series):
        table = open_dataset(table.file, table.executor, blank_rows=True)
    return table, usual._replace(time=time, series=series)


def _broadcast(data: Any) -> Any:
    """In a mapping, a single value stands for the same in every row."""
    if not isinstance(data, Mapping):
        return data
    single = {
        n: own for n, own in data.items() if isinstance(own, str) or not hasattr(own, "__iter__")
    }
    lengths = [len(own) for n, own in data.items() if n not in single and hasattr(own, "__len__")]
    return {**data, **{name: [own] * max(lengths, default=1) for name, own in single.items()}}


def read_rows(table: Dataset, variables: Sequence[Variable], keys: Keys) -> Rows:
    own = [name for name in (keys.time, keys.series) if name]
    names = table.matching([v.name for v in variables if table.find(v.name) not in own])
    warn_of_lacking(table, [*names, *own], [variable.name for variable in variables])
    batches = list(table.map(partial(_read, variables, names, own), [*names, *own]))
    cases = Cases.joined([cases for cases, _ in batches]) if batches[1:] else batches[0][0]
    numeric = [v for v, variable in enumerate(variables) if not variable.states]
    values = {v: cases.values.get(v, np.full(cases.rows, np.nan)) for v in numeric}
    steps = Steps(cases.codes, values, np.array([0, cases.rows]))
    if not own:
        return Rows(steps, None, keys)
    if not cases.rows:
        return Rows(steps, None, Keys(keys.time, None, keys.step))
    times, series = ([each[name] for _, each in batches] if name else [] for name in keys[:2])
    return in_order(steps, keys, times, series)


def _read(
    variables: Sequence[Variable], names: list[str], keys: list[str], columns: Columns
) -> tuple[Cases, Columns]:
    cases, _ = cases_of(variables, {name: columns[name] for name in names})
    return cases, {name: columns[name] for name in keys}


def plain_rows(template: Template, data: Any) -> Steps | None:
    """A dict whose cells are labels and numbers as they stand, read without Arrow. Else None."""
    if type(data) is not dict or not data.keys() <= template.numbers.keys():
        return None
    columns = [own if type(own) in (list, np.ndarray) else [own] for own in data.values()]
    if any(getattr(own, "ndim", 1) != 1 or len(own) != len(columns[0]) for own in columns):
        return None
    rows = len(columns[0]) if columns else 0
    codes = np.full((len(template.variables), rows), HIDDEN, np.int32)
    values = {v: np.full(rows, np.nan) for v in template.numeric}
    for v, cells in zip(map(template.numbers.__getitem__, data), columns, strict=True):
        states = template.variables[v].states
        if (plain := _positions(cells, states) if states else _numbers(cells)) is None:
            return None
        values.get(v, codes[v])[:] = plain
    return Steps(codes, values, np.array([0, rows]))


def _positions(cells: Any, states: tuple[Label, ...]) -> Any:
    if type(cells) is not list:
        are_positions = cells.dtype.kind == "i" and states == tuple(range(len(states)))
        return (
            cells
            if are_positions and 0 <= cells.min(initial=0) <= cells.max(initial=0) < len(states)
            else None
        )
    known = {(type(label), label): at for at, label in enumerate(states)} | {
        (type(None), None): HIDDEN
    }
    try:
        return [known[type(cell), cell] for cell in cells] if len(cells) <= _FEW_ROWS else None
    except (KeyError, TypeError):
        return None


def _numbers(cells: Any) -> Any:
    if type(cells) is not list:
        return cells if cells.dtype == float and not np.isinf(cells).any() else None
    are_plain = len(cells) <= _FEW_ROWS and all(
        cell is None or (type(cell) in (float, int) and abs(cell) < 1e300) for cell in cells
    )
    return cells if are_plain else None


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
