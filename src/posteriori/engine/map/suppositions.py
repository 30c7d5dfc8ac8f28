"""The marginals of some variables, supposing each of many joint states in turn."""

from collections.abc import Iterator

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.engine.costs import CELL_SECONDS
from posteriori.engine.dense.contraction import Question
from posteriori.engine.factors import Evidence
from posteriori.engine.limits import Limits
from posteriori.engine.map.cluster_passes import Sweep, most_restrictions
from posteriori.engine.map.clusters import Clusters
from posteriori.engine.planning.plans import check_work
from posteriori.engine.solver import Solver

_CLUSTER_CELLS = 16
_MOST_SWEEP_SECONDS = 1.0


def supposing(
    solver: Solver, evidence: Evidence, slots: Ints, variables: Ints, limits: Limits
) -> Iterator[tuple[Floats, Floats]]:
    """For batches of the rows of `slots`, their log weights, and their marginals by slot.

    A row is a possible joint state of variables without a hard finding. Only the marginals of
    `variables` are right. Short jobs are swept together in NumPy, and so need no compiler.
    """
    product, owner = solver.product, solver.product.owner
    supposed = np.isin(product.variables, owner[slots[0]])
    chosen = supposed | np.isin(product.variables, variables)
    plan = solver.plan(evidence, Question(chosen.nonzero()[0]), limits)
    check_work([plan], limits)
    if 4 * CELL_SECONDS * plan.products * len(slots) < _MOST_SWEEP_SECONDS and not plan.sliced:
        tree = Clusters(plan, chosen, _CLUSTER_CELLS, limits)
        for own in np.array_split(slots, -(-len(slots) // most_restrictions(tree))):
            allowed = np.tile(~supposed[owner], (len(own), 1))
            np.put_along_axis(allowed, own, True, axis=1)
            sweep = Sweep(tree, allowed, np.logaddexp)
            marginals = np.exp(sweep.by_slot() - sweep.log_weights[:, None])
            marginals[:, plan.problem.fixed_slots()] = 1
            yield sweep.log_weights, marginals
        return
    for own in limits.tracked(slots, len(slots), plan.seconds * len(slots)):
        both = product.both(evidence, Evidence.of(own.tolist()))
        log_weight, marginals, _ = solver.marginals(*both, limits, variables)
        yield np.array([log_weight]), marginals[None]
