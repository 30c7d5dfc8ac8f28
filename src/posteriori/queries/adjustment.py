"""The minimal sets that close every back door from a treatment to an outcome.

They are the minimal separators in the moral graph of the two variables' ancestors, once the arcs
out of the treatment are cut. Each leads to others by moving one member to the treatment's side.
"""

from collections.abc import Collection

from posteriori.compilation.compiled import CompiledModel, Names
from posteriori.errors import DataError
from posteriori.model.graph import children_of, linked, with_ancestors

MOST_SETS = 100


def adjustment_sets(
    model: CompiledModel,
    treatment: str,
    outcome: str,
    unobserved: Names,
    never_seen: Collection[str],
) -> list[tuple[str, ...]]:
    whole = model.directed("Adjustment").parents
    start, end = model.number(treatment), model.number(outcome)
    if start == end:
        raise DataError(f"The outcome {outcome!r} cannot be the treatment too.")
    parents = [[parent for parent in own if parent != start] for own in whole]
    ancestors = with_ancestors(parents, [start, end])
    families = [{child, *parents[child]} for child in ancestors]
    descendants = with_ancestors(children_of(whole), [start])
    seen = {v for v in ancestors if model.variables[v].name not in never_seen}
    allowed = seen - {end, *descendants, *model.each(unobserved)}

    def border(region: set[int]) -> frozenset[int]:
        return frozenset().union(*[own - region for own in families if own & region])

    def nearest(side: set[int]) -> list[frozenset[int]]:
        """The minimal set that lies closest to these variables, if any parts them from the end."""
        side = linked(parents, ancestors, side, allowed)
        return [] if end in side else [border(linked(parents, ancestors, [end], border(side)))]

    found = nearest({start})
    for known in found:  # grows
        side = linked(parents, ancestors, [start], known)
        for member in sorted(known):
            if len(found) < MOST_SETS:
                found += [new for new in nearest(side | {member}) if new not in found]
    ordered = sorted(map(sorted, found), key=lambda own: (len(own), own))
    return [tuple([model.variables[v].name for v in own]) for own in ordered]
