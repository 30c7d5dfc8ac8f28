"""What the ranked answers have in common: they are sequences that print as a table."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, ClassVar, TypeVar, overload

from posteriori.printing.frames import frame_of
from posteriori.printing.text import MOST_ROWS, columns, more, printable, probability

Row = TypeVar("Row")


@dataclass(frozen=True, repr=False)
class Ranking(Sequence[Row]):
    """Rows, the most important first."""

    rows: Sequence[Row]

    _NOUN: ClassVar[str]
    _HEADING: ClassVar[tuple[str, ...]]
    _ALIGN: ClassVar[str]
    _SPREAD: ClassVar[str] = ""  # a field that is a mapping with the same keys in every row

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | Sequence[Row]:
        return self.rows[index]

    def __len__(self) -> int:
        return len(self.rows)

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as `json.dumps` wants it."""
        rows: Iterable[Any] = self.rows
        return {**self._summary(), self._NOUN: [row.to_dict() for row in rows]}

    def to_frame(self, library: str = "pandas") -> Any:
        """The rows in their order, with a column for each field of their `to_dict()`.

        An explanation's `states` and an impact's `without` have a column for each key, as in
        "states.g1". The `given` of a table entry is text, as in "B=0, E=1".

        Parameters
        ----------
        library
            "pandas", "polars" or "pyarrow". Any other raises `DataError`, and one that is not
            installed `MissingExtra`.
        """
        return frame_of([dict(self._flat(row)) for row in self.to_dict()[self._NOUN]], library)

    def _flat(self, row: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        for field, cell in row.items():
            if field == self._SPREAD:
                yield from ((f"{field}.{key}", own) for key, own in cell.items())
            elif isinstance(cell, dict):
                yield field, ", ".join(f"{name}={label}" for name, label in cell.items())
            else:
                yield field, cell

    def grid(self, most: int = MOST_ROWS) -> tuple[list[Sequence[object]], str]:
        """The heading and the first rows as they are printed, and how `columns` aligns them."""
        return [self._HEADING, *map(self._cells, self.rows[:most])], self._ALIGN

    @abstractmethod
    def caption(self) -> str:
        """One line that says what the table holds."""

    @abstractmethod
    def _cells(self, row: Row) -> Sequence[object]: ...

    def _summary(self) -> dict[str, Any]:
        return {}

    def __repr__(self) -> str:
        return f"{printable(self.caption())}\n{columns(*self.grid())}{more(len(self), self._NOUN)}"

    def _repr_html_(self) -> str:
        from posteriori.printing.html import table

        return table(*self.grid(), caption=self.caption(), note=more(len(self), self._NOUN))


def from_log(log: float) -> str:
    """A probability in print, even one below the smallest float. A density may exceed 1."""
    return probability(math.exp(log)) if -690 < log <= 0 else f"{Decimal(log).exp():.4g}"
