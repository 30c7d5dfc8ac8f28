"""Models of the unknown chances of several categories, with a Dirichlet prior."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from posteriori.distributions.dirichlet import (
    SIMPLEX,
    Dirichlet,
    DirichletMultinomial,
    Multinomial,
    log_best_multinomial,
)
from posteriori.distributions.family import Distribution
from posteriori.distributions.rules import (
    COUNT,
    PROBABILITY,
    BadObservation,
    Numbers,
    Shape,
    as_floats,
    checked,
    is_missing,
    quietly,
    whole,
)
from posteriori.errors import DataError, ModelError
from posteriori.forecasting.learner import Detail, learnt
from posteriori.forecasting.model import ConjugateModel, Parameters, Predictive
from posteriori.forecasting.observations import Observations
from posteriori.forecasting.statistics import Outcomes
from posteriori.variables import Variable, checked_states


class Categorical(Distribution):
    """One of the `categories`, with the chances on the last axis of `p`.

    Tails and quantiles follow the categories' declared order.
    """

    p: Numbers
    categories: tuple[Any, ...]
    _rules = (SIMPLEX,)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "categories", _categories(self.categories, self.p.shape[-1]))

    @property
    def probabilities(self) -> dict[Any, Numbers]:
        return dict(zip(self.categories, np.moveaxis(self.p, -1, 0), strict=True))

    def _chance(self, x: Any, relation: np.ufunc) -> Numbers:
        positions = _positions(x, self.categories)
        if np.isnan(positions).any():
            raise DataError("x must be a category, but is missing.")
        chosen = relation(np.arange(len(self.categories)), positions[..., None])
        return np.minimum((self.p * chosen).sum(axis=-1), 1)

    def pmf(self, x: Any) -> Numbers:
        return self._chance(x, np.equal)

    def cdf(self, x: Any) -> Numbers:
        return self._chance(x, np.less_equal)

    def sf(self, x: Any) -> Numbers:
        return self._chance(x, np.greater)

    @quietly
    def log_density(self, x: Any) -> Numbers:
        return np.log(self.pmf(x))

    logpmf = log_density

    @quietly
    def logcdf(self, x: Any) -> Numbers:
        return np.log(self.cdf(x))

    @quietly
    def logsf(self, x: Any) -> Numbers:
        return np.log(self.sf(x))

    def ppf(self, q: Any) -> Any:
        q = checked("q", q, PROBABILITY, DataError)[..., None]
        return self._labels((self.p.cumsum(axis=-1)[..., :-1] < q * (1 - 1e-14)).sum(axis=-1))

    def isf(self, q: Any) -> Any:
        q = checked("q", q, PROBABILITY, DataError)[..., None]
        return self._labels((self.p[..., :0:-1].cumsum(axis=-1) > q * (1 + 1e-14)).sum(axis=-1))

    def interval(self, level: Any = 0.95) -> tuple[Any, Any]:
        tail = (1 - checked("level", level, PROBABILITY, DataError)) / 2
        return self.ppf(tail), self.isf(tail)

    def _values(self) -> Numbers:
        if any(isinstance(label, str) for label in self.categories):
            raise ModelError(f"Moments need numbers, but the categories are {self.categories}.")
        return np.array(self.categories, float)

    def mean(self) -> Numbers:
        return self.p @ self._values()

    def var(self) -> Numbers:
        return (self.p * (self._values() - self.mean()[..., None]) ** 2).sum(axis=-1)

    def std(self) -> Numbers:
        return np.sqrt(self.var())

    def _labels(self, positions: Any) -> Any:
        one_type = len(set(map(type, self.categories))) == 1
        labels = np.array(self.categories, None if one_type else object)[positions]
        return labels.item() if isinstance(labels, np.generic) else labels

    def _draw(self, size: Shape, rng: np.random.Generator) -> Any:
        return self.ppf(1 - rng.random(size))


def _categories(categories: Iterable[Any] | int, length: int | None) -> tuple[Any, ...]:
    if isinstance(categories, int | np.integer):
        categories = range(whole("categories", categories))
    labels = checked_states(categories)
    if length not in (None, len(labels)):
        raise ModelError(f"There must be a category for each of {length} chances, not {labels}.")
    return labels


def _positions(values: Any, categories: tuple[Any, ...]) -> Numbers:
    """Each value's place among the categories, or NaN where it is missing."""
    variable, cells = Variable("category", categories), np.asarray(values, object)
    keys = list(zip(map(type, cells.flat), cells.flat, strict=True))
    places = dict.fromkeys(keys, np.nan)
    for key in places:
        try:
            if not is_missing(key[1]):
                places[key] = variable.index(key[1])
        except DataError as error:
            at = np.unravel_index(keys.index(key), cells.shape or (1,))
            raise BadObservation(tuple(map(int, at)), str(error)) from None
    return np.fromiter(map(places.__getitem__, keys), float, len(keys)).reshape(cells.shape)


