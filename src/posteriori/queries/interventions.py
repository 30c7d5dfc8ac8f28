"""Setting a variable from outside, which cuts it off from its causes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from posteriori.compilation.compiled import CompiledModel
from posteriori.errors import DataError, ModelError
from posteriori.model.findings import SoftFinding
from posteriori.model.gaussian import Gaussian
from posteriori.model.linear import LinearNode
from posteriori.model.node import Node
from posteriori.model.tables import Table


def intervened(
    model: CompiledModel, actions: Mapping[str, Any], are_causal: bool
) -> dict[str, Node]:
    """The nodes, with a root in place of each variable that is set."""
    nodes = dict(model.directed("An intervention").nodes)
    if not are_causal:
        raise ModelError(
            "The arcs of this network were learnt from data, so they need not point from cause to "
            "effect, and an intervention could mislead. If you know that they do, pass causal=True."
        )
    if not hasattr(actions, "items"):
        raise DataError(f"Actions map names to states, as in {{'drug': 'yes'}}, not {actions!r}.")
    for name, action in actions.items():
        if (number := model.number(name)) in model.linear:
            nodes[name] = _held_at(model.linear[number], model.numeric[number].checked(action))
            continue
        variable = model.variables[model.discrete(name)]
        if isinstance(action, SoftFinding):
            raise DataError(
                f"{action!r} is a finding. Set {name!r} to a state, or to a distribution such as "
                f"{{{variable.states[0]!r}: 1}}."
            )
        is_distribution = isinstance(action, Mapping) or np.ndim(action) > 0
        row = action if is_distribution else np.arange(variable.size) == variable.index(action)
        nodes[name] = Table(variable.states, row, **nodes[name].annotations)
    return nodes


def _held_at(node: LinearNode, value: float) -> Node:
    """It keeps its scale, on which its children's slopes act."""
    z = float(node.scale.forward(np.array(value))) if node.scale else value
    held = Gaussian(z, 0, **node.annotations)
    return held.replace(scale=node.scale) if node.scale else held
