"""The words and numbers of the side panel."""

import itertools
from collections.abc import Iterable
from dataclasses import replace

from posteriori.decisions.strategy import Strategy
from posteriori.display.lettering import amount, one_line, percent
from posteriori.queries.impact import FindingImpact
from posteriori.variables import Label
from posteriori.view import wording
from posteriori.view.scene import Answer, Json, Scene

_MOST_RANKED = 5
_MOST_SPELT_OUT = 2  # targets in an explanation; of more, only the unusual states are shown
_MOST_WEIGHED = 3  # targets for which the findings are ranked
_MOST_CASES = 8  # of a policy
_NO_EFFECT = 1e-12


def sections(answer: Answer) -> list[str]:
    """The questions that this case raises, the quickest first."""
    deciding = ["policies", "tests"] * bool(answer.strategy and answer.strategy.decisions)
    return list(
        dict.fromkeys(deciding + ["explanations", "impact", "tests"] * bool(answer.targets))
    )


def policies(scene: Scene, address: str) -> Json:
    if not (strategy := scene.read(address).strategy):
        return {"parts": []}
    return {"parts": [_policy(scene, strategy, own) for own in strategy.decisions[:_MOST_RANKED]]}


def explanations(scene: Scene, address: str) -> Json:
    answer = scene.read(address)
    best = answer.beliefs.most_probable(_MOST_RANKED, over=answer.targets)
    remark = "The likeliest states of the targets together."
    usual = {}
    if len(answer.targets) > _MOST_SPELT_OUT and answer.prior:
        usual = {name: _usual(answer, name) for name in answer.targets}
        remark += " Any not named is in its usual state."
    if best.tied:
        remark += " More are as likely as the last."

    def spelt(states: dict[str, Label]) -> str:
        unusual = [name for name, label in states.items() if label != usual.get(name)]
        phrases = (f"{scene.titles[name]}\xa0=\xa0{states[name]}" for name in unusual)
        return ", ".join(phrases) or "All as usual"

    rows = (_row(spelt(e.states), percent(e.probability), e.probability) for e in best)
    return {"parts": [_part(remark, rows)]}


def next_tests(scene: Scene, address: str) -> Json:
    answer = scene.read(address)
    if answer.strategy and answer.strategy.decisions:
        return _worth_knowing(scene, answer.strategy)
    tests = answer.beliefs.next_tests(answer.targets)
    rows = [
        _row(
            scene.titles[test.name],
            f"{test.information:.3f} bits" if test.information >= 0.0005 else "<0.001 bits",
            test.information / tests.entropy,
            test.name,
        )
        for test in tests[:_MOST_RANKED]
        if test.information
    ]
    remark = f"Expected information, of {tests.entropy:#.3g} bits unknown."
    if tests.draws:
        remark += f" It is estimated from {tests.draws:,} draws."
    return {"parts": [_part(remark if rows else "Nothing else would tell more.", rows)]}


def impact(scene: Scene, address: str) -> Json:
    answer = scene.read(address)
    if not (beliefs := answer.beliefs).findings:
        return {"parts": [_part("There are no findings yet.", [])]}
    targets, parts = list(answer.targets), []
    if prior := answer.prior:
        targets.sort(key=lambda name: -round(abs(beliefs[name].array - prior[name].array).sum(), 9))
    if len(targets) > _MOST_WEIGHED:
        parts.append(_part(f"Only the {_MOST_WEIGHED} targets that moved most are shown.", []))
    return {"parts": parts + [_impact_on(scene, answer, t) for t in targets[:_MOST_WEIGHED]]}


def _worth_knowing(scene: Scene, strategy: Strategy) -> Json:
    """Where there is a decision to take, bits would mislead."""
    tests = strategy.next_tests()
    rows = [
        _row(scene.titles[test.name], amount(test.value), test.value / tests[0].value, test.name)
        for test in tests[:_MOST_RANKED]
        if test.value
    ]
    remark = f"{replace(tests, before=scene.titles[tests.before]).caption()}."
    return {"parts": [_part(remark if rows else "No one finding would change the decision.", rows)]}


def _policy(scene: Scene, strategy: Strategy, name: str) -> Json:
    policy, title = strategy.policy(name), scene.titles[name]
    if not policy.parents:
        best, options = policy.rule().best, strategy.options(name).items()
        rows = [_row(f"{own}{' (best)' * (own in best)}", amount(u)) for own, u in options]
        return _part(f"{title}: each option's expected utility.", rows)
    rows = []
    for given, best, utilities in map(policy.rule, itertools.islice(policy, _MOST_CASES)):
        each = ", ".join(f"{option}: {amount(u)}" for option, u in utilities.items())
        rows.append(_row(wording.case(scene, given), " or ".join(map(str, best)), detail=each))
    some = f" These are {len(rows)} of {len(policy):,} cases." * (len(policy) > len(rows))
    return _part(f"{title}: the best option, and what each is worth from there on.{some}", rows)


def _impact_on(scene: Scene, answer: Answer, target: str) -> Json:
    found, usual = answer.beliefs.impact(target), _usual(answer, target)

    def row(each: FindingImpact) -> Json:
        """It tells of the fault that rose, and not of the usual state that fell."""
        changes = {own: p - each.without[own] for own, p in found.belief.items() if own != usual}
        label = max(changes, key=lambda own: abs(changes[own]))
        chances = percent(each.without[label]), percent(found.belief[label])
        detail = "{}: {} without it, {} with it".format(label, *chances)
        text = wording.finding(scene, each.name, each.finding)
        return _row(text, _points(changes[label]), each.distance, each.name, detail)

    rows = [row(each) for each in found[:_MOST_RANKED] if each.distance > _NO_EFFECT]
    title = scene.titles[target]
    return _part(f"For {title}:" if rows else f"For {title}, no single finding matters.", rows)


def _usual(answer: Answer, name: str) -> Label | None:
    """The likeliest state before any finding."""
    return max(answer.prior[name], key=answer.prior[name].__getitem__) if answer.prior else None


def _points(change: float) -> str:
    digits = ".1f" if abs(change) >= 0.001 else ".1g"
    return f"{100 * change:+{digits}} points".replace("-", "−")


def _part(remark: str, rows: Iterable[Json]) -> Json:
    return {"remark": one_line(remark), "rows": list(rows)}


def _row(
    text: str, amount: str, share: float | None = None, name: str | None = None, detail: str = ""
) -> Json:
    """A line with a bar that is `share` full. With a `name`, it links to that variable."""
    texts = {"text": one_line(text), "amount": one_line(amount), "detail": one_line(detail)}
    return {**texts, "share": share, "name": name}
