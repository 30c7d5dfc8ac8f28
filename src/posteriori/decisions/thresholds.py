"""How far one probability or utility must move to change a decision.

Later decisions adapt as it moves, so the comparison is only piecewise linear. A grid of versions
brackets the first change, and finer grids close in on it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from posteriori.arrays import Floats
from posteriori.compilation.compiled import CompiledModel, Names
from posteriori.decisions.diagram import Versions, diagram_of
from posteriori.decisions.rollback import are_best, least_stake
from posteriori.decisions.situation import Situation
from posteriori.decisions.stages import schedule
from posteriori.decisions.uncertainty import best_by_option
from posteriori.display.lettering import amount
from posteriori.errors import TooLarge
from posteriori.model.node import Node
from posteriori.model.noisy import NoisyOr
from posteriori.model.utility import Utility
from posteriori.queries.ranking import Ranking
from posteriori.variables import Label

MOST_NUMBERS = 1000
"""Each takes a few solves of its own."""

_STEPS = np.linspace(0, 1, 129)
_ROUNDS = 5
_EDGE = 1e-12  # a probability stays this far from 0 and 1, where the findings may be impossible


class Threshold(NamedTuple):
    variable: str
    given: dict[str, Label]  # the states of its parents
    state: Label | None  # none for a utility
    value: float
    threshold: float
    then: Label  # the option that is best beyond it
    distance: float  # for a utility, as a share of the range of the total utility

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


@dataclass(frozen=True, repr=False)
class Thresholds(Ranking[Threshold]):
    """Where each number alone would change the decision, the nearest first."""

    name: str
    best: Label

    _NOUN, _HEADING, _ALIGN = "thresholds", ("number", "now", "threshold", "then"), "<>><"

    def caption(self) -> str:
        return f"How far one number must move for {self.name}={self.best} to be best no more"

    def _cells(self, row: Threshold) -> Sequence[object]:
        given = ", ".join(f"{name}={label}" for name, label in row.given.items())
        number = f"P({row.variable}={row.state}{' | ' * bool(given)}{given})"
        number = f"{row.variable}({given})" if row.state is None else number
        return number, amount(row.value), amount(row.threshold), row.then

    def _summary(self) -> dict[str, Any]:
        return {"name": self.name, "best": self.best}


class _Number(NamedTuple):
    place: tuple[str, dict[str, Label], Label | None]
    value: float
    versions: Callable[[Floats], Versions]  # of the tables that it enters, at other values


def thresholds(situation: Situation, name: str, best: Label, among: Names | None) -> Thresholds:
    model, diagram = situation.model, diagram_of(situation)
    options, stake = model.variable(name).states, least_stake(diagram)
    stages = schedule(diagram).stages
    bearing = {node for stage in stages for node in stage.tables + stage.utilities}
    asked = range(len(model.nodes)) if among is None else model.each(among)
    numbers = [each for node in asked if node in bearing for each in _numbers(model, node)]
    if len(numbers) > MOST_NUMBERS:
        raise TooLarge(
            f"{len(numbers):,} numbers bear on {name!r}, and at most {MOST_NUMBERS:,} are varied. "
            "Name the variables to look among."
        )
    span = sum(float(np.ptp(table)) for _, table in diagram.utilities.values()) or 1.0

    def first_change(number: _Number, points: Floats) -> tuple[float, Label] | None:
        change = None
        for _ in range(_ROUNDS + 1):
            values = best_by_option(situation, name, number.versions(points))
            lost = np.flatnonzero(~are_best(values, stake)[model.variable(name).index(best)])
            if not len(lost):
                break
            before, after = points[max(lost[0] - 1, 0)], points[lost[0]]
            change = float(f"{after:.10g}"), options[values[:, lost[0]].argmax()]
            points = before + (after - before) * _STEPS
        return change

    rows = []
    for number in numbers:
        is_utility = number.place[2] is None
        moves = [end - number.value for end in (_EDGE, 1 - _EDGE)]
        steps = np.sinh(15 * _STEPS) if is_utility else _STEPS  # out to a million times the range
        for move in (-span, span) if is_utility else moves:
            if change := first_change(number, number.value + move * steps):
                distance = abs(change[0] - number.value) / (span if is_utility else 1)
                rows.append(Threshold(*number.place, number.value, *change, distance))
    rows.sort(key=lambda row: round(row.distance, 9))
    return Thresholds(tuple(rows), name, best)


def _numbers(model: CompiledModel, number: int) -> Iterator[_Number]:
    """A utility's values, or the probabilities that are neither 0 nor 1 and are not shared."""
    node, name = model.nodes[number], model.variables[number].name

    def labels(parents: Sequence[str], at: Sequence[int]) -> dict[str, Label]:
        return {p: model.variable(p).states[i] for p, i in zip(parents, at, strict=True)}

    if isinstance(node, Utility):
        for at, value in np.ndenumerate(node.values):
            place = name, labels(node.discrete_parents, at), None
            yield _Number(place, float(value), partial(_utility_at, number, node.values, at))
    for block in node.parameter_blocks() if node.shared is None else ():
        for *row, state in np.argwhere((block.rows > 0) & (block.rows < 1)).tolist():
            given, own = labels(block.parents, row), block.rows[*row]
            if len(own) > 2 or state == _effect(node):  # the other only mirrors it
                versions = partial(_probability_at, model, number, given, own, state)
                yield _Number((name, given, node.states[state]), float(own[state]), versions)


def _utility_at(number: int, values: Floats, at: tuple[int, ...], points: Floats) -> Versions:
    stack = np.repeat(values[None], len(points), axis=0)
    stack.T[at[::-1]] = points
    return {number: stack}


def _probability_at(
    model: CompiledModel, number: int, given: Any, row: Floats, state: int, points: Floats
) -> Versions:
    """The rest of the row is scaled in proportion. Each table of a node is linear in a row."""
    variable, parents = model.variables[number], model.directed("").parents[number]
    is_own = np.arange(len(row)) == state
    ends = []
    for end in np.where(is_own, 0, row) / row[~is_own].sum(), is_own.astype(float):
        node = model.nodes[number]
        node = node.with_row(
            variable, given, end[_effect(node)] if isinstance(node, NoisyOr) else end
        )
        node = node.bound(variable, [model.variables[parent] for parent in parents])
        helpers = iter(model.derived(_helpers).get(number, ()))
        ends.append(node.conditionals(number, parents, helpers.__next__))
    return {
        scope[-1]: np.multiply.outer(1 - points, low) + np.multiply.outer(points, high)
        for (scope, low), (_, high) in zip(*ends, strict=True)
    }


def _effect(node: Node) -> int:
    """Of two states, the one whose probability is quoted."""
    return int(isinstance(node, NoisyOr) and not node.descending)


def _helpers(model: CompiledModel) -> dict[int, list[int]]:
    return model.conditionals()[1]
