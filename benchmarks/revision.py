"""New findings to all marginals, and to one target, beside pyAgrum and compiled-knowledge.

Every clock runs from findings by label to the posteriors as Python floats. Ours also labels them,
with `to_dict()`, and gives those of the observed variables too.

Run as `python -m benchmarks.revision [NETWORK ...]`. compiled-knowledge needs Python 3.12.
"""

import argparse
import sys
from functools import partial

import numpy as np

from benchmarks import peers, workloads
from benchmarks.timing import duration, geometric_mean, print_table

PATTERNS = ("leaves", "any")
AGRUM_WAYS = [(e, t) for t in (1, 2) for e in ("LazyPropagation", "ShaferShenoyInference")]
CK_COMPILERS = ("FE_MIN_FILL", "FE_BEST_JOINTREE")


def our_run(net, pattern, count):
    """Our median time, and the cases with our answers for the peers to agree with."""
    rng, cases = np.random.default_rng(1), []
    questions = [
        (findings, [name for name in net.variables if name not in findings])
        for findings in workloads.cases(net, pattern, count)
    ]
    if pattern == "five":
        questions = [(findings, [free[rng.integers(len(free))]]) for findings, free in questions]

    def all_marginals(findings, _):
        return net.given(findings).marginals().to_dict()

    def one_target(findings, targets):
        return net.given(findings)[targets[0]].array.tolist()

    ask = one_target if pattern == "five" else all_marginals
    for findings, targets in questions:
        answer = ask(findings, targets)
        found = (
            answer if pattern == "five" else [p for name in targets for p in answer[name].values()]
        )
        cases.append((findings, targets, np.array(found)))
    return peers.steady_time(ask, questions), cases


def race(name, patterns, options):
    """For each pattern: our time, pyAgrum's and compiled-knowledge's."""
    net = workloads.network(name).prepare()
    count = 101 if net.plan().work < 1e5 and len(net.variables) < 100 else 21
    ours = {pattern: our_run(net, pattern, count) for pattern in patterns}
    cases = {pattern: run[1] for pattern, run in ours.items()}
    ways = [way for way in AGRUM_WAYS if not options.target or way[0] == "LazyPropagation"]
    builders = [partial(peers.Agrum, net, *way, options.target) for way in ways]
    agrum = peers.best_times(builders, cases, options.patience)
    compiled = dict.fromkeys(patterns, None if options.compiled_knowledge else "not run")
    for compiler in CK_COMPILERS if options.compiled_knowledge else ():
        found = peers.best_times(
            [partial(peers.CompiledKnowledge, net, compiler)], cases, options.patience
        )
        compiled = {p: fastest(compiled[p], found[p]) or found[p] or compiled[p] for p in patterns}
        if not any(found.values()):  # the other compiler tries this order too, among others
            break
    return {pattern: (ours[pattern][0], agrum[pattern], compiled[pattern]) for pattern in patterns}


def fastest(*times):
    return min([t for t in times if isinstance(t, float)], default=None)


def shown(seconds):
    return duration(seconds) if isinstance(seconds, float) else seconds or "no answer"


def report(pattern, results):
    rows, columns = [], ([], [])
    for name, (ours, agrum, compiled) in results.items():
        ratios = [peer and peer / ours for peer in (fastest(agrum), fastest(agrum, compiled))]
        rows.append(
            [name, *map(shown, (ours, agrum, compiled)), *[f"{r:.1f}" if r else "" for r in ratios]]
        )
        for column, ratio in zip(columns, ratios, strict=True):
            column += [ratio] if ratio else []
    for label, summary in ("least", min), ("geometric mean", geometric_mean):
        rows.append([label, "", "", "", *[f"{summary(c):.1f}" if c else "" for c in columns]])
    print()
    print_table(
        [pattern, "Posteriori", "pyAgrum", "compiled-knowledge", "× pyAgrum", "× fastest"], rows
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=workloads.CLASSIC)
    parser.add_argument("--generated", action="store_true", help="use the generated networks")
    parser.add_argument("--target", action="store_true", help="one target and five findings")
    parser.add_argument("--pyagrum-only", action="store_true")
    parser.add_argument("--patience", type=int, default=100, help="seconds to compile or answer")
    options = parser.parse_args()
    options.compiled_knowledge = peers.has_compiled_knowledge() and not (
        options.pyagrum_only or options.target
    )
    patterns = ("five",) if options.target else PATTERNS
    names = workloads.GENERATED if options.generated else options.networks
    results = {}
    for name in names:
        results[name] = race(name, patterns, options)
        for pattern, times in results[name].items():  # so that a run that is cut short still tells
            print(name, pattern, *map(shown, times), sep="\t", file=sys.stderr)
    for pattern in patterns:
        report(pattern, {name: result[pattern] for name, result in results.items()})


if __name__ == "__main__":
    main()
