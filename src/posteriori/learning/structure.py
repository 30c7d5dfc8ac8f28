"""Learns the arcs: checks what the caller asks of them, and searches, filling gaps if need be."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from posteriori.arrays import Flags
from posteriori.compilation.compiled import CompiledModel
from posteriori.data.cases import Cases
from posteriori.data.datasets import Columns, Dataset
from posteriori.errors import ModelError
from posteriori.learning.classifier import PENALTY, Classifier, numeric_parents
from posteriori.learning.counting import checked_cases
from posteriori.learning.cross_products import CrossProducts
from posteriori.learning.em import ExpectationMaximisation
from posteriori.learning.numbers import with_scales_and_bins
from posteriori.learning.priors import Blueprint, CellPrior
from posteriori.learning.regressions import Family
from posteriori.learning.scores import ParentSet, Scores
from posteriori.learning.search import Rules, best_arcs
from posteriori.model.measurement import MOST_GROUPS
from posteriori.model.node import Node
from posteriori.printing.progress import tracked
from posteriori.queries.sampling import checked_count
from posteriori.variables import as_name

Arcs = Iterable[Sequence[str]]

MOST_VARIABLES = 2000
SEARCH_ROWS, SEARCH_CELLS = 500_000, 2**24
"""Of more rows or cells than these, the search uses a random sample."""

_MOST_PARENTS, _MOST_PARENTS_OF_A_NUMBER = 5, 40  # by default; a slope costs little
_MOST_ROUNDS, _ITERATIONS_PER_ROUND = 10, 10
_COMPLETED_ROWS, _MOST_COPIES = 20_000, 16


def checked_rules(
    blueprint: Blueprint,
    required: Arcs,
    forbidden: Arcs,
    max_parents: int | None,
    target: str | None,
) -> Rules:
    if len(blueprint.variables) > MOST_VARIABLES:
        raise ModelError(
            f"Arcs are learnt among at most {MOST_VARIABLES:,} variables, not "
            f"{len(blueprint.variables):,}. Choose some columns, or give the parents."
        )
    model = blueprint.model([()] * len(blueprint.variables))
    needed, barred = _arcs(model, required), _arcs(model, forbidden)
    number = None if target is None else model.number(target)
    if target is not None and number not in blueprint.scales:
        model.discrete(target)
        if needed.any():
            raise ModelError("A target fixes the form of the network. Leave out the required arcs.")
        needed[:, number] = ~barred[:, number]
        needed[number, number] = False
    names = list(model.numbers)
    for child, parent in np.argwhere(needed & barred)[:1]:
        raise ModelError(f"The arc {names[parent]!r} → {names[child]!r} is required and forbidden.")
    most = -1 if max_parents is None else checked_count(max_parents, "parents")  # -1: the default
    for child in np.flatnonzero((needed.sum(axis=1) > most) & (most >= 0))[:1]:
        raise ModelError(f"{names[child]!r} must have more than {most} parents. Raise the limit.")
    return Rules(needed, barred, np.full(len(names), most), number)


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
) -> CompiledModel:
    """The network before any data, with the arcs that they support.

    No learnt number is a parent of a table, so those two kinds of arc are searched for apart.
    """
    target, ready = rules.target, dict[int, Node]()
    required = [(parent, child) for child, own in enumerate(rules.fewest()) for parent in own]
    blueprint, cases = with_scales_and_bins(blueprint, cases, required, target)
    blueprint.model(rules.fewest())  # refuses a cycle, or a measurement as a parent
    most = [
        _MOST_PARENTS_OF_A_NUMBER if v in blueprint.scales else _MOST_PARENTS
        for v in range(len(cases.codes))
    ]
    rules = rules._replace(max_parents=np.where(rules.max_parents < 0, most, rules.max_parents))
    parents = _arcs_into_tables(blueprint, prior or CellPrior(per_table=True), rules, cases, rng)
    if target is None or target in blueprint.scales:
        if blueprint.scales:
            data = CrossProducts(blueprint, cases, rng)
            found = _arcs_into_numbers(data, rules)
            ready = {v: Family(blueprint, data, v, found[v]).likeliest() for v in blueprint.scales}
        return blueprint.model(parents, ready)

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
    return blueprint.model(parents, ready | classifier.nodes())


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


def _arcs_into_tables(
    blueprint: Blueprint, prior: CellPrior, rules: Rules, cases: Cases, rng: np.random.Generator
) -> list[ParentSet]:
    """The parents of all but the learnt numbers, which are left out of this search."""
    kept = [number for number in range(len(blueprint.variables)) if number not in blueprint.scales]
    parents: list[ParentSet] = [()] * len(blueprint.variables)
    if not kept:
        return parents
    own = replace(blueprint, variables=[blueprint.variables[v] for v in kept], scales={})
    values = {new: cases.values[old] for new, old in enumerate(kept) if old in cases.values}
    among, most = np.ix_(kept, kept), rules.max_parents[kept]
    target = kept.index(rules.target) if rules.target in kept else None
    rules = Rules(rules.required[among], rules.forbidden[among], most, target)
    cases = Cases(cases.codes[kept], values, cases.weights).merged()
    for child, found in zip(kept, _searched(own, prior, rules, cases, rng), strict=True):
        parents[child] = tuple([kept[parent] for parent in found])
    return parents


def _searched(
    blueprint: Blueprint, prior: CellPrior, rules: Rules, cases: Cases, rng: np.random.Generator
) -> list[ParentSet]:
    """With gaps, the search alternates with EM until they agree."""
    parents = rules.fewest()
    discrete = [bool(variable.states) for variable in blueprint.variables]
    if cases.codes[discrete].min(initial=0) >= 0:
        return best_arcs(Scores(blueprint, prior, cases), rules, parents)

    copies, tried = min(1 + _COMPLETED_ROWS // cases.rows, _MOST_COPIES), []
    # Filled gaps echo the arcs that filled them, so the rows count only as far as the cells of
    # a family of three are real.
    worth = np.average((cases.codes[discrete] >= 0).mean(axis=0) ** 3, weights=cases.weights)
    for _ in tracked(range(_MOST_ROUNDS), None, "Searching for arcs"):
        tried.append(parents)
        em = ExpectationMaximisation(blueprint.model(parents), cases)
        em.maximise(_ITERATIONS_PER_ROUND)
        completed = em.completed(copies, rng).merged()
        scores = Scores(blueprint, prior, completed._replace(weights=completed.weights * worth))
        if (parents := best_arcs(scores, rules, parents)) in tried:
            break
    return parents


def _sampled(
    model: CompiledModel, weights: str | None, share: float, seed: int, columns: Columns
) -> Cases:
    cases, _ = checked_cases(model, weights, columns)
    chosen = (np.random.default_rng(seed).random(cases.rows) < share) & (cases.weights > 0)
    return cases if chosen.all() else cases.take(np.flatnonzero(chosen))


def _arcs(model: CompiledModel, arcs: Arcs) -> Flags:
    flags = np.zeros((len(model.numbers),) * 2, bool)
    for arc in arcs:
        if isinstance(arc, str) or not isinstance(arc, Sequence) or len(arc) != 2:
            raise ModelError(f"An arc is a pair of names, (parent, child), not {arc!r}.")
        flags[model.number(as_name(arc[1])), model.number(as_name(arc[0]))] = True
    return flags
