"""The UAI competition's format: numbered variables, the scope of each table, then the tables.

Variables are named "0", "1", … and states are 0, 1, …. The last variable of a scope varies
fastest, and in a BAYES file it is the child.
"""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Floats
from posteriori.errors import ModelError
from posteriori.formats import export
from posteriori.formats.binning import without_numbers
from posteriori.formats.builder import LineError
from posteriori.formats.limits import MOST_CELLS, MOST_PARTS
from posteriori.formats.words import Words
from posteriori.model.rows import table_shape
from posteriori.model.tables import Table
from posteriori.network import Network
from posteriori.undirected import FactorGraph, Joint
from posteriori.variables import Variable

_AS_WEIGHTS = "If the tables are meant as plain weights, change BAYES to MARKOV."
_LEARNT_ARCS = "# posteriori: learnt arcs"  # last, where other programs have stopped reading
_NAMED_SCOPE = re.compile(r"(?m)^\d++(?: \d++)++ ++# ")


class _Factor(NamedTuple):
    names: list[str]
    cells: Floats
    at: int  # the position of its first word


def parse(text: str) -> Network | FactorGraph:
    words = Words(text)
    kind = words.word("BAYES or MARKOV").upper()
    if kind not in ("BAYES", "MARKOV"):
        raise words.fault(f"A UAI file starts with BAYES or MARKOV, not {kind[:60]!r}.")
    variables = _variables(words)
    scopes = [
        _scope(words, variables, table)
        for table in range(words.whole("The number of tables", 0, MOST_PARTS))
    ]
    factors = [_factor(words, scope, table) for table, scope in enumerate(scopes)]
    words.finish("the last table")
    if kind == "BAYES":
        _refuse_agrum_order(text, factors, words)
    if kind == "BAYES" and not _has_findings_folded_in(factors):
        return _network(variables, factors, words, _LEARNT_ARCS in text)
    return FactorGraph({v.name: v.states for v in variables}, [f[:2] for f in factors])


def _variables(words: Words) -> list[Variable]:
    sizes = [
        words.whole(f"The number of states of variable {number}", 1, MOST_PARTS)
        for number in range(words.whole("The number of variables", 1, MOST_PARTS))
    ]
    if sum(sizes) > MOST_PARTS:
        raise words.fault(
            f"The variables have more than {MOST_PARTS:,} states, which is the limit."
        )
    states = {size: tuple(range(size)) for size in set(sizes)}
    return [Variable(str(number), states[size]) for number, size in enumerate(sizes)]


def _scope(words: Words, variables: Sequence[Variable], table: int) -> list[Variable]:
    count = words.whole(f"The number of variables of table {table}", 0, len(variables))
    what = f"A variable of table {table}"
    numbers = [words.whole(what, 0, len(variables) - 1) for _ in range(count)]
    if len(set(numbers)) < count:
        raise words.fault(f"Table {table} lists a variable twice.")
    return [variables[number] for number in numbers]


def _factor(words: Words, scope: Sequence[Variable], table: int) -> _Factor:
    at, count = words.position, words.whole(f"The size of table {table}", 1, MOST_CELLS)
    try:
        shape = table_shape(f"table {table}", scope)
    except ModelError as error:
        raise words.fault(error) from None
    if count != math.prod(shape):
        raise words.fault(
            f"Table {table} is said to have {count:,} entries, but its variables have "
            f"{math.prod(shape):,} joint states."
        )
    cells = words.weights(count, f"table {table}").reshape(shape)
    return _Factor([variable.name for variable in scope], cells, at)


def _refuse_agrum_order(text: str, factors: Sequence[_Factor], words: Words) -> None:
    """aGrUM lets the first parent vary fastest. Only a name after every scope gives it away."""
    affected = [factor for factor in factors if len(factor.names) > 2]
    if affected and len(_NAMED_SCOPE.findall(text)) == len(factors):
        raise LineError(
            words.line(affected[0].at),
            "A comment after every scope suggests that aGrUM wrote this file, and its rows are not "
            "in the standard order. Save it from aGrUM as BIF, or remove the comments if the last "
            "parent does vary fastest.",
        )


def _has_findings_folded_in(factors: Sequence[_Factor]) -> bool:
    """Whether rows fall short of 1 because states were struck out, as in published pedigrees.

    That leaves rows of zeros, or of one number. Rescaling them would change every answer.
    """
    tables = [factor.cells for factor in factors if factor.names]
    return all(cells.max() <= 1 for cells in tables) and any(
        cells.min() < 0.95 if cells.shape[-1] == 1 else not cells.any(axis=-1).all()
        for cells in tables
    )


def _network(
    variables: Sequence[Variable], factors: Sequence[_Factor], words: Words, learnt_arcs: bool
) -> Network:
    by_name = {variable.name: variable for variable in variables}
    nodes = {}
    for names, cells, at in factors:
        try:
            if not names or names[-1] in nodes:
                raise ModelError("In a network, each table ends in a variable of its own.")
            *parents, child = [by_name[name] for name in names]
            nodes[child.name] = Table(child.states, cells, names[:-1]).bound(child, parents)
        except ModelError as error:
            raise LineError(words.line(at), f"{error} {_AS_WEIGHTS}") from None
    try:
        return Network({name: nodes[name] for name in by_name}, learnt_arcs=learnt_arcs)
    except KeyError as error:
        raise words.fault(f"Variable {error.args[0]} has no table. {_AS_WEIGHTS}") from None
    except ModelError as error:
        raise ModelError(f"{error} {_AS_WEIGHTS}") from None


def render(model: Network | FactorGraph | Joint) -> Iterator[str]:
    if isinstance(model, Network):
        model = without_numbers(model, "UAI")
    factors = _factors_of(model)
    _report_losses(model)
    numbers = {name: number for number, name in enumerate(model.variables)}
    yield f"{'BAYES' if isinstance(model, Network) else 'MARKOV'}\n{len(numbers)}\n"
    yield " ".join(str(len(states)) for states in model.variables.values())
    yield f"\n{len(factors)}\n"
    for names, _ in factors:
        yield " ".join(map(str, [len(names), *[numbers[name] for name in names]])) + "\n"
    for _, cells in factors:
        yield f"\n{cells.size}\n"
        yield from (f"{line}\n" for line in export.lines(np.atleast_1d(cells)))
    if isinstance(model, Network) and model.learnt_arcs:
        yield f"\n{_LEARNT_ARCS}\n"


def _factors_of(model: Network | FactorGraph | Joint) -> Sequence[tuple[Sequence[str], Floats]]:
    if isinstance(model, FactorGraph):
        return model.factors
    if isinstance(model, Joint):
        return [(list(model.variables), model.probabilities)]
    tables = export.tables(model, "UAI")
    return [((*node.parents, name), tables[name]) for name, node in model.nodes.items()]


def _report_losses(model: Network | FactorGraph | Joint) -> None:
    relabelled = [
        name
        for number, (name, states) in enumerate(model.variables.items())
        if name != str(number) or repr(states) != repr(tuple(range(len(states))))  # as 1 == True
    ]
    export.report("UAI", "the names and labels", relabelled)
    nodes = model.nodes if isinstance(model, Network) else {}
    annotated = [name for name, node in nodes.items() if any(node.annotations.values())]
    export.report("UAI", "the titles, descriptions and positions", annotated)
