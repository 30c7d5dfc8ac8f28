"""Weighted rows of data, over which a likelihood is summed at many parameter values."""

from collections.abc import Callable

import numpy as np

from posteriori.distributions.rules import Numbers

_BINS = 150


def summed(log_term: Callable[..., Numbers], table: Numbers, cells: int) -> Numbers:
    """Σ weight × log_term(*row) over a table whose first column is the weights, in bounded memory.

    The rows run along a last axis, which the term's other arguments, of so many `cells`, must have.
    """
    step = 1 + (1 << 17) // cells
    pieces = (table[start : start + step].T for start in range(0, len(table), step))
    return sum(log_term(*columns) @ weights for weights, *columns in pieces)


def tallied(columns: Numbers, weights: Numbers = None) -> Numbers:
    """A table for `summed`: each distinct row of these columns once, after its total weight."""
    rows = np.column_stack(columns)
    order = np.lexsort(rows.T)
    rows = rows[order]
    starts = np.append(True, (rows[1:] != rows[:-1]).any(axis=1))
    totals = np.bincount(np.cumsum(starts) - 1, None if weights is None else weights[order])
    return np.column_stack([totals, rows[starts]])


def condensed(table: Numbers) -> Numbers:
    """Rows of a weight, a kind and a value, with many close values of one kind replaced by two."""
    kinds = np.unique(table[:, 1])
    if len(table) <= 2 * _BINS * len(kinds):
        return table
    return np.concatenate([_two_for_each_bin(table[table[:, 1] == kind]) for kind in kinds])


def _two_for_each_bin(table: Numbers) -> Numbers:
    """Gauss's two-point rule over bins of sorted rows, which narrow to single rows in the tails."""
    weights, extra, x = table.T
    ranks = np.arange(len(x)) + 0.5
    odds = np.log(ranks / ranks[::-1])
    _, bins = np.unique(np.floor(odds * _BINS / (2 * odds[-1] + 1)), return_inverse=True)
    total = np.bincount(bins, weights)
    mean = np.bincount(bins, weights * x) / total
    variance, third = (np.bincount(bins, weights * (x - mean[bins]) ** k) / total for k in (2, 3))
    lean = np.nan_to_num(third / variance**1.5) / 2
    sides = np.array([[-1], [1]]) * np.sqrt(1 + lean**2)
    shares, points = (1 - lean / sides) / 2, mean + np.sqrt(variance) * (lean + sides)
    return np.column_stack([(total * shares).ravel(), np.resize(extra, sides.size), points.ravel()])
