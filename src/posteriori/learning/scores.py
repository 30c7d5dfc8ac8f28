"""The log marginal likelihood of a variable given its parents, and what one more or fewer adds."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import cast

import numpy as np
from numpy import uint64

from posteriori.arrays import Floats, Ints, joint_codes, weighted_counts
from posteriori.data.cases import Cases
from posteriori.engine import jit
from posteriori.engine.jit import in_place, patient
from posteriori.engine.sparse.circuit import Indices
from posteriori.learning.priors import Blueprint, CellPrior
from posteriori.model.measurement import MOST_GROUPS, Measurement

MOST_CELLS = 2**16
"""The search makes no larger table."""

_MOST_COUNTS, _LEAST_SHARE = 2**25, 1e-3
_PLAIN_CELLS = 3 * 10**7  # the counting that NumPy does while the compiler would load

ParentSet = tuple[int, ...]


class FamilyScores(ABC):
    """The score of each variable given some parents. Each is worked out once."""

    def __init__(self, blueprint: Blueprint, cases: Cases) -> None:
        self.sizes = np.array([len(variable.states) for variable in blueprint.variables])
        # Arcs that no data can orient differ by rounding, and must not be chosen by it.
        self.tie = 1e-7 + 1e-11 * float(cases.weights.sum())
        self._scores: dict[tuple[int, ParentSet], float] = {}
        self._neighbours: dict[tuple[int, ParentSet], Floats] = {}

    @abstractmethod
    def _counted(self, child: int, parents: ParentSet) -> float:
        """The score of one family."""

    @abstractmethod
    def _with_one_more(self, child: int, parents: ParentSet) -> Floats:
        """The score with each variable as one more parent."""

    def gains_of_adding(self, child: int, parents: ParentSet) -> Floats:
        return self._with_one_more(child, parents) - self.of(child, parents)

    def gains(self, child: int, parents: ParentSet) -> Floats:
        """What the score gains when each variable joins the parents or, being one, leaves them."""
        if (child, parents) not in self._neighbours:
            scores = self._with_one_more(child, parents)
            for parent, others in _each_left_out(parents):
                scores[parent] = self.of(child, others)
            scores[child] = -math.inf
            self._neighbours[child, parents] = scores
        return self._neighbours[child, parents] - self.of(child, parents)

    def of(self, child: int, parents: ParentSet) -> float:
        if (child, parents) not in self._scores:
            self._scores[child, parents] = self._met(child, parents) or self._counted(
                child, parents
            )
        return self._scores[child, parents]

    def total(self, parents: Sequence[ParentSet]) -> float:
        """The score of a whole structure."""
        return sum(map(self.of, range(len(parents)), parents))

    def _met(self, child: int, parents: ParentSet) -> float | None:
        """The score, if it was worked out beside that of a family with one parent fewer."""
        for parent, others in _each_left_out(parents):
            scores = self._neighbours.get((child, others))
            if scores is not None and scores[parent] > -math.inf:
                return float(scores[parent])
        return None


class Scores(FamilyScores):
    """Of rows in which every variable with states has one, less a `price` for each parent.

    Filled gaps echo the arcs that filled them. So, given the `unfilled` rows, each family is scored
    on the share of the rows in which it is really observed, and then scaled back to all of them.
    """

    def __init__(
        self,
        blueprint: Blueprint,
        prior: CellPrior,
        cases: Cases,
        price: float = 0,
        unfilled: Cases | None = None,
    ) -> None:
        self._blueprint, self._prior, self._cases, self._price = blueprint, prior, cases, price
        super().__init__(blueprint, cases)
        self._discrete = np.flatnonzero(self.sizes)
        self._widths = widths = self.sizes[self._discrete]
        self._first_slots = np.cumsum(widths) - widths
        slots = cases.codes[self._discrete].T + self._first_slots
        self._slots = np.ascontiguousarray(slots, np.uint32)  # of each row's states
        if 4 * len(widths) * slots.size > _PLAIN_CELLS:
            jit.activate()
        self._patterns = None  # which variables are observed, with the share of the rows
        if unfilled is not None:
            is_known = (unfilled.codes >= 0) | (self.sizes == 0)[:, None]
            own = Cases(is_known.astype(np.int32), {}, unfilled.weights).merged()
            self._patterns = own.codes.astype(float), own.weights / own.weights.sum()

    def _real_shares(self, family: ParentSet) -> Floats:
        """The share of the rows that have this family and each variable."""
        if self._patterns is None:
            return np.ones(len(self.sizes))
        known, shares = self._patterns
        real: Floats = known @ (shares * known[list(family)].prod(axis=0))
        return real.clip(_LEAST_SHARE)

    def _counted(self, child: int, parents: ParentSet) -> float:
        share = self._real_shares(parents)[child]
        return float((self._evidence(child, parents, share) - self._price * len(parents)) / share)

    def _evidence(self, child: int, parents: ParentSet, share: float) -> float:
        cases, size = self._cases._replace(weights=self._cases.weights * share), self.sizes[child]
        groups = joint_codes(cases.codes, parents, self.sizes)
        if size:
            cells = math.prod(self.sizes[list(parents)].tolist()) * size
            counts = weighted_counts(groups * size + cases.codes[child], cases.weights, cells)
            prior = self._prior.of_cell(cells)
            return float(_log_evidence(counts.reshape(-1, size, 1), prior)[0])
        variables = self._blueprint.variables
        node = self._blueprint.node(child, parents)
        node = node.bound(variables[child], [variables[parent] for parent in parents])
        learnt = node.updated(node.statistics(cases.values[child], groups, cases.weights))
        return float(cast(Measurement, learnt).model.log_evidence.sum())

    def _with_one_more(self, child: int, parents: ParentSet) -> Floats:
        scores, size = np.full(len(self.sizes), -math.inf), int(self.sizes[child])
        groups, slots = math.prod(self.sizes[list(parents)].tolist()), int(self._widths.sum())
        if not size:
            for other in self._discrete[groups * self._widths <= MOST_GROUPS].tolist():
                if other not in parents:
                    scores[other] = self._counted(child, (*parents, other))
        elif groups * size * slots <= _MOST_COUNTS:
            cells = groups * size * self._widths
            counts = self._counts((*parents, child), groups * size, slots)
            priors = self._prior.of_cell(cells.repeat(self._widths))
            shares = self._real_shares((*parents, child))[self._discrete]
            counts = counts.reshape(groups, size, slots) * shares.repeat(self._widths)
            each = np.add.reduceat(_log_evidence(counts, priors), self._first_slots)
            each = (each - self._price * (len(parents) + 1)) / shares
            scores[self._discrete] = np.where(cells <= MOST_CELLS, each, -math.inf)
        return scores

    def _counts(self, family: ParentSet, cells: int, slots: int) -> Floats:
        """How often each joint state of the family goes with each state of each variable."""
        starts = joint_codes(self._cases.codes, family, self.sizes) * slots
        counts = np.zeros(cells * slots)
        _count(starts, self._slots, self._cases.weights, counts)
        return counts


def _each_left_out(parents: ParentSet) -> list[tuple[int, ParentSet]]:
    return [(parent, parents[:at] + parents[at + 1 :]) for at, parent in enumerate(parents)]


def _log_evidence(counts: Floats, priors: Floats | float) -> Floats:
    """Of tables along the last axis. As `Dirichlet.log_evidence`, but quick enough for a search."""
    from scipy.special import gammaln

    counts = counts[counts.any(axis=(1, 2))]
    of_rows = priors * counts.shape[1]
    cells = (gammaln(counts + priors) - gammaln(priors)).sum(axis=(0, 1))
    evidence: Floats = cells - (gammaln(counts.sum(axis=1) + of_rows) - gammaln(of_rows)).sum(
        axis=0
    )
    return evidence


def _count_by_arrays(starts: Ints, slots: Indices, weights: Floats, counts: Floats) -> None:
    cells = (starts[:, None] + slots).ravel()
    counts += weighted_counts(cells, weights.repeat(slots.shape[1]), len(counts))


@patient(0.7, _count_by_arrays)
@in_place
def _count(starts: Ints, slots: Indices, weights: Floats, counts: Floats) -> None:
    for row in range(uint64(len(starts))):
        start, weight = uint64(starts[row]), weights[row]
        for variable in range(uint64(slots.shape[1])):
            counts[start + slots[row, variable]] += weight
