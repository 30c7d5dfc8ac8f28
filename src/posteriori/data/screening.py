"""Sorts the records of a text file or a sheet into cases, rows to pass over, and refusals."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa

from posteriori.arrays import Flags, Floats, Ints
from posteriori.data import layout, strays, totals
from posteriori.data.columns import MISSING, Column
from posteriori.data.lines import Lines, in_runs
from posteriori.data.sources import Grid
from posteriori.errors import DataError
from posteriori.variables import spelling

Part = Sequence[tuple[int, layout.Row]]  # some cases, each after the number of its record

_ENDS = 5  # a total may have an average and notes below it


class Screen:
    """Sees each batch of one pass. `kept` are the lines that are cases, whatever they look like."""

    def __init__(self, grid: Grid, kept: Lines) -> None:
        self._grid, self._kept = grid, kept
        self._names = [spelling(name.strip("\ufeff")) for name in grid.header]
        self._mark = grid.decimal or grid.usual_mark
        self._last: list[tuple[pa.Table, Ints, Ints]] = []  # cells, their cases, and as records
        self.headers: list[int] = []  # the records that repeat the header

    def blank_rows(self, columns: Iterable[Column], rows: int) -> Flags:
        return _in_all(columns, rows, lambda column: column.codes == MISSING)

    def repeated_headers(self, columns: Iterable[Column], cells: pa.Table, start: int) -> Ints:
        """The rows of this batch that repeat the header, as on each page of a report."""
        pattern = "^(?:" + "|".join(re.escape(name.strip()) for name in self._grid.header) + ")$"
        named = (column for column in columns if column.name)
        rows = np.flatnonzero(_in_all(named, len(cells), lambda column: column.matches(pattern)))
        if len(rows) and self._kept:
            lines = self._grid.lines((start + rows).tolist())
            rows = rows[[lines[start + row] not in self._kept for row in rows.tolist()]]
        copies = []
        for row in rows.tolist():
            names = [spelling(own[row].as_py().strip("\ufeff")) for own in cells.columns]
            if names == self._names and len(names) > 1:
                copies.append(row)
            elif sorted(names) == sorted(self._names):
                self._refuse(strays.Stray([0], "another header"), [start + row])
        self.headers += [start + row for row in copies]
        return np.array(copies, np.int64)

    def remember(self, cells: pa.Table, rows: Ints, start: int) -> None:
        """Keep the last of these `rows`, which are the cases of a batch."""
        rows = rows[-layout.HEAD_ROWS :]
        if len(rows):
            earlier = self._last if len(rows) < layout.HEAD_ROWS else []
            piece = cells[int(rows[0]) : int(rows[-1]) + 1]
            self._last = [*earlier[-1:], (piece, rows - rows[0], start + rows)]

    def check(self) -> None:
        """Refuse what may not be a case, once the last batch has been seen."""
        headers, apart, previous = set(self.headers), set[int](), self._grid.header_line
        head: list[tuple[int, list[str]]] = []
        cases = (
            (record, line, row)
            for record, (line, row) in enumerate(self._grid.records())
            if layout.filled(row) and record not in headers
        )
        for record, line, row in islice(cases, layout.HEAD_ROWS):
            apart |= {len(head)} if line > previous + 1 else set()
            head.append((record, row))
            previous = line
        tail = list(self._tail())[-layout.HEAD_ROWS :]
        is_whole = not tail or head[-1][0] == tail[-1][0]
        self._check_part(head, apart, starts=True, ends=is_whole)
        if not is_whole:
            # An empty line is no record, so any row of the tail may follow one.
            self._check_part(tail, set(range(len(tail))), starts=False, ends=True)
            self._check_long_sums(head, tail)

    def _tail(self) -> Iterator[tuple[int, layout.Row]]:
        for cells, cases, records in self._last:
            rows = list(zip(*cells.to_pydict().values(), strict=True))
            yield from zip(records.tolist(), [rows[case] for case in cases], strict=True)

    def _check_part(self, part: Part, apart: set[int], *, starts: bool, ends: bool) -> None:
        records, rows = [record for record, _ in part], [row for _, row in part]
        for stray in strays.strays_among(rows, apart, self._mark, starts=starts, ends=ends):
            if stray.onwards and not starts:
                record = records[stray.rows[0]]
                before, own = self._grid.lines([records[stray.rows[0] - 1], record]).values()
                if own <= before + 1:
                    continue
            self._refuse(stray, records)

    def _check_long_sums(self, head: Part, tail: Part) -> None:
        """Summing takes another pass, so only a column with a huge value at one end is summed."""
        columns = {
            column
            for part, ends in ((head, np.s_[:1]), (tail, np.s_[-_ENDS:]))
            for column in totals.columns_with_outliers([row for _, row in part], ends, self._mark)
        }
        for column in sorted(columns):
            if (record := totals.total_of_many(self._numbers(column))) is not None:
                self._refuse(strays.Stray([0], strays.SUMS), [record or head[0][0]])

    def _numbers(self, position: int) -> Iterator[Floats]:
        for block in self._grid.blocks([position], stream=True):
            column = Column.from_arrow("", block[str(position)], str)
            values = totals.numbers_in(column.labels, self._mark) or [0] * len(column.distinct)
            yield np.array([*values, 0.0])[column.codes]

    def _refuse(self, stray: strays.Stray, records: Sequence[int]) -> None:
        lines = self._grid.lines([records[row] for row in stray.rows]).values()
        if doubted := [line for line in lines if line not in self._kept]:
            listed = in_runs(doubted).removesuffix(",…")
            raise DataError(
                f"{self._grid.path}, {self._grid.unit} {doubted[0]}: each row must be one case, "
                f"but this looks like {stray.likeness}. Leave it out with --skip-lines "
                f"{listed}{'-' * stray.onwards} or, if it is a case, give --keep-lines {listed}."
            )


def _in_all(columns: Iterable[Column], rows: int, test: Callable[[Column], Flags]) -> Flags:
    """The rows that pass in every column. The columns are made only while some row still does."""
    flags = np.ones(rows, bool)
    for column in columns:
        flags &= test(column)
        if not flags.any():
            break
    return flags
