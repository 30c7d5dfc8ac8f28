"""Long moves of the tables along the directions that rows with gaps say little about.

Where a share f of the information is missing, data augmentation needs about 1 / (1 - f) sweeps to
cross the posterior. A Hamiltonian trajectory needs the root of that many steps (Neal, 2011).
"""

import math
from collections.abc import Callable

import numpy as np

from posteriori.arrays import Floats
from posteriori.learning.dirichlet_rows import DirichletRows

Likelihood = Callable[[Floats], tuple[float, Floats]]
"""From the tables' chances to the log likelihood of the rows, and their expected counts."""

_ACCEPTANCE = 0.8


class Hamiltonian:
    """Moves the logs of the chances. Each one's mass is its count, the curvature with no gaps."""

    def __init__(self, rows: DirichletRows, prior: Floats, counts: Floats, steps: int) -> None:
        self._rows, self._prior, self._masses = rows, prior, counts + 1
        self.steps, self._step = steps, len(prior) ** -0.25

    def moved(
        self, chances: Floats, likelihood: Likelihood, rng: np.random.Generator, tunes: bool
    ) -> Floats:
        """The end of a trajectory, if Metropolis's rule accepts it, or else these chances."""
        step = self._step * rng.uniform(0.5, 1.5)  # so that no orbit closes every time
        momenta = rng.standard_normal(len(chances)) * np.sqrt(self._masses)
        density, gradient = self._posterior(chances, likelihood)
        before, moved = density - momenta**2 @ (0.5 / self._masses), chances
        for _ in range(self.steps):
            momenta += step / 2 * gradient
            moved = self._rows.tilted(moved, step * momenta / self._masses)
            density, gradient = self._posterior(moved, likelihood)
            momenta += step / 2 * gradient
        after = density - momenta**2 @ (0.5 / self._masses)
        acceptance = math.exp(min(float(after - before), 0))
        if tunes:
            self._step *= math.exp((acceptance - _ACCEPTANCE) / 2)
        return moved if rng.random() < acceptance else chances

    def _posterior(self, chances: Floats, likelihood: Likelihood) -> tuple[float, Floats]:
        """The log density of the logs of the chances, and its gradient."""
        log_likelihood, expected = likelihood(chances)
        counts = self._prior + expected
        log_prior = float(self._prior @ np.log(np.where(chances, chances, 1)))
        return log_likelihood + log_prior, counts - chances * self._rows.totals(counts)
