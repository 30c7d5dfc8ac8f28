"""Inference for the rows of a table, each with its own gaps."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from typing import Any

import numpy as np

from posteriori.arrays import Codes, Floats, Ints, distinct_rows
from posteriori.compilation.batches import batch_of, findings_of
from posteriori.compilation.compiled import CompiledModel
from posteriori.data.cases import Cases
from posteriori.engine import jit
from posteriori.engine.dense.contraction import NOTHING
from posteriori.engine.limits import Limits
from posteriori.engine.sparse.batch import Batch, BatchSolver, entries_used
from posteriori.inference.case import Case
from posteriori.inference.draws import drawn_numbers
from posteriori.inference.expansion import NumericRows
from posteriori.model.tables import Table

_PLAIN_TABLE_SECONDS = 30e-6  # what one table adds to a row's time without the compiler
_FEW_ROWS = 8
_SOFT_CELLS = 2**21  # densities of measurements in memory at once


class CaseBatch:
    """The marginals of `targets`, which are in rising order, in any rows."""

    def __init__(self, model: CompiledModel, targets: Ints) -> None:
        self._model, self._targets = model, targets
        self._solver: BatchSolver | None = None
        self._is_compiled = False

    def __reduce__(self) -> tuple[Any, ...]:
        return CaseBatch, (self._model, self._targets)

    def marginals(self, cases: Cases) -> Floats:
        """A line for each state of the targets, and a last one for the log evidence."""
        numeric = self._model.measured
        predictives = {number: numeric[number].predictives for number in cases.values}
        groups = sum(numeric[number].size for number in cases.values)
        pieces = np.array_split(np.arange(cases.rows), 1 + groups * cases.rows // _SOFT_CELLS)
        parts = map(cases.take, pieces) if len(pieces) > 1 else [cases]
        return np.hstack([self._posteriors(batch_of(part, predictives)) for part in parts])

    def drawn_states(self, cases: Cases, seed: int) -> Codes:
        """The codes, with a draw in each gap of a variable that has states. Rows are possible."""
        model, codes = self._model, cases.codes.copy()
        discrete = [v for v in range(len(codes)) if v not in model.numeric]
        if len(rows := np.flatnonzero((codes[discrete] < 0).any(axis=0))):
            factors = model.solver.factors
            solver = BatchSolver(factors, NOTHING)
            solver.compile(len(rows), draws=True)
            predictives = {v: model.measured[v].predictives for v in cases.values}
            batch = batch_of(cases.take(rows), predictives)
            entries = solver.completions(batch, factors.values, seed)
            for v in discrete:
                first = factors.value_start[len(factors.sizes) + v]
                codes[v, rows] = (entries[v] - first) % factors.sizes[v]
        return codes

    def _posteriors(self, batch: Batch) -> Floats:
        solver = self._solver = self._solver or BatchSolver(
            self._model.solver.factors, self._targets
        )
        if jit.active and batch.rows > _FEW_ROWS:
            self._compile(solver, batch.rows)
        if solver.circuit:
            return _solved(solver, batch)

        examples, kinds = [np.arange(batch.rows)] * 2 if batch.soft else distinct_rows(batch.codes)
        batch = batch.take(examples)
        results = np.empty((solver.factors.slot_counts[self._targets].sum() + 1, batch.rows))
        lacking = len(solver.factors.sizes) - (batch.codes >= 0).sum(axis=0)
        is_simple = len(self._targets) < 2 and not self._model.measured
        is_complete = is_simple & (lacking == (batch.codes[self._targets] < 0).sum(axis=0))
        complete, others = np.flatnonzero(is_complete), np.flatnonzero(~is_complete)
        if len(complete):
            results[:, complete] = self._looked_up(batch.take(complete))[-len(results) :]
        if len(others) * solver.factors.tables * _PLAIN_TABLE_SECONDS > jit.PATIENCE:
            self._compile(solver, len(others))
        results[:, others] = _solved(solver, batch.take(others))
        return results[:, kinds]

    def _compile(self, solver: BatchSolver, rows: int) -> None:
        if not self._is_compiled:
            self._is_compiled = True
            solver.compile(rows)

    def _looked_up(self, batch: Batch) -> Floats:
        """Rows that lack nothing but the one target need no sums: only a product for each state."""
        logs, target = self._model.solver.product.logs, self._targets.max(initial=0)
        found, states = batch.codes[target], np.arange(logs.sizes[target])[:, None]
        joint = np.where((found < 0) | (found == states), 0, -math.inf)
        for table in range(logs.tables):
            varies = target in logs.scope(table)
            for state in range(len(joint) if varies else 1):
                batch.codes[target] = state
                own = joint[state] if varies else joint
                own += logs.values[entries_used(logs, table, batch.codes)]
        log_evidence = np.logaddexp.reduce(joint, axis=0)
        scale = np.where(log_evidence > -math.inf, log_evidence, math.nan)
        return np.vstack([np.exp(joint - scale), log_evidence])


class DiscretePart:
    """A network without its linear nodes. If it has nothing else, one sure root stands in."""

    def __init__(self, model: CompiledModel) -> None:
        names = [v.name for number, v in enumerate(model.variables) if number not in model.linear]
        self.model = model.above(names) if names else CompiledModel.of({"sure": Table([0], [1])})
        self.kept = [model.number(name) for name in self.model.numbers] if names else []

    def numbered(self, variables: Iterable[int]) -> list[int]:
        return [bisect_left(self.kept, v) for v in variables]

    def cases(self, cases: Cases, codes: Codes, source: Ints) -> Cases:
        """These codes of the whole network, with the measurements of the rows in `source`."""
        own = {v: self.kept[v] for v in self.model.measured if self.kept[v] in cases.values}
        values = {v: cases.values[old][source] for v, old in own.items()}
        codes = codes[self.kept] if self.kept else np.zeros((1, len(source)), np.int32)
        return Cases(codes, values, cases.weights[source])


def completed(model: CompiledModel, cases: Cases, rng: np.random.Generator) -> Cases:
    """The rows, with each gap drawn from its posterior given the rest of its row.

    An impossible row raises `ImpossibleFindings`.
    """
    part, whole, codes = DiscretePart(model), NumericRows(model, cases), cases.codes.copy()
    batch, seed = CaseBatch(part.model, NOTHING), int(rng.integers(2**63))

    def alone(row: int) -> Case:
        return Case(model, findings_of(model, cases, row), Limits())

    for expansion in whole.expansions():
        rows = expansion.rows
        supposed = part.cases(cases, expansion.codes, rows[expansion.source])
        shares, log_evidence = expansion.posterior(batch.marginals(supposed)[-1])
        for row in rows[log_evidence == -math.inf]:
            alone(row).refuse()
        # The first of exponential clocks to ring is a draw by their rates.
        rates = shares / rng.standard_exponential(len(shares))
        best = np.flatnonzero(rates == expansion.by_row(np.maximum, rates)[expansion.source])
        chosen = best[np.diff(expansion.source[best], prepend=-1) > 0]
        codes[:, rows] = expansion.codes[:, chosen]
    for row in whole.wide:
        drawn = alone(row).drawn_states(1, seed + row)[: len(codes), 0]
        codes[:, row] = np.where(whole.is_open[:, row], drawn, codes[:, row])
    if part.kept:
        codes[part.kept] = batch.drawn_states(part.cases(cases, codes, np.arange(cases.rows)), seed)
    values = drawn_numbers(model, codes, cases.values, rng)
    return Cases(codes, dict(sorted(values.items())), cases.weights)


def _solved(solver: BatchSolver, batch: Batch) -> Floats:
    log_weights, marginals, _ = solver.posteriors(batch)
    return np.vstack([marginals, log_weights])
