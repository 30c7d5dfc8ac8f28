"""Splits a question about many variables of a network into several, where that is much cheaper.

An unobserved effect links its causes only for its own marginal. A network with many such effects
can be far too wide as a whole, although each is easy beside the findings alone.
"""

import math

import numpy as np

from posteriori.arrays import Ints
from posteriori.engine import jit
from posteriori.engine.dense.contraction import Answer, Question
from posteriori.engine.dense.slices import run_plan
from posteriori.engine.limits import PATIENCE_SECONDS, Limits
from posteriori.engine.planning.planner import Start, overhead
from posteriori.engine.planning.plans import Plan, check_work
from posteriori.engine.planning.pruning import relevant_tables
from posteriori.engine.problem import Problem

GAIN = 4
"""Parts must be this much cheaper, since a search would have improved the whole as well."""

_SMALLEST_WHOLE = 20  # times the fixed cost of a question
_PLAIN_SLOWNESS = 15


def split(problem: Problem, whole: Start) -> list[Start]:
    """Parts that each hold the findings' ancestors, and together every table of the whole."""
    factors, count = problem.factors, len(problem.found)
    if not factors.directed or _seconds(whole) < _SMALLEST_WHOLE * _overhead(whole):
        return [whole]
    is_sink = np.zeros(count, dtype=bool)
    is_sink[whole.tables - count] = True
    for table in whole.tables.tolist():
        is_sink[factors.scope(table - count)[:-1]] = False
    sinks = np.flatnonzero(is_sink & ~problem.found)
    if len(sinks) < 2:
        return [whole]

    def part_for(variables: Ints) -> Start:
        asked = problem.found.copy()
        asked[variables] = True
        return Start.of(problem, relevant_tables(factors, asked))

    # A part costs about as much as one sink at the least, so halving stops near that.
    least = _seconds(part_for(sinks[:1]))
    parts: list[Start] = []
    waiting, budget = np.array_split(sinks, 2), min(_seconds(whole) / GAIN, 10 * PATIENCE_SECONDS)
    while waiting and len(waiting) * least < budget:
        group = waiting.pop()
        part = part_for(group)
        if len(group) > 1 and _seconds(part) > 2 * GAIN * least:
            waiting += np.array_split(group, 2)
        elif _seconds(part) < budget:
            parts.append(part)
            budget -= _seconds(part)
        else:
            return [whole]
    return [whole] if waiting else parts


def _overhead(part: Start) -> float:
    return overhead(len(part.tables)) * (1 if jit.active else _PLAIN_SLOWNESS)


def _seconds(part: Start) -> float:
    return _overhead(part) + part.best.cost.seconds if part.best else math.inf


def run_parts(plans: list[Plan], limits: Limits) -> Answer:
    """The marginals of every variable that some part has the table of."""
    check_work(plans, limits)
    factors = plans[0].problem.factors
    marginals, count = np.zeros(factors.slots), len(factors.sizes)
    for plan in plans:
        inputs = plan.tree.inputs
        answer = run_plan(plan, Question(inputs[inputs >= count] - count), limits)
        if answer.log_weight == -math.inf:
            break
        marginals = np.maximum(marginals, answer.marginals)  # each part has the answer, or zeros
    return answer._replace(marginals=marginals)
