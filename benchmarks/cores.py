"""What a second core gains on large dense steps, and their share of what the machine can do."""

import os

import numpy as np
import pyarrow
import threadpoolctl

import posteriori as po
from benchmarks import workloads
from benchmarks.peers import isolated
from benchmarks.timing import duration, median_seconds, print_table
from posteriori.engine import jit
from posteriori.engine.dense.contraction import Question, contract
from posteriori.engine.factors import Evidence
from posteriori.engine.limits import Limits
from posteriori.parallel import cores, in_parallel

PASSES = 3  # each product is made once going forward, and twice going back
TRANSFERS = 5  # each entry is written and read, then read, overwritten and read again going back


def on_one_and_all_cores(job):
    with threadpoolctl.threadpool_limits(1):
        [one] = median_seconds(lambda: job(1), budget=1)
    return one, *median_seconds(lambda: job(cores()), budget=1)


def machine_rates():
    """Products a second in a large matrix product, and bytes a second in a large copy."""
    matrix, (source, target) = np.ones((1500, 1500)), np.ones((2, cores(), 2**24))
    copying = on_one_and_all_cores(
        lambda n: in_parallel(lambda i, _: np.copyto(target[i], source[i]), n)
    )
    multiplying = on_one_and_all_cores(lambda _: matrix @ matrix)
    return len(matrix) ** 3 / multiplying[1], 2 * source.nbytes / copying[1]


def networks():
    rng = np.random.default_rng(0)
    yield "barley", workloads.network("barley")
    yield "munin1", workloads.network("munin1")
    yield "23 × 23 grid", workloads.with_random_tables(workloads.grid(23), rng)
    yield "3 × 3 grid, 200 states", workloads.with_random_tables(workloads.grid(3), rng, states=200)


def predict_seconds(count):
    """For a million rows of hepar2 with half of its variables observed, on so many cores."""
    net = workloads.network("hepar2")
    rows = net.sample(10**6, rng=0)
    frame = pyarrow.table({name: rows[name] for name in list(rows)[1::2]})
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:count])
    return median_seconds(lambda: net.predict(frame, next(iter(rows))), budget=2)[0]


def main():
    one, both = (isolated(lambda n=n: predict_seconds(n), 200) for n in (1, cores()))
    print(f"predict: {duration(one)} on one core, {duration(both)} on all: {one / both:.2f}")
    jit.activate(eagerly=True)
    po.examples.cold().prepare()
    products, bandwidth = machine_rates()
    print(f"In a second: {products / 1e9:.0f} billion products, or {bandwidth / 1e9:.0f} GB")
    rows = []
    for name, net in networks():
        solver = net._model.solver
        question = Question(solver.product.variables)
        plan = solver.plan(Evidence(), question, Limits(), thorough=True)
        layout = plan.layout()
        one, both = on_one_and_all_cores(
            lambda n, p=plan, at=layout, q=question: contract(p.problem, at, q, n)
        )
        shares = PASSES * plan.products / products, TRANSFERS * 8 * plan.cost.entries / bandwidth
        rows.append(
            [
                name,
                duration(one),
                duration(both),
                f"{one / both:.2f}",
                *[f"{s / both:.0%}" for s in shares],
            ]
        )
    print_table(
        [
            "all marginals",
            "one core",
            "all cores",
            "speed-up",
            "of the product rate",
            "of the bandwidth",
        ],
        rows,
    )


if __name__ == "__main__":
    main()
