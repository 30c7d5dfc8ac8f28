"""Any table that a caller brings, as batches of columns: a frame, a mapping, a file, or Dask's."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from os import PathLike
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from posteriori.arrays import Floats
from posteriori.data.columns import Column, Columns, with_decimal_marks
from posteriori.data.files import TableFile
from posteriori.data.header import Header
from posteriori.data.output import arrow_table
from posteriori.errors import DataError
from posteriori.parallel import bounded_map, each_in_parallel
from posteriori.variables import listing

__all__ = ["Columns", "DaskDataset", "Dataset", "MemoryDataset", "open_dataset"]

R = TypeVar("R")

BATCH_CELLS = 2**22
_REPAYING_ROWS, _MOST_BATCH_ROWS = 2**15, 2**17
_KEPT_CELLS = 2**24
_IN_FLIGHT = 8  # batches on an executor


class Dataset(Header, ABC):
    """Rows that can be gone through more than once."""

    executor: Executor | None = None
    _kept: tuple[list[str], list[Columns]] | None = None

    @abstractmethod
    def batches(self, names: Sequence[str]) -> Iterator[Columns]:
        """At least one batch of these columns, under the names that were asked."""

    def matching(self, names: Iterable[str]) -> list[str]:
        """The names that have a column. One that is spelt exactly serves no other name."""
        found = {name: self.find(name) for name in names}
        matched = [n for n, own in found.items() if own == n or (own and own not in found)]
        if not matched:
            raise DataError(
                f"None of the columns {listing(self.names)} is a variable of the network, whose "
                f"variables are {listing(list(found))}."
            )
        return matched

    def map(
        self, function: Callable[[Columns], R], names: Sequence[str], keep: bool = False
    ) -> Iterator[R]:
        """The function of each batch, in order. With `keep`, a small table is not read again."""
        if self._kept and set(names) <= set(self._kept[0]):
            batches: Iterator[Columns] = ({n: each[n] for n in names} for each in self._kept[1])
        else:
            batches = self._keeping(names) if keep else self.batches(names)
        return bounded_map(self.executor, function, batches, _IN_FLIGHT)

    def _keeping(self, names: Sequence[str]) -> Iterator[Columns]:
        kept: list[Columns] = []
        cells = 0
        for batch in self.batches(names):
            cells += sum(column.rows for column in batch.values())
            kept = [*kept, batch] if cells <= _KEPT_CELLS else []
            yield batch
        self._kept = (list(names), kept) if kept else None

    def like(self, columns: Mapping[str, Floats]) -> Any:
        """These columns as a frame of the caller's kind, with NaN as its empty cell."""
        return arrow_table(columns)


class FileDataset(Dataset):
    def __init__(self, file: TableFile, blank_rows: bool) -> None:
        self.file, self.names, self._blank_rows = file, file.names, blank_rows

    def require(self, name: str) -> str:
        return self.file.require(name)

    def batches(self, names: Sequence[str]) -> Iterator[Columns]:
        return self.file.batches(names, _batch_rows(len(self.names)), blank_rows=self._blank_rows)


class MemoryDataset(Dataset):
    """A mapping of columns. `place` goes before a row's number in a message."""

    def __init__(self, columns: Iterable[tuple[object, Any]], place: str = "") -> None:
        pairs = [(str(name), cells) for name, cells in columns]
        self.names, self._columns = tuple(name for name, _ in pairs), dict[str, Any]()
        self._index: Any = None  # the labels of the rows, from the first pandas column
        self._place = place
        for name, cells in pairs:
            self._put(name, cells)

    def add(self, name: str, cells: Any) -> None:
        self._put(name, cells)
        self.names += (name,) * (name not in self.names)
        vars(self).pop("_by_spelling", None)

    def _put(self, name: str, cells: Any) -> None:
        is_flat = hasattr(cells, "__len__") and getattr(cells, "ndim", 1) == 1
        if isinstance(cells, str | set | Mapping) or not is_flat:
            raise DataError(f"Column {name!r} must be a flat list or array, not {cells!r:.80}.")
        if hasattr(cells, "iloc"):
            self._index = cells.index if self._index is None else self._index
            cells = _aligned(name, cells, self._index)
        if len(cells) != (rows := len(next(iter(self._columns.values()), cells))):
            raise DataError(f"Column {name!r} has {len(cells):,} rows, but the first has {rows:,}.")
        self._columns[name] = cells

    def batches(self, names: Sequence[str]) -> Iterator[Columns]:
        if self._place:  # one partition cannot tell the decimal mark of the others
            return self._batches(names)
        return with_decimal_marks(self._batches(names), self._batches)

    def _batches(self, names: Sequence[str]) -> Iterator[Columns]:
        whole = [_by_position(self._columns[self.require(name)]) for name in names]
        rows, step = len(next(iter(self._columns.values()), ())), _batch_rows(len(names))
        for start in range(0, max(rows, 1), step):
            where = partial(_row, self._place, start)
            cells = [(n, c[start : start + step], where) for n, c in zip(names, whole, strict=True)]
            yield dict(zip(names, each_in_parallel(column_of, cells, rows), strict=True))

    def like(self, columns: Mapping[str, Floats]) -> Any:
        return dict(columns)


