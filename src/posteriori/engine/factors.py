"""A model as a product of tables, and what findings do to it."""

import math
import struct
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.engine.jit import packed

Factor = tuple[Sequence[int], Floats]
"""Variable numbers, and an array with one axis for each."""

NO_SOFT: Mapping[int, Floats] = {}  # not a read-only proxy, which could not be pickled


class Factors(NamedTuple):
    """With n variables, factor v < n is the finding factor of v, and factor n + i is table i.

    `values` holds them one after another, the finding factors as ones. The index of an entry of a
    finding factor is called a slot. Findings are entered by slot, and marginals are read by slot.

    A finding factor is usually a vector over its variable, with a slot for each state. That of a
    likelihood variable, such as a measured number, is a table over other variables instead.
    """

    sizes: Ints  # states of each variable
    scope_start: Ints
    scopes: Ints
    value_start: Ints
    values: Floats
    directed: bool  # table v is P(v given the rest of its scope), and v is its last axis

    @classmethod
    def of(
        cls,
        sizes: Sequence[int],
        tables: Sequence[Factor],
        directed: bool,
        likelihoods: Mapping[int, Sequence[int]] = MappingProxyType({}),
    ) -> "Factors":
        """Pack tables into flat arrays.

        Parameters
        ----------
        sizes
            The number of states of each variable.
        tables
            No entry is negative, and every variable with several states is in some table.
        directed
            Whether table v is the distribution of its last axis, v, given the others.
        likelihoods
            The scope of each likelihood variable's finding factor. Such a variable has one state,
            takes only soft findings, and has the joint posterior of its scope as its marginal.
            In a directed model its own table is ones, over that scope and itself.
        """
        scopes, scope_ends = list(range(len(sizes))), list(range(len(sizes) + 1))
        lengths = [0, *sizes]
        if likelihoods:
            own = [likelihoods.get(variable, [variable]) for variable in scopes]
            scopes, scope_ends = [*chain(*own)], [0, *accumulate(map(len, own))]
            lengths[1:] = [math.prod(sizes[member] for member in scope) for scope in own]
        arrays = [np.ones(sum(lengths))]
        for scope, array in tables:  # once, as a large model's tables are not in the cache
            scopes.extend(scope)
            scope_ends.append(len(scopes))
            lengths.append(array.size)
            arrays.append(array)
        values = np.concatenate(arrays, axis=None)
        values += 0.0  # mends -0.0, which is huge where kernels compare bits
        starts = packed([*accumulate(lengths)])
        return cls(packed(sizes), packed(scope_ends), packed(scopes), starts, values, directed)

    @property
    def slots(self) -> int:
        return int(self.value_start[len(self.sizes)])

    @property
    def slot_counts(self) -> Ints:
        """For each variable."""
        return self.value_start[1 : len(self.sizes) + 1] - self.value_start[: len(self.sizes)]

    @property
    def tables(self) -> int:
        return len(self.value_start) - 1 - len(self.sizes)

    def scope(self, table: int) -> Ints:
        return self.factor_scope(len(self.sizes) + table)

    def factor_scope(self, factor: int) -> Ints:
        return self.scopes[self.scope_start[factor] : self.scope_start[factor + 1]]

    def table(self, table: int, entries: Floats | None = None) -> Floats:
        """A view of one table in `values`, or in another array that is laid out alike."""
        factor = len(self.sizes) + table
        source = self.values if entries is None else entries
        flat = source[self.value_start[factor] : self.value_start[factor + 1]]
        return flat.reshape(self.sizes[self.scope(table)])

    def has_scopes_of(self, other: "Factors") -> bool:
        """Whether the two differ in their values at most."""
        return all(map(np.array_equal, self[:3], other[:3]))

    def with_ones(self, scope: Sequence[int]) -> "Factors":
        """The same product, with a last table of ones whose posterior is that joint table."""
        size = self.sizes[list(scope)].prod()
        return self._replace(
            scope_start=np.append(self.scope_start, len(self.scopes) + len(scope)),
            scopes=np.append(self.scopes, scope),
            value_start=np.append(self.value_start, len(self.values) + size),
            values=np.append(self.values, np.ones(size)),
        )


class Evidence(NamedTuple):
    """Findings by number. A variable has at most one."""

    hard: bytes = b""  # the observed slots, four bytes each, low first: the cheapest array to build
    soft: Mapping[int, Floats] = NO_SOFT  # log P(finding given each slot)

    @classmethod
    def of(cls, slots: Sequence[int], soft: Mapping[int, Floats] = NO_SOFT) -> "Evidence":
        return cls(struct.pack(f"<{len(slots)}I", *slots), soft)

    @property
    def slot_list(self) -> tuple[int, ...]:
        """For a few findings, this is quicker than `slots`."""
        return struct.unpack(f"<{len(self.hard) // 4}I", self.hard)

    @property
    def slots(self) -> Ints:
        return np.frombuffer(self.hard, dtype="<u4").astype(np.int64)


class Domain(NamedTuple):
    """The states that are still possible. A variable with one left is sliced out of every table."""

    sizes: Ints
    states: Ints  # variable v's are listed from its first slot on

    def entries(self, factors: Factors, factor: int) -> Ints:
        """Where the entries of a factor that the domain leaves lie in `factors.values`."""
        entries = np.zeros(1, np.int64)
        for variable in factors.factor_scope(factor).tolist():
            states = self.states[factors.value_start[variable] :][: self.sizes[variable]]
            entries = (entries[:, None] * factors.sizes[variable] + states).ravel()
        return entries + int(factors.value_start[factor])

    def fixing(self, factors: Factors, variables: Ints, positions: Ints) -> "Domain":
        """Each of these variables held in one state, given by its position among those left."""
        sizes, states = self.sizes.copy(), self.states.copy()
        first_slots = factors.value_start[variables]
        sizes[variables] = 1
        states[first_slots] = states[first_slots + positions]
        return Domain(sizes, states)
