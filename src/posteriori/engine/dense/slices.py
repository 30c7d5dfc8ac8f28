"""Runs a plan slice by slice, here or on an executor, and adds the exact parts up."""

import math
from collections.abc import Iterable
from contextlib import closing
from functools import partial

import numpy as np

from posteriori import parallel
from posteriori.arrays import Floats
from posteriori.engine.costs import ARRAY_SLOWDOWN, ARRAY_STEP_SECONDS
from posteriori.engine.dense.contraction import Answer, Question, contract
from posteriori.engine.dense.layout import Layout
from posteriori.engine.dense.passes import forward
from posteriori.engine.limits import Limits
from posteriori.engine.planning.plans import ContractionPlan, check_work

_BRIEF_SECONDS = 1e-3  # far within the default limits, and checking those would show
_CHUNK_SECONDS = 0.25  # short slices are sent together
_IN_FLIGHT = 256


def run_plan(plan: ContractionPlan, question: Question, limits: Limits) -> Answer:
    if limits.are_default and plan.cost.seconds < _BRIEF_SECONDS and not plan.sliced:
        return contract(plan.problem, plan.layout(), question, parallel.cores())
    check_work([plan], limits)
    steps = plan.cost.steps * plan.slices
    forward.expect(ARRAY_SLOWDOWN * plan.seconds + ARRAY_STEP_SECONDS * steps)
    layout = plan.layout()
    if not plan.sliced:
        with limits.busy(plan.seconds):
            return contract(plan.problem, layout, question, parallel.cores())

    threads = 1 if limits.executor else parallel.cores()  # an executor has its own workers
    run = partial(_run_chunk, plan, layout, question, threads, forward.is_due)
    length = math.ceil(min(_CHUNK_SECONDS / plan.cost.seconds, plan.slices / 8))
    chunks = (range(at, min(at + length, plan.slices)) for at in range(0, plan.slices, length))
    # In a fixed order, so that the sum does not depend on who finishes first.
    answers = parallel.bounded_map(limits.executor, run, chunks, _IN_FLIGHT)
    with closing(answers):
        parts = limits.tracked(answers, math.ceil(plan.slices / length), plan.seconds)
        return _total(parts, question, plan.slices)


def _run_chunk(
    plan: ContractionPlan,
    layout: Layout,
    question: Question,
    threads: int,
    compiled: bool,
    chunk: range,
) -> Answer:
    if compiled:  # this may be another process
        forward.expect(math.inf)
    problem, variables = plan.problem, np.array(plan.sliced)

    def run(number: int) -> Answer:
        positions = np.array(np.unravel_index(number, problem.domain.sizes[variables]))
        domain = problem.domain.fixing(problem.factors, variables, positions)
        own = question._replace(seed=(*question.seed, 1, number))
        return contract(problem._replace(domain=domain), layout, own, threads)

    return _total(map(run, chunk), question, chunk.start)


def _total(parts: Iterable[Answer], question: Question, seed: int) -> Answer:
    """Each part counts in proportion to its weight."""
    add_logs = np.maximum if question.maximised else np.logaddexp
    rng = np.random.default_rng((*question.seed, 2, seed))

    def mixed(one: Floats, other: Floats, log_shares: Floats) -> Floats:
        if question.logs:
            return np.asarray(add_logs(one + log_shares[0], other + log_shares[1]))
        return one * math.exp(log_shares[0]) + other * math.exp(log_shares[1])

    total = Answer(-math.inf)
    for part in parts:
        if min(total.log_weight, part.log_weight) == -math.inf:
            total = max(total, part, key=lambda answer: answer.log_weight)
            continue
        log_weight = float(add_logs(total.log_weight, part.log_weight))
        log_shares = np.array([total.log_weight, part.log_weight]) - log_weight
        is_better = part.log_weight > total.log_weight
        chance = is_better if question.maximised else math.exp(log_shares[1])
        replaced = rng.random(question.draws) < chance
        total.states[replaced] = part.states[replaced]
        marginals = mixed(total.marginals, part.marginals, log_shares)
        entries = mixed(total.entries, part.entries, log_shares)
        total = Answer(log_weight, marginals, entries, total.states)
    return total
