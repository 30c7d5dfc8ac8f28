"""How often 90% intervals hold an effect: `python -m benchmarks.effects [REPEATS]`.

Yes/no confounders are independent, with chances from 0.2 to 0.8. The treatment and the outcome are
logistic in them, with normal coefficients. With interactions, the outcome also has a term for each
pair of its parents. No truth is drawn from the prior that `learn` uses.
"""

import itertools
import sys

import numpy as np
from scipy.special import expit

import posteriori as po


def trial(seed, confounders, rows, interaction):
    """Whether the interval holds the true effect, and its width."""
    rng = np.random.default_rng([seed, confounders, rows])
    chances = rng.uniform(0.2, 0.8, confounders)
    to_treatment, to_outcome = rng.normal(0, 0.7, confounders), rng.normal(0, 0.7, confounders + 1)
    pairs = np.triu(rng.normal(0, interaction, (confounders + 1, confounders + 1)), 1)

    def risk(z, treated):
        x = np.column_stack([z, np.broadcast_to(treated, len(z))]) - 0.5
        return expit(x @ to_outcome + ((x @ pairs) * x).sum(axis=1) - 0.5)

    kinds = np.array([*itertools.product([0, 1], repeat=confounders)])
    truth = np.where(kinds, chances, 1 - chances).prod(axis=1) @ (risk(kinds, 1) - risk(kinds, 0))
    z = rng.binomial(1, chances, (rows, confounders))
    treated = rng.binomial(1, expit((z - chances) @ to_treatment))
    data = {f"z{n}": own for n, own in enumerate(z.T)}
    parents = {"t": [*data], "y": [*data, "t"]}
    net = po.learn(data | {"t": treated, "y": rng.binomial(1, risk(z, treated))}, parents)
    low, high = net.effect("t", (0, 1), "y").interval(0.9, draws=400, rng=rng)
    return low <= truth <= high, high - low


if __name__ == "__main__":
    repeats = int(sys.argv[1]) if sys.argv[1:] else 500
    for confounders, rows, interaction in itertools.product((2, 9), (200, 2000), (0, 0.5)):
        trials = [trial(seed, confounders, rows, interaction) for seed in range(repeats)]
        held, width = np.mean(trials, axis=0)
        print(
            f"{confounders} confounders, {rows:,} rows, interactions of sd {interaction}: "
            f"{held:.1%} of {repeats}, {width:.3f} wide",
            flush=True,
        )
