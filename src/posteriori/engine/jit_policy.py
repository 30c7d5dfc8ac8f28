"""When to compile kernels and prepare a model. It changes speed only: planning never reads it."""

import math
import time

from posteriori.engine import jit

PREPARE_AFTER_SECONDS = 0.25
PREPARE_AFTER_QUESTIONS = 12

_DECAY = 0.1  # so compiling needs plain work to fill over a tenth of the time
_plain_seconds = _last_charged = 0.0


def expect(tables: int = 0, drawn_states: int = 0, products_in_logs: int = 0) -> None:
    """Compile at once for a job that would take longer in plain Python than Numba takes to load."""
    if tables > 5000 or drawn_states > 200_000 or products_in_logs > 3e7:
        jit.activate()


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
        if not jit.active:
            charge(seconds)
        elif may_prepare and self._seconds > PREPARE_AFTER_SECONDS:
            self._seconds = -math.inf  # other threads go on answering meanwhile
            return True
        return False
