"""Chooses a proposal, draws from it on every core, and checks the result before it is given."""

import math
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from posteriori import parallel
from posteriori.arrays import Floats
from posteriori.engine import jit
from posteriori.engine.limits import Limits
from posteriori.engine.problem import Problem
from posteriori.engine.sampling.annealing import Chains, annealed
from posteriori.engine.sampling.beam import search
from posteriori.engine.sampling.importance import WeightSums, batch_size, draw_batch, log_weights_of
from posteriori.engine.sampling.join_graph import join_graph
from posteriori.engine.sampling.propagation import Proposal, proposal
from posteriori.engine.sampling.reduction import ReducedProblem, elimination_orders, reduced_problem
from posteriori.errors import TooFewSamples

LEAST_EFFECTIVE = 100

_CLUSTER_CELLS = (2**5, 2**8, 2**11, 2**14, 2**17, 2**20)
_FREE_CELLS = 2**18  # a proposal this small takes no time to speak of
_MOST_CELLS = 2**23
_CELL_BYTES = 48  # with its messages, and the best proposal so far beside it
_CELL_COST = 12  # in draws of one variable
_TRIAL_SAMPLES = 1000
_BEAMS = 32  # enough for their spread to be an error
_BEAM_VARIABLES = 300  # free ones; a beam's work grows with their square
_ROUND_BATCHES = 4  # for each core
_QUIET_DRAWS = 3e8  # about two seconds; a shorter run shows no progress


class Sampled(NamedTuple):
    """Estimates and standard errors. A `log_weight` of minus infinity means impossible findings."""

    log_weight: float
    log_weight_error: float = 0.0
    marginals: Floats = np.zeros(0)  # by slot
    errors: Floats = np.zeros(0)
    effective: float = 0.0  # how many exact draws would be worth as much

    def widened(self, missed: float) -> "Sampled":
        """The same estimates, with twice the probability that may be missing counted as error."""
        return self._replace(
            log_weight_error=math.hypot(self.log_weight_error, 2 * missed),
            errors=np.hypot(self.errors, 2 * missed),
            effective=self.effective / (1 + self.effective * (2 * missed) ** 2),
        )


def sampled(
    problem: Problem, parents_first: Sequence[int], samples: int, seed: int, limits: Limits
) -> Sampled:
    """Estimate every marginal, and the log of the total weight.

    Parameters
    ----------
    problem
        The factors, with the findings applied.
    parents_first
        Every variable, each after its parents.
    samples
        How many joint states to draw.
    seed
        The same seed gives the same result on any number of cores.
    limits
        The memory that a proposal may take, and how to show progress.

    Returns
    -------
    Sampled
        The estimates, with their standard errors.

    Raises
    ------
    TooFewSamples
        If the weights are too uneven, or every proposal that fits misses part of the posterior.
    TooLarge
        If not even the smallest proposal fits in memory.
    """
    jit.activate()
    reduced = reduced_problem(problem, parents_first)
    best = _best_proposal(reduced, samples, seed, limits)
    if reduced.log_scale + best.log_scale == -math.inf:
        return Sampled(-math.inf)
    is_long = samples * len(best.graph.variables) > _QUIET_DRAWS
    found = _summary(_draw_batches(best, samples, (seed, 1), limits if is_long else Limits()))
    if best.graph.is_exact:
        found = found._replace(log_weight_error=1e-12 * abs(reduced.log_scale + found.log_weight))
    else:
        found = _cross_checked(found, reduced, best, samples, seed)
    _check(found.effective, samples)

    product = problem.product
    is_free = ((reduced.fixed < 0) | product.is_likelihood)[product.owner]
    is_possible = reduced.logs.values[: len(is_free)] > -math.inf
    marginals = np.where(is_free, found.marginals, is_possible)
    return found._replace(
        log_weight=reduced.log_scale + found.log_weight,
        marginals=product.normalised(marginals, product.variables),
        errors=np.where(is_free & is_possible, found.errors, 0),
    )


def _cross_checked(
    drawn: Sampled, reduced: ReducedProblem, source: Proposal, samples: int, seed: int
) -> Sampled:
    """Count as error what annealing finds and the samples missed. If that is much, try beams."""
    enough = max(_least_effective(samples), drawn.effective / 2)
    for effort in 1, 4:  # among few chains, one that chances on a rare state looks like a mode
        chains = annealed(reduced, effort, (seed, 2, effort))
        log_shares = log_weights_of(source, chains.states) - drawn.log_weight - math.log(samples)
        found = drawn.widened(chains.missed(log_shares))
        if found.effective >= enough:
            return found
    if len(source.graph.variables) > _BEAM_VARIABLES:
        return found
    searched = _searched(proposal(source.graph, loopy=True), chains, reduced, samples, seed)
    return max(found, searched, key=lambda own: own.effective)


