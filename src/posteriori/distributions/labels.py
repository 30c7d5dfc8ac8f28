"""Reads a Series, a frame or a mapping by its labels, and gives a plain array."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from posteriori.distributions.pooled import Pooled
from posteriori.distributions.rules import Numbers, Rule, checked, is_missing
from posteriori.errors import DataError, Error, ModelError, UnknownName
from posteriori.variables import Label, Variable, listing

Axes: TypeAlias = dict[int, Any]
"""Labels by axis: `ENTRIES` for those of a vector, and −1, −2, … for the axes before them."""
ENTRIES, ROWS = 0, -1

UNLABELLED = (float, int, np.ndarray, np.generic)
_Constructor = TypeVar("_Constructor", bound=Callable[..., Any])


def parted(value: Any) -> tuple[Any, list[Any]]:
    """The cells, and the labels (or None) of each axis. Unlabelled input comes back as it is."""
    kind = type(value)  # on a frame itself, any column is an attribute
    if hasattr(kind, "compute"):  # Dask
        value = value.compute()
    if hasattr(value, "axes"):  # pandas
        return value.to_numpy(), list(value.axes)
    if hasattr(kind, "collect_schema") or hasattr(kind, "column_names"):  # Polars, Arrow
        import narwhals as nw

        value = nw.from_native(value).lazy().collect().to_dict()
    axes: Axes = {}
    if isinstance(value, Mapping):
        if not value:
            return np.empty(0), []
        columns = [np.asarray(aligned(repr(key), value[key], axes)) for key in value]
        if len({column.shape for column in columns} - {()}) > 1:
            raise DataError(f"The columns {listing(list(value))} must be of one length.")
        numeric = all(column.dtype.kind in "fiub" for column in columns)
        cells = np.stack(np.broadcast_arrays(*columns), -1, dtype=None if numeric else object)
        return cells, [*(axes.get(axis) for axis in range(1 - cells.ndim, 0)), list(value)]
    if isinstance(value, list | tuple) and any(hasattr(row, "keys") for row in value[:1]):
        rows = np.array([aligned("A row", row, axes, 1) for row in value])
        return rows, [*[None] * (rows.ndim - 1), axes.get(ENTRIES)]
    return value, []


def aligned(
    name: str,
    value: Any,
    known: Axes,
    ndim: int = 0,
    error: type[Error] = DataError,
    **leeway: bool,
) -> Any:
    """The cells of `value` in the order of the `known` labels, to which it adds any new axis.

    The last `ndim` axes run over the entries of a vector. `leeway` is that of `positions`.
    """
    if isinstance(value, UNLABELLED):
        return value
    cells, axes = parted(value)
    return arranged(name, cells, axes, known, ndim, error, **leeway)


def arranged(
    name: str,
    cells: Any,
    axes: list[Any],
    known: Axes,
    ndim: int = 0,
    error: type[Error] = DataError,
    **leeway: bool,
) -> Any:
    """`aligned`, for what `parted` gave."""
    if len(axes) == 2 and not ndim and cells.shape[1] == 1:
        cells, axes = cells[:, 0], axes[:1]
    if len(axes) == 2 == ndim and is_numbering(axes[0]):  # a matrix's rows follow its columns
        axes = [axes[1], axes[1]]
    for axis, labels in enumerate(axes):
        key = min(axis - len(axes) + ndim, ENTRIES)
        if key == ENTRIES:
            labels = _entry_labels(labels, known.get(key))
            if labels and key not in known and set(labels) == set(range(len(labels))):
                known[key] = tuple(range(len(labels)))
        if labels is not None and not same_labels(known.setdefault(key, labels), labels):
            order = positions(name, labels, known[key], error, **(leeway if key == ENTRIES else {}))
            cells = np.take(cells, order, axis)
            np.moveaxis(cells, axis, 0)[order < 0] = 0
    return cells


def positions(
    name: str,
    labels: Any,
    known: Any,
    error: type[Error] = DataError,
    *,
    counts: bool = False,
    spare: bool = False,
) -> Numbers:
    """The position among `labels` of each of the `known` ones.

    `counts` may lack a label, which gets −1, and may count the gaps. `spare` labels are ignored.
    """
    variable, order = Variable(name, tuple(map(plain_label, known))), np.full(len(known), -1)

    def mismatch(fault: str, label: Any) -> Error:
        return error(
            f"{name} {fault} {plain_label(label)!r}. The labels must be "
            f"{listing(variable.states)}. Correct them, or pass a NumPy array to go by position."
        )

    for position, label in enumerate(labels):
        try:
            at = variable.index(plain_label(label))
        except UnknownName:
            if spare or (counts and is_missing(label)):
                continue
            raise mismatch("has the label", label) from None
        if order[at] >= 0:
            raise mismatch("repeats the label", label)
        order[at] = position
    if not counts and order.min(initial=0) < 0:
        raise mismatch("lacks the label", variable.states[order.argmin()])
    return order


def same_labels(one: Any, other: Any) -> bool:
    if hasattr(one, "equals") and hasattr(other, "equals"):
        return bool(one.equals(other))
    return one is other or list(map(plain_label, one)) == list(map(plain_label, other))


def checking(**rules: Rule) -> Callable[[_Constructor], _Constructor]:
    """Align and check these arguments of a constructor, and hand their labels to what it makes.

    An optional argument may be None or a prior instead, and the others then follow its labels.
    """

    def decorate(constructor: Any) -> Any:
        parameters = inspect.signature(constructor).parameters
        places = {name: list(parameters).index(name) for name in rules}

        @wraps(constructor)
        def construct(*arguments: Any, **named: Any) -> Any:
            positional = list(arguments)
            axes: Axes = {}
            for value in *arguments, *named.values():
                axes.update(getattr(value, "_axes", ()))
            for name, rule in rules.items():
                place = places[name]
                holder: Any
                holder, key = (positional, place) if place < len(arguments) else (named, name)
                if holder is named and name not in named:
                    continue
                value, optional = holder[key], parameters[name].default is None
                if not (optional and (value is None or is_prior(value))):
                    holder[key] = checked(
                        name, aligned(name, value, axes, rule.ndim, ModelError), rule
                    )
            made = constructor(*positional, **named)
            if axes:
                vars(positional[0] if made is None else made)["_axes"] = axes
            return made

        return construct

    return cast(Callable[[_Constructor], _Constructor], decorate)


def is_prior(value: Any) -> bool:
    return hasattr(value, "rvs") or isinstance(value, Pooled)


def plain_label(label: Any) -> Any:
    if isinstance(label, tuple) and len(label) == 1:  # as in a frame's value_counts
        [label] = label
    label = label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label
    return label if isinstance(label, Label) else None if is_missing(label) else str(label)


def is_numbering(labels: Any) -> bool:
    """Whether an axis has no labels, or only the numbering that pandas gives in their place."""
    numbering = getattr(labels, "start", None) == 0 and labels.step == 1 and labels.name is None
    return labels is None or numbering


def _entry_labels(labels: Any, known: Any) -> tuple[Label, ...] | None:
    if labels is None or (is_numbering(labels) and set(labels) != set(known or ())):
        return None
    return tuple(map(plain_label, labels))
