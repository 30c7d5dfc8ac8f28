"""What to observe next: the variables that are expected to tell the most about the targets.

A test X tells I(X; T) = H(X) - E[H(X given T)] bits about the targets' joint state T. Supposing one
joint state gives that term for every test at once.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.compilation.compiled import CompiledModel, Names
from posteriori.engine.map.suppositions import supposing
from posteriori.errors import DataError, TooLarge
from posteriori.inference.case import Case
from posteriori.printing.text import MOST_ROWS, count
from posteriori.queries.ranking import Ranking

if TYPE_CHECKING:
    from posteriori.distributions.univariate import Univariate

_BINS = 1024
_LEAST_STATES, _MOST_STATES = 256, 4096  # of the targets, that are supposed
_ENTRIES_IN_ALL = 2**19  # so a small model gets more of them
_ROUNDING_BITS = 1e-13  # what independent variables can seem to share


@dataclass(frozen=True)
class NextTest:
    """A variable that could be observed, and what that is expected to tell."""

    name: str
    information: float  # bits: its mutual information with the targets' joint state
    cost: float
    score: float  # the information for each unit of cost
    error: float  # the standard error of the information, where that rests on draws

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True, repr=False)
class NextTests(Ranking[NextTest]):
    """The best first.

    Attributes
    ----------
    targets, entropy
        The targets, and the bits that are unknown about their joint state.
    draws
        How many seeded draws of that state the figures rest on. It is 0 where they are exact.
    """

    targets: tuple[str, ...]
    entropy: float
    draws: int

    _NOUN, _HEADING, _ALIGN = "tests", ("observe", "bits", "cost", "per cost"), "<>>>"

    def grid(self, most: int = MOST_ROWS) -> tuple[list[Sequence[object]], str]:
        rows, align = super().grid(most)
        has_costs = any(test.cost != 1 for test in self)
        return rows if has_costs else [row[:2] for row in rows], align

    def caption(self) -> str:
        about = self.targets[0] if len(self.targets) == 1 else count(len(self.targets), "target")
        drawn = f", from {self.draws:,} seeded draws" if self.draws else ""
        return f"Expected information about {about}, out of {self.entropy:.4g} bits{drawn}"

    def _cells(self, row: NextTest) -> Sequence[object]:
        bits = f"{row.information:#.4g}" + (f" ± {row.error:.4f}" if self.draws else "")
        return row.name, bits, f"{row.cost:g}", f"{row.score:#.4g}"

    def _summary(self) -> dict[str, Any]:
        return {"targets": list(self.targets), "entropy": self.entropy, "draws": self.draws}


def next_tests(
    case: Case, targets: Names, candidates: Names | None, costs: Mapping[str, float] | None
) -> NextTests:
    model = case.model
    if not (aims := model.each(targets, discrete=True)):
        raise DataError("next_tests needs one or more targets.")
    if candidates is None:
        tests = sorted({*range(len(model.variables))} - {*aims})
    else:
        tests = model.each(candidates)
    observed = {*model.solver.product.owner[case.evidence.slots].tolist()}
    observed |= model.numeric.keys() & set(map(model.number, case.findings))
    tests = [number for number in tests if number not in observed]
    cost_of = checked_costs(model, {} if costs is None else costs)

    read = [_read_from(case, v) for v in tests]
    before = case.slot_marginals(aims + read)
    slots, weights, draws = _joint_states(case, aims, before)
    outcomes = _Outcomes(case, tests, read, before)
    log_weights, falls, moves = [], [], []
    for logs, after in supposing(
        model.solver, case.evidence, slots, np.unique(np.array(read, int)), case.limits
    ):
        fall, move = outcomes.bits(after)
        log_weights += logs.tolist()
        falls.append(fall)
        moves.append(move)
    bits, errors = _averaged(np.vstack(falls), np.vstack(moves), weights, draws)
    bits = np.where(bits < _ROUNDING_BITS, 0, np.minimum(bits, outcomes.entropies))
    if draws:  # a state too rare to have been drawn could leave a bit unknown
        errors = np.hypot(errors, np.minimum(outcomes.entropies, 1 / draws))

    rows = []
    for number, information, error in zip(tests, bits.tolist(), errors.tolist(), strict=True):
        name, cost = model.variables[number].name, cost_of.get(number, 1.0)
        rows.append(NextTest(name, information, cost, information / cost, error))
    rows.sort(key=lambda row: -float(f"{row.score:.10e}"))  # ties keep the order they came in
    entropy = float(weights @ (case.log_evidence - np.array(log_weights))) / math.log(2)
    entropy = max(entropy, bits.max(initial=0)) if entropy > _ROUNDING_BITS else 0.0
    return NextTests(tuple(rows), tuple(model.variables[v].name for v in aims), entropy, draws)


def checked_costs(model: CompiledModel, costs: Mapping[str, float]) -> dict[int, float]:
    if not hasattr(costs, "items"):
        raise DataError(f"Costs map names to numbers, as in {{'x-ray': 40}}, not {costs!r}.")
    for name, cost in costs.items():
        if not (isinstance(cost, Real) and 1e-300 < float(cost) < math.inf):
            raise DataError(f"The cost of {name!r} must be positive and finite, not {cost!r}.")
    return {model.number(name): float(cost) for name, cost in costs.items()}


def _joint_states(case: Case, aims: list[int], before: Floats) -> tuple[Ints, Floats, int]:
    """The open targets' joint states as rows of slots, their weights, and the number of draws."""
    model, first = case.model, case.model.first_slots
    aims = [v for v in aims if np.count_nonzero(before[first[v] : first[v + 1]]) > 1]
    first_slots = np.array([first[v] for v in aims], np.int64)
    most = _ENTRIES_IN_ALL // len(model.solver.factors.values)
    most = min(max(most, _LEAST_STATES), _MOST_STATES)
    if len(aims) < 2 or math.prod(model.variables[v].size for v in aims) <= most:
        joint = case.joint_array(aims) if aims else np.ones(())
        return first_slots + np.argwhere(joint), joint[joint > 0], 0
    states, uses = np.unique(case.drawn_states(most, seed=0)[aims].T, axis=0, return_counts=True)
    return first_slots + states, uses / most, most


