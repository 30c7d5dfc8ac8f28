"""Models of the unknown chances of several categories, with a Dirichlet prior."""

import zlib
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np

from posteriori.distributions.categorical import Categorical, category_positions, checked_categories
from posteriori.distributions.dirichlet import (
    Dirichlet,
    DirichletMultinomial,
    Multinomial,
    log_best_multinomial,
)
from posteriori.distributions.labels import ENTRIES, Axes, aligned, is_numbering, parted
from posteriori.distributions.pooled import Pooled
from posteriori.distributions.rules import COUNT, Numbers, Shape
from posteriori.distributions.univariate import Univariate
from posteriori.errors import DataError, ModelError
from posteriori.forecasting.covariates import TRIALS, Covariate
from posteriori.forecasting.learner import conjugate_prior
from posteriori.forecasting.model import ConjugateModel, Parameters, Predictive
from posteriori.forecasting.observations import Observations, column
from posteriori.forecasting.populations import Shares
from posteriori.forecasting.record import Record
from posteriori.forecasting.statistics import Outcomes
from posteriori.variables import spelling


class _DirichletPriorModel(ConjugateModel[Dirichlet, Predictive]):
    summary_type, _population_type = Outcomes, Shares
    discrete = True
    _parameter_ndim: ClassVar[Mapping[str, int]] = {"p": 1}

    def __init__(
        self, p: Dirichlet | Pooled | None = None, categories: Iterable[Any] | int | None = None
    ) -> None:
        if categories is None and (p is None or isinstance(p, Pooled)):
            raise ModelError(
                f"{type(self).__name__} must know every category, seen or not. Give "
                "categories=[...], or their number, or p=Dirichlet([...])."
            )
        length = p.counts.shape[-1] if isinstance(p, Dirichlet) else None
        if categories is None:
            categories = getattr(p, "labels", None) or length or 1
        self._categories = checked_categories(categories, None)
        if isinstance(p, Dirichlet):
            p = p.ordered(self._categories)
            checked_categories(self._categories, length)
        prior = conjugate_prior("p", p, Dirichlet, Dirichlet(np.ones(len(self._categories))))
        super().__init__(prior, p=p, categories=self._categories)
        self._axes = {**self._axes, ENTRIES: self._categories}

    @classmethod
    def from_mean(
        cls, mean: Any, strength: Any, *, categories: Iterable[Any] | None = None
    ) -> Self:
        """The model with a prior near `mean`.

        Parameters
        ----------
        mean : array_like or mapping
            The expected share of each category.
        strength : float or array_like
            How many observations this belief is worth.
        categories : sequence, optional
            By default, the labels of `mean`.

        Returns
        -------
        model

        Raises
        ------
        ModelError
            If a parameter is out of range, or their shapes or labels differ.
        """
        return cls(Dirichlet.from_mean(mean, strength), categories)

    def _value_counts(self, values: Any) -> Any:
        """Polars' value_counts, a frame of the labels and their "count", as a mapping."""
        names: Any = getattr(values, "columns", ())
        if len(names) == 2 and str(names[1]) == "count" and "count" not in self._categories:
            cells, _ = parted(values)
            if len(counts := dict(cells.tolist())) == len(cells):
                return counts
        return values

    def _posterior_given(self, summary: Outcomes) -> Dirichlet:
        return Dirichlet.unchecked(self._prior.counts + summary.counts)

    def _marginals(self) -> dict[str, Univariate]:
        return {
            f"p({label})": self._posterior._marginal(i) for i, label in enumerate(self._categories)
        }

    def _estimate(self, summary: Outcomes) -> Parameters:
        return {"p": summary.proportions()}

    def _draw(self, size: Shape, rng: np.random.Generator) -> Parameters:
        return {"p": self._posterior.rvs(size, rng)}

    def _log_evidence(self, summary: Outcomes) -> Numbers:
        return summary.log_evidence(self._prior.counts)


