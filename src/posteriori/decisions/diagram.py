"""An influence diagram in numbers and arrays, with the findings entered."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.compilation.compiled import CompiledModel
from posteriori.decisions.situation import Situation
from posteriori.engine.factors import Factor
from posteriori.engine.limits import Limits
from posteriori.errors import DataError
from posteriori.model.decision import Decision, decision_order, information, one_hot
from posteriori.model.findings import Findings, SoftFinding
from posteriori.model.graph import children_of, with_ancestors
from posteriori.model.utility import Utility

Policies = Mapping[int, tuple[Sequence[int], Ints]]
"""For each of some decisions, what it looks at and the option that it takes in each case."""

Versions = Mapping[int, Floats]
"""Stacks, along a first axis, by variable: of its table, a utility's values, a measurement's log
likelihood, or a learnt number's intercept, slopes and sd, side by side."""


class Diagram(NamedTuple):
    """Each key is a node of its graph. A variable whose state is given is in no scope."""

    sizes: list[int]
    chances: dict[int, Factor]  # P(variable given the rest of the scope), the variable last
    likelihoods: dict[int, Factor]  # log P(a finding given the scope)
    utilities: dict[int, Factor]
    decisions: Mapping[int, Sequence[int]]  # the open ones in order, and what each sees
    remembers: bool  # whether each also knows the earlier ones, and what they saw
    versions: tuple[int, ...]  # a variable that all know, which picks a version of the numbers
    limits: Limits

    def shape(self, variables: Iterable[int]) -> list[int]:
        return [self.sizes[variable] for variable in variables]

    def following(self, policies: Policies) -> "Diagram":
        """With a chance node in place of each of these decisions."""
        tables = {
            d: ((*scope, d), one_hot(chosen, self.sizes[d]))
            for d, (scope, chosen) in policies.items()
        }
        still_open = {d: seen for d, seen in self.decisions.items() if d not in policies}
        return self._replace(chances=self.chances | tables, decisions=still_open)

    def at_random(self, decisions: Iterable[int]) -> "Diagram":
        """With these decisions taken by lot."""
        tables = {d: ((d,), np.full(self.sizes[d], 1 / self.sizes[d])) for d in decisions}
        still_open = {d: seen for d, seen in self.decisions.items() if d not in tables}
        return self._replace(chances=self.chances | tables, decisions=still_open)


def diagram_of(situation: Situation, versions: Versions = MappingProxyType({})) -> Diagram:
    model, given = situation.model, _given_states(situation.model, situation.findings)
    tables, parents = model.conditionals()[0], model.directed("A decision").parents
    sizes = [table.shape[-1] for _, table in tables]
    version = (len(sizes),) if versions else ()
    sizes += [len(stack) for stack in list(versions.values())[:1]]
    new_node = itertools.count(len(sizes)).__next__

    def entered(scope: Sequence[int], table: Floats, stack: Floats | None = None) -> Factor:
        if stack is not None:
            scope, table = (*version, *scope), stack.reshape(-1, *table.shape)
        if given.keys().isdisjoint(scope):
            return scope, table
        cut = tuple([given.get(variable, slice(None)) for variable in scope])
        return [variable for variable in scope if variable not in given], np.asarray(table[cut])

    chances, likelihoods, utilities = (dict[int, Factor]() for _ in range(3))
    for over, logs, stack in _soft_findings(situation, versions) if situation.findings else ():
        likelihoods[new_node()] = entered(over, logs, stack)
    for number, (node, conditional) in enumerate(itertools.zip_longest(model.nodes, tables)):
        if isinstance(node, Utility):
            groups = parents[number][: node.values.ndim]
            utilities[number] = entered(groups, node.values, versions.get(number))
            for name, slope in node.slopes.items():
                scope, table = _linear_term(situation, name, (groups, slope))
                utilities[new_node()] = entered(scope, table)
        elif number not in model.numeric and not isinstance(node, Decision):
            scope, table = entered(conditional[0], conditional[1], versions.get(number))
            if number in given:
                likelihoods[number] = scope, logs_of(table)
            else:
                chances[number] = scope, table
    decisions, remembers = _open_decisions(model, situation.findings, given)
    decisions = {d: [*version, *seen] for d, seen in decisions.items()}
    factors = chances, likelihoods, utilities
    diagram = Diagram(sizes, *factors, decisions, remembers, version, situation.limits)
    return diagram.at_random(version)


