"""`posteriori forecast`: what the next values will be, beside what a plug-in would claim."""

from dataclasses import asdict
from pathlib import Path

from posteriori.cli.arguments import Json, print_json
from posteriori.cli.forecast_options import CovariateOptions, ModelName, Number, PriorOptions
from posteriori.cli.table_options import TableOptions
from posteriori.printing.text import printable


def forecast(
    data: Path,
    /,
    *,
    column: str | None = None,
    model: ModelName = "normal",
    by: str | None = None,
    above: Number = None,
    next: int = 1,
    level: float = 0.95,
    plot: Path | None = None,
    json: Json = False,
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
        The column of values. A table with a single column needs none.
    model
        The distribution that the values follow.
    by
        A column of groups, each of which is forecast from its own values.
    above
        A limit: show the chance that the next value lies above it.
    next
        Show the chance that any of this many next values lies above the limit too.
    level
        The chance that the interval holds the next value.
    plot
        Draw the data and the forecasts in this PNG, SVG or PDF file.
    """
    # These load SciPy and Arrow, which `posteriori --help` should not wait for.
    from posteriori.cli.forecasting import Forecast, Question, read_sample
    from posteriori.display import forecast_plot, forecast_text

    question = Question(level, above, next)
    start = (prior or PriorOptions()).build(model)
    past, future = (covariates or CovariateOptions()).given(model, start)
    file = (table or TableOptions()).open(data)
    sample = read_sample(file, column, by, past, model, start.discrete)
    result = Forecast(model, start, sample, future, question)
    report = result.report()
    if plot is not None:
        forecast_plot.save(plot, report, result.panels(forecast_plot.MOST_PANELS))
    if json:
        print_json(report | {"read": asdict(file.reading) | {"gaps": sample.gaps}})
    else:
        print(forecast_text.render(report))
        print(printable(file.reading.text(sample.gaps)))
