"""Learning, prediction and intervals, beside pyAgrum: `python -m benchmarks.learning JOB [NAME]`.

The jobs are predict, gaps, tables, structure and interval; the usual networks, alarm and hepar2.
"""

import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pyagrum as gum
import pyarrow as pa
import pyarrow.csv

import posteriori as po
from benchmarks import workloads
from benchmarks.peers import Agrum, agrum_network
from benchmarks.timing import duration, median_seconds, print_table, seconds
from posteriori.data.cases import Cases, cases_of
from posteriori.engine import jit
from posteriori.learning.em import ExpectationMaximisation
from posteriori.learning.priors import Blueprint, CellPrior
from posteriori.learning.scores import Scores


def simulated(net, rows, missing=0.0):
    """The position of each state, shape (variables, rows), with -1 for a gap."""
    rng = np.random.default_rng(0)
    codes = np.array(list(coded(net).sample(rows, rng).values()), np.int32)
    for column in codes:
        column[rng.random(rows) < missing] = -1
    return codes


def coded(net):
    """The same network with the states 0, 1, and so on."""
    nodes = net.nodes.items()
    return po.Network({n: po.Table(range(len(t.states)), t.rows, t.parents) for n, t in nodes})


def as_text(net, codes):
    """An Arrow table of plain strings, which is the slowest kind of column to match to states."""
    columns = zip(net.variables.items(), codes, strict=True)
    return pa.table({n: pa.array(s).take(pa.array(c, mask=c < 0)) for (n, s), c in columns})


def saved(net, codes, folder):
    path = Path(folder, "rows.csv")
    options = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none", null_string="?")
    pyarrow.csv.write_csv(as_text(net, codes), path, options)
    return path


def template(net):
    """pyAgrum's network with the real labels, which its learner matches to the file."""
    built = agrum_network(net)
    for name, states in net.variables.items():
        for position, label in enumerate(states):
            built.changeVariableLabel(name, str(position), f"_{label}")
        for label in states:
            built.changeVariableLabel(name, f"_{label}", label)
    return built


def parents_of(net):
    return {name: node.parents for name, node in net.nodes.items()}


