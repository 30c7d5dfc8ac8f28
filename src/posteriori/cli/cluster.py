"""The --scheduler option: run on a Dask cluster that someone has started."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, InvalidStateError
from contextlib import contextmanager, suppress
from typing import Annotated, Any

from cyclopts import Parameter

from posteriori.errors import DataError, Error, MissingExtra

CONNECT_SECONDS = 5
RESTART_SECONDS = 15
"""How long a run waits without any worker, since Dask starts dead ones again."""

Scheduler = Annotated[
    str | None,
    Parameter(help="The address of a Dask scheduler to run on, such as tcp://127.0.0.1:8786."),
]


@contextmanager
def connected(address: str | None) -> Iterator[Executor | None]:
    """The cluster's executor, or None without an address."""
    if address is None:
        yield None
        return
    with _without_logs(), _client(address) as client:
        if not _workers(client):
            raise DataError(
                f"The scheduler at {address} has no workers. Start one: dask worker {address}"
            )
        try:
            with _WatchedExecutor(client) as executor:
                yield executor
        except Exception as error:
            if isinstance(error, Error) or not (cause := _failure(client, error)):
                raise
            raise Error(
                f"The Dask scheduler at {address} {cause} during the run. Start the cluster again, "
                "or leave out --scheduler."
            ) from None


class _WatchedExecutor(Executor):
    """Its tasks fail once no worker has been seen for a while. Dask's would wait for ever."""

    def __init__(self, client: Any) -> None:
        self._client, self._executor = client, client.get_executor(pure=False)
        self._pending: set[Future[Any]] = set()
        self._ended = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = self._executor.submit(function, *args, **kwargs)
        self._pending.add(future)
        future.add_done_callback(self._pending.discard)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._ended.set()

    def _watch(self) -> None:
        last_seen = time.monotonic()
        while not self._ended.wait(RESTART_SECONDS / 10):
            if _workers(self._client):
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > RESTART_SECONDS:
                for future in self._pending.copy():
                    with suppress(InvalidStateError):  # it has just ended
                        future.set_exception(CancelledError())


def _workers(client: Any) -> int | None:
    """How many there are, or None if the scheduler does not answer."""
    with suppress(Exception):  # Dask has many kinds for a lost connection
        if client.status == "running":
            return len(client.nthreads())
    return None


def _failure(client: Any, error: Exception) -> str:
    """What befell the cluster, if that is the cause of the error."""
    from distributed import KilledWorker

    if (workers := _workers(client)) is None:
        return "closed"
    if not workers or isinstance(error, KilledWorker):
        return "lost its workers"
    return "cancelled the tasks" if isinstance(error, CancelledError) else ""


@contextmanager
def _without_logs() -> Iterator[None]:
    """Dask's threads log a traceback for each connection that breaks."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        yield
    finally:
        logging.disable(before)


def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise MissingExtra.named("dask", "--scheduler") from None
    try:
        return Client(address, timeout=CONNECT_SECONDS)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise DataError(
            f"No Dask scheduler answers at {address!r} ({error}). Give the address that "
            "`dask scheduler` printed."
        ) from None
