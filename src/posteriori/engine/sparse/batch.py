"""Answers one question for many rows of findings: by a batched circuit, or else row by row."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, TypeVar

import numpy as np

from posteriori.arrays import Codes, Flags, Floats, Ints, joint_codes
from posteriori.engine import jit, jit_policy
from posteriori.engine.costs import ARRAY_ROW_SECONDS, BATCH_PRODUCT_SECONDS
from posteriori.engine.dense.contraction import NOTHING, Question
from posteriori.engine.factors import Evidence, Factors
from posteriori.engine.limits import Limits
from posteriori.engine.planning import search
from posteriori.engine.planning.pruning import consistent
from posteriori.engine.planning.rooting import rooted_at
from posteriori.engine.soft_findings import rows_to_weights
from posteriori.engine.solver import Solver
from posteriori.engine.sparse import batch_kernels
from posteriori.engine.sparse.adjoints import with_adjoints
from posteriori.engine.sparse.batch_arrays import BatchRun, Counting
from posteriori.engine.sparse.batch_memory import recycled, separate
from posteriori.engine.sparse.circuit import Circuit
from posteriori.engine.sparse.shortening import shortest
from posteriori.engine.sparse.unrolling import unroll
from posteriori.parallel import cores, in_parallel

MOST_PRODUCTS = 2**21
"""The longest circuit. Beyond it, a plan for each row is as quick."""

LANES = 32

_PRODUCTS_PER_ROW, _LEAST_ROWS = 2**11, 128  # so many take as long to list as a row does to plan
_DENSE_PER_PRODUCT = 32
_MOST_PLAIN_CELLS = 10**6  # rows times tables; NumPy runs fewer before Numba would have loaded
_SEARCH_SECONDS = 0.3
_LONG_JOB_ROWS = 10_000  # more batches usually follow one so large, and repay a shorter circuit
_WORTH_A_THREAD = 10**6  # products
_LIMITS = Limits()

T = TypeVar("T")


class Batch(NamedTuple):
    """Rows of findings. The last axis of each array runs over the rows."""

    codes: Codes  # the state of each of the first variables, or -1
    soft: Mapping[int, Floats]  # log P(finding given each slot), for some of those without

    @property
    def rows(self) -> int:
        return int(self.codes.shape[1])

    def take(self, rows: Ints) -> "Batch":
        soft = {variable: logs.take(rows, axis=1) for variable, logs in self.soft.items()}
        return Batch(self.codes.take(rows, axis=1), soft)


class Posteriors(NamedTuple):
    log_weights: Floats  # of each row
    marginals: Floats  # (slots of the variables asked for, rows); NaN in an impossible row
    counts: Floats  # the expected count of each entry, laid out as `factors.values`


class BatchSolver:
    """The marginals of `variables`, and the expected counts of `tables`, both in rising order.

    Each call may bring other `values` for the tables. Rows that the circuit cannot run, for those
    values or for fear of underflow, go to `Solver.with_values` one by one.
    """

    def __init__(self, factors: Factors, variables: Ints, tables: Ints = NOTHING) -> None:
        self.factors, self._variables, self._tables = factors, variables, tables
        self._solver = Solver(factors)
        self._slots = np.flatnonzero(np.isin(self._solver.product.owner, variables))
        self.circuit: Circuit | None = None  # with its adjoints
        self._forward: Circuit | None = None  # without, if it can draw

    def compile(self, rows: float, draws: bool = False) -> None:
        """Make a circuit that is worth the trouble for so many rows, if one is short enough."""
        if draws or rows * self.factors.tables > _MOST_PLAIN_CELLS:
            jit.activate()
        product, factors = self._solver.product, self.factors
        domain = consistent(factors, np.flatnonzero(product.has_zeros), product.whole)
        sizes = domain.sizes
        best = search.greedy(factors, np.arange(len(sizes) + factors.tables), sizes)
        runs = rows / (40 if draws else 4)  # learning plans anew for each structure and each sweep
        best = best and search.improved(factors, sizes, best, runs, _SEARCH_SECONDS)
        most = int(min(MOST_PRODUCTS, _PRODUCTS_PER_ROW * max(rows, _LEAST_ROWS)))
        if not best or best.cost.products > _DENSE_PER_PRODUCT * most:
            return
        merge = not (draws or len(self._tables))

        def unrolled(found: search.Candidate, most: int) -> Circuit | None:
            if merge and len(self._variables):  # the nearer the root, the fewer adjoints it needs
                found = search.Candidate.of(rooted_at(found.tree, self._variables[0]), sizes)
            return unroll(product, found, most, merge, domain)

        to_spend = search.SHARE * rows * BATCH_PRODUCT_SECONDS * (merge and rows > _LONG_JOB_ROWS)
        if found := shortest(factors, sizes, best, unrolled, most, to_spend):
            _, circuit = found
            self._forward, self._total = circuit if draws else None, circuit.cells - 1
            tables = factors.value_start[len(sizes) + 1 :].searchsorted(circuit.constants, "right")
            starts = [0], 2 * circuit.term_counts.cumsum(), tables
            self._starts = np.concatenate(starts).astype(np.uint32)
            asked = np.append(self._variables, len(sizes) + self._tables)
            extended, self._places = with_adjoints(factors, circuit, asked)
            self._memory = recycled(extended)
            self.circuit = extended  # last, as other threads may be looking

    def expect(self, posteriors: float, completions: float) -> None:
        """Say how many rows of each are about to come, so that a long job compiles at once."""
        if self.circuit and self._forward:
            batch_kernels.posteriors.expect(ARRAY_ROW_SECONDS * posteriors * self.circuit.products)
            batch_kernels.completions.expect(
                ARRAY_ROW_SECONDS * completions * self._forward.products
            )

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
        marginals = np.empty((len(self._slots), batch.rows))
        counts = np.zeros(len(values) if len(self._tables) else 0)

        def share(run: BatchRun) -> Floats:
            own = Counting(weights, counted, np.zeros(len(counts)))
            batch_kernels.posteriors(run, self._places, marginals, own)
            return own.counts

        log_weights, shares = self._run(
            batch_kernels.posteriors, self.circuit, values, batch, share
        )
        counts = sum(shares, counts)
        for row, solver, evidence in self._rows_left(batch, values, log_weights):
            if len(self._tables):
                question = Question(self._variables, self._tables)
                log_weight, by_slot, entries, _ = solver.answer(evidence, question, _LIMITS)
                for table in self._tables[counted[:, row]] if log_weight > -math.inf else ():
                    own = self.factors.table(table, counts)
                    own += weights[row] * self.factors.table(table, entries)
            else:
                log_weight, by_slot, _ = solver.marginals(*evidence, _LIMITS, self._variables)
            log_weights[row] = log_weight
            if len(self._slots):
                marginals[:, row] = by_slot[self._slots] if log_weight > -math.inf else math.nan
        return Posteriors(log_weights, marginals, counts)

    def completions(self, batch: Batch, values: Floats, seed: int) -> Ints:
        """A draw of the entry of `values` that each row uses in each table. Rows are possible."""
        factors, entries = self.factors, np.zeros((self.factors.tables, batch.rows), np.int64)

        def share(run: BatchRun) -> None:
            stack = np.empty(len(run.circuit.segments) + 2, np.int64)
            batch_kernels.completions(run, self._starts, np.uint64(seed), stack, entries)

        log_weights, _ = self._run(batch_kernels.completions, self._forward, values, batch, share)
        for row, solver, evidence in self._rows_left(batch, values, log_weights):
            states = solver.answer(evidence, Question(draws=1, seed=(seed, row)), _LIMITS).states
            entries[:, row] = [entries_used(factors, t, states.T)[0] for t in range(factors.tables)]
        return entries

    def _run(
        self,
        kernel: jit.Kernel[..., None],
        circuit: Circuit | None,
        values: Floats,
        batch: Batch,
        share: Callable[[BatchRun], T],
    ) -> tuple[Floats, list[T]]:
        """Each row's log weight, or NaN if the circuit cannot run it, and each thread's result."""
        if not circuit or (inputs := circuit.inputs(values)) is None:
            return np.full(batch.rows, math.nan), []
        kernel.expect(plain_seconds := ARRAY_ROW_SECONDS * batch.rows * circuit.products)
        jit_policy.charge(plain_seconds)
        rows, soft_at = batch.rows, np.full(len(batch.codes), -1)
        soft_at[list(batch.soft)] = np.cumsum([0, *map(len, batch.soft.values())])[:-1]
        soft = np.ascontiguousarray(np.vstack([np.empty((0, rows)), *batch.soft.values()]))
        scales = (rows_to_weights(soft[soft_at[v] :][: len(own)]) for v, own in batch.soft.items())
        findings = np.ascontiguousarray(batch.codes), soft_at, soft, sum(scales, np.zeros(rows))

        memory = self._memory if circuit is self.circuit else separate(circuit)  # draws look back

        def run(part: int, parts: int) -> T:
            room = np.empty((memory.length + 2) * LANES)
            skipped = -room.ctypes.data % 64 // 8  # to align the cells to the cache's lines
            cells = room[skipped : skipped + (memory.length + 1) * LANES]
            cells.reshape(-1, LANES)[: len(inputs)] = inputs[:, None]
            first, end = rows * part // parts, rows * (part + 1) // parts
            own = BatchRun(circuit, self._total, cells, LANES, first, end, memory, *findings)
            return share(own)

        parts = min(cores(), rows // LANES, rows * circuit.products // _WORTH_A_THREAD)
        return findings[-1], in_parallel(run, max(parts, 1))

    def _rows_left(
        self, batch: Batch, values: Floats, log_weights: Floats
    ) -> Iterator[tuple[int, Solver, Evidence]]:
        """Those that the circuit has not answered."""
        rows, solver = np.flatnonzero(np.isnan(log_weights)).tolist(), self._solver
        if rows and values is not self.factors.values:
            solver = solver.with_values(values)
        for row in rows:
            codes = batch.codes[:, row]
            slots = (self.factors.value_start[: len(codes)] + codes)[codes >= 0]
            soft = {v: logs[:, row] for v, logs in batch.soft.items() if logs[:, row].any()}
            yield row, solver, Evidence.of(slots.tolist(), soft)


def entries_used(factors: Factors, table: int, codes: Codes | Ints) -> Ints:
    """The entry of `factors.values` that each row uses, given the states of the table's scope."""
    scope = factors.scope(table).tolist()
    start: int = factors.value_start[len(factors.sizes) + table]
    return start + joint_codes(codes, scope, factors.sizes)
