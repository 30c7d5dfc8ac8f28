"""A second process for slow questions, so that none of them can hold up a repaint."""

import asyncio
import multiprocessing
import os
import pickle
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.pool import Pool
from typing import Any

from posteriori.errors import TooLarge

_ABANDONED = object()

_subject: Any = None  # in the second process, what the questions are about


class Worker:
    """Calls `function(subject, *arguments)`, one call at a time, and ends any that overruns.

    A call gets `seconds`, but only `grace` more once it is cancelled. To end it costs a restart.
    """

    def __init__(self, subject: object, seconds: float, grace: float = 5) -> None:
        self._subject, self.seconds, self._grace = subject, seconds, grace
        self._turn = asyncio.Lock()
        self._pool: Pool | None = None

    async def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        """A call that is cancelled while it waits is never run."""
        await self._turn.acquire()
        outcomes = asyncio.Queue[Any]()
        try:
            outcome = await asyncio.shield(self._run(function, arguments, outcomes))
        except asyncio.CancelledError:
            asyncio.get_running_loop().call_later(self._grace, outcomes.put_nowait, _ABANDONED)
            raise
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    def close(self) -> None:
        pool, self._pool = self._pool, None
        if pool:
            pool.terminate()

    async def _run(
        self,
        function: Callable[..., Any],
        arguments: Sequence[object],
        outcomes: asyncio.Queue[Any],
    ) -> Any:
        """The result or the exception, since there may be nobody left to raise it to."""
        loop = asyncio.get_running_loop()

        def deliver(outcome: object) -> None:
            loop.call_soon_threadsafe(outcomes.put_nowait, outcome)

        try:
            self._pool = self._pool or await asyncio.to_thread(self._start)
            self._pool.apply_async(_apply, (function, arguments), {}, deliver, deliver)
            with suppress(TimeoutError):
                outcome = await asyncio.wait_for(outcomes.get(), self.seconds)
                if outcome is not _ABANDONED:
                    return outcome
            self.close()
            return TooLarge(f"This takes more than {self.seconds:g} seconds, so it was stopped.")
        finally:
            self._turn.release()

    def _start(self) -> Pool:
        return multiprocessing.get_context("spawn").Pool(1, _adopt, [pickle.dumps(self._subject)])


def _adopt(pickled: bytes) -> None:
    """The subject comes pickled so that even its imports give way to the server and browser."""
    global _subject
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which then ends this
    if hasattr(os, "nice"):
        os.nice(10)
    _subject = pickle.loads(pickled)


def _apply(function: Callable[..., Any], arguments: Sequence[object]) -> Any:
    return function(_subject, *arguments)
