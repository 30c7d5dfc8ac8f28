"""From a problem to a plan: shrink it, find a tree, and slice that until it fits in memory."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from posteriori.arrays import Ints
from posteriori.engine import jit
from posteriori.engine.limits import Limits
from posteriori.engine.planning import search
from posteriori.engine.planning.fitting import fitted
from posteriori.engine.planning.plans import WAYS_OUT, Plan
from posteriori.engine.planning.pruning import consistent, with_vectors
from posteriori.engine.planning.search import Candidate, cheapest, greedy, improved
from posteriori.engine.planning.tree import HOPELESS, STEP_SECONDS
from posteriori.engine.problem import Problem
from posteriori.errors import TooLarge

COMPILE_ABOVE_SECONDS = 0.5
COMPILE_ABOVE_TABLES = 5000

WORTH_IT = 2
"""A way to shrink the work is tried once the work is this many times its own cost."""

_HOPELESS_EXCESS = 300  # a search gains up to about 30 times on the greedy orders
_FAR_EXCESS = 30
_SHORT_SECONDS, _LONG_SECONDS = 1.0, 30.0
_PLAN_SECONDS = 100e-6  # the least that planning and running a question takes
_SCAN_SECONDS = 1e-9  # to look for zeros, for each table entry


class Start(NamedTuple):
    """Tables to multiply, and a first tree for them, unless no order was found."""

    tables: Ints
    best: Candidate | None
    is_own: bool = True  # not the tree that was prepared for any findings

    @classmethod
    def of(cls, problem: Problem, tables: Ints) -> "Start":
        if len(tables) > COMPILE_ABOVE_TABLES:
            jit.activate()
        return cls(tables, _greedy(problem, tables))

    @property
    def seconds(self) -> float:
        """About how long the question takes from here, with any search that pays."""
        if not self.best:
            return math.inf
        cost = self.best.cost
        replanned = 2 * overhead(cost.steps) + cost.arithmetic_seconds / 3
        return overhead(0) + cost.steps * STEP_SECONDS + min(cost.arithmetic_seconds, replanned)


def overhead(tables: int) -> float:
    """The seconds that a planned question about so many tables takes, arithmetic aside."""
    return _PLAN_SECONDS + tables * search.GREEDY_SECONDS


def make_plan(problem: Problem, start: Start, limits: Limits, repeatable: bool = False) -> Plan:
    """A plan from this start. It may break the limits: `check_work` says so.

    A `repeatable` plan is the same whatever has been compiled so far.
    """
    tables, best = start.tables, start.best
    if best and best.cost.arithmetic_seconds < WORTH_IT * search.GREEDY_SECONDS * len(tables):
        return fitted(Plan(problem, *best), limits)
    with_zeros = tables[problem.product.has_zeros[tables]]
    if not best or best.cost.seconds > COMPILE_ABOVE_SECONDS / 10:
        best = cheapest([best, _greedy(problem, tables, range(start.is_own, 4))])
    if len(with_zeros) and (not best or _is_hopeless(best, limits)):
        problem, best = _narrowed(problem, tables, with_zeros, best)
        with_zeros = with_zeros[:0]  # they have done what they can
    if not best:
        needs = f"a table with more than {HOPELESS:.0e} entries"
        raise TooLarge(f"The exact answer needs {needs}. {WAYS_OUT}")
    if _is_hopeless(best, limits):
        return Plan(problem, *best)
    if best.cost.seconds > COMPILE_ABOVE_SECONDS:
        jit.activate()
    elif repeatable or not jit.active:
        return fitted(Plan(problem, *best), limits)

    scan_seconds = _SCAN_SECONDS * len(problem.factors.values) + overhead(len(tables)) / 2
    if len(with_zeros) and best.cost.arithmetic_seconds > WORTH_IT * scan_seconds:
        problem, narrower = _narrowed(problem, tables, with_zeros, best)
        best = narrower or best
    elif not start.is_own:
        best = cheapest([best, _greedy(problem, tables)]) or best
    with limits.busy(best.cost.seconds):
        best = improved(problem.factors, problem.domain.sizes, best, 1, _SHORT_SECONDS)
        # Work far past the limit gets only the short search, so that a refusal comes at once.
        if best.cost.seconds > 10 * _SHORT_SECONDS and _excess(best, limits) < _FAR_EXCESS:
            best = improved(problem.factors, problem.domain.sizes, best, 1, _LONG_SECONDS)
        return fitted(Plan(problem, *best), limits)


def _greedy(problem: Problem, tables: Ints, trials: Sequence[int] = (0,)) -> Candidate | None:
    factors, sizes = problem.factors, problem.domain.sizes
    inputs = with_vectors(factors, tables, sizes, problem.weighted)
    return cheapest([greedy(factors, inputs, sizes, trial) for trial in trials])


def _narrowed(
    problem: Problem, tables: Ints, with_zeros: Ints, best: Candidate | None
) -> tuple[Problem, Candidate | None]:
    """The problem without the states that zeros rule out, and the better tree for what is left."""
    problem = problem._replace(domain=consistent(problem.factors, with_zeros, problem.domain))
    return problem, cheapest(
        [best and Candidate.of(best.tree, problem.domain.sizes), _greedy(problem, tables)]
    )


def _is_hopeless(found: Candidate, limits: Limits) -> bool:
    return _excess(found, limits) > _HOPELESS_EXCESS


def _excess(found: Candidate, limits: Limits) -> float:
    return limits.excess(found.cost.products, found.cost.seconds)
