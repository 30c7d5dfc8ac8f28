"""Learns the arcs: checks what the caller asks of them, and searches, filling gaps if need be."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from posteriori.arrays import Flags
from posteriori.compilation.compiled import CompiledModel
from posteriori.data.cases import Cases
from posteriori.data.datasets import Columns, Dataset
from posteriori.errors import ModelError
from posteriori.learning.counting import checked_cases
from posteriori.learning.em import ExpectationMaximisation
from posteriori.learning.priors import Blueprint, CellPrior
from posteriori.learning.scores import ParentSet, Scores
from posteriori.learning.search import Rules, best_arcs
from posteriori.printing.progress import tracked
from posteriori.queries.sampling import checked_count
from posteriori.variables import as_name

Arcs = Iterable[Sequence[str]]

MOST_VARIABLES = 2000
SEARCH_ROWS, SEARCH_CELLS = 500_000, 2**24
"""Of more rows or cells than these, the search uses a random sample."""

_MOST_ROUNDS, _ITERATIONS_PER_ROUND = 10, 10
_COMPLETED_ROWS, _MOST_COPIES = 20_000, 16


def checked_rules(
    blueprint: Blueprint, required: Arcs, forbidden: Arcs, max_parents: int, target: str | None
) -> Rules:
    if len(blueprint.variables) > MOST_VARIABLES:
        raise ModelError(
            f"Arcs are learnt among at most {MOST_VARIABLES:,} variables, not "
            f"{len(blueprint.variables):,}. Choose some columns, or give the parents."
        )
    model = blueprint.model([()] * len(blueprint.variables))
    needed, barred = _arcs(model, required), _arcs(model, forbidden)
    number = None if target is None else model.discrete(target)
    if number is not None:
        if needed.any():
            raise ModelError("A target fixes the form of the network. Leave out the required arcs.")
        needed[:, number] = ~barred[:, number]
        needed[number, number] = False
    names = list(model.numbers)
    for child, parent in np.argwhere(needed & barred)[:1]:
        raise ModelError(f"The arc {names[parent]!r} → {names[child]!r} is required and forbidden.")
    for child in np.flatnonzero(needed.sum(axis=1) > checked_count(max_parents, "parents"))[:1]:
        raise ModelError(
            f"{names[child]!r} must have more than {max_parents} parents. Raise the limit."
        )
    rules = Rules(needed, barred, max_parents, number)
    blueprint.model(rules.fewest())  # refuses a cycle, or a measurement as a parent
    return rules


def search_share(rows: int, variables: int) -> float:
    """The part of the rows that the search uses."""
    return min(min(SEARCH_ROWS, SEARCH_CELLS / variables) / max(rows, 1), 1)


def learnt_arcs(
    blueprint: Blueprint,
    prior: CellPrior,
    rules: Rules,
    rows: Dataset,
    weights: str | None,
    share: float,
    rng: np.random.Generator,
) -> list[ParentSet]:
    """The parents of each variable. With gaps, the search alternates with EM until they agree."""
    parents = rules.fewest()
    model = blueprint.model(parents)
    sample = partial(_sampled, model, weights, share, int(rng.integers(2**63)))
    cases = Cases.joined(
        list(rows.map(sample, [*model.numbers, *filter(None, [weights])]))
    ).merged()
    discrete = [bool(variable.states) for variable in model.variables]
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
