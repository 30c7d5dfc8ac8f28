"""Chooses the columns that become variables, and finds their states."""

from collections import deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from posteriori.data.bins import Bins
from posteriori.data.column_kinds import Kind, kind_of
from posteriori.data.columns import Columns, fault
from posteriori.data.datasets import Dataset
from posteriori.data.infer_states import (
    Labels,
    combined,
    label_number,
    near_twins,
    never_observed,
    states_of,
    survey,
)
from posteriori.data.labels import plain_label
from posteriori.errors import DataError, ModelError, UnknownName
from posteriori.learning.scales import edges_between
from posteriori.model.node import Node, checked_parents
from posteriori.model.regression import Regression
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

_LEFT_OUT = {
    Kind.IDENTIFIER: "identifiers",
    Kind.DATE: "dates",
    Kind.TEXT: "texts",
    Kind.EMPTY: "empty",
}


class Found(NamedTuple):
    variables: list[Variable]  # a number has no states
    rows: int
    joined: tuple[str, ...]  # the variables with a state that was spelt in several ways
    kinds: dict[str, Kind]  # of each column that was not declared

    def fates(self, names: Sequence[str], nodes: Mapping[str, Node]) -> dict[str, Any]:
        """The fields of `Training` that say what became of the columns."""

        def fate(name: str) -> str:
            if name not in nodes:
                return _LEFT_OUT[self.kinds[name]]
            if isinstance(node := nodes[name], Regression):
                return "rescaled" if node.scale.is_curved else "normal"
            if not isinstance(node.states, Bins):
                return ""
            return "nearest" if self.kinds.get(name) is Kind.STATES else "binned"

        fates = dict(zip(names, map(fate, names), strict=True))
        lists = {
            own: tuple([name for name in names if fates[name] == own])
            for own in fates.values()
            if own
        }
        return {**lists, "joined": tuple([name for name in names if name in self.joined])}


def declared_states(states: object, bins: object) -> dict[str, Iterable[Label]]:
    if not (isinstance(states, Mapping | None) and isinstance(bins, Mapping | None)):
        raise ModelError(
            f"States and bins are mappings from each name to a list, not {states or bins!r:.80}."
        )
    cut = {name: own if isinstance(own, Bins) else Bins(own) for name, own in (bins or {}).items()}
    for name in cut.keys() & (states or {}).keys():
        raise ModelError(f"{name!r} has states and bins. Choose one.")
    return {**(states or {}), **cut}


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
    target: str | None,
    needed: Collection[str | None],
) -> Found:
    """The variables, without the columns that a network cannot use, unless those are `needed`."""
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
    if not seen.rows and seen.columns:
        raise DataError("The data have no rows. Add some, or declare the states of every variable.")
    kinds = {name: kind_of(name, own, name == target) for name, own in seen.columns.items()}
    has_none = not declared and not {*kinds.values()} & {Kind.STATES, Kind.NUMBERS}
    found, joined = dict(declared), []
    for name, labels in seen.columns.items():
        if kinds[name] is Kind.NUMBERS:
            found[name] = ()
        elif kinds[name] is Kind.STATES or (
            kinds[name] is Kind.DATE and name in needed and labels.is_complete
        ):
            found[name] = own = states_of(labels.uses, labels.is_ordered)
            if twins := near_twins(own):
                deque(rows.map(partial(_refuse_twins, name, *twins), [name]), maxlen=0)
            are_whole = all(spelling(label).lstrip("-").isdigit() for label in labels.uses)
            joined += [name] * (len(labels.uses) > len(own) and not are_whole)
            if name not in needed and not labels.is_categorical:
                found[name] = _for_any_number(own)
        elif name in needed or has_none:
            raise _unusable(name, kinds[name], labels)
    variables = [Variable(name, found[name]) for name in names if name in found]
    return Found(variables, seen.rows, tuple(joined), kinds)


def _for_any_number(states: tuple[Label, ...]) -> tuple[Label, ...]:
    """States that are numbers get a bin each, so that a value not seen so far finds the nearest."""
    numbers = [number for state in states if (number := label_number(state)) is not None]
    if len({*numbers}) < len(states) or {*numbers} == {0, 1} or numbers != sorted(numbers):
        return states
    with suppress(ModelError):  # a label such as "5%" is no plain number
        return Bins(edges_between(np.array(numbers)), states, seen=(numbers[0], numbers[-1]))
    return states


def _unusable(name: str, kind: Kind, labels: Labels) -> DataError:
    if kind is Kind.EMPTY:
        return never_observed(name)
    return DataError(
        f"Column {name!r} looks like {kind.value}: it has at least {len(labels.uses):,} different "
        f"values, such as {listing([*labels.uses][:3])}. If these really are its states, "
        "declare them. Otherwise choose another column."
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
