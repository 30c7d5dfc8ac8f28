"""What is worked out once for a model that is asked many questions.

Each part is made on first use, and depends on the model alone.
"""

import math
from functools import cached_property

import numpy as np

from posteriori.engine import jit
from posteriori.engine.costs import UNROLL_SECONDS
from posteriori.engine.factors import Domain, Factors
from posteriori.engine.jit_policy import Usage
from posteriori.engine.limits import Limits
from posteriori.engine.planning.annealing import sweep_seconds
from posteriori.engine.planning.planner import HOPELESS_EXCESS, Start
from posteriori.engine.planning.pruning import consistent
from posteriori.engine.planning.search import Candidate, annealed, greedy, improved
from posteriori.engine.problem import Problem, Product
from posteriori.engine.sparse.runner import Runner
from posteriori.engine.sparse.unrolling import unroll

MOST_PRODUCTS = 2**22
"""The longest circuit. Beyond it, planning each question for its own findings is quicker."""

_MOST_PLAIN_PRODUCTS = 20_000
_EXPECTED_RUNS = 10_000
_SEARCH_SECONDS, _TRIAL_SECONDS = 0.4, 1.0
_MOST_TRIALS, _SWEEPS = 48, 30


class Preparation:
    """The shared tree, which holds every factor and so serves any findings, and its circuits."""

    def __init__(self, factors: Factors) -> None:
        self.factors, self.usage = factors, Usage()
        self.is_ready = False

    @cached_property
    def product(self) -> Product:
        return Product(self.factors)

    @cached_property
    def _greedy(self) -> Candidate | None:
        return greedy(self.factors, np.arange(len(self.product.has_zeros)), self.factors.sizes)

    @property
    def is_long(self) -> bool:
        """Whether preparing would take longer in plain Python than compiling for it does."""
        return not self._greedy or self._greedy.cost.products > _MOST_PLAIN_PRODUCTS

    @cached_property
    def _domain(self) -> Domain:
        return consistent(self.factors, np.flatnonzero(self.product.has_zeros), self.product.whole)

    @cached_property
    def tree(self) -> Candidate | None:
        jit.activate()
        if not self._greedy:
            return None
        sizes = self._domain.sizes
        first = Candidate.of(self._greedy.tree, sizes)
        return improved(self.factors, sizes, first, _EXPECTED_RUNS, _SEARCH_SECONDS)

    @cached_property
    def needs(self) -> tuple[float, float]:
        """The products and bytes of limits under which `start` serves any findings."""
        if not (self._greedy and self.tree):
            return math.inf, math.inf
        cost = self.tree.cost
        return max(cost.products, self._greedy.cost.products / HOPELESS_EXCESS), cost.bytes

    def start(self, problem: Problem, limits: Limits) -> Start | None:
        """The shared tree for these findings, if it fits the limits as it stands."""
        if not self._greedy or not limits.allows(self._greedy.cost.products / HOPELESS_EXCESS, 0):
            return None  # with no search, so that a refusal comes at once
        assert self.tree
        if np.count_nonzero(is_narrower := self._domain.sizes < problem.domain.sizes):
            sizes = np.minimum(self._domain.sizes, problem.domain.sizes)
            by_slot = is_narrower[self.product.owner]
            states = np.where(by_slot, self._domain.states, problem.domain.states)
            problem = problem._replace(domain=Domain(sizes, states))
        best = Candidate.of(self.tree.tree, problem.domain.sizes)
        start = Start(problem, self.product.tables, best, is_shared=True)
        return start if start.fits(limits) else None

    @cached_property
    def merged(self) -> tuple[Candidate, Runner] | None:
        """The shortest circuit found, with one cell for equal table entries, and its tree.

        Zeros and repeated entries favour other trees than dense tables do, so try several.
        """
        start = shortest = self.tree
        best = start and unroll(self.product, start, MOST_PRODUCTS, True, self._domain)
        if not (start and shortest and best):
            return None
        factors, sizes, inputs = self.factors, self._domain.sizes, start.tree.inputs
        each = start.cost.products * UNROLL_SECONDS + _SWEEPS * sweep_seconds(start.tree)
        is_sparse = best.products < 0.9 * start.cost.products
        for trial in range(min(int(_TRIAL_SECONDS / each), _MOST_TRIALS if is_sparse else 4)):
            fresh = greedy(factors, inputs, sizes, trial + 4) if trial % 3 == 2 else None
            candidate = annealed(fresh or shortest, sizes, _SWEEPS, trial, entry_cost=1.0)
            # Sums that turn out never to count are listed too, so leave room for them.
            room = min(2 * best.products, MOST_PRODUCTS)
            circuit = unroll(self.product, candidate, room, True, self._domain)
            if circuit and circuit.products < best.products:
                best, shortest = circuit, candidate
        return shortest, Runner(best)

    @cached_property
    def unmerged(self) -> Runner | None:
        """A circuit with a cell of its own for each table entry that is not zero."""
        found = self.merged
        circuit = found and unroll(self.product, found[0], MOST_PRODUCTS, False, self._domain)
        return Runner(circuit) if circuit else None
