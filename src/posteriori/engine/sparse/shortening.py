"""The search for a short circuit: zeros and equal entries favour other trees than dense tables."""

from collections.abc import Callable

from posteriori.arrays import Ints
from posteriori.engine.costs import UNROLL_SECONDS
from posteriori.engine.factors import Factors
from posteriori.engine.planning.annealing import sweep_seconds
from posteriori.engine.planning.search import Candidate, annealed, greedy
from posteriori.engine.sparse.circuit import Circuit

_MOST_SECONDS = 1.0
_MOST_TRIALS, _DENSE_TRIALS, _SWEEPS = 48, 4, 100


def shortest(
    factors: Factors,
    sizes: Ints,
    start: Candidate,
    unrolled: Callable[[Candidate, int], Circuit | None],
    most_products: int,
    seconds_per_product: float,
) -> tuple[Candidate, Circuit] | None:
    """The best of several trees, with its circuit. None if that of `start` is too long.

    The search may take so many seconds for each product of that first circuit.
    """
    tree, best = start, unrolled(start, most_products)
    if not best:
        return None
    seconds = min(seconds_per_product * best.products, _MOST_SECONDS)
    each = start.cost.products * UNROLL_SECONDS + _SWEEPS * sweep_seconds(start.tree)
    is_sparse = best.products < 0.9 * start.cost.products
    for trial in range(min(int(seconds / each), _MOST_TRIALS if is_sparse else _DENSE_TRIALS)):
        fresh = greedy(factors, start.tree.inputs, sizes, trial + 4) if trial % 3 == 2 else None
        candidate = annealed(fresh or tree, sizes, _SWEEPS, trial, entry_cost=1.0)
        # Sums that turn out never to count are listed too, so leave room for them.
        circuit = unrolled(candidate, min(2 * best.products, most_products))
        if circuit and circuit.products < best.products:
            tree, best = candidate, circuit
    return tree, best
