"""GeNIe's utility nodes, with the MAU nodes that join them worked in.

Utilities here only add up. So weights scale the utilities that they weigh, and an expression
becomes one utility over all the parents of those that it joins.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Floats
from posteriori.errors import ModelError
from posteriori.formats.builder import LineError, NetworkBuilder, numbers
from posteriori.formats.elements import Element
from posteriori.formats.equations import OtherEquation, form_of
from posteriori.formats.limits import MOST_CELLS
from posteriori.formats.scope import Definition, Scope
from posteriori.model.rows import table_shape
from posteriori.variables import Variable

TAGS = ("utility", "mau", "maux")
_LEAST_COST = 64  # of an array, in entries, so that many small ones count too


class _Term(NamedTuple):
    """Numbers with an axis for each parent."""

    parents: Sequence[str]
    values: Floats

    def over(self, names: Sequence[str]) -> Floats:
        """With an axis for each of these, of length 1 where it is no parent."""
        order = np.argsort([names.index(parent) for parent in self.parents]).tolist()
        others = [at for at, name in enumerate(names) if name not in self.parents]
        return np.expand_dims(self.values.transpose(order), others)


class Utilities:
    """Takes the nodes in the file's order, in which each follows its parents."""

    def __init__(self, elements: Sequence[Element], builder: NetworkBuilder) -> None:
        self._builder, self._cells = builder, 0
        self._elements = {element.attributes.get("id", ""): element for element in elements}
        self._declare: dict[str, Callable[..., None]] = {}
        self._sums: dict[str, dict[str, _Term]] = {}  # each node, as terms by their names
        self._joined: set[str] = set()

    def add(self, element: Element, name: str, declare: Callable[..., None]) -> None:
        if name in self._sums or self._elements[name] is not element:
            raise LineError(element.line, f"{name!r} is declared twice.")
        self._declare[name], self._sums[name] = declare, {}
        parents = element.words("parents")
        joined = [] if element.tag == "utility" else [p for p in parents if p in self._sums]
        discrete = [p for p in parents if element.tag == "utility" or p not in self._sums]
        self._joined.update(joined)
        try:
            with np.errstate(all="ignore"):  # the node will refuse what is not finite
                if element.tag == "utility":
                    [term] = self._read(element, "utilities", discrete, 1)
                    self._sums[name] = {name: term}
                elif element.tag == "mau":
                    weights = self._read(element, "weights", discrete, len(joined))
                    self._sums[name] = self._weighted(zip(joined, weights, strict=True))
                elif discrete:
                    raise OtherEquation
                else:
                    self._sums[name] = {name: self._evaluated(element, joined)}
        except OtherEquation:
            self._builder.refuse(element.line, name, "equation node")
        except LineError:
            raise
        except ModelError as error:
            raise LineError(element.line, f"In {name!r}: {error}") from None

    def finish(self) -> None:
        """Declare the terms of the nodes that nothing joins."""
        last = [(name, _Term((), np.ones(()))) for name in self._sums if name not in self._joined]
        with np.errstate(all="ignore"):
            terms = self._weighted(last)
        for name, term in terms.items():
            self._declare[name]((), kind="utility")
            fill = partial(_shaped, term.values)
            self._builder.define(name, Definition(self._elements[name].line, term.parents, fill))

    def _read(self, element: Element, tag: str, parents: list[str], count: int) -> list[_Term]:
        """So many terms, whose numbers lie together for each joint state of the parents."""
        cells, shape = numbers(element.one(tag).text.split()), (*self._shape(parents), count)
        if cells.size != math.prod(shape):
            raise ModelError(f"<{tag}> needs {math.prod(shape):,} numbers, but has {cells.size:,}.")
        return [_Term(parents, cells.reshape(shape)[..., at]) for at in range(count)]

    def _weighted(self, weights: Iterable[tuple[str, _Term]]) -> dict[str, _Term]:
        total: dict[str, _Term] = {}
        for node, weight in weights:
            for name, term in self._sums[node].items():
                before = total.get(name, _Term((), np.zeros(())))
                names = self._parents_of([term, weight, before])
                values = before.over(names) + weight.over(names) * term.over(names)
                total[name] = _Term(names, np.asarray(values))
        return total

    def _evaluated(self, element: Element, joined: list[str]) -> _Term:
        names = self._parents_of(term for node in joined for term in self._sums[node].values())
        values = {}
        for node in joined:
            self._parents_of(terms := self._sums[node].values())
            values[node] = np.asarray(sum(term.over(names) for term in terms))
        form = form_of(element.one("expression").text, (), values)
        if (form[..., 1] > 0).any():  # it has noise
            raise OtherEquation
        return _Term(names, np.broadcast_to(form[..., 0], self._shape(names)))

    def _parents_of(self, terms: Iterable[_Term]) -> list[str]:
        """Their parents together, if one more array over those is within the limit."""
        names = list(dict.fromkeys(parent for term in terms for parent in term.parents))
        self._cells += max(math.prod(self._shape(names)), _LEAST_COST)
        if self._cells > MOST_CELLS:
            raise ModelError(f"The utilities pass {MOST_CELLS:,} entries.")
        return names

    def _shape(self, names: Sequence[str]) -> tuple[int, ...]:
        variables: dict[str, Variable] = {}
        for name in names:
            own = self._elements.get(name)
            scale = own and own.optional("discretization")
            states = scale.children if scale else own and own.all("state")
            if not states or name in variables:
                raise ModelError(f"The parent {name!r} must be a node with states, listed once.")
            variables[name] = Variable(name, tuple(range(len(states))))
        return table_shape("the utility", list(variables.values()))


def _shaped(values: Floats, scope: Scope) -> Floats:
    return scope.shaped(values.ravel())
