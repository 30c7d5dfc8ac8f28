"""Makes the network that learning starts from, with arcs that are given or searched for."""

from collections.abc import Callable
from functools import partial

import numpy as np

from posteriori.compilation.compiled import CompiledModel
from posteriori.data.cases import Cases
from posteriori.data.datasets import Columns, Dataset
from posteriori.learning.classifier import PENALTY, Classifier, numeric_parents
from posteriori.learning.constraints import Arcs
from posteriori.learning.counting import checked_cases
from posteriori.learning.cross_products import CrossProducts
from posteriori.learning.numbers import with_scales_and_bins
from posteriori.learning.priors import Blueprint, CellPrior
from posteriori.learning.regressions import Family
from posteriori.learning.scores import ParentSet
from posteriori.learning.search import Rules, best_arcs
from posteriori.learning.structures import Structures
from posteriori.learning.table_search import arcs_into_tables
from posteriori.model.measurement import MOST_GROUPS
from posteriori.model.node import Node
from posteriori.variables import as_name

SEARCH_ROWS, SEARCH_CELLS = 500_000, 2**24
"""Of more rows or cells than these, the search uses a random sample."""

_MOST_PARENTS, _MOST_PARENTS_OF_A_NUMBER = 5, 40  # by default; a slope costs little


def search_share(rows: int, variables: int) -> float:
    """The part of the rows that the search uses."""
    return min(min(SEARCH_ROWS, SEARCH_CELLS / variables) / max(rows, 1), 1)


def sampled_cases(
    blueprint: Blueprint, rows: Dataset, weights: str | None, share: float, rng: np.random.Generator
) -> Cases:
    model = blueprint.model([()] * len(blueprint.variables))
    sample = partial(_sampled, model, weights, share, int(rng.integers(2**63)))
    return Cases.joined(list(rows.map(sample, [*model.numbers, *filter(None, [weights])])))


def searched_model(
    blueprint: Blueprint,
    prior: CellPrior | None,
    rules: Rules,
    cases: Cases,
    rng: np.random.Generator,
) -> tuple[CompiledModel, Structures | None]:
    """The network before any data, with the arcs that they support, and other plausible arcs.

    No learnt number is a parent of a table, so those two kinds of arc are searched for apart.
    """
    target, ready = rules.target, dict[int, Node]()
    required = [(parent, child) for child, own in enumerate(rules.fewest()) for parent in own]
    blueprint, cases = with_scales_and_bins(blueprint, cases, [*required, *rules.tiered], target)
    blueprint.model(rules.fewest())  # refuses a cycle, or a measurement as a parent
    most = [
        _MOST_PARENTS_OF_A_NUMBER if v in blueprint.scales else _MOST_PARENTS
        for v in range(len(cases.codes))
    ]
    rules = rules._replace(max_parents=np.where(rules.max_parents < 0, most, rules.max_parents))
    parents, others = arcs_into_tables(blueprint, prior, rules, cases, rng)
    if target is None or target in blueprint.scales:
        if blueprint.scales:
            data = CrossProducts(blueprint, cases, rng)
            found = _arcs_into_numbers(data, rules)
            ready = {v: Family(blueprint, data, v, found[v]).likeliest() for v in blueprint.scales}
        model = blueprint.model(parents, ready)
        return model, others and Structures.of(model, blueprint.prior, rules, others)

    cases = cases.take(np.flatnonzero(cases.codes[target] >= 0)).merged()
    classifier = Classifier(blueprint, cases, target, rng)
    for child, own in enumerate(parents if prior is None else ()):
        if blueprint.variables[child].states and own[:1] == (target,):
            classifier.add_table(child, own)
    if blueprint.scales:
        data = CrossProducts(blueprint, cases, rng, PENALTY)
        for child, own in numeric_parents(data, rules, target).items():
            if own[:1] == (target,):
                classifier.add_number(data, child, own)
            else:
                ready[child] = Family(blueprint, data, child, own).likeliest()
    return blueprint.model(parents, ready | classifier.nodes()), None


def model_with(
    blueprint: Blueprint, named: Arcs, sample: Callable[[], Cases], rng: np.random.Generator
) -> CompiledModel:
    """The network before any data, with these arcs. Only learnt numbers need a look at the rows."""
    numbers = {variable.name: number for number, variable in enumerate(blueprint.variables)}
    arcs = [(numbers[parent], numbers[as_name(child)]) for parent, child in named]
    parents: list[ParentSet] = [()] * len(numbers)
    for parent, child in arcs:
        parents[child] += (parent,)
    if blueprint.scales:
        blueprint, cases = with_scales_and_bins(blueprint, sample(), arcs, None)
    model = blueprint.model(parents)
    if not blueprint.scales:
        return model
    data = CrossProducts(blueprint, cases, rng)
    ready = {v: Family(blueprint, data, v, parents[v]).likeliest() for v in blueprint.scales}
    return blueprint.model(parents, ready)


def _arcs_into_numbers(data: CrossProducts, rules: Rules) -> list[ParentSet]:
    is_number = np.isin(np.arange(len(data.sizes)), data.numbers)
    required = rules.required & is_number[:, None]
    needed = np.flatnonzero(required.any(axis=0) & ~is_number).tolist()
    forbidden = rules.forbidden | ~data.covariates(tuple(needed), MOST_GROUPS)
    if rules.target is not None:  # its regression on all the others is then one node
        forbidden[:, rules.target] = True
    rules = Rules(required, forbidden, rules.max_parents, None)
    return best_arcs(data, rules, rules.fewest())


def _sampled(
    model: CompiledModel, weights: str | None, share: float, seed: int, columns: Columns
) -> Cases:
    cases, _ = checked_cases(model, weights, columns)
    chosen = (np.random.default_rng(seed).random(cases.rows) < share) & (cases.weights > 0)
    return cases if chosen.all() else cases.take(np.flatnonzero(chosen))
