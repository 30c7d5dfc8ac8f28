"""What runs while a kernel is not worth compiling gives what the kernel would."""

import itertools
import math
import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import posteriori as po
from posteriori.engine import jit
from posteriori.engine.factors import Evidence
from posteriori.engine.problem import Product
from posteriori.engine.sampling.join_graph import join_graph
from posteriori.engine.sampling.propagation import proposal
from posteriori.engine.sampling.reduction import elimination_orders, reduced_problem
from posteriori.engine.sparse import batch_arrays
from posteriori.engine.sparse.batch import Batch, BatchSolver
from posteriori.engine.sparse.preparation import Preparation
from tests.engine.ways import watch
from tests.naive import binary, likelihood_case, random_network


def plain_and_compiled(job):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jit.Kernel, "is_due", False)
        compiled_calls = watch(patch, jit.Kernel, "compiled")
        plain = job()
    assert not compiled_calls
    return plain, job()


@pytest.mark.parametrize("seed", range(3))
def test_the_search_and_the_unrolling_give_one_circuit(seed):
    factors = random_network(seed, variables=7, most_states=3)._model.solver.factors
    plain, compiled = plain_and_compiled(lambda: Preparation(factors).merged)
    np.testing.assert_equal(plain[0], compiled[0])
    np.testing.assert_equal(plain[1].circuit, compiled[1].circuit)


def check_batch(factors, batch):
    tables, rng = np.arange(factors.tables), np.random.default_rng(0)
    weights, counted = rng.random(batch.rows), rng.random((len(tables), batch.rows)) < 0.8

    def job():
        solver = BatchSolver(factors, np.array([0, 1]), tables)
        solver.compile(batch.rows, draws=True)
        found = solver.posteriors(batch, None, weights, counted)
        possible = batch.take(np.flatnonzero(found.log_weights > -math.inf))
        return *found, solver.completions(possible, factors.values, 1)

    for plain, compiled in zip(*plain_and_compiled(job), strict=True):
        np.testing.assert_allclose(plain, compiled, rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize("seed", range(6))
def test_batches_agree_in_posteriors_counts_and_draws(seed, monkeypatch):
    monkeypatch.setattr(batch_arrays, "_CELLS_AT_ONCE", 5000)
    factors, evidence, _ = likelihood_case(seed)
    rng, rows = np.random.default_rng(seed), 70
    codes = rng.integers(-2, factors.sizes[:, None], (len(factors.sizes), rows)).clip(-1)
    codes[[*evidence.soft]], codes[5:] = -1, -1
    soft = {
        v: logs[:, None] + rng.normal(size=(len(logs), rows)) for v, logs in evidence.soft.items()
    }
    check_batch(factors, Batch(codes.astype(np.int32), soft))


def test_batches_agree_where_rows_need_rescaling_or_logs():
    signs = {f"s{i}": binary([1e-30, 1e-40][:: (-1) ** (i // 20)], ["H"]) for i in range(40)}
    factors = po.Network({"H": binary(0.3), **signs})._model.solver.factors
    codes = np.where(np.random.default_rng(0).random((41, 12)) < np.linspace(0, 1, 12), 1, -1)
    codes[0], codes[21:, -1] = -1, -1
    check_batch(factors, Batch(codes.astype(np.int32), {}))


def test_a_patient_kernel_waits_until_it_has_lost_what_compiling_costs(monkeypatch):
    monkeypatch.setattr(jit, "eager", False)
    monkeypatch.setattr(jit.Kernel, "is_cached", False)
    slow, long = (jit.patient(2)(jit.Kernel(lambda: 1)) for _ in range(2))
    for _ in range(3):
        assert not slow.is_due
        slow.charge(0.7)
        long.expect(1.9)
    assert slow.is_due
    assert not long.is_due
    long.expect(2.1)
    assert long.is_due


def test_a_small_job_compiles_nothing_but_uses_what_is_compiled(tmp_path):
    script = """
import posteriori as po
from posteriori.engine import jit
from posteriori.engine.soft_findings import to_weights
po.learn({"a": [0, 1, None, 1] * 9, "b": [0, None, 1, 1] * 9}, {"b": ["a"]})
print(jit.active, to_weights.is_due)
"""
    compiling = script + "import numpy; to_weights.compiled(numpy.ones(1))"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    printed = [
        subprocess.check_output([sys.executable, "-c", own], env=environment, text=True).split()
        for own in (compiling, script)
    ]
    assert printed == [["True", "False"], ["True", "True"]]
    assert [path.name.split("-")[0] for path in tmp_path.rglob("*.nbi")] == [
        "soft_findings.to_weights"
    ]


def test_the_first_of_several_rounds_shows_what_the_rest_will_repay(monkeypatch):
    monkeypatch.setattr(jit, "eager", False)
    monkeypatch.setattr(jit.Kernel, "is_cached", False)
    busy, idle = (jit.patient(2)(jit.Kernel(lambda: 1)) for _ in range(2))
    seen = []
    for rounds in 5, 0, 0, 0, 0:
        with jit.standing_for(rounds):
            seen.append((busy.is_due, idle.is_due))
            busy.charge(0.6)
            idle.charge(0.3)
    assert seen == [(False, False)] + [(True, False)] * 4
    idle.charge(0.6)
    assert idle.is_due


@pytest.mark.parametrize("question", ["marginals", "most_probable"])
def test_large_steps_in_numpy_keep_to_the_memory_of_their_plan(question, monkeypatch):
    monkeypatch.setattr(jit.Kernel, "is_due", False)
    rng, names = np.random.default_rng(0), "abcdef"
    pairs = itertools.combinations(names, 2)
    graph = po.FactorGraph(
        dict.fromkeys(names, range(13)), {p: rng.random((13, 13)) for p in pairs}
    )
    beliefs, planned = graph.given(), graph.plan().memory
    tracemalloc.start()
    getattr(beliefs, question)()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert planned > 1e7
    assert peak < 1.1 * planned


@pytest.mark.parametrize("loopy", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_a_proposal_is_the_same(seed, loopy):
    factors = random_network(seed, variables=7, most_states=3)._model.solver.factors
    reduced = reduced_problem(Product(factors._replace(directed=False)).given(Evidence()), range(7))
    graph = join_graph(reduced, elimination_orders(reduced)[0], 4, math.inf)
    plain, compiled = plain_and_compiled(lambda: proposal(graph, loopy))
    np.testing.assert_allclose(plain.cells, compiled.cells, rtol=1e-9, atol=1e-12)
    assert plain.log_scale == pytest.approx(compiled.log_scale)
