"""One column of a table: its distinct labels, and an integer code for each row."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from posteriori.data.numerals import (
    MARKER,
    UnreadableNumeral,
    blank_where,
    read_numerals,
    shown_mark,
)
from posteriori.errors import DataError
from posteriori.variables import spelling

MISSING = -1
_TRUTHS = {"1": "true|t|yes|y", "0": "false|f|no|n"}
_NOT_A_BIT = r"[2-9]|1[.,]?0*[1-9]|10|[.,]0*1|-1"
_INVISIBLE = " \ufeff\u200b"
_MOST_RESPELT = 10_000  # more values than this are measurements, which the last bits do not move


@dataclass(frozen=True, eq=False)
class Column:
    """Row `i` holds `labels[codes[i]]`, or is blank where `codes[i]` is `MISSING`."""

    name: str
    distinct: pa.Array
    codes: NDArray[np.int32]
    where: Callable[[int], str] = field(repr=False)
    """Names a row's place for a message, as in "wards.csv, line 12". It may reread the file."""
    decimal: str | None = None
    """The decimal mark of the whole column, if an option or some cell of it tells."""
    usual_mark: str = "."
    is_categorical: bool = False
    """If so, the labels are declared: "NA" is one, and so is a label that no row has."""
    is_ordered: bool = False
    holds_floats: ClassVar[bool] = False

    @classmethod
    def from_arrow(
        cls, name: str, cells: pa.Array | pa.ChunkedArray, where: Callable[[int], str]
    ) -> Column:
        """Text loses its outer spaces. Nulls, NaNs and empty text are blank."""
        if not pa.types.is_float64(cells.type):
            return cls._encoded(name, cells, where)
        column = object.__new__(_FloatColumn)
        # A copy, since a slice would take its whole buffer along to a worker.
        own = pa.concat_arrays([pa.nulls(0, cells.type), *getattr(cells, "chunks", [cells])])
        vars(column).update(name=name, where=where, cells=own)
        return column

    @staticmethod
    def _encoded(
        name: str, cells: pa.Array | pa.ChunkedArray, where: Callable[[int], str]
    ) -> Column:
        is_categorical = pa.types.is_dictionary(cells.type)
        is_ordered = is_categorical and cells.type.ordered
        try:
            cells = pc.dictionary_encode(_plainly_typed(cells))
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
            raise DataError(
                f"Column {name!r} holds {cells.type}, but a cell must be one label or number. "
                "Leave the column out."
            ) from None
        if isinstance(cells, pa.ChunkedArray):
            cells = cells.combine_chunks()
        labels = _plainly_typed(cells.dictionary)
        column = Column(name, labels, _codes(cells), where, None, ".", is_categorical, is_ordered)
        return column._relabelled(_tidied(labels))

    @property
    def rows(self) -> int:
        return len(self.codes)

    @property
    def labels(self) -> list[Any]:
        """The distinct values: text from a text file or a workbook, typed from Parquet."""
        return list(self.distinct.to_pylist())

    @property
    def is_text(self) -> bool:
        return _is_text(self.distinct)

    def without_markers(self) -> Column:
        """The column with a blank for each cell that says `NA`, `?` or the like."""
        if not self.is_text or self.is_categorical:
            return self
        marked = pc.match_substring_regex(self.distinct, MARKER)
        return self._relabelled(blank_where(marked, self.distinct))

    def ignoring_case(self) -> Column:
        """Join labels that differ only in case, width or a final ".0", under the commonest."""
        if not self.is_text:
            return self
        labels = self.labels
        keys = [spelling(label) for label in labels]
        if len(set(keys)) == len(keys):
            return self
        uses = np.bincount(self.codes + 1, minlength=len(labels) + 1)[1:]
        commonest = {keys[i]: labels[i] for i in np.argsort(-uses, kind="stable")[::-1]}
        return self._relabelled(pa.array([commonest[key] for key in keys], self.distinct.type))

    def numbers(self, *, truth: bool = False, whole: bool = False) -> NDArray[np.float64]:
        """Each row's number, with NaN where the cell is blank or says `NA`, `?` or the like.

        With `truth`, yes and true are 1, and no and false are 0, if the column has no other
        number. With `whole`, the numbers are counts, so that 10,000 is ten thousand.
        """
        if self.is_text:
            texts = self.distinct
            if truth and not pc.any(pc.match_substring_regex(texts, _NOT_A_BIT)).as_py():
                for digit, words in _TRUTHS.items():
                    texts = pc.replace_substring_regex(texts, f"^(?i:{words})$", digit)
            try:
                values = read_numerals(texts, self.decimal, self.usual_mark, whole)
            except UnreadableNumeral as error:
                raise fault(self, int(np.argmax(self.codes == error.index)), error) from None
        else:
            try:
                values = self.distinct.cast(pa.float64(), safe=False)
            except pa.ArrowNotImplementedError:
                raise DataError(
                    f"Column {self.name!r} holds {self.distinct.type}, but numbers are needed. "
                    "Choose another column."
                ) from None
        return np.append(to_numpy(values, np.float64, np.nan), np.nan)[self.codes]

    def gaps(self, states: Collection[object] = ()) -> int:
        """How many cells are blank, or hold a marker that is none of the `states`."""
        codes = [MISSING]
        if self.is_text:
            marked = pc.indices_nonzero(pc.match_substring_regex(self.distinct, MARKER)).to_pylist()
            codes += [code for code in marked if self.distinct[code].as_py() not in states]
        return sum(int(np.count_nonzero(self.codes == code)) for code in codes)

    def take(self, rows: NDArray[np.intp]) -> Column:
        """These rows, without the labels that only the others had."""
        codes = self.codes[rows]
        is_unused = np.bincount(codes + 1, minlength=len(self.distinct) + 1)[1:] == 0
        flags = pa.py_buffer(np.packbits(is_unused, bitorder="little"))
        unused = pa.Array.from_buffers(pa.bool_(), len(is_unused), [None, flags])
        return replace(self, codes=codes)._relabelled(blank_where(unused, self.distinct))

    def matches(self, pattern: str) -> NDArray[np.bool_]:
        """Whether each row's text matches a pattern, in any letter case."""
        found = pc.match_substring_regex(self.distinct, pattern, ignore_case=True)
        if not pc.any(found).as_py():
            return np.zeros(len(self.codes), bool)
        return np.isin(self.codes, pc.indices_nonzero(found).to_pylist())

    def _relabelled(self, labels: pa.Array) -> Column:
        """Rename the distinct values one for one: equal names join, and nulls become blank."""
        if not labels.null_count and labels.equals(self.distinct):
            return self
        joined = pc.dictionary_encode(labels)
        recode = np.append(_codes(joined), np.int32(MISSING))
        return replace(self, distinct=joined.dictionary, codes=recode[self.codes])


