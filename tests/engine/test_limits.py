import multiprocessing
import subprocess
import sys
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import posteriori as po
from posteriori.engine import limits, machine
from posteriori.engine.planning import planner
from tests.naive import binary, grid

CORNER = {"12,12": 1, "3,4": 0}


def everything(beliefs):
    return np.array([beliefs.log_evidence, *[b[1] for b in beliefs.marginals().values()]])


@pytest.fixture(scope="module")
def net():
    return grid(13)


def test_a_plan_past_the_memory_limit_is_sliced_and_stays_exact(net):
    limit = net.plan(CORNER).memory / 8
    plan = net.plan(CORNER, memory_limit=limit)
    assert plan.slices > 1
    assert plan.memory <= limit
    sliced = everything(net.given(CORNER, memory_limit=limit))
    np.testing.assert_allclose(sliced, everything(net.given(CORNER)), rtol=1e-11)


def test_the_memory_taken_is_what_the_plan_says():
    net, limit = grid(17), 6e6
    net.given(memory_limit=limit).marginals()  # loads the kernels
    tracemalloc.start()
    net.given(memory_limit=limit).marginals()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert limit / 4 < peak < 1.2 * limit


def test_a_long_model_fits_in_stages_where_slicing_would_never_end():
    rng, states = np.random.default_rng(0), range(12)
    nodes = {"0": po.Table(states, [1 / 12] * 12), "1": po.Table(states, [1 / 12] * 12)}
    for column in range(2, 400):  # each depends on the last, and on one three further back
        rows = rng.dirichlet([1] * 12, (12, 12))
        nodes[str(column)] = po.Table(states, rows, [str(column - 1), str(max(column - 4, 0))])
    net, findings = po.Network(nodes), {"399": 3}
    whole = net.plan(findings)
    assert net.plan(findings, memory_limit=whole.memory / 4).seconds < 3 * whole.seconds
    staged = everything(net.given(findings, memory_limit=whole.memory / 4))
    np.testing.assert_allclose(staged, everything(net.given(findings)), rtol=1e-11)


@pytest.mark.parametrize("kind", ["threads", "processes"])
def test_slices_run_on_an_executor(net, kind):
    limit, spawn = net.plan(CORNER).memory / 4, multiprocessing.get_context("spawn")
    pool = ThreadPoolExecutor(2) if kind == "threads" else ProcessPoolExecutor(1, spawn)
    with pool:
        shared_out = everything(net.given(CORNER, memory_limit=limit, executor=pool))
    np.testing.assert_allclose(shared_out, everything(net.given(CORNER)), rtol=1e-11)


def test_progress_is_reported_and_an_interrupt_cancels_what_waits(net, monkeypatch):
    monkeypatch.setattr(limits, "QUIET_SECONDS", 0)
    futures = []

    class Recording(ThreadPoolExecutor):
        def submit(self, job, *arguments):
            futures.append(super().submit(job, *arguments))
            return futures[-1]

    def interrupt(parts, total):
        if total is None:  # the planning
            yield from parts
            return
        assert total >= 8
        yield next(iter(parts))
        raise KeyboardInterrupt

    with Recording(1) as pool:
        beliefs = net.given(CORNER, memory_limit=net.plan(CORNER).memory / 20, executor=pool)
        beliefs.limits = replace(beliefs.limits, track=interrupt)
        with pytest.raises(KeyboardInterrupt):
            beliefs.marginals()
    assert any(future.cancelled() for future in futures)


def test_a_40_by_40_grid_is_refused_with_the_estimate_and_the_options():
    net = grid(40)
    with pytest.raises(po.TooLarge, match=r"needs .* products, about .* of memory.*net\.estimate"):
        net.given().marginals()
    assert not net.plan().within_limits
    assert net.given({"0,1": 1})["1,1"][1] > 0  # a question about one corner is still small


def test_limits_that_cannot_be_met(net):
    with pytest.raises(po.TooLarge, match="work limit is 100 products"):
        net.given(work_limit=100).marginals()
    with pytest.raises(po.TooLarge, match="limit is 10 bytes"):
        po.examples.cold().prepare().given(memory_limit=10).marginals()
    with pytest.raises(po.TooLarge, match="entries needs"):
        net.given().joint(*list(net.variables)[:60])
    with pytest.raises(po.TooLarge, match="draws"):
        net.given().sample(10**12)
    with pytest.raises(po.DataError, match="memory_limit must be a positive number, not '1GB'"):
        net.given(memory_limit="1GB")


def test_a_hopelessly_dense_model_is_refused():
    names = [str(i) for i in range(90)]
    pairs = {(a, b): [[2, 1], [1, 2]] for i, a in enumerate(names) for b in names[:i]}
    with pytest.raises(po.TooLarge, match=r"more than 1e\+24 entries"):
        po.FactorGraph(dict.fromkeys(names, (0, 1)), pairs).given().marginals()


def test_zeros_and_findings_shrink_the_plan(monkeypatch):
    copies = {
        name: binary([0] * (2 ** len(n.parents) - 1) + [1], n.parents)
        for name, n in grid(16).nodes.items()
    }
    net = po.Network(copies | {"0,0": binary(0.5)})
    monkeypatch.setattr(planner, "SEARCH_ABOVE_SECONDS", 0)
    assert net.plan({"0,0": 1}).work < net.plan().work / 100


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/job/step",
            {
                "job/memory.max": "1000",
                "job/memory.current": "700",
                "job/memory.stat": "anon 1\ninactive_file 200",
                "job/step/memory.max": "max",
            },
        ),
        (
            "4:memory:/unmounted",
            {
                "memory/memory.limit_in_bytes": "1000",
                "memory/memory.usage_in_bytes": "700",
                "memory/memory.stat": "total_inactive_file 200",
            },
        ),
    ],
)
def test_a_containers_limit_bounds_the_available_memory(tmp_path, membership, files):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert machine.available_memory(tmp_path) == 500


def test_many_unobserved_effects_do_not_make_a_network_too_wide():
    rng = np.random.default_rng(0)
    nodes = {f"cause{i}": binary(0.1) for i in range(120)}
    for i in range(400):
        causes = [f"cause{j}" for j in rng.permutation(120)[:3]]
        nodes[f"effect{i}"] = binary(rng.random(8), causes)
    net, findings = po.Network(nodes), {f"effect{i}": 1 for i in range(5)}
    marginals = net.given(findings).marginals()
    for name in list(nodes)[::25]:
        assert marginals[name].array == pytest.approx(net.given(findings)[name].array)
    assert net.plan(findings).within_limits


@pytest.mark.skipif(sys.platform == "win32", reason="needs a timer signal")
def test_an_interrupt_at_any_moment_is_a_keyboard_interrupt():
    script = """
import signal
from posteriori.engine.planning import planner
from tests.naive import grid
net = grid(9).prepare()
limit = net.plan().memory / 2  # which the circuit does not fit
net.given({"8,8": 1}, memory_limit=limit).marginals()
signal.signal(signal.SIGALRM, signal.default_int_handler)
for moment in range(400):
    try:
        signal.setitimer(signal.ITIMER_REAL, 1e-4 + 7e-6 * moment)
        for _ in range(100):
            net.given({"8,8": 1}, memory_limit=limit).marginals()
    except KeyboardInterrupt:
        pass
"""
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2], check=True)
