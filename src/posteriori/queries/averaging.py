"""Answers averaged over the plausible structures of a learnt network."""

from collections.abc import Iterator
from concurrent.futures import Executor
from typing import Any

import numpy as np

from posteriori.compilation.compiled import CompiledModel, Names
from posteriori.data.datasets import Columns, Dataset
from posteriori.errors import DataError
from posteriori.inference.marginals import Belief, bars
from posteriori.model.findings import Findings, heading
from posteriori.model.node import Immutable
from posteriori.printing.text import count, printable
from posteriori.queries.beliefs import Beliefs
from posteriori.queries.ensemble import Ensemble
from posteriori.queries.prediction import Prediction, Predictor, predict
from posteriori.queries.reasoner import Reasoner


class AveragedNetwork(Immutable):
    """The mixture of a network's plausible structures. Made by `net.averaged()`.

    Its answers are about variables with states. Numbers can be findings.
    """

    _model: Ensemble

    def __init__(self, model: Ensemble) -> None:
        vars(self).update(_model=model)

    def given(self, findings: Findings | None = None, **limits: Any) -> "AveragedBeliefs":
        """Beliefs in which each structure counts by its probability, given the findings too.

        Parameters
        ----------
        findings, **limits
            As for `net.given`, with the same errors. The limits hold for each structure.
        """
        return AveragedBeliefs(self._model, Reasoner(self._model).given(findings, **limits))

    def predict(
        self,
        data: Any,
        targets: Names,
        level: float | None = None,
        *,
        executor: Executor | None = None,
    ) -> Any:
        """What `given` answers for each row.

        Parameters
        ----------
        data, targets, level, executor
            As for `net.predict`, with the same result and errors.
        """
        for name in self._model.each(targets):
            _require_states(self._model, self._model.variables[name].name)
        return predict(self._model, data, targets, executor, level, _AveragingPredictor)

    def __repr__(self) -> str:
        size = count(len(self._model.variables), "variable")
        return f"The average of {count(len(self._model.members), 'structure')} over {size}"


class AveragedBeliefs:
    """Posteriors over all structures. `beliefs[name]` is the belief about one variable.

    Attributes
    ----------
    findings
        The finding on each variable that has one.
    log_evidence
        The natural log of their probability.
    interval
        That of the network's own beliefs, which already allows for the structures.
    """

    def __init__(self, model: Ensemble, own: Beliefs) -> None:
        self._model, self.findings, self.interval = model, own.findings, own.interval
        self._cases, self._weights, self.log_evidence = model.weighed(own)

    def __getitem__(self, name: str) -> Belief:
        _require_states(self._model, name)
        mean = self._weights @ [case[name].array for case in self._cases]
        return Belief(self._model.variable(name), mean / mean.sum())

    def __iter__(self) -> Iterator[str]:
        return (variable.name for variable in self._model.variables if variable.states)

    def __repr__(self) -> str:
        states = sum(len(variable.states) for variable in self._model.variables)
        return f"{printable(heading(self.findings))}\n{bars(map(self.__getitem__, self), states)}"


class _AveragingPredictor(Predictor):
    def __init__(
        self, model: Ensemble, targets: Names, table: Dataset, level: float | None
    ) -> None:
        super().__init__(model, targets, table, level)
        self._ensemble = model
        self._each = [Predictor(own, self.targets, table) for own, _ in model.members]

    def __call__(self, columns: Columns) -> Prediction:
        each = [predictor(columns).columns for predictor in self._each]
        logs = np.array([own.pop("log_evidence") for own in each])
        weights, log_evidence = self._ensemble.shares(logs)
        means = {name: (weights * [own[name] for own in each]).sum(axis=0) for name in each[0]}
        own, outliers = super().__call__(columns)
        return Prediction(own | means | {"log_evidence": log_evidence}, outliers)


def _require_states(model: CompiledModel, name: str) -> None:
    if not model.variable(name).states:
        raise DataError(
            f"{name!r} is a number, and only variables with states are averaged over structures. "
            "Ask the network itself."
        )
