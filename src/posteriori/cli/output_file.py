"""Checks the name of an output file before a long run, so that neither work nor data are lost."""

import errno
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from posteriori.errors import DataError
from posteriori.variables import listing

Force = Annotated[
    bool, Parameter(negative=(), show_default=False, help="Replace the output if it exists.")
]


def check_output(output: Path, data: Path | None, force: bool, endings: Sequence[str] = ()) -> None:
    """Refuse a wrong ending, a missing folder, the `data` itself, or another file if not forced."""
    if endings and not output.name.lower().endswith(tuple(endings)):
        raise DataError(f"The name of the output must end in {listing(endings, 'or')}: {output}.")
    if not output.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(output.parent))
    if data and output.exists() and output.samefile(data):
        raise DataError(f"{output} holds the data. Choose another name for the output.")
    if output.exists() and not force:
        raise DataError(f"{output} exists. Choose another name, or add --force to replace it.")
