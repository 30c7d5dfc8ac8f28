"""UAI evidence files: a count, then that many pairs of a variable's and a state's position."""

import os
from collections.abc import Mapping, Sequence

from posteriori.atomic import replacing
from posteriori.errors import DataError, ModelError
from posteriori.formats.decoding import decoded
from posteriori.formats.files import about_file, contents
from posteriori.formats.limits import MOST_PARTS
from posteriori.formats.words import Words
from posteriori.model.findings import Findings, SoftFinding
from posteriori.queries.reasoner import Reasoner
from posteriori.variables import Label, Variable


def read_findings(path: str | os.PathLike[str], model: Reasoner) -> dict[str, Label]:
    """Open a UAI evidence file.

    Parameters
    ----------
    path
        The file, usually named `.evid`, with one case. It may be gzipped.
    model
        The model whose variables and states the file's numbers count, in their declared order.

    Returns
    -------
    dict
        The label of each observed variable, by name, as `given` takes it.

    Raises
    ------
    DataError
        If the file is broken, holds several cases, or does not fit the model.
    OSError
        If the file cannot be opened.
    """
    try:
        return _findings(decoded(contents(path), None), model.variables)
    except ModelError as error:
        raise DataError(str(about_file(path, error))) from None


def write_findings(findings: Findings, path: str | os.PathLike[str], model: Reasoner) -> None:
    """Save findings as a UAI evidence file.

    Parameters
    ----------
    findings
        The label of each observed variable, by name.
    path
        The file, usually named `.evid`. An existing one is replaced.
    model
        The model whose variables and states are numbered, in their declared order.

    Raises
    ------
    DataError
        If a finding is not one state of a variable of the model.
    OSError
        If the file cannot be written.
    """
    states = model.variables
    numbers = {name: number for number, name in enumerate(states)}
    pairs = []
    for name, finding in model.given(findings).findings.items():
        if isinstance(finding, SoftFinding) or not states[name]:
            raise DataError(f"An evidence file holds only states, not {finding!r} of {name!r}.")
        pairs.append(f"{numbers[name]} {Variable(name, states[name]).index(finding)}")
    with replacing(path) as temporary:
        temporary.write_text(" ".join([str(len(pairs)), *pairs]) + "\n", encoding="ascii")


def _findings(text: str, variables: Mapping[str, Sequence[Label]]) -> dict[str, Label]:
    words, names = Words(text), list(variables)
    if words.count() % 2 == 0:  # the older form, which starts with the number of cases
        cases = words.whole("The number of findings", 0, MOST_PARTS)
        if cases != 1:
            raise words.fault(
                f"The file holds {cases} cases, or a number is missing. Keep one case: the number "
                "of findings, then the variable and the state of each."
            )
    findings: dict[str, Label] = {}
    for _ in range(words.whole("The number of findings", 0, MOST_PARTS)):
        number = words.whole("A variable", 0, len(names) - 1)
        states = variables[names[number]]
        label = states[words.whole(f"The state of variable {number}", 0, len(states) - 1)]
        if findings.setdefault(names[number], label) is not label:
            raise words.fault(f"Variable {number} is given two states. Keep one.")
    words.finish("the findings that the file counts")
    return findings
