"""Where the table lies among a file's first rows: its separator, and its header."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from posteriori.data.numerals import is_marker, number_of

Row = Sequence[str]

HEAD_ROWS = 200
PREAMBLE_ROWS = 20
SEPARATORS = "\t;|,"  # the comma last, since it is also a decimal mark
_DATE_OR_TIME = re.compile(r"\d[-/.:年]\d")
_NOTE = re.compile(r"[*※†]+ ?[^\W\d]|#\S* |[^\W\d][^:：]{0,30}(: |：)\S")


class TwoHeaders(Exception):
    """Either of two rows, given by their indexes, could name the columns."""


def filled(row: Row) -> int:
    """How many cells are not blank."""
    return sum(map(bool, map(str.strip, row)))


def is_number(cell: str) -> bool:
    return any(number_of(cell, mark) is not None for mark in ".,")


def is_value(cell: str) -> bool:
    """Whether the cell holds a number, or says that one is missing."""
    return is_number(cell) or is_marker(cell.strip())


def could_name(row: Row) -> bool:
    """Whether the row has nothing that is typical of data, or of a key before its value."""
    return not any(
        is_value(cell) or _DATE_OR_TIME.search(cell) or cell.endswith((":", "：")) for cell in row
    )


def is_note(row: Row) -> bool:
    """Whether the row reads as a comment or a footnote does: "# Draft", "Source: the wards"."""
    return bool(_NOTE.match(row[0])) and (filled(row) == 1 or row[0].startswith("# "))


def cells_in(rows: Sequence[Row], column: int) -> list[str]:
    """What the rows hold in one column, without the gaps."""
    cells = (row[column].strip() for row in rows if column < len(row))
    return [cell for cell in cells if cell and not is_marker(cell)]


def are_numbers(cells: Sequence[str]) -> bool:
    return bool(cells) and all(map(is_number, cells))


def recurring(row: Row, others: Sequence[Row]) -> int:
    """How many of the row's cells stand in the same column of a row that is not its copy."""
    others = [other for other in others if other != row]
    return sum(cell.strip() in cells_in(others, column) for column, cell in enumerate(row))


