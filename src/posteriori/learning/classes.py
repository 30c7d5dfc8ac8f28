"""The latent class model, in which the columns are independent within each class.

Its log likelihood is linear in a row's features, so one matrix product takes every start of EM a
step further, and another measures what not seeing the classes costs.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from posteriori.arrays import Codes, Floats

_STARTS, _EARLY_ROWS = 32, 2000
_SCATTER = 0.1  # added to each class's, in the column's variance, so that none shrinks to a point
_FAINTEST = -60  # in logs; fainter shares would be subnormal, and slow
_PRIOR_CASES = 4  # the curvature that a flat prior gives the log odds of a yes or a no


class LatentClasses:
    """Rows as lines of features: ones, an indicator for each state, and 1, z and z² for a number.

    A gap is zero in each line of its column. Columns are counted from 1, those with states first.
    """

    def __init__(
        self, codes: Codes, sizes: Sequence[int], numbers: Sequence[Floats], weights: Floats
    ) -> None:
        self._sizes, self._weights = np.array(sizes, np.int64), weights
        indicators = [np.arange(n)[:, None] == own for n, own in zip(sizes, codes, strict=True)]
        x = np.ma.masked_invalid(np.reshape(numbers, (-1, len(weights))))
        z = ((x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)).filled(np.nan)
        powers = [np.nan_to_num(own) for own in (z == z, z, z * z)]
        self._lines = np.vstack([np.ones(len(weights)), *indicators, *powers], dtype=np.float32)
        self._seen = np.vstack([np.ones(len(weights), bool), codes >= 0, z == z])
        labelled, numeric = np.split(np.arange(len(self._seen)), [1 + len(sizes)])
        self._columns = np.r_[labelled.repeat([1, *sizes]), np.tile(numeric, 3)]

    def shares(self, classes: int, rng: np.random.Generator) -> Floats:
        """Each row's chance of each class, shape (classes, rows), the largest class first."""
        lines, weights = whole = self._lines, self._weights
        chances = weights / weights.sum()
        # Each class starts halfway between some row and the average.
        seeds = rng.choice(len(weights), (_STARTS, classes), p=chances)
        sums = 10 * (lines.T[seeds] + lines @ chances)
        if len(weights) > _EARLY_ROWS:
            lines = lines[:, rng.choice(len(weights), _EARLY_ROWS, p=chances)]
            weights = np.full(_EARLY_ROWS, weights.sum() / _EARLY_ROWS)
        sums, _ = self._climbed(sums, lines, weights, 10)
        sums, _ = self._climbed(sums[:8], lines, weights, 30)
        sums, _ = self._climbed(sums[:3], *whole, 100, tolerance=0.03)
        sums, shares = self._climbed(sums[:1], *whole, 500)
        return shares[np.argsort(-sums[0, :, 0])]

    def trust(self, shares: Floats) -> Floats:
        """The part of the information that is left with the classes unseen, by column and class.

        It compares the variances of the expected statistics under two normal approximations: with
        the information of the completed rows, and with the outer products of the rows' scores.
        """
        lines, weights, columns = self._lines, self._weights, self._columns
        counted, seen, count = shares * weights, self._seen[columns], len(columns)
        cases = counted @ seen.T + 1e-9
        scores = np.empty((len(shares), *lines.shape))
        complete = np.zeros((len(shares), count, len(shares), count))
        for k, means in enumerate(counted @ lines.T / cases):
            centred = (lines - means[:, None] * seen) * np.sqrt(counted[k])
            complete[k, :, k] = centred @ centred.T * (columns[:, None] == columns)
            np.multiply(centred, np.sqrt(shares[k]), out=scores[k])
        sizes = cases[:, 0] / weights.sum()
        scores[:, 0] = (shares - sizes[:, None]) * np.sqrt(weights)
        complete[:, 0, :, 0] = weights.sum() * (np.diag(sizes) - np.outer(sizes, sizes))

        flat, known = scores.reshape(cases.size, -1), complete.reshape(cases.size, -1)
        prior = np.diag(_PRIOR_CASES * known.diagonal() / cases.ravel() + 1e-6)
        # Of a number, the mean stands for both parameters.
        is_read = np.arange(count) < count - (len(self._seen) - 1 - len(self._sizes))
        by_column = is_read * (np.arange(len(self._seen))[:, None] == columns)
        ideal, real = (
            by_column @ (known * np.linalg.solve(own + prior, known)).sum(0).reshape(-1, count).T
            for own in (known, flat @ flat.T)
        )
        ideal[0], real[0] = ideal[0].sum(), real[0].sum()  # the sizes are one row of a table
        return np.asarray(np.minimum((ideal + 1e-9) / (real + 1e-9), 1))

    def _climbed(
        self,
        sums: Floats,
        lines: NDArray[np.float32],
        weights: Floats,
        most: int,
        tolerance: float = 5e-4,
    ) -> tuple[Floats, Floats]:
        """EM from sums of shape (starts, classes, features): those, best first, and its shares."""
        weighted = (lines * weights.astype(np.float32)).T
        for _ in range(most):
            coefficients = self._coefficients(sums).astype(np.float32).reshape(-1, len(lines))
            logs = (coefficients @ lines).reshape(*sums.shape[:2], -1)
            logs -= (tops := logs.max(axis=1, keepdims=True))
            shares = np.exp(logs.clip(_FAINTEST, out=logs), out=logs)
            shares /= (totals := shares.sum(axis=1, keepdims=True))
            before, sums = sums, (shares.reshape(-1, len(weights)) @ weighted).reshape(sums.shape)
            if (abs(sums - before) < tolerance * np.sqrt(1 + sums[..., :1])).all():
                break
        order = np.argsort(-(tops + np.log(totals))[:, 0] @ weights)
        return sums[order], shares[order[0]].astype(float)

    def _coefficients(self, sums: Floats) -> Floats:
        """Of each class's log likelihood."""
        sizes, counts, moments = np.split(sums, [1, 1 + self._sizes.sum()], axis=-1)
        totals = np.add.reduceat(counts + 1, self._sizes.cumsum() - self._sizes, axis=-1)
        chances = (counts + 1) / totals.repeat(self._sizes, axis=-1)
        rows, first, second = np.split(moments, 3, axis=-1)
        mean = first / (rows + 0.01)
        variance = (np.maximum(second - first * mean, 0) + _SCATTER) / (rows + _SCATTER)
        normal = -(mean**2 / variance + np.log(variance)) / 2, mean / variance, -0.5 / variance
        return np.concatenate([np.log(sizes + 1), np.log(chances), *normal], axis=-1)
