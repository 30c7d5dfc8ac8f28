"""The arcs whose direction no data can tell: equivalent structures have them the other way."""

import itertools

from posteriori.learning.search import Rules
from posteriori.model.graph import Parents, parents_first


def reversible_arcs(parents: Parents, rules: Rules) -> list[tuple[int, int]]:
    """The (parent, child) pairs left open by colliders, the rules, and Meek's first three."""
    fixed: list[set[int]] = [set() for _ in parents]  # the parents whose arcs cannot turn

    def are_apart(one: int, other: int) -> bool:
        return one != other and one not in parents[other] and other not in parents[one]

    def is_fixed(parent: int, child: int) -> bool:
        return (
            rules.required[child, parent]
            or rules.forbidden[parent, child]
            or any(are_apart(parent, other) for other in parents[child])
            or any(are_apart(above, child) for above in fixed[parent])
            or any(parent in fixed[between] for between in fixed[child])
            or any(
                are_apart(*pair) and not {*pair} <= {*parents[parent]}
                for pair in itertools.combinations(fixed[child], 2)
            )
        )

    arcs = [(parent, child) for child in parents_first(parents) for parent in parents[child]]
    while newly := [arc for arc in arcs if is_fixed(*arc)]:
        for parent, child in newly:
            fixed[child].add(parent)
        arcs = [(parent, child) for parent, child in arcs if parent not in fixed[child]]
    return arcs
