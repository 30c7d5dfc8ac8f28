"""Learning from rows with gaps in a network with regressions, by stochastic EM."""

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.cases import Cases
from posteriori.engine import jit
from posteriori.inference.batch import completed
from posteriori.learning.counting import Learnt, informed, statistics_of
from posteriori.printing.progress import tracked

_LEAST_SWEEPS, _MORE_SWEEPS = 3, 9  # the more, the more of the rows have gaps
_COMPLETED_ROWS, _MOST_COPIES = 1000, 8


def imputed(
    settled: Learnt, settled_cases: Floats, cases: Cases, rng: np.random.Generator
) -> tuple[Learnt, int]:
    """What is learnt from `cases` too, and in how many sweeps.

    Each sweep fills the gaps in under the latest parameters, and the later sweeps are averaged.
    Each node's data are then discounted to the share of its family's cells that were real.
    """
    start, network = settled.start, settled.start.directed("Learning")
    share = cases.weights.sum() / (cases.weights.sum() + settled_cases.max())
    copies = int(min(max(_COMPLETED_ROWS // cases.rows, cases.weights.max(), 1), _MOST_COPIES))
    cases = cases.take(np.arange(cases.rows).repeat(copies))
    cases, observed = cases._replace(weights=cases.weights / copies), cases.observed()
    counted, half = informed(network, observed), _LEAST_SWEEPS + round(_MORE_SWEEPS * share)

    model, average = settled.model(start), settled
    for sweep in tracked(range(2 * half), 2 * half, "Filling gaps"):
        with jit.standing_for(0 if sweep else 2 * half):
            filled = completed(model, cases, rng)
        model = settled.plus(statistics_of(start, filled, counted)).model(model)
        if sweep >= half:
            part = filled._replace(weights=cases.weights / half)
            average = average.plus(statistics_of(start, part, counted))

    real = [
        observed[child] * (observed[list(parents)].mean(axis=0) if parents else 1) @ cases.weights
        for child, parents in enumerate(network.parents)
    ]
    trust = (settled_cases + real + 1) / (settled_cases + counted @ cases.weights + 1)
    return average.discounted(trust), 2 * half
