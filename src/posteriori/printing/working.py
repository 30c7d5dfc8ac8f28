"""A worked solution, set in plain text, Markdown or LaTeX."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

from posteriori.errors import DataError
from posteriori.printing.notation import Formula, in_latex, in_text, latex_text
from posteriori.printing.text import columns, printable

Line = str | Formula
"""A sentence or a formula."""

LANGUAGES = "en", "ja"


class Step(NamedTuple):
    heading: str
    lines: Sequence[Line]
    table: Sequence[Sequence[Line | Decimal]] = ()  # its first row is the heading


def phrases(table: Mapping[str, tuple[str, str]], language: str) -> dict[str, str]:
    """One language's half of a table of English and Japanese."""
    if language not in LANGUAGES:
        raise DataError(f"The language is 'en' or 'ja', not {language!r}.")
    return {key: texts[LANGUAGES.index(language)] for key, texts in table.items()}


@dataclass(frozen=True, repr=False)
class Worked:
    """A worked solution. It prints as text, and shows as Markdown in a notebook."""

    title: Formula
    steps: tuple[Step, ...]

    def text(self) -> str:
        """For a terminal."""
        parts = [in_text(self.title)]
        for number, step in enumerate(self.steps, 1):
            lines = [_set(line, printable, "  {}", in_text) for line in step.lines]
            lines += ["  " + line for line in columns(_cells(step, str, in_text)).splitlines()]
            parts.append("\n   ".join([f"{number}. {step.heading}", *lines]))
        return "\n\n".join(parts)

    def markdown(self) -> str:
        """Formulas are plain Unicode, so that it reads the same without a maths renderer."""
        parts = [f"### {_in_markdown(self.title)}"]
        for number, step in enumerate(self.steps, 1):
            parts.append(f"**{number}. {step.heading}**")
            parts += [_set(line, _markdown, "> {}", _in_markdown) for line in step.lines]
            if step.table:
                heading, *body = _cells(step, _markdown, _in_markdown)
                rows = heading, ["---"] * len(heading), *body
                parts.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
        return "\n\n".join(parts) + "\n"

    def latex(self) -> str:
        """A fragment that needs no package. A long formula breaks across lines by itself."""
        parts = [rf"\subsection*{{\raggedright {_inline(self.title)}}}"]
        for number, step in enumerate(self.steps, 1):
            parts.append(
                rf"\paragraph{{{number}. {latex_text(step.heading)}}}\mbox{{}}\par\nobreak"
            )
            parts += [_set(line, _paragraph, _DISPLAY, in_latex) for line in step.lines]
            if step.table:
                # The braces keep a label such as [0,5) from being read as an option of \\.
                rows = [
                    "{}" + " & ".join(row) + r" \\" for row in _cells(step, latex_text, _inline)
                ]
                begin = (
                    rf"\begin{{center}}\footnotesize\begin{{tabular}}{{{'l' * len(step.table[0])}}}"
                )
                parts += [begin, rows[0] + r" \hline", *rows[1:], r"\end{tabular}\end{center}"]
        return "\n".join(parts) + "\n"

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as `json.dumps` wants it."""
        return {"text": self.text(), "markdown": self.markdown(), "latex": self.latex()}

    def __repr__(self) -> str:
        return self.text()

    _repr_markdown_ = markdown


_DISPLAY = (
    r"{{\raggedright\lineskiplimit=3pt\lineskip=5pt\leftskip=2em"
    r"\smallskip\noindent\hangindent=2em$\displaystyle {}$\par\medskip}}"
)

_Words = Callable[[str], str]
_Notation = Callable[[Formula], str]


def _set(line: Line, words: _Words, frame: str, notation: _Notation) -> str:
    return words(line) if isinstance(line, str) else frame.format(notation(line))


def _cells(step: Step, words: _Words, notation: _Notation) -> list[list[str]]:
    return [
        [
            _set((cell,) if isinstance(cell, Decimal) else cell, words, "{}", notation)
            for cell in row
        ]
        for row in step.table
    ]


def _paragraph(sentence: str) -> str:
    return rf"\noindent {latex_text(sentence)}\par"


def _inline(formula: Formula) -> str:
    return f"${in_latex(formula)}$"


def _in_markdown(formula: Formula) -> str:
    return _markdown(in_text(formula))


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~#@]|:(?=//)", r"\\\g<0>", printable(text))
