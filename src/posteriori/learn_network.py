"""The front door to learning a network from data."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from posteriori.arrays import Seed
from posteriori.data.datasets import open_dataset
from posteriori.data.infer_states import never_observed
from posteriori.errors import ModelError
from posteriori.learning.constraints import checked_rules
from posteriori.learning.fitting import fitted, weight_column
from posteriori.learning.priors import Blueprint, CellPrior, measurement_nodes
from posteriori.learning.structure import (
    model_with,
    sampled_cases,
    search_share,
    searched_model,
)
from posteriori.learning.variables import chosen_names, declared_states, found_variables
from posteriori.model.node import checked_parents
from posteriori.network import Network
from posteriori.temporal.previous import name_and_lag
from posteriori.variables import Label, as_name


def learn(
    data: Any,
    parents: Mapping[str, Iterable[str]] | None = None,
    states: Mapping[str, Iterable[Label]] | None = None,
    *,
    columns: Iterable[str] | None = None,
    measurements: Iterable[str] | Mapping[str, Any] = (),
    bins: Mapping[str, Iterable[float]] | None = None,
    hidden: Mapping[str, int | range] | None = None,
    time: str | bool | None = None,
    series: str | None = None,
    pseudo_count: float | None = None,
    equivalent_sample_size: float | None = None,
    weights: Any = None,
    target: str | None = None,
    required: Iterable[tuple[str, str]] = (),
    forbidden: Iterable[tuple[str, str]] = (),
    tiers: Iterable[Iterable[str]] = (),
    max_parents: int | None = None,
    rng: Seed = 0,
    executor: Executor | None = None,
) -> Any:
    """A network whose tables are posteriors. It takes any ordinary table, gaps and all.

    Identifiers, dates and free text are left out, and `net.notes` says what became of each column.

    Parameters
    ----------
    data
        A frame (pandas, Polars, Arrow or Dask), a mapping of columns, or the path of a file.
    parents
        The parents of each variable. Without them the arcs are learnt too.
    states
        The states of some variables, in order, whether or not the data show them all.
    columns
        The variables, beside those in `parents`. With neither, every column is one.
    measurements
        Numeric columns that are to be leaves of one family: names, or a mapping from each to
        "normal", "lognormal", "poisson", "exponential" or a conjugate model with a prior.
    bins
        The edges at which to cut some numeric columns. Any other gets what its data support.
    hidden
        Variables that no row shows, each with its number of states, or a range to choose from.
        Without `parents`, the one such variable is the only parent of every column.
    time, series
        Either one asks for a `DynamicNetwork`: the column of times, or True if the rows are in
        order, and the column that tells several series apart. `po.Previous` may then name parents,
        and a hidden variable lasts from step to step.
    pseudo_count, equivalent_sample_size
        The prior: so many cases in each cell, or spread over each table (BDeu). By default a
        table's rows are shrunk towards what its parents predict one at a time, and arcs are scored
        by BDeu with a sample size of 4.
    weights
        How many cases each row stands for: the name of a column, or a list.
    target
        The variable that the network is to predict best.
    required, forbidden, max_parents
        Limits on the search. An arc is (parent, child). By default a table has at most 5
        parents, and a number 40.
    tiers
        Lists of variables, the earliest first. No arc points from a later tier to an earlier one.
    rng
        The seed of the draws of gaps and of structures.
    executor
        Where the batches of a file or a frame are counted.

    Returns
    -------
    Network or DynamicNetwork

    Raises
    ------
    DataError
        If a column or a cell cannot be used. The message names it.
    ModelError
        If the arcs, the states or the prior break a rule.
    TooLarge
        If the tables, or the rows with gaps, would not fit in memory.
    """
    rows, generator = open_dataset(data, executor), np.random.default_rng(rng)
    keys: Any = ()
    if is_dynamic := not (time is None or time is False) or series is not None:
        from posteriori.temporal.keys import Keys
        from posteriori.temporal.learning import learn_dynamic, without_lags
        from posteriori.temporal.reading import keyed

        if target is not None or weights is not None:
            raise ModelError("With time or series, leave out the target and the weights.")
        rows, keys = keyed(rows, time, series, Keys())
    elif isinstance(parents, Mapping):
        for parent in (p for own in parents.values() for p in checked_parents(own)):
            if name_and_lag(parent)[1] and not rows.find(parent):
                raise ModelError(f"{parent!r} is in an earlier step. Give time=, or --time.")
    target, weights = as_name(target), weight_column(rows, weights)
    required, forbidden, tiers = list(required), list(forbidden), list(tiers)
    if not isinstance(hidden := hidden or {}, Mapping):
        raise ModelError(f"Hidden variables are a mapping, as in {{'kind': 3}}, not {hidden!r}.")
    if (parents is not None or hidden) and (
        target or required or forbidden or tiers or max_parents is not None
    ):
        raise ModelError(
            "With parents or hidden variables, there are no arcs to search for. Leave those out, "
            "or the target, the required and forbidden arcs, the tiers and the limit on parents."
        )
    prior, measured = (
        CellPrior.chosen(pseudo_count, equivalent_sample_size),
        measurement_nodes(measurements),
    )
    declared = declared_states(states, bins)
    names = chosen_names(
        rows,
        without_lags(parents) if is_dynamic else parents,
        columns,
        [*declared, *measured, *filter(None, [target])],
        weights,
    )
    names = [
        name
        for name in names
        if name not in hidden and not (keys and rows.find(name) in filter(None, keys[:2]))
    ]
    needed = [target] if parents is None else names
    # In the order of their names, so that the order of the columns changes nothing.
    found = found_variables(rows, sorted(names), declared, measured, weights, target, needed)
    blueprint = Blueprint.of(found.variables, measured, prior or CellPrior())
    rules_of = partial(
        checked_rules,
        required=required,
        forbidden=forbidden,
        tiers=tiers,
        max_parents=max_parents,
        target=target,
    )
    if is_dynamic:
        return learn_dynamic(
            rows,
            keys,
            names,
            found,
            blueprint,
            prior,
            parents,
            hidden,
            required,
            rules_of,
            generator,
        )
    if hidden:
        from posteriori.learning.hidden import hidden_fitted

        nodes, training = hidden_fitted(blueprint, hidden, parents, rows, weights, generator)
        nodes = {name: nodes[name] for name in (*hidden, *names) if name in nodes}
        training = replace(training, hidden=tuple(hidden), **found.fates(names, nodes))
        return Network(nodes, training=training)
    share = (
        search_share(found.rows, len(found.variables)) if parents is None or blueprint.scales else 1
    )
    sample = partial(sampled_cases, blueprint, rows, weights, share, generator)
    if parents is None:
        start, others = searched_model(blueprint, prior, rules_of(blueprint), sample(), generator)
    else:
        arcs = [(p, child) for child, own in parents.items() for p in checked_parents(own)]
        start, others = model_with(blueprint, arcs, sample, generator), None
    nodes, training = fitted(start, rows, weights, generator)
    for name in training.unobserved:
        raise never_observed(name)
    searched_rows = round(share * found.rows) if share < 1 and parents is None else 0
    training = replace(training, searched_rows=searched_rows, **found.fates(names, nodes))
    nodes = {name: nodes[name] for name in names if name in nodes}
    net = Network(nodes, learnt_arcs=parents is None, training=training)
    return net._with_structures(others and others.updated(net._model, rows, weights, generator))
