"""What shortens a batched circuit leaves its answers as they are."""

import math

import numpy as np
import pytest

from posteriori.engine.factors import Evidence
from posteriori.engine.limits import Limits
from posteriori.engine.planning import search
from posteriori.engine.planning.rooting import rooted_at
from posteriori.engine.solver import Solver
from posteriori.engine.sparse.batch import LANES, Batch, BatchSolver
from posteriori.engine.sparse.batch_kernels import _add_up
from posteriori.engine.sparse.batch_memory import recycled
from tests.naive import grid, random_network


@pytest.mark.parametrize("seed", range(8))
def test_a_tree_can_be_rooted_at_any_input(seed):
    factors = random_network(seed, variables=7, most_states=3)._model.solver.factors
    tree, cost = search.greedy(factors, np.arange(2 * factors.tables), factors.sizes)
    for leaf, factor in enumerate(tree.inputs):
        turned, own_cost = search.Candidate.of(rooted_at(tree, factor), factors.sizes)
        assert turned.right[-1] == leaf
        assert sorted([*turned.left, *turned.right]) == [*range(2 * cost.steps)]
        assert abs(own_cost.products - cost.products) <= cost.largest


@pytest.mark.parametrize("products", range(6))
def test_a_sum_taken_two_products_at_a_time_is_the_plain_sum(products):
    rng = np.random.default_rng(products)
    terms, cells = rng.integers(4, size=2 * products), rng.random((5, LANES))
    expected = (cells[terms[::2]] * cells[terms[1::2]]).sum(axis=0)
    _add_up(
        cells.ravel(), *np.uint64([4 * LANES, LANES]), np.uint32(terms), *np.uint64([0, len(terms)])
    )
    np.testing.assert_allclose(cells[4], expected, rtol=1e-15)


def test_a_circuit_of_over_a_quarter_million_products_runs_in_less_memory():
    factors, rng = grid(12)._model.solver.factors, np.random.default_rng(0)
    solver, codes = BatchSolver(factors, np.array([60])), rng.integers(-2, 2, (144, 40)).clip(-1)
    solver.compile(1000)
    assert solver.circuit.products > 2**18
    assert recycled(solver.circuit).length < solver.circuit.cells
    found = solver.posteriors(Batch(codes.astype(np.int32), {}))
    for row, own in enumerate(codes.T):
        evidence = Evidence.of((2 * np.arange(144) + own)[own >= 0].tolist())
        log_weight, marginals, _ = Solver(factors).marginals(*evidence, Limits(), [60])
        assert math.isclose(found.log_weights[row], log_weight)
        np.testing.assert_allclose(found.marginals[:, row], marginals[120:122])
