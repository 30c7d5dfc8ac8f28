"""The note in which our writers keep what a format cannot spell, such as a name with spaces.

A note pairs each stand-in that was written with its original. An original comes back only while
its stand-in is still in the file, so that edits made in another program win.
"""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote

from posteriori.data.bins import Bins
from posteriori.errors import ModelError
from posteriori.variables import Variable, checked_name, checked_states

KEY = "posteriori"
"""The name of the property that holds a note."""


def note_of(written: Mapping[str, Any], original: Mapping[str, Any]) -> str:
    """The note on the fields that differ, in letters that every format allows."""
    pairs = {key: (written[key], value) for key, value in original.items() if written[key] != value}
    text = json.dumps(pairs, separators=(",", ":"))
    return quote(text, safe=",:[]", errors="strict") if pairs else ""


def restored(written: Mapping[str, Any], note: str) -> Mapping[str, Any]:
    """The fields as they were before they were written."""
    if not note:
        return written
    fields = dict(written)
    try:
        for key, (stand_in, original) in json.loads(unquote(note)).items():
            if key == "states":
                labels = dict(zip(stand_in, original, strict=True))
                fields[key] = [labels.get(label, label) for label in fields[key]]
            elif key in fields and json.dumps(fields[key]) == json.dumps(stand_in):
                if key != "position" and type(original) is not type(stand_in):
                    raise TypeError
                fields[key] = original
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        raise ModelError(f"The property {KEY!r} is damaged. Remove it.") from None
    return fields


def restored_name(name: str, note: str) -> str:
    """The name that a variable had before it was written."""
    return checked_name(restored({"name": name, "states": ()}, note)["name"])


def restored_variable(
    written: Variable, annotations: Mapping[str, Any], note: str
) -> tuple[Variable, dict[str, Any]]:
    """A variable and its annotations as they were. Edges in the file win over the note's."""
    name, states = written.name, written.states
    fields: dict[str, Any] = {"name": name, "states": states, "bins": {"states": states}}
    fields |= {"title": "", "description": "", "position": None, **annotations}
    about = dict(restored(fields, note))
    name, labels, bins = checked_name(about.pop("name")), about.pop("states"), about.pop("bins")
    if edges := states.edges if isinstance(states, Bins) else bins.get("edges"):
        labels = Bins(edges, labels, bins.get("seen"))
    return Variable(name, states and checked_states(labels)), about
