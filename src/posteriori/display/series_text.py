"""The report of a forecast in time, as text."""

from collections.abc import Iterator

from posteriori.display.forecast_text import Report, estimate_text, question_lines
from posteriori.printing.text import columns, count, printable


def heading(report: Report) -> str:
    by = f" by {report['by']}" if report["by"] else ""
    values = count(report["count"], "value")
    return f"{report['column']}{by} over {report['time']}: {values}, in steps of {report['step']}"


def render(report: Report) -> str:
    """A table and the findings for each series, and then the notes."""
    parts = [printable(heading(report))]
    asked = question_lines({**report, "next": 1, "groups": []})
    ready = [group for group in report["groups"] if group["forecasts"]]
    for group in ready:
        rows = [[row["time"], *(ask(row) for ask in asked.values())] for row in group["forecasts"]]
        table = columns([[report["time"], *asked], *rows], "<" + ">" * len(asked))
        title = f"{report['by']} = {group['group']}: {count(group['count'], 'value')}"
        parts += [f"{printable(title)}\n{table}" if report["by"] else table]
        parts += ["\n".join(_findings(report, group))]
    notes = list(report["notes"])
    if lacking := len(report["groups"]) - len(ready):
        notes.append(f"No forecast for {count(lacking, 'group')}: each needs {report['needs']}.")
    if report["left_out"]:
        notes.append(f"Gaps: {count(report['left_out'], 'row')} with no value.")
    return "\n\n".join(filter(None, [*parts, "\n".join(notes)]))


def _findings(report: Report, group: Report) -> Iterator[str]:
    if together := group["together"]:
        many, draws = f"{report['next']:,}", f"from {together['draws']:,} seeded draws"
        for side, sign, limit in ("above", ">", report["limit"]), ("below", "<", report["below"]):
            if limit is not None:
                chance = _percent(together[f"any_{side}"])
                yield f"P(any of {many} {sign} {limit:.15g}): {chance}, {draws}."
        if "total" in together:
            yield f"Total of {many}: {estimate_text(together['total'])}, {draws}."
    for change in group["changes"]:
        yield f"It probably changed after {change['after']} ({_percent(change['probability'])})."
    if not group["changes"]:
        yield "No sudden change stands out."
    names = {"season": f"season of {group['season']:.4g} steps" if group["season"] else None}
    weights = ((names.get(name, name), weight) for name, weight in group["weights"].items())
    yield f"Weights: {', '.join(f'{name} {_percent(weight)}' for name, weight in weights if name)}."


def _percent(chance: float) -> str:
    return "<1%" if chance < 0.005 else ">99%" if chance > 0.995 else f"{chance:.0%}"
