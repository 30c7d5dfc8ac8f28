"""`posteriori track`: follows a model with time through the rows of a table."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import posteriori as po
from posteriori.cli.arguments import Flag, Json, Model, Names, open_any_model, print_json
from posteriori.cli.output_file import Force, check_output
from posteriori.cli.rows_output import ENDINGS, RowsFile, report, write_rows
from posteriori.cli.table_options import TableOptions
from posteriori.errors import DataError, ModelError
from posteriori.printing.text import count

_MOST_PANELS = 12


def track(
    model: Model,
    data: Path,
    /,
    *,
    target: Names = (),
    smooth: Flag = False,
    steps: int | None = None,
    best_path: Flag = False,
    time: str | None = None,
    series: str | None = None,
    step_length: str | None = None,
    only: str | None = None,
    level: float | None = None,
    samples: int | None = None,
    seed: int = 0,
    output: RowsFile = None,
    plot: Path | None = None,
    force: Force = False,
    json: Json = False,
    table: TableOptions | None = None,
) -> None:
    """Give the beliefs about each step of a series, from the rows up to that step.

    Parameters
    ----------
    data
        A table with a row for each step: CSV, Parquet or a workbook. A blank cell is a gap.
    target
        A variable to show; repeat for more. By default, all.
    smooth
        Judge each step from all the rows, the later ones too.
    steps
        Forecast so many steps after the last row instead.
    best_path
        Give the likeliest joint states of the variables with gaps instead.
    time
        The column of times. By default the model's own, or else the rows are in order.
    series
        The column that tells several series apart. By default the model's own.
    step_length
        The time from one step to the next, such as "1 month". By default the model's own.
    only
        Follow only the series with this label.
    level
        Add an interval that holds each answer with this chance, such as 0.9.
    samples
        Estimate from so many particles, where no exact answer is affordable.
    seed
        The seed of those, and of the draws of uncertain tables.
    plot
        Draw the targets over time in this PNG, SVG or PDF file.
    """
    from posteriori.cli.track_findings import FileFindings

    if smooth + best_path + (steps is not None) > 1:
        raise DataError("Choose one of --smooth, --steps and --best-path.")
    if best_path and (level is not None or samples is not None or plot):
        raise DataError("The best path takes no --level, --samples or --plot. Try --smooth.")
    if seed < 0:
        raise DataError(f"The seed must be 0 or more, not {seed}.")
    for path, endings in (output, ENDINGS), (plot, (".png", ".svg", ".pdf")):
        if path:
            check_output(path, data, force, endings)
    if not isinstance(net := open_any_model(model), po.DynamicNetwork):
        raise ModelError(
            f"{model} has no time. Use `posteriori predict`, or learn a model with --time."
        )
    names = [net.variables[number] for number in net._template.each(target or None)]
    if plot and len(names) > _MOST_PANELS:
        raise DataError(
            f"A plot holds up to {_MOST_PANELS} variables, not {len(names)}. Choose with --target."
        )
    findings = FileFindings(net, (table or TableOptions()).open(data), time, series)
    # Intervals over uncertain tables rest on all the rows.
    needs_all = smooth or best_path or steps is not None or (level and net.is_uncertain)
    is_whole = bool(needs_all or plot or only is not None)
    tracks = findings.tracks(is_whole, only, step=step_length, samples=samples, rng=seed)

    def answer(track: "po.Track") -> Any:
        if plot and len(track.labels) > 1:
            raise DataError(f"A plot shows one series. Choose it, as in --only {track.labels[0]}.")
        if best_path:
            return track.most_probable(target or None)
        if steps is not None:
            rows = track.forecast(names, steps, level)
        else:
            rows = (track.smoothed if smooth else track.filtered)(names, level)
        if plot:
            _save_plot(plot, track, names, smooth=smooth, steps=steps or 0, level=level or 0.9)
        return rows

    totals: dict[str, Any] = {"rows": 0}
    write_rows(_counted(map(answer, tracks), totals), output, json, "Tracking")
    if json and output:
        print_json({"output": str(output), **totals, **findings.to_dict()})
        return
    lines = findings.sentences()
    if "log_evidence" in totals:
        lines.append(f"log P(findings) = {totals['log_evidence']:.6g}")
    report(lines + [f"Wrote {count(totals['rows'], 'row')} to {output}."] * bool(output), output)


def _counted(tables: Iterable[Any], totals: dict[str, Any]) -> Iterator[Any]:
    """The evidence is summed as it goes by: a forecast has none, and may be affordable without."""
    import pyarrow.compute as pc

    for rows in tables:
        totals["rows"] += len(rows)
        if "log_evidence" in rows.column_names:
            own = pc.sum(rows["log_evidence"], min_count=0).as_py()
            totals["log_evidence"] = totals.get("log_evidence", 0) + own
        yield rows


def _save_plot(path: Path, track: "po.Track", names: Sequence[str], **options: Any) -> None:
    from posteriori.display.plot_style import saved_figure

    with saved_figure(path, (9, 1 + 2 * len(names))) as figure:
        panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
        for name, ax in zip(names, panels, strict=True):
            po.plot.track(track, name, ax=ax, **options).label_outer()
