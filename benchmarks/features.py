"""Each feature on a generated input, and on one ten times as large, as a call and as a command.

python -m benchmarks.features [FEATURE...]

A call reads the same files as its command, and is timed on its second run. A command is timed
once, from start to exit, so run this twice if the kernels have not been compiled.
"""

import contextlib
import inspect
import subprocess
import sys
import tempfile
import warnings

import numpy as np
import pandas as pd

import posteriori as po
from benchmarks import workloads
from benchmarks.timing import duration, print_table, seconds, write_bytecode
from tests.view.driving import COMMAND

DATA, MODEL = "data.csv", "model.json"
LEARN = f"learn {DATA} learnt.json --force"
FEATURES = {}


def feature(prepare):
    """It writes the files, and gives the call and the command. Its default is the smaller size."""
    FEATURES[prepare.__name__] = prepare


def write_mixed(rows):
    """Two kinds of case, with four numbers, four categories and a few gaps."""
    rng = np.random.default_rng(0)
    kind, noise = rng.integers(2, size=rows), rng.normal(size=(4, rows)).cumsum(axis=0)
    table = pd.DataFrame({f"x{i}": (own + 2 * kind).round(3) for i, own in enumerate(noise)})
    for i in range(4):
        table[f"c{i}"] = np.array([*"abc"])[rng.binomial(2, 0.3 + 0.4 * kind)]
    table.mask(rng.random(table.shape) < 0.01).assign(kind=kind).to_csv(DATA, index=False)


def write_polytree(variables):
    rng = np.random.default_rng(0)
    net = workloads.with_random_tables(workloads.polytree(variables, rng), rng)
    po.write(net.with_strength(20), MODEL)
    pd.DataFrame(net.sample(1000, 0)).to_csv(DATA, index=False)


def write_groups(groups):
    rng, codes = np.random.default_rng(0), np.arange(groups).repeat(10)
    values = rng.normal(50 + rng.normal(size=groups)[codes], 3).round(2)
    pd.DataFrame({"y": values, "g": [f"g{code}" for code in codes]}).to_csv(DATA, index=False)


def write_series(steps):
    moves, noise = np.random.default_rng(0).normal(size=(2, steps))
    pd.DataFrame({"t": range(steps), "y": moves.cumsum() + noise}).to_csv(DATA, index=False)


def forecast_of(**columns):
    table = pd.read_csv(DATA)
    return po.forecast(table["y"], **{key: table[name] for key, name in columns.items()})


@feature
def editing(variables=200):
    def edit():
        net = po.read(MODEL).with_node("new", po.Table([0, 1], [0.5, 0.5])).with_arc("new", "v1")
        return net.without_node("v2").renamed({"v0": "first"}).given().marginals()

    write_polytree(variables)
    return edit, None


@feature
def gaussian(variables=1000):
    nodes = {f"v{i}": po.Gaussian(0, 1, {f"v{i - 1}": 0.9}) for i in range(1, variables)}
    po.write(po.Network({"v0": po.Gaussian(0, 1), **nodes}), MODEL)
    return lambda: po.read(MODEL).given({"v9": 1}).marginals(), f"query {MODEL} --given v9=1"


@feature
def learn(rows=5000):
    write_mixed(rows)
    return lambda: po.learn(DATA), LEARN


@feature
def bins(rows=5000):
    write_mixed(rows)
    return lambda: po.learn(DATA, bins={"x0": [-9, 0, 2, 9]}), f"{LEARN} --bins x0=-9,0,2,9"


@feature
def validate(rows=2000):
    write_mixed(rows)
    return lambda: po.cross_validate(DATA, "kind"), f"validate {DATA} --target kind"


@feature
def hidden(rows=2000):
    write_mixed(rows)
    return lambda: po.learn(DATA, hidden={"h": 3}), f"{LEARN} --hidden h=3"


@feature
def arcs(variables=10):
    write_polytree(variables)
    return lambda: po.learn(DATA).arc_probabilities, f"{LEARN} --json"


@feature
def averaged(variables=10):
    write_polytree(variables)
    po.write(po.learn(DATA), MODEL)
    return lambda: po.read(MODEL).averaged().predict(DATA, "v0"), None


@feature
def effect(variables=200):
    write_polytree(variables)
    command = f"effect {MODEL} v0 s0 s1 v1 --label s0"
    return lambda: po.read(MODEL).effect("v0", ("s0", "s1"), "v1", "s0").interval(), command


@feature
def forecast(rows=10_000):
    write_groups(rows // 10)
    return lambda: forecast_of().predictive().interval(), f"forecast {DATA} --column y"


@feature
def pooling(groups=100):
    write_groups(groups)
    return lambda: forecast_of(groups="g").predictive().interval(), f"forecast {DATA} --by g"


@feature
def rank(groups=5):
    """The command ranks no more than eight."""
    write_groups(groups)
    return lambda: po.rank(forecast_of(groups="g")), f"forecast {DATA} --by g" * (groups <= 8)


@feature
def decisions(stages=20):
    nodes = {"s0": po.Table([0, 1], [0.9, 0.1])}
    for i in range(stages):
        parents = state, mend = f"s{i}", f"d{i}"
        nodes[mend] = po.Decision([0, 1], [state])
        nodes[f"u{i}"] = po.Utility([[0, -3], [-10, -4]], parents)
        nodes[f"s{i + 1}"] = po.Table([0, 1], [[0.8, 0.2], [1, 0], [0, 1], [1, 0]], parents)
    po.write(po.Network(nodes), MODEL)
    return lambda: po.read(MODEL).solve().expected_utility, f"decide {MODEL}"


@feature
def repair(parts=20):
    chances = np.geomspace(1e-4, 1e-2, parts)
    nodes = {f"p{i}": po.Table([0, 1], [1 - p, p]) for i, p in enumerate(chances)}
    po.write(po.Network(nodes | {"down": po.NoisyOr(dict.fromkeys(nodes, 0.9))}), MODEL)
    costs = dict.fromkeys(nodes, 1)
    command = f"diagnose {MODEL} --given down=true --faults p* --cost p*=1"
    return lambda: po.read(MODEL).given({"down": True}).repair_plan([*nodes], costs), command


@feature
def series(steps=300):
    write_series(steps)
    return lambda: forecast_of(time="t").predictive().interval(), f"forecast {DATA} --time t"


@feature
def dynamic(steps=10_000):
    write_series(steps)
    return lambda: po.learn(DATA, time="t"), f"{LEARN} --time t"


@feature
def track(steps=10_000):
    write_series(steps)
    po.write(po.learn(DATA, time="t"), MODEL)
    return lambda: po.read(MODEL).given(DATA).smoothed(), f"track {MODEL} {DATA} --smooth"


def timed(call, command):
    def run():
        subprocess.run([*COMMAND, *command.split()], check=True, capture_output=True)

    call()
    return duration(seconds(call)), duration(seconds(run)) if command else ""


if __name__ == "__main__":
    write_bytecode()
    warnings.simplefilter("ignore", po.DataWarning)
    lines = []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in sys.argv[1:] or FEATURES:
            [size] = inspect.signature(prepare := FEATURES[name]).parameters.values()
            times = *timed(*prepare()), *timed(*prepare(10 * size.default))
            lines.append([name, f"{size.default:,} {size.name}", *times])
    print_table(["feature", "size", "call", "command", "call at ten times", "command"], lines)
