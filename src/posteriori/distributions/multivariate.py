"""Distributions of vectors, and the joint priors of a mean and its spread."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from posteriori.distributions.distribution import Distribution
from posteriori.distributions.gammas import InverseGamma
from posteriori.distributions.labels import aligned
from posteriori.distributions.normal import (
    Normal,
    StudentT,
    draw_t_scale,
    log_student,
    require_mean,
)
from posteriori.distributions.rules import (
    COVARIANCE,
    FINITE,
    POSITIVE,
    Numbers,
    Shape,
    checked,
    spell,
)
from posteriori.distributions.special import LOG_2PI, draw_log_gamma
from posteriori.distributions.vector import Multivariate
from posteriori.errors import DataError, ModelError

VECTOR = FINITE.of_vectors()


def log_determinant(matrix: Numbers) -> Numbers:
    return np.linalg.slogdet(matrix).logabsdet


def apply(matrix: Numbers, vector: Numbers) -> Numbers:
    return (matrix @ vector[..., None])[..., 0]


def solve(matrix: Numbers, vector: Numbers) -> Numbers:
    return np.linalg.solve(matrix, vector[..., None])[..., 0]


def _require_same_length(owner: Distribution, vector: Numbers, matrix: Numbers) -> None:
    if vector.shape[-1] != matrix.shape[-1]:
        raise ModelError(
            f"{type(owner).__name__}'s matrix must have a row for each of the vector's "
            f"{vector.shape[-1]} entries, but has {matrix.shape[-1]}."
        )


class _Elliptical(Multivariate):
    loc: Numbers
    matrix: Numbers

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_same_length(self, self.loc, self.matrix)

    def _log_standard(self, distance: Numbers) -> Numbers:
        return -(distance**2 + self.loc.shape[-1] * LOG_2PI) / 2

    def _log_density(self, x: Numbers) -> Numbers:
        distance = np.linalg.norm(solve(np.linalg.cholesky(self.matrix), x - self.loc), axis=-1)
        return np.fmax(self._log_standard(distance) - log_determinant(self.matrix) / 2, -math.inf)

    logpdf, pdf = Multivariate.log_density, Multivariate._density

    def mean(self) -> Numbers:
        """The mean vector."""
        return self.loc

    def cov(self) -> Numbers:
        """The covariance matrix."""
        return self.matrix

    def var(self) -> Numbers:
        return np.diagonal(self.cov(), axis1=-2, axis2=-1)

    def _margin(self, index: int) -> tuple[Numbers, Numbers]:
        return self.loc[..., index], np.sqrt(self.matrix[..., index, index])

    def _noise(self, size: Shape, rng: np.random.Generator) -> Numbers:
        normal = rng.standard_normal((*size, self.loc.shape[-1]))
        return apply(np.linalg.cholesky(self.matrix), normal)


class MultivariateNormal(_Elliptical):
    """The normal distribution of a vector.

    Parameters
    ----------
    loc : array_like or mapping
        The mean.
    matrix : array_like or frame
        The covariance, positive definite.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    _rules = (VECTOR, COVARIANCE)

    def _marginal(self, index: int) -> Normal:
        return Normal(*self._margin(index))

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return self.loc + self._noise(size, rng)

    def _scipy(self, stats: Any) -> Any:
        return stats.multivariate_normal(self.loc, self.matrix)


class MultivariateT(_Elliptical):
    """Student's t distribution of a vector.

    Parameters
    ----------
    loc : array_like or mapping
        The centre.
    matrix : array_like or frame
        The squared scale, which is smaller than the covariance.
    df : float or array_like
        The degrees of freedom, above 0.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    df: Numbers
    _rules = (VECTOR, COVARIANCE, POSITIVE)

    def _marginal(self, index: int) -> StudentT:
        return StudentT(self.df, *self._margin(index))

    def _log_standard(self, distance: Numbers) -> Numbers:
        return log_student(self.df, self.loc.shape[-1], distance)

    def mean(self) -> Numbers:
        """The mean vector. A `ModelError` unless df is above 1."""
        require_mean(self.df)
        return self.loc

    def cov(self) -> Numbers:
        """The covariance matrix. A `ModelError` unless df is above 2."""
        if np.any(self.df <= 2):
            raise ModelError(
                "A multivariate t has a covariance only above 2 degrees of freedom, but this has "
                f"{spell(np.min(self.df))}. Use the interval of a marginal, or add data."
            )
        return self.matrix * (self.df / (self.df - 2))[..., None, None]

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return self.loc + self._noise(size, rng) * draw_t_scale(self.df, size, rng)[..., None]

    def _scipy(self, stats: Any) -> Any:
        return stats.multivariate_t(self.loc, self.matrix, df=self.df)


class MeanAndSpread(NamedTuple):
    """A draw from a joint prior: a mean or coefficients, and a variance or covariance."""

    mean: Numbers
    spread: Numbers


def draw_variance(shape: Numbers, scale: Numbers, size: Shape, rng: np.random.Generator) -> Numbers:
    """Inverse-gamma draws, kept finite however vague the prior."""
    return np.exp(np.minimum(np.log(scale) - draw_log_gamma(shape, size, rng), 680))


class NormalInverseGamma(Distribution):
    """The joint distribution of a normal's mean and variance.

    Parameters
    ----------
    mean, count : float or array_like
        Given the variance, the mean is normal about `mean`, with variance / `count`.
    shape, scale : float or array_like
        The variance follows `InverseGamma(shape, scale)`.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    mean: Numbers
    count: Numbers
    shape: Numbers
    scale: Numbers
    _rules = (FINITE, POSITIVE, POSITIVE, POSITIVE)

    @property
    def of_mean(self) -> StudentT:
        """The marginal distribution of the mean."""
        scale = np.sqrt(self.scale / self.shape / self.count)
        return StudentT(2 * self.shape, self.mean, scale).labelled(self._axes)

    @property
    def of_variance(self) -> InverseGamma:
        """The marginal distribution of the variance."""
        return InverseGamma(self.shape, self.scale).labelled(self._axes)

    def logpdf(self, mean: Any, variance: Any) -> Numbers:
        """The log of the joint density.

        Parameters
        ----------
        mean, variance : float or array_like

        Returns
        -------
        float or ndarray

        Raises
        ------
        DataError
            If a variance is not positive.
        """
        axes = dict(self._axes)
        mean = aligned("mean", mean, axes)
        variance = checked("variance", aligned("variance", variance, axes), POSITIVE, DataError)
        given_variance = Normal(self.mean, np.sqrt(variance / self.count))
        return given_variance.logpdf(mean) + self.of_variance.logpdf(variance)

    def pdf(self, mean: Any, variance: Any) -> Numbers:
        """The exponential of `logpdf`, with the same arguments."""
        return np.exp(self.logpdf(mean, variance))

    def _draw(self, size: Shape, rng: np.random.Generator) -> MeanAndSpread:
        variance = draw_variance(self.shape, self.scale, size, rng)
        noise = np.sqrt(variance) / np.sqrt(self.count) * rng.standard_normal(size)
        return MeanAndSpread(self.mean + noise, variance)

    def _scipy(self, stats: Any) -> Any:
        return stats.normal_inverse_gamma(self.mean, self.count, self.shape, self.scale)


