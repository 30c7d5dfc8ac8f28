"""Stochastic beam search: an unbiased estimate for posteriors that importance sampling misses.

A beam assigns variables in the proposal's order. It extends each partial state in every way, keeps
all that are heavy, and thins the rest at random (Fearnhead and Clifford, 2003). So a mode that the
proposal rates a million times too low still survives until its own factors come into view.
"""

import math
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Floats
from posteriori.engine.sampling.importance import States, log_scores, slot_sums
from posteriori.engine.sampling.propagation import Proposal


class Beam(NamedTuple):
    """The result of one search."""

    log_weight: float  # estimates the total
    marginals: Floats  # by slot
    log_excesses: Floats  # what each watched state would weigh if it survived, less its product


def search(
    proposal: Proposal, width: int, seed: tuple[int, ...], watched: States, barren: int
) -> Beam:
    """Run one beam of about `width` states.

    The `watched` states are followed, but take no part. They hold no state for the variables of
    the first `barren` buckets.
    """
    graph, rng = proposal.graph, np.random.default_rng(seed)
    states, log_weights = np.zeros((len(graph.fixed), 1), np.int32), np.array([proposal.log_scale])
    rows = np.arange(watched.shape[1])
    log_products, log_chances = np.full(len(rows), proposal.log_scale), np.zeros(len(rows))
    for bucket, variable in reversed(list(enumerate(graph.variables))):
        scores = log_weights[:, None] + log_scores(proposal, bucket, states)
        cutoff = _log_cutoff(scores, width)
        kept = scores > cutoff - rng.standard_exponential(scores.shape)  # the log of a uniform
        parents, own = kept.nonzero()
        assigned = graph.variables[bucket + 1 :]
        inherited = states[assigned].take(parents, axis=1)
        states = np.empty((len(states), len(parents)), np.int32)
        states[assigned], states[variable] = inherited, own
        log_weights = np.maximum(scores[kept], cutoff)
        if bucket >= barren:
            log_products += log_scores(proposal, bucket, watched)[rows, watched[variable]]
            log_chances = np.minimum(log_chances, log_products - cutoff)
    log_weight = float(np.logaddexp.reduce(log_weights))
    marginals = slot_sums(graph, states, np.exp(log_weights - log_weight))[:, 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        log_excesses = log_products - log_chances + np.log(-np.expm1(log_chances))
    # A state that underflows in the proposal is never found, whatever it weighs.
    return Beam(log_weight, marginals, np.where(log_products > -math.inf, log_excesses, math.inf))


def _log_cutoff(log_weights: Floats, width: int) -> float:
    """The log of the c at which the chances min(1, weight / c) add up to `width`."""
    ascending = np.sort(log_weights[log_weights > -math.inf])
    if len(ascending) <= width:
        return -1e300  # finite, so that minus infinity is below it
    # With all but the k lightest kept for sure, those k share the places that are left.
    lighter = np.logaddexp.accumulate(ascending)[-width:]
    return float((lighter - np.log(np.arange(1, width + 1))).min())
