"""Draws of the parameters, given the findings of a track too."""

import numpy as np

from posteriori.temporal.fitting import Fit
from posteriori.temporal.history import History
from posteriori.temporal.parameters import Parameters
from posteriori.temporal.states import States

FEWEST_DRAWS, MOST_DRAWS = 256, 2048

_CELLS = 2**17  # draws times steps times variables


def posterior_parameters(history: History, is_learnt: bool) -> tuple[Parameters, Parameters]:
    """The means and the draws. A learnt network may have seen these rows, and takes none twice."""
    template, steps, nodes = history.template, history.whole.steps, history.template.nodes
    rng = np.random.default_rng(history.request.seed)
    if not is_learnt and not history.origin.particles:
        nodes, _ = Fit(template, steps, history.origin).posterior(rng)
    cells = (steps.rows + 10 * steps.series) * len(template.variables) + template.derived(
        States
    ).entries // 16
    draws = min(max(_CELLS // cells, FEWEST_DRAWS), MOST_DRAWS)
    return Parameters(template, nodes), Parameters(template, nodes, draws, rng)
