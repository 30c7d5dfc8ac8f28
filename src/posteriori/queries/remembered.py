"""Keeps what a question works out about a model, for as long as the model lives."""

from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from posteriori.compilation.compiled import CompiledModel

T = TypeVar("T")

_made: WeakKeyDictionary[CompiledModel, dict[object, Any]] = WeakKeyDictionary()


def per_model(make: Callable[[CompiledModel], T], model: CompiledModel) -> T:
    """`make(model)`, made once. It must not hold the model, which would then never be freed."""
    made = _made.setdefault(model, {})
    if make not in made:
        made[make] = make(model)
    result: T = made[make]
    return result
