"""Loops that are written once, and run as plain Python until compiling them pays.

Loading Numba takes half a second, so a one-off question never does; `jit_policy.py` says when.
Compiling takes seconds for each kernel that is not in Numba's cache, so a `patient` one stays
plain until it has lost as much. Kernels are serial and release the GIL: Numba's own threads do not
survive a fork.
"""

import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar, cast

import numpy as np

from posteriori.arrays import Ints

P = ParamSpec("P")
R = TypeVar("R")

PATIENCE = 0.4
"""Seconds of plain work after which the process is taken to be one that compiling will repay."""

active = False
"""Whether this process uses compiled kernels. Once true, it stays true."""

eager = False
"""Whether it compiles even the patient ones at their first call. That too stays true."""

_rounds = ContextVar("rounds", default=1)
_helpers: dict[Callable[..., Any], dict[str, Any]] = {}
_registered: set[Callable[..., Any]] = set()
_lock = threading.Lock()


def activate(eagerly: bool = False) -> None:
    global active, eager
    active, eager = True, eager or eagerly


def helper(
    *, inline: bool = False, reorder: bool = False
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Let kernels call a function. `reorder` lets its sums be vectorised."""

    def declare(function: Callable[P, R]) -> Callable[P, R]:
        # Full fastmath would make tests for infinity and NaN lie.
        fastmath = {"contract", "reassoc"} if reorder else {"contract"}
        _helpers[function] = {"forceinline": inline, "fastmath": fastmath, "error_model": "numpy"}
        return function

    return declare


class Kernel(Generic[P, R]):
    """A function of numbers, arrays and named tuples of them. Calling it follows `is_due`."""

    def __init__(
        self, function: Callable[P, R], allocates: bool = True, wrap: Callable[..., R] | None = None
    ) -> None:
        self._function: Any = function
        self._allocates = allocates
        self._wrap = wrap
        self._twin: Callable[..., Any] | None = None
        self._price = self._unpaid = 0.0  # seconds to compile it, and those less its plain work

    def __call__(self, *arguments: P.args, **keywords: P.kwargs) -> R:
        if self.is_due:
            return self.compiled(*arguments, **keywords)
        started, twin = time.thread_time(), self._twin
        result = twin(*arguments) if twin else self._function(*map(_unboxed, arguments))
        self.charge(time.thread_time() - started)
        return self._wrapped(result)

    @property
    def is_due(self) -> bool:
        """Whether a call runs the compiled function."""
        return active and (eager or self._unpaid <= 0 or self.is_cached)

    def charge(self, seconds: float) -> None:
        """Count plain work that the compiled function would have saved."""
        self._unpaid -= seconds * _rounds.get()

    def expect(self, seconds: float) -> None:
        """Compile without waiting if the plain work that lies ahead takes longer than that."""
        seconds *= _rounds.get() or 1
        if seconds > PATIENCE:
            activate()
        if seconds > self._price:
            self._unpaid = 0

    def compiled(self, *arguments: P.args, **keywords: P.kwargs) -> R:
        """Call the compiled function, whether or not it is due."""
        try:
            return self._wrapped(_despite_cache(self._dispatcher, *arguments))
        except SystemError as error:  # how Ctrl-C looks if it strikes while an array is returned
            cause = error.__cause__
            while isinstance(cause, SystemError):
                cause = cause.__cause__
            raise cause or error from None

    def _wrapped(self, result: Any) -> R:
        return self._wrap(*result) if self._wrap else cast(R, result)

    @cached_property
    def is_cached(self) -> bool:
        folder = self._dispatcher.stats.cache_path
        return bool(folder) and any(Path(folder).glob(f"*.{self._function.__qualname__}-*.nbi"))

    @cached_property
    def _dispatcher(self) -> Any:
        import numba

        with _lock:
            _register_helpers()
        function = self._function
        function.__qualname__ = f"{function.__name__}-{_source_stamp(function):08x}"
        compile_: Any = numba.njit
        # Planning must round just as plain Python does, so only passes in place fuse operations.
        fastmath = False if self._allocates else {"contract"}
        options = {"nogil": True, "fastmath": fastmath, "error_model": "numpy"}
        options["no_cfunc_wrapper"] = True  # nothing calls one, and it is slow to compile
        options["_nrt"] = self._allocates  # counting references costs more than a small step
        try:
            return compile_(cache=True, **options)(function)
        except RuntimeError:  # no folder for the cache is writable
            return compile_(**options)(function)

    def entry_point(self, *examples: P.args, **_: P.kwargs) -> Callable[P, R]:
        """The compiled function for arguments of exactly these types, which it does not check."""
        import numba

        types = tuple(map(numba.typeof, examples))
        return cast(Callable[P, R], _despite_cache(self._dispatcher.compile, types))


def _despite_cache(compiling: Callable[..., Any], *arguments: Any) -> Any:
    """Numba keeps a function that it has compiled, even if writing it to a full disk then fails."""
    try:
        return compiling(*arguments)
    except OSError:
        return compiling(*arguments)


def in_place(function: Callable[P, R]) -> Kernel[P, R]:
    """A kernel that allocates nothing. Neither it nor its helpers can return an array."""
    return Kernel(function, allocates=False)


def returning(kind: Callable[..., R]) -> Callable[[Callable[P, tuple[Any, ...]]], Kernel[P, R]]:
    """A kernel that returns the fields of a named tuple.

    Numba runs Python code to build a named tuple itself, and crashes if Ctrl-C strikes there.
    """
    return lambda function: Kernel(cast(Callable[P, R], function), wrap=kind)


def patient(
    seconds: float, twin: Callable[..., Any] | None = None
) -> Callable[[Kernel[P, R]], Kernel[P, R]]:
    """A kernel that takes about so long to compile. A `twin` in NumPy may do its plain work.

    A caller that may bring far more work than that in one call says so first, with `expect`.
    """

    def declare(kernel: Kernel[P, R]) -> Kernel[P, R]:
        kernel._price, kernel._unpaid, kernel._twin = seconds, seconds, twin
        return kernel

    return declare


@contextmanager
def standing_for(rounds: int) -> Iterator[None]:
    """Count plain work so many times: the first of several like rounds for all, the rest for none.

    So a kernel that the whole job will repay is compiled near its start, and any other never.
    """
    token = _rounds.set(_rounds.get() * rounds)
    try:
        yield
    finally:
        _rounds.reset(token)


def ints(count: int) -> Any:
    """Zeros: a list in plain Python, where that is quickest to index, and an array in a kernel."""
    return [0] * count


def floats(count: int) -> Any:
    return [0.0] * count


def packed(numbers: Any) -> Ints:
    """A list of integers, or the result of `ints`, as an array to return from a kernel."""
    return np.array(numbers, dtype=np.int64)


def low_bits(number: int) -> int:
    """The last 64 bits, which are all that a kernel's integers hold."""
    return number & (2**64 - 1)


def unsigned(index: int) -> int:
    """An index that a kernel need not test for being negative, which would keep it from SIMD."""
    return index


def _unboxed(argument: object) -> object:
    """Arrays as memory views, whose items are plain numbers and three times quicker to use."""
    if isinstance(argument, np.ndarray):
        return argument.data
    if isinstance(argument, tuple):
        return tuple.__new__(type(argument), map(_unboxed, argument))
    return argument


def _register_helpers() -> None:
    from numba import extending, types

    numba: Any = extending
    if not _registered:
        numba.overload(ints)(lambda count: _zeros(np.int64))
        numba.overload(floats)(lambda count: _zeros(np.float64))
        numba.overload(low_bits)(lambda number: lambda number: number)
        numba.overload(unsigned)(lambda index: lambda index: np.uint64(index))
        as_it_is, as_array = lambda numbers: numbers, lambda numbers: np.array(numbers)
        numba.overload(packed)(
            lambda numbers: as_it_is if isinstance(numbers, types.Array) else as_array
        )
        _registered.add(ints)
    for function in _helpers.keys() - _registered:
        numba.register_jitable(**_helpers[function])(function)
        _registered.add(function)


def _zeros(kind: type[np.number[Any]]) -> Callable[[Any], Any]:
    """As `np.zeros`, which takes twice as long to compile."""

    def zeros(count):  # type: ignore[no-untyped-def]  # Numba compares it with the overload's
        array = np.empty(count, kind)
        for i in range(count):
            array[i] = 0
        return array

    return zeros


def _source_stamp(function: Callable[..., Any]) -> int:
    """Goes into a kernel's name, so that Numba's cache cannot serve the code of an older source.

    It would after a change to a helper in another file, or after a write that failed half way.
    """
    known = {id(known) for known in _helpers}
    called = [value for value in function.__globals__.values() if id(value) in known]
    files = sorted({own.__code__.co_filename for own in [function, *called]})
    return zlib.crc32(b"".join(Path(file).read_bytes() for file in files))
