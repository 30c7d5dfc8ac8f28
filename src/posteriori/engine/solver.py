"""The engine's front: chooses how to answer each question about one product of tables.

A question has one plan, which depends on nothing but the model, the findings and the limits. It
decides refusals, draws and ties. A process that has compiled or prepared may take a shortcut: a
circuit, the shared tree, or a more thorough search. It does so only where that plan cannot be
refused, and where the answer is the same but for rounding.
"""

import math
import time
from collections.abc import Mapping, Sequence
from functools import cache, cached_property

import numpy as np

from posteriori.arrays import Flags, Floats, Ints
from posteriori.engine import jit, jit_policy
from posteriori.engine.costs import STEP_SECONDS, overhead
from posteriori.engine.dense.contraction import Answer, Question
from posteriori.engine.dense.slices import run_plan
from posteriori.engine.enumeration import Batch, enumerated, in_batches
from posteriori.engine.factors import Evidence, Factors
from posteriori.engine.jit import packed
from posteriori.engine.limits import Limits
from posteriori.engine.planning import search
from posteriori.engine.planning.planner import Start, make_plan
from posteriori.engine.planning.plans import ContractionPlan
from posteriori.engine.planning.pruning import consistent, relevant_tables
from posteriori.engine.planning.splitting import run_parts, split
from posteriori.engine.problem import Problem, Product
from posteriori.engine.sparse.circuit_passes import ENTRIES, MAXIMA
from posteriori.engine.sparse.preparation import Preparation
from posteriori.engine.sparse.runner import Runner

TIE = 1e-9
"""Log weights that differ by no more than this are equal, but for rounding."""

Variables = Sequence[int] | Ints | None

_JOINT_COPIES = 6  # how many arrays the size of a joint table its making takes
_UNROLLING_BYTES = 2**30  # under a tighter limit, no circuit is made unasked


