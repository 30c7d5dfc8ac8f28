"""The order in which to inspect or replace suspect parts, to find a fault at the least cost.

For a single fault, the best order is that of chance over cost. In general the problem is NP-hard,
so a few parts are ordered by dynamic programming, and more by that rule after each step.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from posteriori.compilation.compiled import Names
from posteriori.errors import DataError
from posteriori.inference.case import Case
from posteriori.model.findings import SoftFinding
from posteriori.printing.text import probability
from posteriori.queries.next_tests import checked_costs
from posteriori.queries.ranking import Ranking
from posteriori.variables import Label, as_name

Faults = Names | Mapping[str, Label]
Costs = Mapping[str, float]

_MOST_SEARCHED = 4096  # joint states of the parts: twelve parts with two states each


@dataclass(frozen=True)
class RepairStep:
    """What to do to one part, if no earlier step has found a fault."""

    name: str
    action: str  # "inspect", and replace it only if it is faulty; or "replace" it unseen
    cost: float  # of that action
    probability: float  # P(this part is faulty given the findings and that the earlier are sound)
    found: float  # P(this step or an earlier one finds a fault given the findings)

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True, repr=False)
class RepairPlan(Ranking[RepairStep]):
    """Steps to take in order, until one finds a fault.

    Attributes
    ----------
    expected_cost
        That of the steps taken, and of replacing the faulty part where that has a price.
    further_faults
        The expected number of faults that the plan leaves, since it ends at the first.
    optimal
        Whether no other plan can cost less. If not, the order is a heuristic.
    """

    expected_cost: float
    further_faults: float
    optimal: bool

    _NOUN, _ALIGN = "steps", "<<>>>"
    _HEADING = ("action", "part", "cost", "faulty", "found by then")

    def caption(self) -> str:
        order = "" if self.optimal else ", in a heuristic order"
        return f"Expected cost {self.expected_cost:,.6g} until a fault is found{order}"

    def _cells(self, row: RepairStep) -> Sequence[object]:
        chances = probability(row.probability), probability(row.found)
        return row.action, row.name, f"{row.cost:g}", *chances

    def _summary(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "rows"}


class _Part(NamedTuple):
    name: str
    healthy: Label
    inspection: float | None
    replacement: float | None

    def action(self, chance: float) -> tuple[float, float, str]:
        """The better action at this chance of a fault: its expected cost, its price, its name."""
        actions = []
        if self.inspection:
            expected = self.inspection + chance * (self.replacement or 0)
            actions.append((expected, self.inspection, "inspect"))
        if self.replacement:
            actions.append((self.replacement, self.replacement, "replace"))
        return min(actions)


def healthy_states(case: Case, faults: Faults) -> dict[str, Label]:
    """The state of each part that means no fault: as given, or its likeliest before any finding."""
    model, prior = case.model, case.without(*case.findings)
    parts = [model.variables[number] for number in model.each(faults, discrete=True)]
    if isinstance(faults, Mapping):
        stated = {as_name(name): label for name, label in faults.items()}
        return {part.name: part.states[part.index(stated[part.name])] for part in parts}
    return {part.name: part.states[prior[part.name].array.argmax()] for part in parts}


def fault_chance(belief: Mapping[Label, float], healthy: Label) -> float:
    """A sum, since one minus the chance of health would lose a rare fault."""
    others = sum(p for label, p in belief.items() if label != healthy)
    return min(others, 1.0) if belief[healthy] else 1.0


def repair_plan(case: Case, faults: Faults, costs: Costs, replacements: Costs | None) -> RepairPlan:
    parts = _parts(case, faults, costs, {} if replacements is None else replacements)
    chances = _suspects(case, parts)
    expected_faults = sum(chances.values())
    is_small = math.prod(case.model.variable(part.name).size for part in chances) <= _MOST_SEARCHED
    order = _best_order(case, list(chances)) if is_small else ()
    has_choices = any(part.inspection and part.replacement for part in chances)

    steps: list[RepairStep] = []
    reached, found, expected_cost = 1.0, 0.0, 0.0
    while chances:
        part = next(part for part in order if part in chances) if order else _greedy(chances)
        chance = chances.pop(part)
        expected, price, action = part.action(chance)
        expected_cost += reached * expected
        found = 1.0 if chance == 1 else min(found + reached * chance, 1.0)
        steps.append(RepairStep(part.name, action, price, chance, found))
        if not (sound := case[part.name][part.healthy]):
            break
        reached, case = reached * sound, case.given({part.name: part.healthy})
        chances = _suspects(case, list(chances))

    is_single = math.isclose(expected_faults, found, rel_tol=1e-12)
    further = 0.0 if is_single else expected_faults - found
    optimal = is_small or (is_single and not has_choices)
    return RepairPlan(tuple(steps), expected_cost, further, optimal)


def _parts(case: Case, faults: Faults, costs: Costs, replacements: Costs) -> list[_Part]:
    """The parts whose state has not been seen."""
    prices = [checked_costs(case.model, own) for own in (costs, replacements)]
    if not (healthy := healthy_states(case, faults)):
        raise DataError("A repair plan needs one or more parts that may be at fault.")
    seen = {name for name, own in case.findings.items() if not isinstance(own, SoftFinding)}
    parts = [
        _Part(name, state, *[own.get(case.model.number(name)) for own in prices])
        for name, state in healthy.items()
        if name not in seen
    ]
    for part in parts:
        if not (part.inspection or part.replacement):
            raise DataError(
                f"{part.name!r} may be at fault, but has no cost. Say what it costs to inspect or "
                "to replace, or leave it out of the faults."
            )
    return parts


def _suspects(case: Case, parts: Sequence[_Part]) -> dict[_Part, float]:
    """The parts that can be faulty, with the chance of that."""
    chances = {part: fault_chance(case[part.name], part.healthy) for part in parts}
    return {part: chance for part, chance in chances.items() if chance}


def _greedy(chances: Mapping[_Part, float]) -> _Part:
    """The part with the most chance for its price. Ties keep the order they came in."""
    return max(chances, key=lambda p: float(f"{chances[p] / p.action(chances[p])[1]:.13e}"))


def _best_order(case: Case, parts: Sequence[_Part]) -> tuple[_Part, ...]:
    """What is best next depends on which parts have proved sound, and not on their order."""
    if len(parts) < 2:
        return tuple(parts)
    either, sound, faulty = range(3)
    table = case.joint_array([case.model.number(part.name) for part in parts])
    for part in parts:  # each axis in turn comes to hold those three events
        is_sound = np.array([label == part.healthy for label in case[part.name]], float)
        table = np.tensordot(table, [np.ones_like(is_sound), is_sound, 1 - is_sound], (0, 1))

    @cache
    def best(known: tuple[int, ...]) -> tuple[float, tuple[_Part, ...]]:
        plans, reached = [], table.item(known)
        for i, part in enumerate(parts):
            before, after = known[:i], known[i + 1 :]
            if known[i] == either and (found := table.item(*before, faulty, *after)):
                cost, rest = best((*before, sound, *after))
                plans.append((reached * part.action(found / reached)[0] + cost, (part, *rest)))
        return min(plans, key=lambda plan: float(f"{plan[0]:.13e}"), default=(0.0, ()))

    return best((either,) * len(parts))[1]
