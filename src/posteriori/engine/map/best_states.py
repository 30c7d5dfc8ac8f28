"""The best joint states of chosen variables, with the others summed out: a best-first search.

A region is a set of allowed slots. Examining one gives a candidate with its exact weight, and for
each slot a bound on the states that hold it. What is left of the region splits into parts, one for
each variable that can be the first to differ from the candidate (Lawler, 1972), and a part is
examined only if its bound can still matter.
"""

import heapq
import itertools
import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from posteriori.arrays import Flags, Floats, Ints
from posteriori.engine.costs import CELL_SECONDS, REGION_SECONDS
from posteriori.engine.dense.contraction import Question
from posteriori.engine.factors import Evidence
from posteriori.engine.limits import Limits
from posteriori.engine.map.cluster_passes import Sweep, most_restrictions
from posteriori.engine.map.clusters import Clusters
from posteriori.engine.solver import TIE, Solver
from posteriori.errors import TooLarge

MOST_TABULATED = 64
"""So few joint states are read from their table, with no search."""

CLUSTER_CELLS = 256

_SEARCH_ABOVE_SECONDS = 0.02  # of one sweep, as there will be many
_FIRST_BATCH = 8
_TILTS = -50.0, 0.5  # logs: against unusual slots, and for them
_MOST_AXES = 32  # variables with one state add axes to a table, but no entries


class Best(NamedTuple):
    """The best first. There are none if the findings are impossible."""

    slots: list[Ints]  # for each joint state, the slot of each chosen variable
    log_weights: list[float]
    tied: bool  # whether a state that is left out weighs as much as the last


class _Examined(NamedTuple):
    slots: Ints
    log_weight: float
    bounds: Floats  # by slot
    usual: Floats  # by slot: the larger, the more of the weight lies there


def best_states(
    solver: Solver, evidence: Evidence, variables: Ints, settled: Flags, k: int, limits: Limits
) -> Best:
    """`settled` flags the variables that have one state left once the chosen ones have theirs."""
    if np.count_nonzero(settled) == len(settled):
        if k == 1:  # the max-marginals show a tie with no search
            log_weight, slots, bounds = solver.best(evidence, limits)
            if log_weight == -math.inf:
                return Best([], [], False)
            tied = bool(np.count_nonzero(bounds >= log_weight - TIE) > len(slots))
            return Best([slots[variables]], [log_weight], tied)
        return _Search(_Maxima(solver, evidence, variables, limits), k).run()
    joint_states = math.prod(solver.factors.sizes[variables].tolist())
    if joint_states <= MOST_TABULATED and len(variables) <= _MOST_AXES:
        return _tabulated(solver, evidence, variables, k, limits)
    return _Search(_Bounds(solver, evidence, variables, limits), k).run()


def _tabulated(solver: Solver, evidence: Evidence, variables: Ints, k: int, limits: Limits) -> Best:
    log_weight, table = solver.joint(evidence, variables.tolist(), limits, logs=True)
    if log_weight == -math.inf:
        return Best([], [], False)
    slots = np.argwhere(table > -math.inf) + solver.product.first_slots[variables]
    weights = (table[table > -math.inf] + log_weight).tolist()
    return _best_of([*zip(weights, slots, strict=True)], k)


def _best_of(found: list[tuple[float, Ints]], k: int) -> Best:
    """Tied states stay in the order in which they were found."""
    weights = sorted((weight for weight, _ in found), reverse=True)
    ranked = sorted(found, key=lambda pair: _shortfall(pair[0], weights[0]))
    tied = len(found) > k and weights[k] >= weights[k - 1] - TIE
    return Best([slots for _, slots in ranked[:k]], weights[:k], tied)


def _shortfall(log_weights: Any, reference: float) -> Any:
    """A key that sorts the heaviest first, and is too coarse for rounding to order ties."""
    return np.rint((reference - log_weights) / TIE)


