"""What findings leave for a sampler to draw, and the orders in which it might be drawn."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Ints
from posteriori.engine.factors import Factors
from posteriori.engine.jit import packed
from posteriori.engine.planning.ordering import least_fill
from posteriori.engine.planning.pruning import consistent, relevant_tables
from posteriori.engine.problem import Problem


class ReducedProblem(NamedTuple):
    """Factors reduced by the findings. A variable is free unless it has one state left."""

    logs: Factors  # a finding factor is minus infinity where a slot is known to be impossible
    fixed: Ints  # the one state of each variable, or -1 if it is free
    scopes: dict[int, frozenset[int]]  # the free variables of each factor that bears on a finding
    sweep: list[int]  # those variables, children first
    barren: list[int]  # the free variables that no finding descends from, children first
    log_scale: float  # the factors that have no free variable


def reduced_problem(problem: Problem, parents_first: Sequence[int]) -> ReducedProblem:
    """Fix each variable that the findings and the zeros leave one state, and prune the rest."""
    product, factors = problem.product, problem.factors
    domain = consistent(factors, np.flatnonzero(product.has_zeros), problem.domain)
    listed = product.whole.states < domain.sizes[product.owner]
    possible = product.is_likelihood[product.owner]
    possible[(product.first_slots[product.owner] + domain.states)[listed]] = True
    logs, log_weights = problem.in_logs()
    logs = logs._replace(values=logs.values.copy())
    logs.values[: factors.slots] = np.where(possible, log_weights[: factors.slots], -math.inf)
    fixed = np.where(domain.sizes == 1, domain.states[product.first_slots], -1)

    free = set(np.flatnonzero(fixed < 0).tolist())
    tables = relevant_tables(factors, problem.found)
    finding_factors = tables - len(fixed) if factors.directed else product.variables
    scopes, constants = {}, [problem.log_scale]
    for factor in np.append(finding_factors, tables).tolist():
        members = logs.scopes[logs.scope_start[factor] : logs.scope_start[factor + 1]]
        if scope := frozenset(free.intersection(members.tolist())):
            scopes[factor] = scope
        else:
            entry = np.ravel_multi_index(tuple(fixed[members]), logs.sizes[members])
            constants.append(logs.values[logs.value_start[factor] + entry])
    sweep = [v for v in reversed(parents_first) if v in free and v in scopes]
    barren = [v for v in reversed(parents_first) if v in free and v not in scopes]
    return ReducedProblem(logs, fixed, scopes, sweep, barren, math.fsum(constants))


def elimination_orders(reduced: ReducedProblem) -> list[list[int]]:
    """Elimination orders to try. Variables are drawn in the reverse order.

    The least fill-in needs the fewest splits. The sweep follows the arcs, and so suffers least
    from splits that are far from the findings.
    """
    logs, ones = reduced.logs, np.ones(len(reduced.fixed))
    sizes = np.where(reduced.fixed < 0, logs.sizes, 1)
    factors = packed([*reduced.scopes])
    positions = least_fill(logs, factors, sizes, ones, ones, 0.01).tolist()
    if not positions:
        return [reduced.sweep]
    return [sorted(reduced.sweep, key=positions.__getitem__), reduced.sweep]
