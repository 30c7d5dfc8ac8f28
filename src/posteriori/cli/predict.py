"""`posteriori predict`: the posterior of some variables in every row of a table."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

from posteriori.cli.arguments import Json, Model, Names, open_model, print_json
from posteriori.cli.cluster import Scheduler, connected
from posteriori.cli.output_file import Force, check_output
from posteriori.cli.rows_output import ENDINGS, RowsFile, report, unmatched, write_rows
from posteriori.cli.table_options import TableOptions
from posteriori.errors import DataError, ModelError
from posteriori.printing.text import count

if TYPE_CHECKING:
    from posteriori.compilation.outliers import Outliers
    from posteriori.data.datasets import Columns
    from posteriori.queries.prediction import Predictor


def predict(
    model: Model,
    data: Path,
    /,
    *,
    target: Names,
    level: float | None = None,
    output: RowsFile = None,
    keep: Names = (),
    force: Force = False,
    scheduler: Scheduler = None,
    json: Json = False,
    table: TableOptions | None = None,
) -> None:
    """Give the probabilities of the targets, or their means and sds, for every row of a table.

    Parameters
    ----------
    data
        A table with a column for some of the variables: CSV, Parquet or a workbook.
    target
        A variable to predict; repeat for more. Its own column is never used as a finding.
    level
        Add an interval that holds each answer with this chance, such as 0.9.
    keep
        A column to copy to the output, such as an identifier; repeat for more.
    """
    from posteriori.compilation.outliers import Outliers
    from posteriori.data.datasets import open_dataset
    from posteriori.queries.prediction import Predictor

    if output:
        check_output(output, data, force, ENDINGS)
    net = open_model(model)
    if not hasattr(net, "nodes"):
        raise ModelError(f"{model} is a factor graph, and predictions need a Bayesian network.")
    with connected(scheduler) as executor:
        file = (table or TableOptions()).open(data)
        rows = open_dataset(file, executor, blank_rows=True)
        predictor, totals = Predictor(net._model, target, rows, level), Counter[str]()
        outliers = [Outliers()]
        for name in {*keep} & {*predictor.headings, "log_evidence"}:
            raise DataError(
                f"The output has a column {name!r} of its own. Do not keep the input's."
            )
        names = list(dict.fromkeys([*predictor.columns, *keep]))
        states = {name: net.variables[name] for name in predictor.findings}
        predicted = rows.map(partial(_predicted, predictor, states, keep), names)
        parts = _counted(predicted, totals, outliers)
        write_rows(parts, output, json, "Predicting")
    reduce(Outliers.then, outliers).warn(stacklevel=1)
    used = {rows.find(name) for name in (*names, *target)}
    ignored = [name for name in rows.names if name not in used]
    absent = [name for name in net.variables if name not in (*predictor.findings, *target)]
    if json and output:
        columns = {"findings": predictor.findings, "ignored": ignored, "absent": absent}
        print_json({"output": str(output), **totals, **columns, "read": asdict(file.reading)})
        return
    lines = [file.reading.text(totals["gaps"])]
    lines += [f"Wrote {count(totals['rows'], 'row')} to {output}."] * bool(output)
    lines += unmatched(absent, ignored)
    if totals["impossible"]:
        lines.append(f"Impossible, and left empty: {count(totals['impossible'], 'row')}.")
    report(lines, output)


def _predicted(
    predictor: "Predictor", states: Mapping[str, Any], keep: Sequence[str], columns: "Columns"
) -> tuple[Any, int, "Outliers"]:
    """The table of one batch's results, and the gaps and outliers among its findings."""
    from posteriori.data.output import arrow_table

    answers, outliers = predictor(columns)
    table = arrow_table(answers, {name: columns[name] for name in keep})
    return table, sum(columns[name].gaps(own) for name, own in states.items()), outliers


def _counted(
    parts: Iterable[tuple[Any, int, "Outliers"]], totals: Counter[str], outliers: list["Outliers"]
) -> Iterator[Any]:
    for table, gaps, own in parts:
        outliers.append(own)
        totals.update(rows=len(table), gaps=gaps, impossible=table.columns[-2].null_count)
        yield table
