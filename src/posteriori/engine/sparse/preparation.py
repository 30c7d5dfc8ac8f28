"""What is worked out once for a model that is asked many questions.

Each part is made on first use, and depends on the model alone.
"""

import math
from functools import cached_property

import numpy as np

from posteriori.engine import jit
from posteriori.engine.factors import Domain, Factors
from posteriori.engine.jit_policy import Usage
from posteriori.engine.limits import Limits
from posteriori.engine.planning.planner import HOPELESS_EXCESS, Start
from posteriori.engine.planning.pruning import consistent
from posteriori.engine.planning.search import Candidate, greedy, improved
from posteriori.engine.problem import Problem, Product
from posteriori.engine.sparse.circuit import Circuit
from posteriori.engine.sparse.runner import Runner
from posteriori.engine.sparse.shortening import shortest
from posteriori.engine.sparse.unrolling import unroll

MOST_PRODUCTS = 2**22
"""The longest circuit. Beyond it, planning each question for its own findings is quicker."""

_MOST_PLAIN_PRODUCTS = 20_000
_EXPECTED_RUNS = 10_000
_SEARCH_SECONDS = 0.4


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
        """The shortest circuit found, with one cell for equal table entries, and its tree."""

        def unrolled(candidate: Candidate, most: int) -> Circuit | None:
            return unroll(self.product, candidate, most, True, self._domain)

        found = self.tree and shortest(
            self.factors, self._domain.sizes, self.tree, unrolled, MOST_PRODUCTS, math.inf
        )
        return (found[0], Runner(found[1])) if found else None

    @cached_property
    def unmerged(self) -> Runner | None:
        """A circuit with a cell of its own for each table entry that is not zero."""
        found = self.merged
        circuit = found and unroll(self.product, found[0], MOST_PRODUCTS, False, self._domain)
        return Runner(circuit) if circuit else None
