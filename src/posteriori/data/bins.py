"""States that are intervals of a number."""

import itertools
import math
from collections.abc import Iterable
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from posteriori.arrays import Flags, Floats, Ints
from posteriori.errors import ModelError, UnknownName
from posteriori.variables import Label, StatesOfNumber, checked_states, listing


class Bins(StatesOfNumber):
    """The states of a number that is cut into intervals: a tuple of their labels.

    A number finds its bin wherever a label would do. A bin holds its lower edge, and the highest
    holds its upper edge too.

    Parameters
    ----------
    edges
        Two or more numbers, rising or falling. The ends may be infinite. An edge that is listed
        twice is a bin for that number alone.
    labels
        A name for each bin. The default is "under 0", "0 to 18", "65 or more" and the like.
    seen
        The least and the greatest value in the data from which the bins were learnt.

    Raises
    ------
    ModelError
        If the edges are out of order, or the labels do not fit them.
    """

    edges: tuple[float, ...]
    seen: tuple[float, ...] | None

    def __new__(
        cls,
        edges: Iterable[float],
        labels: Iterable[Label] | None = None,
        seen: Iterable[float] | None = None,
    ) -> Self:
        cuts = _checked_edges(edges)
        bins = super().__new__(cls, _labels(cuts) if labels is None else checked_states(labels))
        vars(bins).update(edges=cuts, seen=None if seen is None else _checked_range(seen))
        if len(bins) != len(cuts) - 1:
            raise ModelError(f"{len(cuts)} edges need {len(cuts) - 1} labels, not {listing(bins)}.")
        values = np.array([_number(label) for label in bins])
        for at in np.flatnonzero(np.isfinite(values) & (bins.find(values) != range(len(bins)))):
            raise ModelError(
                f"The bin from {cuts[at]} to {cuts[at + 1]} has the label {bins[at]!r}, which is a "
                "number outside it. Give it another label."
            )
        return bins

    def find(self, x: ArrayLike) -> Ints:
        """The position of each number's bin, or -1 where it has none, as NaN and infinity have."""
        x, edges = np.asarray(x, float), np.sort(self.edges)
        lows = edges[:-1].copy()
        above_point = np.flatnonzero(edges[:-2] == edges[1:-1]) + 1
        lows[above_point] = np.nextafter(lows[above_point], math.inf)
        found = lows[1:].searchsorted(x, "right")
        if self.edges[0] > self.edges[-1]:
            found = len(self) - 1 - found
        return np.where(np.isfinite(x) & (edges[0] <= x) & (x <= edges[-1]), found, -1)

    def far_outside(self, x: ArrayLike) -> Flags:
        """Whether each number is further from the range that was `seen` than that range is wide.

        Where the labels are numbers, they may be codes, so any number outside that range is far.
        """
        x, (low, high) = np.asarray(x, float), self.seen or (-math.inf, math.inf)
        margin = high - low if any(math.isnan(_number(label)) for label in self) else 0
        return np.asarray((x < low - margin) | (x > high + margin))

    def position_of(self, value: object, name: str) -> int | None:
        if math.isnan(number := _number(value)):
            return None
        if (position := int(self.find(number))) < 0:
            raise UnknownName(self.outside(number, name))
        return position

    def outside(self, number: float, name: str) -> str:
        """What to say of a number that has no bin."""
        return (
            f"{name!r} takes a finite number from {min(self.edges)} to {max(self.edges)}, where "
            f"its bins end, not {number}. Check the value and its unit."
        )

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("Bins cannot be changed. Build new ones.")

    def __reduce__(self) -> tuple[Any, ...]:
        return Bins, (self.edges, tuple(self), self.seen)

    def __repr__(self) -> str:
        seen = f", seen={self.seen}" if self.seen else ""
        return f"Bins({list(self.edges)}, labels={list(self)}{seen})"


def _number(value: Any) -> float:
    """The number that a value is or spells, or else NaN."""
    try:
        return math.nan if isinstance(value, bool | bytes) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _numbers(values: object) -> Floats:
    listed = values if isinstance(values, Iterable) and not isinstance(values, str) else ()
    return np.array([_number(value) for value in listed])


def _checked_edges(edges: Iterable[float]) -> tuple[float, ...]:
    cuts = _numbers(edges)
    rising = cuts if len(cuts) < 2 or cuts[0] < cuts[-1] else -cuts
    lows, highs = rising[:-1], rising[1:]
    in_order = (lows < highs) | ((lows == highs) & np.isfinite(lows))
    if not (len(lows) and in_order.all() and (lows[:-1] < highs[1:]).all()):
        raise ModelError(
            "The edges of bins are two or more numbers in order, such as [0, 18, 65, math.inf], "
            f"not {edges!r:.200}."
        )
    return tuple(cuts.tolist())


def _checked_range(seen: Iterable[float]) -> tuple[float, ...]:
    ends = _numbers(seen)
    if len(ends) != 2 or not -math.inf < ends[0] <= ends[1] < math.inf:
        raise ModelError(f"`seen` is the least and the greatest value, not {seen!r:.200}.")
    return tuple(ends.tolist())


def _labels(edges: tuple[float, ...]) -> list[str]:
    """The edges have six digits, or as many more as tell them apart."""
    for digits in range(6, 18):
        shown = {edge: _spelt(edge, digits) for edge in edges}
        if len(set(shown.values())) == len(shown):
            break

    def label(low: float, high: float) -> str:
        if low == high:
            return _spelt(low, 17)
        if low == -math.inf:
            return "any" if high == math.inf else f"under {shown[high]}"
        if high == math.inf:
            return f"over {shown[low]}" if edges.count(low) > 1 else f"{shown[low]} or more"
        return f"{shown[low]} to {shown[high]}"

    return [label(*sorted(pair)) for pair in itertools.pairwise(edges)]


def _spelt(edge: float, digits: int) -> str:
    rounded = edge if edge.is_integer() and abs(edge) < 1e16 else float(f"{edge:.{digits}g}")
    return repr(rounded + 0.0).removesuffix(".0")
