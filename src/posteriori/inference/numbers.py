"""The linear nodes under one set of findings: their likelihoods, and the mixtures they form."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.compilation.blocks import Patterns
from posteriori.compilation.compiled import CompiledModel, Scope
from posteriori.engine.dense.contraction import NOTHING
from posteriori.engine.factors import Evidence
from posteriori.engine.gaussian.rotations import Solution
from posteriori.engine.limits import Limits
from posteriori.model.findings import Findings, SoftFinding
from posteriori.model.graph import linked, with_ancestors
from posteriori.model.linear import LinearForm

_UNDERFLOW = 800.0  # in logs
_STEEP = 1e5  # a difference of logs beside which others lose digits
_MOST_OUTLINED = 2**16


class Components(NamedTuple):
    """A number on its own scale, given the findings and each joint state of `scope`."""

    scope: Scope
    means: Floats
    sds: Floats  # for Student's t, its scale
    df: Floats  # infinite for a normal


class _Density(NamedTuple):
    """Of a part, in each joint state of its scope."""

    logs: Floats
    masses: Ints

    def is_mild(self) -> bool:
        """Whether the solver can weigh its possible states as they are."""
        possible = self.logs > -math.inf
        return not possible.any() or bool(
            np.ptp(self.logs[possible]) < _STEEP and not np.ptp(self.masses[possible])
        )

    def ranked(self, gap: float) -> Floats:
        """The logs, less `gap` for each point mass short of the most."""
        most = int(self.masses[self.logs > -math.inf].max(initial=0))
        return self.logs - gap * (most - self.masses)


class Numbers:
    """Checks the findings at once, and solves only what is read.

    Attributes
    ----------
    model
        The model whose likelihoods have the scopes that these findings need.
    is_normal
        Whether the network has Gaussians alone.
    known
        Each variable's state or its number on its own scale, or NaN, in one column.
    """

    def __init__(self, model: CompiledModel, findings: Findings, limits: Limits) -> None:
        model = self._base = model.base
        self._findings, self._limits, patterns = findings, limits, model.derived(Patterns)
        self.system, self.known = patterns.system, patterns.nothing_known.copy()
        self.others: dict[str, Any] = {}  # the findings on what is not a linear node
        self._constant = 0.0
        self._solutions: dict[Scope, Solution] = {}
        known, plain = cast(Floats, self.known.data), patterns.plain  # quicker to index
        for name, finding in findings.items():
            if name in plain and isinstance(finding, float) and finding - finding == 0:
                known[plain[name], 0] = finding
                continue
            v = model.number(name)
            if v in self.system.fitted:
                x = np.array([model.numeric[v].checked(finding)])
                self._constant += self.system.scaled({v: x}, self.known).item()
            elif v in model.linear:
                self.known[v, 0] = model.numeric[v].checked(finding)
            else:
                self.others[name] = finding
                if v not in model.numeric and not isinstance(finding, SoftFinding):
                    self.known[v, 0] = model.variables[v].index(finding)
        if self.others:
            model.encode(self.others)  # checks them
        self.is_normal = patterns.only is not None
        self.blocks = patterns.only or patterns.blocks(
            frozenset(np.flatnonzero(self.known == self.known).tolist())
        )
        self.model = self.blocks.model

    def __reduce__(self) -> tuple[Any, ...]:
        return Numbers, (self._base, self._findings, replace(self._limits, executor=None))

    @cached_property
    def evidence(self) -> Evidence:
        """All the findings, for the solver of `model`."""
        self.blocks.evidence_cost.check(self._limits)
        densities = {scope: self._density(scope) for scope in self.blocks.parts}
        if all(own.is_mild() for own in densities.values()):
            return self._with({scope: own.logs for scope, own in densities.items()})
        return self._ranked(densities)

    def outline(self) -> tuple[CompiledModel, Evidence]:
        """Evidence that costs the solver what `evidence` would, unless that is large to hold."""
        if self.blocks.evidence_cost.components > _MOST_OUTLINED:
            return self._base, self._base.evidence(self.others)
        return self.model, self._with(
            {s: np.zeros(self.blocks.count(s)) for s in self.blocks.parts}
        )

    def components(self, v: int) -> Components:
        """Those of a hidden number."""
        scope, place = self.blocks.scopes[v], self.blocks.places[v]
        if self.blocks.is_predicted(v):
            self.blocks.cost(scope, self.system.members([])).check(self._limits)
            inputs = self.system.inputs(v, self.blocks.supposed(scope, self.known))
            return Components(scope, *self.system.nodes[v].student(*inputs))
        _, _, means, variances = self.solution(scope)
        normal = np.full(len(means), math.inf)
        return Components(scope, means[:, place], np.sqrt(variances[:, place]), normal)

    def solution(self, scope: Scope) -> Solution:
        """For all the hidden numbers whose beliefs have this scope."""
        if scope not in self._solutions:
            members = self.blocks.mixture(scope)
            self.blocks.cost(scope, members).check(self._limits)
            supposed = self.blocks.supposed(scope, self.known)
            self._solutions[scope] = self.system.solved(members, supposed)
        return self._solutions[scope]

    def host(self, v: int) -> list[int]:
        """The variable whose marginal weighs a number's components, if there is one."""
        scope = self.blocks.scopes.get(v, ())
        return [self.blocks.hosts[scope]] if scope in self.blocks.hosts else []

    def weights(self, scope: Scope, by_slot: Floats) -> Floats:
        """The posterior of a scope's joint states, from marginals that are right for its host."""
        if (host := self.blocks.hosts.get(scope)) is not None:
            return by_slot[self.model.first_slots[host] : self.model.first_slots[host + 1]]
        if not scope:
            return np.ones(1)
        joint = self.model.solver.joint(self.evidence, [*scope], self._limits, False)[1].ravel()
        return np.asarray(joint / joint.sum())

    def drawn_densities(self, forms: Mapping[int, LinearForm], draws: int) -> dict[int, Floats]:
        """By host, its log likelihood under each of these draws of some nodes' parameters.

        Each has the shape (draws, slots), and lacks a term that no state bears on.
        """
        system, drawn = self.system, {}
        for scope, members in self.blocks.parts.items():
            if scope:
                each, host = self.blocks.supposed(scope, self.known), self.blocks.hosts[scope]
                logs, own = np.tile(self.evidence.soft[host], (draws, 1)), set(members.forwards)
                if not own.isdisjoint(forms):
                    logs += system.solved_change(members, each, forms)
                for v in forms.keys() & self.blocks.predicted.get(scope, ()):
                    logs += system.predictive_change(v, each, forms[v])
                drawn[host] = logs
        return drawn

    def without_bearing_on(self, v: int) -> list[str]:
        """The findings on linear nodes that cannot change the belief about a variable.

        None where some sd is 0, for then they could still be impossible.
        """
        if not all(node.linear_form()[2].all() for node in self.system.nodes.values()):
            return []
        parents = self._base.directed("A number").parents
        found = {self._base.number(name): name for name in self._findings}
        families = with_ancestors(parents, [v, *found])
        reached = linked(parents, families, [v], {*np.flatnonzero(~np.isnan(self.known)).tolist()})
        near = [(child, *parents[child]) for child in families]
        bearing = {member for own in near if not reached.isdisjoint(own) for member in own}
        return [name for u, name in found.items() if u in self.system.nodes and u not in bearing]

    def _density(self, scope: Scope) -> _Density:
        supposed = self.blocks.supposed(scope, self.known)
        logs, masses, _, _ = self.system.solved(self.blocks.parts[scope], supposed)
        for v in self.blocks.predicted.get(scope, ()):
            logs += self.system.predictive_density(v, supposed)
        return _Density(logs, masses)

    def _with(self, densities: dict[Scope, Floats], more: float = 0.0) -> Evidence:
        hard, soft = self.model.encode(self.others)
        own = {host: densities[s] for s, host in self.blocks.hosts.items() if s in densities}
        spare = next(reversed(self.system.nodes))  # no host, if some block has no scope
        logs = own.get(spare, np.zeros(self.model.solver.factors.slot_counts[spare]))
        own[spare] = logs + (densities.get((), 0.0) + self._constant + more)
        return Evidence(hard, {**soft, **own})

    def _ranked(self, densities: dict[Scope, _Density], is_pruned: bool = False) -> Evidence:
        """A point mass outweighs any density, so only the states with most of them keep a weight.

        Each mass that a state lacks costs it more than all the other factors could make up. If the
        states that fit best prove impossible, they are dropped, so that the rest keep their digits.
        """
        solver, first = self.model.solver, self.model.first_slots
        plain = self._with({scope: own.logs for scope, own in densities.items()})
        finite = [logs[logs > -math.inf] for logs in plain.soft.values()]
        if not all(map(len, finite)):
            return plain
        least = solver.factors.values[solver.factors.values > 0].min()
        gap = _UNDERFLOW + 2 * (sum(map(np.ptp, finite)) - solver.factors.tables * math.log(least))
        ranked = {scope: own.ranked(gap) for scope, own in densities.items()}
        log_weight = solver.marginals(*self._with(ranked), self._limits, NOTHING)[0]
        if (shortfall := sum(map(np.max, finite)) - log_weight) == math.inf:
            return self._with(ranked)
        if shortfall < _STEEP or is_pruned:
            return self._with(ranked, gap * round(shortfall / gap))
        best, _, bests = solver.best(self._with(ranked), self._limits)
        is_idle = bests < best - _UNDERFLOW - 1e-12 * abs(best)
        for scope in densities.keys() - {()}:
            host = self.blocks.hosts[scope]
            densities[scope].logs[is_idle[first[host] : first[host + 1]]] = -math.inf
        return self._ranked(densities, is_pruned=True)


def encoded(
    model: CompiledModel, findings: Findings, limits: Limits
) -> tuple[CompiledModel, Evidence]:
    """Any findings as evidence, after the model that takes it."""
    if not model.linear:
        return model, model.evidence(findings)
    numbers = Numbers(model, findings, limits)
    return numbers.model, numbers.evidence
