"""The most probable explanations: joint states of all unobserved variables, or of a chosen set."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from posteriori.compilation.compiled import CompiledModel, Names
from posteriori.engine.map.best_states import best_states
from posteriori.errors import DataError
from posteriori.inference.case import Case
from posteriori.printing.text import count, printable
from posteriori.queries.ranking import Ranking, from_log
from posteriori.variables import Label

_MOST_STATED = 8


@dataclass(frozen=True, repr=False)
class Explanation:
    """One joint state: its `states` by name, and their `probability` given the findings."""

    _names: tuple[str, ...]
    _labels: tuple[Label, ...]
    log_probability: float

    @property
    def states(self) -> dict[str, Label]:
        return dict(zip(self._names, self._labels, strict=True))

    @property
    def probability(self) -> float:
        return math.exp(self.log_probability)

    def to_dict(self) -> dict[str, Any]:
        chances = {"probability": self.probability, "log_probability": self.log_probability}
        return {"states": self.states, **chances}

    def __repr__(self) -> str:
        return printable(
            f"{stated(self.states)}, with probability {from_log(self.log_probability)}"
        )


@dataclass(frozen=True, repr=False)
class Explanations(Ranking[Explanation]):
    """The best first. `tied` says that one which was left out is as probable as the last."""

    tied: bool

    _NOUN, _HEADING, _ALIGN = "explanations", ("probability", "states"), "><"
    _SPREAD = "states"

    def _summary(self) -> dict[str, Any]:
        return {"tied": self.tied}

    def caption(self) -> str:
        shared = " (states that all share are not shown)" if self._shared else ""
        tie = "; the last ties with one that is left out" if self.tied else ""
        return f"The best {count(len(self), 'explanation')}{shared}{tie}"

    @cached_property
    def _shared(self) -> set[str]:
        """What a wide table leaves out, so that the differences show."""
        first = self[0].states
        if len(self) == 1 or len(first) <= _MOST_STATED:
            return set()
        by_variable = zip(first, *[row._labels for row in self], strict=True)
        return {name for name, *labels in by_variable if len(set(map(repr, labels))) == 1}

    def _cells(self, row: Explanation) -> Sequence[object]:
        own = {name: label for name, label in row.states.items() if name not in self._shared}
        return from_log(row.log_probability), stated(own)


def stated(states: Mapping[str, object]) -> str:
    """As "a=1, b=yes", cut short where there are many."""
    shown = [f"{name}={label}" for name, label in list(states.items())[:_MOST_STATED]]
    rest = f" and {len(states) - _MOST_STATED:,} more" if len(states) > _MOST_STATED else ""
    return ", ".join(shown) + rest or "nothing unobserved"


class _Labels:
    """What turns the engine's slots into names and labels with no loop in Python."""

    def __init__(self, model: CompiledModel) -> None:
        sizes = model.solver.factors.sizes
        self.names = np.array(list(model.numbers), dtype=object)
        self.labels = np.empty(model.first_slots[-1], dtype=object)
        self.has_states = np.zeros(len(sizes), dtype=bool)
        self.settled = sizes == 1
        for number, variable in enumerate(model.variables):
            first = model.first_slots[number]
            self.labels[first : first + len(variable.states)] = variable.states
            self.has_states[number] = bool(variable.states)


def most_probable(case: Case, k: int, over: Names | None) -> Explanations:
    if isinstance(k, bool) or not isinstance(k, int | np.integer) or k < 1:
        raise DataError(f"k is the number of explanations, a whole number from 1, not {k!r}.")
    model, evidence = case.model, case.evidence
    solver, labels = model.solver, model.derived(_Labels)
    observed = solver.product.owner[evidence.slots]
    if over is None:
        unobserved = labels.has_states.copy()
        unobserved[observed] = False
        variables = unobserved.nonzero()[0]
    else:
        variables = np.array(model.each(over, discrete=True), dtype=np.int64)
        if not len(variables):
            raise DataError("`over` needs one or more names. Leave it out to explain everything.")
    settled = labels.settled.copy()
    settled[observed] = settled[variables] = True
    best = best_states(solver, evidence, variables, settled, int(k), case.limits)
    if not best.slots:
        case.refuse()
    names, log_evidence = tuple(labels.names[variables].tolist()), case.log_evidence
    rows = [
        Explanation(names, tuple(labels.labels[slots].tolist()), min(weight - log_evidence, 0.0))
        for slots, weight in zip(best.slots, best.log_weights, strict=True)
    ]
    return Explanations(tuple(rows), best.tied)
