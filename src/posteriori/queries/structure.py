"""What the arcs alone say about independence."""

from posteriori.compilation.compiled import CompiledModel, Names
from posteriori.model.graph import linked, with_ancestors


def d_separated(model: CompiledModel, one: Names, other: Names, given: Names) -> bool:
    """They are separated if no path joins them in the moral graph of their ancestors."""
    parents = model.directed("D-separation").parents
    starts, ends, observed = (set(model.each(names)) for names in (one, other, given))
    families = with_ancestors(parents, starts | ends | observed)
    return ends.isdisjoint(linked(parents, families, starts - observed, observed))


def markov_blanket(model: CompiledModel, name: str) -> tuple[str, ...]:
    parents, number = model.directed("A Markov blanket").parents, model.number(name)
    families = [(child, *own) for child, own in enumerate(parents)]
    blanket = {member for family in families if number in family for member in family}
    return tuple(model.variables[member].name for member in sorted(blanket - {number}))
