"""What networks, factor graphs and joint tables have in common: they take findings."""

from collections.abc import Mapping
from concurrent.futures import Executor
from functools import lru_cache, partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Self

from posteriori.arrays import Seed
from posteriori.compilation.blocks import Patterns
from posteriori.compilation.compiled import CompiledModel
from posteriori.compilation.outliers import warn_of_findings
from posteriori.engine.limits import Limits
from posteriori.model.decision import taken
from posteriori.model.findings import Findings, checked_findings
from posteriori.model.node import Immutable
from posteriori.printing.progress import tracked
from posteriori.queries.beliefs import Beliefs
from posteriori.queries.plan import Plan, plan_for
from posteriori.variables import Label

if TYPE_CHECKING:
    from posteriori.queries.estimates import Estimate

DEFAULT_SAMPLES = 100_000

_DEFAULT_LIMITS = Limits(track=tracked)
_limits = lru_cache(typed=True)(partial(Limits, track=tracked))  # checking takes a query's time


class Reasoner(Immutable):
    """A model that takes findings."""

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

        Parameters
        ----------
        findings
            For each of some variables a label, a number, `OneOf`, `Not` or `Likelihood`.
        memory_limit, executor
            A question that needs more bytes is answered in slices, on the executor if there is
            one. The default is half of the available memory.
        work_limit
            A question that needs more products raises `TooLarge`. The default is about ten minutes.

        Raises
        ------
        DataError
            If a finding or a limit does not fit.

        Warns
        -----
        DataWarning
            If a number lies far outside what the model has seen.
        """
        if memory_limit is None and work_limit is None and executor is None:
            limits = _DEFAULT_LIMITS
        elif executor is None:
            limits = _limits(memory_limit, work_limit)
        else:
            limits = Limits(memory_limit, work_limit, executor, tracked)
        model = self._decided(findings) if self._model.decisions else self._model
        beliefs = Beliefs(model, findings, limits)
        if model.fences:
            warn_of_findings(model, beliefs.findings)
        return beliefs

    def estimate(
        self,
        findings: Findings | None = None,
        samples: int = DEFAULT_SAMPLES,
        rng: Seed = 0,
        *,
        memory_limit: float | None = None,
    ) -> "Estimate":
        """Sampled marginals with standard errors, for a model that is too wide to solve.

        Parameters
        ----------
        findings, memory_limit
            As for `given`.
        samples, rng
            How many samples to draw, and their seed.

        Raises
        ------
        TooFewSamples
            Where the errors could not be trusted.
        ImpossibleFindings
            If the findings are found to have probability zero.
        """
        from posteriori.queries.estimates import estimate

        return estimate(self._decided(findings), findings, samples, rng, _limits(memory_limit))

    def plan(
        self,
        findings: Findings | None = None,
        *,
        memory_limit: float | None = None,
        work_limit: float | None = None,
    ) -> Plan:
        """What every marginal would cost with these findings. Nothing large is allocated.

        Parameters
        ----------
        findings, memory_limit, work_limit
            As for `given`, and checked alike.
        """
        return plan_for(
            Beliefs(self._decided(findings), findings, _limits(memory_limit, work_limit))
        )

    def prepare(self) -> Self:
        """Do now the planning and compiling that repeated use would trigger. Returns itself."""
        self._model.prepare()
        if self._model.linear:
            self._model.derived(Patterns).system.warm_up()
        return self

    def _decided(self, findings: Findings | None) -> CompiledModel:
        """The model with each decision taken as its finding says."""
        if not self._model.decisions:
            return self._model
        return CompiledModel.of(taken(self._model.directed("").nodes, checked_findings(findings)))
