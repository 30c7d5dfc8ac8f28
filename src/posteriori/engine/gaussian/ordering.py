"""An elimination order for the numbers, and the pattern of the triangular factor that it gives.

One order serves any findings, since an observed number only leaves its column empty.
"""

from collections.abc import Mapping, Sequence

from posteriori.errors import TooLarge

MOST_ENTRIES = 2**22
"""Of the triangular factor: some 2,900 numbers that all bear on each other directly."""


def factor_rows(families: Mapping[int, Sequence[int]]) -> dict[int, list[int]]:
    """In the order of elimination, each number's row: itself, then the later ones that it meets.

    Each round takes numbers of low degree that are not neighbours. That halves a chain, so the
    elimination tree is shallow, and each equation and each variance costs one short path up it.
    """
    _refuse_past(max(map(len, families.values())) ** 2 // 2)
    neighbours = {number: {number} for number in families}
    for family in families.values():
        for number in family:
            neighbours[number].update(family)
    rows, entries = {}, 0
    while neighbours:
        by_degree = sorted(neighbours, key=lambda number: len(neighbours[number]))
        is_clique, touched = len(neighbours[by_degree[0]]) == len(neighbours), set[int]()
        for number in by_degree[: len(by_degree) // 2 + 1]:
            if number in touched and not is_clique:
                continue
            row = rows[number] = neighbours.pop(number)
            _refuse_past(entries := entries + len(row))
            touched |= row
            for other in row - {number}:
                if not is_clique:
                    neighbours[other] |= row
                neighbours[other].remove(number)
    ranks = {number: rank for rank, number in enumerate(rows)}
    return {number: sorted(row, key=ranks.__getitem__) for number, row in rows.items()}


def _refuse_past(entries: int) -> None:
    if entries > MOST_ENTRIES:
        raise TooLarge(
            f"The numbers are so densely linked that solving for them needs over {MOST_ENTRIES:,} "
            "coefficients, which is the limit. Split each long sum into partial sums."
        )
