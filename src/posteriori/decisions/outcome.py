"""The distribution of the total utility."""

import functools
import math
from typing import TYPE_CHECKING, cast

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.compilation.compiled import CompiledModel
from posteriori.decisions.diagram import Diagram
from posteriori.decisions.expectation import Part, joints
from posteriori.decisions.stages import bearing_on
from posteriori.errors import TooLarge
from posteriori.inference.case import Case
from posteriori.inference.marginals import NumericBelief
from posteriori.model.gaussian import Gaussian
from posteriori.model.utility import Utility

if TYPE_CHECKING:
    from posteriori.distributions.univariate import Univariate

_MOST_SUMS = 2**20
_DIGITS = 12  # sums that agree so far are one outcome


def outcomes(diagram: Diagram) -> dict[float, float]:
    """Each utility becomes a variable, whose states are its distinct values.

    Where many of their combinations have the same sum, one variable for that sum replaces them.
    """
    sizes, chances, terms = list(diagram.sizes), dict(diagram.chances), dict[int, Floats]()
    sizes += [1] * (max([*diagram.likelihoods, 0]) + 1 - len(sizes))  # past every node's key
    entries = 0

    def added(scope: list[int], values: Floats, positions: Ints) -> dict[int, Floats]:
        nonlocal entries
        entries += positions.size * len(values)
        diagram.limits.check_memory(24.0 * entries, "The distribution of the utility")
        table = (positions[..., None] == np.arange(len(values))).astype(float)
        chances[len(sizes)] = (*scope, len(sizes)), table
        sizes.append(len(values))
        return {len(sizes) - 1: values}

    for scope, table in diagram.utilities.values():
        terms |= added([*scope], *_distinct([table]))
        values, positions = _distinct(list(terms.values()))
        if len(terms) > 16 or (len(terms) > 1 and 1.5 * len(values) <= positions.size):
            terms = added([*terms], values, positions)
    values, positions = _distinct(list(terms.values()))
    summed = diagram._replace(sizes=sizes, chances=chances)
    part = Part.of(summed, bearing_on(summed, [*terms]))
    [joint] = joints(part, [[*terms]]) if terms else [np.ones(1)]
    p = np.bincount(positions.ravel(), joint.ravel())
    return dict(zip(values[p > 0].tolist(), (p[p > 0] / p.sum()).tolist(), strict=True))


def point_masses(chances: dict[float, float]) -> "Univariate":
    from posteriori.inference.predictive import distribution_of

    values, p = np.array([*chances.items()]).T
    return distribution_of(np.full(len(p), math.inf), values, np.zeros(len(p)), p, None)


def has_slopes(model: CompiledModel) -> bool:
    return any(isinstance(node, Utility) and node.slopes for node in model.nodes)


def mixture_of_sums(case: Case) -> "Univariate":
    """The belief about one more Gaussian, which adds up the utilities."""
    nodes = case.model.directed("").nodes
    terms = {
        name: Gaussian(node.values, 0, node.slopes, node.discrete_parents)
        for name, node in nodes.items()
        if isinstance(node, Utility)
    }
    total = max(nodes, key=len) + " total"  # longer than any name
    model = CompiledModel.of(nodes | terms | {total: Gaussian(0, 0, dict.fromkeys(terms, 1))})
    return cast(NumericBelief, Case(model, case.findings, case.limits)[total]).distribution


def _distinct(terms: list[Floats]) -> tuple[Floats, Ints]:
    """The distinct sums of one entry from each term, and which of them each combination makes."""
    if (count := math.prod([term.size for term in terms])) > _MOST_SUMS:
        raise TooLarge(
            f"The utilities combine in over {count:,} ways, and at most {_MOST_SUMS:,} are listed. "
            "Draw outcomes instead, with strategy.beliefs.sample(n)."
        )
    sums = np.asarray(functools.reduce(np.add.outer, terms, np.zeros(())))
    # A sum is only as precise as its largest term.
    sizes = np.asarray(functools.reduce(np.maximum.outer, map(abs, terms), np.array(1e-290)))
    scale = 10.0 ** (_DIGITS - np.ceil(np.log10(sizes)))
    rounded = np.where(scale >= 1, np.round(sums * scale) / scale, sums) + 0.0
    values, positions = np.unique(rounded, return_inverse=True)
    return values, positions.reshape(sums.shape)
