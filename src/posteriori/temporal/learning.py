"""Learns a dynamic network from one series or many."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from posteriori.data.datasets import Dataset
from posteriori.data.infer_states import never_observed
from posteriori.errors import ModelError
from posteriori.learning.hidden import checked_sizes
from posteriori.learning.priors import Blueprint, CellPrior
from posteriori.learning.search import Rules
from posteriori.learning.variables import Found
from posteriori.model.node import checked_parents
from posteriori.temporal.fitting import fitted
from posteriori.temporal.keys import Keys
from posteriori.temporal.lagged import Arcs, Lagged, first_rows, settled_numbers, static_names
from posteriori.temporal.network import DynamicNetwork
from posteriori.temporal.previous import Previous, name_and_lag
from posteriori.temporal.reading import read_rows, settled
from posteriori.temporal.regimes import best_regimes
from posteriori.variables import as_name

if TYPE_CHECKING:
    from numpy.random import Generator


def without_lags(parents: Any) -> Any:
    """The mapping of parents, with each under the name of its column."""
    if not isinstance(parents, Mapping):
        return parents
    return {
        child: list(dict.fromkeys([name_and_lag(parent)[0] for parent in checked_parents(own)]))
        for child, own in parents.items()
    }


def learn_dynamic(
    table: Dataset,
    keys: Keys,
    names: Sequence[str],
    found: Found,
    blueprint: Blueprint,
    prior: CellPrior | None,
    parents: Mapping[str, Any] | None,
    hidden: Mapping[str, Any],
    required: Arcs,
    rules_of: Callable[[Blueprint], Rules],
    rng: "Generator",
) -> DynamicNetwork:
    """`names` are the columns in the caller's order, and `rules_of` limits the search."""
    sizes, is_searched = checked_sizes(hidden, table), parents is None and not hidden
    arcs: Arcs = [
        (p, as_name(child)) for child, own in (parents or {}).items() for p in checked_parents(own)
    ]
    rows = read_rows(table, blueprint.variables, keys)
    for v, variable in enumerate(blueprint.variables):
        if not rows.steps.seen((v, 0)).any():
            raise never_observed(variable.name)
    static = static_names(blueprint.variables, rows.steps, [*arcs, *required])
    order = sorted(
        range(len(blueprint.variables)), key=lambda v: blueprint.variables[v].name not in static
    )
    steps = rows.steps._replace(
        codes=rows.steps.codes[order],
        values={
            new: rows.steps.values[old] for new, old in enumerate(order) if old in rows.steps.values
        },
    )
    blueprint = Blueprint.of(
        [blueprint.variables[v] for v in order], blueprint.measurements, blueprint.prior
    )
    if hidden and parents is None:
        if len(sizes) > 1:
            raise ModelError("With several hidden variables, give the parents of each column.")
        [name], moving = sizes, blueprint.variables[len(static) :]
        arcs = [(Previous(name), name), *[(name, variable.name) for variable in moving]]
    blueprint, steps = settled_numbers(blueprint, steps, [*arcs, *required])

    if hidden:
        template, steps, start, _ = best_regimes(blueprint, steps, len(static), sizes, arcs, rng)
    else:
        lagged = Lagged.of(blueprint, steps, len(static), [*arcs, *required], is_searched, rng)
        start = None
        if is_searched:
            arcs = lagged.searched(
                prior, rules_of(lagged.blueprint), first_rows(steps, len(static)), rng
            )
        template = lagged.template(arcs, rng)
    template, training = fitted(template, settled(template, rows._replace(steps=steps)), rng, start)

    nodes, first, once = template.parts(
        [node.replace(learnt_arcs=is_searched) for node in template.nodes]
    )
    return DynamicNetwork(
        {name: nodes[name] for name in (*sizes, *names) if name in nodes},
        first,
        {name: once[name] for name in names if name in once},
        time=keys.time,
        series=keys.series,
        step=rows.keys.step,
        training=replace(training, hidden=tuple(hidden), **found.fates(names, nodes | once)),
    )
