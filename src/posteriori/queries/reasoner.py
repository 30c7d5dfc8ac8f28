"""What networks, factor graphs and joint tables have in common: they take findings."""

from collections.abc import Mapping
from concurrent.futures import Executor
from types import MappingProxyType
from typing import TYPE_CHECKING, Self

from posteriori.compilation.compiled import CompiledModel
from posteriori.model.findings import Findings
from posteriori.model.node import Immutable
from posteriori.queries.beliefs import DEFAULT_LIMITS, Beliefs, limits_of
from posteriori.queries.plan import Plan, plan_for
from posteriori.queries.sampling import Seed
from posteriori.variables import Label

if TYPE_CHECKING:
    from posteriori.queries.estimates import Estimate

DEFAULT_SAMPLES = 100_000


class Reasoner(Immutable):
    _model: CompiledModel
    _states: dict[str, tuple[Label, ...]]

    def __init__(self, model: CompiledModel) -> None:
        vars(self).update(_model=model, _states={v.name: v.states for v in model.variables})

    @property
    def variables(self) -> Mapping[str, tuple[Label, ...]]:
        """The states of each variable, in the declared order."""
        return MappingProxyType(self._states)

    def given(
        self,
        findings: Findings | None = None,
        *,
        memory_limit: float | None = None,
        work_limit: float | None = None,
        executor: Executor | None = None,
    ) -> Beliefs:
        """Beliefs given these findings, which are checked now and used when a belief is read.

        A finding is a label, `OneOf`, `Not` or `Likelihood`. A question that needs more than
        `memory_limit` bytes is answered in slices, on `executor` if there is one. One that needs
        more than `work_limit` products raises `TooLarge`. The defaults are half of the available
        memory, and about ten minutes.
        """
        if memory_limit is None and work_limit is None and executor is None:
            return Beliefs(self._model, findings, DEFAULT_LIMITS)
        return Beliefs(self._model, findings, limits_of(memory_limit, work_limit, executor))

    def estimate(
        self,
        findings: Findings | None = None,
        samples: int = DEFAULT_SAMPLES,
        rng: Seed = 0,
        *,
        memory_limit: float | None = None,
    ) -> "Estimate":
        """Sampled marginals with standard errors, for a model that is too wide to solve.

        Raises `TooFewSamples` where a few samples hold nearly all of the weight.
        """
        from posteriori.queries.estimates import estimate

        return estimate(self._model, findings, samples, rng, limits_of(memory_limit, None, None))

    def plan(
        self,
        findings: Findings | None = None,
        *,
        memory_limit: float | None = None,
        work_limit: float | None = None,
    ) -> Plan:
        """What every marginal would cost with these findings. Nothing large is allocated."""
        evidence = self._model.evidence({} if findings is None else findings)
        return plan_for(self._model, evidence, limits_of(memory_limit, work_limit, None))

    def prepare(self) -> Self:
        """Do now the planning and compiling that repeated use would trigger."""
        self._model.prepare()
        return self
