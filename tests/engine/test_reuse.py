"""One network, used for long and by many at once."""

import itertools
import multiprocessing
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import posteriori as po
from posteriori.engine import jit, jit_policy
from posteriori.engine.dense import large_steps
from tests.naive import binary, grid


def answers(net, count=60):
    names = list(net.variables)
    cases = [{names[i % len(names)]: i % 2, names[-1 - i % 7]: 1} for i in range(count)]
    return np.array([[b[1] for b in net.given(case).marginals().values()] for case in cases])


def test_eight_threads_agree_with_one_while_the_network_prepares_itself(monkeypatch):
    expected, net = answers(grid(6)), grid(6)
    monkeypatch.setattr(jit, "active", True)
    monkeypatch.setattr(jit_policy, "PREPARE_AFTER_SECONDS", 0.02)
    with ThreadPoolExecutor(8) as pool:
        for found in pool.map(answers, [net] * 8):
            np.testing.assert_allclose(found, expected, rtol=1e-12)
    assert net._model.solver._runner


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_agrees_with_its_parent(monkeypatch):
    monkeypatch.setattr(large_steps, "THREADED_PRODUCTS", 100)
    monkeypatch.setattr(jit, "active", True)
    net, fork = grid(6), multiprocessing.get_context("fork")
    expected = answers(net, 3)  # starts the parent's threads
    with fork.Pool(1) as pool:
        np.testing.assert_allclose(
            pool.apply_async(answers, (net, 3)).get(60), expected, rtol=1e-12
        )


def test_queries_do_not_grow_memory():
    net = po.examples.circuit().prepare()
    tracemalloc.start()
    for i in range(20_000):
        net.given({"a": i % 2, "g1": "normal"}).marginals()
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 20_000


def test_draws_do_not_depend_on_what_was_compiled_or_prepared(monkeypatch):
    net = grid(7)
    monkeypatch.setattr(jit, "active", False)
    before = net.given({"6,6": 1}).sample(20, rng=3)
    np.testing.assert_equal(net.prepare().given({"6,6": 1}).sample(20, rng=3), before)


def test_a_one_off_question_imports_no_compiler():
    script = (
        "import sys, posteriori as po; po.examples.circuit().given({'e': 1}).marginals();"
        "print(sorted({'numba', 'scipy', 'pandas'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@pytest.mark.parametrize("shape", ["chain", "star"])
def test_depth_and_width_meet_no_recursion_limit(shape):
    parent = {"chain": lambda i: i - 1, "star": lambda i: 0}[shape]
    nodes = {str(i): binary([0.2, 0.7], [str(parent(i))]) for i in range(1, 6000)}
    net = po.Network({"0": binary(0.4)} | nodes)
    assert net.given().marginals()["5999"][1] == pytest.approx(0.4)  # 0.4 is the fixed point
    assert net.plan().singly_connected
    assert net.plan().work < 10 * 6000


@pytest.mark.parametrize(("pause", "compiles"), [(0.001, True), (1, False)])
def test_a_busy_loop_brings_on_the_compiler_and_clicks_do_not(monkeypatch, pause, compiles):
    clock = itertools.count(step=0.003 + pause)
    monkeypatch.setattr(jit_policy, "time", SimpleNamespace(perf_counter=clock.__next__))
    monkeypatch.setattr(jit_policy, "_last_charged", 0)
    monkeypatch.setattr(jit, "active", False)
    for _ in range(1000):
        jit_policy.charge(0.003)
    assert jit.active == compiles
