"""Extends a list of sums with its own derivatives, so that one loop gives posteriors too."""

import itertools
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Flags, Ints
from posteriori.engine.factors import Factors
from posteriori.engine.sparse.unrolling import Indices, Sums


class Program(NamedTuple):
    """Cells hold the finding vectors, the constants, a one, and then sums of products of two cells.

    The sums are those up to the total weight, then the derivatives that are needed, and last the
    posteriors. They come in groups, and all cells of a group share one scale.
    """

    first_slots: Ints  # of each variable, and then their end
    constants: Ints  # the entry of `factors.values` that each holds
    tables: Ints  # the table of each constant
    terms: Indices  # two cells for each product
    starts: Indices  # where each cell's terms start, and then their end
    groups: Ints  # where each group of sums starts, and then their end
    total: int  # the cell of the total weight
    posteriors: Ints  # for each factor asked for: its number, its first cell, and its posterior's

    @property
    def cells(self) -> int:
        return len(self.starts) - 1


def program_for(factors: Factors, sums: Sums, asked: Ints) -> Program:
    """With the posteriors of the factors `asked`, in rising order. Tables need unmerged sums."""
    count, runs = len(factors.sizes), sums.runs.astype(np.int64)
    one = factors.slots + len(sums.constants)
    terms = (sums.terms + (sums.terms >= one)).reshape(-1, 2).astype(np.int64)
    lengths = np.concatenate(
        [np.zeros(one + 1, np.int64), runs[:, 1].repeat(np.diff(runs[:, 0], prepend=one))]
    )
    total = len(lengths) - 1
    tables = np.searchsorted(factors.value_start, sums.constants, "right") - 1 - count
    table_starts = factors.slots + np.searchsorted(np.sort(tables), np.arange(factors.tables))
    # Group f is factor f, then comes the one, and then the steps.
    step_ends = runs[runs[:, 3] > 0, 0] + 1
    bounds = np.concatenate([factors.value_start[:count], table_starts, [one, one + 1], step_ends])
    sizes, first_step = np.diff(bounds), count + factors.tables + 1
    group_of = np.arange(len(sizes)).repeat(sizes)

    first_terms = (np.cumsum(lengths) - lengths)[bounds[first_step:-1]]
    needed = _above(asked, group_of[terms[first_terms]], first_step)
    needed[-1] = False  # the total's own derivative is the one
    derived = np.flatnonzero(needed[group_of])[::-1]
    slope_of = np.full(total + 1, one)
    slope_of[derived] = total + 1 + np.arange(len(derived))
    product, side = np.nonzero(needed[group_of[terms]])
    owners = slope_of[terms[product, side]] - (total + 1)
    above = slope_of[np.arange(total + 1).repeat(lengths)[product]]
    slope_terms = np.column_stack([above, terms[product, 1 - side]])[owners.argsort(kind="stable")]

    own = np.flatnonzero(np.isin(group_of, asked))
    lengths = np.concatenate([lengths, np.bincount(owners, minlength=len(derived)), own * 0 + 1])
    terms = np.concatenate([terms, slope_terms, np.column_stack([own, slope_of[own]])])
    groups = np.cumsum([one + 1, *sizes[first_step:], *sizes[needed][::-1], *sizes[asked]])
    return Program(
        factors.value_start[: count + 1].copy(),
        sums.constants,
        tables,
        terms.astype(np.uint32).ravel(),
        np.cumsum(np.append(0, 2 * lengths)).astype(np.uint32),
        groups,
        total,
        np.column_stack([asked, bounds[asked], groups[len(groups) - 1 - len(asked) : -1]]),
    )


def _above(asked: Ints, operands: Ints, first_step: int) -> Flags:
    """The groups that are asked for, and the steps that depend on them."""
    needed = np.zeros(first_step + len(operands), bool)
    needed[asked] = True
    for step, (one, other) in zip(itertools.count(first_step), operands.tolist()):
        needed[step] = needed[one] or needed[other]
    return needed
