"""The page's sentences about a case, in which variables go by the titles on their cards."""

import re
from collections.abc import Iterable, Mapping

from posteriori.decisions.strategy import Strategy
from posteriori.display.lettering import amount, one_line
from posteriori.errors import Error, ImpossibleFindings, TooLarge
from posteriori.model.findings import Finding, Likelihood, OneOf
from posteriori.model.node import Node
from posteriori.queries.ranking import from_log
from posteriori.variables import Label
from posteriori.view.address import Row, parse
from posteriori.view.rows import columns_of
from posteriori.view.scene import Answer, Json, Scene
from posteriori.view.timeline import Unrolled

_LIBRARY_S_ADVICE = re.compile(r"[^.]*work_limit.*")  # the sentence that ends a refusal
_ADVICE = " Enter more findings, choose fewer targets, or restart with a higher --work-limit."


def finding(scene: Scene, name: str, found: Finding) -> str:
    title = scene.titles[name]
    if isinstance(found, Likelihood):
        return f"{title}, likelihood {_numbers(found.pairs)}"
    if isinstance(found, OneOf):
        found = " or ".join(map(str, found.labels))
    return one_line(f"{title} = {found:.15g}" if isinstance(found, float) else f"{title} = {found}")


def case(scene: Scene, findings: Mapping[str, Finding]) -> str:
    return ", ".join(finding(scene, name, found) for name, found in findings.items())


def row_name(scene: Scene, name: str, given: Mapping[str, Finding]) -> str:
    if given:
        return f"{scene.titles[name]}, if {case(scene, given)}"
    return scene.titles[name] + ", its leak" * bool(_node(scene, name).parents)


def changed_row(scene: Scene, row: Row) -> str:
    values = zip(columns_of(_node(scene, row.name)), row.values, strict=True)
    repeats = isinstance(scene.model, Unrolled) and row.name not in scene.model.dynamic.static
    steps = ", in each step with this table" * repeats
    return f"{row_name(scene, row.name, row.given)} {_numbers(values)}{steps}"


def status(scene: Scene, answer: Answer) -> str:
    if answer.strategy:
        return _advice(scene, answer.strategy)
    beliefs, variables = answer.beliefs, scene.model.variables
    if not beliefs.findings:
        return ""
    if beliefs.model.network and all(
        variables[name] and not isinstance(found, Likelihood)
        for name, found in beliefs.findings.items()
    ):
        return f"P(findings) = {from_log(min(beliefs.log_evidence, 0))}"
    return f"log evidence = {beliefs.log_evidence:.6g}"  # a density or a weight


def refusal(scene: Scene, question: str, error: Error) -> Json:
    """The error, with a way out that the page has."""
    if isinstance(error, ImpossibleFindings) and error.conflict:
        findings = parse(question.partition("#")[0], scene.model.variables).findings
        listed = case(scene, {name: findings[name] for name in error.conflict})
        said = f"These findings are impossible together: {listed}. Retract or correct one of them."
        if len(error.conflict) == 1:
            said = f"The finding {listed} is impossible in this model."
        return {"error": said, "conflict": error.conflict}
    if isinstance(error, TooLarge):
        return {"error": _LIBRARY_S_ADVICE.sub(_ADVICE, str(error))}
    return {"error": str(error)}


def _numbers(by_state: Iterable[tuple[Label, float]]) -> str:
    return one_line(f"({', '.join(f'{label}: {number:g}' for label, number in by_state)})")


def _node(scene: Scene, name: str) -> Node:
    return scene.model._model.directed("").nodes[name]


def _advice(scene: Scene, strategy: Strategy) -> str:
    """The expected utility, and what to do next."""
    text = f"Expected utility {amount(strategy.expected_utility)}"
    text += "" if strategy.is_optimal else " (a local optimum)"
    for policy in map(strategy.policy, strategy.decisions[:1]):
        title = scene.titles[policy.name]
        if policy.parents:
            text += f". {title} depends on {', '.join(scene.titles[p] for p in policy.parents)}"
        else:
            text += f". Best {title}: {' or '.join(map(one_line, policy.rule().best))}"
    return text
