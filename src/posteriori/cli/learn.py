"""`posteriori learn`: a network from a table, or a model updated with more rows."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cyclopts import Parameter

import posteriori as po
from posteriori.cli.arguments import Flag, Json, Names, open_any_model, print_json
from posteriori.cli.cluster import Scheduler, connected
from posteriori.cli.output_file import Force, check_output
from posteriori.cli.saving import saving, version_of
from posteriori.cli.table_options import TableOptions
from posteriori.errors import DataError, ModelError
from posteriori.printing.text import printable

if TYPE_CHECKING:
    from posteriori.data.datasets import Dataset
    from posteriori.model.node import Node


@Parameter(name="*", group="A new network")
@dataclass(frozen=True, kw_only=True)
class NewNetwork:
    column: Names = ()
    """A column to use; repeat for more. By default all are used, or those in --parents."""
    ignore: Names = ()
    """A column to leave out, such as an identifier; repeat for more."""
    measurement: Names = ()
    """A numeric leaf of one family: NAME (normal), or NAME=lognormal, poisson or exponential."""
    bins: Names = ()
    """The edges at which to cut a numeric column, as NAME=0,18,65,inf."""
    states: Names = ()
    """A variable's states, in order, as NAME=a,b,c. The data need not show them all."""
    parents: Names = ()
    """A variable's parents, as CHILD=a,b; repeat for more. Without any, the arcs are learnt."""
    hidden: Names = ()
    """A variable that no row shows, and its number of states: NAME=3, or NAME=1-6 to choose."""
    structure: str | None = None
    """A model whose arcs and states to use. Its tables are not used."""
    target: str | None = None
    """The variable that the network is to predict best."""
    require: Names = ()
    """An arc that the search must keep, as PARENT:CHILD."""
    forbid: Names = ()
    """An arc that the search must not make, as PARENT:CHILD."""
    tier: Names = ()
    """Variables that come before those of the next --tier, as a,b,c. No arc points back."""
    max_parents: int | None = None
    """The most parents that the search gives a variable. By default 5, and a number 40."""
    pseudo_count: float | None = None
    """The prior's cases in each cell of each table. By default sparse rows are shrunk instead."""
    equivalent_sample_size: float | None = None
    """The prior's cases in each whole table (BDeu)."""

    def arguments(self, rows: "Dataset", weights: str | None) -> dict[str, Any]:
        """Those of `po.learn`."""
        parents: dict[str, Any] = {}
        states: dict[str, Any] = {}
        if self.structure:
            nodes = _nodes(_network(self.structure))
            parents = {name: node.parents for name, node in nodes.items()}
            states = {name: node.states for name, node in nodes.items() if node.states}
        parents |= _lists(self.parents, "--parents", rows)
        states |= _lists(self.states, "--states", rows)
        families = (_split(text, "=", rows) or (text, "normal") for text in self.measurement)
        columns = list(self.column) or None
        if self.ignore and not parents:
            left_out = {rows.require(name) for name in (*self.ignore, *filter(None, [weights]))}
            columns = [name for name in columns or rows.names if rows.require(name) not in left_out]
        return {
            "parents": parents or None,
            "states": states,
            "columns": columns,
            "measurements": dict(families),
            "bins": _lists(self.bins, "--bins", rows),
            "hidden": dict(map(_hidden, self.hidden)),
            "target": self.target,
            "required": [_arc(text, rows) for text in self.require],
            "forbidden": [_arc(text, rows) for text in self.forbid],
            "tiers": [[text] if rows.find(text) else _items(text) for text in self.tier],
            "max_parents": self.max_parents,
            "pseudo_count": self.pseudo_count,
            "equivalent_sample_size": self.equivalent_sample_size,
        }


