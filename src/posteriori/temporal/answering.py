"""Answers for many series: in pieces on all cores, exactly where that can be done."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Ints
from posteriori.engine.chains.frontier import EVIDENCE, SMOOTH
from posteriori.errors import TooLarge
from posteriori.parallel import each_in_parallel
from posteriori.temporal.exact import Answer, ExactPass, Memory
from posteriori.temporal.parameters import Parameters
from posteriori.temporal.particles import LOOK_AHEAD, Swarm
from posteriori.temporal.states import ImpossibleRow
from posteriori.temporal.steps import Steps
from posteriori.temporal.summaries import put_findings
from posteriori.temporal.template import Template

USUAL_SAMPLES = 4000
"""Where no exact pass is affordable, and the answer would be approximate anyway: with learnt
numbers, and in a forecast that rests on draws of the parameters."""

RECENT_STEPS = 300
"""Before so many last steps of a long series, a forecast filters with the mean parameters."""

_PIECE_CELLS = 2**16  # rows times draws


class Request(NamedTuple):
    """What to work out for each series. With `ahead`, only for so many steps after its last."""

    job: int = EVIDENCE
    asked: Sequence[int] = ()
    level: float | None = None
    ahead: int = 0
    samples: int | None = None
    seed: int = 0


class Answerer(NamedTuple):
    """`drawn` is `mean` itself, unless the answers average over the parameters."""

    request: Request
    mean: Parameters
    drawn: Parameters
    memory: Memory

    def __call__(self, steps: Steps) -> Answer:
        if steps.series == 1:
            return self._piece(steps, range(1))
        pieces = steps.pieces(_PIECE_CELLS // self.drawn.draws)
        return _joined(
            each_in_parallel(
                self._piece, [(steps, own) for own in pieces], steps.rows * self.drawn.draws
            )
        )

    def _piece(self, steps: Steps, series: range) -> Answer:
        """A series that has no exact answer must not keep the others from theirs."""
        request, part = self.request, steps.part(series)
        try:
            if not (request.samples or self.memory.particles) or not (steps.rows or request.ahead):
                with rows_among(steps, series):
                    return self._exact(part)
        except TooLarge:
            is_approximate = self.mean.template.scales or (
                request.ahead and self.drawn is not self.mean
            )
            if len(series) == 1 and (steps.age or not is_approximate):
                raise
        if len(series) == 1:
            return self._estimated(part, series.start)
        halves = series[: len(series) // 2], series[len(series) // 2 :]
        return _joined([self._piece(steps, half) for half in halves])

    def _extended(self, steps: Steps) -> tuple[Steps, Ints | None]:
        ahead = self.request.ahead
        return steps.extended(ahead, self.mean.template.static) if ahead else (steps, None)

    def _exact(self, steps: Steps) -> Answer:
        request, memory, rows = self.request, self.memory, steps.rows
        if request.ahead and steps.series == 1 and rows > 2 * RECENT_STEPS + steps.bounds[0]:
            head, steps = steps.split(rows - RECENT_STEPS, self.mean.template.lag)
            memory = ExactPass(self.mean, head, memory).answer().memory
        longer, wanted = self._extended(steps)
        try:
            return ExactPass(self.drawn, longer, memory, request.asked, wanted).answer(
                request.job, request.level
            )
        except ImpossibleRow as error:
            before = np.searchsorted(longer.bounds[1:], error.args[0], "right")
            raise ImpossibleRow(
                error.args[0] - before * request.ahead + rows - steps.rows
            ) from None

    def _estimated(self, steps: Steps, series: int) -> Answer:
        request, (longer, wanted) = self.request, self._extended(steps)
        rng = np.random.default_rng([request.seed, series, steps.age])
        swarm = Swarm(self.mean, request.samples or USUAL_SAMPLES, self.memory, rng)
        future = (steps.rows, self.drawn) if request.ahead else None
        answer = swarm.answer(
            longer, request.asked, request.level, LOOK_AHEAD * (request.job == SMOOTH), future
        )
        for v in request.asked if not request.ahead else ():
            if v in steps.values:
                put_findings(answer.lines[v], steps.values[v][steps.bounds[0] :])
        discrete = [v for v in request.asked if v not in steps.values]
        if discrete and request.level and self.drawn is not self.mean:
            # The intervals of states are those of an exact question that ignores some numbers.
            relaxed = ExactPass(self.drawn, longer, Memory(), discrete, wanted, is_relaxed=True)
            for v, lines in relaxed.answer(request.job, request.level).lines.items():
                own = answer.lines[v]
                own[1::3] = np.minimum(lines[1::3], own[::3])
                own[2::3] = np.maximum(lines[2::3], own[::3])
        return answer


def best_path(template: Template, steps: Steps, asked: Sequence[int]) -> Steps:
    """The steps with the likeliest states in their gaps, and the numbers' means given those."""
    mean, numeric = template.derived(Parameters), [v for v in asked if v in steps.values]

    def completed(series: range) -> Steps:
        with rows_among(steps, series):
            part = ExactPass(
                mean, steps.part(series), Memory(), is_relaxed=bool(template.scales)
            ).path()
            if not template.numeric:
                return part
            lines = ExactPass(mean, part, Memory(), numeric).answer(SMOOTH).lines
            return part._replace(values=part.values | {v: own[0] for v, own in lines.items()})

    parts = each_in_parallel(completed, [(own,) for own in steps.pieces(_PIECE_CELLS)], steps.rows)
    return Steps.joined(parts)._replace(bounds=steps.bounds)


@contextmanager
def rows_among(steps: Steps, series: range) -> Iterator[None]:
    """Number an impossible row of some series among those of all."""
    try:
        yield
    except ImpossibleRow as error:
        raise ImpossibleRow(error.args[0] + steps.bounds[series.start] - steps.bounds[0]) from None


def _joined(parts: Sequence[Answer]) -> Answer:
    if len(parts) == 1:
        return parts[0]
    lines = {v: np.concatenate([part.lines[v] for part in parts], axis=1) for v in parts[0].lines}
    return Answer(lines, np.concatenate([part.evidence[:1] for part in parts], axis=1), Memory())
