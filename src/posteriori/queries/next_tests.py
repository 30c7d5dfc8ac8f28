"""What to observe next: the variables that are expected to tell the most about the targets."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from posteriori.arrays import Floats
from posteriori.compilation.compiled import CompiledModel
from posteriori.engine.map.suppositions import supposing
from posteriori.errors import DataError
from posteriori.printing.text import MOST_ROWS, count
from posteriori.queries.names import Names, numbers_of
from posteriori.queries.ranking import Ranking

if TYPE_CHECKING:
    from posteriori.queries.beliefs import Beliefs

_ROUNDING_BITS = 1e-14  # what one pair of independent variables can seem to share


@dataclass(frozen=True)
class NextTest:
    name: str
    information: float  # bits: the sum, over the targets, of its mutual information with each
    cost: float
    score: float  # the information for each unit of cost

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True, repr=False)
class NextTests(Ranking[NextTest]):
    """The best first. `entropy` is the sum of the targets' entropies, which no test exceeds."""

    targets: tuple[str, ...]
    entropy: float

    _NOUN, _HEADING, _ALIGN = "tests", ("observe", "bits", "cost", "per cost"), "<>>>"

    def grid(self, most: int = MOST_ROWS) -> tuple[list[Sequence[object]], str]:
        rows, align = super().grid(most)
        has_costs = any(test.cost != 1 for test in self)
        return rows if has_costs else [row[:2] for row in rows], align

    def caption(self) -> str:
        about = self.targets[0] if len(self.targets) == 1 else count(len(self.targets), "target")
        return f"Expected information about {about}, out of {self.entropy:.4g} bits"

    def _cells(self, row: NextTest) -> Sequence[object]:
        return row.name, f"{row.information:#.4g}", f"{row.cost:g}", f"{row.score:#.4g}"

    def _summary(self) -> dict[str, Any]:
        return {"targets": list(self.targets), "entropy": self.entropy}


def next_tests(
    beliefs: "Beliefs", targets: Names, candidates: Names | None, costs: Mapping[str, float] | None
) -> NextTests:
    model, solver = beliefs._model, beliefs._model.solver
    aims = numbers_of(model.discrete, targets)
    if not aims:
        raise DataError("next_tests needs one or more targets.")
    if candidates is None:
        candidates = [variable.name for variable in model.variables if variable.states]
    excluded = {*aims, *solver.product.owner[beliefs._evidence.slots].tolist()}
    tests = [v for v in numbers_of(model.discrete, candidates) if v not in excluded]
    cost_of = _checked_costs(model, {} if costs is None else costs)

    posterior = beliefs._compute(np.array(aims + tests), beliefs._limits)._array
    aim_slots, test_slots = (
        _open_slots(model, posterior, aims),
        _open_slots(model, posterior, tests),
    )
    # Mutual information is symmetric, so suppose the states of whichever side has fewer.
    if _suppositions(aim_slots) < _suppositions(test_slots):
        bits = _shared_bits(beliefs, posterior, aim_slots, test_slots)[1]
    else:
        bits = _shared_bits(beliefs, posterior, test_slots, aim_slots)[0]
    bits[bits < _ROUNDING_BITS * len(aims)] = 0

    rows = []
    for number in tests:
        information, cost = bits.item(number), cost_of.get(number, 1.0)
        rows.append(NextTest(model.variables[number].name, information, cost, information / cost))
    rows.sort(key=lambda row: -float(f"{row.score:.10e}"))  # ties keep the order they came in
    chances = posterior[list(itertools.chain(*aim_slots.values()))]
    names = tuple(model.variables[number].name for number in aims)
    return NextTests(tuple(rows), names, abs(float(chances @ np.log2(chances))))


def _checked_costs(model: CompiledModel, costs: Mapping[str, float]) -> dict[int, float]:
    if not hasattr(costs, "items"):
        raise DataError(f"Costs map names to numbers, as in {{'x-ray': 40}}, not {costs!r}.")
    for name, cost in costs.items():
        if not (isinstance(cost, Real) and 1e-300 < float(cost) < math.inf):
            raise DataError(f"The cost of {name!r} must be positive and finite, not {cost!r}.")
    return {model.number(name): float(cost) for name, cost in costs.items()}


def _open_slots(
    model: CompiledModel, posterior: Floats, variables: list[int]
) -> dict[int, list[int]]:
    """The possible slots of each variable that has several, the likeliest last."""
    chances, first = posterior.tolist(), model.first_slots
    possible = {v: [s for s in range(first[v], first[v + 1]) if chances[s]] for v in variables}
    return {v: sorted(own, key=chances.__getitem__) for v, own in possible.items() if len(own) > 1}


def _suppositions(slots: Mapping[int, list[int]]) -> int:
    return sum(len(own) - 1 for own in slots.values())


def _shared_bits(
    beliefs: "Beliefs",
    posterior: Floats,
    supposed: Mapping[int, list[int]],
    watched: Mapping[int, list[int]],
) -> tuple[Floats, Floats]:
    """By variable, the bits that each of one side shares with all of the other; for both sides."""
    solver = beliefs._model.solver
    of_supposed, of_watched = np.zeros((2, len(solver.product.variables)))
    if not supposed or not watched:
        return of_supposed, of_watched
    seen = np.array(list(itertools.chain(*watched.values())))
    before, by_slot = posterior[seen], np.zeros(len(seen))
    log_before = np.log2(before)
    slots = np.array([slot for own in supposed.values() for slot in own[:-1]])
    answers = supposing(solver, beliefs._evidence, slots, np.array([*watched]), beliefs._limits)
    for variable, own in supposed.items():
        chances = posterior[own]
        after = np.empty((len(own), len(seen)))
        for row in after[:-1]:
            row[:] = next(answers)[seen]
        # The likeliest state accounts for what the others leave, so it needs no pass.
        after[-1] = (before - chances[:-1] @ after[:-1]) / chances[-1]
        bits = chances @ (after * (np.log2(np.maximum(after, 1e-300)) - log_before))
        of_supposed[variable] = bits.sum()
        by_slot += bits
    np.add.at(of_watched, solver.product.owner[seen], by_slot)
    return of_supposed, of_watched
