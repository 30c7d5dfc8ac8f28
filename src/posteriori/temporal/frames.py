"""From answers to a frame of the caller's kind, with a row for each step."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from posteriori.data.output import arrow_table
from posteriori.errors import DataError
from posteriori.temporal.keys import Rows
from posteriori.variables import listing


class FrameKind(NamedTuple):
    backend: Any = None  # one of Narwhals' implementations, or None for a dict
    index: Any = None  # of a pandas frame

    @classmethod
    def of(cls, data: Any) -> "FrameKind":
        if data is None or isinstance(data, Mapping):
            return cls()
        import narwhals as nw

        frame = nw.from_native(data, pass_through=True)
        if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
            return cls(nw.Implementation.PYARROW)
        backend = frame.implementation
        return cls(backend, frame.to_native().index if backend.is_pandas_like() else None)

    def frame(self, rows: Rows, columns: list[tuple[str, Any]], ahead: int = 0) -> Any:
        """These columns after the series and the time: of the rows, or of so many steps more."""
        steps, positions, keys = rows
        leading = {}
        if keys.series:
            leading[keys.series] = keys.labels.repeat(ahead or np.diff(steps.bounds))
        if keys.time and keys.timeline and positions is not None:
            if ahead:
                last = positions[steps.bounds[1:] - steps.bounds[0] - 1, None]
                positions = (last + keys.timeline.spacing * np.arange(1, ahead + 1)).ravel()
            leading[keys.time] = keys.times_at(positions)
        if len(named := leading | dict(columns)) < len(leading) + len(columns):
            names = [*leading, *[name for name, _ in columns]]
            raise DataError(f"The columns {listing(names)} would not all differ in name.")
        if self.backend is None:
            return named
        if self.backend.is_pandas_like():
            is_aligned = not (leading or ahead) and self.index is not None
            return self.backend.to_native_namespace().DataFrame(
                named, self.index if is_aligned else None, copy=False
            )
        import narwhals as nw

        return nw.from_arrow(arrow_table(named), backend=self.backend).to_native()
