"""Tells what a column holds from its labels: states, numbers, or nothing that a network can use."""

import math
import re
from enum import Enum

from posteriori.data.infer_states import MOST_STATES, Labels, label_number
from posteriori.variables import spelling

FEW_VALUES = 8
"""A column of numbers with no more values than this has a state for each."""

_MOST_CLASSES, _FEW_LABELS, _SERIAL_ROWS = 30, 20, 30
_CODE = re.compile(r"0\d+")
_DAY = r"\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?[-/]\d\d?[-/]\d\d"
_NAMED_DAY = r"(?:\d\d?\.?[- ]\w{3,9}\.?|[^\W\d]{3,9}\.? \d\d?,?)[- ]\d{2,4}"
_DATE = re.compile(rf"(?:{_DAY}|{_NAMED_DAY})(?:[T ]\d\d?:\d\d.*)?")
_IDENTIFIER = re.compile(r"(?i:(?:^|[\W_])(?:id|uuid|key)|^unnamed: 0)$|[a-z](?:Id|ID)$")


class Kind(Enum):
    STATES = "states"
    NUMBERS = "numbers"
    IDENTIFIER = "an identifier"
    DATE = "dates"
    TEXT = "free text"
    EMPTY = "empty"


def kind_of(name: str, labels: Labels, is_target: bool) -> Kind:
    if not (uses := labels.uses):
        return Kind.EMPTY
    numbers = [label_number(label) for label in uses]
    known = [number for number in numbers if number is not None]
    is_numeric, are_whole = len(known) > 0.8 * len(uses), all(map(float.is_integer, known))
    distinct = {*known} if len(known) == len(uses) else {*map(spelling, uses)}
    count = len(distinct) if labels.is_complete else math.inf
    repeats = count <= _FEW_LABELS or 2 * count <= uses.total()
    has_codes = any(isinstance(label, str) and _CODE.fullmatch(label) for label in uses)
    if labels.is_categorical or has_codes or not is_numeric:
        if not is_target and count > 2 and all(_DATE.fullmatch(str(label)) for label in uses):
            return Kind.DATE
        if (count <= MOST_STATES and repeats) or 10 * count <= uses.total():
            return Kind.STATES
        has_words = sum(str(label).count(" ") for label in uses) > 2 * len(uses)
        return Kind.TEXT if has_words or max(uses.values()) > 1 else Kind.IDENTIFIER
    if count <= FEW_VALUES or (is_target and are_whole and count <= _MOST_CLASSES and repeats):
        return Kind.STATES
    # Whole numbers that lie this close would repeat, unless they had been made not to.
    is_close = max(known) - min(known) < 2 * labels.cells and labels.cells >= _SERIAL_ROWS
    is_serial = is_close and max(uses.values()) == 1
    is_identifier = are_whole and not is_target and (is_serial or _IDENTIFIER.search(name))
    return Kind.IDENTIFIER if is_identifier else Kind.NUMBERS
