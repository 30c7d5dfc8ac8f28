"""The words and numbers of the side panel, and of the drawer that shows one variable."""

from collections.abc import Iterable

from posteriori.decisions.strategy import Strategy
from posteriori.display.lettering import amount, percent
from posteriori.printing.html import paragraph
from posteriori.printing.text import printable
from posteriori.queries.beliefs import Beliefs
from posteriori.variables import Label
from posteriori.view.scene import Json, Scene, stated

_MOST_RANKED = 5
_MOST_SPELT_OUT = 2  # targets in an explanation; of more, only the unusual states are shown
_MOST_WEIGHED = 3  # targets for which the findings are ranked
_MOST_TABLE_CELLS = 10_000
_NO_EFFECT = 1e-12


def explanations(scene: Scene, address: str) -> Json:
    asked, beliefs = scene.read(address)
    best = beliefs.most_probable(_MOST_RANKED, over=asked.targets)
    remark = "The likeliest states of the targets together."
    usual: dict[str, Label] = {}
    if len(asked.targets) > _MOST_SPELT_OUT and (prior := scene.prior):
        usual = {name: max(prior[name], key=prior[name].__getitem__) for name in asked.targets}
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
    asked, beliefs = scene.read(address)
    if scene.is_diagram and (strategy := scene.strategy(asked.findings)).decisions:
        return _worth_knowing(scene, strategy)
    tests = beliefs.next_tests(asked.targets)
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
    asked, beliefs = scene.read(address)
    if not asked.findings:
        return {"parts": [_part("There are no findings yet.", [])]}
    targets, parts = list(asked.targets), []
    if prior := scene.prior:
        targets.sort(key=lambda name: -round(abs(beliefs[name].array - prior[name].array).sum(), 9))
    if len(targets) > _MOST_WEIGHED:
        parts.append(_part(f"Only the {_MOST_WEIGHED} targets that moved most are shown.", []))
    return {"parts": parts + [_impact_on(scene, beliefs, t) for t in targets[:_MOST_WEIGHED]]}


def variable(scene: Scene, name: str) -> Json:
    model = scene.model._model
    number = model.number(name)
    if not model.network:
        return {}
    node = model.nodes[number]
    if number in model.decisions:
        table = paragraph("Before any finding:") + scene.strategy({}).policy(name)._repr_html_()
        return {"description": node.description, "table": table}
    titles = [scene.titles[parent] for parent in node.parents]
    return {"description": node.description, "table": node.table_html(titles, _MOST_TABLE_CELLS)}


def _worth_knowing(scene: Scene, strategy: Strategy) -> Json:
    """Where there is a decision to take, bits would mislead."""
    tests = strategy.next_tests()
    rows = [
        _row(scene.titles[test.name], amount(test.value), test.value / tests[0].value, test.name)
        for test in tests[:_MOST_RANKED]
        if test.value
    ]
    remark = f"{tests.caption()}." if rows else "No one finding would change the decision."
    return {"parts": [_part(remark, rows)]}


def _impact_on(scene: Scene, beliefs: Beliefs, target: str) -> Json:
    found = beliefs.impact(target)
    rows = [
        _row(
            f"{scene.titles[each.name]} = {stated(each.finding)}",
            _points(each.change),
            each.distance,
            each.name,
            f"{each.label}: {percent(each.without[each.label])} without it, "
            f"{percent(found.belief[each.label])} with it",
        )
        for each in found[:_MOST_RANKED]
        if each.distance > _NO_EFFECT
    ]
    title = scene.titles[target]
    return _part(f"For {title}:" if rows else f"For {title}, no single finding matters.", rows)


def _points(change: float) -> str:
    digits = ".1f" if abs(change) >= 0.001 else ".1g"
    return f"{100 * change:+{digits}} points".replace("-", "−")


def _part(remark: str, rows: Iterable[Json]) -> Json:
    return {"remark": printable(remark), "rows": list(rows)}


def _row(text: str, amount: str, share: float, name: str | None = None, detail: str = "") -> Json:
    """A line with a bar that is `share` full. With a `name`, it links to that variable."""
    texts = {"text": printable(text), "amount": amount, "detail": printable(detail)}
    return {**texts, "share": share, "name": name}
