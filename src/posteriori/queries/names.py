"""Checks the variables that a question names."""

from collections.abc import Callable, Iterable

from posteriori.compilation.compiled import CompiledModel
from posteriori.errors import ModelError
from posteriori.model.bound import BoundNodes

Names = str | Iterable[str]


def numbers_of(number: Callable[[str], int], names: Names) -> list[int]:
    """The number of each name, once. One name alone will do for a list."""
    listed = [names] if isinstance(names, str) or not isinstance(names, Iterable) else names
    return list(dict.fromkeys(map(number, listed)))


def arcs_of(model: CompiledModel, purpose: str) -> BoundNodes:
    if model.network is None:
        raise ModelError(f"{purpose} needs a Network, and this model has no arcs.")
    return model.network
