"""Finds the best policies: stage by stage from the last, with a search where memory is limited."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Flags, Floats, Ints
from posteriori.decisions.diagram import Diagram, Policies, aligned, flattened
from posteriori.decisions.expectation import Part, expected
from posteriori.decisions.stages import Schedule, Stage, schedule
from posteriori.errors import TooLarge

TIE = 1e-11
"""Expected utilities whose relative difference is no more than this are equal, but for rounding."""


class Choice(NamedTuple):
    scope: list[int]
    utilities: Floats  # expected, of those that the decision affects; shape (options, *scope)
    chosen: Ints  # shape (*scope)


class Solution(NamedTuple):
    value: Floats  # the expected utility, with an axis if the diagram has versions
    choices: dict[int, Choice]
    is_searched: bool = False  # whether each choice holds only given the other policies
    is_optimal: bool = True

    @property
    def policies(self) -> Policies:
        return {decision: (c.scope, c.chosen) for decision, c in self.choices.items()}


def solved(diagram: Diagram) -> Solution:
    plan = schedule(diagram)
    if not plan.searched:
        return _rolled_back(diagram, plan.stages)
    if plan.is_exact:
        tried = _each_strategy(diagram, plan)
        start, rest = max(tried, key=lambda pair: float(f"{pair[1].value:.11e}"))  # the first tie
    else:
        start = {d: (seen, np.zeros(diagram.shape(seen), int)) for d, seen in plan.searched.items()}
        rest = _rolled_back(diagram.at_random(start), plan.stages)
    return _improved(diagram, {**start, **rest.policies})._replace(is_optimal=plan.is_exact)


def optimum(diagram: Diagram) -> Floats:
    """The best expected utility, for a question that a local optimum would answer wrongly."""
    plan = schedule(diagram)
    if not plan.is_exact:
        raise TooLarge(
            "This question compares optimal strategies, and with limited memory there are too "
            "many to try. Let the decisions remember, or give some of them as findings."
        )
    values = (solution.value for _, solution in _each_strategy(diagram, plan))
    return functools.reduce(np.maximum, values)


def least_stake(diagram: Diagram) -> float:
    """The smallest utility but zero. Near zero, rounding is judged against it."""
    sizes = abs(flattened(diagram.utilities))
    return float(sizes.min(where=sizes > 0, initial=sizes.max(initial=0)))


def are_best(utilities: Floats, stake: float) -> Flags:
    """Whether each option, along the first axis, is as good as any."""
    top = utilities.max(axis=0)
    return np.asarray(utilities >= top - TIE * (abs(top) + stake))


def _rolled_back(diagram: Diagram, stages: Sequence[Stage]) -> Solution:
    utilities, choices, stake = dict(diagram.utilities), {}, least_stake(diagram)
    for decision, scope, tables, affected in stages:
        given = scope if decision is None else [decision, *scope]
        own = expected(Part.of(diagram, tables), [utilities.pop(u) for u in affected], given)
        if decision is not None:
            choices[decision] = Choice(scope, own, are_best(own, stake).argmax(axis=0))
            utilities[~decision] = scope, own.max(axis=0)
    return Solution(own, choices)


def _each_strategy(diagram: Diagram, plan: Schedule) -> Iterator[tuple[Policies, Solution]]:
    """Each way to take the searched decisions, with the best way to take the rest."""

    def policies(decision: int, scope: list[int]) -> list[tuple[list[int], Ints]]:
        shape = diagram.shape(scope)
        every = itertools.product(range(diagram.sizes[decision]), repeat=math.prod(shape))
        return [(scope, np.reshape(chosen, shape)) for chosen in every]

    for combination in itertools.product(*itertools.starmap(policies, plan.searched.items())):
        fixed = dict(zip(plan.searched, combination, strict=True))
        yield fixed, _rolled_back(diagram.following(fixed), plan.stages)


def _improved(diagram: Diagram, start: Policies) -> Solution:
    """Single policy updating: each in turn becomes the best reply to the rest, until all are."""
    policies, choices, stake, settled = dict(start), {}, least_stake(diagram), 0
    diagram = diagram._replace(decisions={d: policies[d][0] for d in diagram.decisions})
    for decision in itertools.cycle([*diagram.decisions][::-1]):
        scope, old = policies.pop(decision)
        reply = solved(diagram.following(policies))
        own, axes = reply.choices[decision], [decision, *scope]
        utilities = aligned(([decision, *own.scope], own.utilities), axes)
        utilities = np.broadcast_to(utilities, diagram.shape(axes))
        best = are_best(utilities, stake)
        stays = np.take_along_axis(best, old[None], axis=0)[0]
        policies[decision] = scope, (chosen := np.where(stays, old, best.argmax(axis=0)))
        choices[decision] = Choice(list(scope), utilities, chosen)
        settled = settled + 1 if stays.all() else 1
        if settled == len(policies):
            break
    return Solution(reply.value, choices, is_searched=True)
