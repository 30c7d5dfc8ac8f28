"""Exact answers for some series: each number is either read against the states, or filtered."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from posteriori.arrays import Flags, Floats, Ints
from posteriori.engine.chains.frontier import EVIDENCE, TRACE
from posteriori.engine.chains.program import BARREN, HIDDEN, foresee, mark_ancestors
from posteriori.engine.limits import Limits
from posteriori.errors import DataError, TooLarge
from posteriori.temporal import summaries
from posteriori.temporal.parameters import Parameters
from posteriori.temporal.states import WAY_OUT, ImpossibleRow, Message, Posterior, States
from posteriori.temporal.steps import Steps, groups_of
from posteriori.temporal.systems import Moments, System, systems_of
from posteriori.temporal.template import Family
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
    evidence: Floats  # of each row
    memory: Memory  # after the last row of one series


class Reading(NamedTuple):
    """Rows in which a number's numeric parents are seen, and the groups that each may be in."""

    family: int
    rows: Ints
    groups: Ints  # (rows, 1) where the other parents are seen too, and else (1, groups)
    parents: Floats
    start: int  # of the groups' likelihoods among the weights; 0 where the group is known

    def shares(self, counts: Floats) -> Floats:
        """The posterior of the groups, shaped (draws, rows, groups)."""
        shape = len(self.rows), self.groups.shape[1]
        if not self.start:
            return np.ones((1, *shape))
        return counts[:, self.start : self.start + math.prod(shape)].reshape(-1, *shape)


