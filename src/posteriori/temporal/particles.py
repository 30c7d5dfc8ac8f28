"""Estimates for any findings, by a bootstrap particle filter (Gordon and others, 1993)."""

import math
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.engine.limits import PATIENCE_SECONDS, Limits, in_time
from posteriori.errors import TooFewSamples, TooLarge
from posteriori.queries.intervals import tails_of
from posteriori.temporal.exact import Answer, Memory, open_decision
from posteriori.temporal.parameters import Parameters
from posteriori.temporal.steps import Steps
from posteriori.temporal.template import Family

if TYPE_CHECKING:
    from numpy.random import Generator

LOOK_AHEAD = 25
"""The later steps that a smoothed estimate sees. Resampling thins out older paths."""

_FEWEST_EFFECTIVE, _CELL_SECONDS = 20, 2e-8

Particles = dict[int, Any]
"""Each variable's state, or its number on its scale. One that is observed has a single entry."""


def resampled(weights: Floats, count: int, rng: "Generator") -> Ints:
    """So many positions, each about as often as its weight asks (systematic resampling)."""
    marks = (np.arange(count) + rng.random()) / count
    return np.searchsorted(weights.cumsum(), marks).clip(max=len(weights) - 1)


class Swarm:
    """So many weighted paths through one series, as far back as they are needed."""

    def __init__(
        self, parameters: Parameters, count: int, memory: Memory, rng: "Generator"
    ) -> None:
        self._parameters, self._count, self._rng = parameters, count, rng
        self._template = template = parameters.template
        Limits().check_memory(
            16.0 * count * len(template.variables) * (template.lag + LOOK_AHEAD), "So many samples"
        )
        recent, weights = memory.particles or ((), np.full(count, 1 / count))
        self._weights: Floats = weights
        self._chances: dict[int, Floats] = {}  # from which each path last drew a state
        self._recent: deque[Particles] = deque(recent, max(template.lag, LOOK_AHEAD) + 1)

    def answer(
        self,
        steps: Steps,
        asked: Sequence[int],
        level: float | None,
        delay: int = 0,
        future: tuple[int, Parameters] | None = None,
    ) -> Answer:
        """Each row is reported `delay` steps later. From the row that `future` gives, and only
        from there, rows are reported, and each path takes one of those draws of the parameters.
        """
        begin, reported, parameters = int(steps.bounds[0]), list[list[Floats]](), self._parameters
        first, drawn = future or (begin, parameters)
        evidence, cells = np.zeros(steps.rows), steps.rows * len(self._template.variables)
        if (seconds := cells * (self._count + 2000) * _CELL_SECONDS) > PATIENCE_SECONDS:
            raise TooLarge(f"{self._count:,} samples would take {in_time(seconds)}. Take fewer.")
        for row in range(begin, steps.rows):
            evidence[row] = self._step(
                drawn if row >= first else parameters, steps, row, steps.age + row - begin
            )
            if row - delay >= first:
                reported.append([self._summary(v, delay, level, bool(future)) for v in asked])
        for back in reversed(range(min(delay, steps.rows - first))):
            reported.append([self._summary(v, back, level) for v in asked])
        lines = {v: np.array([own[at] for own in reported]).T for at, v in enumerate(asked)}
        return Answer(
            lines, evidence[None, first:], Memory(particles=(tuple(self._recent), self._weights))
        )

    def _step(self, parameters: Parameters, steps: Steps, row: int, step: int) -> float:
        template, recent = self._template, self._recent
        if self._weights @ self._weights > 2 / self._count:
            self._resample()
        recent.append({v: recent[-1][v] for v in range(template.static if step else 0)})
        with np.errstate(divide="ignore"):
            logs = np.log(self._weights)
            for at in template.stages[min(step, template.last_stage)]:
                family = template.families[at]
                extend = self._state if family.node.states else self._number
                recent[-1][family.variable], own = extend(parameters, at, family, steps, row)
                logs += own
        weights = np.exp(logs - (highest := max(logs.max(), -1e300)))
        if (total := weights.sum()) ** 2 <= _FEWEST_EFFECTIVE * (weights @ weights):
            raise TooFewSamples(
                f"Fewer than {_FEWEST_EFFECTIVE} of {self._count:,} samples carry the weight of "
                f"step {step}. Check its findings, which may be impossible, or take more samples."
            )
        self._weights = weights / total
        return float(highest + math.log(total))

    def _resample(self) -> None:
        kept = resampled(self._weights, self._count, self._rng)
        self._weights = np.full(self._count, 1 / self._count)
        for back, step in enumerate(list(self._recent)):
            self._recent[back] = {v: own[kept] if len(own) > 1 else own for v, own in step.items()}

    def _groups(self, parameters: Parameters, family: Family) -> tuple[Ints, Ints]:
        """Each path's draw of the parameters, and the joint state of its parents."""
        groups = np.zeros(1, np.int64)
        for v, lag in family.discrete:
            groups = groups * self._template.variables[v].size + self._recent[-1 - lag][v]
        return np.arange(self._count if parameters.draws > 1 else 1) % parameters.draws, groups

    def _state(
        self, parameters: Parameters, at: int, family: Family, steps: Steps, row: int
    ) -> tuple[Any, Any]:
        table, (draws, groups) = parameters.tables[at], self._groups(parameters, family)
        if (code := steps.codes[family.variable, row]) >= 0:
            return np.array([code]), np.log(table[draws, groups, code])
        if family.variable in self._template.decisions:
            raise open_decision(self._template.variables[family.variable].name)
        self._chances[family.variable] = chances = table[draws, groups]
        bounds = chances.cumsum(axis=1)
        return (bounds <= self._rng.random((self._count, 1)) * bounds[:, -1:]).sum(axis=1), 0

    def _number(
        self, parameters: Parameters, at: int, family: Family, steps: Steps, row: int
    ) -> tuple[Any, Any]:
        law, (draws, groups) = parameters.laws[at], self._groups(parameters, family)
        x = steps.values[family.variable][row : row + 1]
        scale = self._template.scales.get(family.variable)
        parents = [self._recent[-1 - lag][v] for v, lag in family.numeric]
        if np.isnan(x[0]):
            return law.draw(parents, draws, np.broadcast_to(groups, self._count), self._rng), 0
        z, groups, *parents = np.broadcast_arrays(
            scale.forward(x) if scale else x, groups, *parents
        )
        logs = law.log_density(z, np.array(parents).reshape(-1, len(z)), groups[:, None]).ravel()
        return z[:1], logs + (scale.log_slope(x) if scale else 0)

    def _summary(self, v: int, back: int, level: float | None, is_future: bool = False) -> Floats:
        own, weights = np.broadcast_to(self._recent[-1 - back][v], self._count), self._weights
        if states := self._template.variables[v].states:
            chances: Any = np.bincount(own, weights, len(states))
            if is_future and v >= self._template.static:  # then no finding has weighed the draws
                chances = weights @ np.broadcast_to(self._chances[v], (self._count, len(states)))
            return np.repeat(chances.clip(max=1), 3 if level else 1)
        x = self._template.scales[v].inverse(own) if v in self._template.scales else own
        mean = x[0] + weights @ (x - x[0])
        ends = (
            np.quantile(x, tails_of(level), weights=weights, method="inverted_cdf") if level else ()
        )
        return np.array([mean, math.sqrt(weights @ (x - mean) ** 2), *ends])
