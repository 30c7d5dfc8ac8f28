"""The arcs between numbered variables. Nothing here recurses, so depth is no limit."""

from collections.abc import Collection, Iterable, Sequence

from posteriori.errors import ModelError

Parents = Sequence[Sequence[int]]


def children_of(parents: Parents) -> list[list[int]]:
    children: list[list[int]] = [[] for _ in parents]
    for child, own_parents in enumerate(parents):
        for parent in own_parents:
            children[parent].append(child)
    return children


def with_ancestors(parents: Parents, variables: Iterable[int]) -> list[int]:
    """These variables and all their ancestors, in the declared order."""
    reached = set(variables)
    waiting = list(reached)
    while waiting:
        new = [parent for parent in parents[waiting.pop()] if parent not in reached]
        reached.update(new)
        waiting += new
    return sorted(reached)


def linked(
    parents: Parents, families: Iterable[int], starts: Iterable[int], blocked: Collection[int]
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


def parents_first(parents: Parents, names: Sequence[str] = ()) -> list[int]:
    """The variables in an order in which each follows its parents."""
    children = children_of(parents)
    waiting = [len(own_parents) for own_parents in parents]
    order = [variable for variable, count in enumerate(waiting) if not count]
    for variable in order:
        for child in children[variable]:
            waiting[child] -= 1
            if not waiting[child]:
                order.append(child)
    if len(order) < len(parents):
        cycle = [repr(names[variable]) for variable in _cycle(parents, waiting)]
        shown = cycle if len(cycle) <= 20 else [*cycle[:10], "…", *cycle[-10:]]
        raise ModelError(f"The arcs form a cycle: {' → '.join(shown)}. Remove one of them.")
    return order


def _cycle(parents: Parents, waiting: Sequence[int]) -> list[int]:
    """Walk up through variables that never became ready, until one comes round again."""
    variable = next(v for v, count in enumerate(waiting) if count)
    met_at: dict[int, int] = {}
    while variable not in met_at:
        met_at[variable] = len(met_at)
        variable = next(parent for parent in parents[variable] if waiting[parent])
    return [variable, *reversed(list(met_at)[met_at[variable] :])]


def is_forest(links: Sequence[Sequence[int]], count: int) -> bool:
    """Whether no loop arises when each link joins its variables, of which there are `count`."""
    leader = list(range(count))

    def find(variable: int) -> int:
        while leader[variable] != variable:
            leader[variable] = leader[leader[variable]]
            variable = leader[variable]
        return variable

    for link in links:
        leaders = [find(variable) for variable in link]
        if len(set(leaders)) < len(leaders):
            return False
        for other in leaders:
            leader[other] = leaders[0]
    return True
