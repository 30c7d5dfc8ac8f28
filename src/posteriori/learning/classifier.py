"""A network for predicting one variable with states, the class.

Arcs among the other variables keep what they share from counting twice. A model of real columns
is never quite right, though, and its errors add up to false certainty. So cross-validation chooses
how far the class's effect on each variable is shrunk, by how well the class is then predicted.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Floats, joint_codes
from posteriori.data.cases import Cases
from posteriori.learning.cross_products import CrossProducts, price_of_luck
from posteriori.learning.priors import Blueprint
from posteriori.learning.regressions import MOST_SEPARATE, Family
from posteriori.learning.scores import ParentSet
from posteriori.learning.search import Rules
from posteriori.model.node import Node
from posteriori.model.regression import Regression
from posteriori.model.tables import Table

PENALTY = 0.2
"""The share of the usual price that an arc into a number costs. Spare ones do little harm."""

_FOLDS, _SWEEPS, _EM_ROUNDS = 5, 3, 50
_PLAIN_OPTIONS = 5  # no effect, then four sizes of effect; separate regressions follow
_MOST_GROUPS = 1024  # joint states of all the discrete parents of numbers
_MOST_CONDITIONS = 40
_LOG_LIKELIHOODS = 2**24  # kept at once
_COEFFICIENT_SD = 0.3
_PRICE_OF_SEPARATE = 8.0  # nats: separate regressions are bold about unusual rows


class Options(NamedTuple):
    """The priors that one variable might have. Under the first, the class has no effect."""

    nodes: Sequence[Node]
    logs: Floats  # the held-out log likelihood, by prior, row and supposed class
    prices: Floats


class Classifier:
    """`cases` all have a class."""

    def __init__(
        self, blueprint: Blueprint, cases: Cases, target: int, rng: np.random.Generator
    ) -> None:
        self._blueprint, self._cases, self._target = blueprint, cases, target
        self._sizes = np.array([len(variable.states) for variable in blueprint.variables])
        self._classes = int(self._sizes[target])
        self._class_cases = np.bincount(cases.codes[target], cases.weights, self._classes)
        # A count of like cases has some in each fold. A row with numbers stays one case.
        self._weights = cases.weights / (max(cases.weights.mean(), 1) if cases.values else 1)
        copies, even = (
            np.ones(cases.rows) if cases.values else np.ceil(cases.weights),
            np.full(_FOLDS, 1 / _FOLDS),
        )
        self._in_fold = rng.multinomial(copies.astype(np.int64), even).T / copies
        most = max(_LOG_LIKELIHOODS // (8 * len(self._sizes) * self._classes), 1000)
        folds, rows = self._in_fold.nonzero()
        kept = np.sort(rng.permutation(len(rows))[:most])
        self._folds, self._rows = folds[kept], rows[kept]
        self._options: dict[int, Options] = {}

    def add_table(self, child: int, parents: ParentSet) -> None:
        """The rows of each class are shrunk towards those of all classes together."""
        cases, table = self._cases, self._blueprint.node(child, parents)
        assert isinstance(table, Table)
        is_seen = cases.codes[[*parents, child]].min(axis=0) >= 0
        codes, size = cases.codes.clip(0), len(table.states)
        groups = joint_codes(codes, parents, self._sizes)
        counts = np.array(
            [
                table.statistics(codes[child], groups, own * cases.weights * is_seen)
                for own in self._in_fold
            ]
        )
        counts = counts.reshape(_FOLDS, self._classes, -1, size)
        counts = np.concatenate([counts.sum(axis=0) - counts, counts.sum(axis=0, keepdims=True)])
        usual = _chances(counts.sum(axis=(1, 2), keepdims=True) + 1)
        common = _chances(counts.sum(axis=1, keepdims=True) + 2 * size * usual)
        each = max(self._class_cases.sum() / (table.rows.size / size), 4)
        priors = [strength * common for strength in (each * 100, 4, each / 4, each * 0.7, each * 2)]
        at = (
            self._folds,
            slice(None),
            (groups % counts.shape[2])[self._rows],
            codes[child, self._rows],
        )
        logs = (
            np.log([_chances(counts + prior)[at] for prior in priors]) * is_seen[self._rows, None]
        )
        before = [
            np.broadcast_to(p[-1], counts.shape[1:]).reshape(table.rows.shape) for p in priors
        ]
        nodes = [table.with_counts(prior).replace(prior=None) for prior in before]
        self._options[child] = Options(nodes, logs, np.zeros(len(nodes)))

    def add_number(self, data: CrossProducts, child: int, parents: ParentSet) -> None:
        """The class shifts the number more, less or not at all, or has its own regressions."""
        family, cases = Family(self._blueprint, data, child, parents), self._class_cases.sum()
        each = cases * (1 - np.sum((self._class_cases / cases) ** 2)) / max(self._classes - 1, 1)
        shrinkages = family.noise / 2, each / 8, each * 0.4, each
        shifted = [family.regression(0, _COEFFICIENT_SD, own + 1e-9) for own in shrinkages]
        logs, statistics = self._held_out(shifted, family)
        apart = Family(self._blueprint, data, child, parents[1:])
        nodes = [apart.regression(0, _COEFFICIENT_SD), *shifted]
        logs = self._held_out(nodes[:1], apart)[0] + logs
        if self._classes <= MOST_SEPARATE:
            common, terms = shifted[0].updated(statistics), 1 + (len(parents) - 1) / 4
            nodes += [
                family.near(common, *own) for own in ((4 * terms, 4), (30 * terms, 20), (1000, 6))
            ]
            logs += self._held_out(nodes[-3:], family)[0]
        prices = _PRICE_OF_SEPARATE * np.array([node.split for node in nodes])
        self._options[child] = Options(nodes, np.array(logs), prices)

    def nodes(self) -> dict[int, Node]:
        """Starts from the priors that fit each variable best, and improves one at a time."""
        truth = np.arange(len(self._rows)), self._cases.codes[self._target, self._rows]
        weights = self._weights[self._rows] * self._in_fold[self._folds, self._rows]
        fits = {v: own.logs[:, *truth] @ weights for v, own in self._options.items()}
        price = _price_of_effect(
            [own[0] - np.logaddexp.reduce(own[1:_PLAIN_OPTIONS]) for own in fits.values()]
        )
        price += price_of_luck(len(self._sizes), self._weights.sum())
        prices = {
            v: own.prices + price * (np.arange(len(own.prices)) > 0)
            for v, own in self._options.items()
        }
        chosen = {v: _best((own - prices[v])[:_PLAIN_OPTIONS]) for v, own in fits.items()}
        joint = np.log(self._class_cases + 1) + sum(
            o.logs[chosen[v]] for v, o in self._options.items()
        )
        for variable in [*reversed(chosen)] * _SWEEPS:
            logs = self._options[variable].logs
            tried = joint - logs[chosen[variable]] + logs
            tried -= tried.max(axis=-1, keepdims=True)
            scores = (tried[:, *truth] - np.log(np.exp(tried).sum(axis=-1))) @ weights
            chosen[variable] = _best(scores - prices[variable])
            joint = tried[chosen[variable]]
        return {v: own.nodes[chosen[v]] for v, own in self._options.items()}

    def _held_out(self, nodes: Sequence[Regression], family: Family) -> tuple[list[Floats], Floats]:
        """The logs of nodes that differ in their prior alone, and the statistics of all rows."""
        (values, groups, weights), classes = family.rows(), self._classes
        has_class = family.parents[:1] == (self._target,)
        others = math.prod(nodes[0].group_shape[has_class:])
        parts = [
            nodes[0].statistics(values[:, rows], groups[rows], (own * weights)[rows])
            for own, rows in zip(self._in_fold, map(np.flatnonzero, self._in_fold), strict=True)
        ]
        total, logs = np.sum(parts, axis=0), np.zeros((len(nodes), len(self._rows), classes))
        for fold, part in enumerate(parts):
            at = np.flatnonzero((self._folds == fold) & (weights[self._rows] > 0))
            z = values[:, self._rows[at]].repeat(classes, axis=1)
            supposed = groups[self._rows[at], None] % others + has_class * others * np.arange(
                classes
            )
            for node, own in zip(nodes, logs, strict=True):
                found = node.updated(total - part).log_density(z[-1], z[:-1], supposed.ravel())
                own[at] = found.reshape(-1, classes)
        return list(logs), total


def numeric_parents(data: CrossProducts, rules: Rules, target: int) -> dict[int, ParentSet]:
    """Each number in turn is the one that tells most of the class, given those before it."""
    allowed, placed = data.covariates((target,), _MOST_GROUPS), dict[int, ParentSet]()
    allowed[data.numbers] = False
    while len(placed) < len(data.numbers):
        if len(placed) <= min(_MOST_CONDITIONS, data.rows / 10):
            tells = (data.unexplained(placed) + 0.01) / (data.unexplained([target, *placed]) + 0.01)
        child = int(data.numbers[_best(np.where(allowed[data.numbers], -math.inf, 1e3 * tells))])
        parents, choices = rules.fewest()[child], allowed & ~rules.forbidden[child]
        while len(parents) < rules.max_parents[child]:
            choices[list(parents)] = False
            gains = np.where(choices, data.gains_of_adding(child, parents), -math.inf)
            if gains.max() <= 0:
                break
            parents = (*parents, _best(gains))
        placed[child], allowed[child] = parents, True
    return placed


def _price_of_effect(log_odds_against: list[float]) -> float:
    """Where most variables tell nothing of the class, one that seems to must pay for that.

    The price is the log odds against an effect, which EM finds from the variables' own odds.
    """
    against, price = np.array(log_odds_against) + math.log(_PLAIN_OPTIONS - 1), 0.0
    for _ in range(_EM_ROUNDS):
        effects = np.exp(-np.logaddexp(0, against + price)).sum()
        price = math.log((len(against) - effects + 0.5) / (effects + 0.5))
    return max(price, 0)


def _chances(counts: Floats) -> Floats:
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True))


def _best(scores: Floats) -> int:
    """The first of the highest, so that rounding decides no tie."""
    return int(np.argmax(scores >= scores.max() - 1e-6))
