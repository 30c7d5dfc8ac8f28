"""Gaussian networks: new findings beside pgmpy, a long chain, and rows with numbers.

python -m benchmarks.gaussian [peer] [chain] [rows] [gaps]
"""

import itertools
import sys
import tracemalloc
import warnings
from collections import deque
from collections.abc import Iterator

import numpy as np
import pandas as pd

import posteriori as po
from benchmarks.timing import duration, median_seconds, print_table, seconds, shared
from posteriori.data.cases import cases_of
from posteriori.data.datasets import open_dataset
from posteriori.inference.batch import completed


def beside_pgmpy(name: str) -> list[str]:
    """Each call observes another fifth, and reads the mean and variance of all the rest.

    Ours are read belief by belief, and then by `moments`. pgmpy's stay in its arrays.
    """
    from pgmpy.models import LinearGaussianBayesianNetwork

    path, rng = shared("networks", "gaussian", f"{name}.json"), np.random.default_rng(0)
    net, peer = po.read(path).prepare(), LinearGaussianBayesianNetwork.load(str(path))
    rows, count = pd.DataFrame(net.sample(200, rng)), len(net.variables) // 5
    frames = [rows.iloc[[i], rng.permutation(rows.shape[1])[:count]] for i in range(len(rows))]
    cases = [(f.iloc[0].to_dict(), [n for n in net.variables if n not in f]) for f in frames]

    def ours() -> Iterator[list[tuple[float, float]]]:
        for findings, others in cases:
            beliefs = net.given(findings).marginals()
            yield [((own := beliefs[name]).mean(), own.var()) for name in others]

    def at_once() -> Iterator[dict[str, tuple[float, float]]]:
        return (net.given(findings).marginals().moments() for findings, _ in cases)

    def theirs() -> Iterator[tuple]:
        return map(peer.predict_probability, frames)

    for (_, others), own, (names, means, cov) in zip(cases, ours(), theirs(), strict=True):
        expected = np.c_[means[0], cov.diagonal()][[names.index(name) for name in others]]
        np.testing.assert_allclose(own, expected, 1e-4, 1e-4)  # pgmpy rounds the joint
    jobs = [lambda job=job: deque(job(), 0) for job in (ours, at_once, theirs)]
    *mine, other = times = [time / len(cases) for time in median_seconds(*jobs, budget=3)]
    return [name, *map(duration, times), ", ".join(f"{other / own:.0f}" for own in mine)]


def chain(length: int) -> list[str]:
    """From building a chain with every tenth number observed, to all its means and variances."""

    def job() -> None:
        links = {f"x{i}": po.Gaussian(0, 1, {f"x{i - 1}": 0.9}) for i in range(1, length)}
        net = po.Network({"x0": po.Gaussian(0, 1), **links})
        beliefs = net.given({f"x{i}": 1.0 for i in range(0, length, 10)}).marginals()
        assert all(belief.var() + belief.mean() > 0 for belief in beliefs.values())

    time = seconds(job)
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return [f"{length:,}", duration(time), f"{peak / 1e6:.0f} MB"]


def mixed_table(rows: int, numbers: int, categories: int) -> pd.DataFrame:
    """Correlated numbers, half of them skewed, which a class and the categories shift."""
    rng, fixed = np.random.default_rng(0), np.random.default_rng(1)
    kind = rng.integers(2, size=rows)
    codes = (rng.integers(3, size=(categories, rows)) + kind * rng.integers(2, size=rows)) % 3
    z = fixed.normal(0, 0.4, (numbers, 4)) @ rng.standard_normal((4, rows))
    z += 0.5 * (rng.standard_normal(z.shape) + kind + codes[np.arange(numbers) % categories])
    z[::2] = np.exp(z[::2] / 2)
    labels = {f"c{i}": np.array(["a", "b", "c"])[own] for i, own in enumerate(codes)}
    return pd.DataFrame({**{f"x{i}": own for i, own in enumerate(z)}, **labels, "class": kind})


def complete_rows() -> list[str]:
    """Five numbers and five categories, beside the same table with its numbers cut in three."""
    warnings.simplefilter("ignore", po.DataWarning)  # of a few far values in a million
    mixed = mixed_table(1_000_000, 5, 5)
    thirds = {f"x{i}": pd.qcut(mixed[f"x{i}"], 3, ["a", "b", "c"]).astype(str) for i in range(5)}
    tables = mixed, mixed.assign(**thirds)
    nets = [po.learn(table[:20_000], target="class") for table in tables]
    jobs = [lambda n=n, t=t: n.predict(t, "class") for n, t in zip(nets, tables, strict=True)]
    own, plain = median_seconds(*jobs, least=5)
    return ["1,000,000", duration(own), duration(plain), f"{own / plain:.2f}"]


def rows_with_gaps() -> list[str]:
    table, rng = mixed_table(10_000, 30, 5), np.random.default_rng(0)
    net, gappy = po.learn(table, target="class"), table.mask(rng.random(table.shape) < 0.2)
    [columns] = open_dataset(gappy).batches(list(net.variables))
    cases, _ = cases_of(net._model.variables, columns)
    jobs = lambda: net.predict(gappy, "class"), lambda: completed(net._model, cases, rng)
    return ["10,000", *map(duration, median_seconds(*jobs))]


def main(parts: list[str]) -> None:
    if "peer" in parts:
        rows = map(beside_pgmpy, ["ecoli70", "magic-niab"])
        print_table(["network", "by belief", "at once", "pgmpy", "ratios"], rows)
    if "chain" in parts:
        rows = itertools.islice(map(chain, [10_000, 10_000, 30_000, 100_000]), 1, None)
        print_table(["chain", "time", "memory"], rows)  # the first run loads the compiler
    if "rows" in parts:
        print_table(["complete rows", "mixed", "categories", "ratio"], [complete_rows()])
    if "gaps" in parts:
        print_table(["rows of 30 numbers, with gaps", "predict", "completed"], [rows_with_gaps()])


if __name__ == "__main__":
    main(sys.argv[1:] or ["peer", "chain", "rows", "gaps"])
