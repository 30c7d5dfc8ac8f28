"""Summing out one variable after another, with every table kept small by splitting the sums.

The factors that hold a variable form its bucket. A bucket whose product would be too large is
split into clusters, each of which sums the variable out alone and sends the result on as a
message (mini-buckets: Dechter and Rish, 2003). With no split, the sum is exact.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Ints
from posteriori.engine.factors import Factors
from posteriori.engine.jit import packed
from posteriori.engine.sampling.reduction import ReducedProblem

_CLUSTERS_TRIED = 8  # for each factor, so that a hub takes linear time


class JoinGraph(NamedTuple):
    """Buckets and clusters are in the order of summing. A cluster's last axis is its variable."""

    factors: Factors  # in logs: the problem's, and then the message of each cluster
    fixed: Ints
    variables: Ints  # of each bucket
    cluster_start: Ints  # of each bucket
    input_start: Ints  # of each cluster
    inputs: Ints  # factors
    cell_start: Ints  # of each cluster

    @property
    def is_exact(self) -> bool:
        return len(self.variables) == len(self.cell_start) - 1


class _Cluster(NamedTuple):
    scope: set[int]
    inputs: list[int]


def join_graph(
    reduced: ReducedProblem, order: Sequence[int], cluster_cells: int, all_cells: float
) -> JoinGraph | None:
    """Clusters of about `cluster_cells` entries at most; None if together they pass `all_cells`."""
    logs, sizes = reduced.logs, reduced.logs.sizes.tolist()
    variables = [*reduced.barren, *order]
    position = {variable: i for i, variable in enumerate(variables)}
    buckets: dict[int, list[tuple[frozenset[int], int]]] = {variable: [] for variable in order}
    for factor, scope in reduced.scopes.items():
        buckets[min(scope, key=position.__getitem__)].append((scope, factor))

    counts, inputs, cells = [], [], [0]
    separators: list[list[int]] = []  # the scope of each message
    for variable in variables:
        if variable in buckets:
            clusters = _split(buckets[variable], sizes, cluster_cells)
        else:  # its own table sums to one, so its message goes nowhere
            family = position.keys() & logs.scope(variable).tolist()
            clusters = [_Cluster(family, [len(sizes) + variable])]
        counts.append(len(clusters))
        for cluster in clusters:
            separator = sorted(cluster.scope - {variable}, key=position.__getitem__, reverse=True)
            if separator and variable in buckets:
                message = len(logs.value_start) - 1 + len(separators)
                buckets[separator[-1]].append((frozenset(separator), message))
            inputs.append(cluster.inputs)
            separators.append(separator)
            cells.append(cells[-1] + _cells(cluster.scope, sizes))
        if cells[-1] > all_cells:
            return None
    return JoinGraph(
        _with_messages(logs, separators, sizes),
        reduced.fixed,
        packed(variables),
        _starts(counts),
        _starts([len(own) for own in inputs]),
        packed([*itertools.chain(*inputs)]),
        packed(cells),
    )


def _split(bucket: list[tuple[frozenset[int], int]], sizes: list[int], most: int) -> list[_Cluster]:
    """The widest factor first, each into the cluster that it enlarges least."""
    clusters: list[_Cluster] = []
    for scope, factor in sorted(bucket, key=lambda item: -len(item[0])):
        best, least = None, math.inf
        for cluster in clusters[-_CLUSTERS_TRIED:]:
            growth = _cells(scope - cluster.scope, sizes)
            if growth < least and (growth == 1 or growth * _cells(cluster.scope, sizes) <= most):
                best, least = cluster, growth
        if best is None:
            clusters.append(best := _Cluster(set(), []))
        best.scope.update(scope)
        best.inputs.append(factor)
    return clusters


def _cells(scope: set[int] | frozenset[int] | list[int], sizes: list[int]) -> int:
    return math.prod([sizes[variable] for variable in scope])


def _starts(lengths: Sequence[int]) -> Ints:
    return packed([0, *itertools.accumulate(lengths)])


def _with_messages(logs: Factors, scopes: list[list[int]], sizes: list[int]) -> Factors:
    scope_start = len(logs.scopes) + _starts([len(scope) for scope in scopes])
    value_start = len(logs.values) + _starts([_cells(scope, sizes) for scope in scopes])
    return logs._replace(
        scope_start=np.append(logs.scope_start[:-1], scope_start),
        scopes=np.append(logs.scopes, packed([*itertools.chain(*scopes)])),
        value_start=np.append(logs.value_start[:-1], value_start),
        values=np.append(logs.values, np.zeros(value_start[-1] - value_start[0])),
    )
