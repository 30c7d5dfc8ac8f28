"""The bound node for the numbers that a reader found, which are shaped as its `Scope` says."""

import numpy as np

from posteriori.arrays import Floats
from posteriori.formats.scope import Definition, Kind
from posteriori.model.gaussian import Gaussian
from posteriori.model.node import Annotations, Node
from posteriori.model.noisy import NoisyMax
from posteriori.model.tables import Table
from posteriori.model.utility import Utility
from posteriori.variables import Variable


def chance_node(
    child: Variable,
    parents: list[Variable],
    rows: Floats,
    definition: Definition,
    annotations: Annotations,
) -> Node:
    node: Node
    if definition.noisy:
        each = iter(rows)
        causes = {p.name: {label: next(each) for label in p.states} for p in parents}
        node = NoisyMax(child.states, causes, next(each), descending=True, **annotations)
    elif (strength := definition.strength) is not None:
        if strength.size * child.size == rows.size:
            strength = strength.reshape(rows.shape[:-1])
        node = Table(child.states, rows, [p.name for p in parents], strength, **annotations)
    else:
        return Table.already_checked(child, parents, rows, **annotations)
    return node.bound(child, parents)


def numeric_node(
    child: Variable, parents: list[Variable], rows: Floats, kind: Kind, annotations: Annotations
) -> Node:
    discrete, numeric = [p for p in parents if p.states], [p for p in parents if not p.states]
    names = [parent.name for parent in discrete]
    if kind == "utility":
        return Utility(rows[..., 0], names, **annotations).bound(child, discrete)
    intercept, *slopes, sd = np.moveaxis(rows, -1, 0)
    by_name = {parent.name: slope for parent, slope in zip(numeric, slopes, strict=True)}
    return Gaussian(intercept, sd, by_name, names, **annotations).bound(child, discrete + numeric)
