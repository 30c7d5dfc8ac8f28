"""The base of every conjugate model: what can be asked of it about future observations."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from posteriori.distributions.distribution import Distribution, show
from posteriori.distributions.exceedances import Exceedances, OfRisk, Risk, log_chances
from posteriori.distributions.labels import ROWS, Axes, aligned
from posteriori.distributions.mixture import draw_positions
from posteriori.distributions.rules import (
    NUMBER,
    Numbers,
    Shape,
    checked,
    common_shape,
    everywhere,
    quietly,
    room_for_draws,
    whole,
)
from posteriori.distributions.seeds import OwnSeed, digest, generator
from posteriori.distributions.special import log_sum
from posteriori.distributions.univariate import Univariate
from posteriori.errors import DataError, ModelError
from posteriori.forecasting.checking import PredictiveCheck, replicated
from posteriori.forecasting.covariates import with_defaults
from posteriori.forecasting.grouped import Prior
from posteriori.forecasting.observations import column
from posteriori.forecasting.pooling import PoolingLearner
from posteriori.forecasting.summaries import Summarised

Predictive = TypeVar("Predictive", bound=Distribution)
_Kind = TypeVar("_Kind", bound=Distribution)
Parameters = Mapping[str, Numbers]

_GROUPS_AT_ONCE = 64


class ConjugateModel(PoolingLearner[Prior], Summarised, Generic[Prior, Predictive]):
    """A prior and a summary of the data, from which the next observations are predicted.

    A subclass supplies the abstract methods, here and in `Learner`.
    """

    _parameter_ndim: ClassVar[Mapping[str, int]] = {}
    """The unknown parameters that are vectors (1) or matrices (2)."""

    @abstractmethod
    def _predictive(self, **covariates: Numbers) -> Predictive: ...

    @abstractmethod
    def _likelihood(self, parameters: Parameters, **covariates: Numbers) -> Predictive: ...

    @abstractmethod
    def _estimate(self, summary: Any) -> Parameters:
        """The maximum-likelihood parameters."""

    @abstractmethod
    def _draw(self, size: Shape, rng: np.random.Generator) -> Parameters: ...

    @abstractmethod
    def _marginals(self) -> dict[str, Univariate]: ...

    @property
    @quietly
    def marginals(self) -> dict[str, Univariate]:
        """Each parameter's own posterior, by name. The first says where the values lie.

        A `ModelError` unless the model is `ready`.
        """
        self._require_ready()
        axes = {axis: labels for axis, labels in self._axes.items() if axis < 0}
        if not self._pooled:
            return {name: self._by_group(each, axes) for name, each in self._marginals().items()}
        given = self._at_every_node()._marginals()
        return {name: self._by_group(self._averaged(each), axes) for name, each in given.items()}

    def _facts(self) -> list[tuple[str, str]]:
        facts = [(name, show(value)) for name, value in self._arguments.items()] + super()._facts()
        if self.has_weak_hyperprior:
            facts.append(("spread between groups", "a weak prior, since a flat one is improper"))
        if self._summary and not self._pooled and everywhere(self._is_ready()):
            facts.append(("posterior", repr(self._posterior)))
        return facts

    def _by_group(self, each: _Kind, axes: Axes) -> _Kind:
        """With a cell for each group, and these labels."""
        if self._shape and (shape := each.batch_shape) != self._shape:
            each = each.rearranged(np.broadcast_shapes(shape, self._shape), np.asarray)
        return each.labelled(axes)

    def _log_average(self, log_f: Callable[[Parameters], Numbers], limit: Numbers) -> Numbers:
        """log E[f] over the posterior, for an f that depends on the chance of passing `limit`."""
        raise ModelError(f"{type(self).__name__} predicts no single number to pass a limit.")

    def predictive(self, **covariates: Any) -> Predictive:
        """The distribution of the next observation, averaged over the posterior.

        Parameters
        ----------
        **covariates : float or array_like
            The future `exposure` or `trials`. Required if the data came with them.

        Returns
        -------
        Distribution
            With one cell for each group.

        Raises
        ------
        ModelError
            Unless the model is `ready`.
        DataError
            If a covariate is bad or missing.
        """
        self._require_ready()
        axes = self._future_axes()
        given = self._future(covariates, axes)
        if not self._pooled:
            return self._by_group(self._predictive(**given), axes)
        each = self._at_every_node()._predictive(**{k: v[..., None] for k, v in given.items()})
        predictive: Predictive = self._averaged(each)
        return predictive.labelled(axes)

    @property
    @quietly
    def has_plug_in(self) -> Any:
        """For each group, whether maximum likelihood gives a distribution."""
        if not self._summary:
            return np.zeros(self._shape, bool)[()]
        return (self.count > 0) & self._has_estimate()

    def _has_estimate(self) -> Any:
        defaults = {name: np.float64(default) for name, default, _ in self.covariates}
        return self._likelihood(self._estimate(self._summary), **defaults).is_valid()

    @quietly
    def plug_in(self, **covariates: Any) -> Predictive:
        """What the maximum-likelihood estimate would predict, were it the truth.

        Parameters
        ----------
        **covariates : float or array_like
            The future `exposure` or `trials`. Required if the data came with them.

        Returns
        -------
        Distribution

        Raises
        ------
        DataError
            Unless `has_plug_in`, or if a covariate is bad or missing.
        """
        if not everywhere(exists := self.has_plug_in):
            raise DataError(
                f"{type(self).__name__} has no maximum-likelihood estimate{self._lack(exists)} "
                f"It needs {self.needs}. Add data, or use the predictive."
            )
        return self.likelihood(self._estimate(self._summary), **covariates)

    @quietly
    def draw_parameters(self, draws: int, rng: OwnSeed = "own") -> Parameters:
        """Draws from the posterior.

        Parameters
        ----------
        draws : int
        rng : int or Generator, optional
            By default the model's own seed, which is the same in every run.

        Returns
        -------
        dict
            The draws of each unknown parameter by name, of shape `(draws, *batch_shape)`.

        Raises
        ------
        ModelError
            Unless the model is `ready`.
        TooLarge
            Past 100,000,000 numbers.
        """
        self._require_ready()
        size = whole("draws", draws, 0), *self._shape
        with room_for_draws(size + self._posterior._draw_shape()):
            model, rng = self, generator(rng, self, self._posterior)
            if self._pooled:  # the groups of one draw share their population
                shared = size[0], *[1] * len(self._shape)
                model = self._at(draw_positions(self._population.nodes.weights, shared, rng))
            return model._draw(size, rng)

    @quietly
    def likelihood(self, parameters: Parameters, **covariates: Any) -> Predictive:
        """The distribution of an observation given the parameters.

        Parameters
        ----------
        parameters : mapping
            By name, as `draw_parameters` gives them.
        **covariates : float or array_like
            The future `exposure` or `trials`. Required if the data came with them.

        Returns
        -------
        Distribution

        Raises
        ------
        DataError
            If a covariate is bad or missing.
        """
        axes = self._future_axes()
        covariates, known = self._future(covariates, axes), axes | dict(self._parameter_axes())
        read = {
            name: aligned(name, value, known, self._parameter_ndim.get(name, 0))
            for name, value in parameters.items()
        }
        return self._likelihood(read, **covariates).labelled(axes)

    def sample(self, next: int, draws: int = 1000, rng: OwnSeed = "own", **covariates: Any) -> Any:
        """Joint draws of the next observations.

        Parameters
        ----------
        next : int
            How many observations.
        draws : int
        rng : int or Generator, optional
            By default the model's own seed, which is the same in every run.
        **covariates : float or array_like
            As for `predictive`. They may vary along the last axis.

        Returns
        -------
        ndarray
            Of shape `(draws, *batch_shape, next)`. The values of one draw share their parameters.

        Raises
        ------
        ModelError
            Unless the model is `ready`.
        DataError
            If a covariate is bad or missing.
        TooLarge
            Past 100,000,000 numbers.
        """
        self._require_ready()
        size = whole("draws", draws, 0), *self._shape, whole("next", next, 0)
        with room_for_draws(size):
            model, rng = self[..., None], generator(rng, self, self._posterior)
            return model.likelihood(model.draw_parameters(draws, rng), **covariates).rvs(size, rng)

    def exceedances(self, limit: Any, next: Any, **covariates: Any) -> Exceedances:
        """The distribution of how many of the next observations lie above a limit.

        Parameters
        ----------
        limit, next : float or array_like
        **covariates : float or array_like
            The future `exposure` or `trials`. Required if the data came with them.

        Returns
        -------
        Exceedances

        Raises
        ------
        ModelError
            Unless the model is `ready`.
        DataError
            If a covariate is bad or missing.
        """
        self._require_ready()
        axes = self._future_axes()
        covariates = self._future(covariates, axes)
        limit = checked("limit", aligned("limit", limit, axes), NUMBER, DataError)
        return Exceedances.of(next, _PosteriorRisk(self, limit, covariates), axes)

    def chance_above(
        self, limit: Any, next: Any = 1, at_least: Any = 1, **covariates: Any
    ) -> Numbers:
        """The chance that `at_least` of the `next` observations lie above `limit`.

        Parameters
        ----------
        limit, next, at_least : float or array_like
        **covariates : float or array_like
            The future `exposure` or `trials`. Required if the data came with them.

        Returns
        -------
        float or ndarray

        Raises
        ------
        ModelError
            Unless the model is `ready`.
        DataError
            If a covariate is bad or missing.
        """
        return self.exceedances(limit, next, **covariates).at_least(at_least)

    @quietly
    def check(
        self,
        values: Any,
        statistic: Callable[[Any], float],
        draws: int = 4000,
        rng: OwnSeed = "own",
        **covariates: Any,
    ) -> PredictiveCheck:
        """Compare a statistic of the data with that of replicates drawn from this model.

        Parameters
        ----------
        values : array_like
            The data of one group.
        statistic : callable
            From an array like the data to a number.
        draws : int
        rng : int or Generator, optional
            By default the model's own seed, which is the same in every run.
        **covariates : array_like
            By default, those that these values came with in `update`.

        Returns
        -------
        PredictiveCheck

        Raises
        ------
        DataError
            For several groups, bad or censored data, unknown covariates, or a NaN statistic.
        """
        axes = self._entry_axes()
        numbers = self._read(values, axes)
        if self._shape or numbers.ndim != 1 + self.value_ndim:
            raise DataError("A check takes one group and its data. Pick one out with model[group].")
        present = ~np.isnan(numbers).any(axis=tuple(range(1, numbers.ndim)))
        if not present.any():
            raise DataError("A check needs data, but every value is missing.")
        if np.any(self.gaps.censored):
            raise DataError(
                "Replicates are never censored, so they cannot be set against censored data. "
                "Check a model of values that all ended."
            )
        data = self._as_drawn(numbers[present])
        given = self._past(covariates, numbers, present, axes)
        self._require_ready()
        # A p-value is never set against another draw by draw, so equal models may share a seed.
        rng = np.random.default_rng(digest(self._posterior) if isinstance(rng, str) else rng)
        return replicated(data, statistic, draws, lambda n: self.sample(len(data), n, rng, **given))

    def _as_drawn(self, numbers: Numbers) -> Any:
        """What `_read` gave, in the form that `sample` gives."""
        whole_numbers = self.discrete and np.all((numbers % 1 == 0) & (abs(numbers) < 2**53))
        return numbers.astype(np.int64) if whole_numbers else numbers

    def _past(
        self, covariates: Mapping[str, Any], numbers: Numbers, present: Numbers, axes: Axes
    ) -> dict[str, Any]:
        """The covariates of the data that are present: as given, or else as they came."""
        given = {name: column(name, value, axes) for name, value in covariates.items()}
        for name in self.required_covariates - given.keys():
            if (own := self._record.covariate_of(numbers[present])) is not None:
                given[name] = np.zeros(len(numbers))
                given[name][present] = own
        self._updated(numbers, self.value_ndim, {}, None, None, given)  # raises for bad data
        return {name: np.broadcast_to(each, present.shape)[present] for name, each in given.items()}

    def _future_axes(self) -> Axes:
        """The labels that a question's arrays must fit. Groups without labels go by number."""
        axes = dict(self._axes)
        if self._shape and self._shape[-1] > 1:
            axes.setdefault(ROWS, range(self._shape[-1]))
        return axes

    def _future(self, covariates: Mapping[str, Any], axes: Axes) -> dict[str, Numbers]:
        """The covariates of a future observation: checked, aligned, and with their defaults."""
        given = with_defaults(self, covariates, self.covariates, self.required_covariates)
        for name, _, rule in self.covariates:
            given[name] = checked(name, aligned(name, given[name], axes), rule, DataError)
            common_shape(f"{name} and the groups", given[name].shape, self._shape)
        return given


