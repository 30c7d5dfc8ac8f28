"""Runs one laid-out tree on one domain, and answers a question from it."""

import itertools
import math
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.engine.costs import ARRAY_LOG_SECONDS, PLAIN_DRAW_SECONDS
from posteriori.engine.dense.arithmetic import LOG_MAX, LOG_SUM, SUM
from posteriori.engine.dense.array_passes import ArrayPasses
from posteriori.engine.dense.large_steps import CompiledPasses
from posteriori.engine.dense.layout import Layout, nodes_above
from posteriori.engine.dense.moves import BLOCK
from posteriori.engine.dense.passes import Run, forward
from posteriori.engine.dense.tracing import trace
from posteriori.engine.problem import Problem

NOTHING: Ints = np.zeros(0, np.int64)
_NO_NUMBERS: Floats = np.zeros(0)
_UNIFORMS_AT_ONCE = 2**20


class Question(NamedTuple):
    """What is wanted beside the weight of the findings."""

    variables: Ints = NOTHING  # their marginals
    tables: Ints = NOTHING  # the posterior of each of their entries
    draws: int = 0  # complete states; with `maximised`, the best one
    seed: tuple[int, ...] = (0,)
    maximised: bool = False  # take the max in place of every sum
    logs: bool = False  # give posteriors as logs; with `maximised`, relative to the best state


class Answer(NamedTuple):
    """Where `log_weight` is minus infinity, the rest means nothing."""

    log_weight: float
    marginals: Floats = _NO_NUMBERS  # by slot
    entries: Floats = _NO_NUMBERS  # laid out as `factors.values`
    states: Ints = NOTHING  # shape (draws, variables)


def contract(problem: Problem, layout: Layout, question: Question, threads: int) -> Answer:
    """In plain sums where they are safe, and otherwise in logs."""
    if forward.is_due:
        return _contracted(problem, layout, question, threads)
    started = time.thread_time()
    answer = _contracted(problem, layout, question, threads)
    forward.charge(time.thread_time() - started)
    return answer


def _contracted(problem: Problem, layout: Layout, question: Question, threads: int) -> Answer:
    with np.errstate(over="ignore", invalid="ignore", under="ignore"):
        if not (question.logs or question.maximised or problem.needs_logs):
            answer = _attempt(problem, layout, question, threads, in_logs=False)
            if answer is not None:
                return answer
        if not forward.is_due:
            forward.expect(ARRAY_LOG_SECONDS * layout.steps[:, 2:].prod(axis=1).sum())
        answer = _attempt(problem, layout, question, threads, in_logs=True)
        assert answer is not None
        if question.logs:
            return answer
        return answer._replace(marginals=np.exp(answer.marginals), entries=np.exp(answer.entries))


def start_run(problem: Problem, layout: Layout, mode: int = SUM) -> Run:
    """Take the memory for a contraction."""
    factors, weights = (problem.factors, problem.weights) if mode == SUM else problem.in_logs()
    entries, largest = layout.offset.item(-1), layout.entries.item(layout.entries.argmax())
    memory = np.empty(entries + 2 * largest)
    arena, spare = memory[: entries + largest], memory[entries + largest :]
    longest_list = min(largest, BLOCK * problem.product.most_states)
    lists = np.empty(largest // BLOCK + longest_list + 2, np.int64)
    scales = np.ones(len(layout.entries))
    return Run(factors, problem.domain, layout, weights, mode, arena, scales, spare, lists)


def _attempt(
    problem: Problem, layout: Layout, question: Question, threads: int, in_logs: bool
) -> Answer | None:
    """None if plain sums would have lost something."""
    mode = LOG_MAX if question.maximised else LOG_SUM if in_logs else SUM
    run = start_run(problem, layout, mode)
    passes = CompiledPasses(run, threads) if forward.is_due else ArrayPasses(run)
    if not passes.forward(0, len(layout.entries)):
        return None
    root = run.arena.item(layout.offset.item(-2))
    if root == (-math.inf if in_logs else 0):
        return Answer(-math.inf)
    log_weight = root if in_logs else math.log(root) - float(np.add.reduce(np.log(run.scales)))
    states = _draw(run, question, _stages_backwards(layout, passes)) if question.draws else NOTHING
    answer = Answer(log_weight + problem.log_scale, states=states)
    if not len(question.variables) and not len(question.tables):
        return answer

    slots = problem.factors.slots
    never, certain = (-math.inf, 0.0) if in_logs else (0.0, 1.0)
    marginals = np.full(slots, never) if in_logs else np.zeros(slots)
    marginals[problem.fixed_slots()] = certain
    entries = np.full(len(run.factors.values), never) if len(question.tables) else _NO_NUMBERS
    wanted = layout.home[question.variables]
    if len(question.tables) or len(problem.product.likelihoods):
        is_asked = np.zeros(len(run.factors.value_start), bool)  # for each factor
        is_asked[question.variables] = problem.product.is_likelihood[question.variables]
        is_asked[question.tables + len(run.factors.sizes)] = True
        wanted = np.append(wanted, is_asked[layout.inputs].nonzero())
    run.arena[layout.offset[-2]] = -root if in_logs else 1 / root
    visited = nodes_above(layout, wanted)
    for first, end in _stages_backwards(layout, passes):
        passes.backward(first, end, visited, marginals, entries)
    # The derivative at an entry that is zero has no bound, and can overflow.
    if not in_logs and not math.isfinite(np.add.reduce(marginals) + np.add.reduce(entries)):
        return None
    return answer._replace(marginals=marginals, entries=entries)


def _stages_backwards(
    layout: Layout, passes: CompiledPasses | ArrayPasses
) -> Iterator[tuple[int, int]]:
    """The first and end node of each stage, the last stage first, with its nodes in place."""
    for first, end in reversed(list(itertools.pairwise(layout.stages.tolist()))):
        if len(layout.kept):
            gaps = np.diff(layout.kept[first:end], prepend=1, append=1).nonzero()[0] + first
            for gap_first, gap_end in gaps.reshape(-1, 2).tolist():
                passes.forward(gap_first, gap_end)
        yield first, end


def _draw(run: Run, question: Question, stages: Iterator[tuple[int, int]]) -> Ints:
    count, leaves = len(run.factors.sizes), len(run.layout.inputs)
    trace.expect(PLAIN_DRAW_SECONDS * question.draws * count)
    positions = np.zeros((question.draws, count), np.int64)  # among the states that are left
    rng = None if question.maximised else np.random.default_rng(question.seed)
    for first, end in stages:
        first_step, steps = max(first - leaves, 0), end - max(first, leaves)
        rows = _UNIFORMS_AT_ONCE // (steps + 1) + 1
        for row in range(0, question.draws, rows):
            block = positions[row : row + rows]
            shape = len(block), steps
            trace(run, first_step, steps, rng.random(shape) if rng else np.full(shape, 0.5), block)
    positions += run.factors.value_start[:count]
    return run.domain.states[positions]
