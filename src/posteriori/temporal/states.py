"""Passes over the variables with states, given the likelihoods of the numbers."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from posteriori.arrays import Codes, Floats, Ints
from posteriori.engine.chains import frontier
from posteriori.engine.chains.frontier import (
    EVIDENCE,
    LOG,
    MAX,
    SMOOTH,
    SUM,
    TINY,
    TRACE,
    UNDERFLOW,
    Chain,
    Scratch,
)
from posteriori.engine.chains.program import HIDDEN, Conditional, Program, foresee, measure
from posteriori.engine.limits import PATIENCE_SECONDS, Limits, in_time
from posteriori.errors import TooLarge
from posteriori.temporal.markov import HiddenMarkov
from posteriori.temporal.parameters import Parameters
from posteriori.temporal.steps import Steps
from posteriori.temporal.template import Template

if TYPE_CHECKING:
    from numpy.random import Generator

WAY_OUT = "Fill some gaps. Beliefs can also be estimated, with samples=10_000 or --samples 10000."

PRODUCT_SECONDS = 2e-9
_NARROW = 4096  # entries; a step that can need no more is not worth measuring
_LONG = 2000  # rows, from which a hidden Markov model has its own passes

_NO_FLOATS, _NO_CODES = np.zeros((0, 0)), np.zeros((0, 0), np.int32)


class ImpossibleRow(Exception):
    """Its argument is the first row that cannot follow those before it."""


class Message(NamedTuple):
    """The joint distribution of the hidden states that later steps depend on."""

    entries: Floats = np.ones(1)
    is_log: bool = False


class StateBeliefs(NamedTuple):
    """The first axis of each array is that of the draws. The fields of `Chain` say more."""

    evidence: Floats
    lines: Mapping[int, Floats] = MappingProxyType({})  # by variable: (draws, states, rows)
    counts: Floats = _NO_FLOATS
    path: Codes = _NO_CODES
    last: Message = Message()


class States:
    """A template's program. Numbers are readings: their codes say where their likelihoods are."""

    def __init__(self, template: Template) -> None:
        self.template, self.sizes = template, [len(v.states) or 1 for v in template.variables]
        self.starts, self.entries = list[int](), 1
        """Where each family's table starts among the weights, and where the last one ends."""
        for _, node, discrete, *_ in template.families:
            self.starts.append(self.entries if node.states else 0)
            self.entries += len(node.states) * math.prod([self.sizes[p] for p, _ in discrete])
        each = [
            Conditional(f.variable, f.discrete, at)
            for f, at in zip(template.families, self.starts, strict=True)
        ]
        # A static number may be asked about in any step.
        always = [at for at in range(template.static) if at in template.numeric]
        stages = [[each[at] for at in dict.fromkeys(stage + always)] for stage in template.stages]
        self.program = Program.of(self.sizes, template.static, stages)
        self._markov = HiddenMarkov.of(template, self.starts, self.sizes)

    def cost(self, codes: Codes, bounds: Ints, age: int) -> tuple[float, float, float]:
        """As `measure` gives it."""
        foresee(measure, 5 * codes.size)
        gaps = np.zeros(len(self.program.slots) + 1, np.int64)
        return measure(self.program, codes, bounds, age, gaps)

    @cached_property
    def _worst_cost(self) -> tuple[float, float, float]:
        """For one row at most, with nothing observed."""
        rows = len(self.template.stages)
        codes = np.full((len(self.sizes), rows), HIDDEN, np.int32)
        widest, _, products = self.cost(codes, np.array([0, rows]), 0)
        return widest, widest, products / rows

    def run(
        self,
        parameters: Parameters,
        steps: Steps,
        start: Message,
        job: int = EVIDENCE,
        asked: Sequence[int] = (),
        readings: Floats = _NO_FLOATS,
        is_counted: bool = False,
        rng: "Generator | None" = None,
    ) -> StateBeliefs:
        """`readings` are logs, and follow the tables among the weights. With `rng`, TRACE draws."""
        codes, draws, weights, rows = steps.codes, parameters.draws, parameters.weights, steps.rows
        is_best, is_faint = job == TRACE and not rng, False
        if readings.size:
            is_faint = bool(np.any((readings < math.log(TINY)) & (readings > -np.inf)))
            weights = np.concatenate([weights, np.exp(readings)], axis=1)
        counts = np.zeros(weights.shape) if is_counted else _NO_FLOATS
        is_safe = parameters.least_weight >= TINY and not start.is_log

        def logs() -> Floats:
            with np.errstate(divide="ignore"):
                return np.append(np.log(parameters.weights), readings.reshape(draws, -1), axis=1)

        quick = self._markov if is_safe and rows >= _LONG and draws == 1 and not rng else None
        if quick and quick.suits(steps) and not (is_counted and (job != SMOOTH or steps.age)):
            if is_best:
                if (path := quick.best_path(steps, logs()[0])) is not None:
                    return StateBeliefs(np.zeros((1, rows)), path=path)
            elif found := quick.beliefs(
                steps, weights[0], start.entries, job, counts.ravel(), is_faint
            ):
                each = {v: quick.lines(v, steps, weights[0], found[0])[None] for v in asked}
                return StateBeliefs(
                    found[1][None], each, counts, _NO_CODES, Message(found[0][-1].copy())
                )

        ends, line_of = np.cumsum([0, *[self.sizes[v] for v in asked]]), np.full(len(codes), -1)
        Limits().check_memory(8.0 * draws * ends[-1] * rows, "Holding these beliefs")
        line_of[list(asked)], lines = ends[:-1], np.zeros((draws, ends[-1], rows))
        path = codes.copy() if job == TRACE else _NO_CODES
        uniforms = rng.random((len(codes) + 1, rows)) if rng else _NO_FLOATS
        outputs = np.zeros((draws, rows)), line_of, lines, counts, path
        chain = Chain(
            codes, steps.bounds, steps.age, start.entries, weights, SUM, job, *outputs, uniforms
        )
        last = self._run(chain) if is_safe and not (is_best or is_faint) else None
        if last is None:
            lines[:], counts[:] = 0, 0
            with np.errstate(divide="ignore"):
                message = start.entries if start.is_log else np.log(start.entries)
            last = self._run(
                chain._replace(weights=logs(), message=message, arithmetic=MAX if is_best else LOG)
            )
        assert last is not None
        each = {v: lines[:, line_of[v] : line_of[v] + self.sizes[v]] for v in asked}
        return StateBeliefs(chain.evidence, each, counts, path, last)

    def _run(self, chain: Chain) -> Message | None:
        """None after an underflow."""
        (widest, stored, products), (draws, rows) = self._worst_cost, chain.evidence.shape
        products *= rows
        if widest > _NARROW or chain.job >= SMOOTH:
            widest, stored, products = self.cost(chain.codes, chain.bounds, chain.age)
            _check_cost(48 * widest + 8 * stored * (chain.job >= SMOOTH), products * draws)
        slots = len(self.program.slots)
        operations = len(self.program.operations)
        entries = int(widest)
        scratch = Scratch(
            np.empty(slots + 1, np.int64),
            np.zeros(slots, np.int64),
            np.empty((operations + 2, 3), np.int64),
            np.empty(entries, np.int64),
            np.empty(entries, np.int64),
            np.empty(entries),
            np.empty(entries),
            np.empty(operations),
            np.empty(
                int(stored) + rows + len(chain.message) * len(chain.bounds)
                if chain.job >= SMOOTH
                else 0
            ),
        )
        foresee(frontier.run, products * draws * (1 + chain.job))
        outcome, size = frontier.run(self.program, chain, scratch)
        if outcome >= 0:
            raise ImpossibleRow(outcome)
        if outcome == UNDERFLOW:
            return None
        last = scratch.messages[:size].copy()
        if chain.arithmetic == SUM or not (last[last > -np.inf] > math.log(TINY)).all():
            return Message(last, chain.arithmetic != SUM)
        return Message(np.exp(last))


def _check_cost(memory: float, products: float) -> None:
    what = "With these gaps, so many states depend on each other that a pass"
    if (seconds := products * PRODUCT_SECONDS) > PATIENCE_SECONDS:
        raise TooLarge(f"{what} would take {in_time(seconds)}. {WAY_OUT}")
    try:
        Limits().check_memory(memory, what)
    except TooLarge as error:
        raise TooLarge(f"{error} {WAY_OUT}") from None
