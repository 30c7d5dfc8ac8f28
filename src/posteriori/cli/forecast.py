"""`posteriori forecast`: what the next values will be, beside what a plug-in would claim."""

import re
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from posteriori.cli.arguments import Json, print_json
from posteriori.cli.forecast_options import (
    CovariateOptions,
    ModelName,
    PriorOptions,
    Question,
    TimeOptions,
)
from posteriori.cli.table_options import TableOptions
from posteriori.errors import DataError
from posteriori.printing.text import printable

if TYPE_CHECKING:
    from posteriori.data.files import TableFile

_TIME_NAME = re.compile(
    r"(?i)(?:.*[\W_])?(?:date|datetime|timestamp|year|quarter|month|week|day)|time|ds|日付|日時|年月?日?"
)


def forecast(
    data: Path,
    /,
    *,
    column: str | None = None,
    model: ModelName | None = None,
    by: str | None = None,
    pool: bool = True,
    on: str | None = None,
    at: Path | None = None,
    plot: Path | None = None,
    explain: Literal["text", "markdown", "latex"] | None = None,
    language: Literal["en", "ja"] = "en",
    json: Json = False,
    question: Question | None = None,
    series: TimeOptions | None = None,
    prior: PriorOptions | None = None,
    covariates: CovariateOptions | None = None,
    table: TableOptions | None = None,
) -> None:
    """Forecast the next values of a column, allowing for what the data leave unknown.

    Parameters
    ----------
    data
        A CSV, TSV, Parquet or xlsx file with one observation in each row.
    column
        The column of values. It can be left out if other options name all the rest.
    model
        The distribution that the values follow. By default, an average of those that suit them.
    by
        A column of groups, each of which gets a forecast.
    pool
        Let the groups learn from each other, as far as they prove alike.
    on
        The columns to regress the values on, as in price,region.
    at
        A table with those columns, for each of whose rows to forecast.
    plot
        Draw the data and the forecasts in this PNG, SVG or PDF file.
    explain
        Print the worked solution of a conjugate --model instead, in this form.
    language
        That of the worked solution.
    """
    # These load SciPy and Arrow, which `posteriori --help` should not wait for.
    from posteriori.cli.forecast_sample import read_sample
    from posteriori.cli.forecasting import Forecast
    from posteriori.display import forecast_text

    question, prior, table = (
        question or Question(),
        prior or PriorOptions(),
        table or TableOptions(),
    )
    series, covariates = series or TimeOptions(), covariates or CovariateOptions()
    question.check()
    unordered = {"model": model, "on": on, "at": at, "explain": explain} | prior.given
    unordered |= {"best": None if question.best == "highest" else question.best}
    series.check(question, unordered | asdict(covariates))
    if series.time is not None:
        _in_time(table.open(data), column, by, series, question, plot, json)
        return
    name = model or ("normal" if prior.given else None)
    start = prior.build(name) if name else None
    past, future = covariates.given(name, start)
    if on or at:
        _check_regression(on, at, name, by or plot or explain or prior.given or past)
    if explain and (by or json or plot or not name):
        raise DataError("--explain needs a --model, and goes without --by, --json and --plot.")
    file = table.open(data)
    predictors = [on] if on and file.find(on) else [each.strip() for each in (on or "").split(",")]
    sample = read_sample(file, column, by, past, predictors if on else [], start)
    job = Forecast(name, prior, pool, sample, future, question)
    if at:
        new = TableOptions(encoding=table.encoding, decimal=table.decimal).open(at).read(predictors)
        report = job.regression(list(new.values()))
    else:
        fitted = job.fitted()
        if explain:
            worked = fitted.explain(language, above=question.above, **job.future(fitted))
            print(worked.to_dict()[explain].rstrip())
            return
        report = job.report(fitted)
    if plot is not None:
        from posteriori.display import model_plots
        from posteriori.display.curves import Seen

        future = report["details"]
        model_plots.save(
            plot,
            fitted,
            Seen() if by else Seen.of(sample.values, sample.covariates, future),
            title=forecast_text.heading(report),
            column=report["column"],
            above=question.above,
            level=question.level,
            future=future,
        )
    used = {each.name for each in (sample.column, sample.by, *sample.predictors) if each}
    times = [each for each in file.names if _TIME_NAME.fullmatch(each) and each not in used]
    advice = f"--time {shlex.quote(times[0]) if times else 'COLUMN'} follows the values in time."
    trends = [doubt for doubt in report["doubts"] if doubt["kind"] == "trend"]
    for doubt in trends:
        doubt["text"] += f" {advice}"
    hint = f"\nThe order of the rows was ignored. {printable(advice)}"
    is_hinted = times and not (trends or past or on)
    _show(report, forecast_text.render(report) + hint * bool(is_hinted), file, sample.gaps, json)


def _in_time(
    file: "TableFile",
    column: str | None,
    by: str | None,
    options: TimeOptions,
    question: Question,
    plot: Path | None,
    json: bool,
) -> None:
    from posteriori.cli import forecast_series
    from posteriori.cli.forecast_sample import read_sample
    from posteriori.display import series_text

    sample = read_sample(file, column, by, {}, [str(options.time)], None)
    models = forecast_series.fitted(sample, options.season)
    steps = options.steps or (3 if by else 12)
    report = forecast_series.report(sample, models, steps, question)
    if plot is not None:
        from posteriori.display import series_plots

        ready = {
            label: each for label, each in zip(sample.labels, models, strict=True) if each.ready
        }
        series_plots.save(plot, ready, series_text.heading(report), steps, question.level)
    _show(report, series_text.render(report), file, sample.gaps, json)


def _show(report: dict[str, Any], text: str, file: "TableFile", gaps: int, json: bool) -> None:
    if json:
        print_json(report | {"read": asdict(file.reading) | {"gaps": gaps}})
    else:
        print(text, printable(file.reading.text(gaps)), sep="\n")


def _check_regression(on: str | None, at: Path | None, name: str | None, others: object) -> None:
    if not (on and at):
        raise DataError("A regression needs both --on, its columns, and --at, a table of new rows.")
    if others or name not in (None, "normal", "lognormal"):
        raise DataError(
            "--on takes the normal or lognormal model with its default prior, and goes without "
            "--by, --plot, --explain, --exposure, --trials and --censored. Leave those out."
        )
