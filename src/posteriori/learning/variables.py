"""Chooses the columns that become variables, and finds their states."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from posteriori.data.columns import Columns, fault
from posteriori.data.datasets import Dataset
from posteriori.data.infer_states import combined, near_twins, never_observed, states_of, survey
from posteriori.data.labels import plain_label
from posteriori.errors import DataError, ModelError, UnknownName
from posteriori.model.node import checked_parents
from posteriori.variables import (
    Label,
    Variable,
    as_name,
    checked_name,
    checked_states,
    listing,
    spelling,
    suggestion,
)


class Found(NamedTuple):
    variables: list[Variable]  # a measurement has no states
    rows: int
    joined: tuple[str, ...]  # the variables with a state that was spelt in several ways


def chosen_names(
    rows: Dataset,
    parents: Mapping[str, Iterable[str]] | None,
    columns: Iterable[str] | None,
    named: Iterable[str],
    weights: str | None,
) -> list[str]:
    """The variables. Those that are `named` in some option keep the caller's spelling."""
    own = {rows.find(name): name for name in map(checked_name, map(as_name, named))}
    if parents is not None and not isinstance(parents, Mapping):
        raise ModelError(f"Parents are a mapping from each name to a list, not {parents!r:.80}.")
    if columns is not None:
        names = list(checked_parents(columns, "Columns"))
    elif parents is None:
        names = [own.get(name, name) for name in rows.names if name != weights]
    else:
        names = []
    families = {checked_name(as_name(child)): own for child, own in (parents or {}).items()}
    for child, listed in families.items():
        names += [*(parent for parent in checked_parents(listed) if parent not in families), child]
    if not names:
        raise DataError("There is no variable to learn: the data or the parents name none.")
    return list(dict.fromkeys(names))


def found_variables(
    rows: Dataset,
    names: Sequence[str],
    states: Mapping[str, Iterable[Label]],
    measurements: Iterable[str],
    weights: str | None,
) -> Found:
    declared = {as_name(name): checked_states(labels) for name, labels in states.items()}
    for name in map(as_name, measurements):
        if declared.setdefault(name, ()):
            raise ModelError(f"{name!r} has states and is a measurement. Choose one.")
    for name in declared.keys() - names:
        raise UnknownName(
            f"{name!r} is declared, but is not a variable.{suggestion(name, names)} "
            f"The variables are {listing(names)}."
        )
    for name in names:
        if name in declared and rows.find(name) is None:
            raise never_observed(name)
        rows.require(name)
    look = partial(survey, [name for name in names if name not in declared])
    seen = combined(rows.map(look, [*names, *filter(None, [weights])], keep=True))
    if not seen.rows and seen.uses:
        raise DataError("The data have no rows. Add some, or declare the states of every variable.")
    found = {name: states_of(name, uses, name in seen.ordered) for name, uses in seen.uses.items()}
    for name, own in found.items():
        if twins := near_twins(own):
            deque(rows.map(partial(_refuse_twins, name, *twins), [name]), maxlen=0)
    joined = [
        name
        for name, uses in seen.uses.items()
        if len(uses) > len(found[name]) and not all(spelling(s).lstrip("-").isdigit() for s in uses)
    ]
    return Found(
        [Variable(name, (declared | found)[name]) for name in names], seen.rows, tuple(joined)
    )


def _refuse_twins(name: str, plain: Label, stray: Label, columns: Columns) -> None:
    """Raise at the first row that has the stray spelling. Categories are declared, and pass."""
    column = columns[name]
    for code, label in enumerate(() if column.is_categorical else column.labels):
        if plain_label(column, label) == stray:
            raise fault(
                column,
                int((column.codes == code).argmax()),
                f"{stray!r} looks like another spelling of {plain!r}. Correct it or, if they are "
                "two states, declare the states.",
            )
