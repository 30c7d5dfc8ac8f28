"""Builds a network from the variables and tables that a reader found in a file."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.bins import Bins
from posteriori.errors import ModelError
from posteriori.formats.equations import OtherEquation
from posteriori.formats.export import warn
from posteriori.formats.limits import MOST_CELLS
from posteriori.formats.nodes import chance_node, numeric_node
from posteriori.formats.notes import KEY, restored, restored_variable
from posteriori.formats.scope import Definition, Kind, Scope
from posteriori.model.bound import BoundNodes
from posteriori.model.decision import Decision
from posteriori.model.graph import parents_first
from posteriori.model.node import Annotations, Node
from posteriori.model.rows import describe_row, normalised
from posteriori.network import Network
from posteriori.variables import Label, Variable, checked_name, checked_states, listing, suggestion

T = TypeVar("T")


class LineError(ModelError):
    """A fault at a known line of a file."""

    def __init__(self, line: int, cause: object) -> None:
        super().__init__(line, str(cause))

    def __str__(self) -> str:
        return "line {}: {}".format(*self.args)


class _Declaration(NamedTuple):
    line: int
    written: Variable
    meant: Variable  # differs where a note restores a name or labels
    annotations: Annotations
    kind: Kind


class NetworkBuilder:
    """Collects declarations and tables in any order, and keeps the line of each for errors.

    `remembers` says whether a decision in this format knows all that the earlier ones did.
    """

    def __init__(self, *, remembers: bool = True) -> None:
        self._remembers = remembers
        self.title = self.description = self.note = ""
        self._declared: dict[str, _Declaration] = {}
        self._numbers: set[str] = set()
        self._defined: dict[str, Definition] = {}
        self._scopes: dict[str, Scope] = {}
        self._unsupported: dict[str, dict[str, int]] = {}
        self._remarks: dict[str, dict[str, None]] = {}
        self._checked: dict[tuple[Label, ...], tuple[Label, ...]] = {}  # most share their states

    def declare(
        self,
        line: int,
        name: str,
        states: Sequence[Label],
        note: str = "",
        kind: Kind = "chance",
        **about: Any,
    ) -> None:
        """Add a variable. `about` may hold its title, description and position."""
        if name in self._declared:
            raise LineError(line, f"{name!r} is declared on line {self._declared[name].line} too.")
        try:
            if kind in ("utility", "gaussian"):
                states = ()
                self._numbers.add(name)
            elif not isinstance(states, Bins):
                states = tuple(states)
                states = self._checked.get(states) or checked_states(states)
                self._checked[states] = states
            written = meant = Variable(checked_name(name), states)
            if note:
                meant, about = restored_variable(written, about, note)
        except ModelError as error:
            raise LineError(line, f"{name!r} cannot be declared. {error}") from None
        annotations: Any = about and {key: value for key, value in about.items() if value}
        self._declared[name] = _Declaration(line, written, meant, annotations, kind)

    def define(self, name: str, definition: Definition) -> None:
        first = self._defined.setdefault(name, definition)
        if first is not definition:
            raise LineError(
                definition.line, f"{name!r} has a table on line {first.line} too. Remove one."
            )

    def refuse(self, line: int, name: str, feature: str) -> None:
        """Record a node that a network cannot represent. The error will list them all."""
        self._unsupported.setdefault(feature, {}).setdefault(name, line)

    def remark(self, name: str, message: str) -> None:
        """Record a warning about a variable. All that share the message take the place of "{}"."""
        self._remarks.setdefault(message, {})[name] = None

    def network(self, *, tables_optional: bool = False) -> Network:
        """The network. If `tables_optional`, a variable that was not defined is a uniform root."""
        self._check_complete(tables_optional)
        self._scopes = self._each(self._scope, self._defined)
        self._check_size()
        heading = self._heading()
        order = heading.pop("order")
        rows = self._each(self._rows, order)
        self._check_supported()  # equations are known only now
        rows |= self._normalised(rows)
        built = self._each(partial(self._node, rows), order)
        nodes = {self._declared[name].meant.name: node for name, node in built.items()}
        if len(nodes) < len(order):
            raise LineError(1, f"The property {KEY!r} gives two variables one name. Remove it.")
        try:
            net = Network(self._bound(nodes, order), **heading)
        except ModelError as error:  # only a cycle is left to find, and its message has the names
            cycle = [
                name for name in order if f" {self._declared[name].meant.name!r} →" in str(error)
            ]
            raise LineError(max([self._defined[n].line for n in cycle], default=1), error) from None
        for message, names in self._remarks.items():
            warn(message.format(listing(list(names))))
        return net

    def _bound(self, nodes: dict[str, Node], order: list[str]) -> Any:
        """Chance nodes are bound as they are made, so the network need not bind them again."""
        numbers: dict[str, int] = {}
        variables: list[Variable] = []
        for name in order:
            _, _, variable, _, kind = self._declared[name]
            if kind != "chance":
                return nodes
            numbers[name] = len(variables)
            variables.append(variable)
        parents = [tuple(map(numbers.__getitem__, self._defined[name].parents)) for name in order]
        parents_first(parents, list(nodes))  # refuses a cycle
        return BoundNodes(nodes, variables, parents)

    def _rows(self, name: str) -> Floats:
        scope = self._scopes[name]
        if scope.kind == "decision":  # a stored policy is a result, and no part of the model
            return np.empty(0)
        if fill := self._defined[name].fill:
            try:
                return fill(scope)
            except OtherEquation:
                self.refuse(self._defined[name].line, name, "equation node")
                return np.empty(0)
        if scope.kind == "gaussian":
            raise ModelError(f"{name!r} has no distribution. Give it one.")
        if scope.kind == "utility":
            self.remark(name, "The file has no values for the utility {}, so they are taken as 0.")
            return np.zeros(scope.shape)
        self.remark(
            name, "The file has no table for {}, so all states are taken as equally likely."
        )
        return scope.uniform()

    def _each(self, step: Callable[[str], T], names: Iterable[str]) -> dict[str, T]:
        """The result of a step for each variable. A fault gets the line of its table."""
        results = {}
        for name in names:
            try:
                results[name] = step(name)
            except LineError:
                raise
            except ModelError as error:
                raise LineError(self._defined[name].line, error) from None
        return results

    def _heading(self) -> dict[str, Any]:
        """The keywords of the network, and the order of its variables."""
        names = list(self._declared)
        written = {"title": self.title, "description": self.description, "learnt_arcs": False}
        try:
            heading = dict(restored({**written, "order": names}, self.note))
        except ModelError as error:
            raise LineError(1, error) from None
        order = heading["order"]
        if order is not names and sorted(map(repr, order)) != sorted(map(repr, names)):
            raise LineError(1, f"The property {KEY!r} lists other variables. Remove it.")
        return heading

    def _check_supported(self) -> None:
        if self._unsupported:
            line = min(min(lines.values()) for lines in self._unsupported.values())
            found = [
                f"{feature}{'s' * (len(names) > 1)} {listing(list(names))}"
                for feature, names in self._unsupported.items()
            ]
            raise LineError(
                line,
                f"Not supported: {'; '.join(found)}. Tables, decisions, utilities and continuous "
                "nodes that are linear Gaussians can be read. Remove the others, or turn them into "
                "such nodes.",
            )

    def _check_complete(self, tables_optional: bool) -> None:
        self._check_supported()
        if not self._declared:
            raise LineError(1, "The file declares no variable.")
        for name, declaration in self._declared.items():
            if name in self._defined:
                continue
            self._defined[name] = Definition(declaration.line, ())
            if tables_optional:
                self.remark(name, "The file says nothing of the parents of {}. Is it cut short?")
            elif declaration.kind != "decision":
                raise LineError(declaration.line, f"{name!r} has no table. Give it one.")

    def _check_size(self) -> None:
        """Of all tables together, before any is read."""
        cells = 0
        for name, definition in self._defined.items():
            # A noisy node becomes a chain of tables, each over two effects and one cause.
            shape = self._scopes[name].shape
            cells += sum(shape) * shape[-1] ** 2 if definition.noisy else math.prod(shape)
            if cells > MOST_CELLS:
                raise LineError(
                    definition.line, f"With {name!r}, the tables pass {MOST_CELLS:,} entries."
                )

    def _scope(self, name: str) -> Scope:
        definition = self._defined[name]
        members, declared = [], self._declared
        for member in *definition.parents, name:
            if member not in declared:
                hint = suggestion(member, declared)
                raise ModelError(f"{member!r} is not declared as a variable.{hint}")
            members.append(declared[member].written)
        if len(set(definition.parents)) < len(definition.parents):
            raise ModelError(f"{name!r} lists a parent twice in {listing(definition.parents)}.")
        kind = self._declared[name].kind
        for parent in filter(self._numbers.__contains__, definition.parents):
            if self._declared[parent].kind == "utility" or kind in ("chance", "utility"):
                raise ModelError(f"{name!r} cannot have the parent {parent!r}, which is a number.")
        return Scope.of(members, kind, noisy=definition.noisy)

    def _normalised(self, rows: dict[str, Floats]) -> dict[str, Floats]:
        """Those that are tables of probabilities."""
        tables = {
            name: own
            for name, own in rows.items()
            if self._scopes[name].kind == "chance" and not self._defined[name].noisy
        }

        def alone(name: str) -> Floats:
            return normalised(tables[name], partial(describe_row, name, self._scopes[name].parents))

        try:
            return _normalised_together(tables)
        except ModelError:
            return self._each(alone, tables)  # finds the row, and its line

    def _node(self, rows: dict[str, Floats], name: str) -> Node:
        _, _, child, annotations, kind = self._declared[name]
        definition = self._defined[name]
        parents = [self._declared[parent].meant for parent in definition.parents]
        if kind == "chance":
            return chance_node(child, parents, rows[name], definition, annotations)
        if kind == "decision":
            seen = [parent.name for parent in parents]
            return Decision(child.states, seen, remembers=self._remembers, **annotations)
        return numeric_node(child, parents, rows[name], kind, annotations)


def _normalised_together(tables: dict[str, Floats]) -> dict[str, Floats]:
    """Checks all rows of one length at once: for a small table, the calls are the whole cost."""
    by_width: dict[int, dict[int, Floats]] = {}
    for table in tables.values():
        by_width.setdefault(table.shape[-1], {})[id(table)] = table  # some are one and the same
    results = {}
    for width, group in by_width.items():
        rows = np.concatenate(list(group.values()), axis=None).reshape(-1, width)
        cells, start = normalised(rows, str).ravel(), 0
        for key, table in group.items():
            results[key] = cells[start : start + table.size].reshape(table.shape)
            start += table.size
    return {name: results[id(table)] for name, table in tables.items()}


def numbers(words: Sequence[str]) -> Floats:
    """The words as numbers."""
    try:
        return np.array(words, dtype=np.float64)
    except ValueError as error:
        word = str(error).partition(": ")[2]
        raise ModelError(f"A number is needed in place of {word[:60]}.") from None


def as_bins(labels: Sequence[str], edges: Sequence[str]) -> Sequence[Label]:
    """The states as bins. Edges that do not fit them are no reason to refuse the model."""
    try:
        return Bins(numbers(edges), labels or None)
    except ModelError:
        return labels


def position(words: Sequence[str]) -> tuple[float, float] | None:
    """A place on a diagram. One that cannot be read is no reason to refuse the model."""
    try:
        x, y = map(float, words)
    except ValueError:
        return None
    return (x, y) if math.isfinite(x) and math.isfinite(y) else None