class _Maxima:
    """With nothing to sum, the engine's max-marginals are the bounds, and they are exact."""

    batch_size = 1

    def __init__(self, solver: Solver, evidence: Evidence, variables: Ints, limits: Limits) -> None:
        self.solver, self.variables, self.limits = solver, variables, limits
        self._evidence = evidence

    def examine(self, regions: Flags) -> list[_Examined]:
        product, evidence = self.solver.product, self._evidence
        if np.count_nonzero(regions) < regions.size:
            logs, start = np.where(regions[0], 0, -math.inf), self.solver.factors.value_start
            narrowed = np.unique(product.owner[~regions[0]]).tolist()
            soft = {v: logs[start[v] : start[v + 1]] for v in narrowed}
            evidence = product.both(evidence, Evidence(soft=soft))
        log_weight, slots, bounds = self.solver.best(evidence, self.limits)
        if log_weight == -math.inf:
            return []
        return [_Examined(slots[self.variables], log_weight, bounds, np.zeros(len(bounds)))]

    def cost(self) -> tuple[float, float]:
        """The products and the seconds that a region takes, at most."""
        question = Question(self.solver.product.variables)
        plan = self.solver.plan(self._evidence, question, self.limits)
        return plan.products, 4 * plan.seconds

    def caps(self) -> Floats:
        return np.full(self.solver.factors.slots, math.inf)


class _Bounds:
    """Sums taken after a max give upper bounds. A second sweep scores each candidate."""

    def __init__(self, solver: Solver, evidence: Evidence, variables: Ints, limits: Limits) -> None:
        self.solver, self.variables, self.limits = solver, variables, limits
        question, unsliced = Question(variables), replace(limits, memory=math.inf, executor=None)
        plan = solver.plan(evidence, question, unsliced)
        if plan.products * CELL_SECONDS > _SEARCH_ABOVE_SECONDS:
            plan = solver.plan(evidence, question, unsliced, thorough=True)
        _check_work(limits, plan.products, plan.products * CELL_SECONDS)
        chosen = np.isin(solver.product.variables, variables)
        self._tree = Clusters(plan, chosen, CLUSTER_CELLS, limits)
        self._fixed = plan.problem.fixed_slots()
        self._free = variables[plan.problem.domain.sizes[variables] > 1]
        everything = np.ones((1, solver.factors.slots), dtype=bool)
        self._usual = Sweep(self._tree, everything, np.logaddexp).by_slot()[0]
        self.batch_size = 1 if limits.memory else most_restrictions(self._tree)

    def examine(self, regions: Flags) -> list[_Examined]:
        sweep = Sweep(self._tree, regions, np.maximum)
        slots, bounds = sweep.traced(), sweep.by_slot()
        # Each variable bounds the whole region as seen from its own cluster. Keep the tightest.
        by_variable = np.maximum.reduceat(bounds, self.solver.product.first_slots, axis=1)
        tightest = by_variable[:, self._free].min(axis=1, initial=math.inf, keepdims=True)
        bounds = np.minimum(bounds, tightest)
        slots[:, self.solver.product.owner[self._fixed]] = self._fixed
        slots = slots[:, self.variables]
        candidates = np.zeros_like(regions)
        np.put_along_axis(candidates, slots, True, axis=1)
        scores = Sweep(self._tree, candidates & regions, np.maximum).log_weights.tolist()
        return [_Examined(*own, self._usual) for own in zip(slots, scores, bounds, strict=True)]

    def cost(self) -> tuple[float, float]:
        return 3 * self._tree.cells, 3 * self._tree.cells * CELL_SECONDS

    def caps(self) -> Floats:
        """For each variable's most usual slot, a bound on the states that lack it.

        A sweep's bound mixes states with one unusual slot and states with more, and so cannot
        dismiss a thousand equal causes. A tilt against such slots bounds the first kind tightly,
        and a tilt for them the second.
        """
        product = self.solver.product
        usual = np.lexsort((-self._usual, product.owner))[product.first_slots]
        is_unusual, caps = np.ones((1, len(self._usual)), bool), np.full(len(self._usual), math.inf)
        is_unusual[:, usual] = False
        [one], [more] = (
            Sweep(self._tree, np.ones_like(is_unusual), np.maximum, tilt * is_unusual).by_slot()
            - least * tilt
            for least, tilt in enumerate(_TILTS, 1)
        )
        bounds = np.where(is_unusual[0], np.maximum(one, more), -math.inf)
        caps[usual] = np.maximum.reduceat(bounds, product.first_slots)
        return caps


class _Remainder(NamedTuple):
    """A region less its candidate. Part i is the first to differ from it at `slots[i]`."""

    region: Flags
    slots: Ints
    parts: Ints  # the most promising first
    bounds: Floats  # in that order


