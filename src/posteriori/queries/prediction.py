"""Posteriors for every row of a table, each row with its own gaps."""

import functools
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, NamedTuple

import numpy as np

from posteriori.arrays import Floats
from posteriori.compilation.batches import warn_of_lacking
from posteriori.compilation.compiled import CompiledModel, Names
from posteriori.compilation.outliers import Outliers
from posteriori.data.bins import Bins
from posteriori.data.cases import Cases, binned_numbers, cases_of
from posteriori.data.datasets import Columns, DaskDataset, Dataset, open_dataset
from posteriori.errors import DataError
from posteriori.inference.rows import RowAnswers
from posteriori.queries.ensemble import Ensemble, intervals_of_rows
from posteriori.queries.intervals import checked_level, tails_of
from posteriori.variables import Variable, listing


class Prediction(NamedTuple):
    columns: dict[str, Floats]
    outliers: Outliers


class Predictor:
    """Turns batches of a table's columns into columns of answers."""

    def __init__(
        self, model: CompiledModel, targets: Names, table: Dataset, level: float | None = None
    ) -> None:
        asked = self.targets = [model.variables[number].name for number in model.each(targets)]
        if not asked:
            raise DataError("Name at least one target to predict.")
        self._level = None if level is None else checked_level(level)
        self.headings = [
            h for name in asked for h in headings_of(model.variable(name), self._level)
        ]
        if len(set(self.headings)) < len(self.headings):
            raise DataError(f"The columns {listing(self.headings)} would not all differ in name.")
        matched = table.matching(model.numbers)
        self.findings = [name for name in matched if name not in asked]
        self.columns = self.findings or matched[:1]  # one is needed to count the rows
        # Under other structures, other variables may bear on the intervals.
        is_whole = level and isinstance(model, Ensemble)
        self._model = model if is_whole else model.above(asked + self.findings)
        self._answers = RowAnswers(self._model, self._model.each(asked), self._level)

    def __call__(self, columns: Columns) -> Prediction:
        model, own = self._model, {name: columns[name] for name in self.findings}
        if own:
            cases, _ = cases_of(model.variables, own)
        else:
            rows = len(columns[self.columns[0]].codes)
            cases = Cases(np.full((len(model.variables), rows), -1, np.int32), {}, np.ones(rows))
        *lines, log_evidence = self._answers(cases)
        if self._level:
            lines = self._with_intervals(lines, cases, self._level)
        by_heading = dict(zip(self.headings, lines, strict=True)) | {"log_evidence": log_evidence}
        numbers = {model.variables[v].name: values for v, values in cases.values.items()}
        for name in own.keys() & model.fences.keys():
            if isinstance(states := model.variable(name).states, Bins) and states.seen:
                numbers[name] = binned_numbers(states, own[name])
        return Prediction(by_heading, Outliers.among(model, numbers, own))

    def _with_intervals(self, lines: list[Floats], cases: Cases, level: float) -> list[Floats]:
        """With the ends of its credible interval after each probability."""
        model, numbers = self._model, self._model.each(self.targets)
        has_states = [bool(model.variables[v].states) for v in numbers]
        is_chance = np.repeat(has_states, [len(model.variables[v].states) or 4 for v in numbers])
        ends = np.array(lines)[is_chance, None].repeat(2, axis=1)
        if model.is_uncertain and len(ends):
            rows, discrete = np.flatnonzero(lines[0] == lines[0]), np.compress(has_states, numbers)
            ends[..., rows] = intervals_of_rows(
                model, cases.take(rows), discrete.tolist(), tails_of(level)
            )
        each = iter(ends)
        return [
            own
            for line, flag in zip(lines, is_chance, strict=True)
            for own in (line, *(next(each) if flag else ()))
        ]


def headings_of(variable: Variable, level: float | None) -> list[str]:
    name, ends = variable.name, ["", " low", " high"] if level else [""]
    states = [f"{name}={label}{end}" for label in variable.states for end in ends]
    return states or [name + figure for figure in (" mean", " sd", *ends[1:])]


def predict(
    model: CompiledModel,
    data: Any,
    targets: Names,
    executor: Executor | None,
    level: float | None = None,
    kind: Callable[..., Predictor] = Predictor,
) -> Any:
    table = open_dataset(data, executor, blank_rows=True)
    predictor = kind(model, targets, table, level)
    warn_of_lacking(table, {*predictor.findings, *predictor.targets}, model.numbers)
    if isinstance(table, DaskDataset):
        kinds = dict.fromkeys([*predictor.headings, "log_evidence"], "float64")
        return table.frame.map_partitions(_of_partition, predictor, meta=kinds)
    return _as_frame(table, predictor)


def _as_frame(table: Dataset, predictor: Predictor) -> Any:
    parts, outliers = zip(*table.map(predictor, predictor.columns), strict=True)
    functools.reduce(Outliers.then, outliers).warn(stacklevel=4)
    return table.like({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})


def _of_partition(frame: Any, predictor: Predictor, partition_info: Any = None) -> Any:
    place = f"Partition {partition_info['number']}, " if partition_info else ""
    return _as_frame(open_dataset(frame, place=place), predictor)
