"""Formulas, written once and set in plain text or in LaTeX.

Our notation is Unicode, with braces that group as in x^{a + b}, √{a + b} and ÷{top}{bottom}.
Square brackets grow with what they hold, ⦃ ⦄ are braces that show, and · is a product with no sign.
"""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import NamedTuple

from posteriori.printing.text import printable


class Word(NamedTuple):
    """Someone's name or label, which stays text in every notation."""

    text: str


class SumOver(NamedTuple):
    names: str


Piece = str | Word | SumOver | Decimal
"""A plain string is our own notation, such as "P(" or " × "."""

Formula = tuple[Piece, ...]

_WIDEST_FRACTION = 90  # in letters. LaTeX cannot break one across lines.
_INNERMOST_GROUP = re.compile(r"÷\{([^{}]*)\}\{([^{}]*)\}|([\^√_])\{([^{}]*)\}")
_TEXT_COMMANDS = "backslash", "asciitilde", "asciicircum", "less", "greater", "bar"
_LATEX_TEXT = str.maketrans(
    {letter: "\\" + letter for letter in "#$%&_{}"}
    | {letter: rf"\text{name}{{}}" for letter, name in zip("\\~^<>|", _TEXT_COMMANDS, strict=True)}
)
_COMMANDS = (
    "×times ∝propto …cdots ∼sim ∈in ≤le ≥ge ∞infty ∫int Σsum Πprod √sqrt ÷frac ΓGamma ΛLambda "
    "ΨPsi αalpha βbeta θtheta κkappa λlambda μmu νnu πpi σsigma τtau"
)
_LATEX_SIGNS = str.maketrans(
    {entry[0]: f"\\{entry[1:]} " for entry in _COMMANDS.split()}
    | {"−": "-", "′": "'", "²": "^2", "ᵀ": r"^\top ", "ᵢ": "_i", "ⱼ": "_j", "₀": "_0"}
    | {
        "|": r"\mid\nobreak ",
        "·": r"\penalty999\,",
        "[": r"\left[",
        "]": r"\right]",
        "⦃": r"\{",
        "⦄": r"\}",
    }
)


def joined(parts: Iterable[Formula], sign: str) -> Formula:
    return tuple(piece for part in parts for piece in (sign, *part))[1:]


def worked_out(numbers: Sequence[Piece], sign: str, result: Piece) -> Formula:
    """As "0.1 × 0.6 = 0.06". One number alone needs no working."""
    return (*joined(zip(numbers), sign), " = ", result) if len(numbers) > 1 else (result,)


def ratio(top: Formula, bottom: Formula) -> Formula:
    """A product over one factor."""
    if max(len(in_text(top)), len(in_text(bottom))) > _WIDEST_FRACTION:
        return (*top, " / ", *bottom)
    return ("÷{", *top, "}{", *bottom, "}")


def number(value: Decimal | float, digits: int = 6) -> str:
    """Also past the range of a float."""
    is_float = not value or -300 < Decimal(value).adjusted() < 300
    return f"{float(value):.{digits}g}" if is_float else f"{value:.{digits - 1}e}"


def in_text(formula: Formula) -> str:
    text, words = _apart(formula, "Σ⦃\0⦄ ")
    while (simpler := _INNERMOST_GROUP.sub(_on_one_line, text)) != text:
        text = simpler
    return _filled(text.translate(str.maketrans("⦃⦄·", "{} ")), map(printable, words))


def in_latex(formula: Formula) -> str:
    text, words = _apart(formula, "Σ_{\\mbox{\\scriptsize\0}} ")
    text = re.sub(r"(?<=\d)e\+?(-?)0*(\d+)", r" \\cdot 10^{\1\2}", text)
    text = re.sub(r"(?<![\\A-Za-z])[A-Za-z]{3,}|\btr\b", r"\\mathrm{\g<0>}", text)
    text = re.sub(r"(.)\u0304", r"\\bar{\1}", re.sub(r"(.)\u0302", r"\\hat{\1}", text))
    text = re.sub(r"(?<=\)) (?=[PL]\()|(?<=[,;]) ", "·", text)  # a line may break here
    text = text.replace("\0", "\\mbox{\0}")
    return _filled(text.translate(_LATEX_SIGNS), map(latex_text, words))


def latex_text(text: str) -> str:
    return printable(text).translate(_LATEX_TEXT)


def _apart(formula: Formula, sum_over: str) -> tuple[str, list[str]]:
    """Our notation with a NUL for each word, and the words, which no rule may touch."""

    def ours(piece: Piece) -> str:
        if isinstance(piece, Word | SumOver):
            return "\0" if isinstance(piece, Word) else sum_over
        return piece if isinstance(piece, str) else number(piece)

    return "".join(map(ours, formula)), [p[0] for p in formula if isinstance(p, Word | SumOver)]


def _filled(text: str, words: Iterable[str]) -> str:
    each = iter(words)
    return re.sub("\0", lambda _: next(each), text)


def _on_one_line(group: re.Match[str]) -> str:
    top, bottom, sign, inner = group.groups()
    if sign:
        return sign + _bracketed(inner, " ·/−-")
    slash = "/" if re.fullmatch(r"[\w′]+", top + bottom) else " / "
    quotient = _bracketed(top, "+−/") + slash + _bracketed(bottom, " ·/")
    return f"({quotient})" if group.string.startswith("·", group.end()) else quotient


def _bracketed(text: str, signs: str) -> str:
    """In brackets if it has one of these signs outside all of its own."""
    depth = 0
    for letter in text:
        depth += (letter in "([") - (letter in ")]")
        if not depth and letter in signs:
            return f"({text})"
    return text
