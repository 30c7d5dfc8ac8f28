"""The name of a variable in an earlier step."""

import re
from numbers import Integral
from typing import Any, Self

from posteriori.errors import ModelError
from posteriori.variables import as_name, checked_name

MOST_LAG = 400

_SPELLING = re.compile(r"(.+)\[t-([1-9]\d{0,8})\]", re.DOTALL)


class Previous(str):
    """A variable in an earlier step, as a parent or as a key of `slopes`.

    It is the text "name[t-1]", which files and commands use in its place.

    Parameters
    ----------
    name
        The variable.
    lag
        How many steps earlier, from 1 to 400. Any other raises `ModelError`.
    """

    name: str
    lag: int

    def __new__(cls, name: str, lag: int = 1) -> Self:
        name, earlier = name_and_lag(checked_name(as_name(name)))
        if not (isinstance(lag, Integral) and 0 < lag <= MOST_LAG - earlier):
            raise ModelError(f"A lag is a whole number from 1 to {MOST_LAG}, not {lag!r}.")
        previous = super().__new__(cls, f"{name}[t-{lag + earlier}]")
        vars(previous).update(name=name, lag=int(lag) + earlier)
        return previous

    def __reduce__(self) -> tuple[Any, ...]:
        return Previous, (self.name, self.lag)


def name_and_lag(parent: str) -> tuple[str, int]:
    """The variable that a parent's name stands for, and how many steps earlier."""
    found = _SPELLING.fullmatch(parent)
    return (found[1], int(found[2])) if found else (parent, 0)
