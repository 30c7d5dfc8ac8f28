"""Scores the parents of learnt numbers, from one matrix of cross-products."""

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from posteriori.arrays import Flags, Floats, Ints
from posteriori.data.cases import Cases
from posteriori.learning.priors import Blueprint
from posteriori.learning.scores import FamilyScores, ParentSet

_RIDGE = 0.1  # rows; it keeps duplicated columns and sets of indicators solvable
_ROWS_PER_COEFFICIENT = 4
_CELLS_AT_ONCE = 2**20
_IMPUTING_ROUNDS = 3


def price_of_luck(columns: int, rows: float) -> float:
    """Among nearly as many columns as rows, the best of them fits this well by chance."""
    return math.log(columns) * min(4 * columns / rows, 1) ** 2


class CrossProducts(FamilyScores):
    """Of the centred columns: each number on its scale, and an indicator for each state.

    A family's score is the Bayesian information criterion of its regression, with the price of a
    coefficient scaled by `penalty`. Gaps are filled in: `codes` and `z` have none.
    """

    def __init__(
        self, blueprint: Blueprint, cases: Cases, rng: np.random.Generator, penalty: float = 1
    ) -> None:
        super().__init__(blueprint, cases)
        self.weights, self.rows = cases.weights, float(cases.weights.sum())
        self._price = penalty * math.log(self.rows + 1) / 2 + price_of_luck(
            len(self.sizes), self.rows
        )
        self.numbers = np.array([*blueprint.scales], np.int64)
        self._discrete = np.flatnonzero(self.sizes).tolist()
        ends = len(self.numbers) + np.cumsum(self.sizes)
        self._columns = {v: list(range(ends[v] - self.sizes[v], ends[v])) for v in self._discrete}
        self._columns |= {v: [column] for column, v in enumerate(blueprint.scales)}

        self.codes = cases.codes.copy()
        for codes in (self.codes[variable] for variable in self._discrete):
            if (gaps := codes < 0).any():
                codes[gaps] = 0 if gaps.all() else rng.choice(codes[~gaps], gaps.sum())
        z = np.array([own.forward(cases.values[v]) for v, own in blueprint.scales.items()])
        gaps = np.isnan(z)
        z[gaps] = 0
        self._matrix = self._of(z)
        for _ in range(_IMPUTING_ROUNDS if gaps.any() else 0):
            self._impute(z, gaps, rng)
        self.z = dict(zip(blueprint.scales, z, strict=True))
        self.observed = dict(zip(blueprint.scales, ~gaps, strict=True))
        # Filled cells echo the regression that filled them, so rows count as far as they are real.
        real = np.array([self.rows - self.weights[own].sum() for own in gaps])
        self._worth = real * (real.mean() / self.rows) ** 2

    def unexplained(self, parents: Iterable[int], ridge: float = _RIDGE) -> Floats:
        """The sum of squares that is left of each number, after regressing on these parents."""
        left = self._matrix.diagonal() - np.einsum("ij,ij->j", *self._regressed(parents, ridge))
        return np.asarray(np.maximum(left[: len(self.numbers)], 1e-12 * self.rows))

    def noise(self, child: int, parents: ParentSet) -> float:
        """The variance of a number about its regression on these parents."""
        left = self.unexplained(parents, 1e-8 * self.rows)[self._columns[child][0]]
        return float(left / max(self.rows - self._coefficients(parents) - 1, 1))

    def covariates(self, first: ParentSet, most: int) -> Flags:
        """Which variables may be parents of numbers, given these that are.

        An unobserved number is a mixture over all the discrete ones, so those that explain most
        are taken, up to `most` joint states.
        """
        allowed, room = np.ones(len(self.sizes), bool), most / self.sizes[list(first)].prod()
        before = np.log(self.unexplained(first))

        def worth(variable: int) -> float:
            gains = self.rows / 2 * (before - np.log(self.unexplained((*first, variable))))
            gain = (gains - self._price * self.sizes[variable]).clip(0).sum()
            return round(float(gain / math.log(self.sizes[variable] + 1)), 6)

        for variable in sorted({*self._discrete} - {*first}, key=worth, reverse=True):
            allowed[variable] = self.sizes[variable] <= room
            room /= self.sizes[variable] if allowed[variable] else 1
        return allowed

    def _counted(self, child: int, parents: ParentSet) -> float:
        if child not in self.z:
            return 0.0
        [own] = self._columns[child]
        return float(self._score(own, self.unexplained(parents)[own], self._coefficients(parents)))

    def _with_one_more(self, child: int, parents: ParentSet) -> Floats:
        scores = np.full(len(self.sizes), -math.inf)
        coefficients = self._coefficients(parents)
        if child not in self.z or coefficients + 1 > self.rows / _ROWS_PER_COEFFICIENT:
            return scores
        [own], (rows, slopes), count = (
            self._columns[child],
            self._regressed(parents),
            len(self.numbers),
        )
        shared = self._matrix[own] - slopes[:, own] @ rows
        spreads = (self._matrix.diagonal() - np.einsum("ij,ij->j", rows, slopes))[:count]
        left = shared[own] - shared[:count] ** 2 / (spreads + _RIDGE)
        scores[self.numbers] = self._score(own, left, coefficients + 1)
        for alike, columns, products in self._by_size:
            spread = products - slopes.T[columns] @ rows.T[columns].mT
            shifts = np.linalg.solve(spread, shared[columns, None])[..., 0]
            more = coefficients + self._coefficients((alike[0],))
            scores[alike] = self._score(own, shared[own] - np.vecdot(shifts, shared[columns]), more)
        return scores

    @cached_property
    def _by_size(self) -> list[tuple[list[int], Ints, Floats]]:
        """The variables with each number of states, their columns, and those ones' products."""
        found = []
        for size in {*self.sizes[self._discrete].tolist()}:
            alike = [v for v in self._discrete if self.sizes[v] == size]
            columns = np.array([self._columns[v] for v in alike])
            products = self._matrix[columns[:, :, None], columns[:, None]]
            found.append((alike, columns, products + _RIDGE * np.eye(size)))
        return found

    def _score(self, column: int, left: Floats, coefficients: int) -> Floats:
        freedom = self._worth[column] * max(1 - coefficients / self.rows, 0)
        share = np.maximum(left, 1e-12 * self.rows) / (self._matrix[column, column] + _RIDGE)
        return np.asarray(-freedom / 2 * np.log(share) - self._price * coefficients)

    def _coefficients(self, parents: ParentSet) -> int:
        return sum(max(len(self._columns[parent]) - 1, 1) for parent in parents)

    def _regressed(self, parents: Iterable[int], ridge: float = _RIDGE) -> tuple[Floats, Floats]:
        """The parents' cross-products with every column, and each column's slopes on them."""
        columns = [column for parent in parents for column in self._columns[parent]]
        rows = self._matrix.take(columns, axis=0)
        own = rows.take(columns, axis=1)
        own.flat[:: len(columns) + 1] += ridge
        return rows, np.asarray(np.linalg.solve(own, rows), float)

    def _terms(self, z: Floats, rows: slice | Ints) -> Floats:
        each = [np.arange(self.sizes[v])[:, None] == self.codes[v, rows] for v in self._discrete]
        return np.vstack([z[:, rows], *each])

    def _of(self, z: Floats) -> Floats:
        width = len(z) + int(self.sizes.sum())
        products, sums, step = (
            np.zeros((width, width)),
            np.zeros(width),
            _CELLS_AT_ONCE // width + 1,
        )
        for rows in (slice(start, start + step) for start in range(0, z.shape[1], step)):
            terms = self._terms(z, rows)
            products += (terms * self.weights[rows]) @ terms.T
            sums += terms @ self.weights[rows]
        self._means = sums / self.rows
        return products - np.outer(sums, self._means)

    def _impute(self, z: Floats, gaps: Flags, rng: np.random.Generator) -> None:
        """Draw each column's gaps from its regression on all the others."""
        precision = np.linalg.inv(self._matrix + np.eye(len(self._matrix)))
        for column in np.flatnonzero(gaps.any(axis=1)):
            rows, own = np.flatnonzero(gaps[column]), precision[column, column]
            residuals = precision[column] @ (self._terms(z, rows) - self._means[:, None]) / own
            z[column, rows] += rng.normal(size=len(rows)) / math.sqrt(own * self.rows) - residuals
        self._matrix = self._of(z)
