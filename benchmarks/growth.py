"""How four jobs grow with their size: `python -m benchmarks.growth [JOB...]`.

Ten times the size should cost at most 13 times.
"""

import sys

import numpy as np
import pandas as pd

import posteriori as po
from benchmarks import workloads
from benchmarks.timing import duration, median_seconds, print_table
from posteriori.engine import jit


def variables(size):
    """`predict` on two rows of a chain."""
    net = workloads.with_random_tables(workloads.chain(size), np.random.default_rng(0))
    rows = pd.DataFrame(net.sample(2, 0))
    return lambda: net.predict(rows, "v0")


def findings(size):
    """`impact` on the last of a chain of hidden variables, each with a reading."""
    parents = workloads.chain(size) + [[hidden] for hidden in range(size)]
    net = workloads.with_random_tables(parents, np.random.default_rng(0))
    seen = {name: own[0] for name, own in list(net.sample(1, 0).items())[size:]}
    return lambda: net.given(seen).impact(f"v{size - 1}")


def causes(size):
    """`most_probable(3)` on a noisy-OR whose causes are all alike, so that all of them tie."""
    nodes = {f"x{number}": po.Table([0, 1], [0.99, 0.01]) for number in range(size)}
    net = po.Network(nodes | {"y": po.NoisyOr(dict.fromkeys(nodes, 0.5), leak=0.001)})
    return lambda: net.given({"y": True}).most_probable(3)


def categories(size):
    """`predict` on a pandas column whose unused categories are no states of its variable."""
    states = [f"state {number}" for number in range(size)]
    net = po.Network(
        {
            "x": po.Table(states, np.full(size, 1 / size)),
            "y": po.Table([0, 1], np.full((size, 2), 0.5), ["x"]),
        }
    )
    unused = [f"other {number}" for number in range(size)]
    rows = pd.DataFrame({"x": pd.Categorical(states[:1] * 100, states[:1] + unused)})
    return lambda: net.predict(rows, "y")


SIZES = {variables: 500, findings: 200, causes: 300, categories: 100}

if __name__ == "__main__":
    jit.activate(eagerly=True)
    lines = []
    for job, size in SIZES.items():
        if job.__name__ in sys.argv[1:] or not sys.argv[1:]:
            small, large = median_seconds(job(size), job(10 * size), budget=2, least=5)
            times = duration(small), duration(large), f"{large / small:.1f}"
            lines.append([f"{size:,} {job.__name__}", *times])
    print_table(["size", "time", "at ten times", "ratio (goal ≤ 13)"], lines)
