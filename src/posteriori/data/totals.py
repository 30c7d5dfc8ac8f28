"""Finds rows of totals by their sums, whatever their labels say.

Any value can equal a sum by chance: a small one often, and one of many digits or many terms
seldom. A row is a total only where that chance is small.
"""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from posteriori.arrays import Flags, Floats
from posteriori.data.layout import Row, cells_in, is_number
from posteriori.data.numerals import OTHER_MARK, number_of

_ODDS = 100  # against chance, for sums that take in every row
_ODDS_OF_PART = 10_000  # and for those that end anywhere
_ODDS_OF_ODD_LABEL = 10
_ROUNDING = 0.02  # the most by which fractions that were rounded after the sum may miss it
_MOST_COLUMNS = 12
_FAR_LARGER, _MANY = 3, 10
_NUMERAL_WITHIN = re.compile(r"-?\d(?:[\d.,]*\d)?")


def numbers_in(cells: Sequence[str], mark: str) -> list[float] | None:
    """The cells as numbers, if most are. A gap is 0, and "42 kg" is 42."""
    try:
        if mark == ".":
            return [own if math.isfinite(own := float(cell or 0)) else 0 for cell in cells]
    except ValueError:
        pass
    known = [cell for cell in cells[:20] if cell.strip()]
    if 2 * sum(map(is_number, known)) <= len(known):
        return None
    return [_number_within(cell, mark) for cell in cells]


def totals_among(rows: Sequence[Row], mark: str, is_whole: bool) -> Iterator[tuple[int, ...]]:
    """Each set of rows that sum those before them. `is_whole` if the table has no others."""
    odds: dict[tuple[int, ...], dict[tuple[float, ...], float]] = defaultdict(dict)
    columns = list(_numeric_columns(rows, mark).values())
    for values in columns:
        for first in (0, 1):  # a grand total may stand above subtotals
            for chain, own in _chains(values, first, is_whole):
                if first and len(chain) == 1:
                    continue
                # Columns in proportion to each other are one coincidence, not several.
                shape = tuple(round(v / values[chain[0]], 9) for v in values[1 : chain[-1] + 1])
                odds[chain][shape] = max(own, odds[chain].get(shape, 0))
    for chain in sorted(odds, key=len, reverse=True):
        # The more columns there are, the more chances that some of them agree.
        tried = sum(values[chain[0]] != 0 for values in columns)
        against = math.prod(odds[chain].values()) / max(math.comb(tried, len(odds[chain])), 1)
        after = len(rows) - 1 - chain[-1] if is_whole else math.inf
        # One more row may follow, such as an average or a grand total.
        needed = _ODDS if after <= (len(chain) > 1) else _ODDS_OF_PART
        needed_if_odd = (_ODDS if after <= 1 else _ODDS_OF_PART) / _ODDS_OF_ODD_LABEL
        if against >= needed or (against >= needed_if_odd and _stand_out(rows, chain)):
            yield chain


def columns_with_outliers(rows: Sequence[Row], ends: slice, mark: str) -> Iterator[int]:
    """The columns in which a row of `ends` is so large that it could sum a long table."""
    for column, values in _numeric_columns(rows, mark).items():
        sizes = np.abs(values)
        if sizes[ends].max() > _FAR_LARGER * np.delete(sizes, ends).max(initial=0):
            yield column


def total_of_many(batches: Iterable[Floats]) -> int | None:
    """The index of a value that sums many values before it, or of a first that sums the rest."""
    first, before, terms, start = 0.0, 0.0, 0, 0
    for values in filter(len, batches):
        first = first if start else values[0]
        sums = before + np.cumsum(values) - values
        is_many = terms + np.cumsum(values != 0) > _MANY
        for index in np.flatnonzero(is_many & _agree(values, sums))[:1]:
            return start + int(index)
        starts_group = np.abs(values) > abs(first) / 4  # another subtotal, above its own rows
        if (is_many & starts_group & _agree(first, sums - first)).any():
            return 0
        before, terms = before + values.sum(), terms + int(np.count_nonzero(values))
        start += len(values)
    return 0 if terms > _MANY and _agree(first, before - first) else None


