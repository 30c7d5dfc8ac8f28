"""One variable's posterior with each finding retracted in turn, from a reverse pass for each state.

The weight is linear in each finding factor, so the sum of a factor's adjoints is the weight
without that finding (Darwiche, 2003). The price is that no observed axis can be sliced away.
"""

import math

import numpy as np

from posteriori.arrays import Floats
from posteriori.engine.costs import ARRAY_LOG_SECONDS, ARRAY_STEP_SECONDS, overhead
from posteriori.engine.dense.arithmetic import LOG_SUM
from posteriori.engine.dense.array_passes import ArrayPasses
from posteriori.engine.dense.contraction import start_run
from posteriori.engine.dense.large_steps import CompiledPasses
from posteriori.engine.dense.layout import Layout, lay_out, nodes_above
from posteriori.engine.dense.passes import forward
from posteriori.engine.limits import Limits
from posteriori.engine.planning.planner import Start
from posteriori.engine.planning.pruning import relevant_tables
from posteriori.engine.problem import Problem

FINDINGS_PER_STATE = 24
"""With fewer, a question for each finding is as quick as planning these passes."""

_PRODUCT_SECONDS = 3 * ARRAY_LOG_SECONDS  # forward, and back to both operands


def retractions(problem: Problem, target: int, limits: Limits) -> Floats | None:
    """P(target given every finding but that of v), shape (variables, states).

    Only the rows of variables with a finding mean anything. It is None where a question for each
    finding would be quicker, or these passes would break the limits. The findings are possible.
    """
    product, findings = problem.product, np.count_nonzero(problem.found)
    states = product.whole.sizes.item(target)
    if findings < FINDINGS_PER_STATE * states:
        return None
    asked = problem.found | (product.variables == target)
    tables = relevant_tables(problem.factors, asked)
    unsliced = Start.of(problem._replace(domain=product.whole, weighted=asked), tables)
    if not (unsliced.best and unsliced.fits(limits)):
        return None
    tree, cost = unsliced.best
    seconds, each = states * cost.products * _PRODUCT_SECONDS, overhead(len(tables))
    is_slower = seconds > findings * each and seconds > findings * Start.of(problem, tables).seconds
    if is_slower or cost.bytes > limits.memory_for(cost.bytes):
        return None

    logs = problem.in_logs()[1][: len(product.owner)].copy()
    logs[(problem.found & ~problem.weighted)[product.owner]] = -math.inf
    logs[problem.fixed_slots()] = 0
    forward.expect(seconds + states * cost.steps * ARRAY_STEP_SECONDS)
    layout, weights = lay_out(tree, product.whole.sizes), np.empty((len(asked), states))
    is_target = product.owner == target
    for state, slot in enumerate(np.flatnonzero(is_target)):
        held = np.where(is_target, -math.inf, logs)
        held[slot] = logs[slot]
        adjoints = _log_adjoints(unsliced.problem._replace(log_weights=held), layout)
        weights[:, state] = np.logaddexp.reduceat(adjoints, product.first_slots)
        weights[target, state] = adjoints[slot]
    weights = np.exp(weights - weights.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _log_adjoints(problem: Problem, layout: Layout) -> Floats:
    """By slot. In logs, since the derivative at a weight of zero has no bound."""
    run, nodes = start_run(problem, layout, LOG_SUM), len(layout.entries)
    passes = CompiledPasses(run, 1) if forward.is_due else ArrayPasses(run)
    passes.forward(0, nodes)
    # The reverse pass gives each input times its adjoint, so let it find ones.
    run.arena[layout.offset[-2]] = run.weights[:] = 0
    visited = nodes_above(layout, np.flatnonzero(layout.inputs < len(problem.found)))
    marginals, entries = np.zeros(len(run.weights)), np.zeros(len(problem.factors.values))
    passes.backward(0, nodes, visited, marginals, entries)
    has_one_state = (problem.domain.sizes == 1)[problem.product.owner]
    return np.where(has_one_state, marginals, entries[: len(marginals)])
