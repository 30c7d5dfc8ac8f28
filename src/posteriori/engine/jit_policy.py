"""When to compile kernels and prepare a model. It changes speed only: planning never reads it."""

import math
import time

from posteriori.engine import jit
from posteriori.engine.dense.passes import backward
from posteriori.engine.planning.annealing import anneal
from posteriori.engine.planning.ordering import least_fill
from posteriori.engine.sparse.circuit_passes import run

PREPARE_AFTER_SECONDS = 0.25
PREPARE_AFTER_QUESTIONS = 12

_DECAY = 0.1  # so compiling needs plain work to fill over a tenth of the time
_plain_seconds = _last_charged = 0.0


def expect(tables: int) -> None:
    """Load Numba at once for a question that would take longer than that to plan in Python."""
    if tables > 5000:
        jit.activate(eagerly=tables > 200_000)


def has_kernels() -> bool:
    """Whether a large model can be prepared with no wait for the compiler. It loads Numba."""
    return all(kernel.is_cached for kernel in (least_fill, anneal, run, backward))


def charge(seconds: float) -> None:
    """Add up time on the plain path. It decays while idle, so interactive use never compiles."""
    global _plain_seconds, _last_charged
    now = time.perf_counter()
    pause, _last_charged = max(now - seconds - _last_charged, 0), now
    _plain_seconds = max(_plain_seconds - _DECAY * pause, 0) + seconds
    if _plain_seconds > jit.PATIENCE:
        jit.activate()


class Usage:
    """The time that questions about one model have taken."""

    _seconds, _questions = 0.0, 0

    def repays_preparing(self, seconds: float, may_prepare: bool) -> bool:
        """Count one question. True, once only, when preparing would have saved what it costs."""
        self._seconds += seconds
        self._questions += 1
        if self._questions < PREPARE_AFTER_QUESTIONS:
            return False
        run.charge(seconds)
        if not jit.active:
            charge(seconds)
        elif may_prepare and run.is_due and self._seconds > PREPARE_AFTER_SECONDS:
            self._seconds = -math.inf  # other threads go on answering meanwhile
            return True
        return False
