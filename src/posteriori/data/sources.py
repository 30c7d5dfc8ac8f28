"""The kinds of table file. Each gives its column names, its cells, and the place of a row."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from posteriori.data import layout
from posteriori.data.lines import Lines
from posteriori.errors import DataError, TooLarge

BLOCK_ROWS = 1 << 14
WORKBOOK_BYTES = 1 << 30
WORKBOOK_CELLS = 50_000_000


class Source(ABC):
    """A record is a row below the header, blank or not. Records are counted from 0."""

    path: Path
    header: list[str]
    decimal: str | None = None  # if it is known for the whole file
    usual_mark = "."
    may_hold_commas = True
    encoding: str | None = None
    sheet: str | None = None
    other_sheets: Sequence[str] = ()

    @abstractmethod
    def blocks(self, wanted: Sequence[int], *, stream: bool) -> Iterator[pa.Table]:
        """The records, in order. A column is named by its position."""

    @abstractmethod
    def where(self, record: int) -> str:
        """The place of a record, for a message."""


class ParquetFile(Source):
    def __init__(self, path: Path) -> None:
        import pyarrow.parquet

        self.path = path
        with pa.OSFile(str(path)) as file:  # Arrow would take a name with a colon for a URI
            names = pyarrow.parquet.read_schema(file).names
        # That is how pandas saves an index without a name.
        self.header = ["" if re.fullmatch(r"__index_level_\d+__", n) else n for n in names]

    def blocks(self, wanted: Sequence[int], *, stream: bool) -> Iterator[pa.Table]:
        import pyarrow.parquet

        names = [self.header[position] for position in wanted]
        with pa.OSFile(str(self.path)) as file:
            reader = pyarrow.parquet.ParquetFile(file, pre_buffer=False)
            for batch in reader.iter_batches(BLOCK_ROWS, columns=names):
                yield pa.Table.from_arrays(batch.select(names).columns, list(map(str, wanted)))

    def where(self, record: int) -> str:
        return f"{self.path}, row {record + 1}"


class Grid(Source):
    """Rows of text that a person may have laid out, with a title above and notes between."""

    unit = "line"
    skipped: Lines
    passed_over: set[int]  # the lines with text, found so far, that are neither header nor record

    @abstractmethod
    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Every row, with the number of the line on which it starts."""

    def _find_header(self, line: int | None) -> None:
        rows = ((start, row) for start, row in self.rows() if start not in self.skipped)
        head = list(islice(rows, layout.HEAD_ROWS + (line or 0)))
        index = next((i for i, (start, _) in enumerate(head) if start == line), None)
        try:
            index = layout.find_header([row for _, row in head]) if line is None else index
        except layout.TwoHeaders as doubt:
            (one, first), (other, second) = (head[i] for i in doubt.args)
            raise DataError(
                f"{self.path}: the names of the columns could be on {self.unit} {one}, "
                f"{str(first)[:80]}, or on {self.unit} {other}, {str(second)[:80]}. Choose with "
                f"--header-line. If there are two tables, --skip-lines {other}- reads the first."
            ) from None
        if index is None or not layout.filled(head[index][1]):
            place = f" on {self.unit} {line}" if line else ""
            raise DataError(f"{self.path} has no header{place}. A table needs a row of names.")
        self.header_line, self.header = head[index]
        above = islice(self.rows(), self.header_line)
        self.passed_over = {n for n, row in above if n < self.header_line and layout.filled(row)}
        if line is None and layout.lacks_header(self.header, [row for _, row in head[index + 1 :]]):
            raise DataError(
                f"{self.path}, {self.unit} {self.header_line}: the first row must name the "
                f"columns, but looks like data: {str(self.header)[:80]}. Add a header or, if these "
                f"are the names, give --header-line {self.header_line}."
            )

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """Each record with its line. An empty line is one only in a table of one column."""
        width = len(self.header)
        for line, row in self.rows():
            if line <= self.header_line:
                continue
            is_skipped = bool(self.skipped) and line in self.skipped
            if not is_skipped and len(row or [""]) == width:
                yield line, row or [""]
            elif layout.filled(row):
                if not is_skipped and not layout.is_note(row):
                    raise DataError(
                        f"{self.path}, {self.unit} {line}: each row needs as many cells as the "
                        f"header on {self.unit} {self.header_line}, {width}, but this has "
                        f"{len(row)}: {str(row)[:200]}. Correct the row; text that holds the "
                        f"separator needs double quotes. Or leave it out with --skip-lines {line}, "
                        f"or all from there on with --skip-lines {line}-."
                    )
                self.passed_over.add(line)

    def blocks(self, wanted: Sequence[int], *, stream: bool) -> Iterator[pa.Table]:
        rows = (row for _, row in self.records())
        while block := list(islice(rows, BLOCK_ROWS)):
            columns = enumerate(zip(*block, strict=True))
            yield pa.table({str(i): pa.array(cells, pa.string()) for i, cells in columns})

    def lines(self, records: Collection[int]) -> dict[int, int]:
        """The line of each of these records. It rereads the file as far as the last."""
        wanted, found = set(records), islice(self.records(), max(records, default=-1) + 1)
        return {record: line for record, (line, _) in enumerate(found) if record in wanted}

    def where(self, record: int) -> str:
        return f"{self.path}, {self.unit} {self.lines([record])[record]}"


