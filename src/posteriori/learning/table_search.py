"""Finds the parents of the tables and the measurements, filling gaps if need be."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from posteriori.data.cases import Cases
from posteriori.learning.counting import Learnt, statistics_of
from posteriori.learning.em import ExpectationMaximisation
from posteriori.learning.orders import Posterior, posterior
from posteriori.learning.priors import Blueprint, CellPrior
from posteriori.learning.scores import ParentSet, Scores
from posteriori.learning.search import Rules, best_arcs, better_of
from posteriori.printing.progress import tracked

_SAMPLE_SIZE = 4.0  # of the default BDeu
_MOST_ROUNDS, _ITERATIONS_PER_ROUND = 10, 10
_COMPLETED_ROWS, _MOST_COPIES = 20_000, 16


def arcs_into_tables(
    blueprint: Blueprint,
    prior: CellPrior | None,
    rules: Rules,
    cases: Cases,
    rng: np.random.Generator,
) -> tuple[list[ParentSet], Posterior | None]:
    """The parents of all but the learnt numbers. With no target, also the tables' posterior."""
    variables = blueprint.variables
    tables = [v for v, variable in enumerate(variables) if variable.states]
    kept = tables + sorted({*range(len(variables))} - {*tables, *blueprint.scales})
    parents: list[ParentSet] = [()] * len(variables)
    if not kept:
        return parents, None
    own = replace(blueprint, variables=[variables[v] for v in kept], scales={})
    values = {new: cases.values[old] for new, old in enumerate(kept) if old in cases.values}
    cases = Cases(cases.codes[kept], values, cases.weights).merged()
    averages, rules = bool(tables) and rules.target is None, rules.among(kept)
    found, scores = _searched(own, prior, rules, cases, rng)
    others = None
    if averages:
        # A measurement is a leaf, so its parents bear on no other arc.
        others = posterior(scores, rules, found[: len(tables)], rng)
        likeliest = others.likeliest + found[len(tables) :]
        found = better_of(scores, rules, found, likeliest)
    for child, family in zip(kept, found, strict=True):
        parents[child] = tuple([kept[parent] for parent in family])
    return parents, others


def _searched(
    blueprint: Blueprint,
    prior: CellPrior | None,
    rules: Rules,
    cases: Cases,
    rng: np.random.Generator,
) -> tuple[list[ParentSet], Scores]:
    """With gaps, the search alternates with EM until they agree."""
    parents, is_tree = rules.fewest(), rules.target is not None
    discrete = [bool(variable.states) for variable in blueprint.variables]
    prior = prior or CellPrior(1 if is_tree else _SAMPLE_SIZE, per_table=True)
    # Prior odds of one to the number of variables, so that more columns bring no more false arcs.
    scored = partial(Scores, blueprint, prior, price=0 if is_tree else math.log(sum(discrete) or 1))
    has_gaps = (cases.codes[discrete] < 0).any(axis=0)
    if not has_gaps.any():
        return best_arcs(scores := scored(cases), rules, parents), scores

    whole, gappy = cases.take(np.flatnonzero(~has_gaps)), cases.take(np.flatnonzero(has_gaps))
    copies, tried = min(1 + _COMPLETED_ROWS // cases.rows, _MOST_COPIES), []
    for _ in tracked(range(_MOST_ROUNDS), None, "Searching for arcs"):
        tried.append(parents)
        empty = blueprint.model(parents)
        counted = Learnt.before_data(empty).plus(statistics_of(empty, whole, whole.observed()))
        em = ExpectationMaximisation(counted.model(empty), gappy)
        em.maximise(_ITERATIONS_PER_ROUND)
        scores = scored(Cases.joined([whole, em.completed(copies, rng)]).merged(), unfilled=cases)
        if (parents := best_arcs(scores, rules, parents)) in tried:
            break
    return parents, scores
