"""The distribution of the total utility."""

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, cast

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.compilation.compiled import CompiledModel
from posteriori.decisions.diagram import Diagram, aligned
from posteriori.decisions.expectation import COPIES, Part, joints
from posteriori.decisions.stages import bearing_on
from posteriori.errors import TooLarge
from posteriori.inference.case import Case
from posteriori.inference.marginals import NumericBelief
from posteriori.model.decision import one_hot
from posteriori.model.gaussian import Gaussian
from posteriori.model.utility import Utility

if TYPE_CHECKING:
    from posteriori.distributions.univariate import Univariate

_MOST_SUMS = 2**23
_MOST_RECODED = 2**24  # entries in all the tables that turn joint states into their distinct sums
_DIGITS = 12  # sums that agree so far are one outcome


def outcomes(diagram: Diagram) -> dict[float, float]:
    """The utilities are added one by one, in a table over all their parents.

    Where many of its entries are equal, a variable for the sum so far replaces those parents.
    """
    sizes, chances, entries = list(diagram.sizes), dict(diagram.chances), 0
    sizes += [1] * (max([*diagram.likelihoods, 0]) + 1 - len(sizes))  # past every node's key
    scope, values = list[int](), np.zeros(1)
    positions: Ints = np.zeros((), int)  # of the sum in each joint state of the scope
    terms = list(diagram.utilities.values())
    for at, term in enumerate(terms):
        can_recode = entries + positions.size * len(values) <= _MOST_RECODED
        if can_recode and 2 * len(values) <= positions.size:
            entries += positions.size * len(values)
            diagram.limits.check_memory(24.0 * entries, "The distribution of the utility")
            chances[len(sizes)] = (*scope, len(sizes)), one_hot(positions, len(values))
            scope, positions = [len(sizes)], np.arange(len(values))
            sizes.append(len(values))
        so_far, scope = (scope, values[positions]), list(dict.fromkeys([*scope, *term[0]]))
        # Once it cannot be recoded, the table must hold the parents of all the later terms too.
        held = {*scope}.union(*[parents for parents, _ in ([] if can_recode else terms[at:])])
        if (cells := math.prod([sizes[variable] for variable in held])) > _MOST_SUMS:
            raise TooLarge(
                f"The utilities combine in over {_MOST_SUMS:,} ways, which are too many to list. "
                "Draw outcomes instead, with strategy.beliefs.sample(n)."
            )
        diagram.limits.check_memory(8.0 * COPIES * cells, "The distribution of the utility")
        values, positions = _distinct_sums(aligned(so_far, scope), aligned(term, scope))
    summed = diagram._replace(sizes=sizes, chances=chances)
    [joint] = joints(Part.of(summed, bearing_on(summed, scope)), [scope]) if scope else [np.ones(1)]
    p = np.bincount(positions.ravel(), joint.ravel())
    return dict(zip(values[p > 0].tolist(), (p[p > 0] / p.sum()).tolist(), strict=True))


def point_masses(chances: Mapping[float, float]) -> "Univariate":
    from posteriori.inference.predictive import distribution_of

    values, p = np.array([*chances.items()]).T
    return distribution_of(np.full(len(p), math.inf), values, np.zeros(len(p)), p, None)


def has_slopes(model: CompiledModel) -> bool:
    return any(isinstance(node, Utility) and node.slopes for node in model.nodes)


def unused_name(names: Iterable[str]) -> str:
    return max(names, key=len) + "'"


def mixture_of_sums(case: Case) -> "Univariate":
    """The belief about one more Gaussian, which adds up the utilities."""
    nodes = case.model.directed("").nodes
    terms = {
        name: Gaussian(node.values, 0, node.slopes, node.discrete_parents)
        for name, node in nodes.items()
        if isinstance(node, Utility)
    }
    total = unused_name(nodes)
    model = CompiledModel.of(nodes | terms | {total: Gaussian(0, 0, dict.fromkeys(terms, 1))})
    return cast(NumericBelief, Case(model, case.findings, case.limits)[total]).distribution


def _distinct_sums(one: Floats, other: Floats) -> tuple[Floats, Ints]:
    """The distinct sums, and which each entry makes. A sum is as precise as its larger term."""
    sums, largest = one + other, np.maximum(abs(one), abs(other)).clip(1e-290)
    scale = 10.0 ** (_DIGITS - np.ceil(np.log10(largest)))
    rounded = np.where(scale >= 1, np.round(sums * scale) / scale, sums) + 0.0
    values, positions = np.unique(rounded, return_inverse=True)
    return values, positions.reshape(sums.shape)
