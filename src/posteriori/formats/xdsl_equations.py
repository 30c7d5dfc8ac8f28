"""GeNIe's equation nodes, as Gaussians or else as tables over their intervals."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.bins import Bins
from posteriori.errors import ModelError
from posteriori.formats.binning import Cut, normal_rows
from posteriori.formats.builder import LineError, NetworkBuilder, numbers
from posteriori.formats.elements import Element
from posteriori.formats.equations import form_of, linear_text
from posteriori.formats.scope import Definition, Scope
from posteriori.formats.spelling import Written
from posteriori.variables import Variable


class Equations:
    """Where a table has an equation as a parent, GeNIe works with the intervals of all of them."""

    def __init__(self, root: Element, builder: NetworkBuilder) -> None:
        self._builder = builder
        self._rejects_outliers = root.attributes.get("rejectoutliers") == "true"
        elements = root.one("nodes").children
        self._names = {e.attributes.get("id") for e in elements if e.tag == "equation"}
        self._are_binned = bool(self._names) and any(
            self._names.intersection(e.words("parents")) for e in elements if e.tag != "equation"
        )

    def add(self, element: Element, name: str, declare: Callable[..., None]) -> None:
        definition, parents = element.one("definition"), element.words("parents")
        own, _, text = definition.text.partition("=")
        if own.strip() != name:
            raise LineError(definition.line, f"The definition of {name!r} must start '{name}='.")
        bounds = {definition.attributes.get(end, "inf").lstrip("-") for end in ("lower", "upper")}
        if self._rejects_outliers and bounds != {"inf"}:
            self._builder.refuse(element.line, name, "truncated equation node")
        elif self._are_binned:
            declare(_intervals(element, name))
            parents.sort(key=self._names.__contains__)
            self._builder.define(name, Definition(element.line, parents, partial(self._rows, text)))
            self._builder.remark(
                name, "A table has an equation as a parent, so {} are cut into their intervals."
            )
        else:
            declare((), kind="gaussian")
            self._builder.define(name, Definition(element.line, parents, partial(_form, text)))

    def _rows(self, text: str, scope: Scope) -> Floats:
        parents = [Variable(p.name, ()) if p.name in self._names else p for p in scope.parents]
        *cuts, own = [
            _cut(v.states) for v in (*scope.parents, scope.child) if v.name in self._names
        ]
        form = form_of(text, parents)
        with np.errstate(all="ignore"):  # rows that are not finite will be refused
            return np.broadcast_to(normal_rows(form, cuts, own), scope.shape)


def _form(text: str, scope: Scope) -> Floats:
    return np.broadcast_to(form_of(text, scope.parents), scope.shape)


def _intervals(element: Element, name: str) -> Bins:
    listed = [i.attributes for d in element.all("discretization") for i in d.all("interval")]
    lower = element.one("definition").attributes.get("lower", "-inf")
    labels = [interval.get("label", "") for interval in listed]
    try:
        edges = numbers([lower, *[interval.get("upper", "") for interval in listed]])
        return Bins(edges.tolist(), labels if all(labels) else None)
    except ModelError as error:
        raise LineError(
            element.line,
            f"A table has an equation as a parent, so {name!r} needs a <discretization>. {error}",
        ) from None


def _cut(bins: Sequence[object]) -> Cut:
    """A number is spread evenly over its interval, or lies at the end of one that is unbounded."""
    assert isinstance(bins, Bins)
    finite = [edge for edge in bins.edges if math.isfinite(edge)] or [0]
    edges = np.clip(bins.edges, min(finite), max(finite))
    return Cut(bins, edges[1:-1], edges[:-1] / 2 + edges[1:] / 2, np.diff(edges) ** 2 / 12)


def definition(v: Written, form: Floats, parents: Sequence[Written]) -> str:
    """The element that holds a Gaussian's equation."""
    discrete, numeric = parents[: form.ndim - 1], v.parents[form.ndim - 1 :]

    def expression(form: Floats) -> str:
        if form.ndim == 1:
            mean, *slopes, sd = form.tolist()
            return linear_text(f"Normal({mean!r}, {sd!r})" if sd else repr(mean), slopes, numeric)
        parent = discrete[1 - form.ndim]
        pairs = zip(parent.states, map(expression, form), strict=True)
        return " + ".join(f'If({parent.name}="{state}", {text}, 0)' for state, text in pairs)

    return f"      <definition>{v.name}={expression(form)}</definition>\n"
