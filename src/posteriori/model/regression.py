"""What `learn` makes of a column of numbers: a conjugate regression on a fitted scale."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from posteriori.arrays import Flags, Floats, Ints
from posteriori.model.gaussian import Gaussian
from posteriori.model.linear import LinearNode
from posteriori.model.node import Marginal, Node
from posteriori.model.scale import Scale
from posteriori.printing.html import paragraph
from posteriori.variables import Variable

_ROWS_AT_ONCE = 2**14
_NEAREST_FENCE = 4.0  # standard deviations from the mean, within which nothing is far outside


class _Posterior(NamedTuple):
    """The normal-inverse-gamma posterior of each regression, along the first axis."""

    coefficients: Floats
    root: Floats  # lower triangular; the coefficients' covariance is variance × rootᵀ root
    variance: Floats  # the estimate of the noise's
    freedom: Floats


class Regression(LinearNode):
    """A number that is normal on its `scale`, about a linear function of its parents.

    The first `split` discrete parents choose among separate regressions, and each state of the
    others shifts the intercept. The coefficients and the variance are uncertain, so predictions
    are Student's t.

    Attributes
    ----------
    prior, products
        Cross-products of the terms (1, an indicator for each state of each parent that shifts,
        each numeric parent, the number itself): those that the prior stands for, with
        `prior_freedom` degrees of freedom, and those of the data in each regression.
    """

    scale: Scale
    split: int
    prior: Floats
    prior_freedom: float
    products: Floats

    @classmethod
    def before_data(
        cls, scale: Scale, discrete: Sequence[Variable], numeric: Sequence[str], split: int = 0
    ) -> Self:
        """With a prior that holds the place until `with_prior` gives one."""
        names, sizes = tuple([v.name for v in discrete]), [v.size for v in discrete]
        terms = 2 + sum(sizes[split:]) + len(numeric)
        return object.__new__(cls).replace(
            states=(),
            parents=(*names, *numeric),
            numeric_parents=tuple(numeric),
            parent_states=tuple([v.states for v in discrete]),
            scale=scale,
            split=split,
            prior=np.eye(terms),
            prior_freedom=2.0,
            products=np.zeros((math.prod(sizes[:split]), terms, terms)),
        )

    def with_prior(self, mean: Floats, precision: Floats, variance: float, freedom: float) -> Self:
        """The coefficients are about `mean`, and the noise about `variance`, worth so many rows."""
        through = np.column_stack([np.eye(len(mean)), mean])
        prior = through.T @ precision @ through
        prior[-1, -1] += freedom * variance
        return self.replace(prior=prior, prior_freedom=float(freedom))

    def replace(self, **fields: object) -> Self:
        changed = super().replace(**fields)
        for remembered in {"_posterior", "_by_group", "_indicators"} - fields.keys():
            vars(changed).pop(remembered, None)
        return changed

    @property
    def is_uncertain(self) -> bool:
        return True

    @property
    def coefficients(self) -> Floats:
        """The posterior mean in each regression, of each term but the last."""
        return self._posterior.coefficients

    @property
    def log_evidence(self) -> float:
        """The log density of all its data on its scale, given their parents."""

        def log_normaliser(products: Floats, freedom: float) -> float:
            logs = np.log(np.linalg.cholesky(products).diagonal())
            return float(math.lgamma(freedom / 2) - logs[:-1].sum() - freedom * logs[-1])

        after = map(log_normaliser, self.prior + self.products, self._posterior.freedom)
        before = len(self.products) * log_normaliser(self.prior, self.prior_freedom)
        return math.fsum(after) - before - self._rows / 2 * math.log(math.pi)

    def statistics(self, values: Any, groups: Ints, weights: Floats | None) -> Floats:
        """The cross-products of the terms, in each regression."""
        products = np.zeros(self.products.shape)
        for regression, rows, shifts in self._by_regression(groups):
            terms = np.hstack([self._indicators[shifts], values[:, rows].T])
            weighted = terms if weights is None else terms * weights[rows, None]
            products[regression] += weighted.T @ terms
        return products

    def updated(self, statistics: Floats) -> Self:
        return self.replace(products=self.products + statistics, _indicators=self._indicators)

    def student(self, parents: Floats, groups: Ints) -> tuple[Floats, Floats, Floats]:
        """The location, scale and degrees of freedom of the predictive in each row."""
        posterior, (intercepts, leverages, offsets) = self._posterior, self._by_group
        location, scale, freedom = np.empty((3, len(groups)))
        first = self._indicators.shape[1]
        for own, rows, shifts in self._by_regression(groups):
            z = parents[:, rows]
            location[rows] = intercepts[own, shifts] + posterior.coefficients[own, first:] @ z
            whitened = posterior.root[own, first:, first:] @ z + offsets[own].take(shifts, axis=1)
            leverage = leverages[own, shifts] + np.einsum("ij,ij->j", whitened, whitened)
            scale[rows] = np.sqrt(posterior.variance[own] * (1 + leverage))
            freedom[rows] = posterior.freedom[own]
        return location, scale, freedom

    def log_density(self, z: Floats, parents: Floats, groups: Ints) -> Floats:
        """After n rows, the next is unlike them all with a chance of about 1/n, in any group."""
        location, scale, _ = self.student(parents, groups)
        heights = np.array([_student_height(own) for own in self._posterior.freedom.tolist()])
        unlike = 1 / (self._rows + 2)
        own = groups // len(self._indicators) if self.split else 0
        freedom = self._posterior.freedom[own]
        usual = np.exp(-(freedom + 1) / 2 * np.log1p(((z - location) / scale) ** 2 / freedom))
        usual *= ((1 - unlike) * heights)[own] / scale
        return np.asarray(np.log(usual + unlike * _broad(z)))

    def log_outlier_density(self, z: Floats) -> Floats:
        return np.asarray(-2 * np.log(np.hypot(2, z)) - math.log(math.pi / 2 * (self._rows + 2)))

    def far_outside(self, x: Any) -> Flags:
        """Over one standard deviation beyond the range of the first data. Later data widen that."""
        sd = math.sqrt(max((self.products[:, -1, -1].sum() + 1) / (self._rows + 1), 1))
        low, high = self.scale.forward([self.scale.low, self.scale.high])
        z = self.scale.forward(x)
        fences = min(low - sd, -_NEAREST_FENCE * sd), max(high + sd, _NEAREST_FENCE * sd)
        return np.asarray((z < fences[0]) | (z > fences[1]))

    def linear_form(self) -> tuple[Floats, Floats, Floats]:
        """Normal with the predictive's mean, and about its variance at a typical row."""
        coefficients, _, variance, freedom = self._posterior
        leverage = len(self.prior) / (freedom + len(self.prior))
        variance = variance * (1 + leverage) * freedom / np.maximum(freedom - 2, 1)
        return self._forms(coefficients, np.sqrt(variance))

    def drawn_forms(self, draws: int, rng: Any) -> tuple[Floats, Floats, Floats]:
        coefficients, root, variance, freedom = self._posterior
        sd = np.sqrt(variance * freedom / rng.chisquare(freedom, (draws, len(freedom))))
        noise = np.einsum("drk,rkj->drj", rng.standard_normal((draws, *coefficients.shape)), root)
        return self._forms(coefficients + sd[..., None] * noise, sd)

    def bound(self, variable: Variable, parents: Sequence[Variable]) -> Self:
        return self._rebound(variable.name, self._discrete_among(variable.name, parents))

    def with_parent(self, parent: Variable) -> Self:
        """Its coefficients are zero, about as surely as the others are known."""
        discrete, numeric, count = self.discrete_parents, self.numeric_parents, parent.size or 1
        if parent.states:
            at, discrete = len(self.prior) - 1 - len(numeric), (*discrete, parent.name)
        else:
            at, numeric = len(self.prior) - 1, (*numeric, parent.name)
        wider = self._with_terms(np.insert(np.arange(len(self.prior)), at, [-1] * count))
        wider.prior[range(at, at + count), range(at, at + count)] = self._rows + 1
        states = (*(self.parent_states or ()), *[parent.states] * bool(parent.states))
        return wider.replace(
            parents=(*discrete, *numeric), numeric_parents=numeric, parent_states=states
        )

    def without_parent(self, parent: str, marginal: Marginal) -> Self:
        """The regression that the same data give without this parent."""
        axis = self.parents.index(parent)
        node = self._with_terms(np.delete(np.arange(len(self.prior)), self._terms_of(axis)))
        if axis < self.split:
            products = self._by_split(self.products).sum(axis).reshape(-1, *self.prior.shape)
            node = node.replace(products=products, split=self.split - 1)
        return node.replace(
            parents=tuple([name for name in self.parents if name != parent]),
            numeric_parents=tuple([name for name in self.numeric_parents if name != parent]),
            parent_states=tuple([s for at, s in enumerate(self.parent_states or ()) if at != axis]),
        )

    def _along(self, axis: int, parent: Variable, positions: list[int]) -> Self:
        states = list(self.parent_states or ())
        states[axis], own = parent.states, self._terms_of(axis)
        if axis < self.split:
            products = self._by_split(self.products).take(positions, axis)
            return self.replace(
                products=products.reshape(-1, *self.prior.shape), parent_states=tuple(states)
            )
        terms, is_new = list(range(len(self.prior))), len(positions) > len(own)
        terms[own.start : own.stop] = [own[at] for at in positions[: len(own)]] + [-1] * is_new
        node = self._with_terms(np.array(terms))
        if is_new:  # its shift is that of the state which it is like
            pair = np.ix_(*[[own[positions[-1]], own.stop]] * 2)
            node.prior[pair] += (self._rows + 1) * np.array([[1, -1], [-1, 1]])
        return node.replace(parent_states=tuple(states))

    def _repr_html_(self) -> str:
        return paragraph(self._caption()) + (self._on_its_scale()._repr_html_() or "")

    def __repr__(self) -> str:
        return self._caption() + repr(self._on_its_scale()).removeprefix("Gaussian")

    def _caption(self) -> str:
        scale = "a fitted scale" if self.scale.is_curved else "standard units"
        return f"Regression on {self._rows:,.6g} cases, in {scale}"

    def _on_its_scale(self) -> Node:
        intercept, slopes, sd = (
            a.reshape((*self.group_shape, *a.shape[1:])) for a in self.linear_form()
        )
        by_name = dict(zip(self.numeric_parents, np.moveaxis(slopes, -1, 0), strict=True))
        return Gaussian(intercept, sd, by_name, self.discrete_parents).replace(
            parent_states=self.parent_states
        )

    def _terms_of(self, axis: int) -> range:
        counts = [
            1,
            *[0] * self.split,
            *self.group_shape[self.split :],
            *[1] * len(self.numeric_parents),
        ]
        return range(sum(counts[: axis + 1]), sum(counts[: axis + 2]))

    def _with_terms(self, terms: Ints) -> Self:
        """With these of its terms, where -1 is a new one that has no cross-products."""
        chosen = np.eye(len(self.prior) + 1)[terms, :-1]
        return self.replace(
            prior=chosen @ self.prior @ chosen.T, products=chosen @ self.products @ chosen.T
        )

    def _by_split(self, products: Floats) -> Floats:
        return products.reshape(*self.group_shape[: self.split], *self.prior.shape)

    def _forms(self, coefficients: Floats, sd: Floats) -> tuple[Floats, Floats, Floats]:
        """From those of each regression, the intercept, slopes and sd of each group."""
        shifts, first = self._indicators.shape
        intercepts = coefficients[..., :first] @ self._indicators.T
        slopes = coefficients[..., first:].repeat(shifts, axis=-2)
        return intercepts.reshape(*sd.shape[:-1], -1), slopes, sd.repeat(shifts, axis=-1)

    @property
    def _rows(self) -> float:
        return float(self.products[:, 0, 0].sum())

    @cached_property
    def _indicators(self) -> Floats:
        """The first terms, for each joint state of the parents that shift the intercept."""
        sizes = self.group_shape[self.split :]
        states = np.indices(sizes).reshape(len(sizes), math.prod(sizes))
        each = [np.eye(size)[own] for size, own in zip(sizes, states, strict=True)]
        return np.hstack([np.ones((math.prod(sizes), 1)), *each])

    @cached_property
    def _posterior(self) -> _Posterior:
        lower = np.linalg.cholesky(self.prior + self.products)
        root, freedom = (
            np.linalg.inv(lower[:, :-1, :-1]),
            self.prior_freedom + self.products[:, 0, 0],
        )
        coefficients = np.einsum("rk,rkj->rj", lower[:, -1, :-1], root)
        return _Posterior(coefficients, root, lower[:, -1, -1] ** 2 / freedom, freedom)

    @cached_property
    def _by_group(self) -> tuple[Floats, Floats, Floats]:
        """The parts of the location and of the leverage that need no numeric parent."""
        posterior, first = self._posterior, self._indicators.shape[1]
        whitened = posterior.root[:, :, :first] @ self._indicators.T
        intercepts = posterior.coefficients[:, :first] @ self._indicators.T
        return intercepts, (whitened[:, :first] ** 2).sum(axis=1), whitened[:, first:]

    def _by_regression(self, groups: Ints) -> Iterator[tuple[int, Any, Ints]]:
        """Pieces of the rows: a regression, some of its rows, and their rows of `_indicators`."""
        for start in range(0, len(groups), _ROWS_AT_ONCE):
            piece = slice(start, start + _ROWS_AT_ONCE)
            if not self.split:
                yield 0, piece, groups[piece]
                continue
            regressions, shifts = np.divmod(groups[piece], len(self._indicators))
            for own in np.flatnonzero(np.bincount(regressions)).tolist():
                rows = np.flatnonzero(regressions == own)
                yield own, start + rows, shifts[rows]


def _student_height(freedom: float) -> float:
    ratio = math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2))
    return ratio / math.sqrt(freedom * math.pi)


def _broad(z: Floats) -> Floats:
    """A Cauchy density that is twice as wide as the data."""
    return np.asarray(2 / math.pi / (4 + z * z))
