"""Cross-validation: how well a learnt network predicts rows that it has not seen."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from posteriori import learn_network
from posteriori.arrays import Flags, Floats, Seed
from posteriori.data.cases import Cases, cases_of
from posteriori.data.datasets import Dataset, open_dataset
from posteriori.data.infer_states import label_number
from posteriori.data.subset import Subset
from posteriori.engine import jit
from posteriori.errors import DataError
from posteriori.learning import metrics
from posteriori.learning.fitting import weight_column
from posteriori.network import Network
from posteriori.variables import Variable, as_name


def cross_validate(
    data: Any, target: str, folds: int = 5, rng: Seed = 0, **learn: Any
) -> metrics.StateValidation | metrics.NumberValidation:
    """Predict each fold of the rows from a network that was learnt afresh from the others.

    Parameters
    ----------
    data
        As for `po.learn`.
    target
        The variable to predict. A row that lacks it is learnt from, and is not scored.
    folds
        How many parts the rows are dealt into, each with its share of the target's values.
    rng
        The seed of the folds, and of learning.
    **learn
        Options of `po.learn`. Unless they give `parents`, the arcs are learnt for the target.

    Returns
    -------
    StateValidation or NumberValidation
        For a target with states: `log_loss`, `baseline`, `accuracy`, `auc` and `calibration`. For a
        number: `rmse`, `baseline` and `coverage`.

    Raises
    ------
    DataError
        If the target never varies, or has fewer cases than folds; and as `po.learn` does.
    """
    if not isinstance(folds, int | np.integer) or folds < 2:
        raise DataError(f"The number of folds is a whole number from 2, not {folds!r}.")
    if learn.get("time") or learn.get("series"):
        raise DataError(
            "Folds would mix the past with the future. Learn from the earlier rows, and score the "
            "later ones by the log_evidence of dynamic.given(data).filtered()."
        )
    target, rows = as_name(target), open_dataset(data, learn.get("executor"))
    rows.require(target)
    weights = weight_column(rows, learn.get("weights"))
    learn |= {"weights": weights, "target": target if learn.get("parents") is None else None}
    # This finds any fault in the table, and the target's states. No fold takes more from it.
    with jit.standing_for(folds + 1):
        whole = learn_network.learn(rows, **learn)
    variable = whole.given().model.variable(target)
    if variable.states and target not in (learn.get("bins") or ()):
        learn["states"] = {**(learn.get("states") or {}), target: variable.states}
    truth, cases = _truth(rows, variable, weights)

    generator, parts = np.random.default_rng(rng), []
    scored = np.where(np.isnan(truth), 0, cases)
    for held in _dealt(variable, truth, scored, folds, generator):
        with jit.standing_for(0):
            net = learn_network.learn(Subset(rows, cases - held, weights), rng=generator, **learn)
        known = [Variable(name, states) for name, states in net.variables.items()]
        predictions = _predictions(net, Subset(rows, held, known=known), variable)
        base = _base_prediction(variable, truth, scored - held, held > 0)
        parts.append((truth[held > 0], held[held > 0], base, predictions))

    assert whole.training is not None
    about = target, int(folds), float(scored.sum()), whole.training
    pooled = map(np.hstack, zip(*parts, strict=True))
    if variable.states:
        return metrics.StateValidation(*about, **metrics.state_scores(variable.states, *pooled))
    return metrics.NumberValidation(*about, **metrics.number_scores(*pooled))


def _truth(rows: Dataset, target: Variable, weights: str | None) -> tuple[Floats, Floats]:
    """Each row's number or the position of its state, with NaN for a gap; and its weight."""
    names = [target.name, *filter(None, [weights])]
    batches = rows.map(partial(cases_of, [target], weights=weights), names)
    cases = Cases.joined([batch for batch, _ in batches])
    return np.where(cases.observed()[0], cases.values.get(0, cases.codes[0]), np.nan), cases.weights


def _dealt(
    target: Variable, truth: Floats, weights: Floats, folds: int, rng: np.random.Generator
) -> Iterator[Floats]:
    """The weight of each row in each fold. Rows are dealt like cards, in the order of the target.

    Whole weights count cases, and those beyond a row's first fall into folds at random. To hold
    them out together would hide whole cells of a table of counts.
    """
    rows = rng.permutation(np.flatnonzero(weights))
    rows = rows[truth[rows].argsort(kind="stable")]
    if not target.states:  # numbers seldom tie, so shuffle each round of the deal
        rows = rows[np.lexsort([rng.random(len(rows)), np.arange(len(rows)) // folds])]
    more = np.maximum(weights - 1, 0).astype(np.int64) * (not (weights % 1).any())
    if len(np.unique(truth[rows])) < 2:
        raise DataError(f"{target.name!r} never varies, so there is nothing to predict.")
    if (most := len(rows) + more.sum()) < folds:
        raise DataError(f"{target.name!r} is known in {most:,} cases. Use at most so many folds.")
    first = weights - more
    for fold in range(folds):
        drawn = rng.binomial(more, 1 / (folds - fold))
        more, held = more - drawn, drawn.astype(float)
        held[rows[fold::folds]] += first[rows[fold::folds]]
        if held.any():
            yield held


def _predictions(net: Network, rows: Dataset, target: Variable) -> Floats:
    """The chance of each state, or the mean and the ends of its interval; then an axis of rows."""
    if not (states := net.variables[target.name]):
        found = net.predict(rows, target.name, level=metrics.LEVEL)
        return np.array([found[f"{target.name} {part}"] for part in ("mean", "low", "high")])
    found = net.predict(rows, target.name)
    chances = np.array([found[f"{target.name}={state}"] for state in states])
    if target.states:
        return chances
    # These training rows showed so few values of a number that each became a state.
    values, tail = np.array([label_number(state) for state in states]), (1 - metrics.LEVEL) / 2
    ends = [values[(chances.cumsum(axis=0) >= p).argmax(axis=0)] for p in (tail, 1 - tail)]
    return np.array([values @ chances, *ends])


def _base_prediction(target: Variable, truth: Floats, training: Floats, held: Flags) -> Floats:
    """For the held rows, the training mean, or the rate of their own state by Laplace's rule."""
    values, weights = truth[training > 0], training[training > 0]
    if not target.states:
        return np.full(held.sum(), np.average(values, weights=weights))
    counts = np.bincount(values.astype(int), weights, target.size) + 1
    return np.asarray(counts[truth[held].astype(int)] / counts.sum())
