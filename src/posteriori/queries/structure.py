"""What the arcs alone say about independence."""

from collections.abc import Collection, Iterable

from posteriori.compilation.compiled import CompiledModel
from posteriori.model.graph import Parents, children_of
from posteriori.queries.names import Names, arcs_of, numbers_of


def d_separated(model: CompiledModel, one: Names, other: Names, given: Names) -> bool:
    """They are separated if no path joins them in the moral graph of their ancestors."""
    parents = arcs_of(model, "D-separation").parents
    starts, ends, observed = (set(numbers_of(model.number, names)) for names in (one, other, given))
    families = ancestors(parents, starts | ends | observed)
    return ends.isdisjoint(linked(parents, families, starts - observed, observed))


def markov_blanket(model: CompiledModel, name: str) -> tuple[str, ...]:
    parents, number = arcs_of(model, "A Markov blanket").parents, model.number(name)
    families = [(child, *own) for child, own in enumerate(parents)]
    blanket = {member for family in families if number in family for member in family}
    return tuple(model.variables[member].name for member in sorted(blanket - {number}))


def ancestors(parents: Parents, variables: Iterable[int]) -> set[int]:
    """The variables, and all that have a path to one of them."""
    found = set(variables)
    waiting = list(found)
    while waiting:
        new = set(parents[waiting.pop()]) - found
        found |= new
        waiting += new
    return found


def linked(
    parents: Parents, families: Collection[int], starts: Iterable[int], blocked: Collection[int]
) -> set[int]:
    """What the starts reach, within the families of these children, avoiding `blocked`."""
    children, unvisited, found = children_of(parents), set(families), set(starts)
    waiting = list(found)
    while waiting:
        variable = waiting.pop()
        for child in unvisited.intersection([variable, *children[variable]]):
            unvisited.remove(child)
            new = [v for v in (child, *parents[child]) if v not in found and v not in blocked]
            found.update(new)
            waiting += new
    return found
