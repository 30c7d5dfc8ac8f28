"""Finds the states of variables from the labels in their columns."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from posteriori.data.cases import MARKERS, plain_label
from posteriori.data.columns import Column
from posteriori.data.datasets import Columns
from posteriori.errors import DataError
from posteriori.variables import Label, listing, spelling

MOST_STATES = 100
"""A column with more labels than this must have its states declared."""

_MOST_WHOLE_NUMBERS, _MOST_FRACTIONS, _FEW = 30, 8, 20
_MOST_SPELLINGS = 4 * MOST_STATES
_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)


class Survey(NamedTuple):
    rows: int
    uses: dict[str, Counter[Label]]  # of each label in each column


def survey(names: Iterable[str], columns: Columns) -> Survey:
    rows = len(next(iter(columns.values())).codes)
    return Survey(rows, {name: _uses(columns[name]) for name in names})


def combined(surveys: Iterable[Survey]) -> Survey:
    """Stops at the first batch that shows a column to have too many labels."""
    rows, uses = 0, dict[str, Counter[Label]]()
    for part in surveys:
        rows += part.rows
        for name, own in part.uses.items():
            uses.setdefault(name, Counter()).update(own)
            if len(uses[name]) > _MOST_SPELLINGS:
                states_of(name, uses[name], False)
    return Survey(rows, uses)


def states_of(name: str, uses: Counter[Label], from_file: bool) -> tuple[Label, ...]:
    """The states in rising order. Spellings of one label are joined under the commonest."""
    if not uses:
        raise never_observed(name)
    rarest_first = sorted(uses, key=lambda label: (uses[label], str(label)))
    spelt = {spelling(label): label for label in rarest_first}
    # Labels that all differ in case alone, as the genotypes AA, Aa and aa do, are meant to.
    labels = list(spelt.values()) if len(spelt) > 1 or _number(*spelt) is not None else rarest_first
    numbers = [_number(label) for label in labels]
    _require_few(name, labels, numbers, uses.total())
    if from_file and all(map(_INTEGER.fullmatch, spelt)):
        return tuple(sorted(map(int, spelt)))
    if len(set(map(type, labels))) > 1:
        labels = list(map(str, labels))
    if None in numbers:
        return tuple(sorted(labels, key=lambda label: (spelling(label), label)))
    return tuple(sorted(labels, key=float))


def never_observed(name: str) -> DataError:
    return DataError(
        f"{name!r} has no value in any row, and data alone cannot tell the states of a hidden "
        "variable apart. Leave it out, or build a network whose tables say what its states mean, "
        "give them a strength, and update that."
    )


def _uses(column: Column) -> Counter[Label]:
    labels = column.distinct[: _MOST_SPELLINGS + len(MARKERS) + 1].to_pylist()
    counts = np.bincount(column.codes + 1, minlength=len(labels) + 1)[1:].tolist()
    uses = Counter[Label]()
    for label, count in zip(labels, counts, strict=False):
        if label not in MARKERS:
            uses[plain_label(column, label)] += count
    return uses


def _number(label: Label) -> float | None:
    with suppress(ValueError):
        return float(label) if np.isfinite(float(label)) else None
    return None


def _require_few(name: str, labels: list[Label], numbers: list[float | None], cells: int) -> None:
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
