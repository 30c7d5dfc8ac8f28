"""`posteriori diagnose`: the likeliest faults, the best joint diagnoses, and what to probe next."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Annotated, Any

from cyclopts import Parameter, validators

import posteriori as po
from posteriori.cli.arguments import (
    Given,
    Json,
    Model,
    Names,
    open_model,
    parse_findings,
    print_json,
)
from posteriori.errors import DataError, UnknownName
from posteriori.printing.text import bar, columns, count, printable, probability
from posteriori.queries.most_probable import stated
from posteriori.queries.ranking import from_log
from posteriori.queries.repair import RepairPlan, fault_chance, healthy_states
from posteriori.variables import Label, listing, suggestion

Variables = Mapping[str, tuple[Label, ...]]


def diagnose(
    model: Model,
    /,
    *,
    faults: Names,
    given: Given = (),
    healthy: Names = (),
    probes: Names = (),
    cost: Names = (),
    replace: Names = (),
    top: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 5,
    work_limit: float | None = None,
    json: Json = False,
) -> None:
    """Show the likeliest faults, the best joint diagnoses, and what to probe next.

    Parameters
    ----------
    faults
        The variables that may be at fault: a name, or a pattern such as `'g*'`; repeat for more.
    healthy
        The state that means no fault; repeat for more. Without it, the likeliest before findings.
    probes
        The variables that can be observed, as names or patterns. Without it, all others.
    cost
        NAME=NUMBER, with a name or a pattern: what a probe costs, or inspecting a suspect. Once
        anything has a price, what has none is not recommended.
    replace
        NAME=NUMBER, likewise: what replacing a suspect costs. Priced suspects get a repair plan.
    top
        How many rows each list has.
    work_limit
        Refuse a question that needs more products than this.
    """
    net = open_model(model)
    suspects = [n for n in _matching(faults, net.variables) if net.variables[n] or n in faults]
    candidates = _matching(probes, net.variables) or [n for n in net.variables if n not in suspects]
    costs, replacements = parse_costs(cost, net.variables), parse_costs(replace, net.variables)
    beliefs = net.given(parse_findings(given, net.variables), work_limit=work_limit)
    well = _healthy_states(beliefs, suspects, healthy)
    prices = {name: replacements[name] for name in suspects if name in replacements} | costs
    unpriced = [n for n in candidates if prices and n not in prices and n not in beliefs.findings]
    if prices:
        candidates = [name for name in candidates + suspects if name in prices]
    tests = beliefs.next_tests(suspects, candidates, prices)
    parts = {name: state for name, state in well.items() if name in prices}
    plan = beliefs.repair_plan(parts, costs, replacements) if parts else None
    best = beliefs.most_probable(top, suspects)
    likeliest = sorted(
        (_fault(beliefs[name], name, well[name]) for name in suspects),
        key=lambda fault: -float(f"{fault['probability']:.10e}"),  # ties keep the declared order
    )
    diagnoses = [
        {name: state for name, state in explanation.states.items() if state != well[name]}
        for explanation in best
    ]
    if json:
        listed = [{"faults": d, **e.to_dict()} for d, e in zip(diagnoses, best, strict=True)]
        summary = {"log_evidence": beliefs.log_evidence, "faults": likeliest}
        advice = {
            **tests.to_dict(),
            "unpriced": unpriced,
            "repair": None if plan is None else plan.to_dict(),
        }
        print_json({**summary, "diagnoses": listed, "tied": best.tied, **advice})
        return

    chances = [(f["name"], f["state"], f["probability"]) for f in likeliest[:top]]
    lines = [[name, state, probability(p), bar(p)] for name, state, p in chances]
    print(f"Likeliest faults\n{columns([['variable', 'state', 'probability'], *lines], '<<>')}")
    lines = [
        [
            from_log(explanation.log_probability),
            stated(faulty) if faulty else "none of those listed",
        ]
        for faulty, explanation in zip(diagnoses, best, strict=True)
    ]
    print(f"\nBest diagnoses\n{columns([['probability', 'faults'], *lines], '>')}")
    if best.tied:
        print("The last ties with one that is left out.")
    if informative := sum(test.information > 0 for test in tests):
        drawn = f", by {tests.draws:,} seeded draws of the faults" if tests.draws else ""
        print(f"\nProbe next{drawn}\n{columns(*tests.grid(min(top, informative)))}")
    else:
        print("\nNo probe would tell more about the faults.")
    if unpriced:
        print(printable(f"Left out for want of a --cost: {listing(unpriced)}."))
    if plan:
        _print_plan(plan, top)


def _print_plan(plan: RepairPlan, top: int) -> None:
    print(f"\nRepair plan\n{columns(*plan.grid(top))}")
    if len(plan) > top:
        print(f"… and {count(len(plan) - top, 'more step')}")
    print(f"{plan.caption()}.")


def _matching(patterns: Iterable[str], variables: Variables) -> list[str]:
    """A name that holds * or [ itself still means that one variable."""
    names = []
    for pattern in patterns:
        found = [name for name in variables if fnmatchcase(name, pattern)]
        if not found and pattern not in variables:
            hint = suggestion(pattern, variables) or f" There are {listing(list(variables))}."
            raise UnknownName(f"No variable matches {pattern!r}.{hint}")
        names += [pattern] if pattern in variables else found
    return list(dict.fromkeys(names))


def parse_costs(texts: Iterable[str], variables: Variables) -> dict[str, float]:
    """The prices that options of the form PATTERN=NUMBER state. A later one overrules."""
    costs: dict[str, float] = {}
    for text in texts:
        pattern, _, number = text.rpartition("=")
        try:
            amount = float(number if pattern else "")
        except ValueError:
            raise DataError(f"A cost is written NAME=NUMBER, not {text!r}.") from None
        costs |= dict.fromkeys(_matching([pattern], variables), amount)
    return costs


def _healthy_states(
    beliefs: "po.Beliefs", suspects: Sequence[str], healthy: Sequence[str]
) -> dict[str, Label]:
    variables = [beliefs.model.variable(name) for name in suspects]
    for variable in variables:
        if not variable.states:
            raise DataError(f"{variable.name!r} is a measurement, and a fault needs states.")
    if not healthy:
        return healthy_states(beliefs, suspects)
    well: dict[str, Label] = {}
    for variable in variables:
        for text in healthy:
            with suppress(UnknownName):
                well.setdefault(variable.name, variable.states[variable.index(text)])
        if variable.name not in well:
            states = listing(variable.states, "or")
            raise DataError(f"--healthy names no state of {variable.name!r}. Add {states}.")
    return well


def _fault(belief: Mapping[Label, float], name: str, well: Label) -> dict[str, Any]:
    others = [label for label in belief if label != well]
    state = others[0] if len(others) == 1 else f"not {well}"
    return {"name": name, "state": state, "probability": fault_chance(belief, well)}
