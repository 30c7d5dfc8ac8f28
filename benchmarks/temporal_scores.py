"""Learnt dynamic networks: held-out scores on public data, and how often their intervals hold.

python -m benchmarks.temporal_scores [public] [coverage]
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy import stats

import posteriori as po
from benchmarks.timing import print_table, shared


def one_series(name: str, rows: pd.DataFrame) -> list[str]:
    """The last third is scored one step at a time, by models learnt from the rest."""
    cut = 2 * len(rows) // 3
    past, later = rows[:cut], rows[cut:]
    models = po.learn(past, time=True), po.learn(past, time=True, hidden={"regime": range(1, 6)})
    scores = [own.given(rows).filtered()["log_evidence"][cut:].mean() for own in models]
    return [name, *[f"{-own:.3f}" for own in (without_time(po.learn(past), later).mean(), *scores)]]


def without_time(net: po.Network, rows: pd.DataFrame) -> np.ndarray:
    return np.array(
        [
            net.given(row.dropna().to_dict()).log_evidence
            for _, row in rows.astype(object).iterrows()
        ]
    )


def patients() -> list[str]:
    """Every fifth patient is held out, and each visit after the first is scored."""
    rows = pd.read_csv(shared("data", "pbc_visits.csv")).drop(columns=["futime", "status"])
    rows["day"] = rows.groupby("id").cumcount()
    past, held = rows[rows["id"] % 5 > 0], rows[rows["id"] % 5 == 0]
    keys, later = {"time": "day", "series": "id"}, held[held["day"] > 0].drop(columns=["id", "day"])
    models = po.learn(past, **keys), po.learn(past, **keys, hidden={"regime": 5})
    frames = [
        own.given(held, samples=own_samples).filtered("stage")
        for own, own_samples in zip(models, (10_000, None), strict=True)
    ]
    net = po.learn(past.drop(columns=["id", "day"]))
    plain = without_time(net, later) - without_time(net, later[list(models[0].static)])
    scores = [plain.mean(), *[own.query("day > 0")["log_evidence"].mean() for own in frames]]
    return ["Patient visits", *[f"{-own:.3f}" for own in scores]]


def public() -> None:
    nile = pd.read_csv(shared("data", "nile.csv"))[["value"]]
    lines = (
        one_series("The Nile", nile),
        one_series("The geyser", pd.read_csv(shared("data", "geyser.csv"))),
        patients(),
    )
    print_table(["Log loss a step", "Without time", "With time", "With hidden states"], lines)


def chain(rng: np.random.Generator) -> po.DynamicNetwork:
    stay, apart = rng.uniform(0.7, 0.95, 2), rng.uniform(2, 4)
    state = po.Table([0, 1], [[stay[0], 1 - stay[0]], [1 - stay[1], stay[1]]], [po.Previous("x")])
    return po.DynamicNetwork(
        {"x": state, "y": po.Gaussian([0, apart], 1, parents=["x"])},
        {"x": po.Table([0, 1], [0.5, 0.5])},
    )


def holds(seed: int, steps: int, gaps: float) -> list[float]:
    """Whether a 90% interval holds the chance five steps ahead; how likely the next number's is."""
    truth = chain(rng := np.random.default_rng(seed))
    rows = pd.DataFrame(truth.sample(steps + 1, rng=rng))
    past = rows[:steps].assign(x=rows["x"][:steps].mask(rng.random(steps) < gaps))
    if gaps < 1:
        learnt = po.learn(past, {"x": [po.Previous("x")], "y": ["x"]}, {"x": [0, 1]}, time=True)
        state = "x=1"
    else:
        learnt = po.learn(past := past[["y"]], time=True, hidden={"x": 2})
        state = f"x={1 + learnt.nodes['y'].model.predictive().mean().argmax()}"
    found = learnt.given(past).forecast(steps=5, level=0.9)
    chances, ends = (
        truth.given(past).forecast("x", 5)["x=1"],
        found[["y low", "y high"]].to_numpy()[0],
    )
    masses = np.diff(stats.norm.cdf(ends - truth.nodes["y"].intercept[:, None])).ravel()
    holds_chance = found[f"{state} low"][4] < chances[4] < found[f"{state} high"][4]
    return [holds_chance, masses @ [1 - chances[0], chances[0]]]


def coverage(repeats: int = 100) -> None:
    lines = [
        [
            f"{steps} steps, {gaps:.0%} of the states unseen",
            *[
                f"{own:.0%}"
                for own in np.mean([holds(seed, steps, gaps) for seed in range(repeats)], axis=0)
            ],
        ]
        for steps, gaps in ((50, 0), (300, 0), (300, 0.8), (300, 1))
    ]
    print_table(["90% intervals hold", "A chance", "The next number"], lines)


if __name__ == "__main__":
    warnings.simplefilter("ignore", po.DataWarning)
    for table in public, coverage:
        if table.__name__ in sys.argv[1:] or not sys.argv[1:]:
            table()
