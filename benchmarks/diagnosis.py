"""Times the questions of diagnosis: `python -m benchmarks.diagnosis [adder|noisy|NETWORK...]`."""

import itertools
import math
import sys

import numpy as np

import posteriori as po
from benchmarks import peers
from benchmarks.timing import duration, geometric_mean, median_seconds, print_table, seconds
from benchmarks.workloads import CLASSIC, cases, network
from posteriori.engine import jit
from posteriori.engine.factors import Evidence
from posteriori.examples import adder, adder_findings

ENGINES = [(name, n) for n in (1, 2) for name in ("LazyPropagation", "ShaferShenoyInference")]


def agrum_seconds(net, findings_list, patience=10):
    """pyAgrum's best median for all marginals, checked against ours; None if it gives no answer."""
    checked = []
    for findings in findings_list:
        marginals = net.given(findings).marginals()
        targets = [name for name in net.variables if name not in findings]
        checked.append((findings, targets, np.concatenate([marginals[t].array for t in targets])))
    builders = [lambda engine=engine: peers.Agrum(net, *engine) for engine in ENGINES]
    best = peers.best_times(builders, {"all": checked}, patience)["all"]
    return best if isinstance(best, float) else None


def race_on_the_adder():
    """A network that has answered nothing yet, so that its planning counts."""
    a, b, timed = 0x9E3779B9, 0x7F4A7C15, []
    for wrong in (5, 20), (10, 11), (0, 31):
        net, findings = adder(32), adder_findings(a, b, (a + b) ^ sum(1 << bit for bit in wrong))
        gates, beliefs = [name for name in net.variables if name[0] == "g"], net.given(findings)
        ours = seconds(lambda b=beliefs, g=gates: (b.most_probable(5, g), b.next_tests(g)))
        timed.append((wrong, net, findings, ours))
    rows = []
    for wrong, net, findings, ours in timed:
        theirs = 50 * agrum_seconds(net, [findings] * 5)
        rows.append([wrong, duration(ours), duration(theirs), f"{ours / theirs:.2f}"])
    print_table(["wrong bits", "top five and probe", "pyAgrum × 50", "ratio (goal ≤ 1)"], rows)


def noisy_or(parents):
    rng = np.random.default_rng(0)
    nodes = {f"x{i}": po.Table([0, 1], [1 - p, p]) for i, p in enumerate(rng.random(parents) / 100)}
    effect = po.NoisyOr({name: rng.uniform(0.1, 0.9) for name in nodes}, leak=0.001)
    return po.Network(nodes | {"y": effect})


def scale_noisy_or():
    nets, seen = [noisy_or(parents).prepare() for parents in (100, 1000)], {"y": True}
    jobs = {
        "build, and all marginals": lambda net: po.Network(net.nodes).given(seen).marginals(),
        "all marginals, prepared": lambda net: net.given(seen).marginals(),
        "best explanation": lambda net: net.given(seen).most_probable(),
    }
    rows = []
    for what, job in jobs.items():
        small, large = median_seconds(*[lambda net=net, job=job: job(net) for net in nets])
        rows.append([what, duration(small), duration(large), f"{large / small:.1f}"])
    print_table(["noisy-OR", "100 parents", "1,000", "ratio (goal ≤ 15)"], rows)


def times_on(name):
    """Seconds for: pyAgrum, all marginals, the best explanation, the derivatives, sensitivity."""
    net = network(name).prepare()
    findings_list = cases(net, "leaves", 5)
    target = next(name for name, node in net.nodes.items() if not node.parents)
    in_state = net._model.evidence({target: net.variables[target][0]})

    def derivatives(beliefs):
        """Of P(findings) with the target in its state and without, by every table entry."""
        return beliefs.expected_statistics(Evidence()), beliefs.expected_statistics(in_state)

    jobs = [
        lambda beliefs: beliefs.marginals(),
        lambda beliefs: beliefs.most_probable(),
        derivatives,
        lambda beliefs: beliefs.sensitivity(target, net.variables[target][0]),
    ]
    ours = []
    for job in jobs:
        job(net.given(findings_list[0]))
        stream = itertools.cycle(findings_list)
        ours += median_seconds(lambda j=job, s=stream: j(net.given(next(s))), budget=0.03, least=5)
    return agrum_seconds(net, findings_list) or math.nan, *ours


def race_on_classic_networks(names):
    rows, ratios = [], []
    for name in names:
        agrum, marginals, best, derivatives, whole = times = times_on(name)
        ratios.append([agrum / best, derivatives / marginals, whole / marginals])
        cells = [*map(duration, times), *[f"{ratio:.1f}" for ratio in ratios[-1]]]
        rows.append([name, *["no answer" if "nan" in cell else cell for cell in cells]])
    means = [geometric_mean(filter(math.isfinite, column)) for column in zip(*ratios, strict=True)]
    rows.append(["geometric mean", *[""] * 5, *[f"{mean:.1f}" for mean in means]])
    heading = ["network", "pyAgrum", "marginals", "best", "derivatives", "sensitivity"]
    print_table([*heading, "pyAgrum/best (≥ 5)", "deriv./marg. (≤ 4)", "sens./marg."], rows)


def main(names):
    jit.activate(eagerly=True)
    if "adder" in names:
        race_on_the_adder()
    if "noisy" in names:
        scale_noisy_or()
    if classic := [name for name in names if name not in ("adder", "noisy")]:
        race_on_classic_networks(classic)


if __name__ == "__main__":
    main(sys.argv[1:] or ["adder", "noisy", *CLASSIC])