class _PosteriorRisk(Risk):
    """Averages over a conjugate posterior by quadrature, a few groups at a time."""

    def __init__(
        self, model: ConjugateModel[Any, Any], limit: Numbers, covariates: Mapping[str, Numbers]
    ) -> None:
        self._model, self._limit, self._covariates = model, limit, covariates
        shapes = [value.shape for value in (limit, *covariates.values())]
        self.shape = common_shape("The limit and the groups", model.batch_shape, *shapes)

    def log_average(self, log_f: OfRisk, *arrays: Numbers) -> Numbers:
        shape = np.broadcast_shapes(self.shape, *map(np.shape, arrays))
        grid = shape or (1,)
        result = np.empty(math.prod(shape))
        for start in range(0, len(result), _GROUPS_AT_ONCE):
            cells = np.arange(start, min(start + _GROUPS_AT_ONCE, len(result)))
            result[cells] = self._piece(log_f, arrays, grid, np.unravel_index(cells, grid))
        return result.reshape(shape)

    def _piece(self, log_f: OfRisk, arrays: tuple[Numbers, ...], grid: Shape, at: Any) -> Numbers:
        def cut(array: Numbers) -> Numbers:
            return np.broadcast_to(array, grid)[at]

        model = self._model._rearranged(grid, lambda array: array[at])
        limit, others = cut(self._limit), [cut(array) for array in arrays]
        covariates = {name: cut(value) for name, value in self._covariates.items()}

        def of_parameters(parameters: Parameters) -> Numbers:
            return log_f(*log_chances(model._likelihood(parameters, **covariates), limit), *others)

        if not model.is_pooled:
            return model._log_average(of_parameters, limit)
        log_weights = np.log(model._population.nodes.weights)[:, None]
        nodes = np.arange(len(log_weights))[:, None]
        parts = np.array_split(
            nodes, min(len(nodes), 1 + nodes.size * limit.size // _GROUPS_AT_ONCE)
        )
        each = [model._at(part)._log_average(of_parameters, limit + 0 * part) for part in parts]
        return log_sum(np.concatenate(each) + log_weights)

    def draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        split = len(size) - len(self.shape)
        drawn = self._model.broadcast_to(size[split:]).draw_parameters(math.prod(size[:split]), rng)
        return self._model._likelihood(drawn, **self._covariates).sf(self._limit).reshape(size)