class _CategoryModel(ConjugateModel[Dirichlet, Predictive]):
    summary_type = Outcomes
    discrete = True

    def __init__(
        self, p: Dirichlet | None = None, categories: Iterable[Any] | int | None = None
    ) -> None:
        if categories is None and p is None:
            raise ModelError(
                f"{type(self).__name__} must know every category, seen or not. Give "
                "categories=[...], or their number, or p=Dirichlet([...])."
            )
        length = p.counts.shape[-1] if isinstance(p, Dirichlet) else None
        self._categories = _categories((length or 1) if categories is None else categories, length)
        prior = learnt("p", p, Dirichlet, Dirichlet(np.ones(len(self._categories))))
        super().__init__(prior, p=p, categories=self._categories)

    @classmethod
    def from_mean(
        cls, mean: Any, strength: Any, *, categories: Iterable[Any] | None = None
    ) -> Self:
        """A prior worth `strength` cases in the proportions `mean`."""
        return cls(Dirichlet.from_mean(mean, strength), categories)

    def _revised(self, summary: Outcomes) -> Dirichlet:
        return Dirichlet.unchecked(self._prior.counts + summary.counts)

    def _estimate(self, summary: Outcomes) -> Parameters:
        return {"p": summary.proportions()}

    def _draw(self, size: Shape, rng: np.random.Generator) -> Parameters:
        return {"p": self._posterior.rvs(size, rng)}

    def _log_evidence(self, summary: Outcomes) -> Numbers:
        return summary.log_evidence(self._prior.counts)


class CategoricalModel(_CategoryModel[Categorical]):
    """Labels, each one of the `categories`: 0, 1, … unless they are named."""

    def _encode(self, values: Any) -> Numbers:
        return _positions(values, self._categories)

    def _summarise(self, rows: Observations) -> Outcomes:
        counts = rows.pool.tally(rows.values.astype(np.intp), len(self._categories))
        return Outcomes.of_sequence(counts)

    def _predictive(self, **details: Numbers) -> Categorical:
        return Categorical.unchecked(self._posterior.mean(), self._categories)

    def _likelihood(self, parameters: Parameters, **details: Numbers) -> Categorical:
        return Categorical.unchecked(parameters["p"], self._categories)


class MultinomialModel(_CategoryModel[Multinomial | DirichletMultinomial]):
    """Vectors of counts, one for each category. A prediction takes their total, `trials`."""

    value_ndim = 1
    details = (Detail("trials", 1, COUNT),)

    def update(self, values: Any, **options: Any) -> Self:
        if "trials" in options:
            raise DataError(
                "The trials of an observation are the sum of its counts. Leave them out."
            )
        return super().update(values, **options)

    def validate(self, values: Any, **details: Any) -> None:
        self.update(values)
        totals = np.sum(as_floats("Each count", values), axis=-1)
        if np.any((totals != details.get("trials", 1)) & ~np.isnan(totals)):
            raise DataError("Replicates need the data's own totals. Give trials=data.sum(axis=1).")

    def _summarise(self, rows: Observations) -> Outcomes:
        counts, length = rows.values, len(self._categories)
        if counts.shape[-1] != length:
            raise DataError(f"Each observation must have {length} counts, not {counts.shape[-1]}.")
        rows.check("each count", counts, COUNT)
        return Outcomes(np.ones(len(rows)), counts, log_best_multinomial(counts)).pooled(rows.pool)

    def _predictive(self, **details: Numbers) -> DirichletMultinomial:
        return DirichletMultinomial.unchecked(details["trials"], self._posterior.counts)

    def _likelihood(self, parameters: Parameters, **details: Numbers) -> Multinomial:
        return Multinomial.unchecked(details["trials"], parameters["p"])