class Question:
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
        self.readings: list[Reading] = []
        self._filtered: dict[int, tuple[System, Floats]] = {}
        self._logs: list[Floats] = []
        self._evidence = np.zeros((parameters.draws, steps.rows))
        self.codes = steps.codes.copy() if template.numeric or wanted is not None else steps.codes
        self._is_wanted = np.full(steps.rows, wanted is None)
        if wanted is not None:
            self._is_wanted[wanted] = True
        self.z = {
            v: template.scales[v].forward(x) if v in template.scales else x
            for v, x in steps.values.items()
        }
        self.codes[template.numeric] = BARREN
        for number, system in enumerate(template.derived(systems_of)):
            start = None if is_relaxed else self._start_of_filter(number, system)
            if start is not None:
                self._filtered[number] = system, start
            for at, family in system.families.items():
                self._read(at, family, is_filtered=start is not None)
        if wanted is not None:
            self._prune()
        for v in template.decisions:
            if (self.codes[v] == HIDDEN).any():
                raise DataError(
                    f"The decision {template.variables[v].name!r} is open in some step. Give its "
                    "option in each row, future ones too, or choose it with unroll(steps).solve()."
                )

    def _needed(self, family: Family) -> Flags:
        """The rows in which its number is seen or asked about."""
        v, last_stage = family.variable, self._template.last_stage
        own = self._steps.within(family.stages, last_stage)
        if v not in self._asked:
            return own & self._steps.seen((v, 0))
        asked = (
            self._steps.within(range(last_stage + 1), last_stage)
            if v < self._template.static
            else own
        )
        return np.asarray((own & self._steps.seen((v, 0))) | (asked & self._is_wanted))

    def _start_of_filter(self, number: int, system: System) -> Floats | None:
        """The state that the Kalman filter starts from, or None if the numbers are to be read."""
        if not system.carried:
            return None
        steps, families, template = self._steps, system.families.values(), self._template
        can_read = not any((self._needed(f) & ~steps.seen(*f.numeric)).any() for f in families)
        # After a gap at the end, only the filter leaves a state to go on from.
        ends = slice(max(steps.rows - max(template.lag, 1), 0), None)
        if can_read and not any(np.isnan(self.z[v][ends]).any() for v in system.carried):
            return None
        start = self._memory.gaussians.get(number)
        start = system.known_start(steps, self.z) if start is None else start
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
        unseen = [v for v in system.carried if np.isnan(self.z[v]).any()]
        names = [
            listing([template.variables[v].name for v in sorted(own)])
            for own in (switches, unseen or system.carried)
        ]
        raise TooLarge(
            f"Hidden states of {names[0]} drive hidden values of {names[1]}, so the cases to weigh "
            f"multiply with each step. {WAY_OUT}"
        )

    def _read(self, at: int, family: Family, is_filtered: bool) -> None:
        steps, law, v = self._steps, self._parameters.laws[at], family.variable
        if is_filtered and not law.student:
            return
        usable, is_known = (
            self._needed(family) & steps.seen(*family.numeric),
            steps.seen(*family.discrete),
        )
        count = math.prod([self._states.sizes[parent] for parent, _ in family.discrete])
        for is_open in False, True:
            if not len(rows := np.flatnonzero(usable & (is_known != is_open))):
                continue
            groups = (
                np.arange(count)[None]
                if is_open
                else groups_of(self.codes, family.discrete, self._states.sizes, rows)[:, None]
            )
            Limits().check_memory(
                48.0 * len(self._evidence) * len(rows) * groups.shape[1], "Weighing these numbers"
            )
            parents = np.array([self.z[p][rows - lag] for p, lag in family.numeric]).reshape(
                -1, len(rows)
            )
            is_gap, start = np.isnan(z := self.z[v][rows]), 0
            if v < self._template.static:
                is_gap |= steps.ages()[rows] > 0
            logs = law.log_density(z := np.where(is_gap, 1, z), parents, groups)
            if is_filtered:  # which takes the number for normal, where its own law is known
                logs = logs - law.normal_log_density(z, parents, groups)
            logs[:, is_gap] = 0
            if not (highest := logs.max(axis=-1)).max() < math.inf:
                name = self._template.variables[v].name
                raise DataError(f"{name!r} has an infinite density in some step. Give more digits.")
            self._evidence[:, rows] += highest
            if is_open:
                start = self._states.entries + sum(own.shape[1] for own in self._logs)
                self.codes[v, rows] = start + count * np.arange(len(rows))
                self._logs.append((logs - highest.clip(-1e300)[..., None]).reshape(len(logs), -1))
            if not is_filtered:
                self.readings.append(Reading(at, rows, groups, parents, start))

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
    ) -> Posterior:
        """That of the states. Its evidence is that of the numbers that were read, too."""
        readings = np.concatenate([self._evidence[:, :0], *self._logs], axis=1)
        steps = self._steps._replace(codes=self.codes)
        found = self._states.run(
            self._parameters, steps, self._memory.message, job, asked, readings, is_counted, rng
        )
        if self._template.numeric:
            np.add(found.evidence, self._evidence, out=found.evidence)
        return found

    def answer(self, job: int = EVIDENCE, level: float | None = None) -> Answer:
        template, steps, asked = self._template, self._steps, self._asked
        numeric = [v for v in asked if v in steps.values]
        discrete = [v for v in asked if v not in steps.values]
        impossible, evidence, memory, lines = list[int](), self._evidence, Memory(), {}
        wanted = slice(steps.bounds[0], None) if self._wanted is None else self._wanted
        moments: dict[int, Moments] = {}
        try:
            if len(template.numeric) < len(template.variables):
                is_counted = any(
                    r.start and template.families[r.family].variable in numeric
                    for r in self.readings
                )
                states = self.posterior(job, discrete, is_counted)
                evidence, memory = states.evidence, Memory(states.last)
        except ImpossibleRow as error:
            impossible += error.args
        for number, (system, start) in self._filtered.items():
            own = [v for v in numeric if v in system.members]
            try:
                moments[number] = system.run(self._parameters, steps, self.z, start, job, own)
            except ImpossibleRow as error:
                impossible += error.args
                continue
            evidence += moments[number].evidence
            for at, v in enumerate(own):
                means, variances = (each[:, at, wanted] for each in moments[number][1:3])
                lines[v] = summaries.of_normals(means, variances, template.scales.get(v), level)
        if template.numeric:
            impossible += np.flatnonzero(np.isinf(self._evidence).all(axis=0))[:1].tolist()
        if impossible:
            raise ImpossibleRow(min(impossible))
        for v in discrete:
            lines[v] = summaries.of_chances(states.lines[v][..., wanted], level)
        for v in numeric:
            if v not in lines:
                lines[v] = self._lines_of_readings(
                    v, states.counts if self._logs else evidence, level
                )[:, wanted]
            summaries.put_findings(lines[v], steps.values[v][wanted])
        for v, scale in template.scales.items():
            evidence += (
                np.nan_to_num(scale.log_slope(steps.values[v]))
                * steps.seen((v, 0))
                * (v >= template.static or steps.ages() == 0)
            )
        gaussians = {number: own.last for number, own in moments.items()}
        return Answer(lines, evidence[0, wanted], memory._replace(gaussians=gaussians))

    def _lines_of_readings(self, v: int, counts: Floats, level: float | None) -> Floats:
        lines = np.zeros((4 if level else 2, self._steps.rows))
        for reading in self.readings:
            own = np.flatnonzero(np.isnan(self.z[v][reading.rows]) & self._is_wanted[reading.rows])
            if self._template.families[reading.family].variable == v and len(own):
                groups = reading.groups if reading.start else reading.groups[own]
                each = self._parameters.laws[reading.family].predictive(
                    reading.parents[:, own], groups
                )
                shares = reading.shares(counts)[:, own]
                shares = np.broadcast_to(shares, (self._parameters.draws, *shares.shape[1:]))
                lines[:, reading.rows[own]] = summaries.of_mixtures(
                    each, shares, self._template.scales.get(v), level
                )
        return lines

    def path(self, rng: "Generator | None" = None) -> Steps:
        """The steps with the best states in their gaps or, with `rng`, a draw of those."""
        path, steps, static = (
            self.posterior(TRACE, rng=rng).path,
            self._steps,
            self._template.static,
        )
        if static:  # which are defined in the first row of each series
            path[:static] = path[:static, (np.arange(steps.rows) - steps.ages()).clip(0)]
        return steps._replace(codes=path)
