"""How our model file keeps the other plausible structures of a learnt network."""

from dataclasses import asdict, fields
from typing import Any

import numpy as np

from posteriori.compilation.compiled import CompiledModel
from posteriori.errors import ModelError
from posteriori.formats.native_entries import number, of_type, with_entries
from posteriori.formats.native_rows import Entries
from posteriori.learning.priors import CellPrior
from posteriori.learning.structures import Arc, Structures, cells_of
from posteriori.model.graph import parents_first
from posteriori.model.node import checked_parents

_LISTS = "arcs", "reversible", "families", "draws"


def entries_of_structures(structures: Structures) -> Entries:
    families = zip(structures.families, structures.counts, strict=True)
    return {
        "prior": asdict(structures.prior),
        "arcs": ({"arc": arc, "p": p} for arc, p in structures.probabilities.items()),
        "reversible": structures.reversible,
        "families": ({"variables": names, "counts": own.tolist()} for names, own in families),
        "draws": iter(structures.draws),
    }


def structures_from(entry: Any, model: CompiledModel) -> Structures:
    with_entries(entry, "The entry", ("prior", *_LISTS))
    arcs, reversible, families, draws = (of_type(entry[key], list, repr(key)) for key in _LISTS)
    prior = with_entries(entry["prior"], "The prior", tuple([f.name for f in fields(CellPrior)]))
    CellPrior.chosen(number(prior["worth"]), None)
    arcs = [with_entries(own, "An arc", ("arc", "p")) for own in arcs]
    families = [with_entries(own, "A family", ("variables", "counts")) for own in families]
    names = [checked_parents(own["variables"], "A family's variables") for own in families]
    counts = [np.array([*map(number, of_type(own["counts"], list, "Counts"))]) for own in families]
    for family, own in zip(names, counts, strict=True):
        if not family or len(own) != cells_of(model, family) or own.min() < 0:
            raise ModelError(f"{list(family)} needs a count of 0 or more for each joint state.")
    if not 0 < len(draws) <= 1000:
        raise ModelError(f"There must be 1 to 1,000 draws, not {len(draws):,}.")
    for draw in draws:
        parents = list(model.directed("").parents)
        for at in of_type(draw, list, "A draw"):
            if of_type(at, int, "A family's number") not in range(len(names)):
                raise ModelError(f"A draw names the family {at}, but there are {len(names)}.")
            parents[model.number(names[at][-1])] = tuple(model.each(names[at][:-1]))
        parents_first(parents, list(model.numbers))  # refuses a cycle
    return Structures(
        {_arc(own["arc"], model): number(own["p"]) for own in arcs},
        tuple([_arc(own, model) for own in reversible]),
        CellPrior(**prior),
        tuple(names),
        tuple(counts),
        tuple(map(tuple, draws)),
    )


def _arc(names: Any, model: CompiledModel) -> Arc:
    if len(model.each(of_type(names, list, "An arc"))) != 2 or len(names) != 2:
        raise ModelError(f"An arc is a pair of names, [parent, child], not {names!r:.60}.")
    return names[0], names[1]