class Workbook(Grid):
    unit = "row"

    def __init__(
        self,
        path: Path,
        sheet: str | None,
        header_line: int | None,
        skipped: Lines,
        decimal: str | None,
    ) -> None:
        self.path, self.sheet, self.skipped, self.decimal = path, sheet, skipped, decimal
        if any(isinstance(cell, float) and cell % 1 for row in self._cells for cell in row):
            self.decimal = decimal or "."  # the mark with which `_text` writes them
        self._find_header(header_line)

    def __getstate__(self) -> dict[str, Any]:
        """A batch that goes to another process takes its source along, but not the cells."""
        return {name: value for name, value in vars(self).items() if name != "_cells"}

    @cached_property
    def _cells(self) -> list[list[Any]]:
        self.sheet, cells, self.other_sheets = _read_sheet(self.path, self.sheet)
        return cells

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        return ((line, list(map(self._text, row))) for line, row in enumerate(self._cells, 1))

    def _text(self, cell: Any) -> str:
        """The cell as a CSV export would spell it, with every digit."""
        if isinstance(cell, float):
            return repr(cell).removesuffix(".0").replace(".", self.decimal or ".")
        if isinstance(cell, bool):
            return str(cell).upper()
        return str(getattr(cell, "value", cell))  # an error such as #DIV/0! is not a blank


def _read_sheet(path: Path, name: str | None) -> tuple[str | None, list[list[Any]], list[str]]:
    """The sheet's name and cells, and the names of the other sheets that are shown."""
    import zipfile

    import python_calamine as calamine

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                _limit(path, sum(part.file_size for part in archive.filelist), WORKBOOK_BYTES)
        with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as book:
            if name is not None and name not in book.sheet_names:
                raise DataError(f"{path} has no sheet {name!r}. It has {book.sheet_names}.")
            visible = calamine.SheetVisibleEnum.Visible
            shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
            for each in shown if name is None else [name]:
                sheet = book.get_sheet_by_name(each, load_merged_cells=True)
                if sheet.end:
                    _limit(path, (sheet.end[0] + 1) * (sheet.end[1] + 1), WORKBOOK_CELLS, "cells")
                    cells: Any = sheet.to_python(skip_empty_area=False, preserve_errors=True)
                    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
                        for row in cells[top + 1 : bottom + 1] if left < len(cells[0]) else ():
                            row[left] = cells[top][left]  # a merged cell holds for all its rows
                    return each, cells, [other for other in shown if other != each]
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise DataError(f"{path} is not a readable workbook ({error}). Save it again.") from None
    return None, [], []


def _limit(path: Path, size: int, limit: int, unit: str = "bytes when unpacked") -> None:
    if size > limit:
        raise TooLarge(
            f"{path} has {size:,} {unit}; the limit for a workbook is {limit:,}. "
            "Save it as CSV or Parquet, which are read in batches."
        )
