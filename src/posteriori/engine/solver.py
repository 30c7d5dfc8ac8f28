"""The engine's front: chooses how to answer each question about one product of tables."""

import math
import time
from collections.abc import Mapping
from functools import cache, cached_property

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.engine import jit
from posteriori.engine.dense.contraction import Answer, Question
from posteriori.engine.dense.slices import run_plan
from posteriori.engine.enumeration import enumerated, is_tiny
from posteriori.engine.factors import Evidence, Factors
from posteriori.engine.limits import Limits
from posteriori.engine.planning.planner import Start, make_plan, overhead
from posteriori.engine.planning.plans import Plan
from posteriori.engine.planning.pruning import consistent, relevant_tables
from posteriori.engine.planning.splitting import run_parts, split
from posteriori.engine.problem import Problem, Product
from posteriori.engine.sparse.circuit import Circuit
from posteriori.engine.sparse.circuit_passes import ENTRIES, MAXIMA
from posteriori.engine.sparse.preparation import Preparation

PREPARE_AFTER_SECONDS = 0.25
PREPARE_AFTER_QUESTIONS = 12

_MOST_PLAIN_DRAWS = 200_000  # of one variable each
_JOINT_COPIES = 6  # how many arrays the size of a joint table its making takes


class Solver:
    """Safe to share between threads. What it remembers changes speed, and never an answer."""

    def __init__(self, factors: Factors) -> None:
        self.factors = factors
        self._is_tiny = is_tiny(factors)
        self._preparation: Preparation | None = None
        # The circuit, where no planning could beat it: for all marginals, and for any question.
        self._for_all: Circuit | None = None
        self._for_any: Circuit | None = None
        self._seconds, self._questions = 0.0, 0

    @cached_property
    def product(self) -> Product:
        return Product(self.factors)

    def prepare(self) -> Preparation:
        if self._preparation is None:
            self._preparation = Preparation(self.product)
            if circuit := self._preparation.circuit:
                self._for_all = circuit if circuit.seconds < overhead(self.factors.tables) else None
                self._for_any = circuit if circuit.seconds < overhead(0) else None
        return self._preparation

    def warm_up(self) -> None:
        """Prepare, and load every kernel that a later question may need, on a small product."""
        self.prepare()
        _load_kernels()

    def marginals(
        self, hard: bytes, soft: Mapping[int, Floats], limits: Limits, variables: Ints | None = None
    ) -> tuple[float, Floats, bool]:
        """The log weight of the findings, marginals by slot, and whether those are all of them.

        They are at least those of `variables`, which by default is all.
        """
        circuit = self._for_all if variables is None else self._for_any
        if circuit is not None and limits.are_default:
            log_weight, marginals = circuit.run(hard, soft)
            if log_weight == log_weight:  # not NaN
                return log_weight, marginals, True
        return self._planned_marginals(Evidence(hard, soft), limits, variables)

    def _planned_marginals(
        self, evidence: Evidence, limits: Limits, variables: Ints | None
    ) -> tuple[float, Floats, bool]:
        started = time.perf_counter()
        if self._is_tiny and not evidence.soft and limits.are_default:
            log_weight, marginals = enumerated(self.factors, evidence.slots.tolist())
            self._charge(time.perf_counter() - started, limits)
            return log_weight, marginals, True
        problem = self.product.given(evidence)
        question = Question(self.product.variables if variables is None else variables)
        tables = _tables_for(problem, question)
        circuit = self._preparation.circuit if self._preparation and limits.are_default else None
        is_quick = circuit and circuit.seconds < overhead(len(tables))
        start = None if is_quick else self._start(problem, tables)
        if circuit and (not start or circuit.seconds < start.seconds):
            log_weight, marginals = circuit.run(*evidence)
            if not math.isnan(log_weight):
                return log_weight, marginals, True
        parts = split(problem, start or self._start(problem, tables))
        plans = [make_plan(problem, part, limits) for part in parts]
        answer = run_parts(plans, limits) if plans[1:] else run_plan(plans[0], question, limits)
        self._charge(time.perf_counter() - started, limits)
        marginals = self.product.normalised(answer.marginals, question.variables)
        return answer.log_weight, marginals, variables is None

    def entries(self, evidence: Evidence, limits: Limits) -> tuple[float, Floats]:
        """The log weight, and the posterior of every table entry, laid out as `factors.values`.

        That posterior is the entry times the derivative of the log weight with respect to it.
        """
        prepared = self._preparation if limits.are_default else None
        circuit = prepared and prepared.entry_circuit
        if prepared and circuit and prepared.is_quicker(circuit, evidence):
            log_weight, entries = circuit.run(*evidence, ENTRIES)
            if not math.isnan(log_weight):
                return log_weight, entries
        answer = self.answer(evidence, Question(tables=np.arange(self.factors.tables)), limits)
        return answer.log_weight, answer.entries

    def best(self, evidence: Evidence, limits: Limits) -> tuple[float, Ints, Floats]:
        """A best joint state's log weight and slots, and the best log weight with each slot."""
        if self._preparation and (circuit := self._preparation.circuit) and limits.are_default:
            log_weight, out = circuit.run(*evidence, MAXIMA)
            if not math.isnan(log_weight):
                slots = len(out) - len(self.factors.sizes)
                best = np.where(self.product.is_likelihood, self.product.first_slots, out[slots:])
                return log_weight, best.astype(np.int64), out[:slots] + log_weight
        question = Question(self.product.variables, draws=1, maximised=True, logs=True)
        log_weight, bests, _, states = self.answer(evidence, question, limits)
        if log_weight == -math.inf:
            return log_weight, states, bests
        return log_weight, states[0] + self.product.first_slots, bests + log_weight

    def answer(self, evidence: Evidence, question: Question, limits: Limits) -> Answer:
        """Any question. Draws do not depend on what has been prepared."""
        started = time.perf_counter()
        limits.check_memory(16.0 * question.draws * len(self.factors.sizes), "That many draws")
        if question.draws * len(self.factors.sizes) > _MOST_PLAIN_DRAWS:
            jit.activate()
        answer = run_plan(self.plan(evidence, question, limits), question, limits)
        self._charge(time.perf_counter() - started, limits)
        return answer

    def plan(self, evidence: Evidence, question: Question, limits: Limits) -> Plan:
        repeatable = question.draws > 0 and not question.maximised
        problem = self.product.given(evidence)
        tables = _tables_for(problem, question)
        start = Start.of(problem, tables) if repeatable else self._start(problem, tables)
        return make_plan(problem, start, limits, repeatable)

    def plans(self, evidence: Evidence, limits: Limits) -> list[Plan]:
        """What every marginal takes: one plan, or several that run one after another."""
        problem = self.product.given(evidence)
        parts = split(problem, self._start(problem, self.product.tables))
        return [make_plan(problem, part, limits) for part in parts]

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
        problem = problem._replace(weighted=weighted)
        plan = make_plan(problem, Start.of(problem, tables), limits)
        return run_plan(plan, Question(), limits).log_weight > -math.inf

    def _start(self, problem: Problem, tables: Ints) -> Start:
        return (self._preparation.start if self._preparation else Start.of)(problem, tables)

    def _charge(self, seconds: float, limits: Limits) -> None:
        """Compile and prepare once the time that they would have saved is about what they cost."""
        self._seconds += seconds
        self._questions += 1
        if self._questions < PREPARE_AFTER_QUESTIONS:
            return
        if not jit.active:
            jit.charge(seconds)
        elif self._seconds > PREPARE_AFTER_SECONDS and limits.are_default:
            self._seconds = -math.inf  # other threads go on answering meanwhile
            self.prepare()


def _tables_for(problem: Problem, question: Question) -> Ints:
    factors, count = problem.factors, len(problem.found)
    is_whole = len(question.variables) == count or len(question.tables) == factors.tables
    if is_whole or question.draws or question.maximised:
        return problem.product.tables
    asked = problem.found.copy()
    asked[question.variables] = True
    for table in question.tables.tolist():
        asked[factors.scope(table)] = True
    if not asked.any():  # a contraction needs something to multiply: a root will do
        asked[np.diff(factors.scope_start[count:])[:count].argmin()] = True
    return relevant_tables(factors, asked)


@cache
def _load_kernels() -> None:
    side = 48
    tables = [((v, (v + 1) % 3), np.tri(side)) for v in range(3)]
    solver = Solver(Factors.of([side] * 3, tables, directed=False))
    solver.marginals(b"", {}, Limits(), np.arange(1))
    consistent(solver.factors, np.arange(3, 6), solver.product.whole)
