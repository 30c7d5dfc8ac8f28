"""Decisions under draws of the uncertain tables. As versions, one solve serves them all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from posteriori.arrays import Floats, Seed
from posteriori.decisions.diagram import Policies, Versions, diagram_of, logs_of
from posteriori.decisions.expectation import COPIES
from posteriori.decisions.rollback import are_best, least_stake, optimum, solved
from posteriori.decisions.situation import Situation
from posteriori.display.lettering import amount
from posteriori.model.graph import with_ancestors
from posteriori.model.utility import Utility
from posteriori.queries.intervals import checked_draws, tails_of
from posteriori.queries.ranking import Ranking
from posteriori.variables import Label


class TableValue(NamedTuple):
    name: str
    value: float  # the gain in expected utility from knowing its table exactly
    error: float  # the standard error that the draws leave in that

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


@dataclass(frozen=True, repr=False)
class TableValues(Ranking[TableValue]):
    """The table that is most worth more data is first. `together` is for knowing them all."""

    together: float
    draws: int

    _NOUN, _HEADING, _ALIGN = "tables", ("table", "value", "standard error"), "<>>"

    def caption(self) -> str:
        together = f"all together: {amount(self.together)}; {self.draws:,} draws"
        return f"What knowing each table exactly would be worth ({together})"

    def _cells(self, row: TableValue) -> Sequence[object]:
        return row.name, amount(row.value), f"{row.error:.2g}"

    def _summary(self) -> dict[str, Any]:
        return {"together": self.together, "draws": self.draws}


def best_by_option(situation: Situation, name: str, versions: Versions) -> Floats:
    """The best expected utility after each option, shape (options, versions)."""
    after = [situation.given({name: option}) for option in situation.model.variable(name).states]
    return np.array([optimum(diagram_of(each, versions)).ravel() for each in after])


def chance_best(situation: Situation, name: str, draws: int, rng: Seed) -> dict[Label, float]:
    values = best_by_option(situation, name, _drawn_tables(situation, draws, rng))
    best = are_best(values, least_stake(diagram_of(situation)))
    shares = (best / best.sum(axis=0)).mean(axis=1)
    return dict(zip(situation.model.variable(name).states, shares.tolist(), strict=True))


def intervals(
    situation: Situation, name: str, level: float, draws: int, rng: Seed
) -> dict[Label, tuple[float, float]]:
    ends, versions = tails_of(level), _drawn_tables(situation, draws, rng)

    def interval(option: Label) -> tuple[float, float]:
        after = situation.given({name: option})
        policies = solved(diagram_of(after)).policies
        values = optimum(diagram_of(after, versions).following(policies))
        low, high = np.quantile(values, ends).tolist()
        return low, high

    return {option: interval(option) for option in situation.model.variable(name).states}


def value_of_learning(
    situation: Situation, policies: Policies, draws: int, rng: Seed
) -> TableValues:
    """The mean regret of today's policies. With the same draws on both sides, none is negative."""
    versions, model = _drawn_tables(situation, draws, rng), situation.model

    def regrets(known: Versions) -> Floats:
        diagram = diagram_of(situation, known)
        values = [optimum(each) for each in (diagram, diagram.following(policies))]
        return np.where(are_best(np.array(values), stake)[1], 0, values[0] - values[1])

    stake, rows = least_stake(diagram_of(situation)), []
    for owner in dict.fromkeys([model.owners[number] for number in versions]):
        own = regrets({n: stack for n, stack in versions.items() if model.owners[n] == owner})
        error = float(own.std(ddof=1)) / math.sqrt(draws)
        rows.append(TableValue(model.variables[owner].name, float(own.mean()), error))
    rows.sort(key=lambda row: -row.value)
    return TableValues(tuple(rows), float(regrets(versions).mean()), draws)


def _drawn_tables(situation: Situation, draws: int, rng: Seed) -> Versions:
    """Draws given the findings, of each uncertain table above a utility or a finding.

    The case is completed once for each draw and added to the counts, which makes the draw exact.
    """
    model, draws, generator = situation.model, checked_draws(draws), np.random.default_rng(rng)
    ends = [n for n, node in enumerate(model.nodes) if isinstance(node, Utility)]
    users: dict[int, list[int]] = {}
    for number in with_ancestors(model.directed("").parents, ends + model.each(situation.findings)):
        if model.nodes[number].is_uncertain:
            users.setdefault(model.owners[number], []).append(number)
    entries = sum(model.solver.factors.table(n).size for own in users.values() for n in own)
    situation.limits.check_memory(8.0 * COPIES * entries * draws, "That many draws")
    completed = {}
    if situation.findings and users:
        seen = situation.case()
        states = seen.drawn_states(draws, int(generator.integers(2**63)))
        completed = dict(zip(seen.model.numbers, states, strict=False))
    versions: dict[int, Floats] = {}
    for numbers in users.values():
        if numbers[0] in model.linear:  # these do not learn from the one case
            intercept, slopes, sd = model.linear[numbers[0]].drawn_forms(draws, generator)
            versions[numbers[0]] = np.dstack([intercept, slopes, sd])
            continue
        node, names = model.nodes[numbers[0]], [model.variables[n].name for n in numbers]
        families = [(*model.nodes[n].parents, name) for n, name in zip(numbers, names, strict=True)]
        cases = [[completed[v] for v in family] for family in families if family[-1] in completed]
        whole = (slice(None),) * len(families[0])
        stack = node.drawn(draws, whole, cases, situation.findings.get(names[0]), generator)
        versions |= dict.fromkeys(numbers, stack if node.states else logs_of(stack))
    return versions
