"""Work that is shared among this machine's cores, or sent to an executor."""

import itertools
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_WORTH_A_THREAD = 10_000  # rows


def cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def in_parallel(share: Callable[[int, int], R], parts: int) -> list[R]:
    """Call `share(part, parts)` for each part, all at once. A share must not call this in turn."""
    others = [_pool(os.getpid()).submit(share, part, parts) for part in range(1, parts)]
    try:
        return [share(0, parts), *[other.result() for other in others]]
    finally:
        wait(others)  # they write into the caller's arrays


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process: a forked child does not inherit its parent's threads."""
    return ThreadPoolExecutor(cores(), thread_name_prefix="posteriori")


def each_in_parallel(
    function: Callable[..., R], arguments: Sequence[tuple[Any, ...]], rows: int
) -> list[R]:
    """The function of each set of arguments, on all cores if each has enough rows to work on."""
    parts = max(min(cores(), len(arguments)), 1) if rows > _WORTH_A_THREAD else 1
    shares = in_parallel(
        lambda part, parts: list(itertools.starmap(function, arguments[part::parts])), parts
    )
    return [shares[i % parts][i // parts] for i in range(len(arguments))]


def bounded_map(
    executor: Executor | None, function: Callable[[T], R], items: Iterable[T], in_flight: int
) -> Generator[R, None, None]:
    """The results in order. Unlike `executor.map`, it reads only `in_flight` items ahead."""
    if executor is None:
        yield from map(function, items)
        return
    submitted = (executor.submit(function, item) for item in items)
    pending: deque[Future[R]] = deque()
    try:
        pending.extend(itertools.islice(submitted, in_flight))
        while pending:
            yield pending[0].result()
            pending.popleft()
            pending.extend(itertools.islice(submitted, 1))
    finally:
        for future in pending:
            future.cancel()
