"""`posteriori validate`: how well a network learnt from a table predicts rows that it never saw."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import posteriori as po
from posteriori.atomic import replacing
from posteriori.cli.arguments import Json, print_json
from posteriori.cli.cluster import Scheduler, connected
from posteriori.cli.learn import NewNetwork
from posteriori.cli.output_file import Force, check_output
from posteriori.cli.table_options import TableOptions
from posteriori.display.plot_style import themed
from posteriori.errors import DataError
from posteriori.printing.text import printable

if TYPE_CHECKING:
    from posteriori.learning.metrics import NumberValidation, StateValidation


def validate(
    data: Path,
    /,
    *,
    folds: int = 5,
    weights: str | None = None,
    seed: int = 0,
    plot: Path | None = None,
    force: Force = False,
    scheduler: Scheduler = None,
    json: Json = False,
    new: NewNetwork | None = None,
    table: TableOptions | None = None,
) -> None:
    """Score the predictions of --target on rows that were held out from learning.

    Parameters
    ----------
    data
        A table with a row for each case: CSV, Parquet or a workbook. A blank cell is a gap.
    folds
        How many parts the rows are dealt into. Each is predicted from the others.
    weights
        The column that says how many cases each row stands for.
    seed
        The seed of the folds, and of learning.
    plot
        Draw the predictions against the truth in this PNG, SVG or PDF file.
    """
    from posteriori.data.datasets import open_dataset
    from posteriori.validation import cross_validate

    if new is None or new.target is None:
        raise DataError("Name the column to predict with --target.")
    if seed < 0:
        raise DataError(f"The seed must be 0 or more, not {seed}.")
    if plot is not None:
        check_output(plot, data, force, [".png", ".svg", ".pdf"])
    file = (table or TableOptions()).open(data)
    options = new.arguments(open_dataset(file), weights)
    with connected(scheduler) as executor:
        result = cross_validate(
            file, folds=folds, rng=seed, weights=weights, executor=executor, **options
        )
    if plot is not None:
        _save_plot(plot, result)
    notes = result.training.notes()
    if json:
        print_json(result.to_dict() | {"notes": notes, "read": asdict(file.reading)})
    else:
        read = map(printable, [file.reading.text(result.training.gaps), *notes[1:]])
        print(*read, f"\n{result!r}", sep="\n")


def _save_plot(path: Path, result: "StateValidation | NumberValidation") -> None:
    with themed(), replacing(path) as draft:
        from matplotlib.figure import Figure

        plots = [po.plot.calibration, po.plot.roc][: 1 + hasattr(result, "roc")]
        figure = Figure((5 * len(plots), 5.3), layout="constrained")
        for place, draw in enumerate(plots, 1):
            draw(result, ax=figure.add_subplot(1, len(plots), place))
        figure.savefig(draft, format=path.suffix[1:], dpi=130)
