"""Learnt arcs: errors and time beside R's bnlearn, and how far their uncertainty can be trusted.

python -m benchmarks.arcs search [SEED [NETWORK ...]]   uses Rscript, if that is on the path
python -m benchmarks.arcs coverage [REPEATS [VARIABLES ...]]
"""

import itertools
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import posteriori as po
from benchmarks.workloads import network
from posteriori.queries.intervals import all_intervals

ROWS = {
    "alarm": 20_000,
    "insurance": 0,
    "hailfinder": 0,
    "win95pts": 0,
    "hepar2": 20_000,
    "andes": 0,
}
TABU = """
rows <- read.csv(commandArgs(TRUE)[1], colClasses = "factor", check.names = FALSE)
took <- system.time(net <- bnlearn::tabu(rows, score = "bde", iss = 1, maxp = 5))
cat(took[["user.self"]], t(bnlearn::arcs(net)))
"""


def simulated(name, seed):
    """Rows, without the columns that never vary, which bnlearn refuses."""
    truth = network(name)
    rows = pd.DataFrame(truth.sample(ROWS.get(name) or 5000, seed)).astype("category")
    return {*map(frozenset, truth.arcs)}, rows.loc[:, rows.nunique() > 1]


def bnlearn(rows):
    with tempfile.TemporaryDirectory() as folder:
        rows.apply(lambda column: column.cat.codes).to_csv(Path(folder, "rows.csv"), index=False)
        command = ["Rscript", "-e", TABU.strip().replace("\n", ";"), Path(folder, "rows.csv")]
        seconds, *ends = subprocess.check_output(command, text=True).split()
    return float(seconds), list(zip(ends[::2], ends[1::2], strict=True))


def search(seed=0, *names):
    po.learn(simulated("alarm", 0)[1])  # compiles
    edges = []
    for name in names or ROWS:
        real, rows = simulated(name, int(seed))
        start = time.process_time()
        net = po.learn(rows)
        found = {"Posteriori": (time.process_time() - start, net.arcs)}
        if shutil.which("Rscript"):
            found["bnlearn"] = bnlearn(rows)
        for tool, (seconds, arcs) in found.items():
            errors = len(real ^ {*map(frozenset, arcs)})
            print(f"{name:11} {tool:10} {seconds:6.2f} s {errors:4} errors")
        arcs = net.arc_probabilities
        for edge in {*map(frozenset, arcs)}:
            one, other = edge
            edges.append((arcs.get((one, other), 0) + arcs.get((other, one), 0), edge in real))
    edges = pd.DataFrame(edges, columns=["probability", "real"])
    bands = pd.cut(edges.probability, [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.001])
    print(edges.groupby(bands).agg({"probability": "mean", "real": ["mean", "size"]}).round(2))


def random_truth(variables, rng):
    """Two or three states, up to three parents, and rows from a logistic model with noise."""
    sizes, nodes = rng.integers(2, 4, variables), {}
    for v, size in enumerate(sizes):
        parents = rng.choice(v, min(v, rng.integers(4)), replace=False)
        logits = rng.normal(0, 0.5, size) + rng.normal(0, 0.5, [*sizes[parents], size])
        for axis, parent in enumerate(parents):
            shape = [sizes[parent] if own == axis else 1 for own in range(len(parents))]
            logits += rng.normal(0, 1, [*shape, size])
        rows = np.exp(logits) / np.exp(logits).sum(axis=-1, keepdims=True)
        nodes[f"v{v}"] = po.Table(range(size), rows, [f"v{parent}" for parent in parents])
    return po.Network(nodes)


def coverage(repeats=500, *variables):
    """Of 90% intervals for each variable given two others, with all structures and with one."""
    for count, rows in itertools.product(map(int, variables or (6, 20)), (100, 1000, 10_000)):
        found = [held(count, rows, repeat) for repeat in range(int(repeats))]
        (share, width), (share_alone, width_alone) = np.mean(found, axis=0)
        print(
            f"{count:2} variables {rows:6,} rows: {share:.1%}, width {width:.3f}; "
            f"one structure: {share_alone:.1%}, width {width_alone:.3f}",
            flush=True,
        )


def held(count, rows, repeat):
    rng = np.random.default_rng([count, rows, repeat])
    truth = random_truth(count, rng)
    net = po.learn(truth.sample(rows, rng), states=truth.variables)
    names, case = rng.permutation(list(truth.variables)).tolist(), truth.sample(1, rng)
    findings, asked = {name: case[name][0] for name in names[:2]}, names[2:]
    real, found = [truth.given(findings)[name][0] for name in asked], []
    for own in net, po.Network(net.nodes):
        ends = all_intervals(own.given(findings), 0.9, names=asked)
        low, high = np.transpose([ends[name][0] for name in asked])
        found.append([np.mean((low <= real) & (real <= high)), np.mean(high - low)])
    return found


if __name__ == "__main__":
    {"search": search, "coverage": coverage}[sys.argv[1]](*sys.argv[2:])
