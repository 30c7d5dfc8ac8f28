"""Likelihood factors on every path of the engine, against plain enumeration."""

import functools
import math

import numpy as np
import pytest

from posteriori.engine import enumeration
from posteriori.engine.dense.contraction import Question
from posteriori.engine.factors import Evidence, Factors
from posteriori.engine.limits import Limits
from posteriori.engine.map import best_states
from posteriori.engine.map.cluster_passes import Sweep
from posteriori.engine.map.clusters import Clusters
from posteriori.engine.solver import Solver
from posteriori.engine.sparse.batch import Batch, BatchSolver
from tests.engine.ways import watch
from tests.naive import by_entry, enumerate_factors, likelihood_case

close = functools.partial(np.testing.assert_allclose, rtol=1e-9, atol=1e-300)
close_logs = functools.partial(np.testing.assert_allclose, rtol=0, atol=1e-9)
case = functools.cache(likelihood_case)
LIMITS = Limits()


def possible_cases(count):
    for factors, evidence, (used, logs) in map(case, range(count)):
        if logs.max() > -math.inf:
            yield factors, evidence, used, logs, np.logaddexp.reduce(logs)


def test_every_question(way):
    for factors, evidence, used, logs, total in possible_cases(16):
        solver, slots = Solver(factors), factors.slots
        if way == "circuit":
            solver.prepare()
        expected = np.exp(by_entry(used, logs) - total)
        log_weight, marginals, _ = solver.marginals(*evidence, LIMITS)
        close_logs(log_weight, total)
        close(marginals, expected[:slots])
        for variable in (0, 5, 6):
            own = solver.product.owner == variable
            marginals = solver.marginals(*evidence, LIMITS, np.array([variable]))[1]
            close(marginals[own], expected[:slots][own])
        close(solver.entries(evidence, LIMITS)[1][slots:], expected[slots:])
        joint = solver.joint(evidence, [6, 2], LIMITS, logs=False)[1]
        close(joint, [expected[:slots][solver.product.owner == 2]])

        log_weight, best, bests = solver.best(evidence, LIMITS)
        close_logs(log_weight, logs.max())
        assert best.tolist() == [*used[logs.argmax(), :5], *solver.product.first_slots[5:]]
        close_logs(bests, by_entry(used, logs, np.maximum)[:slots])
        states = solver.answer(evidence, Question(draws=20), LIMITS).states
        assert not states[:, 5:].any()
        drawn = np.ravel_multi_index(states.T, factors.sizes)
        assert logs[drawn].min() > total - 20


def test_a_likelihood_can_make_findings_impossible():
    verdicts = []
    for factors, evidence, (_, logs) in map(case, range(60)):
        verdicts.append(logs.max() > -math.inf)
        assert Solver(factors).is_possible(evidence, LIMITS) == verdicts[-1]
        assert (Solver(factors).marginals(*evidence, LIMITS)[0] > -math.inf) == verdicts[-1]
    assert 5 < sum(verdicts) < 55


@pytest.mark.parametrize("compiled", [True, False])
def test_batches(compiled, monkeypatch):
    row_by_row = watch(monkeypatch, Solver, "answer")
    for factors, evidence, used, logs, total in possible_cases(16):
        batches = BatchSolver(factors, np.array([1, 5, 7]), np.arange(factors.tables))
        if compiled:
            batches.compile(100, draws=True)
            assert batches.circuit
        owner, codes = Solver(factors).product.owner, np.full((8, 2), -1, np.int32)
        observed = owner[evidence.slots]
        codes[observed, 0] = evidence.slots - factors.value_start[observed]
        soft = {v: np.column_stack([own, np.zeros(len(own))]) for v, own in evidence.soft.items()}
        batch, counted = Batch(codes, soft), np.ones((factors.tables, 2), bool)
        found = batches.posteriors(batch, None, np.array([2.0, 3.0]), counted)

        prior = enumerate_factors(factors, Evidence())[1]  # the second row has no findings
        expected = np.exp([by_entry(used, logs) - total, by_entry(used, prior)])
        close_logs(found.log_weights, [total, 0])
        close(found.marginals, expected.T[: factors.slots][np.isin(owner, [1, 5, 7])])
        close(found.counts[factors.slots :], ([2, 3] @ expected)[factors.slots :])
        drawn = batches.completions(batch, factors.values, seed=1)[:, 0]
        assert logs[(used[:, 8:] == drawn).all(axis=1)].item() > total - 20
        # The circuit leaves to a plan only a row whose likelihoods span too much.
        is_faint = Solver(factors).product.given(evidence).needs_logs
        assert len(row_by_row) == (2 * is_faint if compiled else 4)
        row_by_row.clear()


