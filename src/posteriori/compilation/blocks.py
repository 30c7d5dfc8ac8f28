"""Which numbers must be solved together, and over which states, given what is observed.

Hidden numbers with an observed descendant join their families into a block, whose density is one
likelihood over the block's unobserved discrete parents: its scope. A family that is all observed is
a block by itself. The belief about a hidden number is a mixture over a scope too.
"""

import math
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Floats
from posteriori.compilation.compiled import CompiledModel, Scope
from posteriori.compilation.equations import LinearSystem, Members
from posteriori.engine.costs import ROTATION_SECONDS
from posteriori.engine.gaussian.rotations import Supposed
from posteriori.engine.jit import packed
from posteriori.engine.limits import Limits, in_time
from posteriori.errors import TooLarge

MOST_COMPONENTS = 2**22

_MOST_HOSTED = 2**12  # a larger mixture's weights are found only when its belief is read
_LONGEST_SCOPE = 64  # longer ones are refused anyway, so they are cut short
_PATTERNS_KEPT = 16
_SMALL = 1e6  # products that no default limit refuses


class MixtureCost(NamedTuple):
    """Of solving for some mixtures."""

    components: float = 1  # of the largest
    products: float = 0
    memory: float = 0

    @property
    def seconds(self) -> float:
        return self.products * ROTATION_SECONDS

    def plus(self, other: "MixtureCost") -> "MixtureCost":
        largest = max(self.components, other.components)
        return MixtureCost(largest, self.products + other.products, self.memory + other.memory)

    def check(self, limits: Limits) -> None:
        if self.products < _SMALL and limits.are_default:
            return
        if self.components > MOST_COMPONENTS or limits.excess(self.products, self.seconds) > 1:
            raise TooLarge(
                f"The numbers form a mixture of at least {self.components:.3g} normals, which "
                f"takes about {in_time(self.seconds)}. The limits are {MOST_COMPONENTS:,} normals "
                f"and {limits.work_text}. Observe more of their parents, or ask about fewer."
            )
        limits.check_memory(self.memory, "The mixture of normals")


