"""A dynamic network written out as an ordinary one."""

from posteriori.engine.limits import Limits
from posteriori.errors import DataError
from posteriori.model.node import Node
from posteriori.model.tables import Table
from posteriori.queries.sampling import checked_count
from posteriori.temporal.previous import name_and_lag
from posteriori.temporal.template import Template

_NODE_BYTES = 2000


def unrolled(template: Template, steps: int) -> dict[str, Node]:
    """The static nodes under their own names, and then "name[step]" for each step from 0."""
    if not (steps := checked_count(steps, "steps")):
        raise DataError("A network needs at least one step, not 0.")
    Limits().check_memory(_NODE_BYTES * steps * len(template.numbers), f"Unrolling {steps:,} steps")

    def copy_of(parent: str, step: int) -> str:
        name, lag = name_and_lag(parent)
        return name if template.numbers[name] < template.static else f"{name}[{step - lag}]"

    nodes = {}
    for step in range(steps):
        for at in sorted(template.stages[min(step, template.last_stage)]):
            variable, node, _, _, stages = template.families[at]
            name = template.variables[variable].name
            copy = node.renamed({parent: copy_of(parent, step) for parent in node.parents})
            if variable >= template.static:
                copy = copy.replace(position=None, title=node.title and f"{node.title} [{step}]")
                if isinstance(node, Table):
                    copy = copy.replace(shared=copy_of(name, stages.start))
            if copy_of(name, step) in nodes:
                raise DataError(
                    f"The static {copy_of(name, step)!r} has the name of a step's copy."
                )
            nodes[copy_of(name, step)] = copy
    return nodes
