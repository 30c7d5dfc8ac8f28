"""Hidden classes beside StepMix: `python -m benchmarks.hidden_classes [fit | coverage REPEATS]`.

`fit` needs stepmix, which gets ten starts and its default tolerance. Each program learns from the
same rows, and is scored by its mean log likelihood on 20,000 others. Times are CPU seconds, after
a first call. `coverage` counts the 90% intervals that hold the truth.
"""

import sys
import time
import warnings

import numpy as np

import posteriori as po

HELD_OUT = 20_000
CASES = [  # rows, classes, columns with three states, numeric columns, the share of gaps
    (2000, 3, 10, 0, 0),
    (10_000, 4, 12, 0, 0),
    (10_000, 4, 12, 0, 0.2),
    (10_000, 4, 0, 6, 0),
    (10_000, 4, 6, 4, 0),
]


def simulated(rng, rows, classes, labelled, numeric, gaps=0):
    """The columns, the size of each class, and each labelled column's chances in each class."""
    sizes = 0.6 ** np.arange(classes) / (0.6 ** np.arange(classes)).sum()
    kind, odds = rng.choice(classes, rows, p=sizes), rng.lognormal(size=(labelled, classes, 3))
    chances = odds / odds.sum(axis=2, keepdims=True)
    columns = [(rng.random((rows, 1)) > own[kind].cumsum(axis=1)).sum(axis=1) for own in chances]
    for _ in range(numeric):
        means, sds = rng.normal(size=classes), rng.uniform(0.7, 1.3, classes)
        columns.append(rng.normal(means[kind], sds[kind]))
    return np.where(rng.random((len(columns), rows)) < gaps, np.nan, columns), sizes, chances


def named(columns):
    return {f"x{n}": own for n, own in enumerate(columns)}


def timed(function, *arguments, **keywords):
    started = time.process_time()
    return function(*arguments, **keywords), time.process_time() - started


def stepmix(classes, labelled, numeric, gaps):
    from stepmix.stepmix import StepMix

    kinds = {"categorical": labelled, "gaussian_diag": numeric}
    parts = {
        kind: {"model": kind + "_nan" * bool(gaps), "n_columns": count}
        for kind, count in kinds.items()
        if count
    }
    return StepMix(classes, measurement=parts, n_init=10, random_state=0, progress_bar=0)


def fit():
    warnings.filterwarnings("ignore", module="stepmix")
    warnings.filterwarnings("ignore", category=po.DataWarning)  # of far values among the held out
    for seed, (rows, classes, *kinds) in enumerate(CASES):
        columns = simulated(np.random.default_rng(seed), rows + HELD_OUT, classes, *kinds)[0]
        train, test = np.split(columns, [rows], axis=1)
        po.learn(named(train), hidden={"kind": classes})
        net, ours = timed(po.learn, named(train), hidden={"kind": classes})
        peer, theirs = timed(stepmix(classes, *kinds).fit, train.T)
        print(
            f"{rows:,} rows, {classes} classes, {kinds[0]} + {kinds[1]} columns, {kinds[2]:.0%} "
            f"gaps: {net.predict(named(test), 'kind')['log_evidence'].mean():.4f} in {ours:.2f} s; "
            f"StepMix {peer.score(test.T):.4f} in {theirs:.2f} s ({theirs / ours:.1f} times)",
            flush=True,
        )


def coverage(repeats):
    for rows in 500, 5000:
        found = []
        for seed in range(repeats):
            columns, sizes, chances = simulated(np.random.default_rng(seed), rows, 2, 6, 0)
            net = po.learn(named(columns), hidden={"kind": 2})
            # The first class is the learnt one that is nearer to it.
            learnt = np.array([net.nodes[name].rows for name in named(columns)])
            first = 1 + int(abs(learnt - chances).sum() > abs(learnt[:, ::-1] - chances).sum())
            size = net.given().interval("kind", first, 0.9)
            chance = net.given({"kind": first}).interval("x0", 0, 0.9)
            pairs = (size, sizes[0]), (chance, chances[0, 0, 0])
            found.append([(low <= truth <= high, high - low) for (low, high), truth in pairs])
        for what, (held, width) in zip(("size", "chance"), np.mean(found, axis=0), strict=True):
            print(f"{rows:,} rows, a class's {what}: {held:.1%} of {repeats}, {width:.3f} wide")


if __name__ == "__main__":
    coverage(int(sys.argv[2])) if sys.argv[1:2] == ["coverage"] else fit()
