"""Finds the states of variables from the labels in their columns."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from posteriori.data.columns import Column, Columns
from posteriori.data.labels import plain_label, shortest
from posteriori.data.numerals import is_marker, number_of
from posteriori.errors import DataError
from posteriori.variables import Label, listing, spelling

MOST_STATES = 100
"""A column with more labels than this must have its states declared."""

_MOST_WHOLE_NUMBERS, _MOST_FRACTIONS, _FEW = 30, 8, 20
_MOST_SPELLINGS = 4 * MOST_STATES
_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)


class Survey(NamedTuple):
    rows: int
    uses: dict[str, Counter[Label]]  # of each label in each column, in the column's order
    ordered: frozenset[str]  # the columns whose order has a meaning


def survey(names: Sequence[str], columns: Columns) -> Survey:
    rows = len(next(iter(columns.values())).codes)
    ordered = frozenset(name for name in names if columns[name].is_ordered)
    return Survey(rows, {name: _uses(columns[name]) for name in names}, ordered)


def combined(surveys: Iterable[Survey]) -> Survey:
    """Stops at the first batch that shows a column to have too many labels."""
    rows, uses, ordered = 0, dict[str, Counter[Label]](), frozenset[str]()
    for part in surveys:
        rows, ordered = rows + part.rows, ordered | part.ordered
        for name, own in part.uses.items():
            uses.setdefault(name, Counter()).update(own)
            if len(uses[name]) > _MOST_SPELLINGS:
                states_of(name, uses[name], False)
    return Survey(rows, uses, ordered)


def states_of(name: str, uses: Counter[Label], is_ordered: bool) -> tuple[Label, ...]:
    """The states, in rising order unless they have their own.

    They depend on how the labels are spelt, and never on the type that a source gave them.
    Spellings of one label are joined under the commonest.
    """
    if not uses:
        raise never_observed(name)
    spelt = dict.fromkeys(map(spelling, uses), "")
    for label in sorted(uses, key=lambda label: (uses[label], str(label))):
        spelt[spelling(label)] = str(label)
    truths = spelt.keys() <= {"true", "false"}
    # Labels that all differ in case alone, as the genotypes AA, Aa and aa do, are meant to.
    are_genotypes = len(spelt) == 1 and not truths and _number(*spelt) is None
    labels = list(map(str, uses)) if are_genotypes else list(spelt.values())
    numbers = [_number(label) for label in labels]
    _require_few(name, labels, numbers, uses.total())
    if not is_ordered:
        labels.sort(key=lambda own: (spelling(own), own) if None in numbers else (_number(own),))
    if truths:
        return tuple(spelling(label) == "true" for label in labels)
    if all(map(_INTEGER.fullmatch, spelt)):
        return tuple(int(spelling(label)) for label in labels)
    # Zeros that pad every number to one length say nothing. Those of version 1.10 do.
    decimals = {len(own.partition(".")[2]) for own in spelt if "." in own}
    is_padded = None not in numbers and len(decimals) == 1
    labels = [spelling(own) if _INTEGER.fullmatch(spelling(own)) else own for own in labels]
    return tuple(map(shortest, labels)) if is_padded else tuple(labels)


def near_twins(states: Iterable[Label]) -> tuple[Label, Label] | None:
    """Two states that differ only in stray punctuation, spaces or zeros, the plainer first."""
    plainest: dict[str, Label] = {}
    for state in sorted(states, key=lambda state: len(str(state))):
        key = " ".join(shortest(spelling(state)).split()).rstrip(".,;:†‡。、\0").strip("*'\"")
        twin = plainest.setdefault(key, state)
        if key and spelling(twin) != spelling(state):
            return twin, state
    return None


def never_observed(name: str) -> DataError:
    return DataError(
        f"{name!r} has no value in any row, and data alone cannot tell the states of a hidden "
        "variable apart. Leave it out, or build a network whose tables say what its states mean, "
        "give them a strength, and update that."
    )


def _uses(column: Column) -> Counter[Label]:
    labels = column.distinct[: 2 * _MOST_SPELLINGS].to_pylist()
    counts = np.bincount(column.codes + 1, minlength=len(labels) + 1)[1:].tolist()
    uses = Counter[Label]()
    for label, count in zip(labels, counts, strict=False):
        if column.is_categorical or not is_marker(label):
            uses[plain_label(column, label)] += count
    return uses


def _number(label: str) -> float | None:
    numbers = (number_of(label, mark) for mark in ".,")
    return next((own for own in numbers if own is not None and math.isfinite(own)), None)


def _require_few(name: str, labels: list[str], numbers: list[float | None], cells: int) -> None:
    known = [number for number in numbers if number is not None]
    is_numeric = len(known) > 0.8 * len(labels)
    are_whole = all(number.is_integer() for number in known)
    most = (_MOST_WHOLE_NUMBERS if are_whole else _MOST_FRACTIONS) if is_numeric else MOST_STATES
    if len(labels) <= most and (len(labels) <= _FEW or 2 * len(labels) <= cells):
        return
    advice = "Name it among the measurements, or leave it out" if is_numeric else "Leave it out"
    raise DataError(
        f"Column {name!r} looks like {'a measurement or ' * is_numeric}an identifier: it has at "
        f"least {len(labels):,} different values, such as {listing(labels[:3])}. {advice}. If "
        "these really are its states, declare them."
    )
