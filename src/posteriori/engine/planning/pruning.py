"""Shrinking a problem before it is planned: tables that cannot matter, states that cannot hold."""

import numpy as np

from posteriori.arrays import Flags, Ints
from posteriori.engine.costs import PLAIN_ENTRY_SECONDS
from posteriori.engine.factors import Domain, Factors
from posteriori.engine.jit import Kernel, ints, packed, patient


@patient(0.5)
@Kernel
def relevant_tables(factors: Factors, asked: Flags) -> Ints:
    """The factors that bear on the asked variables: in a network, the tables of their ancestors.

    Every other table sums to one. Those beyond the network's own are always kept.
    """
    count, scope_start, scopes = len(factors.sizes), factors.scope_start, factors.scopes
    reached = ints(count)
    found = [v for v in range(count) if asked[v]]
    for variable in found:
        reached[variable] = 1
    while found and factors.directed:
        table = count + found.pop()
        for j in range(scope_start[table], scope_start[table + 1]):
            if not reached[scopes[j]]:
                reached[scopes[j]] = 1
                found.append(scopes[j])
    tables = range(len(scope_start) - 1 - count)
    return packed([count + t for t in tables if not factors.directed or t >= count or reached[t]])


@patient(0.5)
@Kernel
def with_findings(factors: Factors, tables: Ints, sizes: Ints, weighted: Flags) -> Ints:
    """The tables, and the finding factors that must join them.

    A step sums out what its two operands share, so a variable in one table only needs its vector.
    A likelihood joins its own table even with no finding, since its marginal is read from it.
    """
    start, scopes, first_slots = factors.scope_start, factors.scopes, factors.value_start
    uses, joins = ints(len(sizes)), ints(len(sizes))
    for table in tables:
        for j in range(start[table], start[table + 1]):
            uses[scopes[j]] += 1
    for v in range(len(sizes)):
        is_likelihood = first_slots[v + 1] - first_slots[v] > factors.sizes[v]
        if is_likelihood and (weighted[v] or uses[v] > 0 or not factors.directed):
            joins[v] = 1
            for j in range(start[v], start[v + 1]):
                uses[scopes[j]] += 1
    inputs = [
        v for v in range(len(sizes)) if weighted[v] or joins[v] or (uses[v] == 1 and sizes[v] > 1)
    ]
    for table in tables:
        inputs.append(table)
    return packed(inputs)


def consistent(factors: Factors, tables: Ints, domain: Domain) -> Domain:
    """Drop each state that some table allows only with zeros, until none is left to drop.

    Where a variable would have no state left, it keeps one, and the contraction finds zero.
    """
    narrowed = Domain(domain.sizes.copy(), domain.states.copy())
    _drop_unsupported.expect(PLAIN_ENTRY_SECONDS * np.diff(factors.value_start)[tables].sum())
    _drop_unsupported(factors, tables, narrowed)
    return narrowed


@patient(1)
@Kernel
def _drop_unsupported(factors: Factors, tables: Ints, domain: Domain) -> None:
    sizes, states, first_slot = domain.sizes, domain.states, factors.value_start
    supported = ints(len(states))  # stamped with the visit that found support
    changed_at = ints(len(sizes))
    visited_at = ints(len(tables))
    position = ints(64)
    visit, settled = 0, False
    for sweep in range(8):  # later sweeps find little, and a long chain would need thousands
        if settled:
            break
        settled = True
        for i in range(len(tables)):
            at = len(tables) - 1 - i if sweep % 2 else i
            table = tables[at]
            scope = factors.scopes[factors.scope_start[table] : factors.scope_start[table + 1]]
            stale = sweep == 0
            for variable in scope:
                stale |= changed_at[variable] > visited_at[at]
            if not stale or not len(scope):
                continue
            visit += 1
            visited_at[at] = visit
            unsupported, last = 0, scope[-1]
            for axis in range(len(scope)):
                position[axis] = 0
                unsupported += sizes[scope[axis]]
            axis = 0
            while unsupported and axis >= 0:
                row = 0
                for axis in range(len(scope) - 1):
                    state = states[first_slot[scope[axis]] + position[axis]]
                    row = (row + state) * factors.sizes[scope[axis + 1]]
                possible = False
                for slot in range(first_slot[last], first_slot[last] + sizes[last]):
                    if factors.values[first_slot[table] + row + states[slot]] > 0:
                        possible = True
                        unsupported -= supported[slot] != visit
                        supported[slot] = visit
                for axis in range(len(scope) - 1 if possible else 0):
                    slot = first_slot[scope[axis]] + position[axis]
                    unsupported -= supported[slot] != visit
                    supported[slot] = visit
                axis = len(scope) - 2
                while axis >= 0 and position[axis] == sizes[scope[axis]] - 1:
                    position[axis] = 0
                    axis -= 1
                position[axis] += 1
            for variable in scope:
                kept = 0
                for slot in range(first_slot[variable], first_slot[variable] + sizes[variable]):
                    if supported[slot] == visit:
                        states[first_slot[variable] + kept] = states[slot]
                        kept += 1
                if max(kept, 1) < sizes[variable]:
                    sizes[variable], changed_at[variable], settled = max(kept, 1), visit, False
