"""Splits a question about many variables of a network into several, where that is much cheaper.

An unobserved effect links its causes only for its own marginal. A network with many such effects
can be far too wide as a whole, although each is easy beside the findings alone.
"""

import math

import numpy as np

from posteriori.arrays import Ints
from posteriori.engine.costs import PLAIN_SLOWDOWN, overhead
from posteriori.engine.dense.contraction import Answer, Question
from posteriori.engine.dense.slices import run_plan
from posteriori.engine.limits import PATIENCE_SECONDS, Limits
from posteriori.engine.planning.planner import Start
from posteriori.engine.planning.plans import ContractionPlan, check_work
from posteriori.engine.planning.pruning import relevant_tables

GAIN = 4
"""Parts must be this much cheaper, since a search would have improved the whole as well."""

_SMALLEST_WHOLE = 20  # times the fixed cost of a question


def split(whole: Start, thorough: bool) -> list[Start]:
    """Parts that each hold the findings' ancestors, and together every table of the whole.

    Unless `thorough`, each part is charged what planning it takes in plain Python.
    """
    problem, slowdown = whole.problem, 1 if thorough else PLAIN_SLOWDOWN
    factors, count = problem.factors, len(problem.found)

    def seconds(part: Start) -> float:
        planning = slowdown * overhead(len(part.tables))
        return planning + part.best.cost.seconds if part.best else math.inf

    shortest = _SMALLEST_WHOLE * slowdown * overhead(len(whole.tables))
    if not factors.directed or seconds(whole) < shortest:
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
    least = seconds(part_for(sinks[:1]))
    parts: list[Start] = []
    waiting, budget = np.array_split(sinks, 2), min(seconds(whole) / GAIN, 10 * PATIENCE_SECONDS)
    while waiting and len(waiting) * least < budget:
        group = waiting.pop()
        part = part_for(group)
        if len(group) > 1 and seconds(part) > 2 * GAIN * least:
            waiting += np.array_split(group, 2)
        elif seconds(part) < budget:
            parts.append(part)
            budget -= seconds(part)
        else:
            return [whole]
    return [whole] if waiting else parts


def run_parts(plans: list[ContractionPlan], limits: Limits) -> Answer:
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
