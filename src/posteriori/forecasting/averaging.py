"""A forecast that averages over families, each by its posterior probability."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from posteriori.distributions.blends import blend
from posteriori.distributions.mixture import draw_positions
from posteriori.distributions.rules import Numbers, Shape, quietly
from posteriori.distributions.seeds import OwnSeed, generator
from posteriori.distributions.univariate import Univariate
from posteriori.errors import ModelError
from posteriori.forecasting.record import Gaps
from posteriori.forecasting.summaries import Summarised


class AveragedModel(Summarised):
    """What `forecast` gives. Its methods and properties mean what a `ConjugateModel`'s do.

    Attributes
    ----------
    models : dict
        The families that have any weight, heaviest first, each with all the data.
    weights : dict
        Their posterior probabilities: for each group, unless the groups are pooled.
    """

    has_proper_prior = False

    def __init__(
        self,
        models: Mapping[str, Any],
        shares: Numbers,
        refit: Callable[..., "AveragedModel"] | None = None,
    ) -> None:
        """`shares` has the models along its last axis. `refit` takes further data."""
        totals = shares.reshape(-1, len(models)).sum(axis=0)
        order = np.argsort(-totals, kind="stable")[: max(1, int(np.count_nonzero(totals > 1e-6)))]
        names = list(models)
        self._models = {names[each]: models[names[each]] for each in order}
        self._shares = shares[..., order] / shares[..., order].sum(axis=-1, keepdims=True)
        self._refit = refit

    @property
    def models(self) -> dict[str, Any]:
        return dict(self._models)

    @property
    def weights(self) -> dict[str, Numbers]:
        return dict(zip(self._models, np.moveaxis(self._shares.copy(), -1, 0), strict=True))

    @property
    def best(self) -> Any:
        """The model of the heaviest family."""
        return next(iter(self._models.values()))

    batch_shape: Shape
    count: Numbers
    gaps: Gaps
    _SHARED = ("batch_shape", "count", "gaps", "ready", "discrete", "group_labels", "covariates")

    def __getattr__(self, name: str) -> Any:
        """The families agree on all that describes the data."""
        if name not in (*self._SHARED, "is_pooled", "has_weak_hyperprior", "needs"):
            raise AttributeError(f"An AveragedModel has no {name!r}. Ask one of its `models`.")
        return getattr(self.best, name)

    def update(self, values: Any, **keywords: Any) -> "AveragedModel":
        """The forecast from the earlier data and these, for which the families are chosen anew.

        Parameters
        ----------
        values, **keywords
            As for `forecast`.

        Returns
        -------
        AveragedModel

        Raises
        ------
        ModelError
            If this is a group that was picked out.
        DataError
            For a bad value, or other keywords than the earlier data had.
        """
        if self._refit is None:
            raise ModelError("This is part of a forecast. Update the whole of it, with groups=.")
        return self._refit(values, **keywords)

    def __getitem__(self, index: Any) -> "AveragedModel":
        """The forecast of the group with this label, or of the groups at an index."""
        models = {name: model[index] for name, model in self._models.items()}
        if self._shares.ndim == 1:
            return AveragedModel(models, self._shares)
        return AveragedModel(models, self.best._picker(index)(self._shares))

    def with_group_labels(self, labels: Iterable[Any]) -> "AveragedModel":
        """The same forecast, with a label for each of the groups that went by number."""
        labels = tuple(labels)
        models = {name: model.with_group_labels(labels) for name, model in self._models.items()}
        return AveragedModel(models, self._shares)

    def new_group(self) -> "AveragedModel":
        """A further group, with no data yet. A `ModelError` unless the groups are pooled."""
        return AveragedModel({k: m.new_group() for k, m in self._models.items()}, self._shares)

    def _blend(self, ask: Callable[[Any], Any]) -> Any:
        parts = [ask(model) for model in self._models.values()]
        return blend(parts, self._shares).labelled(parts[0]._axes)

    def predictive(self, **covariates: Any) -> Any:
        """The distribution of the next observation, averaged over families and parameters."""
        return self._blend(lambda model: model.predictive(**covariates))

    @property
    def has_plug_in(self) -> Any:
        return self.best.has_plug_in

    def plug_in(self, **covariates: Any) -> Any:
        """What the best fit of the heaviest family would predict, were it the truth."""
        return self.best.plug_in(**covariates)

    @property
    @quietly
    def marginals(self) -> dict[str, Univariate]:
        """The one parameter that the families share: the median, mean, rate or chance."""
        if len(self._models) == 1 and "normal" not in self._models:  # its mean is its median
            return dict(self.best.marginals)
        name = "median" if "normal" in self._models else next(iter(self.best.marginals))
        return {name: self._blend(lambda model: next(iter(model.marginals.values())))}

    def exceedances(self, limit: Any, next: Any, **covariates: Any) -> Any:
        """The distribution of how many of the `next` observations lie above `limit`."""
        return self._blend(lambda model: model.exceedances(limit, next, **covariates))

    def chance_above(self, limit: Any, next: Any = 1, at_least: Any = 1, **given: Any) -> Numbers:
        """The chance that `at_least` of the `next` observations lie above `limit`."""
        chances = (m.chance_above(limit, next, at_least, **given) for m in self._models.values())
        return sum(map(np.multiply, self.weights.values(), chances))

    def sample(self, next: int, draws: int = 1000, rng: OwnSeed = "own", **covariates: Any) -> Any:
        """Joint draws of shape `(draws, *batch_shape, next)`. One draw's values share a family."""
        rng = generator(rng, self, self.best._posterior)
        each = [model.sample(next, draws, rng, **covariates) for model in self._models.values()]
        size = self.batch_shape if self._shares.ndim > 1 else (1,) * len(self.batch_shape)
        return np.choose(draw_positions(self._shares, (draws, *size), rng)[..., None], each)

    def _facts(self) -> list[tuple[str, str]]:
        weights = [(name, f"weight {np.mean(each):.3f}") for name, each in self.weights.items()]
        return weights + super()._facts()

    def __repr__(self) -> str:
        shares = ", ".join(f"{name} {np.mean(each):.0%}" for name, each in self.weights.items())
        return f"An average of {shares}, after {np.sum(self.count):.15g} observations"
