"""One more row for a small model, without the work of setting up a pass."""

import math
from typing import Any

import numpy as np

from posteriori.arrays import Floats
from posteriori.engine.chains.frontier import DONE, EVIDENCE, TINY
from posteriori.engine.chains.kalman import Series, kalman, records_for
from posteriori.engine.chains.program import HIDDEN, foresee
from posteriori.temporal.exact import Memory
from posteriori.temporal.history import History
from posteriori.temporal.keys import Rows
from posteriori.temporal.parameters import Parameters
from posteriori.temporal.reading import plain_rows
from posteriori.temporal.states import ImpossibleRow, Message, States
from posteriori.temporal.steps import Steps
from posteriori.temporal.systems import systems_of
from posteriori.temporal.template import Template

_MOST_MOVES, _MOST_STATES = 4096, 64

Move = tuple[Steps, Memory, float]
"""The row with its context, the memory after it, and its log evidence."""


class Shortcut:
    """It serves no model. Each subclass serves one kind, and returns None for any other row."""

    def __init__(self, template: Template) -> None:
        self._template = template

    def then(self, history: History, data: Any, keep: bool) -> History | None:
        (before, _, keys), (memory, log_evidence) = history.rows, history.end
        if type(data) is not dict or keys.time or memory.particles:
            return None
        age = before.age + before.rows - before.bounds.item(0)
        row = {
            name: own[0] if type(own) is list and len(own) == 1 else own
            for name, own in data.items()
        }
        if age < self._template.last_stage or not (move := self._move(history, row, age)):
            return None
        return history.then(Rows(move[0], None, keys), keep, (move[1], log_evidence + move[2]))

    def _move(self, history: History, row: dict[str, Any], age: int) -> Move | None:
        return None


def shortcut_of(template: Template) -> Shortcut:
    if not (template.numeric or template.decisions):
        return Matrices(template)
    systems = template.derived(systems_of)
    is_linear = [len(own.members) for own in systems if own.carried] == [len(template.variables)]
    return (Filter if is_linear and not (template.scales or template.static) else Shortcut)(
        template
    )


class Matrices(Shortcut):
    """For states alone: the matrix of each row that comes a second time after the same context."""

    def __init__(self, template: Template) -> None:
        super().__init__(template)
        self._known: dict[object, tuple[Steps, Floats] | None] = {}

    def _move(self, history: History, row: dict[str, Any], age: int) -> Move | None:
        entries, is_log = history.end[0].message
        kinds = tuple(map(type, row.values()))
        context = history.rows.steps.codes[:, -(self._template.lag or 1) :]
        if (
            is_log
            or len(entries) > _MOST_STATES
            or not row
            or not {str, int, bool, type(None)}.issuperset(kinds)
        ):
            return None
        if (key := (context.tobytes(), kinds, *row.items())) not in self._known:
            if len(self._known) < _MOST_MOVES:
                self._known[key] = None
            return None
        if not (known := self._known[key] or self._worked_out(history, row, len(entries))):
            return None
        steps, matrix = self._known[key] = known
        product = entries.dot(matrix)
        *chances, total = product.tolist()
        if min(filter(None, chances), default=0) < TINY:
            return None
        later = Steps(steps.codes, steps.values, steps.bounds, age)
        return later, Memory(Message(product[:-1] / total)), math.log(total)

    def _worked_out(
        self, history: History, row: dict[str, Any], size: int
    ) -> tuple[Steps, Floats] | None:
        """From each entry of a message to those of the next, and last to their sum."""
        template, lines = self._template, {}
        if not (plain := plain_rows(template, row)):
            return None
        steps = history.with_context(Rows(plain, None, history.rows.keys)).steps
        for entry, unit in enumerate(np.eye(size)):
            try:
                evidence, *_, last = template.derived(States).run(
                    template.derived(Parameters), steps, Message(unit)
                )
            except ImpossibleRow:
                continue
            if last.is_log or evidence.sum() < math.log(TINY) / 2:
                return None
            lines[entry] = np.append(last.entries, 1) * math.exp(evidence.sum())
        zeros = 0 * next(iter(lines.values()), np.zeros(1))
        return steps, np.array([lines.get(entry, zeros) for entry in range(size)])


class Filter(Shortcut):
    """For one system of Gaussians: the Kalman filter's kernel, called directly."""

    def __init__(self, template: Template) -> None:
        super().__init__(template)
        count, rows = len(template.variables), max(template.lag, 1) + 1
        self._model = template.derived(systems_of)[0].unswitched(template.derived(Parameters))
        self._codes = np.full((count, rows), HIDDEN, np.int32)
        self._bounds = np.array([rows - 1, rows])
        self._fixed = np.full(rows, template.last_stage), self._bounds
        self._unasked, self._moments = np.zeros(0, np.int64), np.zeros((2, 1, 0, rows))
        self._run: Any = None

    def _move(self, history: History, row: dict[str, Any], age: int) -> Move | None:
        numbers = self._template.numbers
        start = history.end[0].gaussians.get(0)
        context = 1 - self._codes.shape[1]
        if start is None or not row or not row.keys() <= numbers.keys():
            return None
        if not all(
            isinstance(cell, float | None) and cell not in (math.inf, -math.inf)
            for cell in row.values()
        ):
            return None
        earlier = zip(numbers, history.rows.steps.values.values(), strict=True)
        values = np.array(
            [[*own[context:].tolist(), row.get(name)] for name, own in earlier], float
        )
        evidence, n = np.zeros((1, 1 - context)), self._model.n
        series = Series(
            values, *self._fixed, start, EVIDENCE, self._unasked, evidence, self._moments
        )
        arguments = self._model, series, (records := records_for(n, len(values), 1, 1 - context))
        if not self._run:
            foresee(kalman, (n + len(values) + 3) * (n + 3) ** 2)
            self._run = kalman.is_due and kalman.entry_point(*arguments)
        if (self._run or kalman)(*arguments) != DONE:
            return None
        steps = Steps(self._codes, dict(enumerate(values)), self._bounds, age)
        return steps, Memory(gaussians={0: records.last(n)}), evidence.item(-1)
