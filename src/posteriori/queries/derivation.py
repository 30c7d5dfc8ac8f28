"""The factors and terms of a worked solution, in notation and in numbers.

The numbers are decimals, which do not underflow.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from posteriori.display.working import Formula, Piece, SumOver, Word
from posteriori.inference.case import Case
from posteriori.model.findings import Likelihood, SoftFinding

MOST_FACTORS = 12
"""In one written product."""

Positions = Mapping[int, int]
"""The state of each of some variables, all by number."""


class Factor(NamedTuple):
    """P(variable given its parents), or else the likelihood of the finding on it."""

    variable: int
    is_likelihood: bool = False


def _joined(parts: Iterable[Formula], sign: str) -> Formula:
    """With "…" for those past `MOST_FACTORS`."""
    shown = list(itertools.islice(parts, MOST_FACTORS + 1))
    shown[MOST_FACTORS:] = [("…",)] * len(shown[MOST_FACTORS:])
    pieces: list[Piece] = [piece for part in shown for piece in (sign, *part)]
    return tuple(pieces[1:])


class Terms:
    """Speaks of one model and its findings."""

    def __init__(self, case: Case) -> None:
        self.model = model = case.model
        self.findings = {model.number(name): f for name, f in case.findings.items()}
        self._soft = case.evidence.soft
        self.observed = {
            v: model.variables[v].index(f) for v, f in self.findings.items() if v not in self._soft
        }
        self.weighed = [v for v, f in self.findings.items() if isinstance(f, Likelihood)]

    def possible(self, variable: int) -> list[int]:
        """The states that its own finding leaves."""
        if variable in self._soft:
            return np.flatnonzero(self._soft[variable] > -math.inf).tolist()
        every = range(self.model.variables[variable].size)
        return [self.observed[variable]] if variable in self.observed else list(every)

    def count(self, variables: Iterable[int]) -> int:
        return math.prod(len(self.possible(variable)) for variable in variables)

    def each(self, variables: Sequence[int]) -> Iterator[Positions]:
        for positions in itertools.product(*map(self.possible, variables)):
            yield dict(zip(variables, positions, strict=True))

    def value(self, factor: Factor, term: Positions) -> Decimal:
        own, at, network = factor.variable, {**self.observed, **term}, self.model.network
        if factor.is_likelihood:
            return Decimal(self._soft[own][at[own]]).exp()
        assert network is not None
        node, parents = network.nodes[self.model.variables[own].name], network.parents[own]
        if own in self.model.numeric:
            shape = [self.model.variables[parent].size for parent in parents]
            return Decimal(self._soft[own].reshape(shape)[*map(at.__getitem__, parents)]).exp()
        row = np.ones(1)
        # A noisy node has several tables, each linked to the last by a helper variable.
        for scope, table in node.conditionals(own, parents, itertools.count(-1, -1).__next__):
            part = table[tuple(at.get(variable, slice(None)) for variable in scope[:-1])]
            row = row @ part.reshape(len(row), -1)
        return Decimal(row[at[own]])

    def stated(self, variables: Iterable[int], at: Positions) -> Formula:
        """As "A=1, B", with a state for those that have one in `at`."""
        return _joined((self._one(variable, at) for variable in variables), ", ")

    def evidence(self) -> Formula:
        """The findings."""

        def one(variable: int) -> Formula:
            if isinstance(finding := self.findings[variable], SoftFinding):
                return (Word(f"{self.model.variables[variable].name}: {finding!r}"),)
            return self._one(variable, self.observed)

        return _joined(map(one, self.findings), ", ")

    def product(self, factors: Iterable[Factor], at: Positions) -> Formula:
        return _joined((self._written(factor, at) for factor in factors), " ") or ("1",)

    def sum_over(self, variables: Sequence[int]) -> Formula:
        names = [self.model.variables[variable].name for variable in variables]
        shown = names if len(names) <= MOST_FACTORS else [*names[:MOST_FACTORS], "..."]
        return (SumOver(", ".join(shown)),) if names else ()

    def _written(self, factor: Factor, at: Positions) -> Formula:
        own = self._one(factor.variable, at)
        if factor.is_likelihood:
            return ("L(", *own, ")")
        assert self.model.network is not None
        return chance(own, self.stated(self.model.network.parents[factor.variable], at))

    def _one(self, number: int, at: Positions) -> Formula:
        variable = self.model.variables[number]
        if number in at:
            return Word(variable.name), "=", Word(str(variable.states[at[number]]))
        if not variable.states and number in self.findings:
            return Word(variable.name), "=", Word(str(self.findings[number]))
        return (Word(variable.name),)


def chance(event: Formula, given: Formula = ()) -> Formula:
    return ("P(", *event, *((" | ", *given) if given else ()), ")")
