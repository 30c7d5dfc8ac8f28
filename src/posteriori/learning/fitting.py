"""Turns the priors in a network's nodes into posteriors."""

import itertools
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from posteriori.arrays import Floats
from posteriori.compilation.compiled import CompiledModel
from posteriori.data.cases import Cases
from posteriori.data.datasets import Dataset, MemoryDataset, open_dataset
from posteriori.errors import DataError, ModelError
from posteriori.learning.counting import informed, tally
from posteriori.learning.em import Gaps, impossible_rows
from posteriori.model.bound import bind
from posteriori.model.measurement import Measurement
from posteriori.model.node import Node
from posteriori.model.tables import Table
from posteriori.model.training import Training
from posteriori.printing.progress import tracked
from posteriori.queries.impossible import describe
from posteriori.queries.sampling import Seed
from posteriori.variables import listing

_WEIGHTS = "(weights)"


def updated(
    model: CompiledModel, data: Any, weights: Any, rng: Seed, executor: Executor | None
) -> tuple[dict[str, Node], Training]:
    if not model.is_uncertain:
        raise ModelError(
            "Every table of this network is certain, so data cannot change it. Say how many "
            "observations each row is worth, as in po.Table(..., strength=10), or give all tables "
            "one strength with net.with_strength(10) or --strength 10."
        )
    rows = open_dataset(data, executor)
    return fitted(model, rows, weight_column(rows, weights), np.random.default_rng(rng))


def weight_column(rows: Dataset, weights: Any) -> str | None:
    """The name of the column of weights. A list of them joins the table as one."""
    if weights is None or isinstance(weights, str):
        return weights and rows.require(weights)
    if not isinstance(rows, MemoryDataset):
        raise DataError("The weights of a file or a Dask frame must be the name of a column.")
    rows.add(_WEIGHTS, weights)
    return _WEIGHTS


def model_of(nodes: dict[str, Node]) -> CompiledModel:
    bound = bind(nodes)
    return CompiledModel(bound.variables, bound)


def fitted(
    model: CompiledModel, rows: Dataset, weights: str | None, rng: np.random.Generator
) -> tuple[dict[str, Node], Training]:
    """The nodes after the rows, and what to remember of those."""
    assert model.network is not None
    names = rows.matching(model.numbers)
    nodes, counts = dict(model.network.nodes), np.zeros(len(model.solver.factors.values))
    unsettled, filled, total, marked = [], np.zeros(len(nodes), np.int64), 0, 0
    tallies = rows.map(partial(tally, model, weights), [*names, weights] if weights else names)
    for part in tracked(tallies, None, "Counting"):
        counts += part.counts
        filled += part.filled
        total, marked = total + part.rows, marked + part.marked
        unsettled.append(part.unsettled)
        for name, summary in part.summaries.items():
            node = nodes[name]
            assert isinstance(node, Measurement)
            nodes[name] = node.having_seen(summary)
    nodes |= _counted_tables(model, counts)
    unobserved = [name for name, own in zip(nodes, filled, strict=True) if total and not own]
    gaps = total * (len(nodes) - len(unobserved)) - int(filled.sum())
    training = Training(rows=total, gaps=gaps, marked=marked, unobserved=tuple(unobserved))
    cases = Cases.joined(unsettled).merged()
    if not cases.rows:
        return nodes, training

    _require_anchors(model, unobserved)
    _require_smooth(model, cases)
    filling = Gaps(model_of(nodes), cases)
    iterations, converged = filling.maximise()
    sweeps = filling.sweeps_after(iterations)
    nodes = filling.augment(sweeps, rng)
    return nodes, replace(training, iterations=iterations, converged=converged, sweeps=sweeps)


def _counted_tables(model: CompiledModel, counts: Floats) -> dict[str, Node]:
    assert model.network is not None
    factors, tables = model.solver.factors, {}
    for number, (name, node) in enumerate(model.network.nodes.items()):
        own = factors.table(number, counts)
        for cell in np.argwhere((own > 0) & (factors.table(number) == 0))[:1].tolist():
            family = [model.variables[variable] for variable in factors.scope(number)]
            cells = {v.name: v.states[at] for v, at in zip(family, cell, strict=True)}
            raise impossible_rows(describe(cells))
        if isinstance(node, Table) and node.is_uncertain and own.any():
            tables[name] = node.with_counts(node.counts + own)
    return dict(tables)


def _require_anchors(model: CompiledModel, unobserved: Sequence[str]) -> None:
    """If the prior treats two hidden states alike, the posterior's mean blurs them."""
    assert model.network is not None
    nodes = list(model.network.nodes.values())
    seen = np.array([[name not in unobserved] for name in model.numbers])
    matters = informed(model.network, seen)[:, 0]
    for name in unobserved:
        children = [n for n, own in zip(nodes, matters, strict=True) if own and name in n.parents]
        if not any(child.is_uncertain for child in children):
            continue
        variable = model.variables[model.number(name)]
        effects = np.hstack([_effects(child, name) for child in children])
        for one, other in itertools.combinations(range(variable.size), 2):
            if np.allclose(effects[one], effects[other], rtol=1e-9, atol=0):
                pair = listing([variable.states[one], variable.states[other]])
                raise DataError(
                    f"{name!r} is never observed, and its children's tables are the same for "
                    f"{pair}, so no data can tell those states apart. Give the children rows that "
                    "say what each state means, or observe it in some rows."
                )


def _effects(child: Any, parent: str) -> Floats:
    """Numbers that describe the child's distribution, in a row for each state of the parent."""
    axis = child.parents.index(parent)
    if isinstance(child, Measurement):
        predictive = child.model.predictive()
        table = np.stack([predictive.ppf(q) for q in (0.01, 0.25, 0.5, 0.75, 0.99)], axis=-1)
    elif isinstance(child, Table):
        table = child.rows
    else:
        table, axis = child.effects[axis], 0
    return np.moveaxis(table, axis, 0).reshape(table.shape[axis], -1)


def _require_smooth(model: CompiledModel, cases: Cases) -> None:
    """A largest value cannot be shared out among groups, as sums can."""
    assert model.network is not None
    for number, values in cases.values.items():
        variable: Any = model.variables[number]
        has_gaps = (cases.codes[list(model.network.parents[number])][:, values == values] < 0).any()
        if has_gaps and "largest" in variable.model.summary_type._fields:
            raise DataError(
                f"{variable.name!r} has a uniform model, which cannot be learnt from rows that "
                "lack one of its parents. Fill those gaps, or choose another model."
            )
