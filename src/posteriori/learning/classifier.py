"""A network for predicting one variable with states, the class.

Arcs among the other variables keep what they share from counting twice. A model of real columns
is never quite right, though, and its errors add up to false certainty. So cross-validation chooses
how far the class's effect on each variable is shrunk, by how well the class is then predicted.
"""

import math
from collections.abc import Callable, Sequence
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
_KEPT, _LEAST_KEPT = (0, 0.35, 0.6, 0.8, 1), 0.1  # shares of the class's effect on a variable
_MOST_GROUPS = 1024  # joint states of all the discrete parents of numbers
_MOST_CONDITIONS = 40
_LOG_LIKELIHOODS = 2**24  # kept at once
_COEFFICIENT_SD = 0.3
_PRICE_OF_SEPARATE = 8.0  # nats: separate regressions are bold about unusual rows


class Options(NamedTuple):
    """The priors that one variable might have: one for each of `_KEPT`, then the `separate`."""

    keeping: Callable[[float], Node]  # the prior that keeps this share of the class's effect
    separate: Sequence[Node]
    logs: Floats  # the held-out log likelihood, by prior, row and supposed class

    def node(self, shares: Floats) -> Node:
        """One prior for a mixture of them."""
        if shares[len(_KEPT) :].any():
            return self.separate[int(shares[len(_KEPT) :].argmax())]
        return self.keeping(round(float(shares[: len(_KEPT)] @ _KEPT), 3))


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
        copies = np.ones(cases.rows) if cases.values else np.ceil(cases.weights)
        self._in_fold = rng.multinomial(copies.astype(np.int64), [1 / _FOLDS] * _FOLDS).T / copies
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
        others = (groups % counts.shape[2])[self._rows]

        def prior(kept: float) -> Floats:
            return np.asarray((4 + each * (1 / max(kept, 0.01) - 1)) * common)

        def keeping(kept: float) -> Node:
            own = np.broadcast_to(prior(kept)[-1], counts.shape[1:]).reshape(table.rows.shape)
            return table.with_counts(own).replace(prior=None)

        rows = np.array([_chances(counts + prior(kept)) for kept in _KEPT])
        chances = rows[:, self._folds, :, others, codes[child, self._rows]].swapaxes(0, 1)
        self._options[child] = Options(keeping, (), np.log(chances) * is_seen[self._rows, None])

    def add_number(self, data: CrossProducts, child: int, parents: ParentSet) -> None:
        """The class shifts the number more, less or not at all, or has its own regressions."""
        family, cases = Family(self._blueprint, data, child, parents), self._class_cases.sum()
        each = cases * (1 - np.sum((self._class_cases / cases) ** 2)) / max(self._classes - 1, 1)
        apart = Family(self._blueprint, data, child, parents[1:])

        def keeping(kept: float) -> Regression:
            if kept < _LEAST_KEPT:
                return apart.regression(0, _COEFFICIENT_SD)
            return family.regression(0, _COEFFICIENT_SD, family.noise / 2 + each * (1 / kept - 1))

        shifted, statistics = self._held_out([*map(keeping, _KEPT[1:])], family)
        logs, separate = self._held_out([keeping(0)], apart)[0] + shifted, []
        if self._classes <= MOST_SEPARATE:
            common, terms = keeping(1).updated(statistics), 1 + (len(parents) - 1) / 4
            worths = (4 * terms, 4), (30 * terms, 20), (1000, 6)
            separate = [family.near(common, *own) for own in worths]
            logs += self._held_out(separate, family)[0]
        self._options[child] = Options(keeping, separate, np.array(logs))

    def nodes(self) -> dict[int, Node]:
        """Starts from the priors that fit each variable best, and improves one at a time."""
        truth = np.arange(len(self._rows)), self._cases.codes[self._target, self._rows]
        weights = self._weights[self._rows] * self._in_fold[self._folds, self._rows]
        fits = {v: own.logs[: len(_KEPT), *truth] @ weights for v, own in self._options.items()}
        price = _price_of_effect([*fits.values()])
        price += price_of_luck(len(self._sizes), self._weights.sum())
        prices = np.array([0, *[price] * (len(_KEPT) - 1), *[price + _PRICE_OF_SEPARATE] * 3])
        shares = {v: _shares(own - prices[: len(own)]) for v, own in fits.items()}
        logs = {
            v: np.tensordot(shares[v], o.logs[: len(_KEPT)], 1) for v, o in self._options.items()
        }
        joint = np.log(self._class_cases + 1) + sum(logs.values())
        for v in [*reversed(logs)] * _SWEEPS:
            rest, options = joint - logs[v], self._options[v].logs
            tried = rest + options
            tried -= tried.max(axis=-1, keepdims=True)
            scores = (tried[:, *truth] - np.log(np.exp(tried).sum(axis=-1))) @ weights
            # A whole row may give the class away without this variable, but a few findings do
            # not. So its own fit breaks ties, and counts for its share of a row.
            misfit = fits[v].max() - fits[v]
            scores[: len(_KEPT)] -= np.log1p(misfit) / 2 + misfit / len(logs)
            shares[v] = _shares(scores - prices[: len(scores)])
            logs[v] = np.tensordot(shares[v], options, 1)
            joint = rest + logs[v]
        return {v: own.node(shares[v]) for v, own in self._options.items()}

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


def _shares(scores: Floats) -> Floats:
    """How far to believe each option. Sizes of effect are averaged, which steadies the choice."""
    if (best := _best(scores)) >= len(_KEPT):
        return np.asarray(np.eye(len(scores))[best])
    return _chances(np.exp(scores - scores[best]) * (np.arange(len(scores)) < len(_KEPT)))


def _price_of_effect(fits: list[Floats]) -> float:
    """Where most variables tell nothing of the class, one that seems to must pay for that.

    The price is the log odds against an effect, which EM finds from the variables' own odds.
    """
    against = np.array([own[0] - np.logaddexp.reduce(own[1:]) for own in fits])
    against, price = against + math.log(len(_KEPT) - 1), 0.0
    for _ in range(_EM_ROUNDS):
        effects = np.exp(-np.logaddexp(0, against + price)).sum()
        price = math.log((len(against) - effects + 0.5) / (effects + 0.5))
    return max(price, 0)


def _chances(counts: Floats) -> Floats:
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True))


def _best(scores: Floats) -> int:
    """The first of the highest, so that rounding decides no tie."""
    return int(np.argmax(scores >= scores.max() - 1e-6))
