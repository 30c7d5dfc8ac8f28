"""A dynamic network as it is usually drawn: what a step looks back at, the step, and the static."""

from collections import Counter

from posteriori.display.drawing import Subject
from posteriori.display.steps import BandedDrawing
from posteriori.errors import TooLarge
from posteriori.printing.html import paragraph
from posteriori.temporal.previous import Previous
from posteriori.temporal.template import Template


def steps_svg(template: Template, title: str) -> str:
    """The arcs are those that hold once the first steps are over."""
    latest = {family.variable: family for family in template.families}
    places = sorted(
        {place for family in latest.values() for place in family.parents} | {(v, 0) for v in latest}
    )
    numbers = {place: number for number, place in enumerate(places)}
    arcs = [(numbers[place], numbers[v, 0]) for v, own in latest.items() for place in own.parents]
    titles = [latest[at].node.title.strip() or v.name for at, v in enumerate(template.variables)]
    uses, subjects, captions = Counter(titles), [], []
    earlier = "Earlier steps" if template.lag > 1 else "Previous step"
    for number, lag in places:
        variable = template.variables[number]
        name, shown = variable.name, titles[number] if uses[titles[number]] == 1 else variable.name
        if lag:
            name, shown = Previous(name, lag), Previous(shown, lag)
        subjects.append(Subject(name, shown, variable.states or ["a number"], None))
        captions.append(earlier if lag else "Static" if number < template.static else "This step")
    bands = [own for own in (earlier, "This step", "Static") if own in captions]
    drawing = BandedDrawing(subjects, arcs, list(map(bands.index, captions)), bands)
    return drawing.svg([None] * len(subjects), title or "Dynamic network")


def steps_html(template: Template, title: str) -> str:
    """For a notebook, which must be able to show any object."""
    try:
        return f'<div class="tex2jax_ignore mathjax_ignore">{steps_svg(template, title)}</div>'
    except TooLarge as error:
        return paragraph(error)
