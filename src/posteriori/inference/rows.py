"""Answers for the rows of a table, about targets of any kind."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from posteriori.arrays import Floats, Ints, weighted_counts
from posteriori.compilation.batches import findings_of
from posteriori.compilation.compiled import CompiledModel
from posteriori.data.cases import Cases
from posteriori.engine.jit import packed
from posteriori.engine.limits import Limits
from posteriori.errors import ImpossibleFindings
from posteriori.inference.batch import CaseBatch, DiscretePart
from posteriori.inference.case import Case
from posteriori.inference.expansion import Expansion, NumericRows
from posteriori.inference.marginals import NumericBelief
from posteriori.model.linear import MonotoneScale

if TYPE_CHECKING:
    from posteriori.distributions.univariate import Univariate

_HALVINGS = 56
_COMPONENTS_AT_ONCE = 2**20


class RowAnswers:
    """A line for each state of each target, or for a number's mean, sd and, with `level`, ends."""

    def __init__(self, model: CompiledModel, targets: Sequence[int], level: float | None) -> None:
        self._model, self._targets, self._level = model, targets, level
        self._asked = [v for v in targets if v in model.linear]
        self._part = DiscretePart(model)
        self._others = sorted({*targets} - {*self._asked})
        self._batch = CaseBatch(self._part.model, packed(self._part.numbered(self._others)))
        widths = [len(model.variables[v].states) or (4 if level else 2) for v in targets]
        self._lines = sum(widths) + 1

    def __reduce__(self) -> tuple[Any, ...]:
        return RowAnswers, (self._model, self._targets, self._level)

    def __call__(self, cases: Cases) -> Floats:
        """The last line is the log evidence. An impossible row has NaN in the others."""
        model = self._model
        groups = sum(model.measured[v].size for v in self._others if v in model.measured)
        if cases.rows > 1 and groups * cases.rows > _COMPONENTS_AT_ONCE:
            return np.hstack([self(cases.take(h)) for h in np.array_split(range(cases.rows), 2)])
        if not model.linear:
            results = self._batch.marginals(cases)
            return self._answers(results[:-1], results[-1], None, np.empty(0))

        lines, whole = np.empty((self._lines, cases.rows)), NumericRows(model, cases, self._asked)
        for expansion in whole.expansions():
            rows = expansion.rows
            supposed = self._part.cases(cases, expansion.codes, rows[expansion.source])
            results = self._batch.marginals(supposed)
            shares, log_evidence = expansion.posterior(results[-1])
            weighted = np.where(shares == 0, 0, results[:-1] * shares)
            marginals = expansion.by_row(np.add, weighted).clip(max=1)
            lines[:, rows] = self._answers(marginals, log_evidence, expansion, shares)
        for row in whole.wide:
            lines[:, row] = self._alone(Case(model, findings_of(model, cases, row), Limits()))
        return lines

    def _answers(
        self, marginals: Floats, log_evidence: Floats, expansion: Expansion | None, shares: Floats
    ) -> Floats:
        model, lines = self._model, []
        ends = np.cumsum([model.variables[v].size for v in self._others])
        by_target = dict(zip(self._others, np.split(marginals, ends), strict=False))
        for v in self._targets:
            if v in model.measured:
                each, count = model.measured[v].predictives, len(log_evidence)
                groups = np.tile(np.arange(model.measured[v].size), count)
                moments = each.mean()[groups], each.var()[groups]
                weights, source = by_target[v].T.ravel(), np.arange(count).repeat(len(by_target[v]))
                lines.append(Mixtures(each[groups], *moments, weights, source).lines(self._level))
            elif expansion and v in model.linear:
                from posteriori.inference.predictive import Component, rescaled_moments

                own, scale = Component.unchecked(*expansion.components(v)), model.linear[v].scale
                mixtures = Mixtures(own, *rescaled_moments(own, scale), shares, expansion.source)
                lines.append(mixtures.lines(self._level, scale))
            else:
                lines.append(by_target[v])
        return np.vstack([*lines, log_evidence])

    def _alone(self, case: Case) -> list[float]:
        line: list[float] = []
        try:
            for belief in [case[self._model.variables[v].name] for v in self._targets]:
                if isinstance(belief, NumericBelief):
                    ends = belief.interval(self._level) if self._level else ()
                    line += [belief.mean(), belief.std(), *ends]
                else:
                    line += belief.values()
            return [*line, case.log_evidence]
        except ImpossibleFindings:
            return [math.nan] * (self._lines - 1) + [-math.inf]


class Mixtures(NamedTuple):
    """One for each row. The components of all lie along one axis, and `source` gives their rows."""

    each: "Univariate"
    means: Floats
    variances: Floats
    weights: Floats
    source: Ints

    def lines(self, level: float | None, scale: MonotoneScale | None = None) -> Floats:
        """The mean, the sd and the ends of the central interval."""
        with np.errstate(invalid="ignore"):
            mean = self._average(self.means)
            spread = np.nan_to_num(self.means - mean[self.source]) ** 2
            lines = [mean, np.sqrt(self._average(self.variances + spread))]
            for upper in (False, True) if level else ():
                end = self._quantile((1 - cast(float, level)) / 2, upper)
                lines.append(scale.inverse(end) if scale else end)
        return np.where(np.isnan(mean), math.nan, lines)

    def _average(self, values: Floats) -> Floats:
        terms = np.where(self.weights == 0, 0, self.weights * values)
        return weighted_counts(self.source, terms, 0)

    def _quantile(self, p: float, upper: bool) -> Floats:
        """By bisection between those of the components."""
        from posteriori.distributions.univariate import Discrete

        own = np.where(self.weights > 0, self.each.quantile(np.float64(p), upper), math.nan)
        starts = np.flatnonzero(np.diff(self.source, prepend=-1))
        low, high = np.fmin.reduceat(own, starts), np.fmax.reduceat(own, starts)
        for _ in range(_HALVINGS if (low < high).any() else 0):
            middle = (low + high) / 2
            tail = self._average(np.exp(self.each.log_tail(middle[self.source], upper)))
            reached = tail <= p if upper else tail >= p
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        return np.floor(high) if isinstance(self.each, Discrete) else high
