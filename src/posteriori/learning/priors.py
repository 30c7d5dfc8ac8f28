"""The nodes that learning starts from."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from posteriori.compilation.compiled import CompiledModel
from posteriori.engine.limits import Limits
from posteriori.errors import ModelError, TooLarge
from posteriori.model.measurement import Measurement
from posteriori.model.node import Node
from posteriori.model.regression import Regression
from posteriori.model.rows import table_shape
from posteriori.model.scale import Scale
from posteriori.model.shrunk_table import FEWEST_ROWS, ShrunkTable
from posteriori.model.tables import Table
from posteriori.variables import Variable, as_name, listing

MOST_LEARNT_CELLS = 2**24

_CELL_BYTES = 100  # counts, rows, priors and their copies


@dataclass(frozen=True)
class CellPrior:
    """A Dirichlet prior: `worth` cases in each cell or, as BDeu has it, in each whole table."""

    worth: float = 1.0
    per_table: bool = False
    shrinks: bool = True  # whether a table with enough rows fits a prior of its own instead

    @classmethod
    def chosen(
        cls, pseudo_count: float | None, equivalent_sample_size: float | None
    ) -> "CellPrior | None":
        if pseudo_count is not None and equivalent_sample_size is not None:
            raise ModelError("Give a pseudo-count or an equivalent sample size, but not both.")
        worth = equivalent_sample_size if pseudo_count is None else pseudo_count
        if worth is None:
            return None
        if not (isinstance(worth, Real) and 0 < worth < math.inf):
            raise ModelError(
                f"A prior must be worth a positive, finite number of cases, not {worth!r}. A small "
                "one, such as 1e-6, comes close to maximum likelihood."
            )
        return cls(float(worth), per_table=pseudo_count is None, shrinks=False)

    def of_cell(self, cells: Any) -> Any:
        """The pseudo-count in a table with so many cells."""
        return self.worth / cells**self.per_table


@dataclass(frozen=True)
class Blueprint:
    """All that makes a network before any data, but for its arcs."""

    variables: Sequence[Variable]
    measurements: Mapping[str, Measurement]
    prior: CellPrior
    scales: Mapping[int, Scale] = field(default_factory=dict)  # of the learnt numbers

    @classmethod
    def of(
        cls,
        variables: Sequence[Variable],
        measurements: Mapping[str, Measurement],
        prior: CellPrior,
    ) -> "Blueprint":
        """With a scale that holds the place for each number that is no measurement."""
        numbers = [n for n, v in enumerate(variables) if not (v.states or v.name in measurements)]
        return cls(
            variables, measurements, prior, dict.fromkeys(numbers, Scale(0, 1, -math.inf, math.inf))
        )

    def node(self, number: int, parents: Sequence[int]) -> Node:
        variable, own = self.variables[number], [self.variables[parent] for parent in parents]
        names = [parent.name for parent in own]
        if number in self.scales:
            return self.regression(number, parents)
        if measurement := self.measurements.get(variable.name):
            return measurement.replace(parents=tuple(names))
        shape = table_shape(variable.name, [*own, variable])
        if math.prod(shape) > MOST_LEARNT_CELLS:
            raise TooLarge(
                f"The table of {variable.name!r} would have {math.prod(shape):,} entries to learn, "
                f"and the limit is {MOST_LEARNT_CELLS:,}. Give it fewer parents."
            )
        counts = np.full(shape, self.prior.of_cell(math.prod(shape)))
        table = Table.already_checked(variable, own, counts)
        if self.prior.shrinks and math.prod(shape[:-1]) >= FEWEST_ROWS and variable.size > 1:
            return ShrunkTable.of(table, np.zeros(shape))
        return table.with_counts(counts)

    def regression(self, number: int, parents: Sequence[int], split: int = 0) -> Regression:
        discrete = [self.variables[parent] for parent in parents if parent not in self.scales]
        numeric = [self.variables[parent].name for parent in parents if parent in self.scales]
        return Regression.before_data(self.scales[number], discrete, numeric, split)

    def model(
        self, parents: Sequence[Sequence[int]], ready: Mapping[int, Node] | None = None
    ) -> CompiledModel:
        """With these arcs, and with the nodes that are `ready` in place of the usual ones."""
        sizes = [variable.size or 1 for variable in self.variables]
        cells = [sizes[n] * math.prod(sizes[p] for p in own) for n, own in enumerate(parents)]
        needed = _CELL_BYTES * sum(min(own, MOST_LEARNT_CELLS) for own in cells)
        Limits().check_memory(needed, "Learning these tables")
        nodes = {
            v.name: (ready or {}).get(n) or self.node(n, parents[n])
            for n, v in enumerate(self.variables)
        }
        return CompiledModel.of(nodes)


def measurement_nodes(given: str | Iterable[str] | Mapping[str, Any]) -> dict[str, Measurement]:
    """From names, or from a mapping of each to a conjugate model or the name of a family."""
    if not isinstance(given, Mapping):
        given = dict.fromkeys([given] if isinstance(given, str) else given, "normal")
    return {as_name(name): _measurement(name, model) for name, model in given.items()}


def _measurement(name: str, model: Any) -> Measurement:
    from posteriori.model.pooled_priors import FAMILIES, before_data

    if not isinstance(model, str):
        return Measurement(model)
    if model.lower() not in FAMILIES:
        raise ModelError(
            f"The measurement {name!r} must be {listing(list(FAMILIES), 'or')}, or a conjugate "
            f"model with a prior, not {model!r}."
        )
    return Measurement(before_data(FAMILIES[model.lower()]), pooled=True)
