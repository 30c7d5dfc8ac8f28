"""Posteriors for every row of a table, each row with its own gaps."""

from collections.abc import Iterable
from concurrent.futures import Executor
from typing import Any

import numpy as np

from posteriori.arrays import Floats
from posteriori.compilation.batches import warn_of_lacking
from posteriori.compilation.compiled import CompiledModel
from posteriori.data.cases import Cases, cases_of
from posteriori.data.datasets import Columns, DaskDataset, Dataset, open_dataset
from posteriori.errors import DataError
from posteriori.inference.batch import CaseBatch
from posteriori.variables import listing


class Predictor:
    """Turns batches of a table's columns into columns of probabilities."""

    def __init__(self, model: CompiledModel, targets: str | Iterable[str], table: Dataset) -> None:
        asked = [model.variables[number].name for number in model.each(targets, discrete=True)]
        self.targets = asked
        if not asked:
            raise DataError("Name at least one target to predict.")
        variables = [model.variable(name) for name in asked]
        self.headings = [f"{v.name}={label}" for v in variables for label in v.states]
        if len(set(self.headings)) < len(self.headings):
            raise DataError(f"The columns {listing(self.headings)} would not all differ in name.")
        matched = table.matching(model.numbers)
        self.findings = [name for name in matched if name not in asked]
        self.columns = self.findings or matched[:1]  # one is needed to count the rows
        self._model = model.above(asked + self.findings)
        self._targets = np.array(sorted(map(self._model.number, asked)))
        self._batch = CaseBatch(self._model, self._targets)

    def __call__(self, columns: Columns) -> dict[str, Floats]:
        variables = self._model.variables
        if self.findings:
            cases, _ = cases_of(variables, {name: columns[name] for name in self.findings})
        else:
            rows = len(columns[self.columns[0]].codes)
            cases = Cases(np.full((len(variables), rows), -1, np.int32), {}, np.ones(rows))
        results = self._batch.marginals(cases)
        own = [
            f"{variables[t].name}={label}" for t in self._targets for label in variables[t].states
        ]
        by_heading = dict(zip([*own, "log_evidence"], results, strict=True))
        return {heading: by_heading[heading] for heading in [*self.headings, "log_evidence"]}


def predict(
    model: CompiledModel, data: Any, targets: str | Iterable[str], executor: Executor | None
) -> Any:
    table = open_dataset(data, executor, blank_rows=True)
    predictor = Predictor(model, targets, table)
    warn_of_lacking(table, [*predictor.findings, *predictor.targets], model.numbers)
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
