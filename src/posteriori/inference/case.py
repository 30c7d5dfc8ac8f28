"""Inference for one set of findings. Each read computes what it needs, and remembers it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any, NoReturn, Self

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.compilation.compiled import CompiledModel
from posteriori.compilation.outliers import warn_of_findings
from posteriori.engine.dense.contraction import Question
from posteriori.engine.factors import NO_SOFT, Evidence
from posteriori.engine.limits import Limits
from posteriori.errors import TooLarge
from posteriori.inference.impossible import impossibility
from posteriori.inference.marginals import Belief, Marginals, MarginalsGiven
from posteriori.inference.normal import NormalMarginals
from posteriori.inference.numbers import Numbers
from posteriori.model.findings import Finding, Findings, checked_findings

_READS_BEFORE_ALL = 3
_WORK_PER_READ = 1e7
_IMPOSSIBLE = -math.inf
_FAINT = 1e-200  # a condition this unlikely has lost digits in plain sums


class Case:
    """A model, findings and limits. A read raises `ImpossibleFindings` or `TooLarge` if it must."""

    _some: Mapping[str, Belief] = MappingProxyType({})
    _log_evidence: float | None = None

    def __init__(self, model: CompiledModel, findings: Findings | None, limits: Limits) -> None:
        self.model = model
        self.limits = limits
        self._findings = own = (
            findings.copy() if type(findings) is dict else checked_findings(findings)
        )
        self._all: Marginals | None = None
        self.numbers = numbers = Numbers(model, own, limits) if model.linear else None
        if numbers is not None:
            self.model = numbers.model
        else:
            self._hard, self._soft = model.encode(own)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model.base, self._findings, replace(self.limits, executor=None))

    @property
    def findings(self) -> Mapping[str, Finding]:
        """The finding on each variable that has one."""
        return MappingProxyType(self._findings)

    @property
    def evidence(self) -> Evidence:
        """The findings in the engine's numbers."""
        return self.numbers.evidence if self.numbers else Evidence(self._hard, self._soft)

    def given(self, findings: Findings) -> Self:
        """Beliefs with more findings.

        Parameters
        ----------
        findings
            As for `net.given`. A new finding on a variable replaces the old one.

        Raises
        ------
        DataError
            If a finding does not fit the model.
        """
        findings = checked_findings(findings)
        case = type(self)(self.model, self._findings | findings, self.limits)
        warn_of_findings(self.model, findings)
        return case

    def without(self, *names: str) -> Self:
        """Beliefs with some findings retracted.

        Parameters
        ----------
        *names
            Variables, which need not have a finding. An unknown name raises `DataError`.
        """
        for name in names:
            self.model.number(name)
        kept = {name: finding for name, finding in self._findings.items() if name not in names}
        return type(self)(self.model, kept, self.limits)

    def marginals(self) -> Marginals:
        """The belief about every variable, the observed too, from one pass."""
        if self.numbers is not None:
            self.numbers.blocks.whole_cost.check(self.limits)  # refuses now what a read would
        return self._compute(None, self.limits) if self._all is None else self._all

    def __getitem__(self, name: str) -> Belief:
        """The belief about one variable. What cannot affect it is not computed."""
        number = self.model.number(name)
        if self._all is not None:
            return self._all[name]
        if name not in self._some:
            self._some = {**self._some, name: self._belief(name, number)}
        return self._some[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.model.numbers)

    def __contains__(self, name: object) -> bool:
        return name in self.model.numbers

    @property
    def log_evidence(self) -> float:
        """The natural log of P(findings); for a factor graph, of the weight that they leave."""
        if self.model.network and not self._findings:
            return 0.0
        if self._log_evidence is None:
            self._compute((), self.limits)
        assert self._log_evidence is not None
        return self._log_evidence

    def log_evidence_with(self, more: Evidence) -> float:
        """The log of P(findings and more), which may be minus infinity."""
        return self.model.solver.marginals(*self._with(more), self.limits, ())[0]

    def slot_marginals(self, variables: Sequence[int]) -> Floats:
        """Posteriors by slot, which are right for at least these variables."""
        return self._compute(variables, self.limits).by_slot

    def joint_array(self, variables: list[int], given: Sequence[int] = ()) -> Floats:
        """P(variables given `given` and the findings), an axis for each; zero where undefined."""
        solver, own = self.model.solver, tuple(range(len(variables)))
        log_weight, table = solver.joint(self.evidence, [*variables, *given], self.limits, False)
        if log_weight == _IMPOSSIBLE:
            self.refuse()
        if table.sum(axis=own).min() < _FAINT:
            _, logs = solver.joint(self.evidence, [*variables, *given], self.limits, True)
            top = logs.max(axis=own, keepdims=True)
            table = np.exp(logs - np.where(top > -math.inf, top, 0))
        sums = table.sum(axis=own, keepdims=True)
        return np.asarray(table / np.where(sums, sums, 1))

    def expected_statistics(self, more: Evidence, logs: bool = False) -> tuple[float, Floats]:
        """The log of P(findings and more), and the posterior of each table entry given both."""
        solver, evidence = self.model.solver, self._with(more)
        if not logs:
            return solver.entries(evidence, self.limits)
        question = Question(tables=np.arange(solver.factors.tables), logs=True)
        answer = solver.answer(evidence, question, self.limits)
        return answer.log_weight, answer.entries

    def drawn_states(self, draws: int, seed: int) -> Ints:
        """Exact draws of the position of each variable's state, shape (variables, draws)."""
        question = Question(draws=max(draws, 1), seed=(seed,))
        answer = self.model.solver.answer(self.evidence, question, self.limits)
        if answer.log_weight == _IMPOSSIBLE:
            self.refuse()
        return answer.states[:draws].T

    def narrowed(self, names: Sequence[str]) -> "Case":
        """The same findings in the part of a network that bears on them and on these names."""
        return Case(self.model.above([*names, *self._findings]), self._findings, self.limits)

    def refuse(self) -> NoReturn:
        """Raise the error that names the conflict, once the findings are known to be impossible."""
        raise impossibility(self.model, self._findings, self.limits)

    def _with(self, more: Evidence) -> Evidence:
        product, named = self.model.solver.product, self.model.variables
        for variable in *map(product.owner.item, more.slot_list), *more.soft:
            if named[variable].name in self._findings:
                return product.both(self.evidence, more)
        hard, soft = self.numbers.evidence if self.numbers else (self._hard, self._soft)
        return Evidence(hard + more.hard, {**soft, **more.soft} if soft else more.soft)

    def _belief(self, name: str, number: int) -> Belief:
        numbers = self.numbers
        read = numbers.host(number) if numbers and number in self.model.linear else [number]
        try:
            return (self._all_if_cheap() or self._compute(read, self.limits))[name]
        except TooLarge:
            if not (numbers and (idle := numbers.without_bearing_on(number))):
                raise
        return self.without(*idle)[name]

    def _compute(self, variables: Sequence[int] | None, limits: Limits) -> Marginals:
        """Marginals that are right for at least these variables."""
        model, numbers = self.model, self.numbers
        if numbers is None:
            hard, soft = self._hard, self._soft
        elif not numbers.is_normal:
            hard, soft = numbers.evidence
        else:
            numbers.blocks.whole_cost.check(limits)
            normal = NormalMarginals(self._findings, numbers)
            if normal.log_evidence == _IMPOSSIBLE:
                self.refuse()
            self._log_evidence, self._all = normal.log_evidence, normal
            return normal
        log_weight, array, is_all = model.solver.marginals(hard, soft, limits, variables)
        if log_weight == _IMPOSSIBLE:
            self.refuse()
        if numbers is None and soft is NO_SOFT:
            marginals = Marginals(model, array)
        else:  # a number's value is among the findings
            marginals = MarginalsGiven(model, array, self._findings, numbers)
        self._log_evidence = log_weight
        if is_all:
            self._all = marginals
        return marginals

    def _all_if_cheap(self) -> Marginals | None:
        """Someone who reads variable after variable is better served by one pass for them all."""
        reads = len(self._some) + 1
        if reads < _READS_BEFORE_ALL or (reads + 1) & reads:  # try at 3, 7, 15 and so on
            return None
        work = min(reads * _WORK_PER_READ, self.limits.work or math.inf)
        try:
            return self._compute(None, replace(self.limits, work=work))
        except TooLarge:
            return None
