"""Linear regression with normal noise."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from posteriori.distributions.exceedances import Exceedances
from posteriori.distributions.labels import ENTRIES, Axes, aligned, arranged, parted
from posteriori.distributions.multivariate import (
    VECTOR,
    MultivariateNormalInverseGamma,
    MultivariateT,
    NormalInverseGamma,
    apply,
    draw_coefficients,
    log_determinant,
    solve,
)
from posteriori.distributions.normal import Normal, StudentT
from posteriori.distributions.rules import (
    FINITE,
    POSITIVE,
    Numbers,
    Shape,
    as_floats,
    checked,
    common_shape,
    quietly,
)
from posteriori.distributions.univariate import Continuous, Univariate
from posteriori.errors import DataError, ModelError
from posteriori.forecasting.covariates import Covariate, with_defaults
from posteriori.forecasting.learner import conjugate_prior
from posteriori.forecasting.model import ConjugateModel, Parameters
from posteriori.forecasting.normal_models import NormalModel, log_variance_evidence
from posteriori.forecasting.observations import Observations, column
from posteriori.forecasting.statistics import VectorMoments, triangle
from posteriori.variables import listing, spelt_alike

_FLAT = MultivariateNormalInverseGamma.unchecked(np.zeros(1), np.zeros((1, 1)), 0.0, 0.0)


class _Fit(NamedTuple):
    """Least squares about the data's centre, where nothing cancels however far that lies."""

    origin: Numbers
    """What is subtracted from a row of the design, and last from y."""
    root: Numbers
    """Triangular. The precision of the centred coefficients is rootᵀ root."""
    centred: Numbers
    squares: Numbers
    determined: Any

    def uncentred(self, centred: Numbers) -> Numbers:
        coefficients = np.array(centred)
        coefficients[..., 0] += self.origin[..., -1] - np.vecdot(centred, self.origin[..., :-1])
        return coefficients


