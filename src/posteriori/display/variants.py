"""The distributions that one plot compares: of one model, of its groups, or of several models."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from posteriori.arrays import Floats
from posteriori.errors import DataError

Question = Callable[[Any], Any]
"""From a model to one of its distributions."""


class Variants:
    """Each has a label, but for one model alone. Groups with too little data are left out."""

    def __init__(self, models: Any) -> None:
        self.labels: list[Any] = []
        self._models: list[Any] = []
        if not isinstance(models, Mapping):
            models = {None: models}
        for label, model in models.items():
            if not hasattr(model, "predictive"):
                raise DataError(f"Plot a forecasting model, or a mapping of some, not {model!r}.")
            shape = getattr(model, "batch_shape", ())
            if len(shape) > (label is None):
                raise DataError(
                    "A plot compares one row of groups, or models of one group each, but "
                    f"{model!r} has groups of shape {shape}. Pick some with model[index]."
                )
            if shape:
                [names] = model.group_labels or [range(shape[0])]
                self.labels += [names[group] for group in np.flatnonzero(model.ready)]
                self._models.append(model if model.ready.all() else model[model.ready])
            else:
                self.labels.append(label)
                self._models.append(model)
        if not self.labels:
            raise DataError("There is no model with enough data to plot. Update one first.")

    @property
    def first(self) -> Any:
        """A model that stands for all."""
        return self._models[0]

    def each(self) -> list[Any]:
        """A model of one group for each label."""
        if not getattr(self.first, "batch_shape", ()):
            return self._models
        return [self.first[place] for place in range(len(self.labels))]

    def intervals(self, question: Question, level: float) -> Floats:
        """The low end, the median and the high end of each: of shape (3, variants)."""
        answers = map(question, self._models)
        ends = ((each.median(), *each.interval(level)) for each in answers)
        return np.hstack([np.reshape([low, mid, high], (3, -1)) for mid, low, high in ends])
