"""Writes tables as they come, to CSV or Parquet."""

import itertools
import re
from collections.abc import Iterable, Mapping
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from posteriori.arrays import Floats
from posteriori.data.columns import Column

# A spreadsheet runs a cell that starts so, unless it is a plain number.
_FORMULA = r"^\s*[=+\-@＝＋－＠]|^[\t\r]"
_PLAIN_NUMBER = r"^[+-]?\d+([.,]\d+)?$"


def arrow_table(
    numbers: Mapping[str, Floats], kept: Mapping[str, Column] | None = None
) -> pa.Table:
    """The `kept` columns, and then the numbers, with null for NaN."""
    columns = {
        name: column.distinct.take(_array(column.codes, column.codes >= 0))
        for name, column in (kept or {}).items()
    }
    columns |= {
        name: _array(own, own == own) if own.dtype == float else pa.array(own)
        for name, own in numbers.items()
    }
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def write_csv(tables: Iterable[pa.Table], sink: IO[bytes]) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    for number, table in enumerate(tables):
        names = ["'" * bool(re.match(_FORMULA, name)) + name for name in table.column_names]
        safe = pa.Table.from_arrays(list(map(_as_text, table.columns)), names)
        pyarrow.csv.write_csv(safe, sink, pyarrow.csv.WriteOptions(include_header=not number))


def write_parquet(tables: Iterable[pa.Table], sink: IO[bytes]) -> None:
    import pyarrow.parquet

    first = next(tables := iter(tables))
    with pyarrow.parquet.ParquetWriter(sink, first.schema) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table)


def _array(values: np.ndarray, valid: np.ndarray) -> pa.Array:
    """Built on the buffers, since Arrow's own conversion imports pandas."""
    buffers = np.packbits(valid, bitorder="little"), np.ascontiguousarray(values)
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), list(map(pa.py_buffer, buffers)))


def _as_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if not (pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)):
        return cells
    is_number = pc.match_substring_regex(cells, _PLAIN_NUMBER)
    runs = pc.and_not(pc.match_substring_regex(cells, _FORMULA), is_number)
    return pc.if_else(runs, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)
