"""What the benchmarks have in common: timing, averaging and printing."""

import compileall
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import posteriori
from posteriori.printing.text import columns

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared(*parts: str) -> Path:
    """A path in the folder of public networks, data and answers that lies beside the checkout."""
    if not SHARED.is_dir():
        raise SystemExit(f"This benchmark needs the public networks and data in {SHARED}.")
    return SHARED.joinpath(*parts)


def write_bytecode() -> None:
    """As pip does on installing. Without it, each process of a checkout may parse every module."""
    compileall.compile_dir(Path(posteriori.__file__).parent, quiet=1)


def seconds(job: Callable[[], object]) -> float:
    """The time of one call."""
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def median_seconds(*jobs: Callable[[], object], budget: float = 0.5, least: int = 3) -> list[float]:
    """The median time of each job. They take turns, so that noise strikes them alike.

    Each runs at least `least` times, and on until `budget` seconds are spent in all.
    """
    end = time.perf_counter() + budget
    rounds: list[list[float]] = []
    while len(rounds) < least or time.perf_counter() < end:
        rounds.append([seconds(job) for job in jobs])
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def geometric_mean(ratios: Iterable[float]) -> float:
    return statistics.geometric_mean(ratios)


def duration(time_in_seconds: float) -> str:
    """Three digits, in the unit that suits them."""
    for unit, size in ("µs", 1e-6), ("ms", 1e-3):
        if time_in_seconds < 999.5 * size:
            return f"{time_in_seconds / size:.3g} {unit}"
    return f"{time_in_seconds:.3g} s"


def print_table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Names in the first column, and figures right-aligned in the others."""
    print(columns([heading, *rows], "<" + ">" * len(heading)), flush=True)
