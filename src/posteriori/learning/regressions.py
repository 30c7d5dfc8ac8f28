"""The priors of learnt numbers. They are weak, and take the size of the noise from the data."""

import math

import numpy as np

from posteriori.arrays import Floats, Ints, joint_codes
from posteriori.learning.cross_products import CrossProducts
from posteriori.learning.priors import Blueprint
from posteriori.learning.scores import ParentSet
from posteriori.model.regression import Regression

MOST_SEPARATE = 64
"""The most regressions of one number."""


class Family:
    """A number with its parents, the discrete ones first, and its rows."""

    def __init__(
        self, blueprint: Blueprint, data: CrossProducts, child: int, parents: ParentSet
    ) -> None:
        self._blueprint, self._child = blueprint, child
        discrete = tuple([parent for parent in parents if parent not in data.z])
        self.parents = (*discrete, *[parent for parent in parents if parent in data.z])
        self.noise = data.noise(child, parents)
        self._data, self._discrete = data, discrete

    def rows(self) -> tuple[Floats, Ints, Floats]:
        """The values, groups and weights that `Regression.statistics` takes."""
        data, numbers = self._data, (*self.parents[len(self._discrete) :], self._child)
        groups = joint_codes(data.codes, self._discrete, data.sizes)
        return (
            np.array([data.z[v] for v in numbers]),
            groups,
            data.weights * data.observed[self._child],
        )

    def regression(self, split: int = 0, sd: float = 1, shrinkage: float = 0) -> Regression:
        """Each coefficient is 0, give or take `sd`.

        `shrinkage` is how many more rows say that the first parent shifts nothing.
        """
        node = self._blueprint.regression(self._child, self.parents, split)
        precision = np.full(len(node.prior) - 1, self.noise / sd**2)
        precision[0] = self.noise / 4
        if shrinkage:
            precision[1 : 1 + node.group_shape[0]] = shrinkage
        return node.with_prior(
            0 * precision, np.diag(precision), self.noise, freedom=2 + 2 * bool(split)
        )

    def near(self, common: Regression, for_slopes: float, for_noise: float) -> Regression:
        """A regression for each state of the first parent, with so many rows like `common`."""
        node, shifts = (
            self._blueprint.regression(self._child, self.parents, 1),
            common.group_shape[0],
        )
        moments = common.products[0, :-1, :-1] / max(common.products[0, 0, 0], 1e-300)
        mean, others = common.coefficients[0].copy(), np.r_[0, 1 + shifts : len(moments)]
        mean[0] += mean[1 : 1 + shifts] @ moments[0, 1 : 1 + shifts]
        spread = (moments - np.outer(moments[0], moments[0]))[np.ix_(others, others)]
        precision = for_slopes * spread + self.noise / 2 * np.eye(len(others))
        return node.with_prior(mean[others], precision, self.noise, for_noise)

    def likeliest(self) -> Regression:
        """One regression that the discrete parents shift, or one for each of their joint states."""
        common = self.regression()
        if not 1 < math.prod(common.group_shape) <= MOST_SEPARATE:
            return common
        rows, separate = self.rows(), self.regression(split=len(self._discrete))
        return max(
            common, separate, key=lambda node: node.updated(node.statistics(*rows)).log_evidence
        )