def find_separator(lines: Sequence[str]) -> str | None:
    """The separator that cuts the most lines into one same number of cells.

    It is None if spaces might part the columns, or might be part of the cells of just one.
    """
    if lines and (declared := re.fullmatch(r"sep=(.)\s*", lines[0])):
        return declared[1]
    lines = [line for line in lines if line.strip() and not line.startswith("# ")]
    votes = {}
    for separator in SEPARATORS:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        widths: Counter[int] = Counter()
        with suppress(csv.Error):  # an open quote is reported later, with its line
            widths.update(map(len, rows))
        votes[separator] = max((count for width, count in widths.items() if width > 1), default=0)
    best = max(votes, key=votes.__getitem__)
    later = lines[len(lines) // 2 :]
    stray = 2 * sum(best in line for line in later) <= len(later) and best not in "".join(lines[:1])
    words = (line.split() for line in lines if "," in line)
    decimal = best == "," and all(is_value(w) for line in words for w in line if "," in w)
    if votes[best] and not stray and not (decimal and "," not in lines[0]):
        return best
    spaced = [line.split() for line in lines if len(line.split()) > 1 and not is_value(line)]
    if len(spaced) < max(2, 0.8 * len(lines)) or all(line.count('"') == 2 for line in lines[1:]):
        return "\t"  # one column
    is_grid = len(spaced) == len(lines) and len(set(map(len, spaced))) == 1
    if is_grid and (len(spaced[0]) > 2 or all(map(is_value, spaced[1]))):
        return " "
    return None


def usual_mark(separator: str, rows: Sequence[Row]) -> str:
    """The decimal mark to expect in a column whose own cells do not tell."""
    cells = {cell.strip() for row in rows for cell in row} if separator != "," else ()
    if any(re.fullmatch(r"-?\d+,(\d\d?|\d{4,})|-?0,\d+", cell) for cell in cells):
        return ","
    # 0.5 is a fraction, but 1.5 and 01.02 could be dates.
    shows_points = any(re.fullmatch(r"-?0\.\d+|-\d+\.\d\d?", cell) for cell in cells)
    return "," if separator == ";" and not shows_points else "."


def find_header(rows: Sequence[Row]) -> int | None:
    """The index of the row that names the columns, below any title, comments or export notes."""
    content = [index for index, row in enumerate(rows) if filled(row) and not _is_comment(row)]
    if not content:
        return None
    used = max(filled(rows[index]) for index in content[len(content) // 2 :])
    # A frame's index is often saved as a first column without a name.
    wide = [i for i in content if 2 * (filled(rows[i][1:]) + 1) > used] or content
    header = wide[0]
    earlier = [i for i in content if i < header]
    if earlier and _is_data(rows[header], rows[earlier[-1]], rows[header + 1 :]):
        header = earlier[-1]  # it leaves many columns without a name
    is_plausible = could_name(rows[header])
    for index in wide[1:PREAMBLE_ROWS]:
        is_apart = not filled(rows[index - 1])
        if is_apart or not is_plausible:
            above = [rows[i] for i in content if header <= i < index]
            below = [rows[i] for i in content if i > index]
            starts = _starts_table(rows[index], above, below, is_apart)
            if starts is None:
                raise TwoHeaders(header, index)
            if starts:
                header, is_plausible = index, True
    for index in (i for i in content if i < header):
        if _is_table([rows[i] for i in content if index <= i < header]):
            raise TwoHeaders(index, header)
    return header


def lacks_header(first: Row, below: Sequence[Row]) -> bool:
    """Whether the first row is like those below. Years or 1, 2, 3 can name columns."""
    if sum(map(is_value, first)) == filled(first):
        return True
    numbers = [number_of(cell) or 0 for cell in first if is_number(cell)]
    counts_up = (
        len(numbers) > 1 and numbers[0] in (0, 1) and numbers[-1] - numbers[0] == len(numbers) - 1
    )
    if numbers and not counts_up and not all(number in range(1900, 2100) for number in numbers):
        return not any(
            cell.strip() and not is_value(cell) and are_numbers(cells_in(below, column))
            for column, cell in enumerate(first)
        )
    return all(
        cell.strip() in cells_in([row for row in below if row != first], column)
        for column, cell in enumerate(first)
    )


def _is_data(row: Row, above: Row, below: Sequence[Row]) -> bool:
    """Whether a row's cells recur in their columns, or it has numbers under several names."""
    has_values = filled(above) > 1 and could_name(above) and any(map(is_value, row))
    return has_values or 2 * recurring(row, below) >= filled(row)


def _is_comment(row: Row) -> bool:
    """A comment or Excel's "sep=" line. "#,name" and "# of calls,day" are headers."""
    if row[0].startswith("#"):
        return filled(row) == 1 or any(cell.startswith(" ") for cell in row[1:])
    return row[0].startswith("sep=")


def _is_table(rows: Sequence[Row]) -> bool:
    """Whether the rows are names over a column of numbers, or of labels that repeat."""
    first, *rest = rows
    columns = [cells_in(rest, column) for column, name in enumerate(first) if name.strip()]
    return could_name(first) and any(
        len(cells) > 1 and (are_numbers(cells) or len(set(cells)) < len(cells)) for cells in columns
    )


def _starts_table(
    row: Row, above: Sequence[Row], below: Sequence[Row], is_apart: bool
) -> bool | None:
    """Whether a row is the header, so that what came before was a preamble. None if unsure."""
    if not below or not could_name(row) or recurring(row, below) or _is_table(above):
        return False
    columns = [column for column, name in enumerate(row) if name.strip()]
    heads_numbers = any(are_numbers(cells_in(below, column)) for column in columns)
    heads_labels = len(below) > 2 and recurring(below[0], [[*own, ""] for own in below[1:]]) > 0
    if not is_apart:
        return None if heads_numbers or heads_labels else False
    is_wider = all(filled(other) < filled(row) for other in above)
    if is_wider or all(len(other) != len(row) == len(below[0]) for other in above):
        return True
    if row == above[0] or any(
        recurring(other, [row, *below]) for other in above[1:] if could_name(other)
    ):
        return False
    if not could_name(above[0]) or (heads_numbers and len(above) == 1):
        return True
    return None if heads_numbers or heads_labels else False
