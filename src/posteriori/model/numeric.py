"""A variable whose value is a number."""

import math
import sys
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from posteriori.arrays import Floats
from posteriori.errors import DataError
from posteriori.variables import Variable

if TYPE_CHECKING:
    from posteriori.distributions.univariate import Univariate
    from posteriori.forecasting.model import ConjugateModel

_BINS = 1024


class NumericVariable(Variable):
    """It has no states, and one slot in the engine."""

    def __init__(self, name: str) -> None:
        super().__init__(name, ())

    @property
    def size(self) -> int:
        return 1

    def checked(self, finding: object) -> float:
        """The finding, if it is a finite number."""
        if not isinstance(finding, float | Real) or not abs(finding) <= sys.float_info.max:
            self.index(finding)
        return float(finding)

    def index(self, value: object) -> NoReturn:
        raise DataError(
            f"{self.name!r} is a measurement: it takes a finite number and has no states, so "
            f"{value!r} does not fit."
        )


class MeasuredVariable(NumericVariable):
    """A leaf, with a predictive for each of its `size` groups: its parents' joint states."""

    def __init__(self, name: str, model: "ConjugateModel[Any, Any]") -> None:
        super().__init__(name)
        self.model = model

    @property
    def size(self) -> int:
        return math.prod(self.model.batch_shape)

    @cached_property
    def predictives(self) -> "Univariate":
        """The predictive of each group, along one axis."""
        each: Univariate = self.model.predictive().rearranged(self.model.batch_shape, np.ravel)
        return each

    def log_weights(self, finding: object) -> Floats:
        """The log predictive density of a number in each group."""
        logs: Floats = self.predictives.log_density(self.checked(finding))
        if not (logs < math.inf).all():
            raise DataError(
                f"{self.name!r} has an infinite density at {finding!r}, so that value cannot be "
                "weighed. Give it with more digits."
            )
        return logs

    def binned(self) -> Floats:
        """P(each of many narrow bins given each group), shape (groups, bins)."""
        count = max(_BINS // self.size, 2)
        even = (np.arange(count)[:, None] + 0.5) / count
        edges = np.unique(self.predictives.ppf(even**2 * (3 - 2 * even)))  # closer in the tails
        below = self.predictives.cdf(edges[:: 1 + len(edges) // (_BINS + 1), None]).T
        return np.asarray(np.diff(below, prepend=0, append=1).clip(0))
