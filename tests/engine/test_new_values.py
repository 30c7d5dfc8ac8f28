"""New values for the tables, on the tree and the circuit that exist."""

import numpy as np
import pytest

import posteriori as po
from posteriori.engine import solver as solving
from posteriori.engine.factors import Evidence, Factors
from posteriori.engine.limits import Limits
from posteriori.engine.solver import Solver
from posteriori.engine.sparse import preparation
from posteriori.engine.sparse.batch import Batch, BatchSolver
from tests.engine.ways import watch
from tests.naive import by_entry, enumerate_factors, grid

# A loop, with zeros and with equal entries that a circuit merges.
LINK = np.array([[1, 1, 0], [0, 2, 1], [1, 0, 2.0]])
FACTORS = Factors.of([3] * 4, [((v, (v + 1) % 4), LINK) for v in range(4)], directed=False)
EVIDENCE = Evidence(np.array([1], "<u4").tobytes())


def changed(seed, keeps_zeros=True):
    values = np.random.default_rng(seed).random(len(FACTORS.values))
    values[: FACTORS.slots] = 1
    return values * (FACTORS.values > 0) if keeps_zeros else values


def posterior(values):
    used, logs = enumerate_factors(FACTORS._replace(values=values), EVIDENCE)
    return np.exp(by_entry(used, logs) - np.logaddexp.reduce(logs))


def check(solver, values):
    expected, slots = posterior(values), FACTORS.slots
    np.testing.assert_allclose(solver.marginals(*EVIDENCE, Limits())[1], expected[:slots])
    np.testing.assert_allclose(solver.entries(EVIDENCE, Limits())[1][slots:], expected[slots:])


def test_new_values_need_no_planning_or_unrolling(monkeypatch):
    solver = Solver(FACTORS)
    solver.prepare()
    check(solver, FACTORS.values)
    spied = [(solving, "make_plan"), (solving, "enumerated"), (preparation, "unroll")]
    calls = [watch(monkeypatch, *place) for place in spied]
    for seed in range(3):
        check(solver.with_values(changed(seed)), changed(seed))
    check(solver, FACTORS.values)
    assert calls == [[], [], []]


@pytest.mark.parametrize("values", [changed(0, keeps_zeros=False), changed(0) ** 200])
def test_values_that_the_circuit_cannot_run_are_still_answered(values):
    solver = Solver(FACTORS)
    solver.prepare()
    check(solver.with_values(values), values)


@pytest.mark.parametrize(
    ("merged", "keeps_zeros", "rows_left"), [(False, True, 0), (False, False, 1), (True, True, 1)]
)
def test_a_batch_takes_new_values_on_its_circuit_if_it_can(
    merged, keeps_zeros, rows_left, monkeypatch
):
    batches, values = BatchSolver(FACTORS, np.arange(4)), changed(1, keeps_zeros)
    batches.compile(100, draws=not merged)
    row_by_row = watch(monkeypatch, Solver, "marginals")
    found = batches.posteriors(Batch(np.array([[1], [-1], [-1], [-1]], np.int32), {}), values)
    np.testing.assert_allclose(found.marginals[:, 0], posterior(values)[: FACTORS.slots])
    assert len(row_by_row) == rows_left


def test_an_edited_network_runs_on_the_circuits_of_the_old_one(monkeypatch):
    net, findings = grid(4).prepare(), {"3,3": 1}
    edited = net.with_row("0,0", {}, [0.9, 0.1])
    expected = po.Network(edited.nodes).given(findings).marginals().by_slot
    plans = watch(monkeypatch, solving, "make_plan")
    np.testing.assert_allclose(edited.given(findings).marginals().by_slot, expected, rtol=1e-12)
    assert not plans
