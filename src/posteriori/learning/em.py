"""Learning from rows with gaps.

EM gives a point estimate; data augmentation draws from the posterior, with Hamiltonian moves
where it would not mix alone.
"""

import math
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from posteriori.arrays import Flags, Floats, Ints, weighted_counts
from posteriori.compilation.batches import batch_of
from posteriori.compilation.compiled import CompiledModel
from posteriori.data.cases import Cases
from posteriori.engine.limits import Limits
from posteriori.engine.sparse.batch import Batch, BatchSolver
from posteriori.errors import DataError
from posteriori.learning.completions import COMPLETIONS, carried, resampled, with_completions
from posteriori.learning.counting import Learnt, informed
from posteriori.learning.dirichlet_rows import DirichletAverage, DirichletRows
from posteriori.learning.hamiltonian import Hamiltonian
from posteriori.learning.measurement_average import MeasurementAverage, shared_out
from posteriori.model.findings import Findings, describe
from posteriori.model.measurement import Measurement
from posteriori.model.node import Node
from posteriori.model.tables import Table
from posteriori.model.training import ENOUGH_DRAWS
from posteriori.printing.progress import tracked

MOST_ITERATIONS = 500
TOLERANCE = 0.002
"""EM stops when no chance moves by more than this over the root of its row's strength."""

_CELL_BYTES = 36
_COPIES = 8  # completions of a row that stands for many
_LEAST_SWEEPS, _USUAL_SWEEPS, _MOST_SWEEPS = 100, 400, 2000
_SWEEPS_PER_ITERATION = 20  # the chain mixes as slowly as EM converges
_PRODUCTS_TO_SPARE = 2e10
_ROW_BY_ROW_PRODUCTS = 10**6
_CALL_PRODUCTS = 2 * 10**5  # what a pass costs however few its rows are
_CALL_ROWS = 500  # the same for a pass of draws in NumPy, in rows
_FEWEST_STEPS = 4
_REFITS = 4  # of the priors that depend on the data, each after one more iteration


class ExpectedStatistics(NamedTuple):
    """What the rows hold, with their gaps filled in."""

    counts: Floats  # for `DirichletRows`
    shares: dict[int, Floats]  # for each measurement, each row's weight in each group


class Posterior(NamedTuple):
    nodes: dict[str, Node]
    sweeps: int
    effective_draws: int  # of the row that mixed worst


class _Copies(NamedTuple):
    """The rows that a sweep completes.

    A heavy row gets a few completions and its expectation, weighted so that the counts have the
    mean and the variance that a completion of each of its cases would give.
    """

    cases: Cases
    source: Ints  # the row that each is a copy of
    counted: Floats  # the weight of each in each uncertain table, flat
    rest: Floats  # the weight of each row's expectation

    @classmethod
    def of(cls, cases: Cases, counted: Flags) -> "_Copies":
        copies = np.ceil(cases.weights).clip(1, _COPIES).astype(np.int64)
        _require_room(int(copies.sum()), len(cases.codes))
        source, each = np.arange(cases.rows).repeat(copies), cases.weights / copies
        weights = np.minimum(each, np.sqrt(each))
        copied = cases.take(source)._replace(weights=weights[source])
        in_tables = counted[:, source] * copied.weights
        return cls(copied, source, in_tables.ravel(), (each - weights) * copies)


