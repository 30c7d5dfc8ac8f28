"""The front door to learning a network from data."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np

from posteriori.arrays import Seed
from posteriori.data.datasets import open_dataset
from posteriori.data.infer_states import never_observed
from posteriori.errors import ModelError
from posteriori.learning.fitting import fitted, weight_column
from posteriori.learning.priors import Blueprint, CellPrior, measurement_nodes
from posteriori.learning.variables import chosen_names, found_variables
from posteriori.model.node import checked_parents
from posteriori.network import Network
from posteriori.variables import Label, as_name

DEFAULT_MAX_PARENTS = 5


def learn(
    data: Any,
    parents: Mapping[str, Iterable[str]] | None = None,
    states: Mapping[str, Iterable[Label]] | None = None,
    *,
    columns: Iterable[str] | None = None,
    measurements: Iterable[str] | Mapping[str, Any] = (),
    pseudo_count: float | None = None,
    equivalent_sample_size: float | None = None,
    weights: Any = None,
    target: str | None = None,
    required: Iterable[tuple[str, str]] = (),
    forbidden: Iterable[tuple[str, str]] = (),
    max_parents: int | None = None,
    rng: Seed = 0,
    executor: Executor | None = None,
) -> Network:
    """A network whose tables are posteriors. Rows with gaps are used too.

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
        The numeric columns: names, or a mapping from each to "normal", "lognormal", "poisson",
        "exponential" or a conjugate model with a prior.
    pseudo_count, equivalent_sample_size
        The prior: so many cases in each cell, or spread over each table (BDeu). By default tables
        get a pseudo-count of 1, and arcs are scored by BDeu with a sample size of 1.
    weights
        How many cases each row stands for: the name of a column, or a list.
    target
        Learn the arcs of a tree-augmented naive Bayes classifier for this variable.
    required, forbidden, max_parents
        Limits on the search. An arc is (parent, child). By default, 5 parents are the most.
    rng
        The seed of the draws that gaps need.
    executor
        Where the batches of a file or a frame are counted.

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
    target = as_name(target)
    required, forbidden, weights = list(required), list(forbidden), weight_column(rows, weights)
    if parents is not None and (target or required or forbidden or max_parents is not None):
        raise ModelError(
            "With the parents given, there are no arcs to search for. Leave out the parents, or "
            "else the target, the required and forbidden arcs, and the limit on parents."
        )
    if isinstance(parents, Mapping):
        parents = {as_name(child): own for child, own in parents.items()}
    if not isinstance(states, Mapping | None):
        raise ModelError(f"States are a mapping from each name to a list, not {states!r:.80}.")
    prior = CellPrior.chosen(pseudo_count, equivalent_sample_size)
    measured, states = measurement_nodes(measurements), states or {}
    named = [*states, *measured, *filter(None, [target])]
    names = chosen_names(rows, parents, columns, named, weights)
    found = found_variables(rows, names, states, measured, weights)
    blueprint, share = Blueprint(found.variables, measured, prior or CellPrior()), 1.0
    if parents is None:
        from posteriori.learning.structure import checked_rules, learnt_arcs, search_share

        most = DEFAULT_MAX_PARENTS if max_parents is None else max_parents
        rules = checked_rules(blueprint, required, forbidden, most, target)
        share, scored_by = search_share(found.rows, len(names)), prior or CellPrior(per_table=True)
        arcs = learnt_arcs(blueprint, scored_by, rules, rows, weights, share, generator)
    else:
        numbers = {name: number for number, name in enumerate(names)}
        arcs = [tuple([numbers[p] for p in checked_parents(parents.get(n, ()))]) for n in names]
    nodes, training = fitted(blueprint.model(arcs), rows, weights, generator)
    for name in training.unobserved:
        raise never_observed(name)
    searched_rows = round(share * found.rows) if share < 1 else 0
    training = replace(training, joined=found.joined, searched_rows=searched_rows)
    return Network(nodes, learnt_arcs=parents is None, training=training)
