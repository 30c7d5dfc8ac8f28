"""The case in the page's URL, after the "#": its findings, targets and changed rows.

`given.NAME=STATE` observes a state or a number, and is repeated for one of several states.
`likelihood.NAME=0.8,0.2` has a weight for each state. `target=NAME` is a target, or a pattern.
`row=["NAME",{"PARENT":"STATE"},[0.9,0.1]]` holds the arguments of `with_row`, as JSON.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import parse_qs, urlencode

from posteriori.errors import DataError, Error, UnknownName
from posteriori.model.findings import Finding, Findings, Likelihood, OneOf, SoftFinding
from posteriori.variables import Label, StatesOfNumber, Variable, suggestion

Variables = Mapping[str, tuple[Label, ...]]


class Address(NamedTuple):
    findings: Findings
    targets: Sequence[str]  # names and patterns
    rows: tuple[str, ...] = ()  # for `parse_row`, in the order in which they were changed


class Row(NamedTuple):
    name: str
    given: dict[str, Label]
    values: list[float]


def spellings(states: Sequence[Label]) -> list[str]:
    """A distinct text for each state, even where 1 and "1" are both among them."""
    texts = [str(state) for state in states]
    return texts if len(set(texts)) == len(texts) else [repr(state) for state in states]


def parse(text: str, variables: Variables) -> Address:
    fields = parse_qs(text, keep_blank_values=True)
    targets = [own for own in dict.fromkeys(fields.pop("target", [])) if matching(own, variables)]
    rows = tuple(fields.pop("row", []))
    findings: dict[str, Finding] = {}
    for field, values in fields.items():
        kind, _, name = field.partition(".")
        if kind not in ("given", "likelihood"):
            raise DataError(
                f"An address holds given.NAME, likelihood.NAME, row and target, not {field!r}."
            )
        if name in findings:
            raise DataError(f"{name!r} has both a state and a likelihood. Keep one.")
        read = _observation if kind == "given" else _likelihood
        findings[name] = read(_known(name, variables), list(dict.fromkeys(values)))
    return Address(findings, targets, rows)


def matching(pattern: str, variables: Variables) -> list[str]:
    """The variables with states that fit. A name that holds * or [ still means that variable."""
    if pattern in variables:
        return [pattern]
    found = [name for name, states in variables.items() if states and fnmatchcase(name, pattern)]
    return found or [_known(pattern, variables).name]


def parse_row(text: str, variables: Variables) -> Row:
    parts = None
    with suppress(ValueError, RecursionError):
        parts = json.loads(text, parse_int=float)
    match parts:
        case [str(name), dict(given), list(values)] if all(type(p) is float for p in values):
            labels = {own: _label(_known(own, variables), str(given[own])) for own in given}
            return Row(_known(name, variables).name, labels, values)
    raise DataError(f'A row is written ["NAME",{{"PARENT":"STATE"}},[0.9,0.1]], not {text!r}.')


def readable(text: str, read: Callable[[str], object]) -> tuple[str, list[str]]:
    """The address without the fields that cannot be read, and the fault of each of those."""
    fields = parse_qs(text, keep_blank_values=True)
    singles = [(kind, [own]) for kind in ("row", "target") for own in fields.pop(kind, [])]
    kept, faults = [], []
    for field in [*fields.items(), *singles]:
        try:
            read(own := urlencode([field], doseq=True))
            kept.append(own)
        except Error as error:
            faults.append(str(error))
    return "&".join(kept), faults


def render(address: Address, variables: Variables) -> str:
    fields = []
    for name, finding in address.findings.items():
        variable = Variable(name, variables[name])
        texts = spellings(variable.states)
        if isinstance(finding, Likelihood):
            weights = finding.weights(variable).tolist()
            fields.append((f"likelihood.{name}", ",".join(map(_spelt, weights))))
        elif isinstance(finding, SoftFinding):
            fields += [(f"given.{name}", texts[i]) for i in finding.weights(variable).nonzero()[0]]
        elif isinstance(finding, float):
            fields.append((f"given.{name}", _spelt(finding)))
        else:
            fields.append((f"given.{name}", texts[variable.index(finding)]))
    fields += [("row", text) for text in address.rows]
    return urlencode([*fields, *[("target", name) for name in address.targets]], safe="*")


def _spelt(number: float) -> str:
    return repr(number).removesuffix(".0")


def _known(name: str, variables: Variables) -> Variable:
    if name not in variables:
        raise UnknownName(f"The model has no variable {name!r}.{suggestion(name, variables)}")
    return Variable(name, variables[name])


def _label(variable: Variable, text: str) -> Label:
    texts = spellings(variable.states)
    return variable.states[texts.index(text) if text in texts else variable.index(text)]


def _observation(variable: Variable, values: Sequence[str]) -> Finding:
    if not variable.states:
        return _numbers(variable, values, 1)[0]
    labels = [_label(variable, text) for text in values]
    if len(labels) > 1:
        return OneOf(labels)
    if isinstance(variable.states, StatesOfNumber) and values[0] not in variable:
        return _numbers(variable, values, 1)[0]  # its bin would not show that it is far outside
    return labels[0]


def _likelihood(variable: Variable, values: Sequence[str]) -> Finding:
    weights = _numbers(variable, ",".join(values).split(","), variable.size)
    return Likelihood(dict(zip(variable.states, weights, strict=True)))


def _numbers(variable: Variable, texts: Sequence[str], count: int) -> list[float]:
    try:
        if len(texts) == count:
            return [float(text) for text in texts]
    except ValueError:
        pass
    wanted = "a number, such as 2.5" if count == 1 else f"{count} numbers, one for each state"
    raise DataError(f"{variable.name!r} needs {wanted}, not {','.join(texts)!r}.")
