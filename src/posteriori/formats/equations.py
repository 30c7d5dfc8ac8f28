"""Parses the equations of GeNIe and Hugin, as far as they are linear and their noise is normal.

A value is a *form*: an array with an axis for each discrete parent, then one that holds the
intercept, the slope of each numeric parent and the standard deviation.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from posteriori.arrays import Floats
from posteriori.errors import ModelError
from posteriori.formats.limits import MOST_DEPTH, MOST_WORK
from posteriori.variables import Variable

_NUMBER = r"(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?"
_TOKEN = re.compile(rf'{_NUMBER}|\w++|"[^"]*+"|==|\S')


class OtherEquation(ModelError):
    """An equation that is not linear, or that uses a function which is not known here."""


def form_of(
    text: str, parents: Sequence[Variable], constants: Mapping[str, Floats] | None = None
) -> Floats:
    """The form of an expression. Its axes broadcast against those of the discrete parents."""
    parser = _Parser(text, parents, constants or {})
    with np.errstate(all="ignore"):  # the node will refuse what is not finite
        form = parser.expression()
    parser.expect("")
    return form


def linear_text(intercept: str, slopes: Sequence[float], names: Sequence[str]) -> str:
    """As in "2.0 - 0.5 * x"."""
    pairs = zip(slopes, names, strict=True)
    return intercept + "".join(f" {'+-'[b < 0]} {abs(b)!r} * {name}" for b, name in pairs)


class _Parser:
    def __init__(
        self, text: str, parents: Sequence[Variable], constants: Mapping[str, Floats]
    ) -> None:
        self.tokens = ["", *reversed(_TOKEN.findall(text))]
        self.discrete = {parent.name: parent for parent in parents if parent.states}
        numeric = [parent.name for parent in parents if not parent.states]
        self.columns = {name: column for column, name in enumerate(numeric, 1)}
        self.constants = constants
        self.depth = self.work = 0

    def take(self, *wanted: str) -> str:
        """The next token, if it is one of these or none is named."""
        is_wanted = len(self.tokens) > 1 and (not wanted or self.tokens[-1] in wanted)
        return self.tokens.pop() if is_wanted else ""

    def expect(self, token: str) -> None:
        if (found := self.take()) != token:
            raise _unexpected(found)

    def expression(self) -> Floats:
        self.depth += 1
        if self.depth > MOST_DEPTH:
            raise ModelError(f"The equation nests more than {MOST_DEPTH} deep.")
        form = self.product()
        while self.tokens[-1] in ("+", "-"):
            form = self.counted(_sum(form, self.product()))
        if self.take("?"):
            first = self.expression()
            self.expect(":")
            form = self.counted(np.where(_constant(form), first, self.expression()))
        self.depth -= 1
        return form

    def product(self) -> Floats:
        form = self.factor()
        while operator := self.take("*", "/"):
            other = self.factor()
            if operator == "*" and other[..., 1:].any():
                form, other = other, form
            form = form * _constant(other) if operator == "*" else form / _constant(other)
            form = self.counted(form)
        return form

    def factor(self) -> Floats:
        sign = 1
        while (token := self.take()) in ("+", "-"):
            sign *= -1 if token == "-" else 1
        return self.counted(sign * self.operand(token))

    def operand(self, token: str) -> Floats:
        if token == "(":
            return self.arguments(1)[0]
        if self.take("("):
            return self.call(token)
        if token in self.discrete and self.take("=", "=="):
            return self.is_in(self.discrete[token], self.take())
        if token in self.columns:
            return self.unit(self.columns[token])
        if token in self.constants:
            return self.constants[token][..., None] * self.unit(0)
        if re.fullmatch(_NUMBER, token):
            return float(token) * self.unit(0)
        raise _unexpected(token)

    def call(self, name: str) -> Floats:
        if name.lower() == "normal":
            mean, sd = self.arguments(2)
            if (_constant(sd) < 0).any():
                raise ModelError("The standard deviation of Normal() must be 0 or more.")
            return _sum(mean, _constant(sd) * self.unit(-1))
        if name.lower() == "if":
            test, first, second = self.arguments(3)
            return np.where(_constant(test), first, second)
        raise _unexpected(name)

    def arguments(self, count: int) -> list[Floats]:
        forms = []
        for end in [*"," * (count - 1), ")"]:
            forms.append(self.expression())
            self.expect(end)
        return forms

    def is_in(self, parent: Variable, quoted: str) -> Floats:
        """1 in the quoted state of a discrete parent, and 0 in the others."""
        if not quoted.startswith('"'):
            raise _unexpected(quoted)
        if quoted[1:-1] not in parent.states:
            raise ModelError(f"{quoted[:60]} is no state of {parent.name!r}.")
        shape = [-1 if name == parent.name else 1 for name in self.discrete]
        flags = np.arange(parent.size) == parent.states.index(quoted[1:-1])
        return np.asarray(flags.reshape(*shape, 1) * self.unit(0))

    def unit(self, column: int) -> Floats:
        form = np.zeros(len(self.columns) + 2)
        form[column] = 1
        return form

    def counted(self, form: Floats) -> Floats:
        """The form, whose standard deviation a minus may have turned."""
        self.work += form.size
        if self.work > MOST_WORK:
            raise ModelError(f"The equation takes more than {MOST_WORK:,} steps.")
        np.abs(form[..., -1:], out=form[..., -1:])
        return form


def _sum(one: Floats, other: Floats) -> Floats:
    total = one + other
    total[..., -1] = np.hypot(one[..., -1], other[..., -1])  # each Normal() is a draw of its own
    return total


def _constant(form: Floats) -> Floats:
    if (abs(form[..., 1:]) > 0).any():
        raise OtherEquation("The equation is not linear, or its noise is not normal.")
    return form[..., :1]


def _unexpected(token: str) -> OtherEquation:
    found = f"has {token[:60]!r}" if token else "ends"
    return OtherEquation(f"The equation {found} where a linear one would not.")
