import math

import numpy as np
import pytest

from posteriori import parallel
from posteriori.engine import enumeration, jit, problem
from posteriori.engine.dense import large_steps, matrices
from posteriori.engine.planning import fitting, planner, search, splitting
from posteriori.engine.planning.stages import Stages


def _plain(patch):
    patch.setattr(jit, "active", False)
    patch.setattr(jit, "PATIENCE", math.inf)


def _compiled(patch):
    patch.setattr(jit, "active", True)


def _logs(patch):
    patch.setattr(problem.Problem, "needs_logs", True)


def _matrices(patch):
    patch.setattr(large_steps, "MATRIX_PRODUCTS", 1)
    patch.setattr(large_steps, "MATRIX_SIDE", 1)
    patch.setattr(matrices, "PIECE", 200)
    patch.setattr(matrices, "SHORTEST_PIECE", 2)


def _threads(patch):
    patch.setattr(large_steps, "THREADED_PRODUCTS", 1)
    patch.setattr(large_steps, "THREADED_ENTRIES", 1)
    patch.setattr(parallel, "cores", lambda: 3)


def _split(patch):
    """Every unobserved effect is answered on its own."""
    patch.setattr(splitting, "_SMALLEST_WHOLE", 0)
    patch.setattr(splitting, "GAIN", 1e-6)


def _searched(patch):
    """Zeros are propagated and the tree is annealed, however small the problem."""
    patch.setattr(planner, "COMPILE_ABOVE_SECONDS", 0)
    patch.setattr(planner, "WORTH_IT", 0)
    patch.setattr(search, "SHARE", 2000)


WAYS = {
    "in full": [_plain],
    "numpy": [_plain],
    "numpy in logs": [_plain, _logs],
    "loops": [_compiled],
    "loops in logs": [_compiled, _logs],
    "matrices": [_compiled, _matrices],
    "matrices on threads": [_compiled, _matrices, _threads],
    "split": [_plain, _split],
    "threads": [_compiled, _threads],
    "threads in logs": [_compiled, _threads, _logs],
    "searched": [_compiled, _searched],
    "circuit": [_compiled],
    "stages": [_plain],
    "stages of matrices": [_compiled, _matrices],
    "slices": [_compiled],
    "slices in logs": [_plain, _logs],
}


@pytest.fixture(params=WAYS)
def way(request, monkeypatch):
    """Forces every question down one way of running it, and gives the name of that way."""
    most = 2**13 if request.param == "in full" else 0
    monkeypatch.setattr(enumeration, "MOST_JOINT_STATES", most)
    for setting in WAYS[request.param]:
        setting(monkeypatch)
    if request.param.startswith("slices"):
        monkeypatch.setattr(planner, "fitted", _slice_two)
    if request.param.startswith("stages"):
        monkeypatch.setattr(planner, "fitted", _in_stages)
    return request.param


@pytest.fixture
def given(way):
    """`given(net, findings)`, forced down each way in turn."""
    return lambda net, findings: (net.prepare() if way == "circuit" else net).given(findings)


def _slice_two(plan, limits):
    while len(plan.sliced) < 2 and plan.cost.largest > 1:
        plan = fitting.sliced_once(plan)
    return plan


def _in_stages(plan, limits):
    """Two steps to a stage."""
    leaves, nodes = len(plan.tree.inputs), len(plan.tree.start) - 1
    return plan._replace(stages=Stages(np.array([0, *range(leaves + 2, nodes, 2), nodes]), 0))
