"""The options of every command that reads a table file."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import Parameter

if TYPE_CHECKING:
    from posteriori.data.files import TableFile


@Parameter(name="*", group="Table file")
@dataclass(frozen=True, kw_only=True)
class TableOptions:
    encoding: str | None = None
    """The text's encoding, such as cp1251, if the wrong one is found."""
    separator: str | None = None
    """What parts the cells, if the wrong one is found: one character, "tab" or "space"."""
    decimal: str | None = None
    """The decimal mark, "." or ",", where the numbers leave it open."""
    sheet: str | None = None
    """The workbook's sheet. By default, the first that has cells."""
    header_line: int | None = None
    """The line of the column names, counted from 1, if the wrong one is found."""
    skip_lines: str | None = None
    """Lines to leave out, such as 7,10-12. "20-" runs to the end."""
    keep_lines: str | None = None
    """Lines that are cases, though they look like totals, notes or headers."""

    def open(self, path: Path) -> "TableFile":
        from posteriori.data.files import TableFile

        return TableFile(path, **asdict(self))