class Blocks:
    """For one set of observed variables.

    Attributes
    ----------
    parts
        For each scope, the members of all the blocks that have it, but those in `predicted`.
    predicted
        For each scope, the uncertain numbers whose families are all observed.
    scopes, places
        For each hidden number, the scope of its belief, and its place among those that share it.
    """

    def __init__(self, model: CompiledModel, observed: frozenset[int]) -> None:
        system = self.system = model.derived(LinearSystem)
        self._base, self._observed = model, observed
        self._hidden = {
            v: [p for p in own if p not in observed] for v, own in system.numeric.items()
        }
        self._block_of: dict[int, list[int]] = {}
        self.scopes: dict[int, Scope] = {}
        self.predicted: dict[Scope, list[int]] = {}
        parts: dict[Scope, list[int]] = {}
        for block in self._blocks():
            scope = self._scope(parent for v in block for parent in system.discrete[v])
            is_predicted = len(block) == 1 and block[0] in system.uncertain
            parts.setdefault(scope, [])
            (self.predicted if is_predicted else parts).setdefault(scope, []).extend(block)
            self.scopes |= {v: scope for v in block if v not in observed}
        self.parts = {scope: system.members(own) for scope, own in parts.items()}

        self._sharers: dict[Scope, list[int]] = {}
        self.places: dict[int, int] = {}
        for v in system.order:
            if v not in observed and v not in self.scopes:
                above = [parent for p in self._hidden[v] for parent in self.scopes[p]]
                self.scopes[v] = self._scope([*system.discrete[v], *above])
        for v in system.nodes:
            if v not in observed:
                sharers = self._sharers.setdefault(self.scopes[v], [])
                self.places[v] = len(sharers)
                sharers.append(v)
        self._mixtures: dict[Scope, Members] = {}

    @cached_property
    def hosts(self) -> dict[Scope, int]:
        """The linear variable whose slots stand for each scope. Any one will do."""
        small = [scope for scope in self._sharers if self.count(scope) <= _MOST_HOSTED]
        solvable = [scope for scope in self.parts if self.count(scope) <= MOST_COMPONENTS]
        return dict(zip(sorted({*solvable, *small} - {()}), self.system.nodes, strict=False))

    @cached_property
    def model(self) -> CompiledModel:
        return self._base.hosting(tuple(self.hosts.items()))

    @cached_property
    def evidence_cost(self) -> MixtureCost:
        total = MixtureCost()
        for scope, members in self.parts.items():
            total = total.plus(self.cost(scope, members))
        return total

    @cached_property
    def whole_cost(self) -> MixtureCost:
        """Of the evidence and every belief."""
        total = self.evidence_cost
        for scope in self._sharers:
            total = total.plus(self.cost(scope, self.mixture(scope)))
        return total

    def cost(self, scope: Scope, members: Members) -> MixtureCost:
        count, width = float(self.count(scope)), 16 + len(scope) + 2 * len(members.asked)
        return MixtureCost(count, count * (members.products + width), 8 * count * width)

    def count(self, scope: Scope) -> int:
        return min(math.prod([self.system.sizes[variable] for variable in scope]), 10**200)

    def mixture(self, scope: Scope) -> Members:
        """What the beliefs with this scope need: their hidden ancestors, and those ones' blocks."""
        if scope not in self._mixtures:
            reached, waiting = set[int](), [*self._sharers[scope]]
            while waiting:
                if (v := waiting.pop()) not in reached:
                    reached.update(self._block_of.get(v, [v]))
                    waiting += [] if v in self._block_of else self._hidden[v]
            self._mixtures[scope] = self.system.members(reached, self._sharers[scope])
        return self._mixtures[scope]

    def is_predicted(self, v: int) -> bool:
        """Whether a hidden number is uncertain, with all its parents' numbers and nothing below."""
        return v in self.system.uncertain and not self._hidden[v] and v not in self._block_of

    def supposed(self, scope: Scope, known: Floats) -> Supposed:
        """One row of findings under each joint state of a scope, the last varying fastest."""
        sizes = [self.system.sizes[variable] for variable in scope]
        states = np.indices(sizes, np.int32).reshape(len(scope), math.prod(sizes))
        return Supposed(known, np.zeros(states.shape[1], np.int64), packed(scope), states)

    def _blocks(self) -> Iterable[list[int]]:
        found = [v for v in self.system.order if v in self._observed]
        linked: dict[int, list[int]] = {v: [] for v in found}
        for v in found:  # grows by the hidden ancestors
            for parent in self._hidden[v]:
                if parent not in linked:
                    found.append(parent)
                linked.setdefault(parent, []).append(v)
        for start in found:
            if start not in self._block_of:
                block = self._block_of[start] = [start]
                for v in block:
                    for other in (*linked[v], *self._hidden[v]):
                        if other not in self._block_of:
                            self._block_of[other] = block
                            block.append(other)
                yield block

    def _scope(self, parents: Iterable[int]) -> Scope:
        return tuple(sorted({*parents} - self._observed)[:_LONGEST_SCOPE])


class Patterns:
    """The blocks of the latest sets of observed variables. Get it as `model.derived(Patterns)`."""

    def __init__(self, model: CompiledModel) -> None:
        system = self.system = model.derived(LinearSystem)
        self.blocks = lru_cache(_PATTERNS_KEPT)(lambda observed: Blocks(model, observed))
        self.nothing_known = np.where(np.array(system.sizes) == 1, 0.0, np.nan)[:, None]
        self.plain = {model.variables[v].name: v for v in system.nodes if v not in system.fitted}
        # In a network of Gaussians alone, one block serves any findings.
        self.only: Blocks | None = None
        if len(system.nodes) == len(model.variables) and not system.fitted:
            self.only = Blocks(model, frozenset())
            self.only.parts = {(): system.members(system.order)}
