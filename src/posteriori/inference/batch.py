"""Inference for the rows of a table, each with its own gaps."""

import math
from typing import Any

import numpy as np

from posteriori.arrays import Floats, Ints, distinct_rows
from posteriori.compilation.batches import batch_of
from posteriori.compilation.compiled import CompiledModel
from posteriori.data.cases import Cases
from posteriori.engine import jit
from posteriori.engine.sparse.batch import Batch, BatchSolver, entries_used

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
        results = np.empty((solver.factors.sizes[self._targets].sum() + 1, batch.rows))
        is_complete = (batch.codes >= 0).sum(axis=0) == len(solver.factors.sizes) - 1
        complete, others = np.flatnonzero(is_complete), np.flatnonzero(~is_complete)
        if len(complete):
            results[:, complete] = self._looked_up(batch.take(complete))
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
        logs, [target] = self._model.solver.product.logs, self._targets
        joint = np.zeros((logs.sizes[target], batch.rows))
        for table in range(logs.tables):
            varies = target in logs.scope(table)
            for state in range(len(joint) if varies else 1):
                batch.codes[target] = state
                own = joint[state] if varies else joint
                own += logs.values[entries_used(logs, table, batch.codes)]
        log_evidence = np.logaddexp.reduce(joint, axis=0)
        scale = np.where(log_evidence > -math.inf, log_evidence, math.nan)
        return np.vstack([np.exp(joint - scale), log_evidence])


def _solved(solver: BatchSolver, batch: Batch) -> Floats:
    log_weights, marginals, _ = solver.posteriors(batch)
    return np.vstack([marginals, log_weights])
