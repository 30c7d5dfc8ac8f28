"""How much memory and work a question may take, and where its slices run."""

import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, TypeVar

from posteriori.engine import machine
from posteriori.errors import DataError, TooLarge

PATIENCE_SECONDS = 600.0
"""The default limit on work, in seconds of the cost model."""

QUIET_SECONDS = 2.0
"""A shorter run shows no progress."""

T = TypeVar("T")

_SURELY_AVAILABLE = 32 * 2**20


@dataclass(frozen=True)
class Limits:
    memory: float | None = None  # bytes; by default, half of what is available
    work: float | None = None  # products; by default, those that take `PATIENCE_SECONDS`
    executor: Executor | None = None
    track: Callable[[Iterable[Any], int | None], Iterable[Any]] | None = None  # shows progress

    def __post_init__(self) -> None:
        for name, limit in ("memory_limit", self.memory), ("work_limit", self.work):
            if limit is not None and not (isinstance(limit, Real) and float(limit) > 0):
                raise DataError(f"{name} must be a positive number, not {limit!r}.")

    @cached_property
    def are_default(self) -> bool:
        return self.memory is None and self.work is None

    def allows(self, products: float, memory: float) -> bool:
        """Whether this much is within the limits that were given explicitly."""
        return products <= (self.work or math.inf) and memory <= (self.memory or math.inf)

    def tracked(self, parts: Iterable[T], total: int | None, seconds: float) -> Iterable[T]:
        """The same parts, with progress shown if together they take long."""
        return self.track(parts, total) if self.track and seconds > QUIET_SECONDS else parts

    @contextmanager
    def busy(self, seconds: float) -> Iterator[None]:
        """Show that a job of one part is under way, if it is long."""
        yield from self.tracked([None], None, seconds)

    def memory_for(self, wanted: float) -> float:
        """The limit in bytes. A small job is not worth asking the system."""
        if self.memory is not None:
            return self.memory
        return _SURELY_AVAILABLE if wanted <= _SURELY_AVAILABLE else machine.available_memory() / 2

    def excess(self, products: float, seconds: float) -> float:
        """How many times over the limit this much work is."""
        return seconds / PATIENCE_SECONDS if self.work is None else products / self.work

    @property
    def work_text(self) -> str:
        return in_time(PATIENCE_SECONDS) if self.work is None else f"{self.work:.3g} products"

    def check_memory(self, needed: float, what: str) -> None:
        if needed > (limit := self.memory_for(needed)):
            raise TooLarge(
                f"{what} needs {in_bytes(needed)} of memory, and the limit is {in_bytes(limit)}."
            )


def in_bytes(amount: float) -> str:
    power = min(int(math.log10(max(amount, 1) * 1.0005)) // 3, 5)
    return f"{amount / 1000**power:.3g} {('bytes', 'kB', 'MB', 'GB', 'TB', 'PB')[power]}"


def in_time(seconds: float) -> str:
    units = [(3.156e7, "years"), (86400, "days"), (3600, "hours"), (60, "minutes"), (1, "s")]
    units.append((1e-3, "ms"))
    length, unit = next((pair for pair in units if seconds >= 2 * pair[0]), (1e-6, "µs"))
    return f"{float(f'{seconds / length:.2g}'):g} {unit}"
