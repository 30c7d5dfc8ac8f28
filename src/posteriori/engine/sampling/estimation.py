"""Importance sampling: tries proposals on a few samples, and draws from the best on every core."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from posteriori import parallel
from posteriori.arrays import Floats
from posteriori.engine.limits import Limits
from posteriori.engine.problem import Problem
from posteriori.engine.sampling.importance import Tally, batch_size, tally
from posteriori.engine.sampling.join_graph import join_graph
from posteriori.engine.sampling.propagation import Proposal, proposal
from posteriori.engine.sampling.remainder import Remainder, orders, remainder_of
from posteriori.errors import TooFewSamples

LEAST_EFFECTIVE = 100

_CLUSTER_CELLS = (2**5, 2**8, 2**11, 2**14, 2**17, 2**20)
_FREE_CELLS = 2**18  # a proposal this small takes no time to speak of
_MOST_CELLS = 2**23
_CELL_BYTES = 48  # with its messages, and the best proposal so far beside it
_CELL_COST = 12  # in draws of one variable
_TRIAL_SAMPLES = 1000
_ROUND_BATCHES = 4  # for each core
_QUIET_DRAWS = 3e8  # about two seconds; a shorter run shows no progress


class Sampled(NamedTuple):
    """Where `log_weight` is minus infinity, the findings are surely impossible."""

    log_weight: float
    log_weight_error: float = 0.0
    marginals: Floats = np.zeros(0)  # by slot
    errors: Floats = np.zeros(0)
    effective: float = 0.0


def sampled(
    problem: Problem, parents_first: Sequence[int], samples: int, seed: int, limits: Limits
) -> Sampled:
    """The same seed gives the same result on any number of cores."""
    remainder = remainder_of(problem, parents_first)
    best = _best_proposal(remainder, samples, seed, limits)
    if remainder.log_scale + best.log_scale == -math.inf:
        return Sampled(-math.inf)
    is_long = samples * len(best.graph.variables) > _QUIET_DRAWS
    total = _tally(best, samples, (seed, 1), limits if is_long else Limits())
    _check(total)

    log_weight = remainder.log_scale + total.log_mean
    # What was never drawn may still exist: allow for two more of the samples that count most.
    unseen = 2 * total.moments[2] / total.moments[1] / total.moments[0]
    spread = math.sqrt(max(1 / total.effective - 1 / samples, 0))
    log_weight_error = (
        1e-12 * abs(log_weight) if best.graph.is_exact else math.hypot(spread, unseen)
    )
    marginals, errors = _marginals(problem, remainder, total, unseen)
    return Sampled(log_weight, log_weight_error, marginals, errors, total.effective)


def _best_proposal(remainder: Remainder, samples: int, seed: int, limits: Limits) -> Proposal:
    """Ever larger clusters, while they cost less than the samples that they could save."""
    room = min(_MOST_CELLS, limits.memory_for(_MOST_CELLS * _CELL_BYTES) / _CELL_BYTES)
    best, best_score, efficiency, budget = None, -math.inf, 0.0, math.inf
    ways = orders(remainder)
    for cells in _CLUSTER_CELLS:
        for order in ways.copy():
            graph = join_graph(remainder, order, cells, budget)
            if graph is None:
                ways.remove(order)
                continue
            limits.check_memory(graph.cell_start[-1] * _CELL_BYTES, "An estimate")
            for loopy in False, True:
                candidate = proposal(graph, loopy)
                if graph.is_exact or candidate.log_scale == -math.inf:
                    return candidate
                trial = _tally(candidate, _TRIAL_SAMPLES, (seed, 0), Limits())
                # Even weights are not enough: a proposal that misses a mode finds less weight.
                score = trial.log_mean + math.log(max(trial.effective, 1))
                if best is None or score >= best_score:
                    best, best_score, efficiency = candidate, score, trial.effective / trial.samples
        wasted = samples * len(remainder.fixed) * (1 / max(efficiency, 1e-9) - 1)
        budget = min(room, max(_FREE_CELLS, wasted / _CELL_COST))
    assert best is not None
    return best


def _tally(source: Proposal, samples: int, seed: tuple[int, ...], limits: Limits) -> Tally:
    """Each batch has a seed of its own, and the batches are added in order."""
    size, cores = min(batch_size(source), math.ceil(samples / 4)), parallel.cores()
    starts, step = range(0, samples, size), cores * _ROUND_BATCHES

    def share(own: range, part: int, parts: int) -> list[Tally]:
        run = own[len(own) * part // parts : len(own) * (part + 1) // parts]
        return [tally(source, min(size, samples - start), (*seed, start)) for start in run]

    def batches() -> Iterator[Tally]:
        for first in range(0, len(starts), step):
            for part in parallel.in_parallel(partial(share, starts[first : first + step]), cores):
                yield from part

    parts: Iterable[Tally] = limits.track(batches(), len(starts)) if limits.track else batches()
    return reduce(Tally.merged, parts)


def _marginals(
    problem: Problem, remainder: Remainder, total: Tally, unseen: float
) -> tuple[Floats, Floats]:
    """Each state's share of the weight, and the standard error of that ratio."""
    owner, first_slots = problem.product.owner, problem.product.first_slots
    weights, squares = total.sums.T
    is_free = remainder.fixed[owner] < 0
    is_possible = remainder.logs.values[: len(owner)] > -math.inf
    weights = np.where(is_free, weights, is_possible)
    shares = weights / np.add.reduceat(weights, first_slots)[owner]
    other_squares = np.maximum(total.moments[1] - squares, 0)
    variances = (squares * (1 - shares) ** 2 + other_squares * shares**2) / total.moments[0] ** 2
    return shares, np.where(is_free & is_possible, np.sqrt(variances + unseen**2), 0)


def _check(total: Tally) -> None:
    """Where the weights are too uneven to trust, their effective number still creeps up.

    So the bar rises with the samples, but more slowly than a sound effective number does.
    """
    needed = max(LEAST_EFFECTIVE, round(5 * math.sqrt(total.samples)))
    if not total.effective:
        raise TooFewSamples(
            f"None of the {total.samples:,} samples agrees with the findings, which may be "
            "impossible. Draw more samples, or retract a finding."
        )
    if round(total.effective) < needed:
        raise TooFewSamples(
            f"Of {total.samples:,} samples, only about {total.effective:,.0f} count, and "
            f"{needed:,} must. Draw more samples, or try for the exact answer with a higher "
            "work_limit."
        )
