"""Learns a network with variables that no row shows, and how many states each has."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from posteriori.arrays import Floats
from posteriori.compilation.compiled import CompiledModel
from posteriori.data.cases import Cases
from posteriori.data.datasets import Dataset
from posteriori.data.infer_states import never_observed
from posteriori.engine.dense.contraction import NOTHING
from posteriori.errors import DataError, ModelError
from posteriori.forecasting.normal_models import LogNormalModel
from posteriori.inference.batch import CaseBatch
from posteriori.learning.classes import LatentClasses
from posteriori.learning.counting import Learnt, statistics_of
from posteriori.learning.em import ExpectationMaximisation
from posteriori.learning.fitting import fitted
from posteriori.learning.numbers import with_scales_and_bins
from posteriori.learning.priors import Blueprint, measurement_nodes
from posteriori.learning.structure import sampled_cases
from posteriori.model.measurement import Measurement
from posteriori.model.node import Node, checked_parents
from posteriori.model.training import Training
from posteriori.printing.progress import tracked
from posteriori.variables import Variable, as_name, checked_name

MOST_STATES = 50
"""The most joint states of the hidden variables."""

_STARTING_CELLS = 2**23  # rows times classes times states; of more, the start takes a sample
_MOST_WEIGHED = 1000  # entries of all the tables; of more, the information is too large a matrix
_SCORING_ITERATIONS = 30
_LOG_RANGE = 10  # the largest value over the least; within less, a log changes little


def hidden_fitted(
    blueprint: Blueprint,
    hidden: Mapping[str, Any],
    parents: Mapping[str, Any] | None,
    rows: Dataset,
    weights: str | None,
    rng: np.random.Generator,
) -> tuple[dict[str, Node], Training]:
    """As `fitted`, for the columns of the blueprint and the hidden variables."""
    sizes, seen = checked_sizes(hidden, rows), len(blueprint.variables)
    families = _families([variable.name for variable in blueprint.variables], [*sizes], parents)
    blueprint, cases = _binned(blueprint, families, sampled_cases(blueprint, rows, weights, 1, rng))
    plans = list(_blueprints(blueprint, sizes))
    candidates = (
        _Candidate(plan.model(families), seen, cases, rng)
        for plan in tracked(plans, len(plans), "Finding classes")
    )
    best = max(candidates, key=_Candidate.score) if len(plans) > 1 else next(candidates)
    entries = sum(map(free_parameters, best.model.nodes))
    if families != [[seen]] * seen + [[]] or entries > _MOST_WEIGHED:
        return fitted(best.model, rows, weights, rng, best.start)
    iterations, converged = best.em.maximise()
    columns = replace(plans[0], variables=blueprint.variables).model([()] * seen)
    training = fitted(columns, rows, weights, rng)[1]  # it counts the rows and their gaps
    return best.discounted(), replace(
        training, unobserved=tuple(sizes), iterations=iterations, converged=converged
    )


class _Candidate:
    """A network before any data, whose hidden variables follow `seen` columns, and its EM.

    In `start`, each row has been shared out among the classes that its cells suggest.
    """

    def __init__(
        self, model: CompiledModel, seen: int, cases: Cases, rng: np.random.Generator
    ) -> None:
        self.model, self._cases, parents = model, cases, model.directed("Learning").parents
        sizes, total = [variable.size for variable in model.variables], cases.weights.sum()
        if cases.rows > (most := _STARTING_CELLS // (sum(sizes) * math.prod(sizes[seen:])) + 100):
            drawn = rng.choice(cases.rows, most, p=cases.weights / total)
            cases = cases.take(drawn)._replace(weights=np.full(most, total / most))
        shared = cases
        for v in range(seen, len(sizes)):
            labelled = [c for c in range(seen) if v in parents[c] and c not in cases.values]
            numeric = [c for c in cases.values if v in parents[c]]
            numbers = [_near_normal(model.nodes[c], cases.values[c]) for c in numeric]
            self._columns = [v, *labelled, *numeric]
            self._classes = LatentClasses(
                cases.codes[labelled], [sizes[c] for c in labelled], numbers, cases.weights
            )
            self._shares, count = self._classes.shares(sizes[v], rng), shared.rows
            weights = np.tile(self._shares, count // cases.rows) * shared.weights
            shared = shared.take(np.tile(np.arange(count), sizes[v]))
            shared.codes[v], shared.weights[:] = np.arange(sizes[v]).repeat(count), weights.ravel()
        observed = shared.observed()
        whole = np.array([observed[[v, *own]].all(axis=0) for v, own in enumerate(parents)])
        self.start = (
            Learnt.before_data(model).plus(statistics_of(model, shared, whole)).model(model)
        )
        self.em = ExpectationMaximisation(model, self._cases, self.start)

    def score(self) -> float:
        """The Bayesian information criterion, after some iterations of EM."""
        self.em.maximise(_SCORING_ITERATIONS)
        model, weights = CompiledModel.of(self.em.estimate(), self.start), self._cases.weights
        fit = CaseBatch(model, NOTHING).marginals(self._cases)[-1] @ weights
        return float(fit - sum(map(free_parameters, model.nodes)) / 2 * math.log(weights.sum() + 1))

    def discounted(self) -> dict[str, Node]:
        """EM's estimate of a latent class model, with each row as sure as the data make it."""
        nodes: dict[str, Any] = self.em.estimate()
        for v, trust in zip(self._columns, self._classes.trust(self._shares), strict=True):
            node = nodes[name := self.model.variables[v].name]
            if isinstance(node, Measurement):
                nodes[name] = node.discounted(trust)
            else:
                strength = node.strength * (trust if node.parents else trust[0])
                strength = np.maximum(strength, node.prior.sum(axis=-1))
                nodes[name] = node.with_counts(node.rows * strength[..., None])
        return nodes


