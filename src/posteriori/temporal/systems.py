"""Numbers that slopes tie together, as a state-space model for the Kalman filter."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Codes, Floats, Ints, distinct_rows
from posteriori.engine.chains.frontier import DONE, SMOOTH
from posteriori.engine.chains.kalman import Series, StateSpace, kalman, records_for
from posteriori.engine.chains.program import foresee
from posteriori.engine.limits import Limits
from posteriori.errors import TooLarge
from posteriori.model.graph import linked
from posteriori.temporal.parameters import Parameters
from posteriori.temporal.states import ImpossibleRow
from posteriori.temporal.steps import Steps, groups_of
from posteriori.temporal.template import Template


class NumberBeliefs(NamedTuple):
    evidence: Floats  # (draws, rows)
    moments: dict[int, Floats]  # of each asked number: (2, draws, rows), means and variances
    last: Floats  # the state's mean and then its covariance, flat, after a filter


def systems_of(template: Template) -> list["System"]:
    parents: list[list[int]] = [[] for _ in template.variables]
    for family in template.families:
        parents[family.variable] += [parent for parent, _ in family.numeric]
    left, systems = set(template.numeric), []
    while left:
        members = linked(parents, left, [min(left)], ())
        left -= members
        systems.append(System(template, sorted(members)))
    return systems


class System:
    """The state holds the members that have children, as far back as some child needs them."""

    def __init__(self, template: Template, members: list[int]) -> None:
        self._template, self.members = template, members
        self.families = {at: f for at, f in enumerate(template.families) if f.variable in members}
        arcs = [(f.variable, *place) for f in self.families.values() for place in f.numeric]
        depths = dict.fromkeys(
            [*[v for v in members if v < template.static], *[a[1] for a in arcs]], 0
        )
        for child, parent, lag in arcs:
            depths[parent] = max(depths[parent], lag - (child in depths))
        self.carried = list(depths) if arcs else []
        places = [(v, lag) for v in self.carried for lag in range(depths[v] + 1)]
        self._slots = {place: at for at, place in enumerate(places)}
        self._switches = list({p: 0 for f in self.families.values() for p in f.discrete})

    def known_start(self, steps: Steps, z: Mapping[int, Floats]) -> Floats | None:
        """The state before these steps, if their context shows all of it."""
        begin, size = int(steps.bounds[0]), len(self._slots)
        if any(np.isnan(z[v][:begin]).any() for v in self.carried):
            return None
        start = np.zeros(size + size * size)
        start[:size] = [z[v][begin - 1 - lag] if lag < begin else 0 for v, lag in self._slots]
        return start

    def run(
        self,
        parameters: Parameters,
        steps: Steps,
        z: Mapping[int, Floats],
        start: Floats,
        job: int,
        asked: Sequence[int],
    ) -> NumberBeliefs:
        """Every switch is observed. `z` has the numbers on their own scales."""
        draws, rows, n, count = parameters.draws, steps.rows, len(self._slots), len(self.members)
        kind, model = self._kinds(parameters, steps)
        read = [at for at, v in enumerate(self.members) if v in asked or not np.isnan(z[v]).all()]
        model, count = _with_readings(model, read, n, count), len(read)
        kept = 1 + int(np.diff(steps.bounds).max()) * (job == SMOOTH)
        cells = kept * (n + count) * (n + 3) + 2 * draws * rows * len(asked)
        Limits().check_memory(8.0 * cells, "A pass over these numbers")
        series = Series(
            np.array([z[self.members[at]] for at in read]).reshape(count, rows),
            kind,
            steps.bounds,
            start,
            job,
            np.array([read.index(self.members.index(v)) for v in asked], np.int64),
            np.zeros((draws, rows)),
            np.zeros((2, draws, len(asked), rows)),
        )
        records = records_for(n, count, kept, rows)
        foresee(kalman, draws * rows * (n + count + 3) * (n + 3) ** 2)
        outcome = kalman(model, series, records)
        if outcome != DONE:
            raise ImpossibleRow(outcome)
        if not np.isfinite(series.evidence.sum() + series.moments.sum()):
            name = self._template.variables[self.carried[0]].name
            raise TooLarge(
                f"{name!r} grows past the largest number. Check its slopes, or take fewer steps."
            )
        moments = dict(zip(asked, np.moveaxis(series.moments, 2, 0), strict=True))
        return NumberBeliefs(series.evidence, moments, records.last(n))

    def unswitched(self, parameters: Parameters) -> StateSpace:
        """The model of a system without switches, which has a kind of step for each stage."""
        if self not in parameters.derived:
            every = np.arange(len(self._template.stages))
            parameters.derived[self] = self._model(
                parameters, np.zeros((0, 0), np.int32), every, every
            )
        model: StateSpace = parameters.derived[self]
        return model

    def _kinds(self, parameters: Parameters, steps: Steps) -> tuple[Ints, StateSpace]:
        """Rows are of one kind if they have the same stage and switches."""
        last_stage = self._template.last_stage
        stages = steps.ages().clip(0, last_stage)
        if not self._switches and parameters.draws == 1:
            return stages, self.unswitched(parameters)
        stages[: steps.bounds[0]] = 0
        switches = [np.roll(steps.codes[v], lag) * (stages >= lag) for v, lag in self._switches]
        examples, kind = distinct_rows(np.array([stages, *switches]))
        return kind, self._model(parameters, steps.codes, examples, stages[examples])

    def _model(
        self, parameters: Parameters, codes: Codes, examples: Ints, stages: Ints
    ) -> StateSpace:
        """Each slot and reading, as a sum over the last state, a constant and the step's noises."""
        template, slots, n, count = self._template, self._slots, len(self._slots), len(self.members)
        shape, sizes = (parameters.draws, len(examples)), [v.size for v in template.variables]
        Limits().check_memory(
            32.0 * shape[0] * shape[1] * (n + count + 1) ** 2, "Writing out these steps"
        )
        moved, read = np.zeros((*shape, n, n + 1 + count)), np.zeros((*shape, count, n + 2))
        for (v, lag), slot in slots.items():
            read[:, :, self.members.index(v), slot] = not lag
            if lag or v < template.static:
                moved[:, :, slot, slots[v, max(lag - 1, 0)]] = 1
        for stage in np.unique(stages).tolist():
            own = np.flatnonzero(stages == stage)
            for at in filter(self.families.__contains__, template.stages[stage]):
                (v, _, discrete, numeric, _), law = self.families[at], parameters.laws[at]
                groups = groups_of(codes, discrete, sizes, examples[own])
                member = self.members.index(v)
                is_carried = (v, 0) in slots
                terms = np.zeros((shape[0], len(own), n + 1 + count if is_carried else n + 2))
                terms[..., n] = law.intercept[:, groups]
                terms[..., n + 1 + member * is_carried] = law.sd[:, groups]
                for place, slope in zip(
                    numeric, np.moveaxis(law.slopes[:, groups], -1, 0), strict=True
                ):
                    if is_carried and not place[1]:
                        terms += slope[..., None] * moved[:, own, slots[place]]
                    else:
                        terms[..., slots[place[0], place[1] - is_carried]] += slope
                (moved if is_carried else read)[:, own, slots.get((v, 0), member)] = terms
        transition, noises = moved[..., :n], moved[..., n + 1 :]
        arrays = (
            moved[..., n],
            transition,
            transition.mT,
            noises @ noises.mT,
            read[..., n],
            read[..., :n],
            read[..., n + 1] ** 2,
        )
        return StateSpace(n, len(examples), *[array.flatten() for array in arrays])


def _with_readings(model: StateSpace, read: list[int], n: int, count: int) -> StateSpace:
    if len(read) == count:
        return model
    return model._replace(
        offset=model.offset.reshape(-1, count)[:, read].flatten(),
        loading=model.loading.reshape(-1, count, n)[:, read].flatten(),
        variance=model.variance.reshape(-1, count)[:, read].flatten(),
    )
