"""Checks what the caller asks of the arcs, and turns it into rules for the search."""

from collections.abc import Iterable, Sequence

import numpy as np

from posteriori.arrays import Flags
from posteriori.compilation.compiled import CompiledModel, Names
from posteriori.errors import ModelError
from posteriori.learning.priors import Blueprint
from posteriori.learning.search import Rules
from posteriori.queries.sampling import checked_count
from posteriori.variables import as_name

Arcs = Iterable[Sequence[str]]

MOST_VARIABLES = 2000


def checked_rules(
    blueprint: Blueprint,
    required: Arcs,
    forbidden: Arcs,
    tiers: Sequence[Names],
    max_parents: int | None,
    target: str | None,
) -> Rules:
    if len(blueprint.variables) > MOST_VARIABLES:
        raise ModelError(
            f"Arcs are learnt among at most {MOST_VARIABLES:,} variables, not "
            f"{len(blueprint.variables):,}. Choose some columns, or give the parents."
        )
    model = blueprint.model([()] * len(blueprint.variables))
    backward = _against(model, tiers)
    needed, barred = _arcs(model, required), _arcs(model, forbidden) | backward
    number = None if target is None else model.number(target)
    if target is not None and number not in blueprint.scales:
        model.discrete(target)
        if needed.any() or tiers:
            raise ModelError(
                "A target fixes the form of the network. Leave out the required arcs and the tiers."
            )
        needed[:, number] = ~barred[:, number]
        needed[number, number] = False
    names = list(model.numbers)
    for child, parent in np.argwhere(needed & barred)[:1]:
        raise ModelError(
            f"The arc {names[parent]!r} → {names[child]!r} is required and forbidden"
            + ", or against the tiers" * bool(tiers)
            + ". Drop one of those rules."
        )
    most = -1 if max_parents is None else checked_count(max_parents, "parents")  # -1: the default
    for child in np.flatnonzero((needed.sum(axis=1) > most) & (most >= 0))[:1]:
        raise ModelError(f"{names[child]!r} must have more than {most} parents. Raise the limit.")
    tables, numbers = [v for v in range(len(names)) if v not in model.numeric], {*blueprint.scales}
    tiered = [(v, table) for v in numbers - {number} for table in tables if backward[v, table]]
    return Rules(needed, barred, np.full(len(names), most), number, tiered)


def _arcs(model: CompiledModel, arcs: Arcs) -> Flags:
    flags = np.zeros((len(model.numbers),) * 2, bool)
    for arc in arcs:
        if isinstance(arc, str) or not isinstance(arc, Sequence) or len(arc) != 2:
            raise ModelError(f"An arc is a pair of names, (parent, child), not {arc!r}.")
        flags[model.number(as_name(arc[1])), model.number(as_name(arc[0]))] = True
    return flags


def _against(model: CompiledModel, tiers: Sequence[Names]) -> Flags:
    """The arcs from a later tier to an earlier one."""
    ranks = np.full(len(model.numbers), np.nan)
    for rank, tier in enumerate(tiers):
        for number in model.each(tier):
            if ranks[number] < rank:
                raise ModelError(f"{model.variables[number].name!r} is in two tiers. Choose one.")
            ranks[number] = rank
    return ranks[:, None] < ranks
