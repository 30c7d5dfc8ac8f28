"""Reading and writing model files. The ending of a file's name chooses its format.

A format is a module with `parse(text)` and, if it can be written, `render(model)`, which gives
the text in pieces. Each is imported when it is first needed.
"""

import gc
import gzip
import importlib
import itertools
import os
import zlib
from collections.abc import Callable, Collection, Iterable
from contextlib import nullcontext
from functools import cache
from types import ModuleType
from typing import Any, BinaryIO

from posteriori.atomic import replacing
from posteriori.errors import ModelError
from posteriori.formats.builder import LineError
from posteriori.formats.decoding import decoded
from posteriori.formats.limits import MOST_BYTES
from posteriori.network import Network
from posteriori.variables import listing

FORMATS = {
    ".json": "native",
    ".bif": "bif",
    ".xmlbif": "xmlbif",
    ".bifxml": "xmlbif",
    ".xml": "xmlbif",
    ".net": "hugin",
    ".oobn": "hugin",
    ".xdsl": "xdsl",
    ".dne": "netica",
    ".dnet": "netica",
    ".dsc": "dsc",
    ".uai": "uai",
    ".pgmpy.json": "linear_json",
}
_READ_ONLY = (".oobn", ".dne", ".dnet", ".dsc")
_PROPRIETARY = {".neta": ("Netica", ".dne"), ".hkb": ("Hugin", ".net"), ".dsl": ("GeNIe", ".xdsl")}


def read(path: str | os.PathLike[str], *, encoding: str | None = None) -> Network:
    """Open a model file.

    Parameters
    ----------
    path
        The ending chooses the format: .json, .bif, .xmlbif, .bifxml, .xml, .net, .oobn, .xdsl,
        .dne, .dnet, .dsc or .uai. The file may be gzipped.
    encoding
        The encoding of its text, such as "cp1251". By default it is found from the file.

    Returns
    -------
    Network
        Or a `DynamicNetwork` if the model has time, or a `FactorGraph` if it is undirected.

    Raises
    ------
    ModelError
        If the file is broken, too large, or has a kind of node that is not supported. The message
        gives the line.
    OSError
        If the file cannot be opened.

    Warns
    -----
    FormatWarning
        If a NET or DNE file lacks a table or a row, which is then uniform, or marks a table as out
        of date; or if the equations of an XDSL file are cut into their intervals.
    """
    try:
        module = FORMATS[_ending(path, FORMATS, "read")]
        text = decoded(contents(path), encoding)
        if module == "bif" and text[:200].lstrip().startswith("<"):  # Weka's name for XMLBIF
            module = "xmlbif"
        return _parsed(module, text)
    except ModelError as error:
        raise about_file(path, error) from None


def write(net: Any, path: str | os.PathLike[str]) -> None:
    """Save a model. If that fails, an old file stays whole.

    Parameters
    ----------
    net
        A `Network`, a `DynamicNetwork`, a `FactorGraph` or a `Joint`.
    path
        The ending chooses the format: .json, which holds everything, or .bif, .xmlbif, .bifxml,
        .xml, .net, .xdsl, .uai or .pgmpy.json. A further .gz gzips the file. An existing file is
        replaced.

    Raises
    ------
    ModelError
        If the ending is none of these, or the format cannot hold what the probabilities depend on.
    OSError
        If the file cannot be written.

    Warns
    -----
    FormatWarning
        If the format cannot hold something else, such as the spelling of a name or a strength, or
        if numbers are cut into bins.
    """
    try:
        if isinstance(net, str | os.PathLike) or not hasattr(net, "variables"):
            raise ModelError(f"Write a model with write(net, path), not a {type(net).__name__}.")
        module = FORMATS[_ending(path, [e for e in FORMATS if e not in _READ_ONLY], "written")]
        if hasattr(net, "unroll") and module != "native":
            raise ModelError(
                "Only a .json file holds a model with time. For this format, first unroll it into "
                "an ordinary network: with net.unroll(10), or posteriori convert --steps 10."
            )
        pieces = _format(module).render(net)
        zipped = os.fspath(path).lower().endswith(".gz")
        with (
            replacing(path) as temporary,
            temporary.open("wb") as file,
            gzip.GzipFile("", "wb", 6, file, mtime=0) if zipped else nullcontext(file) as sink,
        ):
            _write_pieces(pieces, sink)
    except ModelError as error:
        raise about_file(path, error) from None


def _parsed(module: str, text: str) -> Network:
    parse: Callable[[str], Network] = _format(module).parse
    was_enabled = gc.isenabled()
    gc.disable()  # a parser makes many objects and no garbage, so collecting would double its time
    try:
        return parse(text)
    finally:
        if was_enabled:
            gc.enable()


@cache
def _format(module: str) -> ModuleType:
    return importlib.import_module(f"{__package__}.{module}")


def about_file(path: object, error: ModelError) -> ModelError:
    """The error with the file's name before it."""
    return ModelError(f"{path}{',' if isinstance(error, LineError) else ':'} {error}")


def _ending(path: str | os.PathLike[str], endings: Collection[str], verb: str) -> str:
    *_, inner, last = f".{os.fspath(path)}".lower().removesuffix(".gz").split(".")
    ending = both if (both := f".{inner}.{last}") in FORMATS else f".{last}"
    if ending in _PROPRIETARY and verb == "read":
        program, text = _PROPRIETARY[ending]
        raise ModelError(f"Only {program} opens it. Save it as {text}, and read the {text!r} file.")
    if ending not in endings:
        raise ModelError(
            f"A model is {verb} with a name that ends in {listing([*endings], 'or')}, and then "
            "'.gz' if it is gzipped."
        )
    return ending


def contents(path: str | os.PathLike[str]) -> bytes:
    """The bytes of a file, unzipped if they are gzipped, within the limit on size."""
    with open(os.fspath(path), "rb") as file:  # noqa: PTH123 (a `Path` is slow to make)
        if not file.peek(2).startswith(b"\x1f\x8b"):
            return _limited(file)
        try:
            with gzip.open(file) as source:
                return _limited(source)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ModelError(f"It cannot be unzipped: {error}.") from None


def _limited(source: BinaryIO | gzip.GzipFile) -> bytes:
    data = b""
    for size in 2**16, 2**23:  # making room for the larger would slow a small file
        data += source.read(size)
        if len(data) < size:
            return data
    source.seek(MOST_BYTES)  # unzips, but keeps nothing
    if source.read(1):
        raise ModelError(f"It holds more than {MOST_BYTES:,} bytes, which is the limit.")
    source.seek(0)
    return source.read()


def _write_pieces(pieces: Iterable[str], sink: BinaryIO | gzip.GzipFile) -> None:
    size = 0
    pieces = iter(pieces)
    while batch := list(itertools.islice(pieces, 256)):
        size += sink.write("".join(batch).encode())
        if size > MOST_BYTES:
            raise ModelError(f"It would pass {MOST_BYTES:,} bytes, so it could not be read back.")
