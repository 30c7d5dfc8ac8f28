import itertools
import json
import pickle

import numpy as np
import pytest
from scipy import stats

import posteriori as po
from posteriori.cli.app import main

BINARY = ["no", "yes"]
RECOVERY = [[[0.4, 0.6], [0.3, 0.7]], [[0.8, 0.2], [0.5, 0.5]]]
DRUG = po.Network(
    {
        "ill": po.Table(BINARY, [0.6, 0.4]),
        "drug": po.Table(BINARY, [[0.8, 0.2], [0.3, 0.7]], ["ill"]),
        "well": po.Table(BINARY, RECOVERY, ["ill", "drug"]),
        "rash": po.Table(["mild", "bad"], [[0.9, 0.1], [0.6, 0.4]], ["drug"]),
    }
)


def close(interval, draws, level=0.9):
    expected = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2])
    return interval == pytest.approx(expected, abs=0.08 * draws.std())


def test_certain_tables_give_the_adjustment_formula_and_a_point():
    found = DRUG.effect("drug", BINARY, "well")
    assert (found.before, found.after) == pytest.approx((0.44, 0.62))
    assert found.interval() == pytest.approx((0.18, 0.18))
    assert DRUG.effect("drug", BINARY, "well", "no", {"ill": "yes"}).difference == pytest.approx(
        -0.3
    )
    assert pickle.loads(pickle.dumps(found)) == found


def test_the_interval_is_that_of_the_formula_under_drawn_tables():
    rng, net = np.random.default_rng(0), DRUG.with_strength(20)
    ill = rng.beta(8, 12, 10**5)
    well = rng.beta(*20 * np.array(RECOVERY).transpose(2, 0, 1)[::-1], (10**5, 2, 2))
    gains = well[..., 1] - well[..., 0]
    interval = net.effect("drug", BINARY, "well").interval(0.9, 20_000)
    assert close(interval, (1 - ill) * gains[:, 0] + ill * gains[:, 1])


@pytest.mark.parametrize("given", [None, {"ill": "yes"}])
def test_draws_are_paired_so_that_no_path_means_no_doubt(given):
    net = po.learn(DRUG.sample(200, 0), {name: node.parents for name, node in DRUG.nodes.items()})
    found = net.effect("rash", ("mild", "bad"), "well", given=given)
    assert found.interval() == pytest.approx((0, 0), abs=1e-12)


def test_gaussians_add_up_along_every_path():
    net = po.Network(
        {
            "kind": po.Table(["a", "b"], [0.25, 0.75], strength=40),
            "dose": po.Gaussian(0, 1),
            "level": po.Gaussian(1, 1, {"dose": [1, 3]}, ["kind"]),
            "gain": po.Gaussian(0, 1, {"level": 2, "dose": -1}),
        }
    )
    found = net.effect("dose", (1, 3), "gain")
    assert found.difference == pytest.approx(8)
    assert close(found.interval(0.9, 20_000), 2 + 8 * stats.beta(30, 10).rvs(10**5, 0))


def test_a_learnt_slope_has_the_interval_of_least_squares():
    age, dose, gain = np.random.default_rng(0).normal(size=(3, 400))
    dose += age
    gain += 2 * dose + 3 * age
    net = po.learn(
        {"age": age, "dose": dose, "gain": gain}, {"dose": "age", "gain": ["age", "dose"]}
    )
    terms = np.column_stack([dose, age, np.ones(400)])
    slopes, squares, *_ = np.linalg.lstsq(terms, gain)
    error = np.sqrt(squares[0] / 397 * np.linalg.inv(terms.T @ terms)[0, 0])
    for given in None, {"age": 0.5}:
        interval = net.effect("dose", (0, 1), "gain", given=given).interval(0.9, 4000)
        assert interval == pytest.approx(stats.norm(slopes[0], error).interval(0.9), abs=error / 3)
    with pytest.warns(po.DataWarning, match="dose"):
        net.effect("dose", (0, 100), "gain")


