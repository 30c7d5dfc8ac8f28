"""What holds with each finding retracted in turn, from a few reverse passes.

The weight is linear in each finding factor, so the sum of a factor's adjoints is the weight
without that finding (Darwiche, 2003). The price is that no observed axis can be sliced away.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from posteriori.arrays import Flags, Floats
from posteriori.engine.costs import ARRAY_LOG_SECONDS, ARRAY_STEP_SECONDS, overhead
from posteriori.engine.dense.arithmetic import LOG_SUM
from posteriori.engine.dense.array_passes import ArrayPasses
from posteriori.engine.dense.contraction import start_run
from posteriori.engine.dense.large_steps import CompiledPasses
from posteriori.engine.dense.layout import Layout, lay_out, nodes_above
from posteriori.engine.dense.passes import forward
from posteriori.engine.factors import Evidence
from posteriori.engine.limits import Limits
from posteriori.engine.planning.planner import Start
from posteriori.engine.planning.pruning import relevant_tables
from posteriori.engine.problem import Problem, Product

FINDINGS_PER_STATE = 24
"""With fewer, a question for each finding is as quick as planning these passes."""

_PRODUCT_SECONDS = 3 * ARRAY_LOG_SECONDS  # forward, and back to both operands


def retractions(problem: Problem, target: int, limits: Limits) -> Floats | None:
    """P(target given every finding but that of v), shape (variables, states).

    Only the rows of variables with a finding mean anything. It is None where a question for each
    finding would be quicker, or these passes would break the limits. The findings are possible.
    """
    product, states = problem.product, problem.product.whole.sizes.item(target)
    asked = problem.found | (product.variables == target)
    if (log_adjoints := _reverse_pass(problem, asked, states, limits)) is None:
        return None
    logs, weights = _finding_logs(problem), np.empty((len(asked), states))
    is_target = product.owner == target
    for state, slot in enumerate(np.flatnonzero(is_target)):
        held = np.where(is_target, -math.inf, logs)
        held[slot] = logs[slot]
        adjoints = log_adjoints(held)
        weights[:, state] = np.logaddexp.reduceat(adjoints, product.first_slots)
        weights[target, state] = adjoints[slot]
    weights = np.exp(weights - weights.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def log_chances(product: Product, evidence: Evidence, limits: Limits) -> Floats | None:
    """Log P(the finding of v), alone and given the others, shape (variables, 2), or None."""
    problem = product.given(evidence)
    if (log_adjoints := _reverse_pass(problem, problem.found, 1, limits)) is None:
        return None
    logs = _finding_logs(problem)
    total = partial(np.logaddexp.reduceat, indices=product.first_slots)
    adjoints = np.column_stack([log_adjoints(np.zeros(len(logs))), log_adjoints(logs)])
    chances = total(adjoints + logs[:, None]) - total(adjoints)
    for variable, own in evidence.soft.items():
        chances[variable] += own.max()  # which the problem took out
    return np.asarray(chances)


def _reverse_pass(
    problem: Problem, asked: Flags, passes: int, limits: Limits
) -> Callable[[Floats], Floats] | None:
    """From the slots' log weights to their log adjoints, if so many passes are worth while."""
    product, findings = problem.product, np.count_nonzero(problem.found)
    if findings < FINDINGS_PER_STATE * passes:
        return None
    tables = relevant_tables(problem.factors, asked)
    unsliced = Start.of(problem._replace(domain=product.whole, weighted=asked), tables)
    if not (unsliced.best and unsliced.fits(limits)):
        return None
    tree, cost = unsliced.best
    seconds, each = passes * cost.products * _PRODUCT_SECONDS, overhead(len(tables))
    is_slower = seconds > findings * each and seconds > findings * Start.of(problem, tables).seconds
    if is_slower or cost.bytes > limits.memory_for(cost.bytes):
        return None
    forward.expect(seconds + passes * cost.steps * ARRAY_STEP_SECONDS)
    layout = lay_out(tree, product.whole.sizes)
    return lambda logs: _log_adjoints(unsliced.problem._replace(log_weights=logs.copy()), layout)


def _finding_logs(problem: Problem) -> Floats:
    """The log weight of each slot, with the hard findings among them."""
    owner = problem.product.owner
    logs = problem.in_logs()[1][: len(owner)].copy()
    logs[(problem.found & ~problem.weighted)[owner]] = -math.inf
    logs[problem.fixed_slots()] = 0
    return logs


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
