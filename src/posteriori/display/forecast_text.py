"""A forecast's report as text: one group in full, or a line for each of many."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from posteriori.printing.text import columns, count, printable, probability

Report = Mapping[str, Any]
Figures = Mapping[str, Any]
"""Numbers by name, with None for one that is infinite."""

_INSTEAD = {
    None: ("This model fits the data better:", "The model that was asked for:"),
    "line": ("Following a line through the rows:", "If there is no trend:"),
    "recent": ("From the last third of the rows alone:", "If there is no trend:"),
}


def render(report: Report) -> str:
    """What speaks against the model comes first, and then the answer of one that fits."""
    doubts = "\n".join(printable(f"Warning: {doubt['text']}") for doubt in report["doubts"])
    parts = [doubts]
    if instead := report["instead"]:
        advice, otherwise = _INSTEAD[instead.get("trend")]
        parts = [f"{doubts}\n{advice}", *_answer(instead), *_details(instead), otherwise]
    notes = "\n".join(_notes(report))
    return "\n\n".join(filter(None, [*parts, *_answer(report), *_details(report), notes]))


def heading(report: Report) -> str:
    by = f" by {report['by']}" if report["by"] else ""
    on = f" on {', '.join(report['on'])}" if "on" in report else ""
    model = f"{'pooled ' * report['pooled']}{report['model']} model"
    details = "".join(f", for {name} = {value:.15g}" for name, value in report["details"].items())
    return f"{report['column']}{by}{on}: {model} of {count(report['count'], 'value')}{details}"


def _answer(report: Report) -> list[str]:
    table = _at_rows if "on" in report else _grouped if report["by"] else _single
    return [printable(heading(report)), table(report)]


def _interval_name(report: Report) -> str:
    return f"{100 * report['level']:.10g}% interval"


def _median(figures: Figures) -> str:
    return _number(figures["median"], figures)


def _interval(figures: Figures) -> str:
    return f"{_number(figures['low'], figures)} to {_number(figures['high'], figures)}"


def question_lines(report: Report) -> dict[str, Callable[[Figures], str]]:
    asked: dict[str, Callable[[Figures], str]] = {
        "median": _median,
        _interval_name(report): _interval,
    }
    many = f"{report['next']:,}"
    for side, sign, limit in ("above", ">", report["limit"]), ("below", "<", report["below"]):
        if limit is not None:
            asked[f"P(next {sign} {limit:.15g})"] = partial(_chance, side, side)
            if report["next"] > 1:
                asked[f"P(any of {many} {sign} {limit:.15g})"] = partial(
                    _chance, f"any_{side}", side
                )
    if _totals(report):
        asked[f"total of {many}"] = lambda f: estimate_text(f["total"]) if "total" in f else "-"
    return asked


def _totals(report: Report) -> list[Figures]:
    predictives = (group["predictive"] or {} for group in report["groups"])
    return [each["total"] for each in predictives if "total" in each]


def estimate_text(figures: Figures) -> str:
    return f"{_median(figures)} ({_interval(figures)})"


def _chance(key: str, side: str, figures: Figures) -> str:
    p = figures[key]
    return "<1e-300" if p < 1e-300 and figures[f"log_{side}"] is not None else probability(p)


def _number(value: float | None, figures: Figures) -> str:
    """Enough digits to show three of the distance to the interval's nearer end."""
    if value is None:
        return "inf"
    if (value.is_integer() and abs(value) < 1e15) or abs(value) < 1e-300:
        return f"{value:.0f}"
    median, ends = figures["median"] or 0, (figures["low"], figures["high"])
    gap = min((abs(end - median) for end in ends if end is not None), default=0)
    extra = math.floor(math.log10(abs(value))) - math.floor(math.log10(gap)) if gap > 0 else 0
    digits = min(max(3 + extra, 3), 17)
    if 1e3 <= abs(value) < 1e15:
        digits = max(digits, len(f"{abs(value):.0f}"))
    return f"{value:#.{digits}g}".removesuffix(".")


def _answers(answer: Callable[[Figures], str], group: Report) -> list[str]:
    return [answer(group[kind]) if group[kind] else "-" for kind in ("predictive", "plug_in")]


def _single(report: Report) -> str:
    [group] = report["groups"]
    rows = [[name, *_answers(answer, group)] for name, answer in question_lines(report).items()]
    return columns([["", "predictive", "plug-in"], *rows], "<>>")


