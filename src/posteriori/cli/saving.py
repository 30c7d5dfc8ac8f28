"""Saves a learnt model as a command's last act, so that a run counts wholly or not at all."""

import hashlib
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import posteriori as po
from posteriori.atomic import replacing
from posteriori.errors import DataError

_LOCK_SECONDS = 30


def version_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@contextmanager
def saving(
    net: "po.Network | po.DynamicNetwork", output: Path, version: bytes | None
) -> Iterator[None]:
    """Replace `output` once the block's report is out, if it still has this `version`."""
    with _unchanged(output, version) if version else nullcontext(), replacing(output) as draft:
        with TemporaryDirectory() as folder:  # the name's ending chooses the format
            po.write(net, Path(folder, output.name))
            shutil.copyfile(Path(folder, output.name), draft)
        yield
        sys.stdout.flush()


@contextmanager
def _unchanged(path: Path, version: bytes) -> Iterator[None]:
    from filelock import SoftFileLock, Timeout

    lock = f"{path.resolve()}.lock"
    try:
        with SoftFileLock(lock, timeout=_LOCK_SECONDS):
            if version_of(path) != version:
                raise DataError(
                    f"Another run changed {path} meanwhile, so these rows were not counted. "
                    "Run the command again."
                )
            yield
    except Timeout:
        raise DataError(
            f"Another run is saving {path}, so these rows were not counted. Run the command again; "
            f"if there is no other run, first delete {lock}."
        ) from None
