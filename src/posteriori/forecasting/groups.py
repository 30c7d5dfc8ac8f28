"""Groups by label: from the labels that observations come with to their codes."""

from typing import Any

import numpy as np

from posteriori.distributions.labels import plain_label
from posteriori.distributions.rules import BadObservation, Numbers
from posteriori.errors import DataError
from posteriori.variables import Variable, spelling


def are_labels(groups: Any) -> bool:
    """Numbers are codes, and anything else is a label."""
    cells = np.asarray(groups)
    if cells.dtype != object:
        return cells.dtype.kind not in "fiub"
    return not all(each is None or isinstance(each, int | float) for each in cells.flat)


def coded(groups: Any, known: Any) -> tuple[Numbers, tuple[Any, ...]]:
    """Each label's position, and all the labels: the `known`, then new ones as they come."""
    cells, labels = np.asarray(groups), list(known)
    given = (cells.astype(str) if cells.dtype.kind == "M" else cells).ravel().tolist()
    spelt = {spelling(label): position for position, label in enumerate(labels)}
    positions = {}
    for each in dict.fromkeys(given):
        if (label := plain_label(each)) is None or label != label or label == "":
            fault = "the group is missing. Give it a label, or leave the row out."
            raise BadObservation((given.index(each),), fault)
        positions[each] = spelt.setdefault(spelling(label), len(labels))
        if positions[each] == len(labels):
            labels.append(label)
    return np.reshape([positions[each] for each in given], cells.shape), tuple(labels)


def position_of(label: Any, labels: Any) -> int:
    if labels is None:
        raise DataError(f"The groups have no labels, so none is {label!r}. Give its number from 0.")
    return Variable("groups", tuple(map(plain_label, labels))).index(plain_label(label))
