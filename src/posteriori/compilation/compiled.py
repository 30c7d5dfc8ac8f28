"""The bridge between names and the engine's numbers."""

import struct
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np

from posteriori.arrays import Floats
from posteriori.engine.factors import Evidence, Factor, Factors
from posteriori.engine.solver import Solver
from posteriori.errors import DataError, UnknownName
from posteriori.model.bound import BoundNodes
from posteriori.model.findings import Findings, SoftFinding
from posteriori.model.measurement import Measured
from posteriori.variables import Label, Variable, listing, suggestion

_NO_SOFT: Mapping[int, Floats] = MappingProxyType({})


class CompiledModel:
    """Named variables, numbered in the declared order, and the product of tables over them.

    The engine may have more variables: the helpers of noisy nodes come after the named ones.
    """

    def __init__(
        self, variables: Sequence[Variable], source: BoundNodes | Sequence[Factor]
    ) -> None:
        self.variables = variables
        self.source = source
        self.numbers = {variable.name: number for number, variable in enumerate(variables)}
        # Findings met before, ready to join. 1, 1.0 and True hash alike, so keys carry a type.
        self._known: dict[tuple[Any, ...], bytes] = {}
        self._known_slot = self._known.__getitem__

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledModel, (self.variables, self.source)

    @property
    def network(self) -> BoundNodes | None:
        """The nodes, unless the model is undirected."""
        return self.source if isinstance(self.source, BoundNodes) else None

    @cached_property
    def is_uncertain(self) -> bool:
        """Whether some table has a strength, or there is a measurement."""
        nodes = self.network.nodes.values() if self.network else ()
        return any(node.is_uncertain for node in nodes)

    @cached_property
    def solver(self) -> Solver:
        if isinstance(self.source, BoundNodes):
            tables = self.source.conditionals()
            return Solver(Factors.of([rows.shape[-1] for _, rows in tables], tables, directed=True))
        return Solver(Factors.of([v.size for v in self.variables], self.source, directed=False))

    @cached_property
    def first_slots(self) -> list[int]:
        """Variable v's marginal is `marginals[first_slots[v] : first_slots[v + 1]]`."""
        slots: list[int] = self.solver.factors.value_start[: len(self.variables) + 1].tolist()
        return slots

    @property
    def printed_lines(self) -> int:
        """One for each state, and for each measurement."""
        return sum(len(variable.states) or 1 for variable in self.variables)

    def number(self, name: str) -> int:
        if isinstance(name, str) and name in self.numbers:
            return self.numbers[name]
        hint = (
            suggestion(name, self.numbers) or f" The variables are {listing(list(self.numbers))}."
        )
        raise UnknownName(f"There is no variable {name!r}.{hint}")

    def discrete(self, name: str) -> int:
        """The number of a variable that has states."""
        if not self.variables[number := self.number(name)].states:
            raise DataError(
                f"{name!r} is a measurement, but this question needs a variable with states. "
                f"Read its distribution as beliefs[{name!r}]."
            )
        return number

    def above(self, names: Iterable[str]) -> "CompiledModel":
        """The model of these variables of a network, and of their ancestors."""
        assert self.network is not None
        part = self.network.above(map(self.number, names))
        return (
            self if len(part.nodes) == len(self.variables) else CompiledModel(part.variables, part)
        )

    def encode(self, findings: Findings) -> tuple[bytes, Mapping[int, Floats]]:
        """Check the findings, and return the two fields of their `Evidence`."""
        try:
            return b"".join(map(self._known_slot, findings.items())), _NO_SOFT
        except (KeyError, TypeError):
            pass
        hard, soft = [], {}
        for name, finding in findings.items():
            slot = (
                self._known.get((name, finding, type(finding)))
                if isinstance(finding, Label)
                else None
            )
            if slot is not None:
                hard.append(slot)
                continue
            number = self.number(name)
            variable = self.variables[number]
            if isinstance(variable, Measured):
                soft[number] = variable.log_weights(finding)
            elif isinstance(finding, SoftFinding):
                with np.errstate(divide="ignore"):
                    soft[number] = np.log(finding.weights(variable))
            else:
                hard.append(self._remember(number, variable.index(finding)))
        return b"".join(hard), soft

    def evidence(self, findings: Findings) -> Evidence:
        return Evidence(*self.encode(checked_findings(findings)))

    def prepare(self) -> None:
        self.solver.warm_up()
        for number, variable in enumerate(self.variables):
            for position in range(len(variable.states)):
                self._remember(number, position)

    def _remember(self, number: int, position: int) -> bytes:
        name, label = self.variables[number].name, self.variables[number].states[position]
        slot = self._known[name, label, type(label)] = struct.pack(
            "<I", self.first_slots[number] + position
        )
        if type(label) is str:
            self._known[name, label] = slot
        return slot


def checked_findings(findings: Findings | None) -> dict[str, Any]:
    """A copy of the caller's findings. A row of a frame will do for a mapping."""
    if findings is None:
        return {}
    if not hasattr(findings, "items"):
        raise DataError(f"Findings map names to states, as in {{'rain': 'yes'}}, not {findings!r}.")
    return dict(findings.items())
