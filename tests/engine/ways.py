"""The ways in which the engine can run a question: how to force each, and how to see it run."""

import math

import numpy as np
import pytest

from posteriori import parallel
from posteriori.engine import enumeration, jit, problem, solver
from posteriori.engine.dense import array_products, contraction, large_steps, matrices, slices
from posteriori.engine.planning import fitting, planner, plans, search, splitting
from posteriori.engine.planning.stages import Stages
from posteriori.engine.sparse.runner import Runner


def _slice_two(plan, limits):
    while len(plan.sliced) < 2 and plan.cost.largest > 1:
        plan = fitting.sliced_once(plan)
    return plan


def _in_stages(plan, limits):
    """Two steps to a stage."""
    leaves, nodes = len(plan.tree.inputs), len(plan.tree.start) - 1
    return plan._replace(stages=Stages(np.array([0, *range(leaves + 2, nodes, 2), nodes]), 0))


SETTINGS = {
    "enumeration": [(enumeration, "MOST_JOINT_STATES", 2**13), (jit, "active", False)],
    "numpy": [(jit, "active", False), (jit, "PATIENCE", math.inf)],
    "loops": [(jit, "active", True)],
    "logs": [(problem.Problem, "needs_logs", True)],
    "weights": [
        (large_steps, "LOG_PRODUCTS", 1),
        (array_products, "FEW_PRODUCTS", 0),
        (array_products, "PIECE", 60),
    ],
    "matrices": [
        (large_steps, "MATRIX_PRODUCTS", 1),
        (large_steps, "MATRIX_SIDE", 1),
        (matrices, "PIECE", 200),
        (matrices, "SHORTEST_PIECE", 2),
    ],
    "threads": [
        (large_steps, "THREADED_PRODUCTS", 1),
        (large_steps, "THREADED_ENTRIES", 1),
        (parallel, "cores", lambda: 3),
    ],
    "split": [(splitting, "_SMALLEST_WHOLE", 0), (splitting, "GAIN", 1e-6)],
    "search": [
        (planner, "SEARCH_ABOVE_SECONDS", 0),
        (planner, "WORTH_IT", 0),
        (search, "SHARE", 2000),
    ],
    "circuit": [(jit, "active", True)],
    "stages": [(planner, "fitted", _in_stages)],
    "slices": [(planner, "fitted", _slice_two)],
}

# A path has run once this function was called, with arguments that pass the test if there is one.
WITNESSES = {
    "enumeration": (solver, "enumerated", None),
    "numpy": (contraction, "ArrayPasses", None),
    "loops": (contraction, "CompiledPasses", None),
    "logs": (problem.Problem, "in_logs", None),
    "weights": (array_products, "_by_weights", None),
    "matrices": (large_steps, "multiply_matrices", None),
    "threads": (large_steps, "in_parallel", lambda job, parts: parts > 1),
    "split": (solver, "run_parts", None),
    "search": (search, "annealed", None),
    "circuit": (Runner, "run", None),
    "stages": (plans, "in_stages", None),
    "slices": (slices, "_total", None),
}

WAYS = [
    "enumeration",
    "circuit",
    *["numpy", "numpy logs", "numpy split", "numpy stages", "numpy logs slices"],
    *["loops", "loops logs", "loops search", "loops slices", "loops threads", "loops threads logs"],
    *["loops matrices", "loops matrices threads", "loops matrices stages", "loops logs weights"],
]


def watch(patch, owner, name, test=None):
    """A list that gains an item with each call of this function that passes the test."""
    function, calls = getattr(owner, name), []

    def watched(*arguments, **keywords):
        if test is None or test(*arguments):
            calls.append(name)
        return function(*arguments, **keywords)

    patch.setattr(owner, name, watched)
    return calls


def ways_without(*paths):
    """For a test whose questions never take these paths."""
    ways = [way for way in WAYS if not set(paths) & set(way.split())]
    return pytest.mark.parametrize("way", ways, indirect=True)
