"""The work of `posteriori forecast`: from a table's columns to plain figures and curves."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from posteriori.data.columns import MISSING, Column
from posteriori.data.files import TableFile
from posteriori.data.infer_states import near_twins
from posteriori.data.numerals import number_of
from posteriori.display.forecast_plot import Curve, Panel
from posteriori.distributions.rules import BadObservation, Numbers, quietly
from posteriori.errors import DataError
from posteriori.forecasting.model import ConjugateModel
from posteriori.printing.progress import tracked
from posteriori.variables import listing

_POINTS = 300
_GROUPS_AT_ONCE = 256


@dataclass(frozen=True)
class Question:
    level: float
    above: float | None
    next: int

    def __post_init__(self) -> None:
        if not 0 < self.level < 1:
            raise DataError(f"--level must lie between 0 and 1, as 0.95 does, not {self.level:g}.")
        if self.above is not None and not math.isfinite(self.above):
            raise DataError(f"--above must be a finite number, not {self.above}.")
        if not 1 <= self.next <= 10**15:
            raise DataError(f"--next must be a count from 1 to 1e15, not {self.next}.")
        if self.next > 1 and self.above is None:
            raise DataError("--next asks whether any next value passes a limit. Give --above too.")


@dataclass(frozen=True)
class Sample:
    column: Column
    values: Numbers
    """NaN in a row that has no value, or no group."""
    by: Column | None
    covariates: Mapping[str, Numbers]
    gaps: int
    """The empty cells of all the columns in use."""

    @property
    def codes(self) -> Numbers:
        return np.maximum(self.by.codes, 0) if self.by else np.zeros(len(self.values), int)


def read_sample(
    table: TableFile,
    column: str | None,
    by: str | None,
    covariates: Mapping[str, str],
    model: str,
    counts: bool,
) -> Sample:
    if column is None:
        if len(table.names) != 1:
            raise DataError(f"Choose the values with --column: {listing(table.names, 'or')}.")
        column = table.names[0]
    fixed = {
        name: number
        for name, text in covariates.items()
        if (number := number_of(text)) is not None and not table.find(text)
    }
    named = {name: text for name, text in covariates.items() if name not in fixed}
    columns = table.read([column, *([by] if by else []), *named.values()])
    values = columns[column].numbers(truth=model == "bernoulli", whole=counts)
    groups = columns[by].without_markers().ignoring_case() if by else None
    if groups:
        values[groups.codes == MISSING] = np.nan
        if groups.is_text and (twins := near_twins(groups.labels)):
            row = int(np.argmax(groups.codes == groups.labels.index(twins[1])))
            raise DataError(
                f"{groups.where(row)}: the group {twins[1]!r} looks like a slip for {twins[0]!r}. "
                "Spell them alike, or more differently."
            )
    if np.isnan(values).all():
        within = f" in a row with a {by!r}" if by else ""
        raise DataError(f"{table.path} has no value of {column!r}{within}. Add some data.")
    read = {
        name: columns[text].numbers(truth=name == "censored", whole=name == "trials")
        for name, text in named.items()
    }
    return Sample(
        columns[column], values, groups, fixed | read, sum(c.gaps() for c in columns.values())
    )


class Forecast:
    def __init__(
        self,
        name: str,
        prior: ConjugateModel[Any, Any],
        sample: Sample,
        future: Mapping[str, float],
        question: Question,
    ) -> None:
        self.name, self.prior, self.sample, self.question = name, prior, sample, question
        self.labels = sample.by.labels if sample.by else [None]
        try:
            each = prior.broadcast_to((len(self.labels),))
            self.model = each.update(sample.values, groups=sample.codes, **sample.covariates)
        except BadObservation as error:
            where = sample.column.where(error.position[0])
            raise DataError(
                f"{where}: {error.fault} Correct it, or choose another model."
            ) from None
        self.future = {
            d.name: self._usual(d.name) for d in prior.covariates if d.name not in future
        }
        self.future |= future
        if not self.model.ready.any():
            raise DataError(
                f"There is too little in {sample.column.name!r} for a forecast: the {name} model "
                f"needs {prior.needs}. Add data, or give --prior-mean and --prior-strength."
            )

    def _usual(self, covariate: str) -> float:
        """The trials or exposure that all the data share, to stand for the future's too."""
        values = self.sample.values
        given = np.broadcast_to(self.sample.covariates.get(covariate, 1), values.shape)[
            ~np.isnan(values)
        ]
        if (given == given[0]).all():
            return float(given[0])
        raise DataError(
            f"The rows differ in their {covariate}. Give --next-{covariate} to forecast for."
        )

    @quietly
    def report(self) -> dict[str, Any]:
        """What `--json` prints. A group whose data are too few has no predictive or plug-in."""
        model, question = self.model, self.question
        ready, estimated = model[model.ready], model[model.has_plug_in]
        predictive = self._figures(ready.predictive(**self.future))
        plug_in = self._figures(estimated.plug_in(**self.future))
        if question.next > 1:
            predictive["any_above"] = self._any_above(ready)
            plug_in["any_above"] = -np.expm1(question.next * np.log1p(-plug_in["above"]))
        groups = zip(
            self.labels,
            model.count.tolist(),
            _by_group(predictive, model.ready),
            _by_group(plug_in, model.has_plug_in),
            strict=True,
        )
        return {
            "column": self.sample.column.name,
            "by": self.sample.by.name if self.sample.by else None,
            "model": self.name,
            "prior": repr(self.prior.prior) if self.prior.has_proper_prior else None,
            "needs": self.prior.needs,
            "level": question.level,
            "limit": question.above,
            "next": question.next,
            "details": self.future,
            "left_out": int(np.isnan(self.sample.values).sum()),
            "groups": [
                {"group": _plain(label), "count": int(n), "predictive": ours, "plug_in": theirs}
                for label, n, ours, theirs in groups
            ],
        }

    def _any_above(self, model: ConjugateModel[Any, Any]) -> Numbers:
        """Each group takes an integral, so that many of them take a while."""
        starts = range(0, model.batch_shape[0], _GROUPS_AT_ONCE)
        parts = (model[start : start + _GROUPS_AT_ONCE] for start in tracked(starts, len(starts)))
        asked = self.question.above, self.question.next
        return np.concatenate([part.chance_above(*asked, **self.future) for part in parts])

    def _figures(self, distribution: Any) -> dict[str, Numbers]:
        low, high = distribution.interval(self.question.level)
        figures = {"median": distribution.median(), "low": low, "high": high}
        if self.question.above is not None:
            figures["log_above"] = distribution.logsf(self.question.above)
            figures["above"] = np.exp(figures["log_above"])
        return figures

    def panels(self, most: int) -> list[Panel]:
        return [self._panel(group) for group in np.flatnonzero(self.model.ready)[:most]]

    @quietly
    def _panel(self, group: int) -> Panel:
        sample, model = self.sample, self.model[group]
        rows = (sample.codes == group) & ~np.isnan(sample.values)
        covariates = {d: np.broadcast_to(v, rows.shape)[rows] for d, v in sample.covariates.items()}
        data = sample.values[rows]
        censored = covariates.get("censored", np.zeros(len(data))) == 1
        scaled = False
        for covariate, future in self.future.items():  # a count is drawn as if it had these trials
            past = covariates.get(covariate, np.ones(len(data)))
            data, censored = (data / past * future)[past > 0], censored[past > 0]
            scaled = bool(np.any(past != future))
        shown = {"posterior predictive": model.predictive(**self.future)}
        if model.has_plug_in:
            shown["plug-in"] = model.plug_in(**self.future)
        if self.prior.has_proper_prior:
            shown["prior predictive"] = self.prior.predictive(**self.future)
        x = self._grid(shown["posterior predictive"], data)
        curves = {name: Curve(np.exp(d.log_density(x)), d.sf(x)) for name, d in shown.items()}
        return Panel(self.labels[group], data, censored, scaled, model.discrete, x, curves)

    def _grid(self, predictive: Any, data: Numbers) -> Numbers:
        """The data, the limit and the bulk of the predictive, however heavy its tails."""
        low, first, third, high = predictive.ppf([0.002, 0.25, 0.75, 0.998])
        reach = 5 * (third - first) + 3 * self.prior.discrete
        limit = [] if self.question.above is None else [self.question.above]
        marks = np.concatenate([[max(low, first - reach), min(high, third + reach)], limit, data])
        marks = marks[np.abs(marks) < 1e300]
        margin = 0.06 * np.ptp(marks)
        least, most = predictive.support()
        low, high = np.clip([marks.min() - margin, marks.max() + margin], least, most)
        if self.prior.discrete:
            return np.unique(np.rint(np.linspace(np.floor(low), np.ceil(high), _POINTS)))
        return np.linspace(float(low), float(high), _POINTS)


def _by_group(figures: Mapping[str, Numbers], present: Numbers) -> list[dict[str, Any] | None]:
    """JSON has no infinity, so None stands for one."""
    lists = (np.where(np.isinf(each), np.array(None), each).tolist() for each in figures.values())
    rows = zip(*lists, strict=True)
    return [dict(zip(figures, next(rows), strict=True)) if has else None for has in present]


def _plain(label: Any) -> Any:
    return label if label is None or isinstance(label, str | int | float) else str(label)
