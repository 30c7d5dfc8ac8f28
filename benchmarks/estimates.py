"""Whether the standard errors of estimates are honest, and how long a wide grid takes.

python -m benchmarks.estimates [--cases N] [--samples N] [NAME ...]

A NAME is a kind of random model in `KINDS`, a public network, or `grid`. On a public network each
case puts 20 leaves in their least likely states. Those networks are narrow enough for a nearly
exact proposal, so each is run again with the smallest clusters, where the weights are uneven.
"""

import argparse
import statistics
import time
from unittest import mock

import numpy as np

import posteriori as po
from benchmarks.timing import duration, print_table
from benchmarks.workloads import grid, network, with_random_tables
from posteriori.engine.sampling import estimation
from tests.scale.calibration import dense_model, magnet, misses, unlikely_findings, wide_network

FIRST_SEED = 1000  # the tests use lower ones
KINDS = {  # from a seed: the model, the findings and the memory limit
    "frustrated": lambda seed: (dense_model(seed), {}, None),
    "unlikely": lambda seed: (*wide_network(seed), None),
    "ferromagnet": lambda seed: (dense_model(seed, 24, 0.1, bias=1), {}, None),
    "potts": lambda seed: (dense_model(seed, 12, 0.2, states=4, bias=1), {}, 1e6),
    "lattice": lambda seed: (magnet(18, 0.7, 0.1, seed), {}, 2e6),
    "weak": lambda seed: (dense_model(seed, 24, 0.4), {}, None),
    "strong": lambda seed: (dense_model(seed, 24, 30), {}, None),
    "larger": lambda seed: (dense_model(seed, 29, 2), {}, None),
    "ternary": lambda seed: (dense_model(seed, 15, 3, states=3), {}, None),
    "deterministic": lambda seed: (*wide_network(seed, concentration=0.03), None),
    "low-memory": lambda seed: (*wide_network(seed, 14, 40, 3, states=3), 3e5),
}


def timed_estimate(net, findings, samples, seed=0, memory_limit=None):
    started = time.process_time()
    estimate = net.estimate(findings, samples, seed, memory_limit=memory_limit)
    return estimate, time.process_time() - started


def calibration(cases, samples):
    states, evidence, effective, times, refused = [], [], [], [], 0
    for seed, (net, findings, memory_limit) in enumerate(cases):
        try:
            estimate, seconds = timed_estimate(net, findings, samples, seed, memory_limit)
        except po.TooFewSamples:
            refused += 1
            continue
        of_states, of_evidence = misses(estimate, net.given(findings))
        states.append(abs(of_states))
        evidence.append(abs(of_evidence))
        effective.append(estimate.effective_sample_size)
        times.append(seconds)
    if not times:
        return [0, refused, *[""] * 8]
    pooled = np.concatenate(states)
    return [
        len(times),
        refused,
        f"{np.mean(pooled <= 3):.2%}",
        f"{np.mean(pooled <= 4):.2%}",
        f"{pooled.max():.1f}",
        f"{np.sqrt(np.mean(pooled**2)):.2f}",
        f"{np.mean(np.array(evidence) <= 3):.1%}",
        f"{max(evidence):.1f}",
        f"{statistics.median(effective):,.0f}",
        duration(statistics.median(times)),
    ]


def calibrations(names, count, samples):
    for name in names:
        if name in KINDS:
            cases = map(KINDS[name], range(FIRST_SEED, FIRST_SEED + count))
            yield [name, *calibration(cases, samples)]
            continue
        net = network(name)
        cases = [(net, unlikely_findings(net, 20, seed), None) for seed in range(count)]
        yield [name, *calibration(cases, samples)]
        with mock.patch.object(estimation, "_CLUSTER_CELLS", estimation._CLUSTER_CELLS[:1]):
            yield ["  smallest clusters", *calibration(cases, samples)]


def grids(samples, side=40):
    net = with_random_tables(grid(side), np.random.default_rng(0))
    last_row = {f"v{side * side - 1 - column}": "s0" for column in range(side)}
    scattered = {f"v{number}": "s0" for number in range(0, side * side, 11)}
    for title, findings in ("none", {}), ("the last row", last_row), ("every 11th", scattered):
        estimate, seconds = timed_estimate(net, findings, samples)
        worst = max(errors.array.max() for errors in estimate.standard_errors.values())
        yield [title, f"{estimate.effective_sample_size:,.0f}", f"{worst:.4f}", duration(seconds)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*KINDS, "andes", "hepar2", "pigs", "grid"])
    parser.add_argument("--cases", type=int, default=20)
    parser.add_argument("--samples", type=int, default=100_000)
    options = parser.parse_args()
    if names := [name for name in options.names if name != "grid"]:
        heading = [
            *("model", "answered", "refused", "within 3 errors", "within 4", "worst", "rms"),
            *("evidence within 3", "worst", "effective", "CPU time"),
        ]
        print_table(heading, calibrations(names, options.cases, options.samples))
    if "grid" in options.names:
        heading = ["40×40 grid, findings", "effective", "largest error", "CPU time"]
        print_table(heading, grids(options.samples))


if __name__ == "__main__":
    main()
