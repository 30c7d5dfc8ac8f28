"""Turns the priors in a network's nodes into posteriors."""

import itertools
import warnings
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from posteriori.arrays import Seed
from posteriori.compilation.batches import warn_of_lacking
from posteriori.compilation.compiled import CompiledModel
from posteriori.data.cases import Cases
from posteriori.data.datasets import Dataset, MemoryDataset, open_dataset
from posteriori.errors import DataError, DataWarning, ModelError
from posteriori.learning.counting import Learnt, batch_statistics, informed
from posteriori.learning.em import ExpectationMaximisation, Posterior, impossible_rows
from posteriori.model.linear import LinearNode
from posteriori.model.node import Node
from posteriori.model.tables import Table
from posteriori.model.training import ENOUGH_DRAWS, Training
from posteriori.printing.progress import tracked
from posteriori.variables import as_name, listing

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
    if (weights := as_name(weights)) is None or isinstance(weights, str):
        return weights and rows.require(weights)
    if not isinstance(rows, MemoryDataset):
        raise DataError("The weights of a file or a Dask frame must be the name of a column.")
    rows.add(_WEIGHTS, weights)
    return _WEIGHTS


def fitted(
    model: CompiledModel,
    rows: Dataset,
    weights: str | None,
    rng: np.random.Generator,
    start: CompiledModel | None = None,
) -> tuple[dict[str, Node], Training]:
    """The nodes after the rows, and what to remember of those. EM begins at `start`, if any."""
    names = rows.matching(model.numbers)
    used = [*names, weights] if weights else names
    if start is None:  # or else a hidden variable has no column, by design
        warn_of_lacking(rows, used, model.numbers)
    learnt, unsettled, settled_weight = Learnt.before_data(model), [], 0.0
    outlying: set[str] = set()
    filled, total, marked = np.zeros(len(model.nodes), np.int64), 0, 0
    for part in tracked(
        rows.map(partial(batch_statistics, model, weights), used), None, "Counting"
    ):
        filled += part.filled
        total, marked = total + part.rows, marked + part.marked
        unsettled.append(part.unsettled)
        outlying |= part.outlying
        for number, statistics in enumerate(part.statistics):
            if statistics is not None:
                _require_possible(model, number, statistics)
        learnt, settled_weight = learnt.plus(part.statistics), settled_weight + part.settled_weight
    if outlying:
        warnings.warn(
            f"Some values of {listing(sorted(outlying))} lie far outside the other data, and were "
            "taken as gaps. Check them and their units.",
            DataWarning,
            stacklevel=4,
        )
    nodes = learnt.nodes()
    unobserved = [name for name, own in zip(nodes, filled, strict=True) if total and not own]
    gaps = total * (len(nodes) - len(unobserved)) - int(filled.sum())
    training = Training(rows=total, gaps=gaps, marked=marked, unobserved=tuple(unobserved))
    cases = Cases.joined(unsettled).merged()
    if total and not model.numeric and any(map(_has_completions, model.nodes)):
        em = ExpectationMaximisation(CompiledModel.of(nodes), cases)
        if posterior := em.reweighted(model, rng):
            return posterior.nodes, _with_sweeps(training, posterior)
    if not cases.rows:
        return nodes, training

    if start is None:
        _require_anchors(model, unobserved)
    _require_smooth(model, cases)
    if any(isinstance(node, LinearNode) for node in model.nodes):
        from posteriori.learning.imputation import imputed

        learnt, sweeps = imputed(learnt, settled_weight * filled / total, cases, rng)
        return learnt.nodes(), replace(training, sweeps=sweeps)
    em = ExpectationMaximisation(CompiledModel.of(nodes), cases, start)
    iterations, _ = em.maximise()
    posterior = em.augment(iterations, rng)
    return posterior.nodes, _with_sweeps(replace(training, iterations=iterations), posterior)


def _has_completions(node: Node) -> bool:
    return isinstance(node, Table) and node.completions is not None


def _with_sweeps(training: Training, posterior: Posterior) -> Training:
    _, sweeps, draws = posterior
    return replace(training, sweeps=sweeps, effective_draws=draws, converged=draws >= ENOUGH_DRAWS)


def _require_possible(model: CompiledModel, number: int, statistics: Any) -> None:
    if (cell := model.nodes[number].impossible_cell(statistics)) is not None:
        family = [*map(model.variable, model.nodes[number].parents), model.variables[number]]
        raise impossible_rows({v.name: v.states[at] for v, at in zip(family, cell, strict=True)})


def _require_anchors(model: CompiledModel, unobserved: Sequence[str]) -> None:
    """If the prior treats two hidden states alike, the posterior's mean blurs them."""
    assert model.network is not None
    nodes = model.nodes
    seen = np.array([[name not in unobserved] for name in model.numbers])
    matters = informed(model.network, seen)[:, 0]
    for name in unobserved:
        children = [n for n, own in zip(nodes, matters, strict=True) if own and name in n.parents]
        if model.number(name) in model.numeric or not any(c.is_uncertain for c in children):
            continue
        variable = model.variable(name)
        effects = np.hstack([child.effects_of(name) for child in children])
        for one, other in itertools.combinations(range(variable.size), 2):
            if np.allclose(effects[one], effects[other], rtol=1e-9, atol=0):
                pair = listing([variable.states[one], variable.states[other]])
                raise DataError(
                    f"{name!r} is never observed, and its children's tables are the same for "
                    f"{pair}, so no data can tell those states apart. Give the children rows that "
                    "say what each state means, or observe it in some rows."
                )


def _require_smooth(model: CompiledModel, cases: Cases) -> None:
    """A largest value cannot be shared out among groups, as sums can."""
    assert model.network is not None
    for number, values in cases.values.items():
        if isinstance(model.nodes[number], LinearNode):
            continue
        variable: Any = model.numeric[number]
        has_gaps = (cases.codes[list(model.network.parents[number])][:, values == values] < 0).any()
        if has_gaps and "largest" in variable.model.summary_type._fields:
            raise DataError(
                f"{variable.name!r} has a uniform model, which cannot be learnt from rows that "
                "lack one of its parents. Fill those gaps, or choose another model."
            )