def _best_proposal(reduced: ReducedProblem, samples: int, seed: int, limits: Limits) -> Proposal:
    """Try ever larger clusters, while they cost less than the samples that they could save."""
    room = min(_MOST_CELLS, limits.memory_for(_MOST_CELLS * _CELL_BYTES) / _CELL_BYTES)
    best, best_score, efficiency, budget = None, -math.inf, 0.0, math.inf
    orders = elimination_orders(reduced)
    for cells in _CLUSTER_CELLS:
        for order in orders.copy():
            graph = join_graph(reduced, order, cells, budget)
            if graph is None:
                orders.remove(order)
                continue
            limits.check_memory(graph.cell_start[-1] * _CELL_BYTES, "An estimate")
            for loopy in False, True:
                candidate = proposal(graph, loopy)
                if graph.is_exact or candidate.log_scale == -math.inf:
                    return candidate
                trial = _draw_batches(candidate, _TRIAL_SAMPLES, (seed, 0), Limits())
                # Even weights are not enough: a proposal that misses a mode finds less weight.
                score = trial.log_mean + math.log(max(trial.effective, 1))
                if best is None or score >= best_score:
                    best, best_score, efficiency = candidate, score, trial.effective / trial.samples
        wasted = samples * len(reduced.fixed) * (1 / max(efficiency, 1e-9) - 1)
        budget = min(room, max(_FREE_CELLS, wasted / _CELL_COST))
    assert best is not None
    return best


def _draw_batches(
    source: Proposal, samples: int, seed: tuple[int, ...], limits: Limits
) -> WeightSums:
    """Draw on every core. Each batch has its own seed, and the batches are added in order."""
    size, cores = min(batch_size(source), math.ceil(samples / 4)), parallel.cores()
    starts, step = range(0, samples, size), cores * _ROUND_BATCHES

    def share(own: range, part: int, parts: int) -> list[WeightSums]:
        run = own[len(own) * part // parts : len(own) * (part + 1) // parts]
        return [draw_batch(source, min(size, samples - start), (*seed, start)) for start in run]

    def batches() -> Iterator[WeightSums]:
        for first in range(0, len(starts), step):
            for part in parallel.in_parallel(partial(share, starts[first : first + step]), cores):
                yield from part

    parts = limits.track(batches(), len(starts)) if limits.track else batches()
    return reduce(WeightSums.merged, parts)


def _summary(total: WeightSums) -> Sampled:
    """Each slot's share of the weight, and the standard error of that ratio."""
    if not total.effective:
        return Sampled(0.0)
    (weights, squares), (weight, square, cube) = total.sums.T, total.moments
    shares = weights / weight
    variances = squares * (1 - shares) ** 2 + np.maximum(square - squares, 0) * shares**2
    spread = math.sqrt(max(1 / total.effective - 1 / total.samples, 0))
    # What was never drawn may still exist: allow for two more of the samples that count most.
    unseen = 2 * cube / square / weight
    errors = np.hypot(np.sqrt(variances) / weight, unseen)
    return Sampled(total.log_mean, math.hypot(spread, unseen), shares, errors, total.effective)


def _searched(
    source: Proposal, chains: Chains, reduced: ReducedProblem, samples: int, seed: int
) -> Sampled:
    """Grouping independent beams, with errors from how much they differ."""
    width = min(math.ceil(samples / _BEAMS), 4 * batch_size(source))
    beams = [
        search(source, width, (seed, 3, number), chains.states, len(reduced.barren))
        for number in range(_BEAMS)
    ]
    log_weights, marginals, log_excesses = map(np.array, zip(*beams, strict=True))
    log_total = float(np.logaddexp.reduce(log_weights))
    if log_total == -math.inf:
        return Sampled(0.0)
    weights = np.exp(log_weights - log_total)[:, None]
    shares = (weights * marginals).sum(axis=0)
    errors = np.sqrt(_BEAMS * (weights * (marginals - shares)).var(axis=0, ddof=1))
    spread = math.sqrt(_BEAMS * weights.var(ddof=1))
    effective = 1 / max(1 / samples, spread**2, 4 * errors.max() ** 2)
    unseen = 2 / effective
    return Sampled(
        log_total - math.log(_BEAMS),
        math.hypot(spread, unseen),
        shares,
        np.hypot(errors, unseen),
        effective,
    ).widened(chains.missed(np.median(log_excesses, axis=0) - log_total))


def _least_effective(samples: int) -> int:
    """The effective sample size below which an estimate is refused.

    Even for weights that are too uneven to trust, that size creeps up with the samples. So the bar
    rises too, but more slowly than the size does for a sound proposal.
    """
    return max(LEAST_EFFECTIVE, round(5 * math.sqrt(samples)))


def _check(effective: float, samples: int) -> None:
    if not effective:
        raise TooFewSamples(
            f"None of the {samples:,} samples agrees with the findings, which may be "
            "impossible. Draw more samples, or retract a finding."
        )
    if round(effective) < (needed := _least_effective(samples)):
        raise TooFewSamples(
            f"Of {samples:,} samples, only about {effective:,.0f} count, and {needed:,} must. "
            "Draw more samples, or try for the exact answer with a higher work_limit."
        )
