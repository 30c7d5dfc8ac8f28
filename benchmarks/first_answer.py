"""From a file to every marginal as floats, in a process with the imports done, beside pyAgrum.

"Plain" is a process that has not loaded Numba, unless this very question does so, and "compiled"
one that has, for another network. Both clocks cover opening the file, parsing, planning, reading
the floats and freeing it all. Ours also labels the floats, and gives those of observed variables.
"""

import argparse
import gzip
import math
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyagrum as gum

import posteriori as po
from benchmarks import peers, workloads
from benchmarks.timing import duration, geometric_mean, print_table
from posteriori.engine import jit

PEER_TOLERANCE = 1e-4  # its reader rounds to single precision, and does not rescale rows


def ours(path, findings):
    return po.read(path).given(findings).marginals().to_dict()


def theirs(path, findings, names, engine):
    net = gum.loadBN(str(path))
    inference = getattr(gum, engine)(net)
    inference.setNumberOfThreads(1)
    inference.setEvidence(findings)
    inference.makeInference()
    return [inference.posterior(name).toarray().tolist() for name in names if name not in findings]


def race(path, pattern, patience):
    """The seconds of a plain process, of a compiled one, and of pyAgrum at its best."""
    net = po.read(path)
    [findings] = workloads.cases(net, pattern, 1)
    calls = 21 if len(net.variables) < 20 else 3  # in a round

    def our_time():
        ours(path, findings)  # does the imports
        return peers.steady_time(ours, [(path, findings)] * calls)

    def compiled_time():
        jit.activate(eagerly=True)
        po.examples.cold().prepare()
        return our_time()

    def their_time(engine):
        found = np.concatenate(theirs(path, findings, net.variables, engine))
        answer = ours(path, findings)
        expected = [p for name in answer if name not in findings for p in answer[name].values()]
        np.testing.assert_allclose(found, expected, rtol=0, atol=PEER_TOLERANCE)
        return peers.steady_time(theirs, [(path, findings, net.variables, engine)] * calls)

    engines = "LazyPropagation", "ShaferShenoyInference"
    peer = min(peers.isolated(lambda e=e: their_time(e), patience) or math.inf for e in engines)
    return peers.isolated(our_time, 100), peers.isolated(compiled_time, 100), peer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=workloads.CLASSIC)
    parser.add_argument("--pattern", choices=["leaves", "any"], default="leaves")
    parser.add_argument("--patience", type=int, default=100, help="seconds for pyAgrum")
    options = parser.parse_args()
    rows, ratios = [], []
    with tempfile.TemporaryDirectory() as folder:
        for name in options.networks:
            path = Path(folder, f"{name}.bif")  # pyAgrum cannot unzip
            path.write_bytes(gzip.decompress(workloads.classic_file(name).read_bytes()))
            plain, compiled, peer = race(path, options.pattern, options.patience)
            rows.append([name, duration(plain), duration(compiled), "no answer"])
            if peer < math.inf:
                ratios.append((peer / plain, peer / compiled))
                rows[-1][3:] = duration(peer), *[f"{ratio:.1f}" for ratio in ratios[-1]]
            print(*rows[-1], sep="\t", file=sys.stderr)  # a run that is cut short still tells
    for label, summary in ("least", min), ("geometric mean", geometric_mean):
        rows.append([label, "", "", "", *[f"{summary(r):.1f}" for r in zip(*ratios, strict=True)]])
    print_table([options.pattern, "plain", "compiled", "pyAgrum", "× plain", "× compiled"], rows)


if __name__ == "__main__":
    main()
