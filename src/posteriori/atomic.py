"""Output files that are replaced whole or not at all."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_STOPS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """An empty file to fill, which takes the place of `path` when the block ends without error.

    A run that fails or is killed leaves the old file as it was. Links are followed, and the old
    file's permissions are kept.
    """
    if Path(path).is_char_device() or Path(path).is_fifo():  # such as /dev/stdout
        yield Path(path)
        return
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{os.urandom(6).hex()}{target.suffix}")
    try:
        with _exiting_on_signals():
            temporary.touch(exist_ok=False)
            if target.is_file():
                temporary.chmod(target.stat().st_mode)
            yield temporary
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
            temporary.replace(target)
    except OSError as error:
        if error.filename == str(temporary):  # a name that means nothing to the caller
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def _exiting_on_signals() -> Iterator[None]:
    """By default these signals end Python at once, and no `finally` removes its files."""
    may_handle = threading.current_thread() is threading.main_thread()
    fatal = [n for n in _STOPS if may_handle and signal.getsignal(n) == signal.SIG_DFL]
    try:
        for number in fatal:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
