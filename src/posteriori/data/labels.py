"""From a cell to a label, by one rule for every source."""

import re
from contextlib import suppress
from datetime import datetime, time

from posteriori.data.columns import Column
from posteriori.data.numerals import NUMERAL, OTHER_MARK, is_marker
from posteriori.errors import UnknownName
from posteriori.variables import Label, Variable

_PADDED = re.compile(r"(-?(?:0|[1-9]\d*)\.\d*[1-9])0+")


def plain_label(column: Column, cell: object) -> Label:
    """A cell as a state would hold it: 2.0 as 2, another number as text with a decimal point."""
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    if isinstance(cell, datetime) and cell.time() == time() and not cell.tzinfo:
        return str(cell.date())
    mark = column.decimal or column.usual_mark
    if isinstance(cell, str) and re.match(NUMERAL[mark], cell):
        if column.decimal:
            return cell.replace(OTHER_MARK[mark], "").replace(",", ".")
        return cell if OTHER_MARK[mark] in cell else cell.replace(",", ".")
    return cell if isinstance(cell, Label) else str(cell)


def shortest(label: str) -> str:
    """A fraction without the zeros that pad it, and any other label as it is."""
    return padded[1] if (padded := _PADDED.fullmatch(label)) else label


def position_of(variable: Variable, column: Column, cell: object) -> int:
    """The state that a cell names. A marker names only a state that is a marker too."""
    plain = plain_label(column, cell)
    for label in (plain, shortest(str(plain)), cell):
        with suppress(UnknownName):
            position = variable.index(label)
            if is_marker(cell) and not is_marker(variable.states[position]):
                break
            return position
    else:
        variable.index(plain)  # raises, with the states
    raise UnknownName(f"{cell!r} marks a gap.")
