"""Posteriors for every row of a table, each row with its own gaps."""

import math
from collections.abc import Iterable
from concurrent.futures import Executor
from typing import Any

import numpy as np

from posteriori.arrays import Floats, distinct_rows
from posteriori.compilation.batches import batch_of
from posteriori.compilation.compiled import CompiledModel
from posteriori.data.cases import Cases, cases_of
from posteriori.data.datasets import Columns, DaskDataset, Dataset, open_dataset
from posteriori.engine import jit
from posteriori.engine.sparse.batch import Batch, Lanes, entries_used
from posteriori.errors import DataError
from posteriori.model.measurement import Measured
from posteriori.variables import listing

_PLAIN_TABLE_SECONDS = 30e-6  # what one table adds to a row's time without the compiler
_FEW_ROWS = 8
_SOFT_CELLS = 2**21  # densities of measurements in memory at once


class Predictor:
    """Turns batches of a table's columns into columns of probabilities."""

    def __init__(self, model: CompiledModel, targets: str | Iterable[str], table: Dataset) -> None:
        asked = list(dict.fromkeys([targets] if isinstance(targets, str) else targets))
        if not asked:
            raise DataError("Name at least one target to predict.")
        variables = [model.variables[model.discrete(name)] for name in asked]
        self.headings = [f"{v.name}={label}" for v in variables for label in v.states]
        if len(set(self.headings)) < len(self.headings):
            raise DataError(f"The columns {listing(self.headings)} would not all differ in name.")
        matched = table.matching(model.numbers)
        self.findings = [name for name in matched if name not in asked]
        self.columns = self.findings or matched[:1]  # one is needed to count the rows
        self._model = model.above(asked + self.findings)
        self._targets = np.array(sorted(map(self._model.number, asked)))
        self._lanes: Lanes | None = None
        self._is_compiled = False

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lanes": None, "_is_compiled": False}

    def __call__(self, columns: Columns) -> dict[str, Floats]:
        variables = self._model.variables
        if self.findings:
            cases, _ = cases_of(variables, {name: columns[name] for name in self.findings})
        else:
            rows = len(columns[self.columns[0]].codes)
            cases = Cases(np.full((len(variables), rows), -1, np.int32), {}, np.ones(rows))
        predictives = {n: v.predictives for n, v in enumerate(variables) if isinstance(v, Measured)}
        groups = sum(variables[number].size for number in cases.values)
        pieces = np.array_split(np.arange(cases.rows), 1 + groups * cases.rows // _SOFT_CELLS)
        parts = map(cases.take, pieces) if len(pieces) > 1 else [cases]
        results = np.hstack([self._posteriors(batch_of(part, predictives)) for part in parts])
        own = [
            f"{variables[t].name}={label}" for t in self._targets for label in variables[t].states
        ]
        by_heading = dict(zip([*own, "log_evidence"], results, strict=True))
        return {heading: by_heading[heading] for heading in [*self.headings, "log_evidence"]}

    def _posteriors(self, batch: Batch) -> Floats:
        """A line for each state of the targets, and a last one for the log evidence."""
        lanes = self._lanes = self._lanes or Lanes(self._model.solver.factors, self._targets)
        if jit.active and batch.rows > _FEW_ROWS:
            self._compile(lanes, batch.rows)
        if lanes.program:
            return _solved(lanes, batch)

        examples, kinds = [np.arange(batch.rows)] * 2 if batch.soft else distinct_rows(batch.codes)
        batch = batch.take(examples)
        results = np.empty((len(self.headings) + 1, batch.rows))
        is_complete = (batch.codes >= 0).sum(axis=0) == len(lanes.factors.sizes) - 1
        complete, others = np.flatnonzero(is_complete), np.flatnonzero(~is_complete)
        if len(complete):
            results[:, complete] = self._looked_up(batch.take(complete))
        if len(others) * lanes.factors.tables * _PLAIN_TABLE_SECONDS > jit.PATIENCE:
            self._compile(lanes, len(others))
        results[:, others] = _solved(lanes, batch.take(others))
        return results[:, kinds]

    def _compile(self, lanes: Lanes, rows: int) -> None:
        if not self._is_compiled:
            self._is_compiled = True
            lanes.compile(rows)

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


def predict(
    model: CompiledModel, data: Any, targets: str | Iterable[str], executor: Executor | None
) -> Any:
    table = open_dataset(data, executor)
    predictor = Predictor(model, targets, table)
    if isinstance(table, DaskDataset):
        kinds = dict.fromkeys([*predictor.headings, "log_evidence"], "float64")
        return table.frame.map_partitions(_of_partition, predictor, meta=kinds)
    return _as_frame(table, predictor)


def _as_frame(table: Dataset, predictor: Predictor) -> Any:
    parts = list(table.map(predictor, predictor.columns))
    return table.like({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})


def _of_partition(frame: Any, predictor: Predictor, partition_info: Any = None) -> Any:
    place = f"Partition {partition_info['number']}, " if partition_info else ""
    return _as_frame(open_dataset(frame, place=place), predictor)


def _solved(lanes: Lanes, batch: Batch) -> Floats:
    log_weights, marginals, _ = lanes.posteriors(batch)
    return np.vstack([marginals, log_weights])
