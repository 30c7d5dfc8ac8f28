"""What a model says of itself: its data, its parameters with their intervals, and its working."""

from itertools import islice
from typing import Any

import numpy as np

from posteriori.distributions.rules import quietly, spell
from posteriori.printing.html import table
from posteriori.printing.text import columns
from posteriori.printing.working import Worked

_MOST_GROUPS = 20


class Summarised:
    """The summary of a model that has `count`, `gaps`, `ready`, `marginals` and groups."""

    def describe(self, level: float = 0.95) -> str:
        """The counts of the data, and each parameter's median with its credible interval.

        Parameters
        ----------
        level : float
            The chance that an interval holds its parameter.

        Returns
        -------
        str
            It lists the first 20 groups.
        """
        return f"{type(self).__name__}\n{columns([*self._estimates(level), *self._facts()])}"

    def explain(
        self: Any, language: str = "en", *, above: float | None = None, **covariates: Any
    ) -> Worked:
        """The worked solution, from the prior to the predictive beside the plug-in.

        Parameters
        ----------
        language : {"en", "ja"}
        above : float, optional
            Compare the chances that the next value lies above this limit too.
        **covariates : float
            The future `exposure`, `trials` or regression's `x`. By default the data's average.

        Returns
        -------
        Worked
            With `text()`, `markdown()` and `latex()`.

        Raises
        ------
        ModelError
            Unless the model is conjugate, of one group, has data and is `ready`.
        """
        from posteriori.forecasting.worked.solution import explain

        return explain(self, language, above, covariates)

    def _repr_html_(self) -> str:
        return table([[type(self).__name__, ""], *self._estimates(0.95), *self._facts()])

    def _facts(self: Any) -> list[tuple[str, str]]:
        facts = [(name, f"{count:,}") for name, count in self.gaps._asdict().items() if count]
        return [*facts, ("observations", spell(np.sum(self.count)))]

    @quietly
    def _estimates(self: Any, level: float) -> list[tuple[str, str]]:
        shape, labels, rows = self.batch_shape, self.group_labels, []
        for at in islice(np.ndindex(shape), _MOST_GROUPS):
            if not (model := self[at] if at else self).ready:
                continue
            group = [each[i] for each, i in zip(labels, at, strict=True)] if labels else at
            for name, each in model.marginals.items():
                figures = each.median(), 100 * level, *each.interval(level)
                text = "{:.4g}, {:.10g}% interval {:.4g} to {:.4g}".format(*figures)
                rows.append((" ".join(map(str, [*group, name])), text))
        return rows
