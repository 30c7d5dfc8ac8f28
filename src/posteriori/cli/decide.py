"""`posteriori decide`: the best policy, what it may bring, and what is worth finding out."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Literal

from posteriori.cli.arguments import (
    Flag,
    Given,
    Json,
    Model,
    Names,
    open_model,
    parse_findings,
    print_json,
)
from posteriori.cli.diagnose import parse_costs
from posteriori.cli.limit_options import MemoryLimit, WorkLimit, parse_bytes
from posteriori.decisions.strategy import Strategy
from posteriori.display.lettering import amount
from posteriori.errors import DataError, TooLarge
from posteriori.printing.text import bar, columns, printable, probability

_Section = tuple[str, Any]  # for a person, and for a program

_MOST_OUTCOMES = 12  # of more, only a summary is printed


def decide(
    model: Model,
    /,
    *,
    given: Given = (),
    decision: str | None = None,
    tests: Flag = False,
    cost: Names = (),
    thresholds: Flag = False,
    explain: Literal["text", "markdown", "latex"] | None = None,
    language: Literal["en", "ja"] = "en",
    level: float = 0.95,
    seed: int = 0,
    memory_limit: MemoryLimit = None,
    work_limit: WorkLimit = None,
    json: Json = False,
) -> None:
    """Find the policies with the greatest expected utility. Give a decision taken as a finding.

    Parameters
    ----------
    decision
        The one that --tests, --thresholds and the intervals are about. Without it, the next.
    tests
        Rank the variables by what knowing each first would be worth.
    cost
        NAME=NUMBER, with a name or a pattern; repeat for more. Ranks these tests, net of cost.
    thresholds
        Show how far each probability or utility must move to change the decision.
    explain
        Print the worked solution instead, in this notation.
    language
        That of the worked solution.
    level
        The chance that each interval holds its value, where tables are uncertain.
    seed
        For the draws of those tables.
    """
    net = open_model(model)
    findings = parse_findings(given, net.variables)
    strategy = net.solve(findings, memory_limit=parse_bytes(memory_limit), work_limit=work_limit)
    if explain:
        worked = strategy.explain(language).to_dict()
        return print_json(worked) if json else print(worked[explain].rstrip())
    name = decision or next(iter(strategy.decisions), None)
    is_due = name is not None and not strategy.policy(name).parents
    sections = {"outcome": _if_affordable(partial(_outcome, strategy))}
    if name and is_due:
        drawn = partial(_uncertain_options, strategy, name, level, seed)
        sections["options"] = (
            _if_affordable(drawn) if net.is_uncertain else _options(strategy, name)
        )
    if net.is_uncertain and name:
        sections["learning"] = _if_affordable(lambda: _ranked(strategy.value_of_learning(rng=seed)))
    if tests or cost:
        sections["tests"] = _ranked(
            strategy.next_tests(name, costs=parse_costs(cost, net.variables))
        )
    if thresholds:
        sections["thresholds"] = _ranked(strategy.thresholds(name))
    if json:
        return print_json(strategy.to_dict() | {key: data for key, (_, data) in sections.items()})
    return print(strategy, *[text for text, _ in sections.values() if text], sep="\n\n")


def _if_affordable(section: Callable[[], _Section]) -> _Section:
    """What nobody asked for must not cost them the policies."""
    try:
        return section()
    except TooLarge as error:
        return printable(f"Left out: {error}"), None


def _ranked(ranking: Any) -> _Section:
    return repr(ranking), ranking.to_dict()


def _outcome(strategy: Strategy) -> _Section:
    total = strategy.distribution
    low, median, high = total.ppf([0.025, 0.5, 0.975]).tolist()
    data: dict[str, Any] = {"sd": float(total.std()), "median": median, "low": low, "high": high}
    text = "Total utility: median {1}, sd {0}, 95% from {2} to {3}".format(
        *map(amount, data.values())
    )
    with suppress(DataError):  # a utility with slopes has no list of outcomes
        data["outcomes"] = outcomes = list(strategy.outcomes.items())
        if len(outcomes) <= _MOST_OUTCOMES:
            lines = [[amount(utility), probability(p), bar(p)] for utility, p in outcomes]
            text = columns([["total utility", "probability"], *lines], ">>")
    return text, data


def _options(strategy: Strategy, name: str) -> _Section:
    """A person has them in the policy."""
    rows = [{"option": o, "expected_utility": u} for o, u in strategy.options(name).items()]
    return "", rows


def _uncertain_options(strategy: Strategy, name: str, level: float, seed: int) -> _Section:
    chances, ends = strategy.chance_best(name, rng=seed), strategy.intervals(name, level, rng=seed)
    rows, lines = _options(strategy, name)[1], []
    for row, chance, interval in zip(rows, chances.values(), ends.values(), strict=True):
        row |= {"interval": interval, "chance_best": chance}
        span = " to ".join(map(amount, interval))
        lines.append([row["option"], amount(row["expected_utility"]), span, f"{chance:.1%}"])
    heading = [name, "expected utility", f"{100 * level:g}% interval", "chance best"]
    return f"By 1,000 seeded draws of the tables\n{columns([heading, *lines], '<>>>')}", rows
