"""How often 90% intervals are right: `python -m benchmarks.calibration [STUDY REPEATS]`.

`prior` draws its tables from the prior that it learns with, and so checks the computation. `gaps`
and `effects` learn with no options, from truths that no prior of ours would draw.
"""

import sys
from functools import partial

import numpy as np
from scipy.special import ndtr

import posteriori as po
from posteriori.inference.mixture import drawn_marginals

STATES = {"a": range(2), "b": range(3), "c": range(2), "d": range(2), "e": range(3)}
PARENTS = {"a": [], "b": ["a"], "c": ["a"], "d": ["b", "c"], "e": ["c"]}


def question(seed, rows, missing, pseudo_count=None, level=0.9, draws=1000):
    """The truth and the interval of a variable, given some others from one more case."""
    rng = np.random.default_rng([seed, rows])
    nodes = {}
    for name, parents in PARENTS.items():
        shape = [len(STATES[each]) for each in (*parents, name)]
        weights = rng.exponential(size=shape) if pseudo_count else rng.lognormal(size=shape)
        nodes[name] = po.Table(STATES[name], weights / weights.sum(-1, keepdims=True), parents)
    truth = po.Network(nodes)
    simulated = truth.sample(rows + 1, rng)
    data = {
        n: np.where(rng.random(rows) < missing, np.nan, own[1:]) for n, own in simulated.items()
    }
    target, *others = rng.permutation(list(STATES)).tolist()
    findings = {name: simulated[name][0] for name in others[: rng.integers(5)]}
    net = po.learn(data, PARENTS, STATES, pseudo_count=pseudo_count, rng=rng)
    return truth.given(findings)[target][0], *net.given(findings).interval(
        target, 0, level, draws, rng
    )


def holds_the_truth(seed, rows, missing, level, draws):
    truth, low, high = question(seed, rows, missing, 1, level, draws)
    return low <= truth <= high


def effect(seed, rows, confounders):
    """The true effect of a treatment and its interval. Chances are probits, with interactions."""
    rng = np.random.default_rng([seed, rows])
    names = [f"x{i}" for i in range(confounders)]
    nodes = {name: po.Table([0, 1], rng.dirichlet([4, 4])) for name in names}
    for name, parents in ("t", names), ("y", [*names, "t"]):
        x = np.moveaxis(np.indices([2] * len(parents)), 0, -1) - 0.5
        pairs = np.triu(rng.normal(0, 0.5 / len(parents) ** 0.5, [len(parents)] * 2), 1)
        z = x @ rng.uniform(-0.7, 0.7, len(parents)) + (x @ pairs * x).sum(-1)
        chances = ndtr(z - (name == "y") * rng.random())
        nodes[name] = po.Table([0, 1], np.stack([1 - chances, chances], -1), parents)
    truth = po.Network(nodes)
    net = po.learn(truth.sample(rows, rng), {name: node.parents for name, node in nodes.items()})
    before, after = (
        drawn_marginals(net.do({"t": t}).given(), ["y"], 400, seed)["y"][:, 1] for t in (0, 1)
    )
    chances = [truth.do({"t": t}).given()["y"][1] for t in (0, 1)]
    return chances[1] - chances[0], *np.quantile(after - before, [0.05, 0.95])


STUDIES = {
    "prior": [
        partial(question, rows=rows, missing=missing, pseudo_count=1)
        for missing in (0, 0.3)
        for rows in (20, 200, 2000)
    ],
    "gaps": [partial(question, rows=2000, missing=missing) for missing in (0, 0.3, 0.95)],
    "effects": [partial(effect, rows=1500, confounders=count) for count in (2, 9)],
}

if __name__ == "__main__":
    repeats = int(sys.argv[2]) if sys.argv[2:] else 500
    for study in sys.argv[1:2] or STUDIES:
        for cell in STUDIES[study]:
            truths, lows, highs = np.transpose([cell(seed) for seed in range(repeats)])
            held, width = np.mean((lows <= truths) & (truths <= highs)), np.mean(highs - lows)
            print(
                f"{study} {cell.keywords}: {held:.1%} of {repeats}, width {width:.3f}", flush=True
            )
