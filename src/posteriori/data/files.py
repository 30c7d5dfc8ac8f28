"""The one reader of table files: CSV, TSV, Parquet and workbooks, whole or in batches."""

import hashlib
import itertools
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa

from posteriori.arrays import Ints
from posteriori.data.columns import Column, Columns, with_decimal_marks
from posteriori.data.delimited import DelimitedFile
from posteriori.data.header import Header
from posteriori.data.lines import Lines, in_runs
from posteriori.data.screening import Screen
from posteriori.data.sources import Grid, ParquetFile, Source, Workbook
from posteriori.errors import DataError
from posteriori.parallel import each_in_parallel
from posteriori.printing.text import count
from posteriori.variables import listing

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_LINE_OF_TEXT = rb"[^\0-\x08\x0e-\x1f]*[\r\n]"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class Reading:
    """What a pass over a file found."""

    path: str
    rows: int
    passed_over: tuple[int, ...] = ()  # lines with text that are neither the header nor a row
    blank_rows: int = 0  # left out, and not among `rows`
    encoding: str | None = None
    sheet: str | None = None

    def text(self, gaps: int) -> str:
        """The report for a person, who is also told how many `gaps` the columns in use had."""
        place = f"sheet {self.sheet!r} of {self.path}" if self.sheet else self.path
        guess = "" if self.encoding in (None, "utf-8") else f", as {self.encoding}"
        read = f"Read {count(self.rows, 'row')} with {count(gaps, 'gap')} from {place}{guess}."
        lines = f"line{'s' * (len(self.passed_over) > 1)} {in_runs(self.passed_over)}"
        passed = [lines] * bool(self.passed_over)
        passed += [count(self.blank_rows, "blank row")] * bool(self.blank_rows)
        return f"{read} Passed over {' and '.join(passed)}." if passed else read


