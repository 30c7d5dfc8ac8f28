"""Draws of an answer that allow for every plausible structure, where the arcs were learnt."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from posteriori.arrays import Floats, Ints, Seed
from posteriori.compilation.compiled import CompiledModel
from posteriori.data.cases import Cases
from posteriori.inference.case import Case
from posteriori.inference.mixture import checked_cost, drawn_marginals
from posteriori.inference.row_intervals import row_intervals, weighted_quantiles
from posteriori.inference.rows import RowAnswers

_DRAWS, _ENTRIES_AT_ONCE = 1000, 2**24


class _Structures(Protocol):
    def members(self, model: CompiledModel) -> list[tuple[CompiledModel, float]]: ...


class Ensemble(CompiledModel):
    """A network's model, which also knows the other structures that its data allow."""

    def __init__(self, model: CompiledModel, structures: _Structures) -> None:
        super().__init__(model.variables, model.source)
        self._structures, self._earlier = structures, model._earlier

    def __reduce__(self) -> tuple[Any, ...]:
        return Ensemble, (CompiledModel(self.variables, self.source), self._structures)

    @cached_property
    def members(self) -> list[tuple[CompiledModel, float]]:
        """Each structure's model, over the same variables, with its probability."""
        return self._structures.members(self)

    def weighed(self, case: Case) -> tuple[list[Case], Floats, float]:
        """The case under each structure, their probabilities given it, and its log evidence."""
        cases = [Case(model, case.findings, case.limits) for model, _ in self.members]
        weights, log_evidence = self.shares(np.array([own.log_evidence for own in cases]))
        return cases, weights, float(log_evidence)

    def shares(self, log_evidence: Floats) -> tuple[Floats, Floats]:
        """From the log evidence by structure, their posteriors and the log evidence in all."""
        logs = (log_evidence.T + np.log([share for _, share in self.members])).T
        total = np.logaddexp.reduce(logs)
        with np.errstate(invalid="ignore"):  # an impossible row
            return np.exp(logs - total), total


def drawn_answers(case: Case, names: Sequence[str], draws: int, rng: Seed) -> dict[str, Floats]:
    """As `drawn_marginals`, with each structure giving its share of the draws."""
    if not isinstance(model := case.model.base, Ensemble):
        return drawn_marginals(case, names, draws, rng)
    checked_cost(case, draws)  # each structure sees only its own share of them
    (cases, weights, _), generator = model.weighed(case), np.random.default_rng(rng)
    shares = zip(cases, _apportioned(weights, draws).tolist(), strict=True)
    parts = [drawn_marginals(own, names, count, generator) for own, count in shares if count]
    return {name: np.concatenate([part[name] for part in parts]) for name in names}


def intervals_of_rows(
    model: CompiledModel, cases: Cases, targets: Sequence[int], tails: Sequence[float]
) -> Floats:
    """As `row_intervals`, from evenly spaced quantiles under each structure."""
    if not isinstance(model, Ensemble) or not cases.rows:
        return row_intervals(model, cases, targets, tails)
    states = sum(model.variables[v].size for v in targets)
    if cases.rows > 1 and states * _DRAWS * cases.rows > _ENTRIES_AT_ONCE:
        halves = map(cases.take, np.array_split(range(cases.rows), 2))
        return np.dstack([intervals_of_rows(model, half, targets, tails) for half in halves])
    members, shares = zip(*model.members, strict=True)
    counts = _apportioned(np.array(shares), _DRAWS)
    drawn = [
        row_intervals(own, cases, targets, ((np.arange(n) + 0.5) / n).tolist(), n)
        for own, n in zip(members, counts.tolist(), strict=True)
    ]
    logs = np.array([RowAnswers(own, targets, None)(cases)[-1] for own in members])
    weights = (model.shares(logs)[0] / counts[:, None]).repeat(counts, axis=0)
    return np.array([weighted_quantiles(own, weights, tails) for own in np.hstack(drawn)])


def _apportioned(weights: Floats, total: int) -> Ints:
    counts: Ints = np.diff((weights.cumsum() * total).round(), prepend=0).astype(np.int64)
    return counts