class _Outcomes:
    """What the tests can show, side by side: a variable's states, or narrow bins of a number."""

    def __init__(self, case: Case, tests: list[int], read: list[int], before: Floats) -> None:
        model, first = case.model, case.model.first_slots
        self._slots = [np.arange(first[v], first[v + 1]) for v in read]
        self._bins = {
            i: narrow_bins(case, v, len(self._slots[i]))
            for i, v in enumerate(tests)
            if v in model.numeric
        }
        lengths = [
            self._bins[i].shape[1] if i in self._bins else len(own)
            for i, own in enumerate(self._slots)
        ]
        self._starts = np.cumsum([0, *lengths])[:-1]
        self._log_before = _log2(chances := self._chances(before[None]))
        self.entropies = -self._by_test(chances * self._log_before)[0]

    def bits(self, after: Floats) -> tuple[Floats, Floats]:
        """For each row of marginals and each test, the fall in entropy and the divergence."""
        chances = self._chances(after)
        own = self._by_test(chances * _log2(chances))
        return self.entropies + own, own - self._by_test(chances * self._log_before)

    def _chances(self, marginals: Floats) -> Floats:
        parts = [marginals[:, own] for own in self._slots]
        for test, bins in self._bins.items():
            parts[test] = parts[test] @ bins
        return np.hstack([marginals[:, :0], *parts])

    def _by_test(self, terms: Floats) -> Floats:
        return np.add.reduceat(terms, self._starts, axis=1) if terms.size else terms


def _read_from(case: Case, test: int) -> int:
    """The variable whose marginal decides what a test shows."""
    if not case.numbers or test not in case.model.linear:
        return test
    if not case.numbers.blocks.scopes[test]:
        return next(v for v in range(len(case.model.variables)) if v not in case.model.numeric)
    for host in case.numbers.host(test):
        return host
    raise TooLarge(
        f"The number {case.model.variables[test].name!r} is a mixture of too many normals to rank "
        "as a test. Leave it out of `candidates`, or observe more of its parents."
    )


def narrow_bins(case: Case, test: int, slots: int) -> Floats:
    """P(each of many narrow bins given each slot), shape (slots, bins)."""
    from posteriori.inference.predictive import Component

    if case.numbers and test in case.model.linear:
        scope, means, sds, df = case.numbers.components(test)
        if not scope:
            return np.ones((slots, 1))
        each: Univariate = Component.unchecked(df, means, sds)
        masses = means[sds == 0]  # each gets a bin of its own
    else:
        each, masses = case.model.measured[test].predictives, np.zeros(0)
    count = max(_BINS // slots, 2)
    even = (np.arange(count)[:, None] + 0.5) / count
    edges = np.unique(each.ppf(even**2 * (3 - 2 * even)))  # closer in the tails
    edges = np.r_[edges[:: 1 + len(edges) // (_BINS + 1)], masses, np.nextafter(masses, -math.inf)]
    below = each.cdf(np.unique(edges)[:, None]).T
    return np.asarray(np.diff(below, prepend=0, append=1).clip(0))


def _log2(chances: Floats) -> Floats:
    return np.log2(np.where(chances > 0, chances, 1))


def _averaged(falls: Floats, moves: Floats, weights: Floats, draws: int) -> tuple[Floats, Floats]:
    """Each test's information and its error. Falls in entropy and divergences have the same mean.

    Falls vary less where the targets nearly settle the test, and they cannot miss a rare outcome.
    Divergences vary less where the targets hardly bear on it.
    """
    if not draws:
        return weights @ moves, np.zeros(moves.shape[1])
    both = np.stack([falls, moves])
    means = weights @ both
    errors = np.sqrt(weights @ (both - means[:, None]) ** 2 / (draws - 1))
    is_steadier = 2 * errors[1] + _ROUNDING_BITS < errors[0]
    return np.where(is_steadier, means[1], means[0]), np.where(is_steadier, errors[1], errors[0])