@pytest.mark.parametrize("family", ["normal", "lognormal", "poisson", None])
def test_a_skewed_number_changes_by_the_difference_of_its_means(family):
    rng = np.random.default_rng(0)
    drug, ill = rng.integers(2, size=(2, 2000))
    cost = np.ceil(rng.lognormal(3 + drug / 2, 0.5))
    data, measured = {"drug": drug, "ill": ill, "cost": cost}, {"cost": family} if family else ()
    net = po.learn(data, {"cost": ["ill", "drug"]}, measurements=measured)
    for given, rows in (None, ill >= 0), ({"ill": 1}, ill == 1):
        found = net.effect("drug", (0, 1), "cost", given=given)
        low, high = found.interval()
        assert low < cost[rows & (drug == 1)].mean() - cost[rows & (drug == 0)].mean() < high
        assert found.difference == pytest.approx((low + high) / 2, abs=0.2)
        assert high - low < 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("drug", "no", "well"), "two values"),
        (("drug", ("no", "no"), "well"), "one state"),
        (("drug", BINARY, "rash"), "'mild' or 'bad'"),
        (("drug", BINARY, "drug"), "neither the treatment"),
        (("drug", BINARY, "well", None, {"rash": "bad"}), "can change 'rash'"),
    ],
)
def test_questions_without_an_effect_are_refused(arguments, message):
    with pytest.raises(po.DataError, match=message):
        DRUG.effect(*arguments)


def test_learnt_arcs_must_be_declared_causal():
    net = po.Network(DRUG.nodes, learnt_arcs=True)
    with pytest.raises(po.ModelError, match="causal=True"):
        net.effect("drug", BINARY, "well")
    assert net.effect("drug", BINARY, "well", causal=True).difference == pytest.approx(0.18)


def network_of(parents):
    return po.Network({n: po.Gaussian(0, 1, dict.fromkeys(own, 1)) for n, own in parents.items()})


def test_adjustment_sets_equal_a_search_of_every_subset():
    names, counts = list("abcdefghi"), set()
    for seed in range(150):
        rng = np.random.default_rng(seed)
        parents = {n: [p for p in names[:at] if rng.random() < 0.35] for at, n in enumerate(names)}
        (treatment, outcome), hidden = rng.permutation(names[5:])[:2].tolist(), names[seed % 9]
        below = {treatment}
        for name in names:
            below |= {name} if below & {*parents[name]} else set()
        cut = network_of({n: [p for p in own if p != treatment] for n, own in parents.items()})
        allowed, minimal = [n for n in names if n not in {*below, outcome, hidden}], []
        for size in range(len(allowed) + 1):
            for own in itertools.combinations(allowed, size):
                is_new = not any({*smaller} <= {*own} for smaller in minimal)
                minimal += [own] * (is_new and cut.d_separated(treatment, outcome, own))
        assert network_of(parents).adjustment_sets(treatment, outcome, hidden) == minimal
        counts.add(len(minimal))
    assert counts >= {0, 1, 2, 3}


def test_of_a_billion_adjustment_sets_a_hundred_are_listed():
    parents = {f"a{n}": [] for n in range(30)} | {f"b{n}": [f"a{n}"] for n in range(30)}
    net = network_of(parents | {"t": [*parents][:30], "y": ["t", *[*parents][30:]]})
    sets = net.adjustment_sets("t", "y")
    assert len(set(sets)) == 100
    assert all(sorted(int(name[1:]) for name in own) == [*range(30)] for own in sets)


def test_the_command_reports_what_the_library_does(tmp_path, capsys):
    net, path = DRUG.with_strength(20), str(tmp_path / "drug.json")
    po.write(net, path)
    assert main(["effect", path, "drug", "no", "yes", "well", "--level", "0.9", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["difference"] == pytest.approx(0.18)
    assert report["interval"] == pytest.approx(net.effect("drug", BINARY, "well").interval(0.9))
    assert report["adjustment_sets"] == [["ill"]]
    po.write(po.Network(net.nodes, learnt_arcs=True), path)
    assert main(["effect", path, "drug", "no", "yes", "well"]) == 1
    assert "--causal" in capsys.readouterr().err
