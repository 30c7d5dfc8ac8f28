"""The base of every conjugate model: what can be asked of it about future observations."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

import numpy as np

from posteriori.distributions.family import Distribution
from posteriori.distributions.rules import (
    Numbers,
    Seed,
    Shape,
    checked,
    common_shape,
    everywhere,
    quietly,
    whole,
)
from posteriori.errors import DataError, ModelError
from posteriori.forecasting import checking, future
from posteriori.forecasting.learner import Learner, Prior

Predictive = TypeVar("Predictive", bound=Distribution)
Parameters = Mapping[str, Numbers]


class ConjugateModel(Learner[Prior], Generic[Prior, Predictive]):
    """A family supplies the abstract methods, here and in `Learner`."""

    @abstractmethod
    def _predictive(self, **details: Numbers) -> Predictive: ...

    @abstractmethod
    def _likelihood(self, parameters: Parameters, **details: Numbers) -> Predictive: ...

    @abstractmethod
    def _estimate(self, summary: Any) -> Parameters:
        """The maximum-likelihood parameters."""

    @abstractmethod
    def _draw(self, size: Shape, rng: np.random.Generator) -> Parameters: ...

    def log_average(self, log_f: Callable[[Parameters], Numbers], limit: Numbers) -> Numbers:
        """log E[f] over the posterior, for an f that depends on the chance of passing `limit`."""
        raise ModelError(f"{type(self).__name__} predicts no single number to pass a limit.")

    def predictive(self, **details: Any) -> Predictive:
        """The distribution of the next observation, averaged over the posterior."""
        self._require_ready()
        predictive = self._predictive(**self.future_details(details))
        if self._shape and (shape := predictive.batch_shape) != self._shape:
            return predictive.rearranged(np.broadcast_shapes(shape, self._shape), np.asarray)
        return predictive

    @property
    @quietly
    def has_plug_in(self) -> Any:
        """For each group, whether maximum likelihood gives a distribution."""
        if not self._summary:
            return np.zeros(self._shape, bool)[()]
        return (self.count > 0) & self._has_estimate()

    def _has_estimate(self) -> Any:
        estimate = self._estimate(self._summary)
        return self._likelihood(estimate, **self.future_details({})).is_valid()

    @quietly
    def plug_in(self, **details: Any) -> Predictive:
        """What the maximum-likelihood estimate would predict, were it the truth."""
        if not everywhere(exists := self.has_plug_in):
            raise DataError(
                f"{type(self).__name__} has no maximum-likelihood estimate{self._lack(exists)} "
                f"It needs {self.needs}. Add data, or use the predictive."
            )
        return self.likelihood(self._estimate(self._summary), **details)

    @quietly
    def draw_parameters(self, draws: int, rng: Seed = 0) -> Parameters:
        """Posterior draws of each unknown parameter by name, shape (draws, *batch_shape)."""
        self._require_ready()
        return self._draw((whole("draws", draws, 0), *self._shape), np.random.default_rng(rng))

    @quietly
    def likelihood(self, parameters: Parameters, **details: Any) -> Predictive:
        """The distribution of an observation given parameters, such as `draw_parameters` gives."""
        return self._likelihood(parameters, **self.future_details(details))

    def sample(self, next: int, draws: int = 1000, rng: Seed = 0, **details: Any) -> Any:
        """Joint draws of the next observations, shape (draws, *batch_shape, next).

        The values of one draw share their parameters. A detail may vary along the last axis.
        """
        rng = np.random.default_rng(rng)
        model = self[..., None]
        each = model.likelihood(model.draw_parameters(draws, rng), **details)
        return each.rvs((draws, *self._shape, whole("next", next, 0)), rng)

    def exceedances(self, limit: Any, next: Any, **details: Any) -> future.Exceedances:
        """The distribution of how many of the next observations lie above `limit`."""
        self._require_ready()
        return future.Exceedances(next, future.ModelRisk(self, limit, self.future_details(details)))

    def chance_above(self, limit: Any, next: Any = 1, at_least: Any = 1, **details: Any) -> Numbers:
        """The chance that any (or `at_least`) of the next observations lie above `limit`."""
        return self.exceedances(limit, next, **details).at_least(at_least)

    def check(
        self,
        values: Any,
        statistic: Callable[[Any], float],
        draws: int = 4000,
        rng: Seed = 0,
        **details: Any,
    ) -> checking.PredictiveCheck:
        """Compare a statistic of the data with that of replicates drawn from this model."""
        return checking.check(self, values, statistic, draws, rng, details)

    def future_details(self, details: Mapping[str, Any]) -> dict[str, Numbers]:
        """The details of a future observation, checked, and with their defaults."""
        given = self._with_defaults(details, self.details)
        for name, _, rule in self.details:
            given[name] = checked(name, given[name], rule, DataError)
            common_shape(f"{name} and the groups", given[name].shape, self._shape)
        return given
