"""The stretches of rows that a track has seen, and what it remembers between them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from posteriori.errors import DataError, ImpossibleFindings
from posteriori.model.findings import describe
from posteriori.temporal.answering import Answerer, Request
from posteriori.temporal.exact import Memory
from posteriori.temporal.keys import Rows
from posteriori.temporal.parameters import Parameters
from posteriori.temporal.states import ImpossibleRow
from posteriori.temporal.steps import Steps
from posteriori.temporal.template import Template


class History:
    """The latest `rows`, with the `memory` and the log evidence from before them.

    `earlier` is a linked list of the other rows that are kept, and `origin` is the memory from
    before those. So one more stretch costs the same however many there are.
    """

    def __init__(
        self,
        template: Template,
        request: Request,
        rows: Rows,
        memory: Memory,
        log_evidence: float = 0.0,
        earlier: tuple[Rows, Any] | None = None,
        origin: Memory | None = None,
    ) -> None:
        self.template, self.request, self.rows, self.memory = template, request, rows, memory
        self._log_evidence, self._earlier, self.origin = log_evidence, earlier, origin or memory

    def __reduce__(self) -> tuple[Any, ...]:
        forgotten = self._log_evidence
        if self._earlier:  # a long list is too deep for pickle
            forgotten = (
                self.end[1] - History(self.template, self.request, self.whole, self.origin).end[1]
            )
        return History, (self.template, self.request, self.whole, self.origin, forgotten)

    @cached_property
    def whole(self) -> Rows:
        """All the rows that are kept."""
        parts, link = [self.rows], self._earlier
        while link:
            rows, link = link
            parts.append(rows)
        parts.reverse()
        times = [part.positions for part in parts if part.positions is not None]
        steps = Steps.joined([part.steps for part in parts])
        return Rows(steps, np.concatenate(times) if times else None, self.rows.keys)

    @cached_property
    def end(self) -> tuple[Memory, float]:
        """The memory and the log evidence after the last row."""
        mean = self.template.derived(Parameters)
        with naming_steps(self.template, self.rows):
            _, evidence, memory = Answerer(self.request, mean, mean, self.memory)(self.rows.steps)
        return memory, self._log_evidence + float(evidence.sum())

    def then(self, later: Rows, keep: bool, end: tuple[Memory, float] | None = None) -> "History":
        """`later` has its context. The `end` is worked out at once, unless it is known."""
        earlier, origin = ((self.rows, self._earlier), self.origin) if keep else (None, None)
        history = History(self.template, self.request, later, *self.end, earlier, origin)
        vars(history)["end"] = end or history.end
        return history

    def with_context(self, later: Rows) -> Rows:
        steps = self.rows.steps.followed_by(later.steps, self.template.lag)
        for v in range(self.template.static if steps.bounds[0] else 0):
            column = steps.values.get(v, steps.codes[v])
            if (steps.seen((v, 0)) & (column != column[0])).any():
                raise DataError(
                    f"{self.template.variables[v].name!r} is static, so later rows can only repeat "
                    "what the first rows said of it. Give it with those."
                )
            column[:] = column[0]
        return Rows(steps, later.positions, later.keys)


@contextmanager
def naming_steps(template: Template, rows: Rows) -> Iterator[None]:
    """Turn an impossible row into an error that names its step and its findings."""
    try:
        yield
    except ImpossibleRow as error:
        (steps, positions, keys), row = rows, int(error.args[0])
        place = f"step {steps.ages()[row]:,} (counting from 0)"
        if positions is not None:
            place += f", at {keys.time} {keys.times_at(positions[[row - steps.bounds[0]]])[0]}"
        if keys.series:
            series = int(np.searchsorted(steps.bounds, row, "right")) - 1
            place += f", of series {keys.labels.item(series)!r}"
        findings = {
            own.name: own.states[steps.codes[v, row]] if own.states else steps.values[v].item(row)
            for v, own in enumerate(template.variables)
            if steps.seen((v, 0))[row]
        }
        raise ImpossibleFindings(
            f"The findings of {place} are impossible, given those before them: "
            f"{describe(findings)}. Correct a finding, or allow for it in a table."
        ) from None
