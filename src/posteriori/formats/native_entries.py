"""Reads and checks the entries of a JSON model file, which people edit."""

import json
import sys
from collections import Counter
from typing import Any

from posteriori.errors import ModelError
from posteriori.formats.builder import LineError
from posteriori.variables import listing, suggestion


def entries_in(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise LineError(error.lineno, f"This is not JSON: {error.msg}.") from None
    except RecursionError:
        raise ModelError("Its lists are nested far deeper than a model's are.") from None
    except ValueError as error:
        raise ModelError(str(error)) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(entries := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ModelError(f"The entry {key!r} is given twice. Remove one.")
    return entries


def with_entries(
    item: Any, what: str, needed: tuple[str, ...], allowed: tuple[str, ...] = ()
) -> Any:
    """An object with these entries. A misspelt one must not be passed over."""
    if not isinstance(item, dict):
        raise ModelError(f"{what} must be an object with {listing(needed)}, not {item!r:.60}.")
    for key in item.keys() - needed - {*allowed}:
        raise ModelError(f"{what} takes no entry {key!r}.{suggestion(key, needed + allowed)}")
    for key in needed:
        if key not in item:
            raise ModelError(f"{what} needs the entry {key!r}.")
    return item


def number(value: Any) -> float:
    if type(value) not in (int, float) or not abs(value) <= sys.float_info.max:
        raise ModelError(f"A finite number is needed in place of {value!r:.60}.")
    return float(value)


def of_type(value: Any, kind: type, what: str) -> Any:
    if type(value) is not kind:
        words = {list: "a list", dict: "an object", bool: "true or false", int: "a whole number"}
        raise ModelError(f"{what} must be {words.get(kind, 'text')}, not {value!r:.60}.")
    return value
