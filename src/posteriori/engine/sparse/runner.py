"""Takes one case through a circuit, from its findings to every marginal in one compiled call."""

import copy
import math
from collections.abc import Mapping

import numpy as np

from posteriori.arrays import Floats
from posteriori.engine.costs import CIRCUIT_PRODUCT_SECONDS
from posteriori.engine.factors import NO_SOFT
from posteriori.engine.soft_findings import to_weights
from posteriori.engine.sparse.circuit import Circuit
from posteriori.engine.sparse.circuit_passes import MARGINALS, run


class Runner:
    """Runs once `with_values` has given it values. Thread-safe: each run borrows its own cells."""

    # A copy keeps its attributes in a dictionary otherwise, which adds a sixth to a small run.
    __slots__ = (
        *("circuit", "seconds", "_first_slots", "_lengths", "_code"),
        *("_inputs", "_idle", "_run", "_to_weights"),
    )

    def __init__(self, circuit: Circuit) -> None:
        first_slots, constants, sources, terms, segments = self.circuit = circuit
        self.seconds = circuit.products * CIRCUIT_PRODUCT_SECONDS
        self._first_slots = first_slots.tolist()
        variables, slots = len(first_slots) - 1, self._first_slots[-1]
        self._lengths = slots, len(sources), slots + variables  # of each kind of output
        # Checking each step costs as much as running a small one; check those all at once first.
        is_small = circuit.products < 64 * len(segments)
        header = variables, slots, slots + len(constants), circuit.cells, len(segments), is_small
        owner = np.arange(variables).repeat(np.diff(first_slots))
        # One array, because each argument of a kernel costs as much as a hundred products.
        parts = header, first_slots, owner, constants, segments, terms
        self._code = np.concatenate([np.array(part, np.uint32).ravel() for part in parts])
        self._inputs = np.zeros(0)
        self._idle: list[Floats] = []
        self._run = run.entry_point(self._code, self._inputs, b"", self._inputs, MARGINALS)
        self._to_weights = to_weights.entry_point(self._inputs)

    def with_values(self, values: Floats) -> "Runner | None":
        """The same circuit for these values of the factors, or None if it cannot run them."""
        if (inputs := self.circuit.inputs(values)) is None:
            return None
        runner = copy.copy(self)
        runner._inputs, runner._idle = inputs, []
        return runner

    def run(
        self, hard: bytes, soft: Mapping[int, Floats], wanted: int = MARGINALS
    ) -> tuple[float, Floats]:
        """The log weight, which is NaN if plain numbers would underflow, and what is wanted."""
        try:
            memory = self._idle.pop()
        except IndexError:  # the cells, their adjoints, and a scale for each segment
            memory = np.zeros(2 * self.circuit.cells + len(self.circuit.segments))
            memory[: len(self._inputs)] = self._inputs
        out, log_weight = np.zeros(self._lengths[wanted]), 0.0
        for variable in () if soft is NO_SOFT else soft:
            cells = memory[self._first_slots[variable] : self._first_slots[variable + 1]]
            cells[:] = soft[variable]
            log_scale, is_safe = self._to_weights(cells)
            log_weight += log_scale if is_safe else math.nan
        log_weight += self._run(self._code, memory, hard, out, wanted)
        self._idle.append(memory)
        return log_weight, out