def _grouped(report: Report) -> str:
    _, *asked = question_lines(report).items()
    groups = report["groups"]
    first = next(iter(next(group["parameters"] for group in groups if group["parameters"])))
    names = (cell for name, _ in asked for cell in (name, "plug-in"))
    rows = [[report["by"], "values", f"{first} ({_interval_name(report)})", *names]]
    rows[0][3] = f"next: {rows[0][3]}"
    for group in groups:
        estimate = estimate_text(group["parameters"][first]) if group["parameters"] else "-"
        answers = (cell for _, answer in asked for cell in _answers(answer, group))
        rows.append([group["group"], group["count"], estimate, *answers])
    return columns(rows, "<" + ">" * len(rows[0]))


def _at_rows(report: Report) -> str:
    asked = question_lines(report)
    rows = [
        [row["group"], *(answer(row["predictive"]) for answer in asked.values())]
        for row in report["groups"]
    ]
    return columns([[", ".join(report["on"]), *asked], *rows], "<" + ">" * len(asked))


def _details(report: Report) -> list[str]:
    """The parameters or the ranking, and then the families' weights."""
    if report["by"]:
        return [*([_ranking(report)] if report["ranking"] else []), *_weights(report)]
    title, parameters = "parameter", report["groups"][0]["parameters"]
    if "on" in report:
        of_logs = next(iter(report["weights"])) == "lognormal"
        title, parameters = "coefficient" + ", of the log" * of_logs, report["coefficients"]
    rows = [[name, _median(each), _interval(each)] for name, each in parameters.items()]
    return [columns([[title, "estimate", _interval_name(report)], *rows], "<>>"), *_weights(report)]


def _ranking(report: Report) -> str:
    ranking, labels = report["ranking"], [group["group"] for group in report["groups"]]
    gain = "lift" if "lift" in ranking["groups"][0] else "difference"
    best, against = f"P({ranking['best']} {ranking['parameter']})", f"{gain} over {labels[0]}"
    rows = [[report["by"], best, "expected loss", f"{against} ({_interval_name(report)})"]]
    for label, each in zip(labels, ranking["groups"], strict=True):
        loss = "inf" if each["expected_loss"] is None else f"{each['expected_loss']:.3g}"
        shown = _percentages(each[gain]) if gain == "lift" else estimate_text(each[gain])
        rows.append([label, probability(each["chance_best"]), loss, shown if rows[1:] else "-"])
    return columns(rows, "<>>>")


def _percentages(figures: Figures) -> str:
    shown = ("inf" if x is None or x > 1e6 else f"{x:+.1%}" for x in figures.values())
    return "{} ({} to {})".format(*shown)


def _weights(report: Report) -> list[str]:
    shares = [f"{name} {share:.0%}" for name, share in report["weights"].items() if share >= 0.005]
    return [f"Weights: {', '.join(shares)}."] if len(report["weights"]) > 1 else []


def _notes(report: Report) -> list[str]:
    groups, notes = report["groups"], []
    if len(groups) == 1 and report["limit"] is not None and groups[0]["plug_in"]:
        ours, theirs = (groups[0][kind]["above"] for kind in ("predictive", "plug_in"))
        if ours > 1.1 * theirs > 0:
            notes.append(f"The plug-in understates the chance {ours / theirs:.3g} times.")
    if lacking := sum(not group["predictive"] for group in groups):
        notes.append(f"No forecast for {count(lacking, 'group')}: each needs {report['needs']}.")
    if "on" not in report and any(each["predictive"] and not each["plug_in"] for each in groups):
        notes.append("A plug-in of '-' has too little data for a maximum-likelihood estimate.")
    if draws := next(iter(_totals(report)), {}).get("draws"):
        notes.append(f"The total is an estimate from {draws:,} seeded draws.")
    if report["censored"]:
        notes.append(f"Censored: {count(report['censored'], 'value')}.")
    if report["left_out"]:
        lack = "value" + " or no group" * bool(report["by"]) + " or no predictor" * ("on" in report)
        notes.append(f"Left out: {count(report['left_out'], 'row')} with no {lack}.")
    prior = report["prior"] or "the default"
    if report["pooled"]:
        weak = ", with a weak one on their spread" * report["weak_hyperprior"]
        prior = f"learnt from all the groups{weak}. --no-pool forecasts each from its own rows"
    return [*notes, f"Prior: {prior}."]
