"""`posteriori explain`: the worked solution for one belief."""

from typing import Literal

from posteriori.cli.arguments import Given, Json, Model, open_model, parse_findings, print_json


def explain(
    model: Model,
    /,
    target: str,
    *,
    given: Given = (),
    method: Literal["chain", "bayes", "joint"] | None = None,
    format: Literal["text", "markdown", "latex"] = "text",
    language: Literal["en", "ja"] = "en",
    fractions: bool | None = None,
    json: Json = False,
) -> None:
    """Work out one probability step by step, as a teacher would.

    Parameters
    ----------
    target
        The variable to solve for.
    method
        By the chain rule, Bayes' rule or the joint table. Without it, the one that suits.
    format
        The notation.
    language
        English or Japanese.
    fractions
        Write fractions. Without it, they are used where a decimal would round an input.
    """
    net = open_model(model)
    beliefs = net.given(parse_findings(given, net.variables))
    solution = beliefs.explain(target, method=method, language=language, fractions=fractions)
    if json:
        print_json(solution.to_dict())
    else:
        print(solution.to_dict()[format].rstrip())