def learn(
    data: Path,
    /,
    output: Path,
    *,
    update: str | None = None,
    strength: float | None = None,
    again: Flag = False,
    time: str | None = None,
    in_order: Flag = False,
    series: str | None = None,
    weights: str | None = None,
    seed: int = 0,
    force: Force = False,
    scheduler: Scheduler = None,
    json: Json = False,
    new: NewNetwork | None = None,
    table: TableOptions | None = None,
) -> None:
    """Learn a network from a table, and save it.

    Parameters
    ----------
    data
        A table with a row for each case: CSV, Parquet or a workbook. A blank cell is a gap.
    output
        The model file to write. Its name ends in .json, the format that keeps the posteriors.
    update
        A model to update with the rows, in place of a new network. It may be the output too.
    strength
        With --update: how many observations each row of a certain table is worth.
    again
        With --update: count a file that the model has already learnt from.
    time
        The column of times. The model then has time, and a parent may be written "x[t-1]".
    in_order
        The same for a table without such a column, whose rows are the steps in order.
    series
        The column that tells several series apart, such as patients. The model then has time too.
    weights
        The column that says how many cases each row stands for.
    seed
        The seed of the draws of gaps and of structures.
    """
    from posteriori.data.datasets import open_dataset
    from posteriori.model.training import Training

    new = new or NewNetwork()
    in_place = update is not None and Path(update).resolve() == output.resolve()
    check_output(output, data, force or in_place, [".json", ".json.gz"])
    if seed < 0:
        raise DataError(f"The seed must be 0 or more, not {seed}.")
    if time and in_order:
        raise DataError("Choose --time or --in-order, not both.")
    keys: dict[str, Any] = {"time": time or in_order or None, "series": series}
    if update is None and strength is not None:
        raise DataError("--strength is for the tables of a model. Name that with --update.")
    for option, value in asdict(new).items() if update is not None else ():
        if value or value == 0:
            raise DataError(f"--{option.replace('_', '-')} is for a new network, not for --update.")
    file = (table or TableOptions()).open(data)
    unchanged = version_of(output) if in_place else None
    start = None if update is None else _network(update)
    earlier, source = (start and start.training) or Training(), file.digest()
    if source in earlier.sources and not again:
        raise DataError(
            f"{update} has already learnt from the rows of {data}. If these are new cases that "
            "happen to be the same, add --again."
        )
    with connected(scheduler) as executor:
        shared: dict[str, Any] = {"weights": weights, "rng": seed, "executor": executor}
        if start is None:
            net = po.learn(file, **new.arguments(open_dataset(file), weights), **keys, **shared)
        else:
            start = start if strength is None else start.with_strength(strength)
            net = _updated(start, file, keys, shared)
    assert net.training is not None
    sources = dict.fromkeys([*earlier.sources, *net.training.sources, source])
    training = replace(net.training, sources=tuple(sources))
    has_time = isinstance(net, po.DynamicNetwork)
    net = net.replace(training=training) if has_time else net.with_training(training)
    with saving(net, output, unchanged):
        if json:
            parents = {name: node.parents for name, node in _nodes(net).items()}
            report = {**asdict(training), "notes": net.notes, "read": asdict(file.reading)}
            if others := not has_time and net._structures:
                report["arc_probabilities"] = [[*arc, p] for arc, p in others.probabilities.items()]
                report["reversible_arcs"] = others.reversible
            print_json({"output": str(output), "parents": parents, **report})
        else:
            read = printable(file.reading.text(training.gaps - earlier.gaps))
            print(f"{read}\n{net!r}\nWrote {printable(output)}.")


def _updated(
    net: "po.Network | po.DynamicNetwork",
    file: object,
    keys: dict[str, Any],
    shared: dict[str, Any],
) -> Any:
    if isinstance(net, po.Network):
        if any(keys.values()):
            raise DataError("The model has no time, so leave out --time, --in-order and --series.")
        return net.update(file, **shared)
    if shared["weights"]:
        raise DataError("The model has time, so each row is one step. Leave out --weights.")
    return net.update(file, rng=shared["rng"], **keys)


def _nodes(net: "po.Network | po.DynamicNetwork") -> "dict[str, Node]":
    return {**getattr(net, "static", {}), **net.nodes}


def _network(model: str) -> "po.Network | po.DynamicNetwork":
    if not hasattr(net := open_any_model(model), "nodes"):
        raise ModelError(f"{model} is a factor graph, and learning needs a Bayesian network.")
    return net


def _split(text: str, mark: str, rows: "Dataset") -> tuple[str, str] | None:
    """The parts around a mark. A column's name may hold the mark too, so try each."""
    if rows.find(text) or mark not in text:
        return None
    places = [at for at, letter in enumerate(text) if letter == mark]
    at = next((at for at in reversed(places) if rows.find(text[:at])), places[0])
    return text[:at].strip(), text[at + 1 :].strip()


def _lists(texts: Iterable[str], option: str, rows: "Dataset") -> dict[str, list[str]]:
    lists: dict[str, list[str]] = {}
    for text in texts:
        if not (parts := _split(text, "=", rows)):
            raise DataError(f"{option} is written NAME=a,b,c, not {text!r}.")
        lists.setdefault(parts[0], []).extend(_items(parts[1]))
    return lists


def _items(text: str) -> list[str]:
    return list(filter(None, map(str.strip, text.split(","))))


def _arc(text: str, rows: "Dataset") -> tuple[str, str]:
    if not (arc := _split(text, ":", rows)):
        raise DataError(f"An arc is written PARENT:CHILD, not {text!r}.")
    return arc


def _hidden(text: str) -> tuple[str, range]:
    if not (parts := re.fullmatch(r"(.+)=(\d{1,9})(?:-(\d{1,9}))?", text)):
        raise DataError(f"--hidden is written NAME=3 or NAME=1-6, not {text!r}.")
    return parts[1], range(int(parts[2]), int(parts[3] or parts[2]) + 1)
