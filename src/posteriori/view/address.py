"""The findings and targets in the page's URL, after the "#".

`given.NAME=STATE` observes a state, or a number on a measurement, and is repeated for one of
several states. `likelihood.NAME=0.8,0.2` has a weight for each state. `target=NAME` is a target.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import parse_qs, urlencode

from posteriori.errors import DataError, Error, UnknownName
from posteriori.model.findings import Finding, Findings, Likelihood, OneOf, SoftFinding
from posteriori.variables import Label, Variable, suggestion

Variables = Mapping[str, tuple[Label, ...]]


class Address(NamedTuple):
    findings: Findings
    targets: Sequence[str]


def spellings(states: Sequence[Label]) -> list[str]:
    """A distinct text for each state, even where 1 and "1" are both among them."""
    texts = [str(state) for state in states]
    return texts if len(set(texts)) == len(texts) else [repr(state) for state in states]


def parse(text: str, variables: Variables) -> Address:
    def known(name: str) -> str:
        if name not in variables:
            raise UnknownName(f"The model has no variable {name!r}.{suggestion(name, variables)}")
        return name

    fields = parse_qs(text, keep_blank_values=True)
    targets = [known(name) for name in dict.fromkeys(fields.pop("target", []))]
    findings: dict[str, Finding] = {}
    for field, values in fields.items():
        kind, _, name = field.partition(".")
        if kind not in ("given", "likelihood"):
            raise DataError(
                f"An address holds given.NAME, likelihood.NAME and target, not {field!r}."
            )
        if known(name) in findings:
            raise DataError(f"{name!r} has both a state and a likelihood. Keep one.")
        read = _observation if kind == "given" else _likelihood
        findings[name] = read(Variable(name, variables[name]), list(dict.fromkeys(values)))
    return Address(findings, targets)


def readable(text: str, variables: Variables) -> tuple[str, list[str]]:
    """The address without the fields that cannot be read, and the fault of each of those."""
    fields = parse_qs(text, keep_blank_values=True)
    targets = [("target", [name]) for name in fields.pop("target", [])]
    kept, faults = [], []
    for field in [*fields.items(), *targets]:
        try:
            parse(own := urlencode([field], doseq=True), variables)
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
            fields.append((f"likelihood.{name}", ",".join(map(repr, weights))))
        elif isinstance(finding, SoftFinding):
            fields += [(f"given.{name}", texts[i]) for i in finding.weights(variable).nonzero()[0]]
        else:
            fields.append(
                (f"given.{name}", texts[variable.index(finding)] if texts else repr(finding))
            )
    return urlencode([*fields, *[("target", name) for name in address.targets]])


def _observation(variable: Variable, values: Sequence[str]) -> Finding:
    if not variable.states:
        return _numbers(variable, values, 1)[0]
    spelt = dict(zip(spellings(variable.states), variable.states, strict=True))
    labels = [spelt[v] if v in spelt else variable.states[variable.index(v)] for v in values]
    return labels[0] if len(labels) == 1 else OneOf(labels)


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
