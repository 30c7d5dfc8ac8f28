"""Measurements whose groups are uncertain, because their rows have gaps in the parents."""

import numpy as np

from posteriori.arrays import Floats
from posteriori.model.measurement import Measurement


def shared_out(node: Measurement, values: Floats, shares: Floats) -> Measurement:
    """The node after each value has joined each group, with weights of shape (groups, values)."""
    groups, rows = np.nonzero(shares)
    return node.updated(node.statistics(values[rows], groups, shares[groups, rows]))


class MeasurementAverage:
    """Summarises many ways of sharing the values out among the groups by one conjugate model.

    It sees the average shares. Each group's data are then discounted, so that the variance of its
    mean includes the variance between the ways.
    """

    def __init__(self, node: Measurement, values: Floats) -> None:
        self._node, self._values = node, values
        self._present = values == values
        self._offsets = np.nan_to_num(values - (np.nanmean(values) if self._present.any() else 0))
        self._shares: Floats | float = 0.0
        self._sums: list[tuple[Floats, Floats]] = []

    def add(self, shares: Floats) -> None:
        self._shares = self._shares + shares
        self._sums.append((shares @ self._present, shares @ self._offsets))

    def node(self) -> Measurement:
        from posteriori.forecasting.statistics import ratio

        shares = np.asarray(self._shares) / len(self._sums) * self._present
        node = shared_out(self._node, self._values, shares)
        weights, totals = np.transpose(self._sums, (1, 0, 2))
        cases = shares.sum(axis=1)
        means = ratio(shares @ self._offsets, cases)
        spread = ratio((shares * (self._offsets - means[:, None]) ** 2).sum(axis=1), cases)
        between = (totals - weights * means).var(axis=0)
        within = np.ravel(node.model.count) * spread
        trust = np.where(within > 0, ratio(within, within + between), 1)
        return node.discounted(trust.reshape(node.model.batch_shape))
