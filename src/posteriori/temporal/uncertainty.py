"""Draws of the parameters: as they stand, or given the findings of a track too."""

from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from posteriori.errors import TooLarge
from posteriori.temporal.exact import ExactPass
from posteriori.temporal.fitting import Fit
from posteriori.temporal.history import History
from posteriori.temporal.parameters import Parameters
from posteriori.temporal.particles import resampled
from posteriori.temporal.states import States

if TYPE_CHECKING:
    from numpy.random import Generator

FEWEST_DRAWS, MOST_DRAWS = 256, 2048

_CELLS = 2**17  # draws times steps times variables
_MOST_WEIGHED, _WEIGHED_CELLS, _FEWEST_EFFECTIVE = 4096, 2**23, 100


def drawn_parameters(history: History, learns: bool) -> tuple[Parameters, Parameters]:
    """The means and the draws. If it `learns`, they are those given the rows that it keeps.

    Where gaps matter, draws are weighed by the evidence. If too few carry the weight, the rows
    have taught much, and the tables that EM gives describe the posterior well.
    """
    template, steps, nodes = history.template, history.whole.steps, history.template.nodes
    rng = np.random.default_rng(history.request.seed)
    cells = (steps.rows + 10 * steps.series) * len(template.variables) + template.derived(
        States
    ).entries // 16
    draws = min(max(_CELLS // cells, FEWEST_DRAWS), MOST_DRAWS)
    if learns and not history.origin.particles:
        fit, many = (
            Fit(template, steps, history.origin),
            min(_WEIGHED_CELLS // cells, _MOST_WEIGHED),
        )
        weighed = _weighed(history, many, rng) if fit.lacking() and many >= FEWEST_DRAWS else None
        if weighed:
            taken = weighed[0].take(resampled(weighed[1], min(many, 4 * draws), rng))
            return template.derived(Parameters), taken
        nodes, _ = fit.posterior(rng)
    return Parameters(template, nodes), Parameters(template, nodes, draws, rng)


def _weighed(
    history: History, draws: int, rng: "Generator"
) -> tuple[Parameters, np.ndarray] | None:
    drawn = Parameters(history.template, None, draws, rng)
    with suppress(TooLarge):
        logs = ExactPass(drawn, history.whole.steps, history.origin).answer().evidence.sum(axis=1)
        weights = np.exp(logs - logs.max())
        if weights.sum() ** 2 >= _FEWEST_EFFECTIVE * (weights @ weights):
            return drawn, weights / weights.sum()
    return None