def _numeric_columns(rows: Sequence[Row], mark: str) -> dict[int, list[float]]:
    """The last few by their positions, since the first are more often keys than amounts."""
    positions = reversed(range(len(rows[0]) if rows else 0))
    columns = ((at, numbers_in([row[at] for row in rows], mark)) for at in positions)
    return dict(itertools.islice(((at, own) for at, own in columns if own), _MOST_COLUMNS))


def _agree(total: Floats | float, sums: Floats | float) -> Flags:
    return np.asarray((total != 0) & (np.abs(total - sums) <= 1e-9 * np.abs(total)))


def _number_within(cell: str, mark: str) -> float:
    for text in (cell, *_NUMERAL_WITHIN.findall(cell)[:1]):
        for own in (mark, OTHER_MARK[mark]):
            if (number := number_of(text, own)) is not None:
                return number if math.isfinite(number) else 0
    return 0


def _chains(
    values: Sequence[float], start: int, is_whole: bool
) -> Iterator[tuple[tuple[int, ...], float]]:
    """Rows that sum all values from `start`, or each those since the last, and the odds against."""

    def odds_of(first: int, index: int) -> float:
        value, running = values[index], sums[index] - sums[first]
        slack = _ROUNDING if value % 1 else 1e-9
        if not value or abs(value - running) > slack * abs(value):
            return 0
        return _odds(values[first:index], value, is_whole and index == len(values) - 1)

    sums, since, odds = [0, *itertools.accumulate(values)], start, 1.0
    chain: tuple[int, ...] = ()
    could_start = np.isclose(np.subtract(sums[:-1], sums[start]), values, rtol=_ROUNDING)[start:]
    for index in range(start + could_start.argmax(), len(values)) if could_start.any() else ():
        if chain and (own := odds_of(start, index)):
            yield (index,), own
        if own := odds_of(since, index):
            chain, odds, since = (*chain, index), min(odds * own, 1e9), index + 1
            yield chain, odds


def _odds(terms: Sequence[float], total: float, is_last: bool) -> float:
    """Against a total's being the sum by chance: the steps up to it, doubled for each term."""
    terms = [term for term in terms if term]
    if len(terms) < 2 or abs(total) > 1e18:
        return 0
    numbers = [total, *terms]
    places = next((p for p in range(9) if all(round(own, p) == own for own in numbers)), 9)
    steps, *parts = (round(own * 10**places) for own in numbers)
    size = abs(steps) / max(1, *map(abs, parts))  # the count of terms, if they are alike
    error = abs(steps - sum(parts))
    if error > (math.sqrt(len(parts)) if places and size > 1.5 else 0) or not any(parts):
        return 0
    if len(parts) == 2 and parts[1] == 2 * parts[0]:
        return 1  # 1, 2, 3 or 10, 20, 30 is just counting
    grain = 1 if is_last and len(parts) > 2 else math.gcd(*parts)  # 100, 200, 300 is 1, 2, 3
    return float(abs(steps) / grain * 2 ** (min(size, 30) - 1) / (1 + 4 * error))


def _stand_out(rows: Sequence[Row], chain: Sequence[int]) -> bool:
    """Whether in some column these rows are blank or strange, and the others above are not."""
    others = [row for index, row in enumerate(rows[: chain[-1]]) if index not in chain]
    for column in range(len(rows[0]))[:_MOST_COLUMNS]:
        theirs, own = cells_in(others, column), cells_in([rows[i] for i in chain], column)
        if len(theirs) < len(others):
            continue
        if all(map(is_number, theirs)):
            if not any(map(is_number, own)):
                return True
        elif not set(own) & set(theirs):
            is_rare = len(set(own)) < len(chain) or 2 * len(set(theirs)) <= len(theirs)
            is_long = min(map(len, own), default=0) > 2 * max(map(len, theirs))
            if is_rare or is_long or _kinds(own).isdisjoint(_kinds(theirs)):
                return True
    return False


def _kinds(labels: Iterable[str]) -> set[tuple[bool, bool]]:
    """What tells 計 from A, and "all" from 2024-01."""
    return {(label.isascii(), label[-1].isdigit()) for label in labels}
