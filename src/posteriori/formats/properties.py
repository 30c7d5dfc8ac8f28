"""The free-form properties of BIF, DSC and XMLBIF, of which a few are worth keeping."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from posteriori.formats.builder import position
from posteriori.formats.notes import KEY

_MEANINGS = {
    "label": "title",
    "title": "title",
    "name": "title",
    "description": "description",
    "detailed": "description",
    "comment": "description",
    "position": "position",
    KEY: "note",
}


def read_properties(texts: Iterable[str]) -> dict[str, Any]:
    """The title, description, position and note among properties of the form `name = value`."""
    found: dict[str, Any] = {}
    for text in texts:
        name, *values = re.split(r"\s*+[=:]\s*+|\s++", text.strip(), maxsplit=1)
        if values and (meaning := _MEANINGS.get(name.lower())):
            found[meaning] = values[0]
    if "position" in found:
        found["position"] = position(re.findall(r"[^\s(),]+", found["position"]))
    return found


def properties(
    title: str, description: str, place: tuple[float, float] | None, note: str
) -> Iterator[tuple[str, str]]:
    """The names and values to write."""
    point = re.sub(r"\.0\b", "", str(place or ""))  # SamIam reads only integers
    values = {"label": title, "description": description, "position": point, KEY: note}
    return ((name, value) for name, value in values.items() if value)