class TableFile(Header):
    """A table on disk, with options for what would otherwise be found from the file.

    Parameters
    ----------
    path
        A text file (CSV, TSV and the like, gzipped or not), a Parquet file or a workbook.
    encoding
        The text's encoding, such as "cp1251".
    separator
        What parts the cells of a text file: one character, "tab" or "space".
    decimal
        The decimal mark, "." or ",".
    sheet
        The name of the workbook's sheet.
    header_line
        The line of the column names, counted from 1.
    skip_lines, keep_lines
        Lines to leave out, and lines that are cases whatever they look like, as in "7,10-12".
        "20-" runs to the end.

    Raises
    ------
    DataError
        If an option is invalid, or the file is damaged or has no clear header.
    """

    reading: Reading
    """What the last full pass found. It is there once `read` or `batches` has ended."""

    def __init__(
        self,
        path: str | PathLike[str],
        *,
        encoding: str | None = None,
        separator: str | None = None,
        decimal: str | None = None,
        sheet: str | None = None,
        header_line: int | None = None,
        skip_lines: str | int | None = None,
        keep_lines: str | int | None = None,
    ) -> None:
        separator = _SEPARATOR_NAMES.get(separator or "", separator)
        if separator is not None and not re.fullmatch(r"[\t !#-~]", separator):
            raise DataError(f"The separator is one character, 'tab' or 'space', not {separator!r}.")
        if decimal not in (None, ".", ","):
            raise DataError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
        if header_line is not None and header_line < 1:
            raise DataError(f"The header's line is counted from 1, so it cannot be {header_line}.")
        self.path, self.title = Path(path), str(path)
        skipped, self._kept = Lines(skip_lines), Lines(keep_lines)
        if self.path.is_fifo() or self.path.is_char_device():
            raise DataError(f"{path} is a stream, but a table is read twice. Save it to a file.")
        with self.path.open("rb") as file:
            start = file.readline(1 << 16)
        self._source: Source
        with self._explaining():
            if start.startswith(b"PAR1") and not re.match(_LINE_OF_TEXT, start):
                if skipped:
                    raise DataError(f"{path} is a Parquet file, which has no lines to skip.")
                self._source = ParquetFile(self.path)
            elif start.startswith(_WORKBOOK_SIGNATURES):
                self._source = Workbook(self.path, sheet, header_line, skipped, decimal)
            else:
                self._source = DelimitedFile(self.path, encoding, separator, header_line, skipped)
        self._decimal = decimal or self._source.decimal
        self._header = [name.strip() for name in self._source.header]
        self._part = (self._source.sheet, header_line if skipped else None, skip_lines)
        self._is_screened = False
        self.names = tuple(name for name in self._header if name)
        if sheets := self._source.other_sheets:
            self.other_places = f" --sheet reads its other sheets, {listing(sheets)}."

    def read(self, names: Iterable[str] | None = None) -> dict[str, Column]:
        """All rows of the named columns, or of every column, under the names that were asked."""
        [columns] = with_decimal_marks(self._batches(names, None, False), None)
        return dict(columns)

    def batches(
        self, names: Iterable[str] | None = None, rows: int = 100_000, *, blank_rows: bool = False
    ) -> Iterator[Columns]:
        """Like `read`, in at least one batch of about `rows` rows. Each has its own labels.

        With `blank_rows`, rows of empty cells are kept.
        """
        each = partial(self._batches, rows=rows, blank_rows=blank_rows)
        return with_decimal_marks(each(names), each if self._source.may_hold_commas else None)

    def digest(self) -> str:
        """A fingerprint of the file's bytes, and of the part of them that is read."""
        with self.path.open("rb") as file:
            found = hashlib.file_digest(file, "sha256")
        found.update(repr(self._part).encode())
        return found.hexdigest()

    def _batches(
        self, names: Iterable[str] | None, rows: int | None, blank_rows: bool
    ) -> Iterator[Columns]:
        source, asked = self._source, self.names if names is None else names
        positions = {name: position for position, name in enumerate(self._header)}
        wanted = {name: positions[self.require(name)] for name in asked}
        screen = Screen(source, self._kept) if isinstance(source, Grid) else None
        start = total = 0
        with self._explaining():
            for cells, is_last in self._gathered(sorted(set(wanted.values())), rows):
                jobs = [(cells, position, start) for position in wanted.values()]
                made = each_in_parallel(self._column, jobs, len(cells))
                if screen:
                    made = self._screened(screen, cells, made, start, blank_rows)
                start, total = start + len(cells), total + len(made[0].codes if made else cells)
                if is_last:
                    self._finish(screen, start, total)
                yield dict(zip(wanted, made, strict=True))

    def _gathered(self, wanted: Sequence[int], rows: int | None) -> Iterator[tuple[pa.Table, bool]]:
        """Each batch, and whether it is the last."""
        held: list[pa.Table] = []
        for block in self._source.blocks(wanted, stream=rows is not None):
            if rows is not None and held and sum(map(len, held)) >= rows:
                yield pa.concat_tables(held), False
                held = []
            held.append(block)
        empty = {str(position): pa.nulls(0, pa.string()) for position in wanted}
        yield pa.concat_tables(held) if held else pa.table(empty), True

    def _column(self, cells: pa.Table, position: int, start: int) -> Column:
        where = partial(_where, self._source, range(start, start + len(cells)))
        column = Column.from_arrow(self._header[position], cells[str(position)], where)
        return replace(column, decimal=self._decimal, usual_mark=self._source.usual_mark)

    def _screened(
        self, screen: Screen, cells: pa.Table, made: list[Column], start: int, blank_rows: bool
    ) -> list[Column]:
        """The columns without the rows that are no cases. Those not asked for have a say too."""

        def every_column() -> Iterator[Column]:
            others = (self._column(cells, int(name), start) for name in cells.column_names)
            return itertools.chain(sorted(made, key=lambda own: len(own.distinct)), others)

        is_case = ~screen.blank_rows(every_column(), len(cells))
        headers = screen.repeated_headers(every_column(), cells, start)
        is_case[headers] = False
        if not self._is_screened:
            screen.remember(cells, np.flatnonzero(is_case), start)
        if blank_rows:
            is_case[:], is_case[headers] = True, False
        if is_case.all():
            return made
        kept = np.flatnonzero(is_case)
        where = partial(_where, self._source, start + kept)
        return [replace(column.take(kept), where=where) for column in made]

    def _finish(self, screen: Screen | None, records: int, rows: int) -> None:
        source, passed_over, blank_rows = self._source, list[int](), 0
        if screen and isinstance(source, Grid):
            if not self._is_screened:
                screen.check()
                source.passed_over.update(source.lines(screen.headers).values())
                self._is_screened = True
            passed_over = sorted(source.passed_over)
            blank_rows = records - rows - len(screen.headers)
        self.reading = Reading(
            self.title, rows, tuple(passed_over), blank_rows, source.encoding, source.sheet
        )

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except DataError as error:
            if " --" in str(error):  # a traceback shows the note, and a command does not
                error.add_note(
                    'In Python, options are given as po.TableFile(path, skip_lines="7").'
                )
            raise
        except (pa.ArrowException, EOFError, UnicodeError, zlib.error) as error:
            raise DataError(f"{self.path} is damaged ({error}). Export it again.") from None


def _where(source: Source, records: range | Ints, row: int) -> str:
    return source.where(int(records[row]))
