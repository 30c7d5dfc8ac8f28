"""The one reader of table files: CSV, TSV, Parquet and workbooks, whole or in batches."""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from posteriori.data import layout
from posteriori.data.columns import MISSING, Column
from posteriori.data.delimited import DelimitedFile
from posteriori.data.sources import Grid, ParquetFile, Source, Workbook
from posteriori.errors import DataError, UnknownName
from posteriori.parallel import each_in_parallel
from posteriori.variables import listing, spelling, suggestion

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class TableFile:
    """A table on disk. Opening it finds the header; `read` and `batches` fetch the rows.

    The options override what is otherwise found from the file: the text's `encoding`, the
    `decimal` mark, a workbook's `sheet`, and the `header_line`, counted from 1.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        *,
        encoding: str | None = None,
        decimal: str | None = None,
        sheet: str | None = None,
        header_line: int | None = None,
    ) -> None:
        if decimal not in (None, ".", ","):
            raise DataError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
        if header_line is not None and header_line < 1:
            raise DataError(f"The header's line is counted from 1, so it cannot be {header_line}.")
        self.path = Path(path)
        if self.path.is_fifo() or self.path.is_char_device():
            raise DataError(f"{path} is a stream, but a table is read twice. Save it to a file.")
        with self.path.open("rb") as file:
            signature = file.read(4)
        self._source: Source
        with self._reporting_damage():
            if signature == b"PAR1":
                self._source = ParquetFile(self.path)
            elif signature in _WORKBOOK_SIGNATURES:
                self._source = Workbook(self.path, sheet, header_line, decimal)
            else:
                self._source = DelimitedFile(self.path, encoding, header_line, decimal)
        self._decimal = decimal or self._source.decimal
        self._header = [name.strip() for name in self._source.header]
        self.names = tuple(name for name in self._header if name)
        """The columns that have a name, in the file's order."""

    def read(self, names: Iterable[str] | None = None) -> dict[str, Column]:
        """All rows of the named columns, or of every column, under the names that were asked."""
        [columns] = self._batches(names, None)
        return columns

    def batches(
        self, names: Iterable[str] | None = None, rows: int = 100_000
    ) -> Iterator[dict[str, Column]]:
        """Like `read`, in at least one batch of about `rows` rows. Each has its own labels."""
        return self._batches(names, rows)

    def find(self, name: str) -> str | None:
        """The header's spelling of a name, which may differ in case and spacing."""
        matches = [each for each in self.names if each == name] or [
            each for each in self.names if spelling(each) == spelling(name)
        ]
        if len(matches) > 1:
            raise DataError(
                f"{self.path} has {len(matches)} columns named {name!r}. Rename all but one."
            )
        return matches[0] if matches else None

    def _position(self, name: str) -> int:
        if found := self.find(name):
            return self._header.index(found)
        sheets = self._source.other_sheets
        raise UnknownName(
            f"{self.path} has no column {name!r}.{suggestion(name, self.names)} "
            f"Its columns are {listing(self.names)}."
            + f" The sheet option reads its other sheets, {listing(sheets)}."
            * bool(sheets)
        )

    def _batches(
        self, names: Iterable[str] | None, rows: int | None
    ) -> Iterator[dict[str, Column]]:
        wanted = {name: self._position(name) for name in (self.names if names is None else names)}
        start, last = 0, None
        with self._reporting_damage():
            for cells in self._gathered(sorted(set(wanted.values())), rows):
                jobs = [(cells, position, start) for position in wanted.values()]
                made = each_in_parallel(self._column, jobs, len(cells))
                columns = dict(zip(wanted, made, strict=True))
                if isinstance(self._source, Grid):
                    kept = self._filled_rows(cells, columns)
                    if len(kept) < len(cells):
                        columns = {n: replace(c, codes=c.codes[kept]) for n, c in columns.items()}
                    last = cells.slice(kept[-1], 1) if len(kept) else last
                    start += len(kept)
                else:
                    start += len(cells)
                yield columns
        if last and layout.is_total([column[0].as_py() for column in last.columns]):
            self._refuse_total(start - 1, last, cells)

    def _gathered(self, wanted: Sequence[int], rows: int | None) -> Iterator[pa.Table]:
        held: list[pa.Table] = []
        for block in self._source.blocks(wanted, stream=rows is not None):
            if rows is not None and held and sum(map(len, held)) >= rows:
                yield pa.concat_tables(held)
                held = []
            held.append(block)
        if held:
            yield pa.concat_tables(held)
        else:
            yield pa.table({str(position): pa.nulls(0, pa.string()) for position in wanted})

    def _column(self, cells: pa.Table, position: int, start: int) -> Column:
        column = Column.from_arrow(
            self._header[position],
            cells[str(position)],
            lambda row: self._source.where(start + row),
        )
        return replace(column, decimal=self._decimal, semicolons=self._source.semicolons)

    def _filled_rows(self, cells: pa.Table, columns: Mapping[str, Column]) -> NDArray[np.intp]:
        """The rows with something in some column, whether or not that column was asked for."""
        filled = np.zeros(len(cells), bool)
        others = (self._column(cells, int(name), 0) for name in cells.column_names)
        for group in (columns.values(), others):
            for column in group:
                filled |= column.codes != MISSING
                if filled.all():
                    return np.arange(len(cells))
        return np.flatnonzero(filled)

    def _refuse_total(self, row: int, last: pa.Table, cells: pa.Table) -> None:
        """A last row of totals would count as one more case, unless "total" is a real label."""
        texts = [column[0].as_py().strip() for column in last.columns]
        position = next(i for i, text in enumerate(texts) if text and not layout.is_value(text))
        column = self._column(cells, position, 0)
        labels = column.labels
        word = texts[position]
        if word not in labels or np.count_nonzero(column.codes == labels.index(word)) == 1:
            raise DataError(
                f"{self._source.where(row)}: each row must be one case, but the last is a row of "
                f"totals ({word!r}). Delete it, or move it up if it is a case."
            )

    @contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, EOFError, UnicodeError, zlib.error) as error:
            raise DataError(f"{self.path} is damaged ({error}). Export it again.") from None
