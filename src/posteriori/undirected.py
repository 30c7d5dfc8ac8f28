"""The front door to models without arcs: a product of factors, and one joint table."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from posteriori.arrays import Floats
from posteriori.compilation.compiled import CompiledModel
from posteriori.errors import ModelError
from posteriori.model import rows
from posteriori.model.frames import snapshot
from posteriori.model.node import checked_parents
from posteriori.model.rows import normalised, table_shape
from posteriori.printing.text import count
from posteriori.queries.derivation import Counted
from posteriori.queries.reasoner import Reasoner
from posteriori.variables import Label, Variable, checked_name, checked_states, suggestion

Cells = ArrayLike | Mapping[Any, float]
"""An array with an axis for each variable, or a mapping or frame by labels, zeros optional."""


class FactorGraph(Reasoner):
    """A distribution that is proportional to a product of non-negative factors.

    Parameters
    ----------
    variables
        The states of each variable.
    factors
        Pairs of names and cells, or a mapping from names to cells. Cells are an array with an axis
        for each name, or a mapping or frame by labels. In `graph.factors` they are arrays.

    Raises
    ------
    ModelError
        If a factor does not fit its variables, or has a negative or infinite weight.
    """

    factors: tuple[tuple[tuple[str, ...], Floats], ...]

    def __init__(
        self,
        variables: Mapping[str, Iterable[Label]],
        factors: Iterable[tuple[Sequence[str], Cells]] | Mapping[Any, Cells],
    ) -> None:
        named = _variables(variables)
        pairs = factors.items() if isinstance(factors, Mapping) else factors
        checked = tuple(_factor(named, pair, i) for i, pair in enumerate(pairs))
        numbered = {name: number for number, name in enumerate(named)}
        tables = [([numbered[name] for name in names], cells) for names, cells in checked]
        used = {name for names, _ in checked for name in names}
        tables += [([numbered[n]], np.ones(v.size)) for n, v in named.items() if n not in used]
        super().__init__(CompiledModel(list(named.values()), tables))
        vars(self).update(factors=checked)

    def __repr__(self) -> str:
        variables, factors = len(self.variables), len(self.factors)
        return f"Factor graph: {count(variables, 'variable')}, {count(factors, 'factor')}"


class Joint(Reasoner):
    """One table with the probability of every joint state of some variables.

    Parameters
    ----------
    variables
        The states of each variable.
    probabilities
        An array with an axis for each variable, or a mapping or frame by labels. Whole numbers
        are counts, and are divided by their total.

    Raises
    ------
    ModelError
        If the table does not fit the variables, or neither sums to 1 nor holds counts.
    """

    probabilities: Floats

    def __init__(self, variables: Mapping[str, Iterable[Label]], probabilities: Cells) -> None:
        named = list(_variables(variables).values())
        cells = _cells(probabilities, named, "The joint table")
        if counted := _are_counts(cells):
            cells = cells / cells.sum()
        cells = normalised(cells.ravel(), lambda _: "The joint table").reshape(cells.shape)
        factors = [(range(len(named)), cells)]
        super().__init__(CompiledModel(named, Counted(factors) if counted else factors))
        vars(self).update(probabilities=cells)

    def __repr__(self) -> str:
        return repr(self.given().joint(*self.variables))


def _variables(variables: Mapping[str, Iterable[Label]]) -> dict[str, Variable]:
    if not isinstance(variables, Mapping) or not variables:
        raise ModelError(f"Variables are a mapping from names to states, not {variables!r}.")
    return {
        checked_name(name): Variable(name, checked_states(states))
        for name, states in variables.items()
    }


def _cells(given: Cells, variables: Sequence[Variable], place: str) -> Floats:
    shape = table_shape(", ".join(variable.name for variable in variables), variables)
    array = (
        rows.numbers(given, place)
        if type(given) is np.ndarray
        else rows.cells(snapshot(given), variables, place)
    )
    if array.shape != shape:
        raise ModelError(f"{place} has shape {array.shape}, but its variables need {shape}.")
    return array


def _are_counts(cells: Floats) -> bool:
    """Rows that each hold a single 1 are rather a conditional table, given by mistake."""
    are_whole = cells.min() >= 0 and 0 < cells.sum() < np.inf and not (cells % 1).any()
    return bool(are_whole and (cells.sum(axis=-1) != 1).any())


def _factor(
    variables: Mapping[str, Variable], pair: Any, index: int
) -> tuple[tuple[str, ...], Floats]:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise ModelError(f"Factor {index} must be a pair of names and cells, not {pair!r}.")
    names = checked_parents(pair[0], "The variables of a factor")
    place = f"Factor {index}, over {list(names)},"
    for name in names:
        if name not in variables:
            raise ModelError(
                f"{place} names {name!r}, which is not a variable.{suggestion(name, variables)}"
            )
    cells = _cells(pair[1], [variables[name] for name in names], place)
    if not (cells.item(cells.argmin()) >= 0 and cells.item(cells.argmax()) < np.inf):
        wrong = cells[~((cells >= 0) & (cells < np.inf))].flat[0]
        raise ModelError(f"{place} holds {wrong}, but a weight must be finite and not negative.")
    cells.flags.writeable = False
    return names, cells
