"""`posteriori query` on alarm as a whole process, beside a pyAgrum script that does the same."""

import gzip
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import duration, median_seconds, print_table, seconds, shared, write_bytecode

FINDINGS = {"HRBP": "HIGH", "BP": "LOW", "SAO2": "LOW"}

PEER = """
import json, math, sys
import pyagrum

net = pyagrum.loadBN(sys.argv[1])

def solved(findings):
    engine = pyagrum.LazyPropagation(net)
    engine.setEvidence(findings)
    engine.makeInference()
    return engine, {
        name: dict(zip(net.variable(name).labels(), engine.posterior(name).tolist()))
        for name in net.names()
    }

engine, posterior = solved(json.loads(sys.argv[2]))
if "--json" in sys.argv:
    log_evidence = math.log(engine.evidenceProbability())
    print(json.dumps({"log_evidence": log_evidence, "marginals": posterior}))
else:
    prior = solved({})[1]
    for name, marginal in posterior.items():
        for label, p in marginal.items():
            print(f"{name:14}{label:12}{prior[name][label]:8.4f}{p:8.4f}", "#" * round(20 * p))
"""


def main() -> None:
    write_bytecode()
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "alarm.bif")  # pyAgrum cannot unzip
        model.write_bytes(gzip.decompress(shared("networks/bnlearn/alarm.bif.gz").read_bytes()))
        ours = [str(Path(sys.executable).with_name("posteriori")), "query", str(model)]
        ours += [f"--given={name}={label}" for name, label in FINDINGS.items()]
        peer = [sys.executable, "-c", PEER, str(model), json.dumps(FINDINGS)]
        # An empty cache for Numba makes this the first run, as after installing.
        environment = {**os.environ, "NUMBA_CACHE_DIR": folder}

        def run(*command: str) -> bytes:
            return subprocess.run(command, env=environment, check=True, capture_output=True).stdout

        first = [seconds(lambda: run(*ours)), seconds(lambda: run(*peer))]
        check(json.loads(run(*ours, "--json")), json.loads(run(*peer, "--json")))
        times = {
            "first run": first,
            "bars": median_seconds(lambda: run(*ours), lambda: run(*peer), budget=3),
            "JSON": median_seconds(
                lambda: run(*ours, "--json"), lambda: run(*peer, "--json"), budget=3
            ),
        }
    print_table(
        ["alarm", "Posteriori", "pyAgrum", "times as long"],
        [[case, duration(a), duration(b), f"{a / b:.2f}"] for case, (a, b) in times.items()],
    )


def check(ours: dict, peer: dict) -> None:
    """pyAgrum reads tables in single precision, so the answers agree to five digits."""
    gaps = [abs(ours["log_evidence"] - peer["log_evidence"])]
    for name, marginal in peer["marginals"].items():
        gaps += [abs(ours["marginals"][name][label] - p) for label, p in marginal.items()]
    if not max(gaps) < 1e-5:
        raise SystemExit(f"The answers differ by {max(gaps):.2g}.")


if __name__ == "__main__":
    main()
