"""From a problem to a plan: shrink it, find a tree, and slice that until it fits in memory."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from posteriori.arrays import Ints
from posteriori.engine.costs import GREEDY_SECONDS, SCAN_SECONDS, STEP_SECONDS, overhead
from posteriori.engine.jit import activate
from posteriori.engine.limits import Limits
from posteriori.engine.planning.fitting import fitted
from posteriori.engine.planning.plans import WAYS_OUT, ContractionPlan
from posteriori.engine.planning.pruning import consistent, with_findings
from posteriori.engine.planning.search import Candidate, cheapest, greedy, improved
from posteriori.engine.planning.tree import HOPELESS
from posteriori.engine.problem import Problem
from posteriori.errors import TooLarge

SEARCH_ABOVE_SECONDS = 0.5
"""The search needs the compiler, so a shorter run does not repay it in a fresh process."""

WORTH_IT = 2
"""A way to shrink the work is tried once the work is this many times its own cost."""

HOPELESS_EXCESS = 300
"""So many times past the limit, there is no search: it gains up to about 30 times."""

_FAR_EXCESS = 30
_SHORT_SECONDS, _LONG_SECONDS = 1.0, 30.0


class Start(NamedTuple):
    """Tables to multiply, and a first tree for them, unless no elimination order was found."""

    problem: Problem
    tables: Ints
    best: Candidate | None
    is_shared: bool = False  # the tree that was prepared for any findings

    @classmethod
    def of(cls, problem: Problem, tables: Ints) -> "Start":
        return cls(problem, tables, _greedy(problem, tables))

    @property
    def seconds(self) -> float:
        """About how long the question takes from here, with any search that pays."""
        if not self.best:
            return math.inf
        cost = self.best.cost
        replanned = 2 * overhead(cost.steps) + cost.arithmetic_seconds / 3
        return overhead(0) + cost.steps * STEP_SECONDS + min(cost.arithmetic_seconds, replanned)

    def fits(self, limits: Limits) -> bool:
        """Whether the tree is within explicit limits as it stands, and far within the default."""
        if not self.best or self.best.cost.seconds > _LONG_SECONDS:
            return False
        return limits.are_default or limits.allows(self.best.cost.products, self.best.cost.bytes)


def make_plan(start: Start, limits: Limits, thorough: bool = False) -> ContractionPlan:
    """A plan from this start. It may break the limits: `check_work` says so.

    A better tree is searched for if the run is long or past the limits, or the plan is `thorough`.
    """
    problem, tables, best, is_shared = start
    if best and best.cost.arithmetic_seconds < WORTH_IT * GREEDY_SECONDS * len(tables):
        return fitted(ContractionPlan(problem, *best), limits)
    with_zeros = tables[problem.product.has_zeros[tables]]
    if not best or best.cost.seconds > SEARCH_ABOVE_SECONDS / 10:
        thorough = thorough or not (limits.are_default or start.fits(limits))
        best = cheapest([best, _greedy(problem, tables, range(not is_shared, 4))])
    if len(with_zeros) and (not best or _excess(best, limits) > HOPELESS_EXCESS):
        problem, best = _narrowed(problem, tables, with_zeros, best)
        with_zeros = with_zeros[:0]  # they have done what they can
    if not best:
        needs = f"a table with more than {HOPELESS:.0e} entries"
        raise TooLarge(f"The exact answer needs {needs}. {WAYS_OUT}")
    excess = _excess(best, limits)
    is_worth_a_search = thorough or best.cost.seconds > SEARCH_ABOVE_SECONDS or excess > 1
    if excess > HOPELESS_EXCESS or not is_worth_a_search:
        return fitted(ContractionPlan(problem, *best), limits)

    activate()
    scan_seconds = SCAN_SECONDS * len(problem.factors.values) + overhead(len(tables)) / 2
    if len(with_zeros) and best.cost.arithmetic_seconds > WORTH_IT * scan_seconds:
        problem, narrower = _narrowed(problem, tables, with_zeros, best)
        best = narrower or best
    elif is_shared:
        best = cheapest([best, _greedy(problem, tables)]) or best
    with limits.busy(best.cost.seconds):
        best = improved(problem.factors, problem.domain.sizes, best, 1, _SHORT_SECONDS)
        # Work far past the limit gets only the short search, so that a refusal comes at once.
        if best.cost.seconds > 10 * _SHORT_SECONDS and _excess(best, limits) < _FAR_EXCESS:
            best = improved(problem.factors, problem.domain.sizes, best, 1, _LONG_SECONDS)
        return fitted(ContractionPlan(problem, *best), limits)


def _greedy(problem: Problem, tables: Ints, trials: Sequence[int] = (0,)) -> Candidate | None:
    factors, sizes = problem.factors, problem.domain.sizes
    inputs = with_findings(factors, tables, sizes, problem.weighted)
    found = [greedy(factors, inputs, sizes, trial) for trial in trials]
    return cheapest(found) if found[1:] else found[0]


def _narrowed(
    problem: Problem, tables: Ints, with_zeros: Ints, best: Candidate | None
) -> tuple[Problem, Candidate | None]:
    """The problem without the states that zeros rule out, and the better tree for what is left."""
    problem = problem._replace(domain=consistent(problem.factors, with_zeros, problem.domain))
    known = best and Candidate.of(best.tree, problem.domain.sizes)
    return problem, cheapest([known, _greedy(problem, tables)])


def _excess(found: Candidate, limits: Limits) -> float:
    return limits.excess(found.cost.products, found.cost.seconds)
