"""The rows that a command gives for a table: to a file, or printed for a person or a program."""

import math
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from posteriori.atomic import replacing
from posteriori.cli.arguments import print_json
from posteriori.printing.progress import tracked
from posteriori.printing.text import printable
from posteriori.variables import listing

ENDINGS = ".csv", ".parquet"

RowsFile = Annotated[
    Path | None,
    Parameter(
        help="A .csv or .parquet file. Without it the rows are printed: as CSV, or a JSON object "
        "a line."
    ),
]


def write_rows(tables: Iterable[Any], output: Path | None, json: bool, doing: str) -> None:
    """Write Arrow tables as they come. `doing` names the progress bar."""
    from posteriori.data.output import write_csv, write_parquet

    if output:
        write = write_csv if output.suffix.lower() == ".csv" else write_parquet
        with replacing(output) as draft, draft.open("wb") as sink:
            write(tracked(tables, None, doing), sink)
    elif json:
        for table in tables:
            for row in table.to_pylist():
                print_json({name: _in_json(cell) for name, cell in row.items()})
    else:
        write_csv(map(_printable, tables) if sys.stdout.isatty() else tables, sys.stdout.buffer)


def unmatched(absent: Sequence[str], ignored: Sequence[str]) -> list[str]:
    """Sentences on the variables without a column, and on the columns without a variable."""
    lists = {
        "Variables with no column, and so unknown in every row": absent,
        "Not variables of the model, and so not used": ignored,
    }
    return [f"{what}: {listing(names)}." for what, names in lists.items() if names]


def report(lines: Iterable[str], output: Path | None) -> None:
    """Print sentences where they do not mix with the rows."""
    for line in lines:
        print(printable(line), file=sys.stdout if output else sys.stderr)


def _in_json(cell: object) -> object:
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else None
    return cell if isinstance(cell, str | int | None) else str(cell)


def _printable(table: Any) -> Any:
    """The table with its text made safe for a terminal."""
    return table.from_pydict(
        {
            printable(name): [printable(c) if isinstance(c, str) else c for c in cells]
            for name, cells in table.to_pydict().items()
        }
    )
