"""What is worked out once for a model that is asked many questions."""

from functools import cached_property

import numpy as np

from posteriori.arrays import Ints
from posteriori.engine import jit
from posteriori.engine.dense.arithmetic import HIGHEST, LOWEST
from posteriori.engine.factors import Evidence
from posteriori.engine.planning.annealing import sweep_seconds
from posteriori.engine.planning.planner import Start, overhead
from posteriori.engine.planning.pruning import consistent
from posteriori.engine.planning.search import Candidate, annealed, greedy, improved
from posteriori.engine.planning.tree import STEP_SECONDS
from posteriori.engine.problem import Problem, Product
from posteriori.engine.sparse.circuit import Circuit
from posteriori.engine.sparse.unrolling import Sums, unroll

MOST_PRODUCTS = 2**22
"""The longest circuit. Beyond it, planning each question for its own findings is quicker."""

_MOST_DENSE_PRODUCTS = 2**26
_MOST_ENTRIES = 2**24
_EXPECTED_RUNS = 10_000
_SEARCH_SECONDS, _TRIAL_SECONDS = 0.4, 1.0
_MOST_TRIALS, _SWEEPS = 48, 30
_UNROLL_SECONDS = 8e-9  # for each product, zeros included


class Preparation:
    """One tree that holds every finding vector and so serves any findings, and its circuits."""

    def __init__(self, product: Product) -> None:
        jit.activate()
        self.product = product
        factors, sizes = product.factors, product.factors.sizes
        inputs = np.arange(len(sizes) + factors.tables)
        first = greedy(factors, inputs, sizes)
        self.best = first and improved(factors, sizes, first, _EXPECTED_RUNS, _SEARCH_SECONDS)
        self.circuit: Circuit | None = None
        self._domain = consistent(factors, inputs[product.has_zeros], product.whole)
        positive = factors.values[factors.values > 0]
        if self.best and positive.min() >= LOWEST and positive.max() <= HIGHEST:
            self._find_short_circuit(Candidate.of(self.best.tree, self._domain.sizes))

    @cached_property
    def entry_circuit(self) -> Circuit | None:
        """A circuit with a cell of its own for each table entry that is not zero."""
        sums = self.circuit and self._unrolled(self._shortest, merge=False)
        return Circuit(self.product, sums) if sums else None

    def start(self, problem: Problem, tables: Ints) -> Start:
        """The prepared tree, which has every table, or a quick one for these if that is cheaper."""
        if not self.best:
            return Start.of(problem, tables)
        own = Start.of(problem, tables) if len(tables) < problem.factors.tables else None
        if own and own.best and own.best.cost.seconds < self.best.cost.steps * STEP_SECONDS:
            return own
        known = Candidate.of(self.best.tree, problem.domain.sizes)
        if own and own.best and own.best.cost.seconds < known.cost.seconds:
            return own
        return Start(tables, known, is_own=False)

    def is_quicker(self, circuit: Circuit, evidence: Evidence) -> bool:
        """Whether the circuit beats a plan over every table that is made for these findings."""
        if circuit.seconds < overhead(self.product.factors.tables):
            return True
        start = self.start(self.product.given(evidence), self.product.tables)
        return circuit.seconds < start.seconds

    def _find_short_circuit(self, start: Candidate) -> None:
        """Zeros and repeated entries favour other trees than dense tables do, so try several."""
        best, self._shortest = self._unrolled(start, merge=True), start
        if not best:
            return
        factors, sizes, inputs = self.product.factors, self._domain.sizes, start.tree.inputs
        each = start.cost.products * _UNROLL_SECONDS + _SWEEPS * sweep_seconds(start.tree)
        is_sparse = best.products < 0.9 * start.cost.products
        for trial in range(min(int(_TRIAL_SECONDS / each), _MOST_TRIALS if is_sparse else 4)):
            fresh = greedy(factors, inputs, sizes, trial + 4) if trial % 3 == 2 else None
            candidate = annealed(fresh or self._shortest, sizes, _SWEEPS, trial, entry_cost=1.0)
            sums = self._unrolled(candidate, merge=True, most=best.products)
            if sums and sums.products < best.products:
                best, self._shortest = sums, candidate
        self.circuit = Circuit(self.product, best)

    def _unrolled(self, found: Candidate, merge: bool, most: int = MOST_PRODUCTS) -> Sums | None:
        if found.cost.entries > _MOST_ENTRIES or found.cost.products > _MOST_DENSE_PRODUCTS:
            return None
        # Sums that turn out never to count are listed too, so leave room for them.
        room = int(min(found.cost.products, MOST_PRODUCTS, 2 * most))
        return unroll(self.product, found.tree, room, merge, self._domain)
