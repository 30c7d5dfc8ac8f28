"""An unrolled tree, ready to take new findings to every marginal in one compiled call."""

import math
from collections.abc import Mapping

import numpy as np

from posteriori.arrays import Floats
from posteriori.engine.dense.arithmetic import LOWEST
from posteriori.engine.problem import Product
from posteriori.engine.sparse.circuit_passes import MARGINALS, run
from posteriori.engine.sparse.unrolling import Sums

PRODUCT_SECONDS = 1.4e-9


class Circuit:
    """Safe to share between threads: each run borrows its own cells."""

    def __init__(self, product: Product, sums: Sums) -> None:
        factors = product.factors
        self.sums = sums
        self.seconds = sums.products * PRODUCT_SECONDS
        self._first_slots = product.first_slots.tolist()
        self._given = np.concatenate([np.ones(factors.slots), factors.values[sums.constants]])
        slots, variables, cells = factors.slots, len(factors.sizes), int(sums.runs[-1, 0])
        self._lengths = slots, len(factors.values), slots + variables  # of each kind of output
        # Checking each step costs as much as running a small one; check those all at once first.
        is_small = sums.products < 64 * len(sums.runs)
        header = variables, slots, len(self._given), cells, len(sums.runs), is_small
        # One array, because each argument of a kernel costs as much as a hundred products.
        parts = (
            header,
            product.first_slots,
            [slots],
            product.owner,
            sums.constants,
            sums.runs,
            sums.terms,
        )
        self._code = np.concatenate([np.array(part, np.uint32).ravel() for part in parts])
        self._idle = [self._new_memory()]
        self._run = run.entry_point(self._code, self._idle[0], b"", self._given, MARGINALS)

    def run(
        self, hard: bytes, soft: Mapping[int, Floats], wanted: int = MARGINALS
    ) -> tuple[float, Floats]:
        """The log weight, which is NaN if plain numbers would underflow, and what is wanted."""
        try:
            memory = self._idle.pop()
        except IndexError:
            memory = self._new_memory()
        out = np.zeros(self._lengths[wanted])
        log_scale = self._weigh(memory, soft) if soft else 0.0
        log_weight = log_scale + self._run(self._code, memory, hard, out, wanted)
        self._idle.append(memory)
        return log_weight, out

    def _weigh(self, memory: Floats, soft: Mapping[int, Floats]) -> float:
        """Enter soft findings, and return the log of the scale that was taken out of them."""
        log_scale = 0.0
        for variable, logs in soft.items():
            listed, first = logs.tolist(), self._first_slots[variable]
            top = max(listed)
            if top == -math.inf:
                return -math.inf
            if any(-math.inf < log < top + math.log(LOWEST) for log in listed):
                return math.nan
            memory[first : first + len(listed)] = [math.exp(log - top) for log in listed]
            log_scale += top
        return log_scale

    def _new_memory(self) -> Floats:
        """The cells, their derivatives, and a scale for each run."""
        memory = np.zeros(2 * int(self.sums.runs[-1, 0]) + len(self.sums.runs))
        memory[: len(self._given)] = self._given
        return memory
