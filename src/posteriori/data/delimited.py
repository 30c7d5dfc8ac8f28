"""CSV and its relatives. Arrow reads the cells; Python's reader finds the line of a fault."""

import codecs
import csv
import gzip
import io
import re
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, cast

import pyarrow as pa
import pyarrow.csv

from posteriori.data import layout
from posteriori.data.lines import Lines
from posteriori.data.sources import Grid
from posteriori.data.text import likely_encoding
from posteriori.errors import DataError, TooLarge

BLOCK_BYTES = 1 << 20  # also the longest row that is sure to be read

csv.field_size_limit(max(csv.field_size_limit(), BLOCK_BYTES))


class DelimitedFile(Grid):
    def __init__(
        self,
        path: Path,
        encoding: str | None,
        separator: str | None,
        header_line: int | None,
        skipped: Lines,
    ) -> None:
        self.path, self.skipped = path, skipped
        with path.open("rb") as file:
            self._gzipped = file.read(2) == b"\x1f\x8b"
        try:
            self._encoding = self.encoding = codecs.lookup(encoding or self._guess_encoding()).name
        except LookupError:
            raise DataError(f"{encoding!r} is not an encoding. Try 'utf-8' or 'cp1252'.") from None
        lines = islice(enumerate(self._lines(), 1), (header_line or 1) - 1, None)
        head = [line for n, line in islice(lines, layout.HEAD_ROWS) if n not in skipped]
        separator = separator or layout.find_separator(head)
        if separator is None:
            raise DataError(
                f"{path}, line {header_line or 1}: spaces could part the columns of "
                f"{head[0].strip()[:80]!r}. If they do, give --separator space. If there is just "
                "one column, give --separator tab."
            )
        self._separator = separator
        self._is_spaced = separator == " " or any(f'{separator} "' in line for line in head)
        self.usual_mark = layout.usual_mark(separator, [line.split(separator) for line in head])
        self._is_quoted = self._gzipped or self._has_quotes()
        self.may_hold_commas = separator != "," or self._is_quoted
        self._find_header(header_line)

    def rows(self, *, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(
            map(str.strip, self._lines()) if self._separator == " " else self._lines(),
            delimiter=self._separator,
            skipinitialspace=self._is_spaced,
            strict=strict or self._is_spaced,
        )
        line = 1
        try:
            for row in reader:
                yield line, row
                line = reader.line_num + 1
        except csv.Error as error:
            raise DataError(
                f"{self.path}, line {line}: a cell that opens with a double quote must close with "
                f"one, within {BLOCK_BYTES:,} characters ({error}). Correct the row."
            ) from None

    def blocks(self, wanted: Sequence[int], *, stream: bool) -> Iterator[pa.Table]:
        if self._is_spaced or self.skipped or next(self.records(), None) is None:  # not for Arrow
            yield from super().blocks(wanted, stream=stream)
            return
        quotes_checked, notes = not self._is_quoted, list[str]()
        try:
            for block in self._parse(stream, notes):
                # Arrow lets a quote that is never closed swallow the lines after it.
                if not quotes_checked and any(map(_spans_lines, block.columns)):
                    deque(self.rows(strict=True), maxlen=0)
                    quotes_checked = True
                yield block
        except (pa.ArrowInvalid, UnicodeError) as error:
            deque(self.records(), maxlen=0)  # raises, with the line
            raise DataError(f"{self.path} cannot be read as a table: {error}") from None
        if notes:
            deque(self.records(), maxlen=0)  # finds their lines

    def _on_misfit(self, notes: list[str], misfit: pyarrow.csv.InvalidRow) -> str:
        """What Arrow should do with a row of another width, by the rule of `records`."""
        row = next(csv.reader([misfit.text], delimiter=self._separator), [])
        if layout.filled(row):
            notes[:] = [misfit.text]
            return "skip" if layout.is_note(row) else "error"
        return "skip"

    def _parse(self, stream: bool, notes: list[str]) -> Iterator[pa.Table]:
        names = [str(position) for position in range(len(self.header))]
        types = dict.fromkeys(names, pa.string())  # Arrow's own dictionaries are slower
        options = (
            pyarrow.csv.ReadOptions(
                column_names=names,
                skip_rows=self.header_line + len(re.findall("\r\n?|\n", "".join(self.header))),
                encoding=self._encoding.removesuffix("-sig"),
                block_size=BLOCK_BYTES,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._separator,
                quote_char='"' if self._is_quoted else False,  # without any, Arrow is faster
                newlines_in_values=self._is_quoted,
                ignore_empty_lines=len(names) > 1,
                invalid_row_handler=partial(self._on_misfit, notes),
            ),
            pyarrow.csv.ConvertOptions(column_types=types),
        )
        with pa.input_stream(self.path, compression="gzip" if self._gzipped else None) as file:
            if stream:
                for batch in pyarrow.csv.open_csv(file, *options):
                    yield pa.Table.from_batches([batch])
            else:
                yield pyarrow.csv.read_csv(file, *options)

    def _open(self) -> IO[bytes]:
        return cast(IO[bytes], gzip.open(self.path)) if self._gzipped else self.path.open("rb")

    def _has_quotes(self) -> bool:
        with self._open() as file:
            return any(b'"' in block for block in iter(lambda: file.read(BLOCK_BYTES), b""))

    def _lines(self) -> Iterator[str]:
        with io.TextIOWrapper(self._open(), self._encoding, "surrogateescape", newline="") as file:
            for number, line in enumerate(iter(lambda: file.readline(2 * BLOCK_BYTES), ""), 1):
                if len(line) > BLOCK_BYTES:
                    raise TooLarge(
                        f"{self.path}, line {number}: the limit for a line is {BLOCK_BYTES:,} "
                        "characters. Save the table as Parquet."
                    )
                if not line.isascii() and re.search("[\udc80-\udcff]", line):
                    raise DataError(
                        f"{self.path}, line {number}: the text is not {self._encoding}. "
                        "Give the file's encoding with --encoding, or save it as UTF-8."
                    )
                yield line.removeprefix("\ufeff")

    def _guess_encoding(self) -> str:
        """The first line beyond ASCII decides, so that UTF-8 with a bad line is refused."""
        with self._open() as file:
            blocks = iter(lambda: file.read(BLOCK_BYTES), b"")
            sample = next((b for b in blocks if not b.isascii() or b"\0" in b[:2]), b"")
            sample += file.readline(BLOCK_BYTES)
        if b"\0" not in sample[:4]:  # as UTF-16 has
            first = next((line for line in sample.splitlines() if not line.isascii()), b"")
            if first.decode(errors="ignore").encode() == first:
                return "utf-8"
        return likely_encoding(sample)


def _spans_lines(cells: pa.ChunkedArray) -> bool:
    for chunk in cells.chunks:
        characters = chunk.buffers()[2].to_pybytes()
        if b"\n" in characters or b"\r" in characters:
            return True
    return False
