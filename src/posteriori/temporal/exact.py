"""Exact answers for some series: each number is either read against the states, or filtered."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from posteriori.arrays import Flags, Floats, Ints
from posteriori.engine.chains.frontier import EVIDENCE, TRACE
from posteriori.engine.chains.program import BARREN, HIDDEN, foresee, mark_ancestors
from posteriori.errors import DataError, TooLarge
from posteriori.temporal.likelihoods import Likelihoods
from posteriori.temporal.parameters import Parameters
from posteriori.temporal.states import WAY_OUT, ImpossibleRow, Message, StateBeliefs, States
from posteriori.temporal.steps import Steps
from posteriori.temporal.summaries import of_chances, of_normals, put_findings
from posteriori.temporal.systems import NumberBeliefs, System, systems_of
from posteriori.temporal.template import Family
from posteriori.temporal.vague import beliefs_of
from posteriori.variables import listing

if TYPE_CHECKING:
    from numpy.random import Generator


class Memory(NamedTuple):
    """All that later steps need to know of the earlier ones, beside their context."""

    message: Message = Message()
    gaussians: dict[int, Floats] = {}  # noqa: RUF012 - by system; one that was read has none
    particles: Any = None  # of an estimate


class Answer(NamedTuple):
    lines: dict[int, Floats]  # for each variable that was asked, its columns of the frame
    evidence: Floats  # of each draw and row
    memory: Memory  # after the last row of one series


def open_decision(name: str) -> DataError:
    return DataError(
        f"The decision {name!r} is open in some step. Give its option in each row, future ones "
        "too, or choose it with unroll(steps).solve()."
    )


class ExactPass:
    """Some findings, and the variables that are asked.

    If only some rows are `wanted`, all that bears on neither them nor a finding is left out. With
    `is_relaxed`, a number counts only where its numeric parents are seen, so any findings will do.
    """

    def __init__(
        self,
        parameters: Parameters,
        steps: Steps,
        memory: Memory,
        asked: Sequence[int] = (),
        wanted: Ints | None = None,
        is_relaxed: bool = False,
    ) -> None:
        self._parameters, self._memory, self._asked, self._steps = parameters, memory, asked, steps
        template = self._template = parameters.template
        self._states, self._wanted = template.derived(States), wanted
        self._is_wanted = np.full(steps.rows, wanted is None)
        self._is_wanted[[] if wanted is None else wanted] = True
        self.codes = steps.codes.copy() if template.numeric or wanted is not None else steps.codes
        self.codes[template.numeric] = BARREN
        self.likelihoods = Likelihoods(parameters, steps, self.codes)
        self._starts: dict[int, Floats] = {}  # of each system that is filtered
        for number, system in enumerate(template.derived(systems_of)):
            if not is_relaxed and (start := self._start_of_filter(number, system)) is not None:
                self._starts[number] = start
            for at, family in system.families.items():
                if number not in self._starts or parameters.laws[at].student:
                    self.likelihoods.add(at, self._needed(family), number in self._starts)
        if wanted is not None:
            self._prune()
        for v in template.decisions:
            if (self.codes[v] == HIDDEN).any():
                raise open_decision(template.variables[v].name)

    def _needed(self, family: Family) -> Flags:
        """The rows in which its number is seen or asked about."""
        steps, v, last_stage = self._steps, family.variable, self._template.last_stage
        needed = steps.within(family.stages, last_stage) & steps.seen((v, 0))
        if v in self._asked:
            stages = range(last_stage + 1) if v < self._template.static else family.stages
            needed |= steps.within(stages, last_stage) & self._is_wanted
        return needed

    def _start_of_filter(self, number: int, system: System) -> Floats | None:
        """The state that the Kalman filter starts from, or None if the numbers are to be read."""
        if not system.carried:
            return None
        steps, families, template = self._steps, system.families.values(), self._template
        can_read = not any((self._needed(f) & ~steps.seen(*f.numeric)).any() for f in families)
        # After a gap at the end, only the filter leaves a state to go on from.
        ends = slice(max(steps.rows - max(template.lag, 1), 0), None)
        ends_whole = not any(np.isnan(self.likelihoods.z[v][ends]).any() for v in system.carried)
        if can_read and (ends_whole or self._wanted is not None):
            return None
        start = self._memory.gaussians.get(number)
        start = system.known_start(steps, self.likelihoods.z) if start is None else start
        hidden = {
            v
            for f in families
            for v, lag in f.discrete
            if (steps.within(f.stages, template.last_stage) & ~steps.seen((v, lag))).any()
        }
        if not hidden and start is not None:
            return start
        if can_read:
            return None
        switches = hidden or {v for f in families for v, _ in f.discrete}
        unseen = [v for v in system.carried if np.isnan(self.likelihoods.z[v]).any()]
        names = [
            listing([template.variables[v].name for v in sorted(own)])
            for own in (switches, unseen or system.carried)
        ]
        raise TooLarge(
            f"Hidden states of {names[0]} drive hidden values of {names[1]}, so the cases to weigh "
            f"multiply with each step. {WAY_OUT}"
        )

    def _prune(self) -> None:
        steps, is_barren = self._steps, self.codes == HIDDEN
        is_barren[: self._template.static] = is_barren[:, : steps.bounds[0]] = False
        for v in self._asked:
            is_barren[v] &= ~self._is_wanted
        self.codes[is_barren] = BARREN
        foresee(mark_ancestors, 10 * self.codes.size)
        mark_ancestors(self._states.program, self.codes, steps.bounds, steps.age)

    def products(self) -> float:
        """Those of one pass over the states."""
        return self._states.cost(self.codes, self._steps.bounds, self._steps.age)[2]

    def posterior(
        self,
        job: int,
        asked: Sequence[int] = (),
        is_counted: bool = False,
        rng: "Generator | None" = None,
    ) -> StateBeliefs:
        """That of the states. Its evidence is that of the numbers that were read, too."""
        steps, readings = self._steps._replace(codes=self.codes), self.likelihoods.logs()
        found = self._states.run(
            self._parameters, steps, self._memory.message, job, asked, readings, is_counted, rng
        )
        if self._template.numeric:
            np.add(found.evidence, self.likelihoods.evidence, out=found.evidence)
        return found

    def answer(self, job: int = EVIDENCE, level: float | None = None) -> Answer:
        template, steps, likelihoods = self._template, self._steps, self.likelihoods
        numeric = [v for v in self._asked if v in steps.values]
        wanted = slice(steps.bounds[0], None) if self._wanted is None else self._wanted
        states, moments = self._passes(job, numeric)
        lines = {v: of_chances(own[..., wanted], level) for v, own in states.lines.items()}
        normals = {v: pair for own in moments.values() for v, pair in own.moments.items()}
        for v in numeric:
            if v in normals:
                means, variances = normals[v][..., wanted]
                lines[v] = of_normals(means, variances, template.scales.get(v), level)
            else:
                lines[v] = likelihoods.lines(v, self._is_wanted, states.counts, level)[:, wanted]
            put_findings(lines[v], steps.values[v][wanted])
        evidence = sum([own.evidence for own in moments.values()], states.evidence)
        for v, scale in template.scales.items():
            is_counted = steps.seen((v, 0)) & (v >= template.static or steps.ages() == 0)
            evidence += np.where(is_counted, scale.log_slope(steps.values[v]), 0)
        gaussians = {number: own.last for number, own in moments.items()}
        return Answer(lines, evidence[:, wanted], Memory(states.last, gaussians))

    def _passes(
        self, job: int, numeric: list[int]
    ) -> tuple[StateBeliefs, dict[int, NumberBeliefs]]:
        """Over the states, and over each filtered system. The first impossible row is raised."""
        template, likelihoods, moments = self._template, self.likelihoods, {}
        states, impossible = StateBeliefs(likelihoods.evidence), list[int]()
        if likelihoods.blocks:
            impossible += np.flatnonzero(np.isinf(likelihoods.evidence).all(axis=0))[:1].tolist()
        try:
            if len(template.numeric) < len(template.variables):
                is_counted = any(own.start for v in numeric for own in likelihoods.blocks_of(v))
                states = self.posterior(
                    job, [v for v in self._asked if v not in numeric], is_counted
                )
        except ImpossibleRow as error:
            impossible += error.args
        for number, start in self._starts.items():
            system = template.derived(systems_of)[number]
            asked = [v for v in numeric if v in system.members]
            try:
                moments[number] = beliefs_of(
                    system, self._parameters, self._steps, likelihoods.z, start, job, asked
                )
            except ImpossibleRow as error:
                impossible += error.args
        if impossible:
            raise ImpossibleRow(min(impossible))
        return states, moments

    def path(self, rng: "Generator | None" = None) -> Steps:
        """The steps with the best states in their gaps or, with `rng`, a draw of those."""
        path = self.posterior(TRACE, rng=rng).path
        steps = self._steps
        static = self._template.static
        if static:  # which are defined in the first row of each series
            path[:static] = path[:static, (np.arange(steps.rows) - steps.ages()).clip(0)]
        return steps._replace(codes=path)
