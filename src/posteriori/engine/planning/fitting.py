"""Fits a plan into memory: by conditioning on variables, and by stages where that is cheaper."""

import math

import numpy as np

from posteriori.engine.costs import STAGES_SLOWDOWN
from posteriori.engine.jit import activate
from posteriori.engine.limits import Limits
from posteriori.engine.planning.annealing import sweep_seconds
from posteriori.engine.planning.plans import ContractionPlan
from posteriori.engine.planning.search import ENTRY_COST, Candidate, annealed
from posteriori.engine.planning.stages import leanest_stages
from posteriori.engine.planning.tree import cost_of

_ANNEAL_ABOVE_SECONDS = 0.05
_SLICE_SECONDS = 0.5  # on an executor, slices are made about this short, up to `_SHARED_SLICES`
_SHARED_SLICES = 64
_TOLERATED = 1.5 * STAGES_SLOWDOWN  # slicing may add this much work before stages are preferred
_CANDIDATES = 24


def fitted(plan: ContractionPlan, limits: Limits) -> ContractionPlan:
    """Slice until the plan fits, or its work is past the limit."""
    memory = limits.memory_for(plan.bytes)
    if plan.bytes <= memory and not limits.executor:
        return plan
    whole_seconds = plan.seconds
    staged: list[ContractionPlan] = []  # plans met on the way that fit if run in stages
    while plan.cost.largest > 1 and limits.excess(plan.products, plan.seconds) <= 1:
        if plan.bytes <= memory:
            return _shared_out(plan) if limits.executor else plan
        stages = leanest_stages(plan.tree, plan.slice_sizes)
        if stages.bytes <= memory:
            staged.append(plan._replace(stages=stages))
        if staged and plan.seconds > _TOLERATED * whole_seconds:
            break
        plan = sliced_once(plan)
    return min(staged, key=lambda other: other.seconds, default=plan)


def _shared_out(plan: ContractionPlan) -> ContractionPlan:
    """Slices for an executor's workers, as long as they add little work."""
    most_seconds = _TOLERATED * plan.seconds
    while plan.slices < _SHARED_SLICES and plan.cost.seconds > _SLICE_SECONDS:
        if plan.cost.largest == 1 or (finer := sliced_once(plan)).seconds > most_seconds:
            break
        plan = finer
    return plan


def sliced_once(plan: ContractionPlan) -> ContractionPlan:
    """Condition on the variable that saves the most memory for the work that it adds."""
    sizes = plan.slice_sizes
    shares = np.zeros(len(sizes))
    cost_of(plan.tree, sizes, shares)
    shares[sizes == 1] = 0
    options = []
    for variable in np.argsort(-shares)[: min(_CANDIDATES, np.count_nonzero(shares))].tolist():
        left = sizes.copy()
        left[variable] = 1
        after = Candidate.of(plan.tree, left)
        added = math.log(sizes[variable] * after.cost.seconds / plan.cost.seconds)
        saved = math.log(plan.cost.bytes / after.cost.bytes)
        options.append(((added + 0.01) / (saved + 1e-12), variable, left, after))
    _, variable, sizes, best = min(options)

    if plan.seconds > _ANNEAL_ABOVE_SECONDS:
        activate()
        sweeps = 1 + min(int(min(0.01 * plan.seconds, 1.0) / sweep_seconds(plan.tree)), 1000)
        # The dearer an entry, the more the tree gives way to the memory limit.
        trial = annealed(best, sizes, sweeps, len(plan.sliced), 2 * ENTRY_COST)
        best = min(best, trial, key=lambda found: found.cost.seconds * found.cost.bytes)
    return ContractionPlan(plan.problem, *best, (*plan.sliced, variable))