def predict(net, folder):
    """Seconds a row, for one target in rows of text with half of the cells missing.

    Our clock covers matching the text and making the circuit; pyAgrum is given the positions.
    Ours gives each row's log evidence too, for which pyAgrum is timed apart, on fewer rows.
    """
    names = list(net.variables)
    codes = simulated(net, min(1_000_000, 100_000_000 // len(names)), 0.5)
    frame, target = as_text(net, codes).to_pandas(), names[len(names) // 2]
    net.predict(frame.head(300), target)  # loads the kernels
    findings = [
        {
            name: int(code)
            for name, code in zip(names, row, strict=True)
            if code >= 0 and name != target
        }
        for row in codes.T[:300]
    ]

    def loop(kind):
        engine = Agrum(net, kind, 1).engine
        engine.setTargets({target})

        def ask():
            for own in findings:
                engine.setEvidence(own)
                answers.append(engine.posterior(target).tolist())

        return ask

    def ours():
        found = net.predict(frame, target).to_numpy()[:300]
        answers.extend(found[:, :-1].tolist())
        log_evidence[:] = found[:30, -1]

    def with_evidence():
        for own, expected in zip(findings, log_evidence, strict=False):
            engine.setEvidence(own)
            engine.posterior(target).tolist()
            assert abs(np.log(engine.evidenceProbability()) - expected) < 1e-6

    answers, log_evidence, engine = [], [], Agrum(net, "LazyPropagation", 1).engine
    engine.setTargets({target})
    loops = [loop(kind) for kind in ("VariableElimination", "LazyPropagation")]
    own, *theirs = median_seconds(ours, *loops, budget=5, least=1)
    assert np.ptp(np.reshape(answers, (-1, 300, len(answers[0]))), axis=0).max() < 1e-9
    ratio = seconds(with_evidence) / len(log_evidence) / (own / len(frame))
    return own / len(frame), min(theirs) / len(findings), f"with the evidence {ratio:,.0f}"


def check_tables(nodes, learnt):
    for name, node in nodes.items():
        axes = [learnt.cpt(name).names[::-1].index(each) for each in (*node.parents, name)]
        assert np.allclose(learnt.cpt(name).toarray().transpose(axes), node.rows)


def gaps(net, folder):
    """One iteration of EM on a CSV of 2,000 rows with a fifth of the cells missing.

    Both clocks cover reading, planning, and the second pass by which pyAgrum tests for convergence.
    Both must give the same tables. They start halfway between the true tables and uniform ones,
    since pyAgrum returns its start if that is the likelier.
    """
    start = po.Network(
        {
            name: po.Table(node.states, (node.rows + 1 / len(node.states)) / 2, node.parents)
            for name, node in net.nodes.items()
        }
    )
    path, built, results = saved(net, simulated(net, 2000, 0.2), folder), template(start), {}
    nothing = dict.fromkeys(net.variables, ())

    def theirs():
        learner = gum.BNLearner(str(path), built, ["?"])
        learner.useSmoothingPrior(1)
        learner.useEM(1e-12, 0)
        learner.EMsetMaxIter(1)
        learner.setNumberOfThreads(1)  # two are slower
        results["theirs"] = learner.learnParameters(built, False)

    def ours():
        empty = po.learn(nothing, parents_of(net), net.variables, pseudo_count=1)._model
        cases, _ = cases_of(empty.variables, po.TableFile(path).read())
        # To converge sooner, ours leaves out of a table the rows that say nothing about it.
        with mock.patch("posteriori.learning.em.informed", lambda _, seen: np.ones_like(seen)):
            em = ExpectationMaximisation(empty, cases, start._model)
        results["ours"] = em.estimate()
        em.maximise(1)

    times = *median_seconds(ours), seconds(theirs)
    check_tables(results["ours"], results["theirs"])
    whole = seconds(lambda: po.learn(path, parents_of(net), net.variables))
    return *times, f"all of learn {duration(whole)}"


def tables(net, folder):
    """Tables from a CSV of 200,000 rows, reading included."""
    path, built = saved(net, simulated(net, 200_000), folder), template(net)

    def theirs():
        learner = gum.BNLearner(str(path), built)
        learner.useSmoothingPrior(1)
        return learner.learnParameters(built.dag())

    def ours():
        return po.learn(path, parents_of(net), net.variables, pseudo_count=1)

    check_tables(ours().nodes, theirs())
    return *median_seconds(ours, theirs, least=5), ""


def structure(net, folder):
    """Tabu search with BDeu, and then the tables, from a CSV of 20,000 rows."""
    codes = simulated(net, 20_000)
    path, built = saved(net, codes, folder), template(net)

    def theirs():
        learner = gum.BNLearner(str(path), built)
        learner.useScoreBDeu()
        learner.useLocalSearchWithTabuList()
        return learner.learnDAG()

    def ours():
        return po.learn(path, states=net.variables, equivalent_sample_size=1)

    prior, numbers = CellPrior(1, per_table=True), net._model.numbers
    cases = Cases(codes, {}, np.ones(codes.shape[1]))
    scores, graph = Scores(Blueprint(net._model.variables, {}, prior), prior, cases), theirs()
    found = (
        [[numbers[parent] for parent in own] for own in parents_of(ours()).values()],
        [graph.parents(number) for number in numbers.values()],
    )
    own, other = (sum(scores.of(c, tuple(p)) for c, p in enumerate(each)) for each in found)
    return *median_seconds(ours, theirs, least=5), f"scores {own:,.0f} and {other:,.0f}"


def interval(net, folder):
    """One interval from 1,000 draws, against 20 queries for all marginals."""
    learnt = po.learn(net.sample(2000, 0), parents_of(net), net.variables).prepare()
    cases, peer = workloads.cases(net, "leaves", 20), Agrum(net, "LazyPropagation", 1)
    questions = [(own, [name for name in net.variables if name not in own]) for own in cases]
    name = next(name for name, node in net.nodes.items() if not node.parents)

    def ours():
        return [learnt.given(own).interval(name, net.variables[name][0]) for own in cases]

    own, theirs = median_seconds(ours, lambda: [peer.ask(*question) for question in questions])
    return own / len(cases), theirs, ""


JOBS = {job.__name__: job for job in (predict, gaps, tables, structure, interval)}

if __name__ == "__main__":
    jit.activate(eagerly=True)
    lines = []
    for job in sys.argv[1].split(",") if sys.argv[1:] else JOBS:
        for network in sys.argv[2:] or ("alarm", "hepar2"):
            with tempfile.TemporaryDirectory() as scratch:
                ours, theirs, note = JOBS[job](workloads.network(network), scratch)
            times = duration(ours), duration(theirs), f"{theirs / ours:,.1f}"
            lines.append([f"{job}, {network}", *times, note])
    print_table(["job", "Posteriori", "pyAgrum", "ratio", ""], lines)