class CategoricalModel(_DirichletPriorModel[Categorical]):
    """Labels, each of which is one of some categories.

    Parameters
    ----------
    p : Dirichlet or Pooled, optional
        The prior of the chances. By default one count for each category.
    categories : sequence or int, optional
        The labels, or their number. By default those of `p`.

    Raises
    ------
    ModelError
        If neither is given, or they do not match.
    """

    def update(
        self, values: Any, *, weights: Any = None, groups: Any = None, **covariates: Any
    ) -> Self:
        """As for any model. `values` are labels, or else counts by label, as in a value_counts."""
        if (
            weights is None
            and groups is None
            and self._are_counts(values := self._value_counts(values))
        ):
            weights = aligned("The counts", values, {ENTRIES: self._categories}, 1, counts=True)
            values = np.array(self._categories, object)
        return super().update(values, weights=weights, groups=groups, **covariates)

    def _are_counts(self, values: Any) -> bool:
        cells, axes = parted(values)
        if len(axes) != 1 or cells.dtype.kind not in "fiu" or is_numbering(axes[0]):
            return False
        if isinstance(values, Mapping) or values.name == "count":
            return True
        return any(isinstance(label, str) and label in self._categories for label in axes[0])

    def _read(self, values: Any, axes: Axes) -> Numbers:
        return category_positions(column("The data", values, axes), self._categories)

    def _as_drawn(self, numbers: Numbers) -> Any:
        return self._predictive().at(numbers.astype(np.intp))

    def _observed(self, rows: Observations) -> Numbers:
        """By label, since another model may list the categories in another order."""
        keys = [zlib.crc32(spelling(x).encode()) if type(x) is str else x for x in self._categories]
        return np.array(keys, float)[rows.values.astype(np.intp)]

    def _summarise(self, rows: Observations) -> Outcomes:
        counts = rows.pool.tally(rows.values.astype(np.intp), len(self._categories))
        return Outcomes.of_sequence(counts)

    def _predictive(self, **covariates: Numbers) -> Categorical:
        return Categorical.unchecked(self._posterior.mean(), self._categories)

    def _likelihood(self, parameters: Parameters, **covariates: Numbers) -> Categorical:
        return Categorical.unchecked(parameters["p"], self._categories)


class MultinomialModel(_DirichletPriorModel[Multinomial | DirichletMultinomial]):
    """Vectors with a count for each category. A prediction takes their total, as `trials`.

    Parameters
    ----------
    p : Dirichlet or Pooled, optional
        The prior of the chances. By default one count for each category.
    categories : sequence or int, optional
        The labels, or their number. By default those of `p`.

    Raises
    ------
    ModelError
        If neither is given, or they do not match.
    """

    value_ndim = 1
    covariates = (TRIALS,)

    def _past_covariates(self) -> tuple[Covariate, ...]:
        return ()  # an observation's trials are the sum of its counts

    def _read(self, values: Any, axes: Axes) -> Numbers:
        return super()._read(self._value_counts(values), axes)

    def _past(
        self, covariates: Mapping[str, Any], numbers: Numbers, present: Numbers, axes: Axes
    ) -> dict[str, Any]:
        self.update(numbers)  # raises for bad data
        totals, given = numbers.sum(axis=-1), dict(covariates)
        if np.any((column("trials", given.pop("trials", totals), axes) != totals) & present):
            raise DataError("Replicates have the data's own totals. Leave trials out.")
        return given | {"trials": totals[present]}

    def _record_of(self, rows: Observations, given: Mapping[str, Any]) -> Record:
        return super()._record_of(rows, given)._replace(covariates=frozenset(["trials"]))

    def _summarise(self, rows: Observations) -> Outcomes:
        counts, length = rows.values, len(self._categories)
        if counts.shape[-1] != length:
            raise DataError(f"Each observation must have {length} counts, not {counts.shape[-1]}.")
        rows.check("each count", counts, COUNT)
        return Outcomes(np.ones(len(rows)), counts, log_best_multinomial(counts)).pooled(rows.pool)

    def _predictive(self, **covariates: Numbers) -> DirichletMultinomial:
        return DirichletMultinomial.unchecked(covariates["trials"], self._posterior.counts)

    def _likelihood(self, parameters: Parameters, **covariates: Numbers) -> Multinomial:
        return Multinomial.unchecked(covariates["trials"], parameters["p"])
