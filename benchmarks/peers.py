"""The peers, each run at its best, in a process of its own with limits on time and memory."""

import importlib.util
import itertools
import math
import multiprocessing
import resource
import signal
import statistics
import sys
import time

import numpy as np
import pyagrum as gum

WRONG = "wrong"
TOLERANCE = 1e-6
_BRIEF_SECONDS = 0.002


def isolated(job, seconds, memory=12e9):
    """What `job` returns, or None if it fails or runs out. It may renew its own alarm."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def run():
        resource.setrlimit(resource.RLIMIT_AS, (int(memory), int(memory)))
        signal.alarm(seconds)
        try:
            sender.send(job())
        except Exception as error:
            print(f"No answer: {error!r:.150}", file=sys.stderr)

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        return None
    finally:
        process.join()
        if process.exitcode < 0 and process.exitcode != -signal.SIGALRM:
            print(f"No answer: {signal.strsignal(-process.exitcode)}", file=sys.stderr)


def agrum_network(net):
    """Built in memory, as pyAgrum's readers round to single precision."""
    built = gum.BayesNet()
    for name, states in net.variables.items():
        built.add(gum.LabelizedVariable(name, name, len(states)))
    built.beginTopologyTransformation()
    for name, node in net.nodes.items():
        for parent in reversed(node.parents):  # its first axis varies fastest
            built.addArc(parent, name)
    built.endTopologyTransformation()
    for name, node in net.nodes.items():
        built.cpt(name).fillWith(node.rows.ravel().tolist())
    return built


def positions(net):
    return {(name, s): at for name, states in net.variables.items() for at, s in enumerate(states)}


class Agrum:
    """Each peer's `ask` goes from findings by label to a list of floats for each target."""

    def __init__(self, net, engine, threads, targeted=False):
        self.positions, self.targeted = positions(net), targeted
        self.built = agrum_network(net)
        self.engine = getattr(gum, engine)(self.built)
        self.engine.setNumberOfThreads(threads)

    def ask(self, findings, targets):
        self.engine.setEvidence({item[0]: self.positions[item] for item in findings.items()})
        if self.targeted:
            self.engine.setTargets(set(targets))
        self.engine.makeInference()
        return [self.engine.posterior(name).toarray().tolist() for name in targets]


class CompiledKnowledge:
    def __init__(self, net, compiler):
        from ck.pgm import PGM
        from ck.pgm_circuit.marginals_program import MarginalsProgram
        from ck.pgm_compiler import NamedPGMCompiler

        model = PGM()
        self.variables = {name: model.new_rv(name, len(s)) for name, s in net.variables.items()}
        for name, node in net.nodes.items():
            factor = model.new_factor(*[self.variables[n] for n in (name, *node.parents)])
            factor.set_dense().set_flat(*np.moveaxis(node.rows, -1, 0).ravel().tolist())
        self.program = MarginalsProgram(NamedPGMCompiler[compiler](model))
        self.indicators = {key: self.variables[key[0]][at] for key, at in positions(net).items()}
        ends = itertools.accumulate(map(len, net.variables.values()), initial=0)
        self.spans = dict(
            zip(net.variables, itertools.starmap(slice, itertools.pairwise(ends)), strict=True)
        )

    def ask(self, findings, targets):
        self.program.set_condition(*map(self.indicators.__getitem__, findings.items()))
        results = self.program.compute().tolist()  # quicker than `result_for_rv` for each
        return [results[self.spans[name]] for name in targets]


def has_compiled_knowledge():
    return importlib.util.find_spec("ck") is not None


def median_time(peer, cases, to_beat, patience):
    """The peer's median over the cases: (findings, targets, expected posteriors).

    WRONG if it misses one, and infinity as soon as it cannot beat `to_beat`.
    """
    times = []
    for findings, targets, expected in [cases[-1], *cases]:  # one more, to warm up
        signal.alarm(patience)
        started = time.perf_counter()
        answer = peer.ask(findings, targets)
        times.append(time.perf_counter() - started)
        if not np.allclose(np.concatenate(answer), expected, rtol=0, atol=TOLERANCE):
            return WRONG
        if 2 * sum(elapsed > max(to_beat, _BRIEF_SECONDS) for elapsed in times[1:]) > len(cases):
            return math.inf
    if statistics.median(times) < _BRIEF_SECONDS:  # again, with no checks to cool its caches
        signal.alarm(0)
        return steady_time(peer.ask, [case[:2] for case in cases])
    return statistics.median(times[1:])


def steady_time(job, cases, budget=1.0):
    """The median time of `job(*case)`, in the best of the rounds that fit the budget in seconds.

    A shared machine runs at half speed for a while now and then, which one brief round may hit.
    """

    def timed(case):
        started = time.perf_counter()
        job(*case)
        return time.perf_counter() - started

    end, best = time.perf_counter() + budget, math.inf
    while best == math.inf or time.perf_counter() < end:
        best = min(best, statistics.median(map(timed, cases)))
    return best


def best_times(builders, workloads, patience):
    """For each workload, the time of the fastest correct way to run a peer; else WRONG or None."""
    best = dict.fromkeys(workloads)

    def run_all(build):
        peer = build()
        signal.alarm(0)
        return {name: run_one(peer, name) for name in workloads}

    def run_one(peer, name):
        to_beat = best[name] if isinstance(best[name], float) else math.inf
        limit = math.ceil(min(patience, 1 + 20 * to_beat))
        return isolated(lambda: median_time(peer, workloads[name], to_beat, limit), limit)

    for build in builders:
        for name, found in (isolated(lambda build=build: run_all(build), patience) or {}).items():
            times = [t for t in (best[name], found) if isinstance(t, float)]
            best[name] = min(times, default=best[name] or found)
    return best
