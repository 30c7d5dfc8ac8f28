"""Checks the entries of our JSON model file, which people edit."""

from typing import Any

from posteriori.errors import ModelError
from posteriori.variables import listing, suggestion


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


def of_type(value: Any, kind: type, what: str) -> Any:
    if type(value) is not kind:
        words = {list: "a list", dict: "an object", bool: "true or false", int: "a whole number"}
        raise ModelError(f"{what} must be {words.get(kind, 'text')}, not {value!r:.60}.")
    return value
