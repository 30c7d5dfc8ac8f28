"""Answers as a data frame, of whichever library the caller uses."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any, cast

from posteriori.errors import DataError, MissingExtra

_LIBRARIES = "pandas", "polars", "pyarrow"


def frame_of(rows: Sequence[Mapping[str, Any]], library: str) -> Any:
    """A cell that a row lacks is null. A column that mixes kinds of label holds them as text."""
    if library not in _LIBRARIES:
        raise DataError(f"A frame's library is 'pandas', 'polars' or 'pyarrow', not {library!r}.")
    if not find_spec(library):
        raise MissingExtra(f"{library} is not installed. Install it, or call to_frame('pyarrow').")
    import narwhals as nw

    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: _of_one_kind([row.get(name) for row in rows]) for name in names}
    return nw.from_dict(columns, backend=cast(Any, library)).to_native()


def _of_one_kind(cells: list[Any]) -> list[Any]:
    kinds = {float if isinstance(cell, float) else type(cell) for cell in cells if cell is not None}
    common = float if kinds == {int, float} else str
    return [cell if cell is None else common(cell) for cell in cells] if len(kinds) > 1 else cells
