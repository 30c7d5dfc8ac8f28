"""The distribution of one label among several."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from posteriori.distributions.dirichlet import SIMPLEX
from posteriori.distributions.distribution import Distribution
from posteriori.distributions.labels import ENTRIES, aligned
from posteriori.distributions.rules import (
    PROBABILITY,
    BadObservation,
    Numbers,
    Shape,
    checked,
    is_missing,
    quietly,
    spell,
    whole,
)
from posteriori.errors import DataError, ModelError, TooLarge
from posteriori.variables import Variable, checked_states

MOST_CATEGORIES = 10_000_000


class Categorical(Distribution):
    """One label among several. Tails and quantiles follow their declared order.

    Parameters
    ----------
    p : array_like or mapping
        Chances that sum to 1, along the last axis.
    categories : sequence or int
        The labels, or their number.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    p: Numbers
    categories: tuple[Any, ...]
    _rules = (SIMPLEX,)

    def __post_init__(self) -> None:
        categories = checked_categories(self.categories, None)
        vars(self).update(categories=categories, _axes={ENTRIES: categories})
        super().__post_init__()
        checked_categories(categories, self.p.shape[-1])

    @property
    def probabilities(self) -> dict[Any, Numbers]:
        """The chance of each category, by label."""
        return dict(zip(self.categories, np.moveaxis(self.p, -1, 0), strict=True))

    def _chance(self, x: Any, relation: np.ufunc) -> Numbers:
        positions = category_positions(aligned("x", x, dict(self._axes)), self.categories)
        if np.isnan(positions).any():
            raise DataError("x must be a category, but is missing.")
        chosen = relation(np.arange(len(self.categories)), positions[..., None])
        return np.minimum((self.p * chosen).sum(axis=-1), 1)

    def pmf(self, x: Any) -> Numbers:
        """The chance of x.

        Parameters
        ----------
        x : label or array_like

        Returns
        -------
        float or ndarray

        Raises
        ------
        DataError
            If x is no category.
        """
        return self._chance(x, np.equal)

    def cdf(self, x: Any) -> Numbers:
        """The chance of x or an earlier category.

        Parameters
        ----------
        x : label or array_like

        Returns
        -------
        float or ndarray

        Raises
        ------
        DataError
            If x is no category.
        """
        return self._chance(x, np.less_equal)

    def sf(self, x: Any) -> Numbers:
        """The chance of a later category than x.

        Parameters
        ----------
        x : label or array_like

        Returns
        -------
        float or ndarray

        Raises
        ------
        DataError
            If x is no category.
        """
        return self._chance(x, np.greater)

    @quietly
    def log_density(self, x: Any) -> Numbers:
        """The log of `pmf`, with the same argument."""
        return np.log(self.pmf(x))

    logpmf = log_density

    @quietly
    def logcdf(self, x: Any) -> Numbers:
        """The log of `cdf`, with the same argument."""
        return np.log(self.cdf(x))

    @quietly
    def logsf(self, x: Any) -> Numbers:
        """The log of `sf`, with the same argument."""
        return np.log(self.sf(x))

    def ppf(self, q: Any) -> Any:
        """The first category whose `cdf` reaches q.

        Parameters
        ----------
        q : float or array_like
            Between 0 and 1.

        Returns
        -------
        label or ndarray
        """
        q = self._chances("q", q)[..., None]
        return self.at((self.p.cumsum(axis=-1)[..., :-1] < q * (1 - 1e-14)).sum(axis=-1))

    def isf(self, q: Any) -> Any:
        """The first category whose `sf` is at most q.

        Parameters
        ----------
        q : float or array_like
            Between 0 and 1.

        Returns
        -------
        label or ndarray
        """
        q = self._chances("q", q)[..., None]
        return self.at((self.p[..., :0:-1].cumsum(axis=-1) > q * (1 + 1e-14)).sum(axis=-1))

    def interval(self, level: Any = 0.95) -> tuple[Any, Any]:
        """The central range of categories.

        Parameters
        ----------
        level : float or array_like
            The chance that it holds the value.

        Returns
        -------
        low, high : label or ndarray
        """
        tail = (1 - self._chances("level", level)) / 2
        return self.ppf(tail), self.isf(tail)

    def _chances(self, name: str, q: Any) -> Numbers:
        return checked(name, aligned(name, q, dict(self._axes)), PROBABILITY, DataError)

    def __repr__(self) -> str:
        return f"Categorical(p={spell(self.p)}, categories={self.categories})"

    def _values(self) -> Numbers:
        if any(isinstance(label, str) for label in self.categories):
            raise ModelError(f"Moments need numbers, but the categories are {self.categories}.")
        return np.array(self.categories, float)

    def mean(self) -> Numbers:
        """The mean label. A `ModelError` unless the labels are numbers."""
        return self.p @ self._values()

    def var(self) -> Numbers:
        """The variance of the label. A `ModelError` unless the labels are numbers."""
        return (self.p * (self._values() - self.mean()[..., None]) ** 2).sum(axis=-1)

    def std(self) -> Numbers:
        """The square root of `var`."""
        return np.sqrt(self.var())

    def at(self, positions: Any) -> Any:
        """The categories at these positions."""
        one_type = len(set(map(type, self.categories))) == 1
        labels = np.array(self.categories, None if one_type else object)[positions]
        return labels.item() if isinstance(labels, np.generic) else labels

    def _draw(self, size: Shape, rng: np.random.Generator) -> Any:
        return self.ppf(1 - rng.random(size))


def checked_categories(categories: Iterable[Any] | int, length: int | None) -> tuple[Any, ...]:
    if isinstance(categories, int | np.integer):
        if categories > MOST_CATEGORIES:
            raise TooLarge(f"The limit is {MOST_CATEGORIES:,} categories, not {categories:,}.")
        categories = range(whole("categories", categories))
    labels = checked_states(categories)
    if length not in (None, len(labels)):
        raise ModelError(f"There must be a category for each of {length} chances, not {labels}.")
    return labels


def category_positions(values: Any, categories: tuple[Any, ...]) -> Numbers:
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
