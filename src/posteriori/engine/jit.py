"""Loops that are written once, and run as plain Python until compiling them pays.

Loading Numba takes about a second, and a first compilation much longer, so a one-off question
never waits for either; `jit_policy.py` says when to compile. Kernels are serial and release the
GIL: Numba's own threads do not survive a fork.
"""

import threading
import zlib
from collections.abc import Callable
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

_helpers: dict[Callable[..., Any], dict[str, Any]] = {}
_registered: set[Callable[..., Any]] = set()
_lock = threading.Lock()


def activate() -> None:
    global active
    active = True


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
    """A function of numbers, arrays and named tuples of them. Calling it follows `active`."""

    def __init__(
        self, function: Callable[P, R], allocates: bool = True, wrap: Callable[..., R] | None = None
    ) -> None:
        self._function: Any = function
        self._allocates = allocates
        self._wrap = wrap

    def __call__(self, *arguments: P.args, **keywords: P.kwargs) -> R:
        if active:
            return self.compiled(*arguments, **keywords)
        return self._wrapped(self._function(*map(_unboxed, arguments)))

    def compiled(self, *arguments: P.args, **keywords: P.kwargs) -> R:
        """Call the compiled function, whatever `active` says."""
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


def ints(count: int) -> Any:
    """Zeros: a list in plain Python, where that is quickest to index, and an array in a kernel."""
    return [0] * count


def floats(count: int) -> Any:
    return [0.0] * count


def packed(numbers: Any) -> Ints:
    """A list of integers, or the result of `ints`, as an array to return from a kernel."""
    return np.array(numbers, dtype=np.int64)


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
        numba.overload(ints)(lambda count: lambda count: np.zeros(count, np.int64))
        numba.overload(floats)(lambda count: lambda count: np.zeros(count, np.float64))
        as_it_is, as_array = lambda numbers: numbers, lambda numbers: np.array(numbers)
        numba.overload(packed)(
            lambda numbers: as_it_is if isinstance(numbers, types.Array) else as_array
        )
        _registered.add(ints)
    for function in _helpers.keys() - _registered:
        numba.register_jitable(**_helpers[function])(function)
        _registered.add(function)


def _source_stamp(function: Callable[..., Any]) -> int:
    """Goes into a kernel's name, so that Numba's cache cannot serve the code of an older source.

    It would after a change to a helper in another file, or after a write that failed half way.
    """
    known = {id(known) for known in _helpers}
    called = [value for value in function.__globals__.values() if id(value) in known]
    files = sorted({own.__code__.co_filename for own in [function, *called]})
    return zlib.crc32(b"".join(Path(file).read_bytes() for file in files))
