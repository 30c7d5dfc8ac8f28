"""Finds a table's columns by name."""

from functools import cached_property

from posteriori.errors import DataError, UnknownName
from posteriori.variables import listing, spelling, spelt_alike, suggestion


class Header:
    names: tuple[str, ...]
    """The columns that have a name, in the table's order."""
    title = "The table"
    other_places = ""  # a sentence on where else a column might be

    def find(self, name: str) -> str | None:
        """The table's spelling of a name, which may differ in case and spacing."""
        matches = spelt_alike(name, self._by_spelling.get(spelling(name), ()))
        if len(matches) > 1:
            raise DataError(
                f"{self.title} has {len(matches)} columns named {name!r}. Rename all but one."
            )
        return matches[0] if matches else None

    def require(self, name: str) -> str:
        """Like `find`, for a column that must be there."""
        if (found := self.find(name)) is None:
            raise UnknownName(
                f"{self.title} has no column {name!r}.{suggestion(name, self.names)} "
                f"Its columns are {listing(self.names)}.{self.other_places}"
            )
        return found

    @cached_property
    def _by_spelling(self) -> dict[str, list[str]]:
        alike: dict[str, list[str]] = {}
        for name in self.names:
            alike.setdefault(spelling(name), []).append(name)
        return alike