@pytest.mark.parametrize("chosen", [[0, 1, 2, 3, 4], [1, 3]])
def test_best_states(chosen, monkeypatch):
    monkeypatch.setattr(best_states, "MOST_TABULATED", 0)
    settled = np.isin(range(8), [*chosen, 5, 6, 7])
    for factors, evidence, used, logs, _ in possible_cases(16):
        _, kinds = np.unique(used[:, chosen], axis=0, return_inverse=True)
        ranked = np.sort(by_entry(kinds[:, None], logs))[::-1][:3]
        best = best_states.best_states(
            Solver(factors), evidence, np.array(chosen), settled, 3, LIMITS
        )
        close_logs(best.log_weights, ranked[ranked > -math.inf])


def test_clusters_give_the_marginal_of_a_chosen_likelihood():
    for factors, evidence, used, logs, _ in possible_cases(16):
        solver = Solver(factors)
        plan = solver.plan(evidence, Question(np.array([5, 6])), LIMITS)
        clusters = Clusters(plan, np.isin(range(8), [5, 6]), 4, LIMITS)
        found = Sweep(clusters, np.ones((1, factors.slots), bool), np.logaddexp).by_slot()[0]
        for variable in {5, 6}.intersection(solver.product.likelihoods):
            own = solver.product.owner == variable
            close_logs(found[own], by_entry(used, logs)[: factors.slots][own])


def test_twelve_binary_parents_cost_thousands_of_entries():
    tables = [([v], np.array([0.5, 0.5])) for v in range(12)]
    tables.append((range(13), np.ones([2] * 12 + [1])))
    solver = Solver(Factors.of([2] * 12 + [1], tables, True, {12: range(12)}))
    logs = np.random.default_rng(0).normal(size=4096)
    [plan] = solver.plans(Evidence(soft={12: logs}), LIMITS)
    assert plan.cost.entries < 5 * 4096
    close(solver.marginals(b"", {12: logs}, LIMITS)[1][24:], np.exp(logs) / np.exp(logs).sum())


def test_only_the_sign_of_zero_is_mended():
    values = Factors.of([3], [([0], np.array([-0.0, -1, 2]))], directed=False).values[3:]
    assert values.tolist() == [0, -1, 2]
    assert not np.signbit(values[0])


def test_a_tiny_model_is_multiplied_out_in_batches(monkeypatch):
    lengths = set()
    for factors, evidence, _ in map(case, range(60)):
        hard = Evidence(evidence.hard)
        used, logs = enumerate_factors(factors, hard)
        total = np.logaddexp.reduce(logs)
        for most in range(2, 82):
            monkeypatch.setattr(enumeration, "MOST_JOINT_STATES", most)
            if not (batches := enumeration.in_batches(factors)):
                continue
            lengths.add(len(batches))
            assert max(factors.sizes[batch.variables].prod() for batch in batches) <= most
            log_weight, marginals = enumeration.enumerated(factors, batches, hard.slot_list)
            close_logs(log_weight, total)
            if total > -math.inf:
                close(marginals, np.exp(by_entry(used, logs) - total)[: factors.slots])
    assert lengths >= {1, 2, 3}
