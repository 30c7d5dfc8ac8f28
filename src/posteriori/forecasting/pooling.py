"""How a conjugate model's groups learn their prior together."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from posteriori.distributions.blends import averaged
from posteriori.distributions.distribution import Distribution
from posteriori.distributions.pooled import Pooled
from posteriori.distributions.rules import Numbers, Shape, quietly, require_room
from posteriori.distributions.univariate import Univariate
from posteriori.errors import ModelError
from posteriori.forecasting.learner import Learner, Prior
from posteriori.forecasting.populations import Population
from posteriori.forecasting.record import Record

_NEW = -1  # the row of a group that the population has not seen


class PoolingLearner(Learner[Prior]):
    """A learner whose prior may be `Pooled`.

    At each node of the population's lattice it is then a plain conjugate model, which `_at` gives,
    and every answer is an average over those. A group that is picked out keeps the population.
    """

    _population_type: ClassVar[type[Population] | None] = None

    def __init__(self, prior: Prior, /, **arguments: Any) -> None:
        super().__init__(prior, **arguments)
        self._pooled = any(isinstance(value, Pooled) for value in arguments.values())
        self._population: Any = None
        self._rows: Numbers = _NEW  # each group's row in the population's table
        if self._pooled:
            if self._population_type is None:
                raise ModelError(f"{type(self).__name__} cannot pool its groups. Give it a prior.")
            self.has_proper_prior = False

    @property
    def is_pooled(self) -> bool:
        """Whether the groups learn their prior together."""
        return self._pooled

    @property
    def has_weak_hyperprior(self) -> bool:
        """Whether the groups are too few or too alike for the flat prior on their spread."""
        return bool(self._population and self._population.has_weak_prior)

    @property
    def population(self) -> dict[str, Univariate]:
        """The posterior of the population's "mean" and "spread". A `ModelError` unless pooled."""
        self._require_population()
        return dict(self._population.marginals())

    @quietly
    def new_group(self) -> Self:
        """A further group from the same population, with no data yet.

        Returns
        -------
        model
            A known parameter that differs between the groups has its mean there.

        Raises
        ------
        ModelError
            Unless the model is pooled and `ready`.
        """
        self._require_population()
        family: Callable[..., Self] = type(self)
        known = {k: v.mean() for k, v in self._arguments.items() if type(v) is np.ndarray}
        empty = (np.zeros(np.shape(each)[len(self._shape) :]) for each in self._summary)
        model = family(**self._arguments | known)
        model = model.including(self.summary_type(*empty), self.required_covariates)
        return model._with(_population=self._population, _rows=_NEW)

    def _require_population(self) -> None:
        if not self._pooled:
            raise ModelError(f"{self} has no population of groups. Give Pooled() as its prior.")
        self._require_ready()

    def _is_ready(self) -> Any:
        if not self._pooled:
            return self._posterior.is_valid()
        return self._population is not None and self._population.ready

    def _require_proper_prior(self, consequence: str) -> None:
        if self._pooled:
            raise ModelError(
                f"A pooled prior is learnt from the data, so it {consequence}. Ask for "
                "new_group().posterior, or give a prior."
            )
        super()._require_proper_prior(consequence)

    @property
    def posterior(self) -> Prior:
        """The distribution of the parameters given the data. A `ModelError` unless `ready`.

        If the model is pooled, it is that of the pooled parameter alone.
        """
        self._require_ready()
        posterior = self._posterior
        if self._pooled:
            each = self._at_every_node()._posterior
            posterior = self._averaged(getattr(each, "of_mean", each))
        return posterior.labelled(self._parameter_axes())

    def _statistics(self) -> Numbers:
        assert self._population_type
        return self._population_type.statistics(self._summary, self._arguments)

    @quietly
    def _at(self, node: Numbers) -> Self:
        """The conjugate model at these nodes, whose positions broadcast with the batch."""
        shape = np.broadcast_shapes(self._shape, np.shape(node))
        require_room("The groups at each node of the lattice", math.prod(shape))
        posterior = self._population.posterior(self._statistics(), node)
        return self._with(_pooled=False, _posterior=posterior, _shape=shape)

    def _at_every_node(self) -> Self:
        """The nodes are the batch's last axis."""
        return self[..., None]._at(np.arange(len(self._population.nodes.weights)))

    def _averaged(self, each: Distribution) -> Any:
        return averaged(each, self._population.nodes.weights)

    def _including(self, summary: Any, record: Record) -> Self:
        model = super()._including(summary, record)
        if self._pooled and self._population_type:
            own = model._statistics()
            table = own.reshape(-1, own.shape[-1])
            model._rows = np.arange(len(table)).reshape(model._shape)
            if self._population:
                others = np.delete(
                    self._population.table, np.extract(self._rows != _NEW, self._rows), 0
                )
                table = np.concatenate([table, others])
            model._population = self._population_type(table)
        return model

    def _rearranged(self, shape: Shape, move: Callable[[Numbers], Numbers]) -> Self:
        model = super()._rearranged(shape, move)
        if self._pooled:
            model._population = self._population
            model._rows = move(np.broadcast_to(self._rows, shape))
        return model
