"""A variable whose value is a number."""

import contextlib
import math
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from posteriori.arrays import Flags, Floats
from posteriori.errors import DataError
from posteriori.variables import Variable

if TYPE_CHECKING:
    from posteriori.distributions.univariate import Univariate
    from posteriori.forecasting.model import ConjugateModel

_FAR_TAIL = 2e-5


class NumericVariable(Variable):
    """It has no states, and one slot in the engine."""

    _KIND = "a number"

    def __init__(self, name: str) -> None:
        super().__init__(name, ())

    @property
    def size(self) -> int:
        return 1

    def checked(self, finding: object) -> float:
        """The finding, if it is a finite number."""
        with contextlib.suppress(OverflowError):
            if isinstance(finding, Real) and math.isfinite(finding):
                return float(finding)
        return self.index(finding)

    def index(self, value: object) -> NoReturn:
        raise DataError(
            f"{self.name!r} is {self._KIND}: it takes a finite number and has no states, so "
            f"{value!r} does not fit."
        )


class MeasuredVariable(NumericVariable):
    """A leaf, with a predictive for each of its `size` groups: its parents' joint states."""

    _KIND = "a measurement"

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

    def far_outside(self, x: Floats) -> Flags:
        """Whether each number is beyond what every group that has data expects."""
        low, high = self._fences
        return np.asarray((x < low) | (x > high))

    @cached_property
    def _fences(self) -> tuple[float, float]:
        has_data = np.broadcast_to(self.model.count, self.model.batch_shape).ravel() > 0
        low, high = self.predictives[has_data | ~has_data.any()].interval(1 - 2 * _FAR_TAIL)
        return low.min(), high.max()