class NormalInverseWishart(Distribution):
    """The joint distribution of a normal vector's mean and covariance.

    Parameters
    ----------
    mean, count : float or array_like
        Given the covariance, the mean is normal about `mean`, with covariance / `count`.
    df, scale : float or array_like
        The covariance is inverse Wishart. `df` must be above the dimension less 1.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    mean: Numbers
    count: Numbers
    df: Numbers
    scale: Numbers
    _rules = (VECTOR, POSITIVE, POSITIVE, COVARIANCE)

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_same_length(self, self.mean, self.scale)
        if np.any(self.t_df <= 0):
            raise ModelError(
                f"NormalInverseWishart's df must be above {self.mean.shape[-1] - 1}, the "
                f"dimension less 1, but is {spell(np.min(self.df))}."
            )

    @property
    def t_df(self) -> Numbers:
        """The degrees of freedom of the mean's t distribution, and of the predictive."""
        return self.df - self.mean.shape[-1] + 1

    @property
    def of_mean(self) -> MultivariateT:
        """The marginal distribution of the mean."""
        matrix = self.scale / (self.count * self.t_df)[..., None, None]
        return MultivariateT(self.mean, matrix, self.t_df).labelled(self._axes)

    def is_valid(self) -> Any:
        return super().is_valid() & (self.t_df > 0)

    def _draw_shape(self) -> Shape:
        return np.shape(self.scale)[-2:]

    def log_normaliser(self) -> Numbers:
        """The log normalising constant, without the terms that cancel in a marginal likelihood."""
        d = self.mean.shape[-1]
        gammas = special.gammaln((self.df[..., None] - np.arange(d)) / 2).sum(axis=-1)
        return gammas - (self.df * log_determinant(self.scale) + d * np.log(self.count)) / 2

    def _draw(self, size: Shape, rng: np.random.Generator) -> MeanAndSpread:
        """By Bartlett's decomposition."""
        d = self.mean.shape[-1]
        diagonal = np.sqrt(rng.chisquare(self.df[..., None] - np.arange(d), (*size, d)))
        bartlett = np.tril(rng.standard_normal((*size, d, d)), -1) + diagonal[..., None] * np.eye(d)
        root = np.linalg.cholesky(self.scale) @ np.linalg.inv(bartlett).mT
        noise = apply(root, rng.standard_normal((*size, d))) / np.sqrt(self.count)[..., None]
        return MeanAndSpread(self.mean + noise, root @ root.mT)


class MultivariateNormalInverseGamma(Distribution):
    """The joint distribution of a regression's coefficients and its noise variance.

    Parameters
    ----------
    mean, precision : float or array_like
        Given the variance, the coefficients are normal about `mean`, with covariance variance ×
        precision⁻¹.
    shape, scale : float or array_like
        The variance follows `InverseGamma(shape, scale)`.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    mean: Numbers
    precision: Numbers
    shape: Numbers
    scale: Numbers
    _rules = (VECTOR, COVARIANCE, POSITIVE, POSITIVE)

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_same_length(self, self.mean, self.precision)

    @property
    def of_variance(self) -> InverseGamma:
        """The marginal distribution of the variance."""
        return InverseGamma(self.shape, self.scale)

    def _draw(self, size: Shape, rng: np.random.Generator) -> MeanAndSpread:
        root = np.linalg.cholesky(self.precision).mT
        return draw_coefficients(self.mean, root, self.shape, self.scale, size, rng)


def draw_coefficients(
    mean: Numbers,
    root: Numbers,
    shape: Numbers,
    scale: Numbers,
    size: Shape,
    rng: np.random.Generator,
) -> MeanAndSpread:
    """The precision is rootᵀ root."""
    variance = draw_variance(shape, scale, size, rng)
    noise = solve(root, rng.standard_normal((*size, mean.shape[-1])))
    return MeanAndSpread(mean + np.sqrt(variance)[..., None] * noise, variance)
