"""From marginals by slot to dictionaries by name and label, for a model that is read often."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from posteriori.variables import Variable

Labeller = Callable[[list[float]], dict[str, dict[Any, float]]]


def labeller(variables: Sequence[Variable]) -> Labeller:
    """A function whose body is one dictionary display, which is five times as quick as a loop.

    It is made as `dataclasses` makes methods. Its source holds only numbers, and no user's text.
    """
    keys: dict[str, object] = {}
    slots, displays = itertools.count(), []
    for number, variable in enumerate(variables):
        own = list(zip(variable.states, slots, strict=False))
        keys |= {f"name{number}": variable.name} | {f"label{slot}": label for label, slot in own}
        items = ", ".join(f"label{slot}: by_slot[{slot}]" for _, slot in own)
        displays.append(f"name{number}: {{{items}}}")
    function: Labeller = eval(f"lambda by_slot: {{{', '.join(displays)}}}", keys)
    return function
