"""Finds which findings contradict each other, once they are known to be impossible together."""

from bisect import bisect_left
from dataclasses import replace

from posteriori.compilation.compiled import CompiledModel
from posteriori.engine.limits import Limits
from posteriori.errors import Error, ImpossibleFindings, ModelError, TooLarge
from posteriori.inference.numbers import encoded
from posteriori.model.findings import Findings, describe

_MOST_WORK = 1e10  # for one subset: fewer findings can be far harder than all of them


def impossibility(model: CompiledModel, findings: Findings, limits: Limits) -> Error:
    """The error to raise, naming a conflicting set from which no finding can be left out."""
    limits = replace(limits, work=max(limits.work or 0, _MOST_WORK), track=None)
    undecided = False

    def is_impossible(names: list[str]) -> bool:
        nonlocal undecided
        try:
            own, evidence = encoded(model, {n: findings[n] for n in names}, limits)
            return not own.solver.is_possible(evidence, limits)
        except TooLarge:
            undecided = True
            return False

    # The finding that first makes the list impossible is needed, and those after it are not.
    needed: list[str] = []
    rest = list(findings)
    while rest and not is_impossible(needed):
        last = bisect_left(
            range(1, len(rest)), True, key=lambda n: is_impossible(needed + rest[:n])
        )
        needed.append(rest[last])
        del rest[last:]
    if not needed:
        return ModelError("Every joint state has weight zero, so the model has no probabilities.")

    needed.reverse()
    shown = describe({name: findings[name] for name in needed})
    if len(needed) == 1:
        return ImpossibleFindings(f"The finding {shown} is impossible in this model.", needed)
    caveat = (
        " A smaller conflict may lie within these; it is too costly to find." if undecided else ""
    )
    return ImpossibleFindings(
        f"These findings are impossible together: {shown}. Retract or correct one of them.{caveat}",
        needed,
    )
