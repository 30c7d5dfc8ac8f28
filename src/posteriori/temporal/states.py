"""Passes over the variables with states, given the likelihoods of the numbers."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from posteriori.arrays import Codes, Floats, Ints
from posteriori.engine.chains import frontier, markov
from posteriori.engine.chains.frontier import (
    DONE,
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
from posteriori.temporal.parameters import Parameters
from posteriori.temporal.steps import Steps
from posteriori.temporal.template import Template

if TYPE_CHECKING:
    from numpy.random import Generator

PRODUCT_SECONDS = 2e-9
_NARROW = 4096  # entries; a step that can need no more is not worth measuring
_LONG = 2000  # rows, from which a hidden Markov model has its own passes
_MOST_FIXED = 16  # states

_NO_LINES, _NO_FLOATS, _NO_CODES = np.zeros((0, 0, 0)), np.zeros((0, 0)), np.zeros((0, 0), np.int32)


class ImpossibleRow(Exception):
    """Its argument is the first row that cannot follow those before it."""


class Message(NamedTuple):
    """The joint distribution of the hidden states that later steps depend on."""

    entries: Floats = np.ones(1)
    is_log: bool = False


class Posterior(NamedTuple):
    """The first axis of each array is that of the draws. The fields of `Chain` say more."""

    evidence: Floats
    lines: dict[int, Floats]  # of each variable that was asked, shaped (draws, states, rows)
    counts: Floats
    path: Codes
    last: Message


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
        self._no_lines = np.full(len(self.sizes), -1)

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
    ) -> Posterior:
        """`readings` are logs, and follow the tables among the weights. With `rng`, TRACE draws."""
        codes, draws, weights, rows = steps.codes, parameters.draws, parameters.weights, steps.rows
        line_of, lines = self._no_lines, _NO_LINES
        if asked:
            ends, line_of = np.cumsum([self.sizes[v] for v in asked]), line_of.copy()
            Limits().check_memory(8.0 * draws * ends[-1] * rows, "Holding these beliefs")
            line_of[asked], lines = [0, *ends[:-1]], np.zeros((draws, ends[-1], rows))
        is_safe = parameters.least_weight >= TINY and not start.is_log
        if readings.size:
            weights = np.concatenate([weights, np.exp(readings)], axis=1)
        chain = Chain(
            codes,
            steps.bounds,
            steps.age,
            start.entries,
            weights,
            SUM,
            job,
            np.zeros((draws, rows)),
            line_of,
            lines,
            np.zeros(weights.shape) if is_counted else _NO_FLOATS,
            codes.copy() if job == TRACE else _NO_CODES,
            rng.random((len(codes) + 1, rows)) if rng else _NO_FLOATS,
        )
        is_best, last = job == TRACE and not rng, None
        is_faint = bool(
            readings.size and np.any((readings < math.log(TINY)) & (readings > -np.inf))
        )
        if is_safe and rows >= _LONG and draws == 1 and not rng and self._markov is not None:
            last = self._run_markov(
                self._in_logs(chain, start, readings, MAX) if is_best else chain, is_faint
            )
        if last is None and is_safe and not is_best and not is_faint:
            last = self._run(chain)
        if last is None:
            last = self._run(self._in_logs(chain, start, readings, MAX if is_best else LOG))
        assert last is not None
        by_variable = {v: lines[:, line_of[v] : line_of[v] + self.sizes[v]] for v in asked}
        return Posterior(chain.evidence, by_variable, chain.counts, chain.path, last)

    def _in_logs(self, chain: Chain, start: Message, readings: Floats, arithmetic: int) -> Chain:
        with np.errstate(divide="ignore"):
            weights = np.log(chain.weights[:, : self.entries])
            message = start.entries if start.is_log else np.log(start.entries)
        weights = np.concatenate([weights, readings], axis=1) if readings.size else weights
        return chain._replace(weights=weights, message=message, arithmetic=arithmetic)

    def _run(self, chain: Chain) -> Message | None:
        """None after an underflow."""
        (widest, stored, products), (draws, rows) = self._worst_cost, chain.evidence.shape
        products *= rows
        if widest > _NARROW or chain.job >= SMOOTH:
            widest, stored, products = self.cost(chain.codes, chain.bounds, chain.age)
            _check_cost(48 * widest + 8 * stored * (chain.job >= SMOOTH), products * draws)
        slots, operations, entries = (
            len(self.program.slots),
            len(self.program.operations),
            int(widest),
        )
        scratch = Scratch(
            np.empty(slots + 1, np.int64),
            np.zeros(slots, np.int64),
            np.empty((operations + 2, 2), np.int64),
            np.empty((2, entries), np.int64),
            np.empty((2, entries)),
            np.empty(operations),
            np.empty(int(stored) + rows if chain.job >= SMOOTH else 0),
        )
        for sums in chain.counts, chain.lines:  # an earlier try may have begun them
            sums.fill(0)
        foresee(frontier.run, products * draws * (1 + chain.job))
        outcome, size = frontier.run(self.program, chain, scratch)
        if outcome >= 0:
            raise ImpossibleRow(outcome)
        if outcome == UNDERFLOW:
            return None
        last = scratch.messages[0, :size].copy()
        if chain.arithmetic == SUM or not (last[last > -np.inf] > math.log(TINY)).all():
            return Message(last, chain.arithmetic != SUM)
        return Message(np.exp(last))

    @cached_property
    def _markov(self) -> int | None:
        """The position of the transitions' family, if this is a hidden Markov model."""
        template, families = self.template, self.template.families
        moving = [at for at, f in enumerate(families) if any(lag for _, lag in f.discrete)]
        if template.static or template.last_stage > 1 or len(moving) != 1:
            return None
        hidden = families[moving[0]].variable
        others = [f for f in families if f.variable != hidden]
        are_readings = all(
            f.discrete in ((), ((hidden, 0),)) and (len(f.stages) == 2 or not f.node.states)
            for f in others
        )
        is_chain = [f.discrete for f in families if f.variable == hidden] == [(), ((hidden, 1),)]
        is_alike = len({(f.variable, f.discrete) for f in others}) == len(self.sizes) - 1
        return moving[0] if are_readings and is_chain and is_alike else None

    def _run_markov(self, chain: Chain, is_faint: bool) -> Message | None:
        """None if these findings do not suit its passes, or underflow, or are impossible."""
        assert self._markov is not None
        families, weights, is_best = self.template.families, chain.weights[0], chain.job == TRACE
        hidden, at = families[self._markov].variable, self.starts[self._markov]
        size, last_stage = self.sizes[hidden], self.template.stages[-1]
        others = [
            (families[f].variable, self.starts[f], families[f].discrete)
            for f in last_stage
            if f != self._markov
        ]
        matrix = weights[at : at + size * size].reshape(size, size)
        is_mixing = bool(matrix.min() > TINY**0.25)
        has_gaps = any(
            (chain.codes[v] == HIDDEN).any()
            for v, _, _ in others
            if is_best or chain.line_of[v] >= 0
        )
        if (
            (chain.codes[hidden] != HIDDEN).any()
            or has_gaps
            or (is_faint and not is_best and not is_mixing)
        ):
            return None
        longest = int(np.diff(chain.bounds).max())
        Limits().check_memory(8.0 * longest * size, "A pass over these steps")
        model = markov.Markov(
            hidden,
            chain.message @ matrix if chain.age else weights[at - size : at].copy(),
            matrix.flatten(),
            matrix.T.flatten(),
            np.array(
                [[v, at, self.sizes[v] * len(parents)] for v, at, parents in others], np.int64
            ).reshape(-1, 3),
            is_mixing,
        )
        vectors, fixed = np.empty(longest * size), (0,) * (size if size <= _MOST_FIXED else 0)
        foresee(
            markov.viterbi if is_best else markov.forward_backward,
            3 * chain.evidence.size * (size + 3) ** 2,
        )
        if is_best:
            return Message() if markov.viterbi(model, chain, vectors, fixed) == DONE else None
        moves = np.zeros(size * size + size if len(chain.counts) else 0)
        if markov.forward_backward(model, chain, vectors, np.empty(2 * size), moves, fixed) != DONE:
            return None
        begin = chain.bounds[0]
        np.log(chain.evidence[:, begin:], out=chain.evidence[:, begin:])
        if len(moves):
            chain.counts[0, at : at + size * size] = moves[:-size] * model.leaving
            chain.counts[0, at - size : at] = moves[-size:] * (not chain.age)
        for v, _, _ in others:
            if chain.line_of[v] >= 0:
                chain.lines[
                    0, chain.line_of[v] + chain.codes[v, begin:], np.arange(begin, chain.bounds[-1])
                ] = 1
        return Message(vectors[-size:].copy())


def _check_cost(memory: float, products: float) -> None:
    what = "With these gaps, so many states depend on each other that a pass"
    way_out = "Observe more of them, or ask for an estimate with samples=10_000."
    if (seconds := products * PRODUCT_SECONDS) > PATIENCE_SECONDS:
        raise TooLarge(f"{what} would take {in_time(seconds)}. {way_out}")
    try:
        Limits().check_memory(memory, what)
    except TooLarge as error:
        raise TooLarge(f"{error} {way_out}") from None
