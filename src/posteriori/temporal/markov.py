"""Recognises hidden Markov models, and runs the quicker passes that they allow."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from posteriori.arrays import Codes, Floats, Ints
from posteriori.engine.chains import markov
from posteriori.engine.chains.frontier import SMOOTH
from posteriori.engine.chains.program import HIDDEN, foresee
from posteriori.engine.jit import Kernel
from posteriori.engine.limits import Limits
from posteriori.temporal.steps import Steps
from posteriori.temporal.template import Template

_MOST_FIXED = 8  # states; longer loops are better vectorised than unrolled


class HiddenMarkov(NamedTuple):
    """Each method returns None where the general passes are needed after all."""

    hidden: int
    size: int
    start: int  # of the transitions among the weights, which the first step's table precedes
    readings: Ints  # as `Markov` has them
    sizes: Sequence[int]

    @classmethod
    def of(
        cls, template: Template, starts: Sequence[int], sizes: Sequence[int]
    ) -> "HiddenMarkov | None":
        families = template.families
        moving = [
            at for at, family in enumerate(families) if any(lag for _, lag in family.discrete)
        ]
        if template.static or template.last_stage > 1 or len(moving) != 1:
            return None
        hidden = families[moving[0]].variable
        parents = [family.discrete for family in families if family.variable == hidden]
        others = {
            (f.variable, at, f.discrete)
            for f, at in zip(families, starts, strict=True)
            if f.variable != hidden
        }
        if parents != [(), ((hidden, 1),)] or len(others) >= len(sizes):
            return None
        if any(own not in ((), ((hidden, 0),)) for _, _, own in others):
            return None
        readings = np.array(
            [[v, at, sizes[v] * len(own)] for v, at, own in sorted(others)], np.int64
        )
        return cls(hidden, sizes[hidden], starts[moving[0]], readings.reshape(-1, 3), sizes)

    def suits(self, steps: Steps) -> bool:
        return bool((steps.codes[self.hidden] == HIDDEN).all())

    def beliefs(
        self,
        steps: Steps,
        weights: Floats,
        message: Floats,
        job: int,
        counts: Floats,
        is_faint: bool,
    ) -> tuple[Floats, Floats] | None:
        """The beliefs, shaped (rows, states), and each row's log evidence. It adds to `counts`."""
        model, size, at = self._model(steps, weights, message), self.size, self.start
        is_mixing = bool(model.leaving.min() > markov.MIXING)
        vectors, evidence = self._vectors(steps, markov.forward), np.ones(steps.rows)
        if (is_faint and not is_mixing) or not markov.forward(
            model, vectors, evidence, is_mixing, self._fixed
        ):
            return None
        beliefs = vectors.reshape(-1, size)
        if job == SMOOTH:
            moves = np.zeros(size * size)
            foresee(markov.backward, self._products(steps))
            markov.backward(
                model, vectors, evidence, np.empty(2 * size), moves, counts, self._fixed
            )
            if len(counts):
                counts[at : at + size * size] = moves * model.leaving
                counts[at - size : at] = beliefs[steps.bounds[:-1]].sum(axis=0)
        return beliefs, np.log(evidence, out=evidence)

    def lines(self, v: int, steps: Steps, weights: Floats, beliefs: Floats) -> Floats:
        """Those about any variable, shaped (states, rows)."""
        if v == self.hidden:
            return beliefs.T
        [[_, at, stride]] = self.readings[self.readings[:, 0] == v]
        states = np.arange(self.sizes[v])
        lines, gaps = (states[:, None] == steps.codes[v]).astype(float), steps.codes[v] < 0
        lines[:, gaps] = (
            weights[at + states[:, None] + stride * np.arange(self.size)] @ beliefs[gaps].T
        )
        return np.asarray(lines)

    def best_path(self, steps: Steps, logs: Floats) -> Codes | None:
        if any(v not in steps.values and steps.has_gaps(v) for v in self.readings[:, 0]):
            return None
        path, model, size = steps.codes.copy(), self._model(steps, logs, logs), self.size
        if size > 4:
            best = self._vectors(steps, markov.viterbi)
            return path if markov.viterbi(model, best, path[self.hidden]) else None
        start, leaving = np.full(4, -np.inf), np.full((4, 4), -np.inf)
        start[:size], leaving[:size, :size] = model.start, model.leaving.reshape(size, size)
        foresee(markov.viterbi_of_four, self._products(steps))
        model = model._replace(start=start, leaving=leaving.ravel())
        return path if markov.viterbi_of_four(model, size, path[self.hidden]) else None

    def _model(self, steps: Steps, weights: Floats, message: Floats) -> markov.Markov:
        at, size = self.start, self.size
        matrix = weights[at : at + size * size].reshape(size, size)
        first = message @ matrix if steps.age else weights[at - size : at].copy()
        return markov.Markov(
            first,
            matrix.flatten(),
            matrix.T.flatten(),
            self.readings,
            weights,
            steps.codes,
            steps.bounds,
        )

    def _vectors(self, steps: Steps, kernel: Kernel[Any, Any]) -> Floats:
        Limits().check_memory(8.0 * steps.rows * self.size, "A pass over these steps")
        foresee(kernel, self._products(steps))
        vectors = np.empty(steps.rows * self.size)
        vectors[: steps.bounds[0] * self.size] = 0
        return vectors

    def _products(self, steps: Steps) -> int:
        return steps.rows * (self.size + 5) ** 2

    @property
    def _fixed(self) -> tuple[int, ...]:
        return (0,) * (self.size if self.size <= _MOST_FIXED else 0)
