"""What the commands have in common: the model, the findings, and output for a program."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Annotated

from cyclopts import Parameter

import posteriori as po
from posteriori.data.bins import Bins
from posteriori.errors import DataError, ModelError, UnknownName
from posteriori.model.findings import Finding, Likelihood, Not, OneOf
from posteriori.variables import Label, Variable, listing, suggestion

_REPEATED = Parameter(negative=(), json_list=False, allow_leading_hyphen=True, show_default=False)

Model = Annotated[str, Parameter(help="A model file, or example:NAME for a shipped example.")]
Names = Annotated[Sequence[str], _REPEATED]
Given = Annotated[
    Sequence[str],
    _REPEATED,
    Parameter(
        help="A finding; repeat for more. `a=x` is one state, `a=x,y` one of several, `a!=x` any "
        "but these, and `a=x:0.8,y:0.2` the likelihood of a report in each state."
    ),
]
Flag = Annotated[bool, Parameter(negative=(), show_default=False)]
Json = Annotated[Flag, Parameter(help="Print for a program.")]


def open_model(model: str) -> "po.Network":
    """Like `open_any_model`, for a command that knows no time."""
    if isinstance(net := open_any_model(model), po.DynamicNetwork):
        raise ModelError(
            f"{model} is a model with time. Follow it through a table with `posteriori track`, or "
            f"unroll it for this command: posteriori convert {model} unrolled.json --steps 10."
        )
    return net


def open_any_model(model: str, encoding: str | None = None) -> "po.Network | po.DynamicNetwork":
    """The model in a file, or the shipped example that `example:NAME` names."""
    if not model.startswith("example:"):
        return po.read(model, encoding=encoding)
    from posteriori.examples import EXAMPLES

    name = model.removeprefix("example:")
    if name not in EXAMPLES:
        raise ModelError(f"There is no example {name!r}. There are {listing(list(EXAMPLES))}.")
    return EXAMPLES[name]()


def parse_findings(
    texts: Iterable[str], variables: Mapping[str, tuple[Label, ...]]
) -> dict[str, Finding]:
    """The findings that the `--given` options state."""
    findings: dict[str, Finding] = {}
    for text in texts:
        name, finding = _named_finding(text, variables)
        if repr(findings.setdefault(name, finding)) != repr(finding):  # since 1 == True
            raise DataError(
                f"{name!r} is given twice, as {findings[name]!r} and as {finding!r}. Keep one, or "
                f"list the states that are possible, as in --given {name}=x,y."
            )
    return findings


def print_json(value: object) -> None:
    """Print strict JSON. It is plain ASCII, so that it is safe in any terminal."""
    print(json.dumps(value, allow_nan=False))


def _named_finding(text: str, variables: Mapping[str, tuple[Label, ...]]) -> tuple[str, Finding]:
    """Names and labels may hold "=" themselves, so try each, the longest known name first."""
    errors = []
    for at in [at for at in reversed(range(len(text))) if text[at] == "="]:
        left, value = text[:at], text[at + 1 :]
        for name in left, left.strip(), left.removesuffix("!"), left.removesuffix("!").strip():
            if name in variables:
                negated = name not in (left, left.strip())
                try:
                    return name, _finding(Variable(name, variables[name]), value, negated)
                except DataError as error:
                    errors.append(error)
    if errors:
        raise errors[0]
    if "=" not in text:
        raise DataError(f"A finding is written NAME=STATE, not {text!r}.")
    name = text.partition("=")[0].removesuffix("!").strip()
    raise UnknownName(f"The model has no variable {name!r}.{suggestion(name, variables)}")


def _finding(variable: Variable, value: str, negated: bool) -> Finding:
    if not variable.states:
        if negated or (number := _number(value)) is None:
            raise DataError(f"{variable.name!r} is measured. Write {variable.name}=NUMBER.")
        return number
    is_binned = isinstance(variable.states, Bins) and value not in variable and not negated
    if is_binned and (number := _number(value)) is not None:
        return number  # its label would not show that it is far outside
    if labels := _labels(variable, value):
        return Not(labels) if negated else labels[0] if len(labels) == 1 else OneOf(labels)
    if not negated and (weights := _weights(variable, value)):
        return Likelihood(weights)
    for part in value.split(","):
        variable.index(part.rpartition(":")[0] or part)  # raises for the part that is misspelt
    raise DataError(f"{value!r} is neither states of {variable.name!r} nor pairs STATE:NUMBER.")


def _labels(variable: Variable, value: str) -> list[Label] | None:
    """The states in a list with commas. A state may hold commas too."""
    if (label := _label(variable, value)) is not None:
        return [label]
    labels, pending = [], []
    for part in value.split(","):
        pending.append(part)
        if (label := _label(variable, ",".join(pending))) is not None:
            labels.append(label)
            pending.clear()
    return None if pending else labels


def _weights(variable: Variable, value: str) -> dict[Label, float] | None:
    """The numbers in a list of STATE:NUMBER with commas."""
    weights: dict[Label, float] = {}
    pending = []
    for part in value.split(","):
        pending.append(part)
        state, _, number = ",".join(pending).rpartition(":")
        label, weight = _label(variable, state), _number(number)
        if label is not None and weight is not None and label not in weights:
            weights[label] = weight
            pending.clear()
    return None if pending else weights


def _label(variable: Variable, text: str) -> Label | None:
    with suppress(UnknownName):
        return variable.states[variable.index(text)]
    return None


def _number(text: str) -> float | None:
    with suppress(ValueError):
        return float(text)
    return None
