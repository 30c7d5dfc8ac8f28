"""Time and memory of a first query on singly connected networks, planning included."""

import gc
import tracemalloc

import numpy as np

import posteriori as po
from benchmarks import workloads
from benchmarks.timing import duration, print_table, seconds
from posteriori.engine import jit
from posteriori.engine.limits import in_bytes

SHAPES = {
    "chain": workloads.chain,
    "star": workloads.star,
    "polytree": lambda size: workloads.polytree(size, np.random.default_rng(0)),
}


def measure(parents):
    net = workloads.with_random_tables(parents, np.random.default_rng(0))
    [findings] = workloads.cases(net, "any", 1)

    def first_query(measured):
        fresh = po.Network(net.nodes)
        gc.collect()
        return measured(lambda: fresh.given(findings).marginals())

    return min(first_query(seconds) for _ in range(3)), first_query(peak_bytes)


def peak_bytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main():
    jit.activate(eagerly=True)
    po.examples.cold().prepare()  # so that loading the kernels flatters no ratio
    rows = []
    for name, shape in SHAPES.items():
        (time, memory), (more_time, more_memory) = measure(shape(10_000)), measure(shape(100_000))
        times = duration(time), duration(more_time), f"{more_time / time:.1f}"
        rows.append(
            [name, *times, in_bytes(memory), in_bytes(more_memory), f"{more_memory / memory:.1f}"]
        )
    print_table(["nodes", *["10,000", "100,000", "×"] * 2], rows)


if __name__ == "__main__":
    main()
