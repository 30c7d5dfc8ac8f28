"""The text of a model file. Most of the formats have no way to state their encoding."""

import re

from posteriori.errors import ModelError
from posteriori.formats.builder import LineError

_DECLARED = rb"""(?i)\s*+<\?xml[^>]{1,80}encoding=["'](?!iso-8859-1\b|us-ascii)([\w-]++)"""


def decoded(data: bytes, encoding: str | None) -> str:
    """The text, with every line ended by a line feed."""
    try:
        text = data.decode(encoding or "utf-8").removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        if not encoding:
            return decoded(data, _older_encoding(data))
        line = data.count(b"\n", 0, error.start) + 1
        raise LineError(
            line, f"The text is not {encoding}. Give its encoding, or save it as UTF-8."
        ) from None
    except (LookupError, ValueError):
        raise ModelError(f"{encoding!r} is not an encoding. Try 'utf-8' or 'cp1252'.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _older_encoding(data: bytes) -> str:
    from posteriori.data.text import likely_encoding

    declared = re.match(_DECLARED, data)  # GeNIe declares Latin-1 whatever it writes
    return declared[1].decode() if declared else likely_encoding(data)