class Solver:
    """Safe to share between threads. What it remembers changes speed, and never an answer."""

    def __init__(self, factors: Factors) -> None:
        self.factors = factors
        self._preparation, self._is_prepared = Preparation(factors), False
        self._runner: Runner | None = None
        # The same, where no plan could beat it: for all marginals, and for any question.
        self._for_all: Runner | None = None
        self._for_any: Runner | None = None

    @cached_property
    def product(self) -> Product:
        is_own = self._preparation.factors is self.factors
        return self._preparation.product if is_own else Product(self.factors)

    def with_values(self, values: Floats) -> "Solver":
        """A solver for new table entries, laid out as `factors.values`.

        While zeros stay zeros, the two share one tree and its circuits, whichever prepares them.
        """
        other = Solver(self.factors._replace(values=values + 0.0))
        if not values[self._preparation.factors.values == 0].any():
            other._preparation = self._preparation
            if self._preparation.is_ready:
                other.prepare()
        return other

    def prepare(self) -> None:
        """Find the shared tree, and a circuit if one is short enough."""
        if merged := self._preparation.merged:
            runner = self._runner = merged[1].with_values(self.factors.values) or self._entry_runner
            seconds = runner.seconds if runner else math.inf
            self._for_all = runner if seconds < overhead(self.factors.tables) else None
            self._for_any = runner if seconds < overhead(0) else None
        self._is_prepared = self._preparation.is_ready = True

    @property
    def has_circuit(self) -> bool:
        return self._runner is not None

    def warm_up(self) -> None:
        """Prepare, and load the kernels that plan. A model that needs plans compiles them too."""
        jit.activate()
        if self._preparation.is_long:
            jit.activate(eagerly=True)
        self.prepare()
        _load_kernels(eagerly=jit.eager or self._for_any is None)

    def marginals(
        self, hard: bytes, soft: Mapping[int, Floats], limits: Limits, variables: Variables = None
    ) -> tuple[float, Floats, bool]:
        """The log weight of the findings, marginals by slot, and whether those are all of them.

        They are at least those of `variables`, which by default is all.
        """
        runner = self._for_all if variables is None else self._for_any
        if runner is not None and (limits.are_default or self._allows_circuit(limits)):
            log_weight, marginals = runner.run(hard, soft)
            if log_weight == log_weight:  # not NaN
                return log_weight, marginals, True
        return self._planned_marginals(Evidence(hard, soft), limits, variables)

    def _planned_marginals(
        self, evidence: Evidence, limits: Limits, variables: Variables
    ) -> tuple[float, Floats, bool]:
        started = time.perf_counter()
        if not evidence.soft and limits.are_default and self._batches:
            log_weight, marginals = enumerated(self.factors, self._batches, evidence.slot_list)
            self._charge(started, limits)
            return log_weight, marginals, True
        problem = self.product.given(evidence)
        question = Question(self.product.variables if variables is None else packed(variables))
        tables = _tables_for(problem, question)
        runner = self._runner if self._allows_circuit(limits) else None
        is_quick = runner and runner.seconds < overhead(len(tables))
        start = None if is_quick else self._quick_start(problem, tables, limits)
        if runner and (not start or runner.seconds < start.seconds):
            log_weight, marginals = runner.run(*evidence)
            if not math.isnan(log_weight):
                return log_weight, marginals, True
        start = start or self._quick_start(problem, tables, limits)
        plans = self._plans(start, limits, thorough=search.is_compiled(), splits=True)
        answer = run_parts(plans, limits) if plans[1:] else run_plan(plans[0], question, limits)
        self._charge(started, limits)
        marginals = self.product.normalised(answer.marginals, question.variables)
        return answer.log_weight, marginals, variables is None

    def entries(self, evidence: Evidence, limits: Limits) -> tuple[float, Floats]:
        """The log weight, and the posterior of every table entry, laid out as `factors.values`.

        That posterior is the entry times the derivative of the log weight with respect to it.
        """
        tables = self.product.tables
        runner = self._entry_runner if self._allows_circuit(limits, _UNROLLING_BYTES) else None
        if runner and runner.seconds >= overhead(len(tables)):
            start = self._quick_start(self.product.given(evidence), tables, limits)
            runner = runner if runner.seconds < start.seconds else None
        if runner:
            log_weight, entries = runner.run(*evidence, ENTRIES)
            if not math.isnan(log_weight):
                return log_weight, entries
        answer = self.answer(evidence, Question(tables=np.arange(len(tables))), limits)
        return answer.log_weight, answer.entries

    def best(self, evidence: Evidence, limits: Limits) -> tuple[float, Ints, Floats]:
        """A best joint state's log weight and slots, and the best log weight with each slot."""
        product, log_weight = self.product, math.nan
        question = Question(product.variables, draws=1, maximised=True, logs=True)
        if self._runner and self._allows_circuit(limits):
            log_weight, out = self._runner.run(*evidence, MAXIMA)
            bests, slots = out[: len(product.owner)], out[len(product.owner) :].astype(np.int64)
            slots[product.likelihoods] = product.first_slots[product.likelihoods]
        if math.isnan(log_weight):
            log_weight, bests, _, states = self.answer(evidence, question, limits)
            slots = states[0] + product.first_slots if log_weight > -math.inf else states
        if log_weight > -math.inf and np.count_nonzero(bests >= -TIE) > len(slots):
            slots = self._untied(evidence, slots, bests >= -TIE, limits)
        return log_weight, slots, bests + log_weight

    def _untied(self, evidence: Evidence, slots: Ints, is_best: Flags, limits: Limits) -> Ints:
        """Shortcuts differ in which tied state they find, so choose again among the best slots.

        That plan takes no shortcut, and its sums and maxima of logs are the same to the last bit.
        """
        is_best[slots] = True
        problem, tables = self.product.given(evidence).among_ties(is_best)
        first_slots = self.product.first_slots
        if not len(tables):
            return np.asarray(first_slots + problem.domain.states[first_slots])
        [plan] = self._plans(_start(problem, tables), limits)
        states = run_plan(plan, Question(draws=1, maximised=True, logs=True), limits).states
        return np.asarray(first_slots + states[0])

    def answer(self, evidence: Evidence, question: Question, limits: Limits) -> Answer:
        """Any question."""
        started, drawn_states = time.perf_counter(), question.draws * len(self.factors.sizes)
        limits.check_memory(16.0 * drawn_states, "That many draws")
        if question.draws and not question.maximised:  # another tree would give other draws
            plan = self.plan(evidence, question, limits)
        else:
            problem = self.product.given(evidence)
            start = self._quick_start(problem, _tables_for(problem, question), limits)
            [plan] = self._plans(start, limits, thorough=search.is_compiled())
        answer = run_plan(plan, question, limits)
        self._charge(started, limits)
        return answer

    def plan(
        self, evidence: Evidence, question: Question, limits: Limits, thorough: bool = False
    ) -> ContractionPlan:
        """The question's one plan. A `thorough` one is searched for however short the run is."""
        problem = self.product.given(evidence)
        return self._plans(_start(problem, _tables_for(problem, question)), limits, thorough)[0]

    def plans(self, evidence: Evidence, limits: Limits) -> list[ContractionPlan]:
        """What every marginal takes: one plan, or several that run one after another."""
        start = _start(self.product.given(evidence), self.product.tables)
        return self._plans(start, limits, splits=True)

    def joint(
        self, evidence: Evidence, variables: list[int], limits: Limits, logs: bool
    ) -> tuple[float, Floats]:
        """The log weight, and P(variables given findings) with an axis for each."""
        cells = min(math.prod(self.factors.sizes[variables].tolist()), 10**300)
        limits.check_memory(8.0 * _JOINT_COPIES * cells, f"A table with {cells:.3g} entries")
        solver, last = Solver(self.factors.with_ones(variables)), self.factors.tables
        answer = solver.answer(evidence, Question(tables=np.array([last]), logs=logs), limits)
        if answer.log_weight == -math.inf:
            return answer.log_weight, answer.entries
        return answer.log_weight, solver.factors.table(last, answer.entries)

    def is_possible(self, evidence: Evidence, limits: Limits) -> bool:
        """Whether the findings have any weight. Only factors with zeros can take it away."""
        problem = self.product.given(evidence)
        if problem.log_scale == -math.inf:
            return False
        tables = relevant_tables(self.factors, problem.found)
        tables = tables[self.product.has_zeros[tables]]
        # The domain has already dropped the states that any other soft finding rules out.
        weighted = np.zeros_like(problem.found)
        for variable, logs in evidence.soft.items():
            weighted[variable] = self.product.is_likelihood[variable] and logs.min() == -math.inf
        if not len(tables) and not weighted.any():
            return True
        start = _start(problem._replace(weighted=weighted), tables)
        [plan] = self._plans(start, limits, thorough=search.is_compiled())
        return run_plan(plan, Question(), limits).log_weight > -math.inf

    def _plans(
        self, start: Start, limits: Limits, thorough: bool = False, splits: bool = False
    ) -> list[ContractionPlan]:
        """Never past the limits if the start or the shared tree fits them.

        So a shortcut from either of those answers no question that would otherwise be refused.
        """
        thorough = thorough and start.fits(limits)
        parts = split(start, thorough) if splits else [start]
        plans = [make_plan(part, limits, thorough) for part in parts]
        if limits.are_default or limits.allows(
            sum(plan.products for plan in plans), max(plan.bytes for plan in plans)
        ):
            return plans
        other = start if start.fits(limits) else self._preparation.start(start.problem, limits)
        return [ContractionPlan(other.problem, *other.best)] if other and other.best else plans

    def _quick_start(self, problem: Problem, tables: Ints, limits: Limits) -> Start:
        """The shared tree once it is ready, unless a greedy one for these tables is cheaper."""
        tree = self._preparation.is_ready and self._preparation.tree
        own = None if tree and len(tables) == self.factors.tables else _start(problem, tables)
        own_seconds = own.best.cost.seconds if own and own.best else math.inf
        if tree and own_seconds >= tree.cost.steps * STEP_SECONDS:
            shared = self._preparation.start(problem, limits)
            if shared and shared.best and shared.best.cost.seconds <= own_seconds:
                return shared
        return own or _start(problem, tables)

    def _allows_circuit(self, limits: Limits, memory: float = 0) -> bool:
        if self._runner is None or limits.are_default:
            return self._runner is not None
        return limits.allows(*self._preparation.needs) and limits.allows(0, memory)

    @cached_property
    def _batches(self) -> list[Batch]:
        return in_batches(self.factors)

    @cached_property
    def _entry_runner(self) -> Runner | None:
        unmerged = self._preparation.unmerged
        return unmerged.with_values(self.factors.values) if unmerged else None

    def _charge(self, started: float, limits: Limits) -> None:
        seconds, preparation = time.perf_counter() - started, self._preparation
        repays = preparation.usage.repays_preparing(seconds, limits.allows(0, _UNROLLING_BYTES))
        if not self._is_prepared and (repays or preparation.is_ready):
            self.prepare()


def _start(problem: Problem, tables: Ints) -> Start:
    jit_policy.expect(len(tables))
    return Start.of(problem, tables)


def _tables_for(problem: Problem, question: Question) -> Ints:
    factors, count = problem.factors, len(problem.found)
    is_whole = len(question.variables) == count or len(question.tables) == factors.tables
    if is_whole or question.draws or question.maximised:
        return problem.product.tables
    asked = problem.found.copy()
    asked[question.variables] = True
    for table in question.tables.tolist():
        asked[factors.scope(table)] = True
    if not np.count_nonzero(asked):  # a contraction needs something to multiply: a root will do
        asked[np.diff(factors.scope_start[count:])[:count].argmin()] = True
    return relevant_tables(factors, asked)


@cache
def _load_kernels(eagerly: bool) -> None:
    """By a small product that needs them all."""
    jit.activate(eagerly)
    side = 48
    tables = [((v, (v + 1) % 3), np.tri(side)) for v in range(3)]
    solver = Solver(Factors.of([side] * 3, tables, directed=False))
    solver.marginals(b"", {}, Limits(), np.arange(1))
    consistent(solver.factors, np.arange(3, 6), solver.product.whole)
