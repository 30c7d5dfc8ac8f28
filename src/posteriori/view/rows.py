"""The rows of a node that the page can change, in the order of its printed table."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from posteriori.model.node import Node
from posteriori.model.noisy import NoisyMax, NoisyOr
from posteriori.model.tables import Table
from posteriori.variables import Label
from posteriori.view.address import Variables, spellings


def rows_of(node: Node, variables: Variables) -> Iterator[tuple[dict[str, str], list[float]]]:
    """The parents' states that name each row, and its probability for each of `columns_of`."""
    states = {parent: spellings(variables[parent]) for parent in node.parents}
    if isinstance(node, Table):
        rows = node.rows.reshape(-1, len(node.states))
        for case, row in zip(itertools.product(*states.values()), rows, strict=True):
            yield dict(zip(states, case, strict=True)), row.tolist()
    elif isinstance(node, NoisyMax):
        for parent, effects in zip(states, node.effects, strict=True):
            for state, row in zip(states[parent], effects, strict=True):
                yield {parent: state}, row[_columns(node)].tolist()
        yield {}, node.leak_row[_columns(node)].tolist()


def columns_of(node: Node) -> Sequence[Label]:
    return node.states[_columns(node)]


def row_argument(node: Node, row: list[float]) -> Any:
    """The row as `with_row` takes it."""
    return row[0] if isinstance(node, NoisyOr) and len(row) == 1 else row


def _columns(node: Node) -> slice:
    """A noisy-OR has the chance of its effect alone."""
    if isinstance(node, NoisyOr):
        return slice(0, 1) if node.descending else slice(1, 2)
    return slice(None)