class RegressionModel(ConjugateModel[MultivariateNormalInverseGamma, Continuous]):
    """y = intercept + x · slopes + normal noise of unknown variance.

    Parameters
    ----------
    prior : MultivariateNormalInverseGamma, optional
        By default flat in the coefficients, and 1/variance.
    intercept : bool
        Whether there is one. It is the first coefficient, or that labelled "intercept".

    Raises
    ------
    ModelError
        If the prior is of another family.
    """

    summary_type = VectorMoments
    _parameter_ndim: ClassVar[Mapping[str, int]] = {"coefficients": 1}
    needs = (
        "more rows than coefficients, no predictor that is constant or a linear combination of "
        "the others, and a fit that is not perfect"
    )

    def __init__(
        self, prior: MultivariateNormalInverseGamma | None = None, *, intercept: bool = True
    ) -> None:
        start = conjugate_prior("prior", prior, MultivariateNormalInverseGamma, _FLAT)
        self._intercept, self._informed = bool(intercept), prior is not None
        names = start.labels
        if names and intercept:
            if len(first := spelt_alike("intercept", names) or spelt_alike("const", names)) != 1:
                raise ModelError(
                    f"The prior needs the label 'intercept', but has {listing(names)}. "
                    "Add it, or give intercept=False."
                )
            names = tuple(name for name in names if name != first[0])
            start = prior = start.ordered((first[0], *names))
        super().__init__(start, prior=prior, intercept=self._intercept)
        if names:
            self._axes = {**self._axes, ENTRIES: names}

    @classmethod
    def from_mean(cls, mean: Any, strength: Any, *, sd: Any, intercept: bool = True) -> Self:
        """The model with a prior near `mean`.

        Parameters
        ----------
        mean : array_like or mapping
            The expected coefficients.
        strength : float or array_like
            How many rows of standardised x this belief is worth.
        sd : float or array_like
            The expected standard deviation of the noise.
        intercept : bool

        Returns
        -------
        model

        Raises
        ------
        ModelError
            If a parameter is out of range, or their shapes or labels differ.
        """
        axes: Axes = {}
        mean = checked("mean", aligned("mean", mean, axes, 1), VECTOR)
        strength = checked("strength", aligned("strength", strength, axes), POSITIVE)
        scale = strength / 2 * checked("sd", aligned("sd", sd, axes), POSITIVE) ** 2
        precision = strength[..., None, None] * np.eye(mean.shape[-1])
        prior = MultivariateNormalInverseGamma(mean, precision, strength / 2, scale).labelled(axes)
        return cls(prior, intercept=intercept)

    @property
    def _predictors(self) -> int | None:
        if self._informed:
            return int(self._prior.mean.shape[-1] - self._intercept)
        return int(self._summary.mean.shape[-1] - 1) if self._summary else None

    @quietly
    def update(self, x: Any, y: Any, *, weights: Any = None, groups: Any = None) -> Self:  # type: ignore[override]
        """The model after these rows too. A row with a missing value is left out.

        Parameters
        ----------
        x : array_like or frame
            A row for each y and a column for each predictor. Their names are remembered.
        y : array_like
        weights : array_like, optional
            An observation of weight w counts as w copies.
        groups : array_like, optional
            Each observation's group: a label, or an integer code from 0.

        Returns
        -------
        RegressionModel

        Raises
        ------
        DataError
            If the columns or the rows do not match, or a value is not a number.
        """
        axes = self._entry_axes()
        y = as_floats("y", column("y", y, axes))[..., None]
        x = as_floats("x", self._predictors_in(x, axes, one_row=y.ndim == 1))
        if x.shape == y.shape[:-1] or not x.ndim:
            x = x[..., None]
        if not y.size:
            return self
        if self._predictors not in (None, x.shape[-1]):
            raise DataError(self._wrong_width(x))
        rows = common_shape("The rows of x and y", x.shape[:-1], y.shape[:-1])
        both = [np.broadcast_to(part, (*rows, part.shape[-1])) for part in (x, y)]
        return self._updated(np.concatenate(both, axis=-1), 1, axes, weights, groups, {})

    def _predictors_in(self, x: Any, axes: Axes, one_row: bool, spare: bool = False) -> Any:
        """x in the model's order of columns. A Series is one row, or else one named column."""
        cells, labels = parted(x)
        if len(labels) < 2 and not one_row and not isinstance(x, Mapping):
            if not (isinstance(name := getattr(x, "name", None), str) and name):
                return arranged("x", cells, labels, axes)
            cells, labels = np.asarray(cells)[:, None], [*(labels or [None]), [name]]
        return arranged("x", cells, labels, axes, 1, spare=spare)

    def _observed(self, rows: Observations) -> Numbers:
        return rows.values[:, -1]

    def _parameter_axes(self) -> Mapping[int, Any]:
        if not (self.labels and self._intercept):
            return self._axes
        return {**self._axes, ENTRIES: ("intercept", *self.labels)}

    def _past(
        self, covariates: Mapping[str, Any], numbers: Numbers, present: Numbers, axes: Axes
    ) -> dict[str, Any]:
        if covariates.get("x") is None:
            raise DataError("A check replicates y at the data's own predictors. Give x.")
        x = self._predictors_in(covariates["x"], axes, one_row=False, spare=True)
        self.update(x, numbers)  # raises for bad data
        return {**covariates, "x": np.asarray(x)[present]}

    def predictive(self, x: Any = None, **covariates: Any) -> Continuous:
        """The distribution of a new y at each row of x.

        Parameters
        ----------
        x : array_like, mapping or frame
            Named columns go by name, and any others are ignored.

        Returns
        -------
        StudentT

        Raises
        ------
        ModelError
            Unless the model is `ready`.
        DataError
            If x lacks a predictor.
        """
        return super().predictive(x=x, **covariates)

    def plug_in(self, x: Any = None, **covariates: Any) -> Continuous:
        """What least squares would predict at each row of x, were it the truth.

        Parameters
        ----------
        x : array_like, mapping or frame
            Named columns go by name, and any others are ignored.

        Returns
        -------
        Normal

        Raises
        ------
        DataError
            Unless `has_plug_in`, or if x lacks a predictor.
        """
        return super().plug_in(x=x, **covariates)

    def at(self, x: Any) -> NormalModel:
        """What is believed about y at each row of x.

        Parameters
        ----------
        x : array_like, mapping or frame
            Named columns go by name, and any others are ignored.

        Returns
        -------
        NormalModel
            Its posterior's `of_mean` is the distribution of the fitted line.

        Raises
        ------
        ModelError
            Unless the model is `ready`.
        DataError
            If x lacks a predictor.
        """
        self._require_ready()
        axes, post = self._future_axes(), self._posterior
        mean, leverage = self._line(self._future({"x": x}, axes)["x"])
        worth = 1 / np.maximum(leverage, 1e-300)
        return NormalModel(
            prior=NormalInverseGamma(mean, worth, post.shape, post.scale).labelled(axes)
        )

    def exceedances(self, limit: Any, next: Any, **covariates: Any) -> Exceedances:
        return self.at(covariates.get("x")).exceedances(limit, next)

    @property
    def coefficients(self) -> MultivariateT:
        """The marginal posterior of the coefficients."""
        post, fit = self.posterior, self._fit(self._summary, self._informed)
        rows = np.linalg.inv(fit.root)
        rows[..., 0, :] -= apply(rows.mT, fit.origin[..., :-1])
        matrix = rows @ rows.mT * (post.scale / post.shape)[..., None, None]
        return MultivariateT.unchecked(post.mean, matrix, 2 * post.shape).labelled(post._axes)

    def _future(self, covariates: Mapping[str, Any], axes: Axes) -> dict[str, Numbers]:
        given = with_defaults(self, covariates, [Covariate("x", math.nan, FINITE)], ())
        if covariates.get("x") is None:
            raise DataError("A regression predicts at given values of its predictors. Give x.")
        x = given["x"]
        names_it = hasattr(x, "keys") and any(spelt_alike(n, x.keys()) for n in self.labels or ())
        x = self._predictors_in(x, axes, self._predictors != 1 or names_it, spare=True)
        axes.pop(ENTRIES, None)  # what is predicted is one number
        x = checked("x", x, FINITE, DataError)
        if self._predictors == 1 and x.ndim < 2:
            x = x[..., None]
        if x.shape[-1:] != (self._predictors,):
            raise DataError(self._wrong_width(x))
        common_shape("The rows of x and the groups", x.shape[:-1], self._shape)
        return {"x": np.insert(x, 0, 1.0, axis=-1) if self._intercept else x}

    def _wrong_width(self, x: Numbers) -> str:
        return (
            f"x must have a column for each of the model's {self._predictors} predictors"
            f"{', and none for the intercept' * self._intercept}, but has shape {x.shape}."
        )

    def _summarise(self, rows: Observations) -> VectorMoments:
        return VectorMoments.of_vectors(rows)

    def _fit(self, summary: VectorMoments | None, informed: bool) -> _Fit:
        """Stack the prior's rows, if `informed`, on the data's, and factorise."""
        if summary is None:
            width = (self._predictors or 0) + 1
            summary = VectorMoments(np.float64(0), np.zeros(width), np.zeros((width, width)))
        origin, centre, scatter = np.zeros_like(summary.mean), summary.mean, summary.root
        if self._intercept:
            origin, scatter = np.insert(centre, 0, 0, axis=-1), np.insert(scatter, 0, 0, axis=-1)
            centre = np.eye(origin.shape[-1])[0]
        blocks = [scatter, np.sqrt(summary.observations)[..., None, None] * centre[..., None, :]]
        if informed:
            root = np.linalg.cholesky(self._prior.precision).mT
            target = apply(root, self._prior.mean)[..., None]
            rows = np.concatenate([root + np.zeros_like(target), target], axis=-1)
            blocks.append(rows - rows[..., :1] * origin[..., None, :])
        r = triangle(*blocks)
        diagonal = np.abs(np.diagonal(r, axis1=-2, axis2=-1))
        # The rounding of the raw data, not only of the centred ones, can fake a spread.
        noise = 1e-14 * np.linalg.norm(r, axis=-2)
        noise += 4e-16 * np.sqrt(summary.observations)[..., None] * np.abs(origin)
        determined = informed | (diagonal > noise).all(axis=-1)
        root = np.where(determined[..., None, None], r[..., :-1, :-1], np.eye(r.shape[-1] - 1))
        return _Fit(origin, root, solve(root, r[..., :-1, -1]), r[..., -1, -1] ** 2, determined)

    def _posterior_given(self, summary: VectorMoments) -> MultivariateNormalInverseGamma:
        fit, prior = self._fit(summary, self._informed), self._prior
        spent = 0 if self._informed else fit.centred.shape[-1]
        shape = np.where(fit.determined, prior.shape + (summary.observations - spent) / 2, 0)[()]
        root = fit.root + fit.root[..., :1] * fit.origin[..., None, :-1]
        return MultivariateNormalInverseGamma.unchecked(
            fit.uncentred(fit.centred), root.mT @ root, shape, prior.scale + fit.squares / 2
        )

    def _is_ready(self) -> Any:
        return (self._posterior.shape > 0) & (self._posterior.scale > 0)

    def _line(self, design: Numbers) -> tuple[Numbers, Numbers]:
        """The fitted value at each row, and its variance as a share of the noise's."""
        fit = self._fit(self._summary, self._informed)
        row = design - fit.origin[..., :-1]
        whitened = apply(np.linalg.inv(fit.root).mT, row)
        return fit.origin[..., -1] + np.vecdot(row, fit.centred), np.vecdot(whitened, whitened)

    def _predictive(self, **covariates: Numbers) -> Continuous:
        (mean, leverage), post = self._line(covariates["x"]), self._posterior
        scale = np.sqrt(post.scale / post.shape * (1 + leverage))
        return StudentT.unchecked(2 * post.shape, mean, scale)

    def _likelihood(self, parameters: Parameters, **covariates: Numbers) -> Continuous:
        mean = np.vecdot(covariates["x"], parameters["coefficients"])
        return Normal.unchecked(mean, np.sqrt(parameters["variance"]))

    def _has_estimate(self) -> Any:
        return self._fit(self._summary, False).determined

    def _marginals(self) -> dict[str, Univariate]:
        each = self.coefficients
        labels = each.labels or [f"coefficient {i}" for i in range(each.loc.shape[-1])]
        coefficients = {str(label): each._marginal(i) for i, label in enumerate(labels)}
        return coefficients | {"variance of the noise": self._posterior.of_variance}

    def _estimate(self, summary: VectorMoments) -> Parameters:
        fit = self._fit(summary, False)
        variance = fit.squares / summary.observations
        return {"coefficients": fit.uncentred(fit.centred), "variance": variance}

    def _draw(self, size: Shape, rng: np.random.Generator) -> Parameters:
        fit, post = self._fit(self._summary, self._informed), self._posterior
        drawn = draw_coefficients(fit.centred, fit.root, post.shape, post.scale, size, rng)
        return {"coefficients": fit.uncentred(drawn.mean), "variance": drawn.spread}

    def _log_evidence(self, summary: VectorMoments) -> Numbers:
        fit, prior = self._fit(summary, True), self._prior
        narrowing = log_determinant(fit.root) - log_determinant(prior.precision) / 2
        n = summary.observations
        return log_variance_evidence(n, fit.squares, prior.shape, prior.scale) - narrowing
