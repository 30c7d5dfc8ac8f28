"""A Gaussian without one of its parents: the nearest one, given the parents that it keeps."""

import math
from collections.abc import Mapping
from typing import cast

import numpy as np

from posteriori.arrays import Floats, joint_codes
from posteriori.model.gaussian import Gaussian
from posteriori.model.graph import parents_first
from posteriori.model.node import Marginal, Node
from posteriori.variables import Variable

_LEAST_CHANCE = 1e-200  # so that a group that is impossible gets parameters too


def without_parent(nodes: Mapping[str, Node], name: str, parent: str, marginal: Marginal) -> Node:
    """In each group, the regression on the other parents, with all that is left as its noise."""
    node = cast(Gaussian, nodes[name])
    discrete = [Variable(p, nodes[p].states) for p in node.discrete_parents if p != parent]
    numeric = [p for p in node.numeric_parents if p != parent]
    above = _ancestors(nodes, name)
    switches = [p for own in above.values() for p in own.discrete_parents]
    scope = list(dict.fromkeys([*[variable.name for variable in discrete], *switches]))
    joint = marginal(scope) if scope else np.ones(())
    states, sizes = np.indices(joint.shape).reshape(joint.ndim, joint.size), np.array(joint.shape)
    weights = joint.reshape(math.prod(v.size for v in discrete), -1) + _LEAST_CHANCE
    weights /= weights.sum(axis=1, keepdims=True)

    def forms(own: Gaussian) -> list[Floats]:
        groups = joint_codes(states, [scope.index(p) for p in own.discrete_parents], sizes)
        return [
            array[groups].reshape(*weights.shape, *array.shape[1:]) for array in own.linear_form()
        ]

    # Follow the kept parents, and what their present slopes leave, back to the noises above.
    slopes = np.einsum("gs,gsp->gp", weights, forms(node)[1])
    slopes = slopes[:, [node.numeric_parents.index(p) for p in numeric]]
    effects = {own: np.zeros((*weights.shape, len(numeric) + 1)) for own in above}
    effects[name][..., -1] = 1
    for at, own in enumerate(numeric):
        effects[own][..., at], effects[own][..., -1] = 1, -slopes[:, at, None]
    means, cov = np.zeros(effects[name].shape), np.zeros((len(weights), *[len(numeric) + 1] * 2))
    for own, ancestor in above.items():
        (intercept, own_slopes, sd), effect = forms(ancestor), effects.pop(own)
        means += effect * intercept[..., None]
        cov += np.einsum("gs,gsi,gsj->gij", weights * sd**2, effect, effect)
        for at, higher in enumerate(ancestor.numeric_parents):
            effects[higher] += effect * own_slopes[..., at, None]
    mean = np.einsum("gs,gsi->gi", weights, means)
    cov += np.einsum("gs,gsi,gsj->gij", weights, means - mean[:, None], means - mean[:, None])

    units = np.sqrt(cov.diagonal(0, 1, 2)[:, :-1, None]).clip(min=1e-150)
    inverse = np.linalg.pinv(cov[:, :-1, :-1] / units / units.swapaxes(1, 2), 1e-12, hermitian=True)
    change = (inverse @ (cov[:, :-1, -1:] / units) / units)[..., 0]
    intercept = mean[:, -1] - (change * mean[:, :-1]).sum(axis=1)
    sd = np.sqrt((cov[:, -1, -1] - (change * cov[:, :-1, -1]).sum(axis=1)).clip(0))
    return node.with_parameters(
        discrete, numeric, np.column_stack([intercept, slopes + change, sd])
    )


def _ancestors(nodes: Mapping[str, Node], name: str) -> dict[str, Gaussian]:
    """The number and those above it, children first."""
    places, names, parents = {name: 0}, [name], []
    for own in names:
        higher = cast(Gaussian, nodes[own]).numeric_parents
        names += [parent for parent in higher if parent not in places]
        parents.append([places.setdefault(parent, len(places)) for parent in higher])
    return {names[at]: cast(Gaussian, nodes[names[at]]) for at in reversed(parents_first(parents))}