class FrameDataset(MemoryDataset):
    """A frame of pandas, Polars or Arrow."""

    def __init__(self, frame: Any, place: str = "") -> None:
        self._frame = frame
        super().__init__(
            [(name, frame.get_column(name).to_native()) for name in frame.columns], place
        )

    def like(self, columns: Mapping[str, Floats]) -> Any:
        import narwhals as nw

        if self._frame.implementation.is_pandas_like():
            index = self._frame.to_native().index
            return nw.get_native_namespace(self._frame).DataFrame(columns, index, copy=False)
        return nw.from_arrow(arrow_table(columns), backend=self._frame.implementation).to_native()


class DaskDataset(Dataset):
    """Each partition is read where Dask puts it, and only the results come back."""

    def __init__(self, frame: Any) -> None:
        self.frame, self.names = frame, tuple(map(str, frame.columns))

    def batches(self, names: Sequence[str]) -> Iterator[Columns]:
        return self.map(dict, names)

    def map(
        self, function: Callable[[Columns], R], names: Sequence[str], keep: bool = False
    ) -> Iterator[R]:
        import dask

        tools: Any = dask
        wanted = {self.require(name) for name in names}
        parts = self.frame[[own for own in self.frame.columns if str(own) in wanted]].to_delayed()
        work = tools.delayed(partial(_of_partition, function, names))
        return itertools.chain(*tools.compute(*map(work, parts, itertools.count())))


def open_dataset(
    data: Any, executor: Executor | None = None, place: str = "", *, blank_rows: bool = False
) -> Dataset:
    """A caller's data. The batches of a file or a frame are worked on by `executor`, if any.

    With `blank_rows`, a file's rows of empty cells are kept, so that results line up with it.
    """
    table: Dataset
    if isinstance(data, Dataset):
        table = data
    elif isinstance(data, str | PathLike | TableFile):
        table = FileDataset(data if isinstance(data, TableFile) else TableFile(data), blank_rows)
    elif isinstance(data, Mapping):
        table = MemoryDataset(data.items())
    elif hasattr(type(data), "map_partitions"):
        table = DaskDataset(data)
    else:
        table = _frame_table(data, place)
    table.executor = executor
    return table


def _frame_table(data: Any, place: str) -> Dataset:
    import narwhals as nw

    try:
        frame = nw.from_native(data, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise DataError(f"Each column needs a name of its own. {error}") from None
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        raise DataError(
            "Data are a frame (pandas, Polars, Arrow or Dask), a mapping from names to columns, "
            f"or the path of a file, not a {type(data).__name__}."
        )
    return FrameDataset(frame, place)


def _of_partition(
    function: Callable[[Columns], R], names: Sequence[str], frame: Any, number: int
) -> list[R]:
    return list(open_dataset(frame, place=f"Partition {number}, ").map(function, names))


def _batch_rows(columns: int) -> int:
    """A wide table's batch may be four times as large, as each column has a fixed cost."""
    rows = BATCH_CELLS // max(columns, 1)
    return min(max(rows, min(4 * rows, _REPAYING_ROWS), 1000), _MOST_BATCH_ROWS)


def _row(place: str, start: int, row: int) -> str:
    return f"{place}row {start + row:,} (counting from 0)".capitalize()


def _aligned(name: str, cells: Any, index: Any) -> Any:
    """A pandas column, with its rows in the order of these labels."""
    if cells.index.equals(index):
        return cells
    unmatched = index.symmetric_difference(cells.index, sort=False).tolist()
    if unmatched or not (index.is_unique and cells.index.is_unique):
        cause = f"only one of them has {listing(unmatched)}" if unmatched else "labels repeat"
        raise DataError(
            f"The index of {name!r} does not match that of the other columns: {cause}. Give them "
            "one index, or use .to_numpy() to match the rows by position."
        )
    return cells.reindex(index)


def _by_position(cells: Any) -> Any:
    """Columns that can be cut into batches by position. A pandas column could use its index."""
    if getattr(getattr(cells, "dtype", None), "storage", None) == "pyarrow":
        return pa.array(cells)  # no copy, and far quicker to cut than in pandas
    return getattr(cells, "iloc", cells)


def column_of(name: str, cells: Any, where: Callable[[int], str]) -> Column:
    categories = getattr(getattr(cells, "dtype", None), "categories", None)
    if type(categories).__name__ == "IntervalIndex":  # as pandas.cut makes
        cells = cells.cat.rename_categories(str)
    if hasattr(cells, "to_arrow"):  # Arrow would get the addresses of Polars' objects
        cells = (
            cells.to_list() if str(getattr(cells, "dtype", "")) == "Object" else cells.to_arrow()
        )
    if not isinstance(cells, pa.Array | pa.ChunkedArray):
        try:
            cells = pa.array(cells, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # mixed types, which their spellings can match
            cells = pa.array([_spelt(cell) for cell in cells], pa.string())
    return Column.from_arrow(name, cells, where)


def _spelt(cell: Any) -> str | None:
    from posteriori.distributions.rules import is_missing

    return None if np.ndim(cell) == 0 and is_missing(cell) else str(cell)
