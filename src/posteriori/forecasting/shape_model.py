"""The base of the models with no conjugate prior, whose parameters are integrated on a lattice."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from posteriori.distributions.blends import SCALES, smoothed
from posteriori.distributions.distribution import Distribution
from posteriori.distributions.mixture import draw_positions, mixed
from posteriori.distributions.rules import FINITE, NON_NEGATIVE, Numbers, Rule, Shape, require_room
from posteriori.distributions.special import log_sum
from posteriori.distributions.tallies import condensed, summed, tallied
from posteriori.distributions.univariate import Univariate
from posteriori.forecasting.model import ConjugateModel, Parameters
from posteriori.forecasting.observations import Observations
from posteriori.forecasting.record import Gaps


class Tally(NamedTuple):
    """No few sums suffice, so each distinct observation is kept."""

    observations: Numbers
    table: Numbers
    """A row for each: its weight, its covariate or censoring, and its value. Zeros pad it."""


class LatticePosterior(Distribution):
    """Weighted nodes along a last axis. The axis before it in `values` runs over the parameters."""

    values: Numbers
    weights: Numbers
    log_total: Numbers
    """The log marginal likelihood, up to the arbitrary constant of an improper prior."""
    _rules = (Rule("numbers", lambda _: True, 2), NON_NEGATIVE.of_vectors(), FINITE)

    def _draw_shape(self) -> Shape:
        return tuple(self.values.shape[-2:-1])

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        values = np.broadcast_to(self.values, size + self.values.shape[-2:])
        chosen = draw_positions(self.weights, size, rng)[..., None, None]
        return np.take_along_axis(values, chosen, -1)[..., 0]

    def __repr__(self) -> str:
        return f"A lattice of {self.weights.shape[-1]:,} nodes"


class ShapeModel(ConjugateModel[LatticePosterior, Univariate]):
    """A family whose shape is learnt with the rest. Each group has a lattice of its own."""

    summary_type = Tally
    needs = "two different values that are not censored"
    _supports: ClassVar[Mapping[str, str]]
    """The parameters, each with its key in `SCALES`."""

    def __init__(self, **arguments: Any) -> None:
        super().__init__(self._unfitted(), **arguments)

    @abstractmethod
    def _check(self, rows: Observations) -> None: ...

    @abstractmethod
    def _fit(self, table: Numbers) -> LatticePosterior:
        """The posterior of one group that has enough data, from its rows of a `Tally`."""

    def _suffices(self, table: Numbers) -> bool:
        ended = table[table[:, 1] == 0, 0]
        return len(ended) > 1 and bool(ended.sum() > 1)

    def _unfitted(self) -> LatticePosterior:
        return LatticePosterior.unchecked(np.ones((len(self._supports), 1)), np.ones(1), math.nan)

    def _summarise(self, rows: Observations) -> Tally:
        self._check(rows)
        pool, groups = rows.pool, math.prod(rows.pool.shape)
        if not len(rows):
            return Tally(pool.count(0), np.zeros((*pool.shape, 0, 3)))
        [extra] = [rows.covariates[name] for name, *_ in self._past_covariates()]
        codes = np.zeros(len(rows)) if pool.codes is None else pool.codes
        distinct = tallied([extra, rows.values, codes], pool.weights)
        group = distinct[:, 3].astype(np.intp)
        place = np.arange(len(group)) - np.searchsorted(group, group)
        require_room("The groups' values", 3 * groups * (place.max() + 1))
        table = np.zeros((groups, place.max() + 1, 3))
        table[group, place] = distinct[:, :3]
        return Tally(pool.count(len(rows)), table.reshape(*pool.shape, -1, 3))

    def _joined(self, old: Tally, new: Tally) -> Tally:
        tables = np.concatenate([old.table, new.table], axis=-2)
        return Tally(old.observations + new.observations, tables)

    def _tables(self, summary: Tally) -> list[Numbers]:
        present = (summary.table[at][summary.table[at][:, 0] > 0] for at in np.ndindex(self._shape))
        return [tallied(each.T[1:], each[:, 0]) if len(each) else each for each in present]

    def _posterior_given(self, summary: Tally) -> LatticePosterior:
        fits = [
            self._fit(condensed(table)) if self._suffices(table) else self._unfitted()
            for table in self._tables(summary)
        ]
        most = max((len(fit.weights) for fit in fits), default=1)
        values = [np.pad(f.values, [(0, 0), (0, most - len(f.weights))], "edge") for f in fits]
        weights = [np.pad(fit.weights, (0, most - len(fit.weights))) for fit in fits]
        return LatticePosterior.unchecked(
            np.reshape(values, (*self._shape, len(self._supports), most)),
            np.reshape(weights, (*self._shape, most)),
            np.reshape([fit.log_total for fit in fits], self._shape),
        )

    def _log_likelihood(self, table: Numbers, *parameters: Numbers) -> Numbers:
        named = {
            k: np.asarray(v)[..., None] for k, v in zip(self._supports, parameters, strict=True)
        }
        cells = np.broadcast(*parameters).size

        def log_density(extra: Numbers, x: Numbers) -> Numbers:
            given = {name: extra for name, *_ in self.covariates}
            return self._likelihood(named, **given)._log_density(x)

        def log_survival(_: Numbers, x: Numbers) -> Numbers:
            return self._likelihood(named).log_tail(x, True)

        running = (table[:, 1] == 1) & bool(self.past_covariates)
        ended = summed(log_density, table[~running], cells)
        return ended + summed(log_survival, table[running], cells)

    def _rearranged(self, shape: Shape, move: Callable[[Numbers], Numbers]) -> Self:
        """The lattices move with their groups, and need no new fit."""
        model = self._with(_summary=None, _posterior=self._posterior.rearranged(shape, move))
        model._shape, model._axes, model._gaps = model._posterior.batch_shape, {}, Gaps()
        if self._summary:
            model._summary = Tally(*map(move, self._summary_over(shape)))
            model._record = self._record.rearranged(shape, move, 0)
        return model

    def _named(self, values: Numbers, axis: int = -2) -> dict[str, Numbers]:
        return dict(zip(self._supports, np.moveaxis(values, axis, 0), strict=True))

    def _predictive(self, **covariates: Numbers) -> Univariate:
        given = {name: value[..., None] for name, value in covariates.items()}
        each = self._likelihood(self._named(self._posterior.values), **given)
        return mixed(each, self._posterior.weights)

    def _draw(self, size: Shape, rng: np.random.Generator) -> Parameters:
        return self._named(self._posterior.rvs(size, rng), -1)

    def _log_average(self, log_f: Callable[[Parameters], Numbers], limit: Numbers) -> Numbers:
        terms = log_f({name: v.T for name, v in self._named(self._posterior.values).items()})
        return log_sum(terms + np.log(self._posterior.weights.T))

    def _marginals(self) -> dict[str, Univariate]:
        nodes, weights = self._named(self._posterior.values), self._posterior.weights
        typical = {} if self.discrete else {"median": self._likelihood(nodes).median()}
        supports = {"median": "positive", **self._supports}
        return {k: smoothed(v, weights, supports[k]) for k, v in (typical | nodes).items()}

    def _log_evidence(self, summary: Tally) -> Numbers:
        return self._posterior.log_total

    def _has_estimate(self) -> Any:
        return self.ready

    def _estimate(self, summary: Tally) -> Parameters:
        posteriors = (self._posterior[at] for at in np.ndindex(self._shape))
        best = list(map(self._best_fit, self._tables(summary), posteriors))
        return self._named(np.reshape(best, (*self._shape, len(self._supports))), -1)

    def _best_fit(self, table: Numbers, posterior: LatticePosterior) -> list[float]:
        """Within the lattice's bounds, since the best shape can be infinite."""
        from scipy import optimize

        table, scales = condensed(table), [SCALES[each] for each in self._supports.values()]
        nodes = np.array([to(each) for (to, _), each in zip(scales, posterior.values, strict=True)])
        low, span = nodes.min(axis=1), np.ptp(nodes, axis=1)

        def at(shares: Numbers) -> list[float]:
            return [back(y) for (_, back), y in zip(scales, low + span * shares, strict=True)]

        def misfit(shares: Numbers) -> float:
            return -float(self._log_likelihood(table, *at(shares)))

        start = (nodes[:, posterior.weights.argmax()] - low) / (span + (span == 0))
        bounds = [(0, 1)] * len(start)
        found = optimize.minimize(misfit, start, method="Nelder-Mead", bounds=bounds, tol=1e-7)
        return at(found.x)
