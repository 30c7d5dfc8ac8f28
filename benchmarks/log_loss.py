"""Ten-fold cross-validated log loss on public data: `python -m benchmarks.log_loss [NAME...]`.

Each fold learns its arcs and tables from the other nine. The plug-in has the same arcs, and
maximum-likelihood parameters: EM with a vanishing prior, and each group's best normal. The smoothed
baseline adds one to every count of the plug-in's tables, as Laplace did.
"""

import sys

import numpy as np
import pandas as pd

import posteriori as po
from benchmarks.timing import print_table, shared
from posteriori.data.cases import cases_of
from posteriori.data.datasets import open_dataset
from posteriori.learning.em import ExpectationMaximisation

DATA = {  # the file, the variable to predict, and how the network is learnt
    "vote": ("vote.csv", "Class", {"target": "Class"}),
    "soybean": ("soybean.csv", "class", {"target": "class"}),
    "titanic": (
        "titanic.csv",
        "survived",
        {"columns": ["survived", "sex", "age", "passengerClass"], "measurements": ["age"]},
    ),
    "sachs": ("sachs_discrete.tsv", "erk", {}),
}
VANISHING = 1e-9


def plug_in(net, rows, states, pseudo_count):
    parents = {name: node.parents for name, node in net.nodes.items()}
    measured = [name for name, own in net.variables.items() if not own]
    nodes = dict(em_only(rows, parents, states, measured, pseudo_count).nodes)
    for name in measured:
        best = nodes[name].model.plug_in()
        known = po.NormalModel(po.Normal(best.mean(), VANISHING), best.var())
        nodes[name] = po.Measurement(known, parents[name])
    return po.Network(nodes)


def em_only(rows, parents, states, measured, pseudo_count):
    """Plain EM from the uniform tables, through the same circuit that `learn` uses."""
    empty = po.learn(rows[:0], parents, states, measurements=measured, pseudo_count=pseudo_count)
    [cases] = open_dataset(rows).map(
        lambda batch: cases_of(empty._model.variables, batch)[0], [*parents]
    )
    gaps = ExpectationMaximisation(empty._model, cases)
    gaps.maximise()
    return po.Network(gaps.estimate())


def cross_validated(name):
    file, target, options = DATA[name]
    path = shared("data", file)
    rows = pd.read_csv(path, sep=None, engine="python", keep_default_na=False, na_values="")
    states = {n: own for n, own in po.learn(path, **options).variables.items() if own}
    folds = np.random.default_rng(0).permutation(len(rows)) % 10
    chances = np.zeros((3, len(rows)))
    for fold in range(10):
        train, test = rows[folds != fold], rows[folds == fold]
        net = po.learn(train, states=states, **options)
        truths = [states[target].index(label) for label in test[target]]
        baselines = [plug_in(net, train, states, added) for added in (1, VANISHING)]
        for own, model in zip(chances, (net, *baselines), strict=True):
            own[folds == fold] = model.predict(test, target).to_numpy()[range(len(test)), truths]
    losses = -np.log(chances).mean(axis=1)
    ruled_out = (chances < 1e-6).sum(axis=1)
    return [name, target, len(rows), *[f"{loss:.3f}" for loss in losses], *ruled_out]


if __name__ == "__main__":
    baselines = "smoothed", "plug-in"
    heading = ["data", "target", "rows", "log loss", *baselines, "below 1e-6", *baselines]
    print_table(heading, [cross_validated(name) for name in sys.argv[1:] or DATA])
