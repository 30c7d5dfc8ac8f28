"""Learns hidden states that last from step to step, and how many there are."""

import itertools
import math
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.learning.hidden import free_parameters
from posteriori.learning.priors import Blueprint, measurement_nodes
from posteriori.model.node import Node
from posteriori.model.regression import Regression
from posteriori.printing.progress import tracked
from posteriori.temporal.exact import Memory
from posteriori.temporal.fitting import Data, Fit
from posteriori.temporal.lagged import Arcs, Lagged
from posteriori.temporal.previous import name_and_lag
from posteriori.temporal.steps import Steps
from posteriori.temporal.template import Template
from posteriori.variables import Variable

if TYPE_CHECKING:
    from numpy.random import Generator

_STARTING_ROWS, _STARTING_ITERATIONS, _SCORING_ITERATIONS = 5000, 15, 100
_WINDOWS = 1, 1, 1, 3, 3, 10, 30, 100  # the steps that each start averages over before it clusters


class Regimes(NamedTuple):
    """A template before any data, steps that have its hidden variables too, and where EM begins."""

    template: Template
    steps: Steps
    start: Data
    score: float  # the Bayesian information criterion


def best_regimes(
    blueprint: Blueprint,
    steps: Steps,
    static: int,
    sizes: Mapping[str, range],
    arcs: Arcs,
    rng: "Generator",
) -> Regimes:
    """The hidden variables come last. A number without slopes has a normal in each state."""
    names, some = [variable.name for variable in blueprint.variables], steps.head(_STARTING_ROWS)
    numbers = {names[v] for v in blueprint.scales}
    pairs = [(name_and_lag(parent)[0], child) for parent, child in arcs]
    sloped = {name for pair in pairs if pair[0] in numbers for name in pair}
    plain = measurement_nodes(dict.fromkeys(sorted(numbers - sloped), "normal"))
    scales = {v: own for v, own in blueprint.scales.items() if names[v] in sloped}
    prior = replace(blueprint.prior, shrinks=False)  # towards each other, states would blur
    features, candidates = _features(blueprint, some, static), []
    every = list(itertools.product(*sizes.values()))
    for counts in tracked(every, len(every), "Finding states"):
        hidden = [Variable(n, tuple(range(1, k + 1))) for n, k in zip(sizes, counts, strict=True)]
        plan = Blueprint(
            [*blueprint.variables, *hidden], {**blueprint.measurements, **plain}, prior, scales
        )
        guesses = [
            _with_states(
                some, np.unravel_index(_clusters(features, window, math.prod(counts), rng), counts)
            )
            for window in _WINDOWS
        ]
        template = Lagged.of(plan, guesses[0], static, arcs, False, rng).template(arcs, rng)
        fit = Fit(template, _with_states(some, np.full((len(counts), some.rows), -1)), Memory())
        starts = [fit.maximised(fit.counted(guess), _STARTING_ITERATIONS) for guess in guesses]
        start, evidence, _ = fit.maximised(
            max(starts, key=lambda own: own[1])[0], _SCORING_ITERATIONS
        )
        score = evidence - sum(map(_parameters, template.nodes)) / 2 * math.log(some.rows)
        candidates.append(
            Regimes(
                template, _with_states(steps, np.full((len(counts), steps.rows), -1)), start, score
            )
        )
    return max(candidates, key=lambda own: own.score)


def _with_states(steps: Steps, states: Ints | tuple[Ints, ...]) -> Steps:
    return steps._replace(codes=np.vstack([steps.codes, *states], dtype=np.int32))


def _features(blueprint: Blueprint, steps: Steps, static: int) -> Floats:
    """For each row: an indicator of each state, and each number in standard units with its size."""
    lines = []
    for v, variable in list(enumerate(blueprint.variables))[static:]:
        if v in steps.values:
            x = np.ma.masked_invalid(steps.values[v])
            z = ((x - x.mean()) / (x.std() or 1)).filled(0).clip(-3, 3)
            lines += [z, abs(z) / 2]
        else:
            lines += [steps.codes[v] == state for state in range(variable.size)]
    return np.array(lines, float).T


def _clusters(features: Floats, window: int, count: int, rng: "Generator") -> Ints:
    """By k-means. A tenth of the rows go anywhere, so that EM can move every probability."""
    from scipy.cluster.vq import kmeans2
    from scipy.ndimage import uniform_filter1d

    points = uniform_filter1d(features, window, axis=0) + rng.normal(0, 0.05, features.shape)
    with warnings.catch_warnings(action="ignore"):  # of an empty cluster
        _, nearest = kmeans2(points, min(count, len(points)), minit="++", rng=rng)
    return np.where(rng.random(len(points)) < 0.1, rng.integers(count, size=len(points)), nearest)


def _parameters(node: Node) -> int:
    if isinstance(node, Regression):
        return node.products[..., 0].size
    return free_parameters(node)
