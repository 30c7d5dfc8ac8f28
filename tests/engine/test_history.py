"""A plan, a refusal and an answer do not depend on what the process did before."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import posteriori as po
from posteriori.engine import jit, solver
from tests.engine.ways import watch
from tests.naive import binary, grid

ROOT = Path(__file__).parents[2]


def networks():
    """One with many ties, and one that zeros make far cheaper than it looks."""

    def filled(side, ones):
        return {n: binary(ones[len(t.parents)], t.parents) for n, t in grid(side).nodes.items()}

    tied = filled(5, [0.5, [0.5, 0.5], [0.3, 0.7, 0.7, 0.3]])
    return po.Network(tied), po.Network(
        filled(12, [0.5, [0, 1], [0, 0, 0, 1]]) | {"0,0": binary(1)}
    )


def outcomes(net, **limits):
    """What must be the same exactly, and what must be so to rounding."""
    findings = {"3,3": 1}
    plan, beliefs = net.plan(findings, **limits), net.given(findings, **limits)
    try:
        marginals = [belief[1] for belief in beliefs.marginals().values()]
        searches = [
            (1, None),
            (4, None),
            (3, list(net.variables)[:3]),
            (2, list(net.variables)[:8]),
        ]
        best = [beliefs.most_probable(k, over=over) for k, over in searches[: 1 if limits else 4]]
        draws = {name: list(own) for name, own in beliefs.sample(5, rng=1).items()}
    except po.TooLarge as refusal:
        assert not plan.within_limits
        return (plan, str(refusal)), []
    return (plan, [(found.tied, [row.states for row in found]) for found in best], draws), marginals


def survey(tied, sparse):
    found = [outcomes(tied), outcomes(sparse)]
    was_compiled = jit.active
    limits = [(sparse, 10), (sparse, 5000), (tied, 300), (tied, 1000), (tied, 1e9)]
    found += [outcomes(net, work_limit=limit) for net, limit in limits]
    return [*found, outcomes(tied, memory_limit=8000)], was_compiled


def test_a_fresh_process_a_busy_one_and_a_prepared_network_agree():
    script = """
import pickle, sys
from tests.engine.test_history import jit, networks, survey
jit.PATIENCE = 60
sys.stdout.buffer.write(pickle.dumps(survey(*networks())))
"""
    fresh, was_compiled = pickle.loads(
        subprocess.check_output([sys.executable, "-c", script], cwd=ROOT)
    )
    assert not was_compiled
    assert {exact[0].within_limits for exact, _ in fresh} == {True, False}
    assert all(tied for tied, _ in fresh[0][0][1][:2])
    po.examples.cold().prepare()
    for nets in networks(), [net.prepare() for net in networks()]:
        for (exact, close), expected in zip(survey(*nets)[0], fresh, strict=True):
            assert exact == expected[0]
            np.testing.assert_allclose(close, expected[1], rtol=1e-12)


def test_water_gets_one_plan_and_is_answered_under_a_limit_that_its_zeros_meet(shared):
    jit.active = False
    net = po.read(shared / "networks/bnlearn/water.bif.gz")
    plans = [net.plan(), net.plan(work_limit=1e6)]
    assert plans[0].work > 1e6 > plans[1].work
    assert net.given(work_limit=1e6).marginals()
    assert [net.prepare().plan(), net.plan(work_limit=1e6)] == plans


def test_a_limit_that_the_circuit_fits_needs_no_plan(monkeypatch):
    net = grid(4).prepare()
    planned = watch(monkeypatch, solver, "make_plan")
    net.given({"3,3": 1}, work_limit=1e4, memory_limit=1e5).marginals()
    assert not planned
    with pytest.raises(po.TooLarge):
        net.given({"3,3": 1}, work_limit=10).marginals()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.parametrize("call", ["kernel.compiled(logs)", "kernel.entry_point(logs)(logs)"])
def test_a_compile_cache_that_cannot_be_written_is_done_without(tmp_path, call):
    script = f"""
import numpy, resource
from posteriori.engine.soft_findings import to_weights as kernel
resource.setrlimit(resource.RLIMIT_FSIZE, (2048, 2048))
logs = numpy.ones(2)
print({call})
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-Bc", script], env=environment, text=True)
    assert printed.strip() == "(1.0, True)"
    assert list(tmp_path.iterdir())
    assert not list(tmp_path.rglob("*.nbc"))
