"""The mean of a number under draws of the parameters, in each joint state that bears on it."""

from collections.abc import Callable

import numpy as np

from posteriori.arrays import Floats
from posteriori.compilation.blocks import MixtureCost
from posteriori.compilation.compiled import Scope
from posteriori.inference.case import Case


def drawn_means(
    case: Case, v: int, draws: int, generator: Callable[[int], "np.random.Generator"]
) -> tuple[Scope, Floats]:
    """Some variables with states, and the means, with an axis for the draws and for each of those.

    The number is not observed. `generator` gives the source of each node's draws.
    """
    model, numbers = case.model, case.numbers
    if numbers is None or v in model.measured:
        groups = model.measured[v].model
        means = groups.likelihood(groups.draw_parameters(draws, generator(v))).mean()
        scope = model.directed("A number").parents[v]
        return scope, np.broadcast_to(means, (draws, *groups.batch_shape))

    from posteriori.inference.predictive import Component, rescaled_moments

    system, blocks = numbers.system, numbers.blocks
    scope, place = blocks.scopes[v], blocks.places[v]
    components, products, memory = blocks.cost(scope, members := blocks.mixture(scope))
    MixtureCost(components, draws * products, draws * memory).check(case.limits)
    forms = {u: model.linear[u].drawn_forms(draws, generator(u)) for u in system.uncertain}
    solved = system.solved_drawn(members, blocks.supposed(scope, numbers.known), forms, draws)
    means, sds = solved.means[:, place], np.sqrt(solved.variances[:, place])
    normals = Component.unchecked(np.full(len(means), np.inf), means, sds)
    means = rescaled_moments(normals, model.linear[v].scale)[0]
    return scope, means.reshape(-1, draws).T.reshape(draws, *[system.sizes[u] for u in scope])
