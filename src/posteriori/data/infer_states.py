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
from posteriori.variables import Label, spelling

MOST_STATES = 100
"""More labels than this are states only if each has ten rows on average."""

_MOST_SPELLINGS = 4 * MOST_STATES
_GLIMPSED = 50  # labels of a column that has more than that
_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)


class Labels(NamedTuple):
    """What a column holds."""

    uses: Counter[Label]  # of each label, in the column's order
    cells: int = 0
    is_complete: bool = True  # or else there are too many, and these are the first
    is_categorical: bool = False
    is_ordered: bool = False


class Survey(NamedTuple):
    rows: int
    columns: dict[str, Labels]


def survey(names: Sequence[str], columns: Columns) -> Survey:
    rows = next(iter(columns.values())).rows
    return Survey(rows, {name: _labels(columns[name]) for name in names})


def combined(surveys: Iterable[Survey]) -> Survey:
    rows, columns = 0, dict[str, Labels]()
    for part in surveys:
        rows += part.rows
        for name, own in part.columns.items():
            if (before := columns.get(name, Labels(Counter()))).is_complete:
                before.uses.update(own.uses)
                is_complete = own.is_complete and len(before.uses) <= _MOST_SPELLINGS
                columns[name] = own._replace(uses=before.uses, cells=rows, is_complete=is_complete)
    return Survey(rows, columns)


def states_of(uses: Counter[Label], is_ordered: bool) -> tuple[Label, ...]:
    """The states, in rising order unless they have their own.

    They depend on how the labels are spelt, and never on the type that a source gave them.
    Spellings of one label are joined under the commonest.
    """
    spelt = dict.fromkeys(map(spelling, uses), "")
    for label in sorted(uses, key=lambda label: (uses[label], str(label))):
        spelt[spelling(label)] = str(label)
    truths = spelt.keys() <= {"true", "false"}
    # Labels that all differ in case alone, as the genotypes AA, Aa and aa do, are meant to.
    are_genotypes = len(spelt) == 1 and not truths and label_number(*spelt) is None
    labels = list(map(str, uses)) if are_genotypes else list(spelt.values())
    numbers = [label_number(label) for label in labels]
    if not is_ordered:
        labels.sort(
            key=lambda own: (spelling(own), own) if None in numbers else (label_number(own),)
        )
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


def _labels(column: Column) -> Labels:
    if column.holds_floats:  # whose first rows often tell enough, and spare finding all its values
        first = np.unique(column.numbers()[: 2 * _MOST_SPELLINGS])
        if len(first) > _MOST_SPELLINGS + 1 and len(fractions := first[np.modf(first)[0] > 0]):
            return Labels(Counter(fractions[:1].tolist()), column.rows, is_complete=False)
    is_complete = len(column.distinct) <= _MOST_SPELLINGS
    labels = column.distinct[: _MOST_SPELLINGS if is_complete else _GLIMPSED].to_pylist()
    counts = np.bincount(column.codes + 1, minlength=len(labels) + 1)[1 : len(labels) + 1].tolist()
    uses = Counter[Label]()
    for label, count in zip(labels, counts, strict=True):
        if column.is_categorical or not is_marker(label):
            uses[plain_label(column, label)] += count
    return Labels(uses, len(column.codes), is_complete, column.is_categorical, column.is_ordered)


def label_number(label: Label | float) -> float | None:
    if not isinstance(label, str):
        return None if isinstance(label, bool) else float(label)
    numbers = (number_of(label, mark) for mark in ".,")
    return next((own for own in numbers if own is not None and math.isfinite(own)), None)
