"""Answers one question for many rows of findings: in vector lanes, or else row by row."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Codes, Flags, Floats, Ints, joint_codes
from posteriori.engine import jit
from posteriori.engine.dense.arithmetic import LOWEST
from posteriori.engine.dense.contraction import NOTHING, Question
from posteriori.engine.factors import Evidence, Factors
from posteriori.engine.limits import Limits
from posteriori.engine.planning import search
from posteriori.engine.solver import Solver
from posteriori.engine.sparse import batch_kernels
from posteriori.engine.sparse.batch_kernels import LANES, Counting, Findings
from posteriori.engine.sparse.batch_program import Program, program_for
from posteriori.engine.sparse.unrolling import unroll
from posteriori.parallel import cores, in_parallel

MOST_PRODUCTS = 2**18
"""The longest circuit. Beyond it the lanes leave the cache, and a plan for each row is as quick."""

_MOST_DENSE_PRODUCTS = 2**23
_SEARCH_SECONDS = 0.3
_WORTH_A_THREAD = 10**6  # products


class Batch(NamedTuple):
    """Rows of findings. The last axis of each array runs over the rows."""

    codes: Codes  # the state of each of the first variables, or -1
    soft: Mapping[int, Floats]  # log P(finding given each state), for some of those without

    @property
    def rows(self) -> int:
        return int(self.codes.shape[1])

    def take(self, rows: Ints) -> "Batch":
        soft = {variable: logs.take(rows, axis=1) for variable, logs in self.soft.items()}
        return Batch(self.codes.take(rows, axis=1), soft)


class Posteriors(NamedTuple):
    log_weights: Floats  # of each row
    marginals: Floats  # (states of the variables asked for, rows); NaN in an impossible row
    counts: Floats  # the expected count of each entry, laid out as `factors.values`


class Lanes:
    """The marginals of `variables`, and the expected counts of `tables`, both in rising order.

    Each call may bring other `values` for the tables, as long as their zeros stay zeros.
    """

    def __init__(self, factors: Factors, variables: Ints, tables: Ints = NOTHING) -> None:
        self.factors, self._variables, self._tables = factors, variables, tables
        self._solver = Solver(factors)
        self._slots = np.flatnonzero(np.isin(self._solver.product.owner, variables))
        self.program: Program | None = None
        self._forward: Program | None = None

    def compile(self, rows: float, draws: bool = False) -> None:
        """Make a circuit that is worth the trouble for so many rows, if one is short enough."""
        jit.activate()
        factors, sizes = self.factors, self.factors.sizes
        best = search.greedy(factors, np.arange(len(sizes) + factors.tables), sizes)
        best = best and search.improved(factors, sizes, best, rows / 4, _SEARCH_SECONDS)
        if not best or best.cost.products > _MOST_DENSE_PRODUCTS:
            return
        most, merge = int(min(best.cost.products, MOST_PRODUCTS)), not (draws or len(self._tables))
        if sums := unroll(self._solver.product, best.tree, most, merge):
            asked = np.append(self._variables, len(sizes) + self._tables)
            self.program = program_for(factors, sums, asked)
            self._forward = program_for(factors, sums, NOTHING) if draws else None

    def posteriors(
        self,
        batch: Batch,
        values: Floats | None = None,
        weights: Floats | None = None,
        counted: Flags | None = None,
    ) -> Posteriors:
        """`counted` says for each table whether it counts each row, with that row's weight."""
        values = self.factors.values if values is None else values
        weights = np.ones(0) if weights is None else weights
        counted = np.ones((0, 0), bool) if counted is None else counted
        findings, program = self._findings(batch, values), self.program
        marginals = np.empty((len(self._slots), batch.rows))
        counts = np.zeros(len(values) if len(self._tables) else 0)
        if program:

            def share(part: int, parts: int) -> Floats:
                own, cells = Counting(weights, counted, counts * 0), _cells(program, values)
                rows = _rows_of(part, parts, batch.rows)
                batch_kernels.posteriors.compiled(program, cells, findings, *rows, marginals, own)
                return own.counts

            counts = np.sum(in_parallel(share, _parts(program, batch.rows)), axis=0)
        doubtful, solver, limits = np.isnan(findings.log_weights), None, Limits()
        for row in np.flatnonzero(doubtful).tolist():
            solver = solver or self._solver_with(values)
            evidence = self._evidence(batch, row)
            if len(self._tables):
                question = Question(self._variables, self._tables)
                log_weight, by_slot, entries, _ = solver.answer(evidence, question, limits)
                for table in self._tables[counted[:, row]] if log_weight > -math.inf else ():
                    own = self.factors.table(table, counts)
                    own += weights[row] * self.factors.table(table, entries)
            else:
                log_weight, by_slot, _ = solver.marginals(*evidence, limits, self._variables)
            findings.log_weights[row] = log_weight
            if len(self._slots):
                marginals[:, row] = by_slot[self._slots] if log_weight > -math.inf else math.nan
        return Posteriors(findings.log_weights, marginals, counts)

    def completions(self, batch: Batch, values: Floats, seed: int) -> Ints:
        """A draw of the entry of `values` that each row uses in each table. Rows are possible."""
        factors, findings, program = self.factors, self._findings(batch, values), self._forward
        entries = np.zeros((factors.tables, batch.rows), np.int64)
        if program:

            def share(part: int, parts: int) -> None:
                cells, stack = _cells(program, values), np.empty(len(program.groups) + 2, np.int64)
                rows = _rows_of(part, parts, batch.rows)
                batch_kernels.completions.compiled(
                    program, cells, findings, *rows, np.uint64(seed), stack, entries
                )

            in_parallel(share, _parts(program, batch.rows))
        solver = None
        for row in np.flatnonzero(np.isnan(findings.log_weights)).tolist():
            solver = solver or self._solver_with(values)
            question = Question(draws=1, seed=(seed, row))
            states = solver.answer(self._evidence(batch, row), question, Limits()).states
            entries[:, row] = [entries_used(factors, t, states.T)[0] for t in range(factors.tables)]
        return entries

    def _findings(self, batch: Batch, values: Floats) -> Findings:
        """A row's log weight starts as the scale of its soft findings, or NaN if it is unsafe."""
        is_safe = self.program and not ((values > 0) & (values < LOWEST)).any()
        log_weights = np.full(batch.rows, 0.0 if is_safe else math.nan)
        soft_at, soft = np.full(len(batch.codes), -1), [np.empty((0, batch.rows))]
        for variable, logs in batch.soft.items():
            top = logs.max(axis=0)
            top[top == -math.inf] = 0
            soft_at[variable], relative = sum(map(len, soft)), logs - top
            too_faint = (relative < math.log(LOWEST)) & (relative > -math.inf)
            log_weights += np.where(too_faint.any(axis=0), math.nan, top)
            soft.append(np.exp(relative))
        return Findings(np.ascontiguousarray(batch.codes), soft_at, np.vstack(soft), log_weights)

    def _solver_with(self, values: Floats) -> Solver:
        is_own = values is self.factors.values
        return self._solver if is_own else Solver(self.factors._replace(values=values))

    def _evidence(self, batch: Batch, row: int) -> Evidence:
        codes = batch.codes[:, row]
        slots = (self.factors.value_start[: len(codes)] + codes)[codes >= 0]
        soft = {
            variable: logs[:, row] for variable, logs in batch.soft.items() if logs[:, row].any()
        }
        return Evidence(slots.astype("<u4").tobytes(), soft)


def entries_used(factors: Factors, table: int, codes: Codes | Ints) -> Ints:
    """The entry of `factors.values` that each row uses, given the states of the table's scope."""
    scope = factors.scope(table).tolist()
    start: int = factors.value_start[len(factors.sizes) + table]
    return start + joint_codes(codes, scope, factors.sizes)


def _cells(program: Program, values: Floats) -> Floats:
    """With the constants filled in, and aligned to the cache's lines."""
    memory = np.empty((program.cells + 2) * LANES)
    skipped = -memory.ctypes.data % 64 // 8
    cells = memory[skipped : skipped + (program.cells + 1) * LANES].reshape(-1, LANES)
    slots, one = program.first_slots[-1], program.groups[0] - 1
    cells[:slots] = cells[one] = 1
    cells[slots:one] = values[program.constants, None]
    return cells


def _parts(program: Program, rows: int) -> int:
    return max(1, min(cores(), rows // LANES, rows * len(program.terms) // 2 // _WORTH_A_THREAD))


def _rows_of(part: int, parts: int, rows: int) -> tuple[int, int]:
    return rows * part // parts, rows * (part + 1) // parts
