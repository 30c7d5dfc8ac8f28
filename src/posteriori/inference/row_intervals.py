"""Credible intervals of the targets' probabilities in many rows, from one set of draws.

Each row is supposed under all the states that it lacks, so a draw only rescales their shares. A
draw then counts by how likely its tables make the row, which is to learn from the row too.
"""

from collections.abc import Sequence

import numpy as np

from posteriori.arrays import Floats, joint_codes
from posteriori.compilation.batches import findings_of
from posteriori.compilation.compiled import CompiledModel
from posteriori.compilation.equations import LinearSystem
from posteriori.data.cases import Cases
from posteriori.engine.dense.contraction import NOTHING
from posteriori.engine.jit import packed
from posteriori.engine.limits import Limits
from posteriori.inference.batch import CaseBatch, DiscretePart
from posteriori.inference.case import Case
from posteriori.inference.expansion import Expansion, NumericRows
from posteriori.inference.mixture import drawn_marginals

_DRAWS, _LEAST_EFFECTIVE = 1000, 0.25
_MOST_SUPPOSED, _SUPPOSED_AT_ONCE, _ENTRIES_AT_ONCE = 128, 1024, 2**22


def row_intervals(
    model: CompiledModel,
    cases: Cases,
    targets: Sequence[int],
    tails: Sequence[float],
    count: int = _DRAWS,
) -> Floats:
    """Quantiles for each state of the targets, shape (states, tails, rows), in possible rows."""
    states = [(v, state) for v in targets for state in range(model.variables[v].size)]
    ends, draws = np.full((len(states), len(tails), cases.rows), np.nan), _Draws(model, count)
    opened = {*targets, *[v for family in draws.families.values() for v in family]}
    whole = NumericRows(model, cases, opened=opened, most=0 if model.measured else _MOST_SUPPOSED)
    part = DiscretePart(model)
    batch = CaseBatch(part.model, NOTHING)
    for own in whole.expansions(_SUPPOSED_AT_ONCE):
        shares, _ = own.posterior(
            batch.marginals(part.cases(cases, own.codes, own.rows[own.source]))[-1]
        )
        with np.errstate(divide="ignore", invalid="ignore"):  # such rows are done again below
            of_tables, of_numbers = draws.changes(own)
            logs = np.where(shares > 0, np.log(shares) + of_tables, -np.inf)
            weights = own.by_row(np.add, np.exp(logs))
            drawn = np.exp(
                logs + of_numbers - own.by_row(np.maximum, logs + of_numbers)[:, own.source]
            )
            totals = own.by_row(np.add, drawn)
            is_even = weights.sum(0) ** 2 / (weights**2).sum(0) > _LEAST_EFFECTIVE * count
            for at, (v, state) in enumerate(states):
                chances = own.by_row(np.add, drawn * (own.codes[v] == state)) / totals
                ends[at][:, own.rows] = np.where(
                    is_even, weighted_quantiles(chances, weights, tails), np.nan
                )

    names, seen = [model.variables[v].name for v in targets], {}
    for row in np.flatnonzero(np.isnan(ends).any(axis=(0, 1))).tolist():
        if (key := repr(findings := findings_of(model, cases, row))) not in seen:
            alone = drawn_marginals(Case(model, findings, Limits()), names, count, 0)
            seen[key] = np.quantile(np.hstack([*alone.values()]), tails, axis=0).T
        ends[..., row] = seen[key]
    return ends


class _Draws:
    """The same seeded draws of the parameters at every call, made in blocks that fit in memory."""

    def __init__(self, model: CompiledModel, count: int) -> None:
        self._model, self._system, self._count = model, model.derived(LinearSystem), count
        parents = model.directed("An interval").parents
        uncertain = [v for v, node in enumerate(model.nodes) if node.is_uncertain and node.states]
        self.families = {v: [*parents[v], v] for v in uncertain}

    def changes(self, own: Expansion) -> tuple[Floats, Floats]:
        """What the tables and the numbers of each draw add to the log of each supposition."""
        model, factors = self._model, self._model.solver.factors
        size = len(factors.values) + (self._system.forms.size if model.linear else 0)
        step = 1 + _ENTRIES_AT_ONCE // (size + 16 * _SUPPOSED_AT_ONCE)
        of_tables, of_numbers = np.zeros((2, self._count, len(own.source)))
        for first in range(0, self._count, step):
            block, count = slice(first, first + step), min(step, self._count - first)
            for v, family in self.families.items():
                if (varies := own.varies(family)).any():  # else it cancels
                    whole = (slice(None),) * len(family)
                    table = model.nodes[v].drawn(count, whole, [], None, self._generator(v, first))
                    entries = joint_codes(own.codes, family, factors.sizes)[varies]
                    ratios = table.reshape(count, -1)[:, entries] / factors.table(v).flat[entries]
                    of_tables[block, varies] += np.log(ratios)
            if forms := {
                v: model.linear[v].drawn_forms(count, self._generator(v, first))
                for v in self._system.uncertain
            }:
                of_numbers[block] = own.drawn_changes(forms, count)
        return of_tables, of_numbers

    def _generator(self, v: int, first: int) -> np.random.Generator:
        return np.random.default_rng([self._model.owners[v], first])


def weighted_quantiles(values: Floats, weights: Floats, levels: Sequence[float]) -> Floats:
    """Of the weighted values in each column."""
    order = values.argsort(axis=0)
    below = np.take_along_axis(weights, order, axis=0).cumsum(axis=0)
    ranks = packed([(below < level * below[-1]).sum(axis=0) for level in levels])
    return np.take_along_axis(values, np.take_along_axis(order, ranks, axis=0), axis=0)
