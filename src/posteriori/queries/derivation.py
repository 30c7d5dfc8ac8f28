"""The factors and terms of a worked solution, in notation and in numbers.

The numbers are decimals, which do not underflow.
"""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from posteriori.arrays import Floats
from posteriori.inference.case import Case
from posteriori.model.findings import Likelihood, Not, OneOf, SoftFinding
from posteriori.printing.notation import Formula, SumOver, Word, joined
from posteriori.queries.joint import joint_table

MOST_TERMS = 40
"""That are not 0, in one written sum or table."""
MOST_FACTORS = 12
"""In one written product."""
_MOST_TRIED = 2048  # partial terms, in the search for those that are not 0

Positions = Mapping[int, int]
"""The state of each of some variables, all by number."""


class Counted(list[Any]):
    """Marks a model's factors as counts over their total, which are best shown as fractions."""


class Factor(NamedTuple):
    """P(own given parents), or else the likelihood of the report on its own variable."""

    own: tuple[int, ...]
    parents: tuple[int, ...] = ()
    is_likelihood: bool = False

    @property
    def scope(self) -> set[int]:
        return {*self.own, *self.parents}


class Term(NamedTuple):
    at: Positions
    numbers: tuple[Decimal, ...]
    """The value of each factor."""

    @property
    def product(self) -> Decimal:
        return math.prod(self.numbers, start=Decimal(1))


class Terms:
    """Speaks of one model and its findings. `report` names an uncertain finding on {0}."""

    def __init__(self, case: Case, report: str) -> None:
        self.model = model = case.model
        self._case, self._report, self._soft = case, report, case.evidence.soft
        self.findings = {model.number(name): f for name, f in case.findings.items()}
        self.observed = {
            v: model.variables[v].index(f) for v, f in self.findings.items() if v not in self._soft
        }
        self.has_choices = any(isinstance(f, OneOf | Not) for f in self.findings.values())
        weighed = [v for v, finding in self.findings.items() if isinstance(finding, Likelihood)]
        self.likelihoods = [Factor((variable,), (), True) for variable in weighed]

    def factor(self, variable: int) -> Factor:
        assert self.model.network is not None
        return Factor((variable,), tuple(self.model.network.parents[variable]))

    def possible(self, variable: int) -> list[int]:
        """The states that its own finding leaves."""
        if variable in self._soft:
            return np.flatnonzero(self._soft[variable] > -math.inf).tolist()
        every = range(self.model.variables[variable].size)
        return [self.observed[variable]] if variable in self.observed else list(every)

    def count(self, variables: Iterable[int]) -> int:
        return math.prod(len(self.possible(variable)) for variable in variables)

    def nonzero(self, factors: Sequence[Factor], states: Mapping[int, Sequence[int]]) -> list[Term]:
        """The terms over these variables' states that are not 0, or none if they are too many.

        A partial term is dropped at its first zero, so parents should come before children.
        """
        sizes = (variable.size for variable in self.model.variables)
        if len(factors) > MOST_FACTORS or (
            not self.model.network and math.prod(sizes) > _MOST_TRIED
        ):
            return []
        found, unset = [self.observed], set(states)
        for variable, own in states.items():
            if len(found) * len(own) > _MOST_TRIED:
                return []
            unset.remove(variable)
            complete = [f for f in factors if variable in f.scope and unset.isdisjoint(f.scope)]
            longer = (at | {variable: state} for at in found for state in own)
            found = [at for at in longer if all(self._value(f, at) for f in complete)]
        if len(found) > MOST_TERMS:
            return []
        return [Term(at, tuple(self._value(factor, at) for factor in factors)) for at in found]

    def _value(self, factor: Factor, at: Positions) -> Decimal:
        own, parents, network = factor.own[0], factor.parents, self.model.network
        if factor.is_likelihood:
            return Decimal(self._soft[own][at[own]]).exp()
        if network is None:
            return Decimal(self._joint[*map(at.__getitem__, factor.own)])
        if own in self.model.numeric:
            shape = [self.model.variables[parent].size for parent in parents]
            return Decimal(self._soft[own].reshape(shape)[*map(at.__getitem__, parents)]).exp()
        node, row = network.nodes[self.name(own)], np.ones(1)
        # A noisy node has several tables, each linked to the last by a helper variable.
        for scope, table in node.conditionals(own, parents, itertools.count(-1, -1).__next__):
            part = table[tuple(at.get(variable, slice(None)) for variable in scope[:-1])]
            row = row @ part.reshape(len(row), -1)
        return Decimal(row[at[own]])

    @cached_property
    def _joint(self) -> Floats:
        prior = self._case.without(*self._case.findings)
        return joint_table(prior, [*self.model.numbers], ()).array

    def name(self, variable: int) -> str:
        return self.model.variables[variable].name

    def label(self, variable: int, state: int) -> str:
        return str(self.model.variables[variable].states[state])

    def stated(self, variables: Iterable[int], at: Positions) -> Formula:
        """As "A=1, B", with a state for those that have one in `at`."""
        return _shortened((self._one(variable, at) for variable in variables), ", ")

    def evidence(self) -> Formula:
        """The findings."""

        def one(variable: int) -> Formula:
            finding, name = self.findings[variable], self.name(variable)
            if not isinstance(finding, SoftFinding):
                return self._one(variable, self.observed)
            if isinstance(finding, Likelihood):
                return (Word(self._report.format(name)),)
            labels = ((Word(self.label(variable, state)),) for state in self.possible(variable))
            return (Word(name), " ∈ ⦃", *_shortened(labels, ", "), "⦄")

        return _shortened(map(one, self.findings), ", ")

    def product(self, factors: Iterable[Factor], at: Positions) -> Formula:
        return _shortened((self._written(factor, at) for factor in factors), " ")

    def sum_over(self, variables: Sequence[int]) -> Formula:
        names = [self.name(variable) for variable in variables]
        shown = names if len(names) <= MOST_FACTORS else [*names[:MOST_FACTORS], "..."]
        return (SumOver(", ".join(shown)),) if names else ()

    def _written(self, factor: Factor, at: Positions) -> Formula:
        own = self.stated(factor.own, at)
        if factor.is_likelihood:
            return ("L(", *own, ")")
        return chance(own, self.stated(factor.parents, at))

    def _one(self, variable: int, at: Positions) -> Formula:
        name = Word(self.name(variable))
        if variable in at:
            return name, "=", Word(self.label(variable, at[variable]))
        if variable in self.model.numeric and variable in self.findings:
            return name, "=", Word(str(self.findings[variable]))
        return (name,)


def chance(event: Formula, given: Formula = ()) -> Formula:
    return ("P(", *event, *((" | ", *given) if given else ()), ")")


def _shortened(parts: Iterable[Formula], sign: str) -> Formula:
    """Joined, with "…" for those past `MOST_FACTORS`."""
    shown = list(itertools.islice(parts, MOST_FACTORS + 1))
    shown[MOST_FACTORS:] = [("…",)] * len(shown[MOST_FACTORS:])
    return joined(shown, sign)
