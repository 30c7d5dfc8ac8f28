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
from posteriori.printing.text import bar, columns, probability
from posteriori.queries.most_probable import stated
from posteriori.queries.ranking import from_log
from posteriori.variables import Label, Variable, listing, suggestion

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
        NAME=NUMBER, with a name or a pattern: what observing it costs. The rest cost 1.
    top
        How many rows each list has.
    work_limit
        Refuse a question that needs more products than this.
    """
    net = open_model(model)
    suspects = [n for n in _matching(faults, net.variables) if net.variables[n] or n in faults]
    candidates = _matching(probes, net.variables) if probes else None
    costs = _costs(cost, net.variables)
    beliefs = net.given(parse_findings(given, net.variables), work_limit=work_limit)
    well = _healthy_states(beliefs.without(*beliefs.findings), net.variables, suspects, healthy)
    tests = beliefs.next_tests(suspects, candidates, costs)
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
        print_json({**summary, "diagnoses": listed, "tied": best.tied, **tests.to_dict()})
        return

    chances = [(f["name"], f["state"], f["probability"]) for f in likeliest[:top]]
    lines = [[name, state, probability(p), bar(p)] for name, state, p in chances]
    print(f"Likeliest faults\n{columns([['variable', 'state', 'probability'], *lines], '<<>')}")
    lines = [
        [from_log(explanation.log_probability), stated(faulty) if faulty else "no fault"]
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


def _costs(texts: Iterable[str], variables: Variables) -> dict[str, float]:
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
    prior: "po.Beliefs", variables: Variables, suspects: Sequence[str], healthy: Sequence[str]
) -> dict[str, Label]:
    well = {}
    for name in suspects:
        variable = Variable(name, variables[name])
        if not variable.states:
            raise DataError(f"{name!r} is a measurement, and a fault needs states.")
        if not healthy:
            well[name] = variable.states[prior[name].array.argmax()]
        for text in healthy:
            with suppress(UnknownName):
                well.setdefault(name, variable.states[variable.index(text)])
        if name not in well:
            raise DataError(
                f"--healthy names no state of {name!r}. Add {listing(variable.states, 'or')}."
            )
    return well


def _fault(belief: Mapping[Label, float], name: str, well: Label) -> dict[str, Any]:
    """The chance of any state but the healthy one."""
    others = {label: p for label, p in belief.items() if label != well}
    state = next(iter(others)) if len(others) == 1 else f"not {well}"
    return {"name": name, "state": state, "probability": min(sum(others.values()), 1.0)}