class ExpectationMaximisation:
    """`model` has seen every row but `cases`. Their gaps are first filled under `start`, if any."""

    def __init__(
        self, model: CompiledModel, cases: Cases, start: CompiledModel | None = None
    ) -> None:
        assert model.network is not None
        self._model, self._cases, self._nodes = model, cases, model.nodes
        self._factors = factors = model.solver.factors
        self._groups = {v: model.numeric[v].size for v in cases.values}
        _require_room(cases.rows, len(self._nodes) + sum(self._groups.values()))
        self._measured = {v: cast(Measurement, self._nodes[v]) for v in cases.values}
        uncertain = [t for t, node in enumerate(self._nodes) if node.is_uncertain]
        self._tables = [t for t in uncertain if t not in model.numeric]
        self._rows = DirichletRows(factors, {t: model.owners[t] for t in self._tables})
        self._owners = {t: cast(Table, self._nodes[t]) for t in self._rows.owners}
        self._prior = np.concatenate(
            [[], *[n.counts_for_gaps() for n in self._owners.values()]], axis=None
        )
        self._counted = informed(model.network, cases.observed())[self._tables]
        self._solver = BatchSolver(factors, _numbers(self._measured), _numbers(self._tables))
        self._solver.compile(cases.rows * _LEAST_SWEEPS, draws=True)
        circuit = self._solver.circuit
        products = cases.rows * (len(circuit.terms) / 2 if circuit else _ROW_BY_ROW_PRODUCTS)
        self._spare_passes = int(_PRODUCTS_TO_SPARE / (products + _CALL_PRODUCTS))
        evenly = {
            v: np.tile(cases.weights / self._groups[v], (self._groups[v], 1))
            for v, node in self._measured.items()
            if node.pooled  # it needs a first look at the data for its scale
        }
        self._statistics = ExpectedStatistics(np.zeros(len(self._prior)), evenly)
        if start is not None:
            rows = [cast(Table, start.nodes[t]).rows for t in self._owners]
            batch = batch_of(
                cases, {v: cast(Any, start.numeric[v]).predictives for v in cases.values}
            )
            self._statistics = self._expected(
                batch, np.concatenate([[], *rows], axis=None), cases.weights
            )

    def maximise(self, most: int = MOST_ITERATIONS) -> tuple[int, bool]:
        """Run EM, and return its iterations and whether it converged."""
        for iteration in tracked(range(1, most + 1), None, "Filling gaps"):
            before, counts = self._statistics, self._prior + self._statistics.counts
            chances = self._rows.means(counts)
            predictives = {v: node.variable("").predictives for v, node in self._learnt().items()}
            batch = batch_of(self._cases, predictives)
            self._statistics = after = self._expected(batch, chances, self._cases.weights)
            counts = self._prior + after.counts
            moves = [abs(self._rows.means(counts) - chances) * np.sqrt(self._rows.totals(counts))]
            for v, shares in after.shares.items():
                moved = abs(shares - before.shares.get(v, 0)).sum(axis=1)
                moves.append(moved / np.sqrt(1 + shares.sum(axis=1)) / 10)
            if max(each.max(initial=0) for each in moves) < TOLERANCE:
                return iteration, True
        return most, False

    def estimate(self) -> dict[str, Node]:
        """The nodes as EM leaves them. They take expected counts for real, and so are too sure."""
        filled = self._statistics.counts
        return self._with(self._tables_with(self._prior + filled, filled) | self._learnt())

    def augment(self, iterations: int, rng: np.random.Generator) -> Posterior:
        """Draw the tables and the gaps in turn, after so many iterations of EM.

        A chain that has not mixed is followed by one with longer moves, while work can be spared.
        """
        for _ in range(_REFITS):
            filled = self._by_table(self._statistics.counts)
            priors = [table.counts_for_gaps(filled[t]) for t, table in self._owners.items()]
            self._prior = np.concatenate([[], *priors], axis=None)
            self.maximise(1)
        wanted = min(max(_SWEEPS_PER_ITERATION * iterations, _USUAL_SWEEPS), _MOST_SWEEPS)
        sweeps = max(min(wanted, self._spare_passes), _LEAST_SWEEPS)
        tables, measurements = self._chain(sweeps, None, rng)
        steps, spare = 0, self._spare_passes - sweeps
        while tables.effective_draws() < 2 * ENOUGH_DRAWS:
            longer = max(2 * steps, _FEWEST_STEPS, round(2 * tables.widening()))
            if (steps := min(longer, spare // COMPLETIONS)) < max(longer / 2, _FEWEST_STEPS):
                break
            moves = Hamiltonian(self._rows, self._prior, tables.mean_counts, steps)
            tables, measurements = self._chain(COMPLETIONS, moves, rng)
            sweeps, spare = sweeps + COMPLETIONS, spare - steps * COMPLETIONS
        return self._posterior(sweeps, tables, measurements)

    def reweighted(self, before: CompiledModel, rng: np.random.Generator) -> Posterior | None:
        """By importance sampling from the completions that the tables had `before` any new row.

        It is None if too few of those agree with the new rows. There must be no measurements.
        """
        old = [cast(Table, before.nodes[t]) for t in self._owners]
        priors, logs = carried(old, list(self._owners.values()))
        chances = [self._rows.drawn(prior, rng) for prior in priors]
        if self._cases.rows:
            logs += [self._likelihood(batch_of(self._cases, {}), own)[0] for own in chances]
        if not np.isfinite(logs).all():  # an impossible row, which EM will name
            return None
        chosen, worth = resampled(logs, rng)
        if worth < ENOUGH_DRAWS:
            return None
        chain = DirichletAverage(self._rows, priors[chosen[0]])
        copies = _Copies.of(self._cases, self._counted)
        for at in chosen:
            filled = self._filled(copies, chances[at], {}, rng).counts if self._cases.rows else 0
            chain.add(priors[at] + filled)
        posterior = self._posterior(COMPLETIONS, chain, {})
        draws = min(posterior.effective_draws, int(worth))
        return posterior._replace(effective_draws=draws) if draws >= ENOUGH_DRAWS else None

    def _chain(
        self, sweeps: int, moves: Hamiltonian | None, rng: np.random.Generator
    ) -> tuple[DirichletAverage, dict[int, Measurement]]:
        copies, values = _Copies.of(self._cases, self._counted), self._cases.values
        tables = DirichletAverage(self._rows, self._prior + self._statistics.counts)
        measurements = {v: MeasurementAverage(n, values[v]) for v, n in self._measured.items()}
        turns = range(-sweeps // 10, sweeps)  # the first let the chain forget its start
        steps, drawn_rows = moves.steps if moves else 0, copies.cases.rows + _CALL_ROWS
        self._solver.expect(sweeps * steps * self._cases.rows, sweeps * drawn_rows)
        for turn in tracked(turns, len(turns), "Weighing gaps"):
            self._statistics = statistics = self._swept(copies, moves, turn < 0, rng)
            if turn >= 0 and turn * COMPLETIONS % sweeps < COMPLETIONS:  # evenly spaced
                tables.add(self._prior + statistics.counts)
                for v, average in measurements.items():
                    average.add(statistics.shares[v])
        return tables, {v: each.node() for v, each in measurements.items()}

    def _posterior(
        self, sweeps: int, chain: DirichletAverage, measurements: Mapping[int, Node]
    ) -> Posterior:
        tables = self._tables_with(chain.counts(), chain.mean_counts - self._prior)
        tables |= with_completions(self._owners, chain)
        return Posterior(self._with({**tables, **measurements}), sweeps, chain.effective_draws())

    def completed(self, copies: int, rng: np.random.Generator) -> Cases:
        """The rows with their states drawn under EM's estimate, each so many times."""
        cases = self._cases.take(np.arange(self._cases.rows).repeat(copies))
        batch = batch_of(
            cases, {v: node.variable("").predictives for v, node in self._learnt().items()}
        )
        values = self._rows.values(self._rows.means(self._prior + self._statistics.counts))
        entries = self._solver.completions(batch, values, int(rng.integers(2**63)))
        for v, variable in enumerate(self._model.variables):
            if variable.states:
                cases.codes[v] = self._states(entries, v)
        return cases._replace(weights=cases.weights / copies)

    def _swept(
        self, copies: _Copies, moves: Hamiltonian | None, tunes: bool, rng: np.random.Generator
    ) -> ExpectedStatistics:
        """One draw of the parameters given the completed rows, and of the gaps given those."""
        chances = self._rows.drawn(self._prior + self._statistics.counts, rng)
        likelihoods = {v: _drawn_likelihood(node, rng) for v, node in self._learnt().items()}
        if moves:
            likelihood = partial(self._likelihood, batch_of(self._cases, likelihoods))
            chances = moves.moved(chances, likelihood, rng, tunes)
        return self._filled(copies, chances, likelihoods, rng)

    def _filled(
        self,
        copies: _Copies,
        chances: Floats,
        likelihoods: dict[int, Any],
        rng: np.random.Generator,
    ) -> ExpectedStatistics:
        rows, count = self._rows, self._cases.rows
        batch, seed = batch_of(copies.cases, likelihoods), int(rng.integers(2**63))
        entries = self._solver.completions(batch, rows.values(chances), seed)
        counts = weighted_counts(
            entries[self._tables].ravel(), copies.counted, len(self._factors.values)
        )
        shares = {}
        for v in self._measured:
            groups = entries[v] - self._factors.value_start[len(self._factors.sizes) + v]
            cells, size = groups * count + copies.source, self._groups[v]
            shares[v] = weighted_counts(cells, copies.cases.weights, size * count).reshape(
                size, count
            )
        if not copies.rest.any():
            return ExpectedStatistics(rows.pooled(counts), shares)
        rest = self._expected(batch_of(self._cases, likelihoods), chances, copies.rest)
        both = {v: own + rest.shares[v] for v, own in shares.items()}
        return ExpectedStatistics(rows.pooled(counts) + rest.counts, both)

    def _expected(self, batch: Batch, chances: Floats, weights: Floats) -> ExpectedStatistics:
        found = self._solver.posteriors(batch, self._rows.values(chances), weights, self._counted)
        if found.log_weights.min() == -math.inf:
            raise self._impossible(int(found.log_weights.argmin()))
        ends = np.cumsum([*self._groups.values()], dtype=int)
        shares = dict(zip(self._measured, np.split(found.marginals * weights, ends), strict=False))
        return ExpectedStatistics(self._rows.pooled(found.counts), shares)

    def _likelihood(self, batch: Batch, chances: Floats) -> tuple[float, Floats]:
        weights = self._cases.weights
        found = self._solver.posteriors(batch, self._rows.values(chances), weights, self._counted)
        return float(found.log_weights @ weights), self._rows.pooled(found.counts)

    def _learnt(self) -> dict[int, Measurement]:
        """The measurements after the rows as they are now filled in."""
        shares, values = self._statistics.shares, self._cases.values
        return {
            v: shared_out(node, values[v], shares[v]) if v in shares else node
            for v, node in self._measured.items()
        }

    def _states(self, entries: Ints, variable: int) -> Ints:
        sizes = self._factors.sizes
        start = self._factors.value_start[len(sizes) + variable]
        states: Ints = (entries[variable] - start) % sizes[variable]
        return states

    def _by_table(self, counts: Floats) -> dict[int, Floats]:
        values = self._rows.values(counts)
        return {number: self._factors.table(number, values) for number in self._owners}

    def _tables_with(self, counts: Floats, filled: Floats) -> dict[int, Table]:
        own, own_filled = self._by_table(counts), self._by_table(filled)
        return {t: table.after_gaps(own[t], own_filled[t]) for t, table in self._owners.items()}

    def _with(self, learnt: Mapping[int, Node]) -> dict[str, Node]:
        nodes = [learnt.get(number, node) for number, node in enumerate(self._nodes)]
        return Learnt(self._model, nodes, {}).nodes()

    def _impossible(self, row: int) -> DataError:
        pairs = zip(self._model.variables, self._cases.codes[:, row].tolist(), strict=True)
        cells = {variable.name: variable.states[code] for variable, code in pairs if code >= 0}
        return impossible_rows(cells)


def impossible_rows(cells: Findings) -> DataError:
    return DataError(
        f"The data have a row with {describe(cells)}, which the network holds to be impossible. "
        "Correct the row, or replace the zero in the table by a small probability."
    )


def _require_room(rows: int, width: int) -> None:
    Limits().check_memory(_CELL_BYTES * rows * width, f"Filling the gaps of {rows:,} rows at once")


def _numbers(variables: Iterable[int]) -> Ints:
    return np.fromiter(variables, np.int64)


def _drawn_likelihood(node: Measurement, rng: np.random.Generator) -> Any:
    """The distribution in each group, along one axis, under one draw of the parameters."""
    model = node.model
    return model.likelihood(model.draw_parameters(1, rng)).rearranged(
        (1, *model.batch_shape), np.ravel
    )
