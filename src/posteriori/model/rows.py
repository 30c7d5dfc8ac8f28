"""Rows of probabilities: read by label, checked, and rescaled where rounding explains the sum."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from posteriori.arrays import Floats
from posteriori.errors import ModelError, UnknownName
from posteriori.model.frames import Frame
from posteriori.variables import Variable

Row = ArrayLike | Mapping[Any, float]

MOST_CELLS = 2**28
"""The most entries in one table: 2 GiB of numbers."""

_ALWAYS_ROUNDING = 1e-4  # files written in single precision are off by up to 4e-5
_NEVER_ROUNDING = 0.05


def table_shape(name: str, variables: Sequence[Variable]) -> tuple[int, ...]:
    """The shape of a table over these variables, if one of that size is allowed."""
    shape = tuple([variable.size for variable in variables])
    if math.prod(shape) > MOST_CELLS or len(shape) > 63:  # NumPy allows 64 axes
        raise ModelError(
            f"The table of {name!r} would have {len(shape)} axes and {math.prod(shape):,} entries; "
            f"the limits are 63 and {MOST_CELLS:,}. Use NoisyOr or NoisyMax, or add variables "
            "between it and its parents."
        )
    return shape


def numbers(values: object, place: str) -> Floats:
    """A fresh array of the values."""
    try:
        return np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError):
        raise ModelError(
            f"{place} must hold numbers, in rows of equal length, not {str(values)[:80]}."
        ) from None


def position_of(key: object, variables: Sequence[Variable], place: str) -> tuple[int, ...]:
    """The positions of a label, or of a tuple with one label for each variable."""
    labels = key if isinstance(key, tuple) else (key,)
    if len(labels) != len(variables):
        names = [variable.name for variable in variables]
        raise ModelError(
            f"{place} has the key {key!r}, but a key needs a label for each of {names}."
        )
    try:
        return tuple([v.index(label) for v, label in zip(variables, labels, strict=True)])
    except UnknownName as error:
        raise ModelError(f"{place} has the key {key!r}, but {error}") from None


def cells(given: Any, variables: Sequence[Variable], place: str) -> Floats:
    """An array with an axis for each variable. What has labels is read by them.

    A mapping or a frame may leave zeros out. A list may hold those, or plain numbers.
    """
    shape = tuple([variable.size for variable in variables])
    if isinstance(given, Mapping | Frame):
        pairs = given.cells(variables, place) if isinstance(given, Frame) else given.items()
        array, seen = np.zeros(shape), set()
        for key, value in pairs:
            position = position_of(key, variables, place)
            number = numbers(value, place)
            if position in seen or number.ndim:
                raise ModelError(f"{place} must give one number for {key!r}, once.")
            seen.add(position)
            array[position] = number
        return array
    try:
        return numbers(given, place)
    except ModelError:
        if not (isinstance(given, list) and len(variables) > 1):
            raise
    inner = variables[1:] if len(given) == shape[0] else variables[-1:]
    return numbers([cells(item, inner, place) for item in given], place)


def row_of(row: Any, variable: Variable, place: str) -> Floats:
    """One row, from a list in the order of the states, or by label."""
    array = cells(row, [variable], place)
    if array.shape != (variable.size,):
        raise ModelError(
            f"{place} must hold {variable.size} numbers, one for each state, not {row!r}."
        )
    return array


def read_only(array: Floats) -> Floats:
    array = np.asarray(array)
    array.setflags(write=False)
    return array


def describe_row(name: str, parents: Sequence[Variable], position: Sequence[int]) -> str:
    """Where a row is, to start a message with."""
    labels = [f"{p.name}={p.states[i]!r}" for p, i in zip(parents, position, strict=True)]
    return f"The row of {name!r}" + (f" for {', '.join(labels)}" if labels else "")


def normalised(rows: Floats, describe: Callable[[tuple[int, ...]], str]) -> Floats:
    """The rows, along the last axis, rescaled to sum to 1 and read-only.

    `describe` says where the row at a position is, for the error about a row that is wrong.
    """
    flat = rows.reshape(-1, rows.shape[-1])
    least, most = _extremes(flat)
    if not (least >= 0 and most <= 1 + _NEVER_ROUNDING):  # NaN fails too
        *row, column = np.argwhere(~((rows >= 0) & (rows <= 1 + _NEVER_ROUNDING)))[0]
        raise ModelError(
            f"{describe(tuple(row))} holds {rows[*row, column]}, but a probability is a number "
            "from 0 to 1."
        )
    sums = flat @ np.ones(flat.shape[1])
    least, most = _extremes(sums)
    # Rows that are right to the last few bits stay as they are, so that saving loses nothing.
    worst, last_bits = max(1 - least, most - 1), 4e-16 * flat.shape[1]
    if worst <= last_bits:
        return read_only(rows)
    errors = abs(sums - 1)
    if worst > _ALWAYS_ROUNDING:
        wrong = np.flatnonzero(errors > _rounding_allowance(flat))
        if wrong.size:
            place = describe(tuple(map(int, np.unravel_index(wrong[0], rows.shape[:-1]))))
            shown = np.array2string(flat[wrong[0]], separator=", ", threshold=12)
            raise ModelError(f"{place} must sum to 1, but {shown} sums to {sums[wrong[0]]:.10g}.")
    return read_only((flat / np.where(errors > last_bits, sums, 1)[:, None]).reshape(rows.shape))


def _extremes(array: Floats) -> tuple[float, float]:
    """On a small array, this is five times as quick as `min` and `max`."""
    return array.item(array.argmin()), array.item(array.argmax())


def _rounding_allowance(rows: Floats) -> Floats:
    """How far each sum can be from 1 if its row was rounded to the digits that it shows."""
    unit = np.zeros(len(rows))
    for digits in range(8, 1, -1):  # one digit is no rounding: (.5, .3, .1) is a slip
        unit[(abs(rows - rows.round(digits)) < 1e-12).all(axis=1)] = 10.0**-digits
    allowance: Floats = 0.4999 * unit * np.count_nonzero(rows, axis=1)
    return allowance.clip(_ALWAYS_ROUNDING, _NEVER_ROUNDING)
