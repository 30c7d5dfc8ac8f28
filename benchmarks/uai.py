"""The UAI 2014 instances against their published answers, and beside pyAgrum.

python -m benchmarks.uai [--alone] [NAME ...]

Each side gets 60 s and 8 GB in a process of its own, and is timed from a model in memory to every
marginal, planning included. Our kernels are loaded first, as the peer's library is. The peer's
time is the better of one thread and all.
"""

import argparse
import math
import signal
import time

import numpy as np
import pyagrum as gum

import posteriori as po
from benchmarks.peers import WRONG, isolated
from benchmarks.timing import duration, print_table, shared
from posteriori import parallel
from posteriori.engine import jit
from posteriori.formats.evidence import read_findings
from tests.formats.published import excess_error, published

SECONDS, MEMORY = 60, 8e9


def ours(graph, findings):
    started = time.perf_counter()
    beliefs = graph.given(findings)
    marginals = np.concatenate([belief.array for belief in beliefs.marginals().values()])
    return time.perf_counter() - started, marginals, beliefs.log_evidence / math.log(10)


def agrum_field(graph):
    """Built in memory, as its reader misreads tables. It takes one factor for each set of names.

    Each is scaled to a largest entry of 1, or its products would overflow.
    """
    field, merged = gum.MarkovRandomField(), {}
    for name, states in graph.variables.items():
        field.add(gum.RangeVariable(name, name, 0, len(states) - 1))
    for names, cells in graph.factors:
        scope = tuple(sorted(names))
        merged[scope] = merged.get(scope, 1) * cells.transpose(np.argsort(names)) / cells.max()
    for scope, cells in merged.items():
        factor = field.addFactor(list(scope))
        axes = [scope.index(name) for name in reversed(factor.names)]  # its first varies fastest
        factor.fillWith(cells.transpose(axes).ravel().tolist())
    return field


def agrum(graph, findings, threads):
    field = agrum_field(graph)
    signal.alarm(SECONDS)
    started = time.perf_counter()
    engine = gum.ShaferShenoyMRFInference(field)
    engine.setNumberOfThreads(threads)
    engine.setEvidence(findings)
    engine.makeInference()
    marginals = np.concatenate([engine.posterior(name).toarray() for name in graph.variables])
    return time.perf_counter() - started, marginals


def agrum_seconds(graph, findings, expected):
    """The better time; else WRONG, or None if it gives no answer."""
    runs = [
        isolated(lambda threads=threads: agrum(graph, findings, threads), SECONDS, MEMORY)
        for threads in {1, parallel.cores()}
    ]
    answered = [run for run in runs if run]
    right = [time for time, found in answered if np.allclose(found, expected, rtol=0, atol=1e-5)]
    return min(right, default=WRONG if answered else None)


def row(path, alone):
    graph = po.read(path)
    findings = read_findings(f"{path}.evid", graph)
    expected, log10_weight = published(path)
    found = isolated(lambda: ours(graph, findings), SECONDS, MEMORY)
    peer = "" if alone else agrum_seconds(graph, findings, expected)
    peer_cell = duration(peer) if isinstance(peer, float) else "no answer" if peer is None else peer
    if found is None:
        return [path.stem, "", "", "no answer", peer_cell, ""]
    return [
        path.stem,
        "match"
        if excess_error(found[1], expected) <= 0
        else f"{abs(found[1] - expected).max():.1e}",
        "match" if excess_error(found[2], log10_weight) <= 0 else f"{found[2] - log10_weight:+.1e}",
        duration(found[0]),
        peer_cell,
        f"{peer / found[0]:.1f}" if isinstance(peer, float) else "",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--alone", action="store_true", help="leave the peer out")
    options = parser.parse_args()
    folder = shared("networks", "uai")
    names = options.names or sorted(path.name.split(".")[0] for path in folder.glob("*.MAR"))
    jit.activate(eagerly=True)
    warm_up = po.read(folder / "Grids_12.uai").prepare()
    ours(warm_up, {})
    rows = [row(folder / f"{name}.uai", options.alone) for name in names]
    print_table(["instance", ".MAR", ".PR", "Posteriori", "pyAgrum", "ratio"], rows)


if __name__ == "__main__":
    main()
