"""The value of information, thresholds and uncertain tables."""

import numpy as np
import pytest
from scipy import integrate, stats

import posteriori as po
from tests.decisions.trees import Tree, random_diagram

YES_NO = ["yes", "no"]


def bet(strength=None):
    """Betting wins 1 with chance p and else loses 1, so it is best where p is above a half."""
    nodes = {
        "win": po.Table(YES_NO, [0.6, 0.4], strength=strength),
        "tip": po.Table(YES_NO, [[1, 0], [0, 1]], ["win"]),
        "idle": po.Table(YES_NO, [0.5, 0.5], strength=strength),
        "bet": po.Decision(YES_NO),
        "gain": po.Utility([[1, -1], [0, 0]], ["bet", "win"]),
        "mood": po.Utility([0, 0], ["idle"]),
    }
    return po.Network(nodes)


def test_knowing_the_site_is_worth_55_in_all():
    strategy = po.examples.oil().solve()
    assert strategy.expected_utility + strategy.value_of("site") == pytest.approx(55)
    assert strategy.given({"test": "no"}).value_of("site", before="drill") == pytest.approx(35)
    assert strategy.value_of("reading", before="drill") == 0


@pytest.mark.parametrize("seed", range(15))
def test_each_value_is_that_of_one_more_arc(seed):
    net = random_diagram(seed)
    strategy = net.solve()
    before = strategy.decisions[seed % 3]
    for test in strategy.next_tests(before):
        informed = Tree(net.with_arc(test.name, before)).rolled_back()
        assert test.value == pytest.approx(informed - strategy.expected_utility, abs=1e-9)


def test_tests_are_ranked_net_of_costs_and_the_unpriced_are_left_out():
    tests = bet().solve().next_tests(costs={"win": 0.5, "tip": 0.1})
    assert [test.name for test in tests] == ["tip", "win"]
    assert [test.net for test in tests] == pytest.approx([0.3, -0.1])


def moved(net, row, value):
    node = net.nodes[row.variable]
    if row.state is None:
        values = node.values.copy()
        values[tuple(row.given.values())] = value
        return net.with_node(row.variable, po.Utility(values, node.parents))
    old = node.rows[tuple(row.given.values())]
    new = old * (1 - value) / (1 - row.value)
    new[row.state] = value
    return net.with_row(row.variable, row.given, new)


def test_the_decision_changes_at_each_threshold_and_not_before():
    checked = 0
    for seed in range(6):
        net = random_diagram(seed, chances=3, decisions=2, most_states=2)
        first = net.solve().decisions[0]
        findings = dict.fromkeys(net.nodes[first].parents, 0)
        if not Tree(net, findings).p.any():
            continue
        found = net.solve(findings).thresholds(first)
        for row in [row for row in found if row.distance > 1e-4][:8]:
            for share, is_best in (0.5, True), (1 - 1e-5, True), (1 + 1e-5, False):
                changed = moved(net, row, row.value + share * (row.threshold - row.value))
                options = net.variables[first]
                values = [Tree(changed, findings | {first: o}).rolled_back() for o in options]
                assert (values[found.best] > max(values) - 1e-10) == is_best
            checked += 1
    assert checked > 15


@pytest.mark.parametrize("states", [YES_NO, YES_NO[::-1]])
def test_thresholds_of_oil_and_of_a_noisy_cause(states):
    fee = po.examples.oil().solve().thresholds("test", among="fee")[0]
    assert (fee.threshold, fee.then) == (pytest.approx(-12.5), "no")
    noisy = po.NoisyOr({"idle": {"yes": 0.8}}, leak=0.2, states=states)
    net = bet().with_node("win", noisy)
    rows = {tuple(row.given): row.threshold for row in net.solve().thresholds("bet", "win")}
    assert net.solve().expected_utility == pytest.approx(2 * 0.52 - 1)
    assert rows == pytest.approx({(): 1 / 6, ("idle",): 0.75})


@pytest.mark.parametrize("signs", [0, 6])
def test_uncertain_tables_against_the_beta_distribution(signs):
    """Earlier results come as findings on nodes that share the table."""
    nodes, findings = dict(bet(10).nodes), {f"past{i}": "no" for i in range(signs)}
    nodes |= dict.fromkeys(["win", *findings], nodes["win"].replace(shared="p"))
    strategy, p = po.Network(nodes).solve(findings), stats.beta(6, 4 + signs)
    chances = strategy.chance_best("bet", draws=20_000)
    assert chances == pytest.approx({"yes": p.sf(0.5), "no": p.cdf(0.5)}, abs=0.012)
    ends = strategy.intervals("bet", 0.8, draws=20_000)
    assert ends["yes"] == pytest.approx(2 * np.array(p.interval(0.8)) - 1, abs=0.02)
    assert ends["no"] == (0, 0)
    tables = strategy.value_of_learning(draws=20_000)
    regret = integrate.quad(lambda x: (1 - 2 * x) * p.pdf(x), 0, 0.5)[0]
    assert [table.name for table in tables] == ["win", "idle"]
    assert abs(tables[0].value - regret) < 4 * tables[0].error
    assert (tables[1].value, tables.together) == (0, pytest.approx(tables[0].value))


def test_certain_tables_leave_no_doubt():
    strategy = bet().solve()
    assert strategy.chance_best("bet") == {"yes": 1, "no": 0}
    assert strategy.intervals("bet")["yes"] == pytest.approx((0.2, 0.2))
    assert not strategy.value_of_learning()


def test_the_worked_solution_rolls_oil_back():
    strategy = po.examples.oil().solve()
    for language, advice in ("en", "So choose test=yes."), ("ja", "test=yes を選ぶ"):
        text = strategy.explain(language).text()
        assert "EU(test=yes) = 0.24 × 77.5 + 0.35 × 22.8571 + 0.41 × (-10) = 22.5" in text
        assert advice in text


@pytest.mark.parametrize("seed", range(10))
def test_a_worked_solution_arrives_at_the_expected_utility(seed):
    strategy = random_diagram(seed, most_states=2).solve()
    total = strategy.explain().steps[-1].lines[-1][-1]
    assert float(total) == pytest.approx(strategy.expected_utility)