class _FloatColumn(Column):
    """Finding the distinct values takes longer than using the numbers, so it waits until asked."""

    holds_floats = True
    cells: Any = None  # a copy that `replace` makes has only the codes

    def __getattr__(self, name: str) -> Any:
        if name not in ("distinct", "codes"):
            raise AttributeError(name)
        vars(self).update(vars(self._encoded(self.name, self.cells, self.where)))
        return vars(self)[name]

    @property
    def rows(self) -> int:
        return super().rows if self.cells is None else len(self.cells)

    @property
    def is_text(self) -> bool:
        return self.cells is None and super().is_text

    def numbers(self, *, truth: bool = False, whole: bool = False) -> NDArray[np.float64]:
        if self.cells is None:
            return super().numbers(truth=truth, whole=whole)
        return to_numpy(self.cells, np.float64, np.nan).copy()


Columns = Mapping[str, Column]


def fault(column: Column, row: int, cause: object) -> DataError:
    return DataError(f"{column.where(row)}, column {column.name!r}: {cause}")


def with_decimal_marks(
    batches: Iterable[Columns], reread: Callable[[list[str]], Iterable[Columns]] | None
) -> Iterator[Columns]:
    """The batches, with one decimal mark for all of a column: the first that a cell shows.

    Where a batch has only numbers such as 1.234, the column is `reread` for a cell that tells.
    """
    marks: dict[str, str | None] = {}

    def still_doubtful(batch: Columns) -> list[str]:
        shown = {
            name: shown_mark(column.distinct)
            for name, column in batch.items()
            if column.is_text and not column.decimal and name not in marks
        }
        marks.update({name: mark for name, mark in shown.items() if mark})
        return [name for name, mark in shown.items() if mark == ""]

    for batch in batches:
        if doubtful := still_doubtful(batch):
            for other in reread(doubtful) if reread else ():
                still_doubtful(other)
                if marks.keys() >= set(doubtful):
                    break
            marks.update({name: marks.get(name) for name in doubtful})
        yield {n: replace(c, decimal=marks[n]) if n in marks else c for n, c in batch.items()}


def to_numpy(array: pa.Array, dtype: type[np.number[Any]], null: float) -> NDArray[Any]:
    """Read the buffers directly, since Arrow's own conversion imports pandas if it can."""
    if not len(array):
        return np.empty(0, dtype)
    validity, data = array.buffers()
    rows = slice(array.offset, array.offset + len(array))
    values = np.frombuffer(data, dtype, rows.stop)[rows]
    if not array.null_count:
        return values
    valid = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[rows]
    if null == MISSING:  # all bits set; arithmetic, since gaps defeat branch prediction
        return np.asarray(values | (valid.view(np.int8) - np.int8(1)))
    return np.where(valid, values, np.array(null, dtype))


def _codes(encoded: pa.DictionaryArray) -> NDArray[np.int32]:
    return to_numpy(encoded.indices.cast(pa.int32()), np.int32, MISSING)


def _is_text(array: pa.Array) -> bool:
    return bool(pa.types.is_string(array.type) or pa.types.is_large_string(array.type))


def _plainly_typed(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Arrow has several types for text, and few of its functions take them all."""
    kinds = ("null", "string_view", "binary", "large_binary", "binary_view")
    return cells.cast(pa.string()) if str(cells.type) in kinds else cells


def _tidied(labels: pa.Array) -> pa.Array:
    if pa.types.is_float32(labels.type):  # 0.1 was meant, not 0.10000000149
        is_few = len(labels) <= _MOST_RESPELT
        labels = (labels.cast(pa.string()) if is_few else labels).cast(pa.float64())
    if _is_text(labels):
        labels = pc.utf8_trim_whitespace(labels)
        if pc.all(pc.string_is_ascii(labels)).as_py() is False:
            labels = pc.utf8_trim(labels, _INVISIBLE)
            composed = [text and unicodedata.normalize("NFC", text) for text in labels.to_pylist()]
            labels = pa.array(composed, labels.type)
        filled = pc.binary_length(labels).cast(pa.bool_())
    elif pa.types.is_floating(labels.type):
        filled = pc.invert(pc.is_nan(labels))
    else:
        return labels
    return blank_where(pc.invert(filled), labels)