class _Search:
    def __init__(self, examiner: _Maxima | _Bounds, k: int) -> None:
        self._examiner, self._k, self._product = examiner, k, examiner.solver.product
        self._found: list[tuple[float, Ints]] = []
        self._leading: list[float] = []  # a heap of the k + 1 best weights
        self._parts: list[tuple[float, int, _Remainder, int]] = []  # a heap, the best bound first
        self._ticket = itertools.count()
        self._caps: Floats | None = None  # worth their sweeps only in a long search

    def run(self) -> Best:
        examiner, examined, cost = self._examiner, 0, None
        regions = [np.ones(examiner.solver.factors.slots, dtype=bool)]
        while True:
            results = examiner.examine(np.array(regions))
            for region, result in zip(regions, results, strict=False):
                self._enter(region, result)
            examined += len(regions)
            if examined > 2 * _FIRST_BATCH and self._caps is None:
                self._caps = examiner.caps()
            regions = self._next_regions(min(examiner.batch_size, max(examined, _FIRST_BATCH)))
            if not regions:
                return _best_of(self._found, self._k)
            done, limits = examined + len(regions), examiner.limits
            # A few runs of a model that has a circuit are far within the default limit on work.
            if done > _FIRST_BATCH or not (limits.are_default and examiner.solver.has_circuit):
                products, seconds = cost = cost or examiner.cost()
                _check_work(limits, done * products, done * (seconds + REGION_SECONDS))
            limits.check_memory(done * (len(regions[0]) * 16.0 + 600), "The search")

    def _floor(self) -> float:
        """What a state must outweigh to change the answer: to be among the k, or a first tie."""
        if len(self._leading) < self._k:
            return -math.inf
        if len(self._leading) == self._k:
            return self._leading[0] - TIE
        last = min(self._leading[1:3])
        return last + TIE if self._leading[0] >= last - TIE else last - TIE

    def _enter(self, region: Flags, result: _Examined) -> None:
        if result.log_weight == -math.inf:
            return
        self._found.append((result.log_weight, result.slots))
        push = heapq.heappush if len(self._leading) <= self._k else heapq.heappushpop
        push(self._leading, result.log_weight)
        floor, variables = self._floor(), self._examiner.variables
        if not len(variables):
            return
        others = result.bounds.copy()
        others[result.slots] = -math.inf
        bounds = np.maximum.reduceat(others, self._product.first_slots)[variables]
        if bounds.item(bounds.argmax()) > floor:
            # Unusual states come last: rivals replace them, so few parts should have to keep them.
            shortfalls = _shortfall(bounds, self._found[0][0])
            order = np.lexsort((shortfalls, -result.usual[result.slots]))
            order = order[bounds[order] > floor]
            parts = np.argsort(shortfalls[order], kind="stable")
            others[result.slots] = math.inf
            is_chosen = np.isin(self._product.owner, variables)
            worthwhile = region & ((others > floor) | ~is_chosen)
            self._queue(_Remainder(worthwhile, result.slots[order], parts, bounds[order[parts]]), 0)

    def _queue(self, remainder: _Remainder, rank: int) -> None:
        if rank < len(remainder.bounds):
            key = _shortfall(remainder.bounds.item(rank), self._found[0][0]), next(self._ticket)
            heapq.heappush(self._parts, (*key, remainder, rank))

    def _next_regions(self, count: int) -> list[Flags]:
        regions: list[Flags] = []
        floor, owner = self._floor(), self._product.owner
        while self._parts and len(regions) < count:
            _, _, remainder, rank = heapq.heappop(self._parts)
            if remainder.bounds[rank] <= floor:  # which only rises
                continue
            self._queue(remainder, rank + 1)
            part = remainder.parts[rank]
            if self._caps is not None and self._caps[remainder.slots[part]] <= floor:
                continue
            same = remainder.slots[:part]
            held = np.zeros(len(self._product.variables), dtype=bool)
            held[owner[same]] = True
            region = remainder.region & ~held[owner]
            region[same], region[remainder.slots[part]] = True, False
            regions.append(region)
        return regions


def _check_work(limits: Limits, products: float, seconds: float) -> None:
    if limits.excess(products, seconds) > 1:
        raise TooLarge(
            f"The search for the best explanations needs more than the work limit of "
            f"{limits.work_text}. Ask for fewer explanations or variables, enter more findings, "
            "or raise work_limit."
        )
