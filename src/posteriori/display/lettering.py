"""Text for a drawing, which must fit its box although no font is at hand to measure."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from os.path import commonprefix

from posteriori.printing.text import printable

# In ems, rounded up from Helvetica and the fonts that share its widths.
_GROUPS = {
    0.24: "ijl'",
    0.29: " !,./:;I[\\]ft|",
    0.39: '"()*-`r{}',
    0.51: "Jcksvxyz",
    0.57: "#$0123456789?L_abdeghnopqu",
    0.68: "&+<=>ABEFKPSTVXYZ^~",
    0.79: "CDGHNOQRUw",
    0.90: "%Mm",
    1.02: "@W…",
}
_EMS = {letter: ems for ems, letters in _GROUPS.items() for letter in letters}
_CONTEXT = 5  # letters kept before the first that differs
_LONGEST = 400  # letters that are looked at; no line holds more
_LINE_BREAK = re.compile(r" ?[\t\r\n][ \t\r\n]*")
_BREAK = re.compile(r"(?<=[ _/-])(?! )|(?<=[a-z])(?=[A-Z])|(?=[\u3041-\u9fff])")


@cache
def _ems(letter: str) -> float:
    if letter in _EMS:
        return _EMS[letter]
    if unicodedata.category(letter) in ("Mn", "Me", "Cf"):
        return 0
    if unicodedata.category(letter) == "So":  # emoji
        return 1.3
    if unicodedata.east_asian_width(letter) in "WF":
        return 1
    return _EMS.get(unicodedata.normalize("NFD", letter)[0], 0.85 if letter.isupper() else 0.7)


def length(text: str, size: float) -> float:
    """The pixels that the text takes at a font size."""
    return size * sum(map(_ems, text))


def one_line(value: object) -> str:
    """Someone's text, with a space for each line break or tab."""
    return printable(_LINE_BREAK.sub(" ", str(value)))


def shortened(value: object, size: float, room: float) -> str:
    """The text on one line, without its middle if it must be: labels often differ at the end."""
    text = one_line(value)
    if len(text) <= _LONGEST and length(text, size) <= room:
        return text
    room -= length("…", size)
    head = text[: _fitting(text, size, 0.65 * room)]
    tail = text[len(text) - _fitting(text[::-1], size, room - length(head, size)) :]
    return f"{head.rstrip()}…{tail.lstrip()}"


def told_apart(values: Sequence[object], size: float, room: float) -> list[str]:
    """Each text shortened. Those that would look alike start where they differ, or are numbered."""
    texts, labels = map(one_line, values), [shortened(value, size, room) for value in values]
    if len(set(labels)) == len(labels):
        return labels
    pairs = list(zip(labels, texts, strict=True))
    for at, (label, text) in enumerate(pairs):
        alike = [other for own, other in pairs if own == label]
        if "…" in label and len(alike) > 1:
            shared = len(commonprefix(alike))  # noqa: RUF071 (these are letters, not paths)
            start = max(text.rfind(" ", 0, shared) + 1, shared - _CONTEXT)
            labels[at] = shortened("…" * (start > 0) + text[start:], size, room)
    if len(set(labels)) == len(labels):
        return labels
    return [shortened(f"{at}. {label}", size, room) for at, label in enumerate(labels, 1)]


def wrapped(value: str, size: float, room: float, most_lines: int) -> list[str]:
    """The text in lines, broken between words where there are any."""
    rest, lines = one_line(re.sub(" +", " ", value).strip()), list[str]()
    while len(lines) < most_lines - 1 and (end := _fitting(rest, size, room)) < len(rest):
        breaks = [found.start() for found in _BREAK.finditer(rest[: end + 1])]
        end = max((at for at in breaks if end / 3 < at <= end), default=end)
        lines.append(rest[:end].rstrip())
        rest = rest[end:].lstrip()
    return [*lines, shortened(rest, size, room)]


def percent(p: float) -> str:
    """To a tenth, or to one digit. Only the impossible is 0%, and only the certain 100%."""
    if 0 < p < 0.0000095:
        return f"{p:.0e}".replace("e-0", "e-")
    if 0 < p < 0.00095:
        return f"{100 * p:.1g}%"
    if 0.9995 <= p < 1:
        return ">99.9%"
    # Each way to an answer has its own last bits, which must not decide a tie such as 25.25%.
    return f"{round(100 * p, 9):.1f}".removesuffix(".0") + "%"


def figure(x: float) -> str:
    """A number to four digits."""
    return amount(float(f"{x:.4g}"))


def _fitting(text: str, size: float, room: float) -> int:
    """How many of the first letters fit."""
    ends = range(1, min(len(text), _LONGEST) + 1)
    return bisect_right(ends, room, key=lambda end: length(text[:end], size))


def amount(utility: float, rounding: float = 0) -> str:
    """Six digits, or all that come before the point. What is within `rounding` of 0 prints so."""
    if abs(utility) <= rounding:
        return "0"
    return f"{utility:,.0f}" if 1e5 <= abs(utility) < 1e15 else f"{utility:,.6g}"
