"""Factors with findings applied: the states that remain, and their weights."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Flags, Floats, Ints
from posteriori.engine.factors import Domain, Evidence, Factors
from posteriori.engine.soft_findings import to_weights


class Product:
    """Factors, with what every question about them can share. `tables` numbers them as factors."""

    def __init__(self, factors: Factors) -> None:
        self.factors, count, slot_counts = factors, len(factors.sizes), factors.slot_counts
        self.variables, self.tables = np.arange(count), np.arange(count, count + factors.tables)
        self.owner = self.variables.repeat(slot_counts)  # the variable of each slot
        self.first_slots = factors.value_start[:count]
        self.whole = Domain(factors.sizes, np.arange(factors.slots) - self.first_slots[self.owner])
        self.is_likelihood: Flags = slot_counts > factors.sizes
        self.likelihoods = self.is_likelihood.nonzero()[0]
        self.fixed_sizes = 1 - self.is_likelihood  # a likelihood variable is never fixed
        self.most_states = int(factors.sizes.max())

    @cached_property
    def logs(self) -> Factors:
        with np.errstate(divide="ignore"):
            return self.factors._replace(values=np.log(self.factors.values))

    @cached_property
    def has_zeros(self) -> Flags:
        """For each factor."""
        values, starts = self.factors.values, self.factors.value_start[:-1]
        return np.asarray(np.minimum.reduceat(values, starts) == 0)

    def normalised(self, marginals: Floats, variables: Ints) -> Floats:
        """Rounding must not leave a certain state of these short of 1, nor any above it."""
        if not len(marginals):
            return marginals
        if len(variables) == 1:
            starts, variable = self.factors.value_start, variables.item()
            own = marginals[starts.item(variable) : starts.item(variable + 1)]
            own /= np.add.reduce(own)
            return marginals
        sums = np.add.reduceat(marginals, self.first_slots)
        sums[sums == 0] = 1
        return marginals / sums[self.owner]

    def both(self, one: Evidence, other: Evidence) -> Evidence:
        """The evidence that both hold."""
        slots = {int(self.owner[slot]): slot for slot in one.slot_list}
        soft = dict(one.soft)
        for variable, logs in other.soft.items():
            soft[variable] = soft[variable] + logs if variable in soft else logs
        for slot in other.slot_list:
            variable = int(self.owner[slot])
            if slots.setdefault(variable, slot) != slot:
                soft[variable] = np.full(self.factors.sizes[variable], -math.inf)
        for variable in slots.keys() & soft.keys():
            is_observed = np.arange(len(soft[variable])) == self.whole.states[slots.pop(variable)]
            soft[variable] = np.where(is_observed, soft[variable], -math.inf)
        return Evidence.of([*slots.values()], soft)

    def given(self, evidence: Evidence) -> "Problem":
        sizes, states = self.whole.sizes.copy(), self.whole.states.copy()
        slots = evidence.slots
        observed = self.owner[slots]
        sizes[observed] = 1
        states[self.first_slots[observed]] = self.whole.states[slots]
        found, weighted = np.zeros(len(sizes), bool), np.zeros(len(sizes), bool)
        found[observed] = True
        problem = Problem(self, Domain(sizes, states), found, weighted, self.factors.values)
        if not evidence.soft:
            return problem

        weights, log_weights = np.ones(len(self.owner)), np.zeros(len(self.owner))
        log_scale, needs_logs = 0.0, False
        for variable, logs in evidence.soft.items():
            first, possible = self.first_slots[variable], np.flatnonzero(logs > -math.inf)
            own = slice(first, first + len(logs))
            found[variable] = weighted[variable] = True
            weights[own] = logs
            top, is_safe = to_weights(weights[own])
            log_scale, needs_logs = log_scale + top, needs_logs or not is_safe
            log_weights[own] = logs - top if len(possible) else logs
            if len(possible) and not self.is_likelihood[variable]:
                sizes[variable], states[first : first + len(possible)] = len(possible), possible
        return Problem(*problem[:4], weights, log_weights, log_scale, needs_logs)


class Problem(NamedTuple):
    """Hard findings narrow the domain. Soft ones weight the slots, and narrow it by their zeros."""

    product: Product
    domain: Domain
    found: Flags  # the variables with a finding
    weighted: Flags  # those with a soft one
    weights: Floats  # by slot, each variable's largest at one
    log_weights: Floats | None = None  # the same, if there is a soft finding
    log_scale: float = 0.0  # what was taken out of them
    needs_logs: bool = False  # whether they span more than plain numbers can multiply

    @property
    def factors(self) -> Factors:
        return self.product.factors

    def among_ties(self, is_best: Flags) -> tuple["Problem", Ints]:
        """With only the slots of best states left, and the tables that choose among those.

        There are none if no factor links two variables with a choice, as any choice is then best.
        """
        product, factors = self.product, self.factors
        is_best = np.where(product.is_likelihood[product.owner], product.whole.states == 0, is_best)
        sizes = np.add.reduceat(is_best, product.first_slots)
        states = product.whole.states[np.lexsort((~is_best, product.owner))]
        choices = np.diff(np.append(0, (sizes > 1)[factors.scopes].cumsum())[factors.scope_start])
        bears = (choices > 0) & (choices.max() > 1)  # for each factor
        weighted = self.weighted & bears[product.variables]
        problem = self._replace(domain=Domain(sizes, states), weighted=weighted)
        return problem, product.tables[bears[product.tables]]

    def in_logs(self) -> tuple[Factors, Floats]:
        logs = self.product.logs
        return logs, logs.values if self.log_weights is None else self.log_weights

    def fixed_slots(self) -> Ints:
        """The one state of each variable that has no other left."""
        is_fixed = self.domain.sizes == self.product.fixed_sizes
        first_slots = self.product.first_slots[is_fixed]
        return np.asarray(first_slots + self.domain.states[first_slots])
