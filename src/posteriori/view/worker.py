"""A second process for slow questions, so that none of them can hold up a repaint."""

import asyncio
import multiprocessing
import os
import signal
import warnings
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from posteriori.errors import DataWarning, TooLarge


class Worker:
    """Calls `function(subject, *arguments)`, one call at a time, and ends any that overruns.

    A call gets `seconds`, but only `grace` more once it is cancelled. To end it costs a restart.
    """

    def __init__(self, subject: object, seconds: float, grace: float = 5) -> None:
        self._subject, self.seconds, self._grace = subject, seconds, grace
        self._turn = asyncio.Lock()
        self._process: BaseProcess | None = None

    async def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        """A call that is cancelled while it waits is never run."""
        await self._turn.acquire()
        loop = asyncio.get_running_loop()
        deadlines = [loop.call_later(self.seconds, self.close)]

        def finish(_: object) -> None:
            for deadline in deadlines:
                deadline.cancel()
            self._turn.release()

        running = asyncio.create_task(self._run(function, arguments))
        running.add_done_callback(finish)
        try:
            outcome = await asyncio.shield(running)
        finally:
            if not running.done():
                deadlines.append(loop.call_later(self._grace, self.close))
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            process.join()

    async def _run(self, *call: object) -> Any:
        """The result or the exception, since there may be nobody left to raise it to."""
        messages: list[object] = [call]
        if not self._process:
            self._start()
            messages.insert(0, self._subject)
        try:
            return await asyncio.to_thread(_exchange, self._pipe, messages)
        except (EOFError, OSError):
            self.close()
            return TooLarge(
                f"This takes more than {self.seconds:g} seconds or more memory than there is, so "
                "it was stopped."
            )

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        with far_end:
            process = context.Process(target=_serve, args=[far_end], daemon=True)
            process.start()
        self._process = process


def _exchange(pipe: Connection, messages: list[object]) -> Any:
    for message in messages:
        pipe.send(message)
    return pipe.recv()


def _serve(pipe: Connection) -> None:
    """The subject comes down the pipe, so that even its imports give way to server and browser."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which then ends this
    warnings.simplefilter("ignore", DataWarning)  # the server has given the same ones
    if hasattr(os, "nice"):
        os.nice(10)
    with suppress(EOFError, OSError):  # the server has gone
        subject = pipe.recv()
        while True:
            function, arguments = pipe.recv()
            try:
                outcome = function(subject, *arguments)
            except Exception as error:
                outcome = error
            pipe.send(outcome)
