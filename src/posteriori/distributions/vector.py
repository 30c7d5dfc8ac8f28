"""What every distribution of a vector offers. Its entries lie along the last axis."""

from abc import abstractmethod
from typing import Any

import numpy as np

from posteriori.distributions.distribution import Distribution
from posteriori.distributions.labels import aligned
from posteriori.distributions.rules import NUMBER, Numbers, Rule, checked, common_shape, quietly
from posteriori.distributions.univariate import Univariate
from posteriori.errors import DataError
from posteriori.variables import Label, Variable


class Multivariate(Distribution):
    """A distribution of a vector. A subclass gives its log density, margins and moments."""

    @abstractmethod
    def _log_density(self, x: Numbers) -> Numbers: ...

    @abstractmethod
    def _marginal(self, position: int) -> Univariate: ...

    @abstractmethod
    def var(self) -> Numbers:
        """The variance of each entry."""

    def std(self) -> Numbers:
        """The standard deviation of each entry."""
        return np.sqrt(self.var())

    @quietly
    def log_density(self, x: Any) -> Numbers:
        """The log of the density at x or, for counts, of their probability.

        Parameters
        ----------
        x : array_like, mapping or frame
            Vectors along the last axis, or by label.

        Returns
        -------
        float or ndarray

        Raises
        ------
        DataError
            If x has other entries than the distribution.
        """
        return self._log_density(self._argument("x", x))[()]

    def _density(self, x: Any) -> Numbers:
        """The density at x or, for counts, their probability.

        Parameters
        ----------
        x : array_like, mapping or frame
            Vectors along the last axis, or by label.

        Returns
        -------
        float or ndarray

        Raises
        ------
        DataError
            If x has other entries than the distribution.
        """
        return np.exp(self.log_density(x))

    def marginal(self, index: Label) -> Univariate:
        """The distribution of one entry.

        Parameters
        ----------
        index : str or int
            Its label or, unless the labels are numbers, its position.

        Returns
        -------
        Univariate

        Raises
        ------
        UnknownName
            If no entry has this label.
        """
        labels = self.labels or tuple(range(*self._draw_shape()))
        by_position = labels == tuple(range(len(labels))) or all(type(x) is str for x in labels)
        if not (by_position and isinstance(index, int | np.integer)):
            index = Variable("vector", labels).index(index)
        rows = {axis: each for axis, each in self._axes.items() if axis < 0}
        return self._marginal(int(index)).labelled(rows)

    def _argument(self, name: str, x: Any, rule: Rule = NUMBER, counts: bool = False) -> Numbers:
        x = aligned(name, x, dict(self._axes), 1, counts=counts)
        x, [length] = checked(name, x, rule.of_vectors(), DataError), self._draw_shape()
        if x.shape[-1] != length:
            raise DataError(f"{name} must have {length} entries, but has {x.shape[-1]}.")
        common_shape(f"{name} and the parameters", x.shape, (*self.batch_shape, length))
        return x
