"""What a parameter or an observation must be, and the errors that say when it is not."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from posteriori.errors import DataError, Error, ModelError, TooLarge

Numbers: TypeAlias = Any
"""One float or an array of them. Arrays broadcast as they do in NumPy."""
Shape: TypeAlias = tuple[int, ...]
Seed: TypeAlias = int | np.random.Generator | None

MOST_NUMBERS = 100_000_000

# Overflow to infinity and the log of zero are right answers here, and both sides of a `where`
# are computed. Each public method that computes wears this decorator.
quietly = np.errstate(all="ignore")


class Rule(NamedTuple):
    text: str
    holds: Callable[[Numbers], Any]
    ndim: int = 0
    """How many trailing axes make one value: 1 for a vector, 2 for a matrix."""

    def of_vectors(self) -> "Rule":
        return self._replace(ndim=1)


def _is_positive_definite(matrix: Numbers) -> Any:
    if matrix.shape[-1] != matrix.shape[-2]:
        return np.False_
    spread = np.sqrt(np.abs(np.diagonal(matrix, axis1=-2, axis2=-1)))
    with np.errstate(all="ignore"):
        scaled = matrix / spread[..., :, None] / spread[..., None, :]
    finite = np.isfinite(scaled).all(axis=(-2, -1))
    scaled = np.where(finite[..., None, None], scaled, 0)
    symmetric = (np.abs(scaled - scaled.mT) < 1e-10).all(axis=(-2, -1))
    return symmetric & (np.linalg.eigvalsh(scaled)[..., 0] > 1e-14)


NUMBER = Rule("a number", lambda x: x == x)
FINITE = Rule("a finite number", lambda x: abs(x) < math.inf)
POSITIVE = Rule("positive and finite", lambda x: (x > 0) & (x < math.inf))
NON_NEGATIVE = Rule("finite and not negative", lambda x: (x >= 0) & (x < math.inf))
PROBABILITY = Rule("between 0 and 1", lambda x: (x >= 0) & (x <= 1))
COUNT = Rule("a whole number, 0 or more", lambda x: NON_NEGATIVE.holds(x) & (np.floor(x) == x))
FLAG = Rule("true or false (1 or 0)", lambda x: (x == 0) | (x == 1))
COVARIANCE = Rule("a symmetric, positive definite matrix", _is_positive_definite, 2)


class BadObservation(DataError):
    """One observation breaks a rule. A command turns its `position` into a line of the file."""

    def __init__(self, position: Shape, fault: str) -> None:
        super().__init__(position, fault)
        self.position, self.fault = position, fault

    def __str__(self) -> str:
        return f"At position {spell_position(self.position)}: {self.fault}"


def everywhere(condition: Any) -> bool:
    """`np.all`, without its microseconds of overhead on a single value."""
    return bool(condition.all() if isinstance(condition, np.ndarray) else condition)


def first_failure(condition: Any) -> Shape:
    return tuple(int(i) for i in np.unravel_index(np.argmin(condition), np.shape(condition)))


def spell_position(position: Shape) -> str:
    return str(position[0] if len(position) == 1 else position)


def spell(value: Numbers) -> str:
    if np.ndim(value):
        return " ".join(np.array2string(np.asarray(value), separator=", ", threshold=12).split())
    return f"{value:.15g}"


def as_floats(name: str, value: Any, error: type[Error] = DataError) -> Numbers:
    """An array of floats, with NaN for None, for a masked cell and for pandas' NA."""
    if type(value) is np.ndarray and value.dtype == float:
        return value
    if hasattr(value, "filled"):
        value = value.astype(float).filled(np.nan)
    try:
        array = np.asarray(value)
    except ValueError:
        raise error(f"{name} must be rectangular. Pad the short rows with NaN.") from None
    if array.dtype.kind in "fiub":
        return array.astype(float, copy=False)
    floats = np.empty(array.shape)
    for position, cell in np.ndenumerate(array):
        try:
            if array.dtype.kind in "cmM":  # float() would drop the unit or the imaginary part
                raise TypeError
            floats[position] = np.nan if is_missing(cell) else float(cell)
        except (TypeError, ValueError, OverflowError):
            place = f" at position {spell_position(position)}" if position else ""
            shown = str(cell) if isinstance(cell, np.generic) else cell
            raise error(f"{name} must be numeric, but is {shown!r}{place}.") from None
    return floats


def is_missing(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or type(cell).__name__ == "NAType" or cell != cell


def checked(name: str, value: Any, rule: Rule, error: type[Error] = ModelError) -> Numbers:
    """The value as a NumPy float or a read-only array of its own, once it obeys the rule."""
    if type(value) in (float, int) and not rule.ndim and rule.holds(float(value)):
        return np.float64(value)
    array = np.array(as_floats(name, value, error))
    if array.ndim < rule.ndim or 0 in array.shape[array.ndim - rule.ndim :]:
        kind = "vector" if rule.ndim == 1 else "matrix"
        raise error(f"{name} must be a {kind}, but is {spell(array)}.")
    holds = rule.holds(array)
    if not everywhere(holds):
        position = first_failure(holds)
        place = f" at position {spell_position(position)}" if position else ""
        raise error(f"{name} must be {rule.text}, but is {spell(array[position])}{place}.")
    array.flags.writeable = False
    return array[()]


def common_shape(what: str, *shapes: Shape, error: type[Error] = DataError) -> Shape:
    distinct = set(shapes) - {()}
    if len(distinct) < 2:
        return distinct.pop() if distinct else ()
    try:
        shape = np.broadcast_shapes(*distinct)
    except ValueError:
        listed = " and ".join(str(shape) for shape in shapes if shape)
        raise error(f"{what} must have matching shapes, but have {listed}.") from None
    if shape not in distinct:
        require_room(f"{what}, broadcast to shape {shape},", math.prod(shape))
    return shape


def require_room(what: str, numbers: float) -> None:
    if numbers > MOST_NUMBERS:
        raise TooLarge(
            f"{what} would take {numbers:,.0f} numbers, but the limit is {MOST_NUMBERS:,}. "
            "Ask for fewer at a time."
        )


@contextmanager
def room_for_draws(shape: Shape) -> Iterator[None]:
    """Refuse draws past the limit at once, and those past this machine's memory alike."""
    require_room(f"Draws of shape {shape}", math.prod(map(float, shape)))
    try:
        yield
    except MemoryError:
        raise TooLarge(f"Draws of shape {shape} do not fit in memory. Ask for fewer.") from None


def whole(name: str, value: Any, least: int = 1) -> int:
    """A single whole number, such as how many draws to make."""
    rule = Rule(f"a whole number, {least} or more", lambda x: COUNT.holds(x) & (x >= least))
    number = checked(name, value, rule, DataError)
    if number.ndim:
        raise DataError(f"{name} must be one number, but is {spell(number)}.")
    return int(number)