def checked_sizes(hidden: Mapping[str, Any], rows: Dataset) -> dict[str, range]:
    """The numbers of states that each hidden variable may have."""
    sizes = {}
    for name, given in hidden.items():
        if rows.find(checked_name(name)):
            raise ModelError(f"{name!r} is a column, so it is not hidden. Choose another name.")
        own = range(int(given), int(given) + 1) if isinstance(given, Integral) else given
        if not (isinstance(own, range) and own and min(own[0], own[-1]) > 0):
            raise ModelError(
                f"{name!r} needs a number of states, 1 or more, or a range of them, not {given!r}."
            )
        sizes[name] = own
    if (most := math.prod(max(own[0], own[-1]) for own in sizes.values())) > MOST_STATES:
        raise ModelError(
            f"Hidden variables can have {MOST_STATES} joint states, not {most:,}. Ask for fewer."
        )
    return sizes


def _families(
    columns: Sequence[str], hidden: Sequence[str], parents: Mapping[str, Any] | None
) -> list[list[int]]:
    """The parents of each column, and then of each hidden variable."""
    if parents is None and len(hidden) > 1:
        raise ModelError("With several hidden variables, give the parents of each column.")
    given = dict.fromkeys(columns, hidden) if parents is None else parents
    named = {as_name(child): checked_parents(own) for child, own in given.items()}
    for name in hidden:
        if not any(name in named.get(child, ()) for child in columns):
            raise ModelError(f"No column has the hidden {name!r} as a parent. Make it one.")
    numbers = {name: number for number, name in enumerate([*columns, *hidden])}
    return [[numbers[parent] for parent in named.get(name, ())] for name in numbers]


def _binned(
    blueprint: Blueprint, families: Sequence[Sequence[int]], cases: Cases
) -> tuple[Blueprint, Cases]:
    """With bins for the numbers that need them; and the distinct rows, with gaps for the hidden."""
    seen = len(blueprint.variables)
    if not cases.weights.any():
        raise DataError("Hidden classes are learnt from rows, and no row has any weight.")
    for v in np.flatnonzero(~cases.observed().any(axis=1)).tolist():
        raise never_observed(blueprint.variables[v].name)
    # No child here is a regression, so each gets a number that is no column's.
    arcs = [(p, seen + child) for child, own in enumerate(families) for p in own if p < seen]
    blueprint, cut = with_scales_and_bins(blueprint, cases, arcs, None)
    gaps = np.full((len(families) - seen, cases.rows), -1, cut.codes.dtype)
    cases = Cases(
        np.vstack([cut.codes, gaps]), {v: cases.values[v] for v in cut.values}, cut.weights
    )
    return blueprint, cases.take(np.flatnonzero(cases.weights)).merged()


def _blueprints(blueprint: Blueprint, sizes: Mapping[str, range]) -> Iterator[Blueprint]:
    """For each number of states: with normal numbers, and with the skewed ones lognormal."""
    scales = {blueprint.variables[v].name: scale for v, scale in blueprint.scales.items()}
    wide = [name for name, own in scales.items() if 0 < _LOG_RANGE * own.low < own.high]
    skewed = {name: "lognormal" for name in wide if scales[name].is_curved}
    prior = replace(blueprint.prior, shrinks=False)  # towards each other, classes would blur
    choices = [{}, skewed] if skewed else [{}]
    for changed, counts in itertools.product(choices, itertools.product(*sizes.values())):
        nodes = measurement_nodes(dict.fromkeys(scales, "normal") | changed)
        hidden = [Variable(n, tuple(range(1, k + 1))) for n, k in zip(sizes, counts, strict=True)]
        yield Blueprint([*blueprint.variables, *hidden], {**blueprint.measurements, **nodes}, prior)


def _near_normal(node: Any, values: Floats) -> Floats:
    return np.log(values) if isinstance(node.model, LogNormalModel) else values


def free_parameters(node: Any) -> int:
    """How many of the node's are free."""
    if isinstance(node, Measurement):
        return int(node.group_count * len(node.model.draw_parameters(1, np.random.default_rng(0))))
    return int(node.group_count * (len(node.states) - 1))