def aligned(factor: Factor, axes: Sequence[int]) -> Floats:
    """The table with these axes, of length 1 where it has no such variable."""
    scope, table = factor
    places, shape = [axes.index(variable) for variable in scope], [1] * len(axes)
    for place, size in zip(places, table.shape, strict=True):
        shape[place] = size
    return table.transpose(sorted(range(len(places)), key=places.__getitem__)).reshape(shape)


def flattened(factors: Mapping[int, Factor]) -> Floats:
    return np.concatenate([[], *[table for _, table in factors.values()]], axis=None)


def logs_of(table: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(table))


def _soft_findings(
    situation: Situation, versions: Versions
) -> Iterator[tuple[list[int], Floats, Floats | None]]:
    """The scope, log likelihood and versions of each finding that is not one state."""
    case = situation.case()
    model, whole = case.model, situation.renumbered(case, range(len(case.model.variables)))
    case.log_evidence  # noqa: B018, refuses impossible findings
    own = {part: versions[number] for part, number in enumerate(whole) if number in versions}
    stacks = {part: stack for part, stack in own.items() if part in model.measured}
    forms = {v: (s[..., 0], s[..., 1:-1], s[..., -1]) for v, s in own.items() if v in model.linear}
    if case.numbers and forms:
        stacks |= case.numbers.drawn_densities(forms, len(next(iter(own.values()))))
    for finding, logs in case.evidence.soft.items():
        scope = model.solver.factors.factor_scope(finding).tolist()
        scope = [variable for variable in scope if variable not in model.numeric]
        table = logs.reshape([model.variables[variable].size for variable in scope])
        yield [whole[variable] for variable in scope], table, stacks.get(finding)


def _linear_term(situation: Situation, name: str, slope: Factor) -> Factor:
    """The slope times the mean of a number, given the findings and the states that bear on it."""
    case = situation.case(name)
    assert case.numbers is not None
    if np.isnan(value := case.numbers.known[case.model.number(name), 0]):
        over, means, _, _ = case.numbers.components(case.model.number(name))
        shape = [case.model.variables[variable].size for variable in over]
        mean: Factor = situation.renumbered(case, over), means.reshape(shape)
    else:
        mean = (), np.array(value)
    scope = list(dict.fromkeys([*slope[0], *mean[0]]))
    return scope, np.asarray(aligned(slope, scope) * aligned(mean, scope))


def _given_states(model: CompiledModel, findings: Findings) -> dict[int, int]:
    """The position of each state that is given, once the findings are seen to fit the stage."""
    given = {}
    for name, finding in findings.items():
        node = model.nodes[number := model.number(name)]
        if isinstance(node, Utility):
            raise DataError(f"{name!r} is a utility, which takes no finding. Give its parents.")
        if isinstance(node, Decision) and isinstance(finding, SoftFinding):
            raise DataError(f"The decision {name!r} takes one of its options, not {finding!r}.")
        if node.states and not isinstance(finding, SoftFinding):
            given[number] = model.variables[number].index(finding)
    if not findings:
        return given
    parents = model.directed("").parents
    causes = [
        () if isinstance(n, Decision) else p for n, p in zip(model.nodes, parents, strict=True)
    ]
    for number in with_ancestors(causes, model.each(findings)):
        if isinstance(model.nodes[number], Decision) and number not in given:
            effects = set(with_ancestors(children_of(causes), [number]))
            name = next(name for name in findings if model.number(name) in effects)
            decision = model.variables[number].name
            raise DataError(
                f"{name!r} depends on the decision {decision!r}, which is not yet taken. Give the "
                f"option taken for {decision!r} as a finding too, or retract {name!r}."
            )
    return given


def _open_decisions(
    model: CompiledModel, findings: Findings, given: Mapping[int, int]
) -> tuple[dict[int, list[int]], bool]:
    """What each has yet to see, and whether they all remember."""
    network = model.directed("A decision")
    remembers = all(node.remembers for node in model.nodes if isinstance(node, Decision))
    if remembers:  # listing the whole past for each would take quadratic time
        sees = {d: network.parents[d] for d in decision_order(network)}
    else:
        sees = {
            model.number(d): tuple(model.each(s)) for d, s in information(network.nodes).items()
        }
    decisions, unused = {}, list[int]()
    for decision, seen in sees.items():
        unused = [*unused, *seen] if remembers else list(seen)
        if decision in given:
            continue
        for number in unused:
            if number in model.numeric and (name := model.variables[number].name) not in findings:
                raise DataError(
                    f"The decision {model.variables[decision].name!r} sees the number {name!r}, "
                    "and a policy cannot list every number. Give its value as a finding, or cut "
                    "it into po.Bins."
                )
        decisions[decision] = [v for v in unused if v not in given and v not in model.numeric]
        unused = []
    return decisions, remembers
