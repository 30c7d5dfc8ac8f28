"""The marginals of some variables, supposing each of many further findings in turn."""

from collections.abc import Iterator

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.engine import jit
from posteriori.engine.dense.contraction import Question
from posteriori.engine.factors import Evidence
from posteriori.engine.limits import Limits
from posteriori.engine.map.cluster_passes import Sweep, most_lanes
from posteriori.engine.map.clusters import CELL_SECONDS, Clusters
from posteriori.engine.solver import Solver

_CLUSTER_CELLS = 16
_COMPILING_SECONDS = 1.0


def supposing(
    solver: Solver, evidence: Evidence, slots: Ints, variables: Ints, limits: Limits
) -> Iterator[Floats]:
    """For each slot, which must be possible, the marginals by slot. Only uncertain ones are right.

    A process that has not compiled answers them together in lanes, if that beats compiling.
    """
    product = solver.product
    if not jit.active and limits.are_default:
        chosen = np.isin(product.variables, [*variables, *product.owner[slots]])
        plan = solver.plan(evidence, Question(chosen.nonzero()[0]), limits)
        if 4 * CELL_SECONDS * plan.products * len(slots) < _COMPILING_SECONDS and not plan.sliced:
            yield from _in_lanes(Clusters(plan, chosen, _CLUSTER_CELLS, limits), slots)
            return
    for slot in slots.tolist():
        if product.owner[slot] in evidence.soft:
            supposed = product.both(evidence, with_slot(Evidence(), slot))
        else:
            supposed = with_slot(evidence, slot)
        yield solver.marginals(*supposed, limits, variables)[1]


def with_slot(evidence: Evidence, slot: int) -> Evidence:
    """The evidence with one more state observed, of a variable that has no finding yet."""
    return Evidence(evidence.hard + slot.to_bytes(4, "little"), evidence.soft)


def _in_lanes(tree: Clusters, slots: Ints) -> Iterator[Floats]:
    owner, lanes = tree.problem.product.owner, most_lanes(tree)
    for first in range(0, len(slots), lanes):
        own = slots[first : first + lanes, None]
        sweep = Sweep(tree, (owner != owner[own]) | (np.arange(len(owner)) == own), np.logaddexp)
        yield from np.exp(sweep.by_slot() - sweep.log_weights[:, None])
