"""Rows below the header that may not be cases: totals, footnotes, units, or a second table."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from posteriori.data import layout
from posteriori.data.layout import Row
from posteriori.data.totals import totals_among

_TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|sum|summe|gesamt|合計|総計):?")
_LEAST_NOTE = 8  # letters

SUMS = "a total, since it equals the sum of other rows"


class Stray(NamedTuple):
    rows: Sequence[int]  # indexes among the rows that were looked at
    likeness: str
    onwards: bool = False  # if so, the rows below go with it


def strays_among(
    rows: Sequence[Row], apart: Collection[int], mark: str, *, starts: bool, ends: bool
) -> Iterator[Stray]:
    """The doubtful ones among some rows, with which the table `starts`, `ends` or both.

    `apart` holds the indexes of the rows that follow a blank one.
    """
    for sums in totals_among(rows, mark, ends) if starts else ():
        yield Stray(sums, SUMS)
    for sums in totals_among(rows[::-1], mark, starts) if ends else ():
        yield Stray([len(rows) - 1 - index for index in reversed(sums)], SUMS)
    if ends and rows and (word := _says_total(rows[-1], rows[:-1])):
        yield Stray([len(rows) - 1], f"a row of totals ({word!r})")
    uses = Counter(cell for row in rows for cell in {row[0], row[-1]} if cell)
    for index, row in enumerate(rows):
        is_first, is_last = starts and not index, ends and index == len(rows) - 1
        above, below = rows[:index], rows[index + 1 :]
        if (is_last or not "".join(row[1:]).strip()) and _is_footnote(row, [*above, *below]):
            yield Stray([index], f"a note ({row[0].strip()[:40]!r})")
        elif is_first and _are_units(row, below):
            yield Stray([index], "units, or more of the header")
        elif uses[row[0]] > 1 or uses[row[-1]] > 1 or not (above and below):
            continue  # a header's names do not recur
        elif index in apart and (_numbers_headed(row, above) or _starts_anew(row, above, below)):
            yield Stray([index], "the header of another table", onwards=True)


def _says_total(row: Row, others: Sequence[Row]) -> str | None:
    """The word "Total" beside numbers, which may sum rows that were since filtered out."""
    words = [cell.strip() for cell in row if cell.strip() and not layout.is_value(cell)]
    if len(words) != 1 or layout.filled(row) < 2 or not _TOTAL.fullmatch(words[0]):
        return None
    return None if any(words[0] in map(str.strip, other) for other in others) else words[0]


def _is_footnote(row: Row, others: Sequence[Row]) -> bool:
    """Whether the first cell is marked as a note, or alone and far longer than those near it."""
    text = row[0].strip()
    is_marked = layout.is_note([text])
    is_long = len(text) >= _LEAST_NOTE and layout.filled(row) == 1 and not layout.is_value(text)
    is_long = is_long and (len(row) > 1 or text.count(" ") > 3)
    if not (is_marked or is_long) or any(map(layout.is_number, row)):
        return False
    cells = layout.cells_in([other for other in others if layout.filled(other) > (len(row) > 1)], 0)
    if not cells or text in cells:
        return False
    if is_marked:
        return not any(layout.is_note([cell]) for cell in cells)
    return len(text) > 2 * max(map(len, cells))


def _are_units(row: Row, below: Sequence[Row]) -> bool:
    """One word among numbers may be a state, as "none" is, unless the row has another sign."""
    has_sign = any(not cell.strip() or cell[0] in "([-–" for cell in row)
    return _numbers_headed(row, below) + has_sign > 1


def _numbers_headed(row: Row, others: Sequence[Row]) -> int:
    """If the row has only names of its own, how many stand where the others have numbers."""
    if not layout.could_name(row):
        return 0
    named = (column for column, cell in enumerate(row) if re.match(r"[^\w<>]*[^\W\d]\D*$|%", cell))
    # The first few rows rule out a column of labels, at a fraction of the cost.
    likely = (at for at in named if all(map(layout.is_number, layout.cells_in(others[:3], at))))
    columns = (layout.cells_in(others, column) for column in likely)
    headed = sum(len(cells) > 1 and layout.are_numbers(cells) for cells in columns)
    return 0 if not headed or layout.recurring(row, others) else headed


def _starts_anew(row: Row, above: Sequence[Row], below: Sequence[Row]) -> bool:
    """Whether the row heads numbers, and nothing from here on has been seen above."""
    return (
        layout.could_name(row)
        and any(layout.are_numbers(layout.cells_in(below, column)) for column in range(len(row)))
        and not any(layout.recurring(other, above) for other in (row, *below))
    )
