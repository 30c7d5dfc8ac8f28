"""Each command as a whole process with an empty compile cache, beside the same with a full one.

Run as `python -m benchmarks.cold_start [WORD ...]`, to keep the commands that hold such a word.
A cold run may take 3 s more than a warm one, or twice as long. So one within 3 s needs no warm run.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import posteriori as po
from benchmarks import workloads
from benchmarks.timing import duration, print_table, shared, write_bytecode

ALLOWED_SECONDS = 3
EXAMPLES = "cold", "five-nodes", "circuit", "adder", "oil"
IN_TIME = {"nile.csv": ["--time", "time"], "geyser.csv": ["--in-order"]}

COMMAND = "import sys; from posteriori.cli.app import main; sys.exit(main())"
PREPARE = "import sys, posteriori as po; po.read(sys.argv[1]).prepare()"
EAGER = "from posteriori.engine import jit; jit.eager = True; "


def model_commands(model, net, folder, evidence=None):
    """The last variable is seen in its first state, and the first with states is asked about."""
    if any(isinstance(node, po.Decision) for node in getattr(net, "nodes", {}).values()):
        yield "decide", model
        return
    if model.startswith("example:"):
        yield "query", model, "--estimate"
    yield "query", model, *(["--evidence", evidence] if evidence else [])
    if model.startswith("example:") or "bnlearn" in Path(model).parts:
        first, *_, last = net.variables
        given = f"--given={last}={net.sample(1, 0)[last][0]}"
        yield "diagnose", model, "--faults", first, given
        yield "explain", model, first, given
        yield "effect", model, first, *map(str, net.variables[first][:2]), last
        yield "view", model, "--no-browser"
        yield "convert", model, f"{folder}/converted.xdsl", "--force"


def table_commands(table, folder):
    """The last column is the target."""
    target, model = po.TableFile(table).names[-1], f"{folder}/learnt.json"
    yield "forecast", table, "--column", target
    yield "learn", table, model, "--force", "--target", target
    yield "validate", table, "--target", target
    yield "learn", table, model, "--force"
    yield "predict", model, table, "--target", target
    yield "query", model
    if order := IN_TIME.get(Path(table).name):
        yield "learn", table, model, "--force", *order
        yield "track", model, table, "--smooth"


def commands(folder):
    for name in EXAMPLES:
        net = getattr(po.examples, name.replace("-", "_"))()
        yield from model_commands(f"example:{name}", net, folder)
    for path in sorted(shared("networks").glob("*/*")):
        try:
            net, evidence = po.read(path), Path(f"{path}.evid")
        except po.ModelError:  # no model, or none that we support
            continue
        yield from model_commands(str(path), net, folder, evidence.exists() and str(evidence))
    for path in sorted(shared("data").rglob("*.?sv")):
        yield from table_commands(str(path), folder)


def timed(script, arguments, cache):
    """A command may refuse its input, but must not crash. `view` is timed until it serves."""
    environment = os.environ | {"NUMBA_CACHE_DIR": cache} if cache else None
    command, pipe = [sys.executable, "-c", script, *arguments], subprocess.PIPE
    started, serving = time.perf_counter(), None
    with subprocess.Popen(command, env=environment, stdout=pipe, stderr=pipe, text=True) as process:
        if arguments[0] == "view" and process.stdout.readline():
            serving = time.perf_counter()
            process.terminate()
        _, errors = process.communicate()
    if process.returncode not in (0, 1) or "Traceback" in errors:
        raise SystemExit(f"{arguments}: {errors}")
    return (serving or time.perf_counter()) - started


def cold(script, arguments):
    with tempfile.TemporaryDirectory() as cache:
        return timed(script, arguments, cache)


def warm(script, arguments):
    """The first run fills the usual cache with every kernel that the job could use."""
    return min(timed(EAGER + script, arguments, None) for _ in range(2))


def main():
    write_bytecode()
    warnings.simplefilter("ignore")
    alarm, words = [str(workloads.classic_file("alarm"))], sys.argv[1:] or [""]
    times = duration(cold(PREPARE, alarm)), duration(warm(PREPARE, alarm))
    print("prepare() on alarm takes {} cold, and {} warm.".format(*times), flush=True)
    rows, count = [], 0
    with tempfile.TemporaryDirectory() as folder:
        for arguments in commands(folder):
            if not any(word in " ".join(arguments) for word in words):
                continue
            count += 1
            if (first := cold(COMMAND, arguments)) > ALLOWED_SECONDS:
                later = warm(COMMAND, arguments)
                is_within = first - later <= max(ALLOWED_SECONDS, later)
                name = " ".join(Path(word).name for word in arguments)[:60]
                rows.append([name, duration(first), duration(later), "yes" if is_within else "NO"])
    print(f"{count - len(rows)} of {count} commands take under {ALLOWED_SECONDS} s cold.")
    print_table(["the others", "cold", "warm", "within"], rows)


if __name__ == "__main__":
    main()
