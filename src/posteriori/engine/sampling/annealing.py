"""Annealed importance sampling (Neal, 2001), as a check on a proposal.

A sample says nothing about a mode that its proposal never visits. These Gibbs chains cool from the
uniform distribution to the posterior, and use no proposal, so they do not share its blind spots.
"""

import math
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.engine.factors import Factors
from posteriori.engine.jit import Kernel, packed
from posteriori.engine.sampling.importance import States, add_offsets, pick_in_logs
from posteriori.engine.sampling.reduction import ReducedProblem

_POWERS = np.linspace(0, 1, 64) ** 3  # inverse temperatures; strong factors freeze at low ones
_STATES = 2**14  # of all chains together
_FEWEST_CHAINS, _MOST_CHAINS = 32, 512
_ZERO_PENALTY = 20.0  # in logs, below the smallest entry


class Chains(NamedTuple):
    """Where the chains ended. Those that ended in an impossible state are left out."""

    states: States
    masses: Floats  # the posterior probability that each stands for, erring on the high side

    def missed(self, log_shares: Floats) -> float:
        """The posterior probability that a run may have missed.

        `log_shares` says how much the run's estimate of the total would grow, relative to itself,
        if it found each chain's state. States that would add s, and together have probability p,
        are found about p / s times. So a run can miss the largest s for which p is at least s.
        """
        largest_first = np.argsort(-log_shares, kind="stable")
        shares = np.exp(np.minimum(log_shares[largest_first], 0))
        return float(np.minimum(shares, self.masses[largest_first].cumsum()).max(initial=0))


def annealed(reduced: ReducedProblem, effort: int, seed: tuple[int, ...]) -> Chains:
    """Cool `effort` times the usual number of chains, over the variables that bear on a finding."""
    logs, rng = reduced.logs, np.random.default_rng(seed)
    factors_of: dict[int, list[int]] = {variable: [] for variable in reduced.sweep}
    for factor, scope in reduced.scopes.items():
        for variable in scope:
            factors_of[variable].append(factor)
    incidence = packed(
        [(variable, factor) for variable, own in factors_of.items() for factor in own]
    )
    # Finite zeros let a chain pass between regions that they separate.
    floor = logs.values[logs.values > -math.inf].min() - _ZERO_PENALTY
    softened = logs._replace(values=np.maximum(logs.values, floor))

    count = effort * min(max(_STATES // len(factors_of), _FEWEST_CHAINS), _MOST_CHAINS)
    states = np.maximum(reduced.fixed, 0).astype(np.int32)[:, None].repeat(count, axis=1)
    log_products, log_weights = np.zeros((2, count))  # each up to a constant that all chains share
    for power, step in zip(_POWERS, np.diff(_POWERS, prepend=0), strict=True):
        log_weights += step * log_products
        uniforms = rng.random((len(factors_of), count))
        factors = softened if power < 1 else logs
        _gibbs_sweep.compiled(factors, incidence, power, uniforms, states, log_products)

    is_possible = np.isfinite(log_products)
    if not is_possible.any():
        return Chains(states[:, :0].copy(), np.zeros(0))
    log_weights = log_weights[is_possible]
    # One lucky chain must not make the rest look negligible, so the total caps the top eighth.
    log_total = np.logaddexp.reduce(np.minimum(log_weights, np.quantile(log_weights, 7 / 8)))
    return Chains(states[:, is_possible].copy(), np.exp(np.minimum(log_weights - log_total, 0)))


@Kernel
def _gibbs_sweep(
    logs: Factors,
    incidence: Ints,
    power: float,
    uniforms: Floats,
    states: States,
    log_products: Floats,
) -> None:
    """Redraw each variable given the rest. `incidence` pairs each variable with its factors."""
    chains, row = states.shape[1], 0
    entries = np.empty(chains, np.int64)
    for points in uniforms:
        variable = incidence[row, 0]
        size, before = logs.sizes[variable], states[variable].copy()
        scores = np.zeros(chains * size)
        states[variable] = 0
        while row < len(incidence) and incidence[row, 0] == variable:
            factor, stride = incidence[row, 1], 1
            entries[:] = logs.value_start[factor]
            add_offsets(logs, factor, 1, states, entries)
            last = logs.scope_start[factor + 1] - 1
            while logs.scopes[last] != variable:
                stride, last = stride * logs.sizes[logs.scopes[last]], last - 1
            for state in range(size):
                values = logs.values[state * stride :]
                for chain in range(chains):
                    scores[chain * size + state] += values[entries[chain]]
            row += 1
        tempered = power * scores
        for chain in range(chains):
            first = chain * size
            state, _ = pick_in_logs(tempered, first, size, points[chain])
            log_products[chain] += scores[first + state] - scores[first + before[chain]]
            states[variable, chain] = state
