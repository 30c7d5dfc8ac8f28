"""The work of `posteriori forecast`: from a table's columns to a model, and on to a report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from posteriori.cli import forecast_figures as figures
from posteriori.cli.forecast_options import PriorOptions, Question
from posteriori.cli.forecast_regression import designs, regress
from posteriori.cli.forecast_sample import Sample
from posteriori.data.columns import Column
from posteriori.errors import DataError
from posteriori.forecasting.choosing import forecast
from posteriori.forecasting.doubts import Doubt, doubts, prior_doubts

Report = dict[str, Any]
"""What `--json` prints."""


@dataclass(frozen=True)
class Forecast:
    """`name` is the user's choice of model, or None to average over those that suit the data."""

    name: str | None
    prior: PriorOptions
    pool: bool
    sample: Sample
    asked: Mapping[str, float]
    """The future exposure or trials, as far as the user gave them."""
    question: Question

    def fitted(self) -> Any:
        sample, name = self.sample, self.name
        with sample.placing_faults():
            if name is None:
                model = forecast(sample.values, pool=self.pool, **sample.keywords)
            else:
                model = self._start(name).update(sample.values, **sample.keywords)
        if not np.any(model.ready):
            raise DataError(
                f"There is too little in {sample.column.name!r} for a forecast: the "
                f"{name or 'simplest'} model needs {model.needs}. Add data, or give --prior-mean "
                "and --prior-strength."
            )
        return model.with_group_labels(map(figures.plain, sample.labels)) if sample.by else model

    def _start(self, name: str) -> Any:
        if self.prior.is_informed:
            return self.prior.build(name)
        censored_logs = name == "lognormal" and "censored" in self.sample.covariates
        return self.prior.unaided(name, self.pool and bool(self.sample.by) and not censored_logs)

    def future(self, model: Any) -> dict[str, float]:
        return {name: self._usual(name) for name, *_ in model.covariates}

    def _usual(self, covariate: str) -> float:
        """As asked, or what all the data share, or else 1 to set groups side by side."""
        if covariate in self.asked:
            return self.asked[covariate]
        values = self.sample.values
        given = np.broadcast_to(self.sample.covariates.get(covariate, 1), values.shape)
        if len(distinct := np.unique(given[~np.isnan(values)])) == 1:
            return float(distinct[0])
        if self.sample.by:
            return 1.0
        raise DataError(
            f"The rows differ in their {covariate}. Give --next-{covariate} to forecast for."
        )

    def report(self, model: Any) -> Report:
        found = self._doubts(model)
        return self._answer(model) | {
            "doubts": [each._asdict() for each in found],
            "instead": self._instead(model, found),
        }

    def _answer(self, model: Any, labels: Sequence[Any] | None = None) -> Report:
        """`labels` name new rows, where those stand in the place of groups."""
        sample, question, future = self.sample, self.question, self.future(model)
        groups = figures.by_group(model, question, future)
        rows = zip(labels or sample.labels, np.ravel(model.count).tolist(), groups, strict=True)
        weights = getattr(model, "weights", {self.name: 1.0})
        informed = self.name and self.prior.is_informed
        return {
            "column": sample.column.name,
            "by": sample.by.name if sample.by else None,
            "model": self.name or ("averaged" if len(weights) > 1 else next(iter(weights))),
            "weights": {name: float(np.mean(each)) for name, each in weights.items()},
            "pooled": model.is_pooled,
            "weak_hyperprior": model.has_weak_hyperprior,
            "prior": repr(self.prior.build(self.name).prior) if self.name and informed else None,
            "needs": model.needs,
            "level": question.level,
            "limit": question.above,
            "below": question.below,
            "next": question.next,
            "details": future,
            "count": int(np.sum(model.count)),
            "left_out": int(np.isnan(sample.values).sum()),
            "censored": model.gaps.censored,
            "groups": [{"group": figures.plain(g), "count": int(n), **each} for g, n, each in rows],
            "ranking": figures.ranking(model, question) if sample.by else None,
        }

    def _doubts(self, model: Any) -> list[Doubt]:
        sample = self.sample
        if self.name and self.prior.is_informed:
            unaided = self.prior.unaided(self.name).update(sample.values, **sample.keywords)
            if conflicts := prior_doubts(self.prior.build(self.name), unaided):
                return conflicts
        # Each of many groups may have its own heaviest family, so that no one family is on trial.
        if self.name is None and sample.by and not model.is_pooled:
            return []
        return doubts(figures.families(model)[0], sample.values, sample.codes, sample.covariates)

    def _instead(self, model: Any, found: Sequence[Doubt]) -> Report | None:
        """The answer of a model that fits better, if there is one."""
        default = replace(self, name=None)
        if "exposure" in self.asked:  # the values must still be counts
            covariates = {"exposure": 1.0, **self.sample.covariates}
            default = replace(default, sample=replace(self.sample, covariates=covariates))
        try:
            if any(doubt.kind == "trend" for doubt in found):
                return default._following_trend()
            other = default.fitted() if found and self.name else None
        except DataError:  # the other model needs more data, which is no fault of the question
            return None
        if other is None:
            return None
        same = next(iter(other.models)) == self.name and other.is_pooled == model.is_pooled
        return None if same and not self.prior.given else default._answer(other)

    def _following_trend(self) -> Report:
        """A line where the values are measurements. Otherwise, the last third of the rows."""
        sample, rows = self.sample, np.arange(len(self.sample.values) + 1.0)
        if self.fitted().discrete or sample.covariates:
            values = np.where(rows[:-1] < len(rows) * 2 // 3, np.nan, sample.values)
            recent = replace(self, sample=replace(sample, values=values))
            return recent._answer(recent.fitted()) | {"trend": "recent"}
        line = regress(None, sample.values, {"row": rows[:-1]}, {"row": rows[-1:]})
        return self._answer(line.forecast) | {"trend": "line", "count": int(line.fitted.count)}

    def regression(self, new: Sequence[Column]) -> Report:
        sample = self.sample
        past, future = designs(sample, new)
        with sample.placing_faults():
            fitted, model = regress(self.name, sample.values, past, future)
        cells = ([[*each.labels, ""][code] for code in each.codes] for each in new)
        labels = [", ".join(map(str, row)) for row in zip(*cells, strict=True)]
        design = np.column_stack(list(past.values()))
        y = np.log(sample.values) if next(iter(model.models)) == "lognormal" else sample.values
        y = np.where(np.isnan(design).any(axis=1), np.nan, y)
        coefficients = figures.parameters(fitted, self.question.level)
        return self._answer(model, labels) | {
            "on": [each.name for each in sample.predictors],
            "count": int(fitted.count),
            "left_out": fitted.gaps.missing,
            "coefficients": {
                k: {n: float(x) for n, x in v.items()} for k, v in coefficients.items()
            },
            "doubts": [each._asdict() for each in doubts(fitted, y, sample.codes, {"x": design})],
            "instead": None,
        }
