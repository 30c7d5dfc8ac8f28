"""What to believe, given findings. Each read computes what it needs, and remembers it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.compilation.compiled import CompiledModel, checked_findings
from posteriori.engine.dense.contraction import NOTHING, Question
from posteriori.engine.factors import Evidence
from posteriori.engine.limits import Limits
from posteriori.errors import DataError, Error, TooLarge
from posteriori.model.findings import Finding, Findings, Likelihood
from posteriori.printing.progress import tracked
from posteriori.printing.text import printable
from posteriori.queries.impossible import describe, impossibility
from posteriori.queries.joint import JointTable, joint_table
from posteriori.queries.marginals import Belief, Marginals, MarginalsGiven, bars
from posteriori.queries.sampling import Columns, Seed, checked_count, labelled
from posteriori.variables import Label

if TYPE_CHECKING:
    from posteriori.queries.conflict import Conflict
    from posteriori.queries.impact import Impact
    from posteriori.queries.intervals import NextCases, UncertainRows
    from posteriori.queries.most_probable import Explanations
    from posteriori.queries.names import Names
    from posteriori.queries.next_tests import NextTests
    from posteriori.queries.sensitivity import Sensitivity
    from posteriori.queries.worked import Solution

DEFAULT_LIMITS = Limits(track=tracked)

_READS_BEFORE_ALL = 3
_WORK_PER_READ = 1e7
_IMPOSSIBLE = -math.inf


def limits_of(memory: float | None, work: float | None, executor: Executor | None) -> Limits:
    return Limits(memory, work, executor, tracked)


class Beliefs:
    """Posterior probabilities given some findings. Made by `net.given`."""

    _all: Marginals | None = None
    _some: Mapping[str, Belief] = MappingProxyType({})
    _log_evidence: float | None = None

    def __init__(self, model: CompiledModel, findings: Findings | None, limits: Limits) -> None:
        self._model = model
        self._limits = limits
        self._findings = own = (
            findings.copy() if type(findings) is dict else checked_findings(findings)
        )
        self._hard, self._soft = model.encode(own)

    def __reduce__(self) -> tuple[Any, ...]:
        return Beliefs, (self._model, self._findings, replace(self._limits, executor=None))

    @property
    def findings(self) -> Mapping[str, Finding]:
        return MappingProxyType(self._findings)

    def given(self, findings: Findings) -> "Beliefs":
        """Beliefs with more findings. A new finding on a variable replaces the old one."""
        return Beliefs(self._model, self._findings | checked_findings(findings), self._limits)

    def without(self, *names: str) -> "Beliefs":
        """Beliefs with the findings on these variables retracted, if there are any."""
        for name in names:
            self._model.number(name)
        kept = {name: finding for name, finding in self._findings.items() if name not in names}
        return Beliefs(self._model, kept, self._limits)

    def marginals(self) -> Marginals:
        """The belief about every variable, the observed too."""
        if self._all is not None:
            return self._all
        log_weight, array, _ = self._model.solver.marginals(self._hard, self._soft, self._limits)
        if log_weight == _IMPOSSIBLE:
            self._refuse()
        self._log_evidence = log_weight
        everything = self._named(array) if self._soft else Marginals(self._model, array)
        self._all = everything
        return everything

    def __getitem__(self, name: str) -> Belief:
        """The belief about one variable. What cannot affect it is not computed."""
        number = self._model.number(name)
        if self._all is not None:
            return self._all[name]
        if name not in self._some:
            marginals = self._all_if_cheap() or self._compute(np.array([number]), self._limits)
            self._some = {**self._some, name: marginals[name]}
        return self._some[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._model.numbers)

    def __contains__(self, name: object) -> bool:
        return name in self._model.numbers

    @property
    def log_evidence(self) -> float:
        """The natural log of P(findings); for a factor graph, of the weight that they leave."""
        if self._model.network and not self._findings:
            return 0.0
        if self._log_evidence is None:
            self._compute(NOTHING, self._limits)
        assert self._log_evidence is not None
        return self._log_evidence

    def probability(self, event: Findings) -> float:
        """P(all of `event` given the findings). Each part is a label, `OneOf` or `Not`."""
        solver, stated = self._model.solver, self._model.evidence(event)
        for name in event:
            self._model.discrete(name)
        if any(isinstance(part, Likelihood) for part in event.values()):
            raise DataError(
                "An event is made of states, OneOf and Not; a Likelihood is not an event."
            )
        log_evidence = self.log_evidence
        hard, soft = solver.product.both(self._evidence, stated)
        log_both = solver.marginals(hard, soft, self._limits, NOTHING)[0]
        return math.exp(min(log_both - log_evidence, 0))

    def joint(self, *names: str, given: str | Sequence[str] = ()) -> JointTable:
        """The table of P(names given the findings), for each joint state of `given`."""
        conditions = [given] if isinstance(given, str) else given
        table = joint_table(self._model, self._evidence, self._limits, names, conditions)
        return self._refuse() if table is None else table

    def sample(self, n: int, rng: Seed = None) -> Columns:
        """Exact, independent draws of every variable given the findings."""
        count, generator = checked_count(n), np.random.default_rng(rng)
        question = Question(draws=max(count, 1), seed=(int(generator.integers(2**63)),))
        answer = self._model.solver.answer(self._evidence, question, self._limits)
        if answer.log_weight == _IMPOSSIBLE:
            self._refuse()
        return labelled(self._model, answer.states[:count].T, generator, self._findings)

    def most_probable(self, k: int = 1, over: "Names | None" = None) -> "Explanations":
        """The `k` likeliest joint states of all unobserved variables, or of `over` alone."""
        from posteriori.queries.most_probable import most_probable

        return most_probable(self, k, over)

    def next_tests(
        self,
        targets: "Names",
        candidates: "Names | None" = None,
        costs: Mapping[str, float] | None = None,
    ) -> "NextTests":
        """Unobserved variables, ranked by what each would tell of the targets, per cost."""
        from posteriori.queries.next_tests import next_tests

        return next_tests(self, targets, candidates, costs)

    def impact(self, name: str) -> "Impact":
        """How far each finding moved the belief about this variable, given all the others."""
        from posteriori.queries.impact import impact

        return impact(self, name)

    def conflict(self) -> "Conflict":
        """Whether the findings fit the model together, and which fits worst."""
        from posteriori.queries.conflict import conflict

        return conflict(self)

    def sensitivity(self, name: str, label: Label) -> "Sensitivity":
        """The derivative of P(name = label given findings) for each table entry, ranked."""
        from posteriori.queries.sensitivity import sensitivity

        return sensitivity(self, name, label)

    def explain(self, name: str, *, method: str | None = None, language: str = "en") -> "Solution":
        """The worked solution for this belief, by "chain", "bayes" or "joint", in "en" or "ja"."""
        from posteriori.queries.worked import explain

        return explain(self, name, method, language)

    def interval(
        self, name: str, label: Label, level: float = 0.95, draws: int = 1000, rng: Seed = 0
    ) -> tuple[float, float]:
        """A credible interval of P(name = label given findings), from draws of the tables."""
        from posteriori.queries.intervals import interval

        return interval(self, name, label, level, draws, rng)

    def uncertain_rows(self, name: str, label: Label) -> "UncertainRows":
        """The table rows that contribute most to the uncertainty of that probability, ranked."""
        from posteriori.queries.intervals import uncertain_rows

        return uncertain_rows(self, name, label)

    def next_cases(
        self, name: str, label: Label, m: int, draws: int = 1000, rng: Seed = 0
    ) -> "NextCases":
        """The predictive distribution of how many of the next `m` such cases are in that state."""
        from posteriori.queries.intervals import next_cases

        return next_cases(self, name, label, m, draws, rng)

    def to_svg(self) -> str:
        """The network, drawn with a bar for each belief and a mark for each prior."""
        from posteriori.queries.drawing import beliefs_svg

        return beliefs_svg(self)

    def _repr_html_(self) -> str:
        from posteriori.queries.drawing import beliefs_html

        return beliefs_html(self)

    def __repr__(self) -> str:
        heading = f"Beliefs given {describe(self._findings)}" if self._findings else "Prior beliefs"
        try:
            body = bars((self[name] for name in self), self._model.printed_lines)
        except Error as error:  # a debugger or a log must be able to show any object
            body = printable(error)
        return f"{printable(heading)}\n{body}"

    @property
    def _evidence(self) -> Evidence:
        return Evidence(self._hard, self._soft)

    def _compute(self, variables: Ints | None, limits: Limits) -> Marginals:
        """Marginals that are right for at least these variables."""
        log_weight, array, is_all = self._model.solver.marginals(
            self._hard, self._soft, limits, variables
        )
        if log_weight == _IMPOSSIBLE:
            self._refuse()
        self._log_evidence, marginals = log_weight, self._named(array)
        if is_all:
            self._all = marginals
        return marginals

    def _named(self, array: Floats) -> Marginals:
        if self._soft:  # a measurement's value is among the findings
            return MarginalsGiven(self._model, array, self._findings)
        return Marginals(self._model, array)

    def _all_if_cheap(self) -> Marginals | None:
        """Someone who reads variable after variable is better served by one pass for them all."""
        reads = len(self._some) + 1
        if reads < _READS_BEFORE_ALL or (reads + 1) & reads:  # try at 3, 7, 15 and so on
            return None
        work = min(reads * _WORK_PER_READ, self._limits.work or math.inf)
        try:
            return self._compute(None, replace(self._limits, work=work))
        except TooLarge:
            return None

    def _refuse(self) -> NoReturn:
        raise impossibility(self._model, self._findings, self._limits)
