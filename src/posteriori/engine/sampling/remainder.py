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


class Remainder(NamedTuple):
    """A variable is free unless it has one state left."""

    logs: Factors  # a finding vector is minus infinity where a state is known to be impossible
    fixed: Ints  # the one state of each variable, or -1 if it is free
    scopes: dict[int, frozenset[int]]  # the free variables of each factor that bears on a finding
    sweep: list[int]  # those variables, children first
    barren: list[int]  # the free variables that no finding descends from, children first
    log_scale: float  # the factors that have no free variable


def remainder_of(problem: Problem, parents_first: Sequence[int]) -> Remainder:
    product, factors = problem.product, problem.factors
    domain = consistent(factors, np.flatnonzero(product.has_zeros), problem.domain)
    listed = product.whole.states < domain.sizes[product.owner]
    possible = (product.first_slots[product.owner] + domain.states)[listed]
    logs, log_weights = problem.in_logs()
    logs = logs._replace(values=logs.values.copy())
    logs.values[: factors.slots] = -math.inf
    logs.values[possible] = log_weights[possible]
    fixed = np.where(domain.sizes == 1, domain.states[product.first_slots], -1)

    count, free = len(fixed), set(np.flatnonzero(fixed < 0).tolist())
    tables = (relevant_tables.compiled(factors, problem.found) - count).tolist()
    scopes = {
        v: frozenset([v]) for v in (tables if factors.directed else range(count)) if v in free
    }
    constants = [problem.log_scale, *logs.values[(product.first_slots + fixed)[fixed >= 0]]]
    for table in tables:
        members = factors.scope(table)
        if scope := frozenset(free.intersection(members.tolist())):
            scopes[count + table] = scope
        else:
            constants.append(logs.table(table)[tuple(fixed[members])])
    sweep = [v for v in reversed(parents_first) if v in scopes]
    barren = [v for v in reversed(parents_first) if v in free and v not in scopes]
    return Remainder(logs, fixed, scopes, sweep, barren, math.fsum(constants))


def orders(remainder: Remainder) -> list[list[int]]:
    """Orders of summing; drawing runs the other way.

    The least fill-in needs the fewest splits. The sweep follows the arcs, and so suffers least
    from splits that are far from the findings.
    """
    logs, ones = remainder.logs, np.ones(len(remainder.fixed))
    sizes = np.where(remainder.fixed < 0, logs.sizes, 1)
    turns = least_fill.compiled(logs, packed([*remainder.scopes]), sizes, ones, ones, 0.01).tolist()
    if not turns:
        return [remainder.sweep]
    return [sorted(remainder.sweep, key=turns.__getitem__), remainder.sweep]
