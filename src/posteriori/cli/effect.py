"""`posteriori effect`: what setting one variable does to another."""

import posteriori as po
from posteriori.cli.arguments import (
    Flag,
    Given,
    Json,
    Model,
    open_model,
    parse_findings,
    print_json,
)
from posteriori.errors import ModelError
from posteriori.printing.text import printable
from posteriori.queries.adjustment import MOST_SETS


def effect(
    model: Model,
    treatment: str,
    before: str,
    after: str,
    outcome: str,
    /,
    *,
    label: str | None = None,
    given: Given = (),
    level: float = 0.95,
    causal: Flag = False,
    json: Json = False,
) -> None:
    """Show what changing a treatment does to an outcome, and what to adjust for.

    Parameters
    ----------
    treatment
        The variable that is set.
    before
        Its state or number without the change.
    after
        Its state or number with the change.
    outcome
        The variable whose probability or mean changes.
    label
        The outcome's state. Of two states, by default yes, true or 1.
    level
        The chance that the interval holds the difference.
    causal
        Declare that learnt arcs point from cause to effect.
    """
    if not isinstance(net := open_model(model), po.Network):
        raise ModelError(f"{model} is a factor graph, and an effect needs a Bayesian network.")
    if net.learnt_arcs and not causal:
        raise ModelError(
            f"The arcs of {model} were learnt from data, so they need not point from cause to "
            "effect. If you know that they do, add --causal."
        )
    first, second = (
        parse_findings([f"{treatment}={value}"], net.variables)[treatment]
        for value in (before, after)
    )
    findings = parse_findings(given, net.variables)
    found = net.effect(treatment, (first, second), outcome, label, findings, causal)
    sets = net.adjustment_sets(treatment, outcome)
    if json:
        fields = "treatment", "values", "outcome", "label", "before", "after", "difference"
        report = {name: getattr(found, name) for name in fields}
        print_json(
            {**report, "level": level, "interval": found.interval(level), "adjustment_sets": sets}
        )
        return
    print(found.text(level), end="\n\n")
    print(
        "To close every back door, adjust for any one line:"
        if sets
        else "No set closes every back door."
    )
    for names in sets:
        print(" ", printable(", ".join(names)) or "nothing")
    if len(sets) == MOST_SETS:
        print(f"There may be more than these {MOST_SETS}.")
