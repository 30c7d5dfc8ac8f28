"""The scanner of the formats that use braces: BIF, DSC, NET and DNE.

All four are blocks, `heading { statement; ... }`. One pass removes the comments and masks each
quoted string as a single word. After it, every brace, comma and semicolon is what it seems, so
the text can be cut with the methods of `str`, which is far quicker than word by word.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from posteriori.arrays import Floats
from posteriori.errors import ModelError
from posteriori.formats.builder import LineError, numbers
from posteriori.formats.limits import MOST_DEPTH, MOST_PARTS

_STRING = r'"(?:[^"\\]++|\\.)*+(?P<closed>")?'
_COMMENTS = {
    "/": r"//(?<!://)[^\n]*+|/\*.*?(?:\*/|\Z)",  # the slashes of an address start no comment
    "%": r"%[^\n]*+",
}
_MASK = r'"[0-9a-f]*+"'
_ESCAPE = r'\\(["\\nrt])|\\\n[ \t]*+(?:\\\|)?'  # the second continues a line in Netica
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\", None: ""}


class Statement(NamedTuple):
    line: int
    text: str


@dataclass(slots=True)
class Block:
    """`stretches` are the lines and texts between its braces, outside the inner `blocks`."""

    line: int
    heading: str
    stretches: list[tuple[int, str]]
    blocks: list["Block"]

    def only_text(self) -> str:
        """The text of a block that may hold no other."""
        if self.blocks:
            raise LineError(self.blocks[0].line, f"A '}}' is missing after line {self.line}.")
        return self.stretches[0][1] if self.stretches else ""

    def statements(self) -> Iterator[Statement]:
        for line, stretch in self.stretches:
            *texts, rest = stretch.split(";")
            for text in texts:
                line += text.count("\n")
                if text := text.lstrip():
                    yield Statement(line - text.count("\n"), text.rstrip())
            if rest := rest.rstrip():
                line += rest.count("\n")
                raise LineError(line, f"A ';' is missing after {shown(rest[-200:])}.")

    def fields(self) -> dict[str, Statement]:
        """The values of the statements `name = value;`, by name in lower case."""
        fields: dict[str, Statement] = {}
        for line, text in self.statements():
            name, equals, value = text.partition("=")
            name = name.rstrip().lower()
            # Only Hugin's expressions, which are never read, hold another "=".
            if not equals or len(name.split()) != 1 or ("=" in value and name != "model_data"):
                raise LineError(line, f"Expected 'name = value;', but found {shown(text)}.")
            if name in fields and name in ("data", "parents", "probs", "states"):
                raise LineError(line, f"{name!r} is given on line {fields[name].line} too.")
            fields[name] = Statement(line, value.lstrip())
        return fields

    def unexpected(self, wanted: str) -> LineError:
        return LineError(self.line, f"Expected {wanted}, but found {shown(self.heading + ' {')}.")


def scan(text: str, comment_mark: str) -> Block:
    """The whole text as a block. Comments start with "%", or with "/" as they do in C."""
    if '"' in text or comment_mark in text:
        text = re.sub(f"{_STRING}|{_COMMENTS[comment_mark]}", _masked, text, flags=re.DOTALL)
    if text.count("{") > MOST_PARTS:
        raise ModelError(f"It has more than {MOST_PARTS:,} blocks, which is the limit.")
    whole = block = Block(1, "", [], [])
    outer: list[Block] = []
    line = 1
    *closed, rest = text.split("}", MOST_PARTS + 1)
    for piece in closed:
        openings = piece.split("{")
        stretch = openings.pop()
        for opening in openings:
            before, semicolon, heading = opening.rpartition(";")
            if before:
                block.stretches.append((line, before + semicolon))
            line += opening.count("\n")
            outer.append(block)
            heading = heading.lstrip()
            breaks = heading.count("\n") if "\n" in heading else 0  # `count` is slow to call
            block = Block(line - breaks, heading.rstrip(), [], [])
            outer[-1].blocks.append(block)
            if len(outer) > MOST_DEPTH:
                raise LineError(line, f"Blocks nest more than {MOST_DEPTH} deep.")
        if stretch not in ("", ";\n"):
            block.stretches.append((line, stretch))
        line += stretch.count("\n")
        if not outer:
            raise LineError(line, "This '}' closes nothing.")
        block = outer.pop()
    rest = rest.rstrip("\x1a\0; \t\n")  # DOS ended files with the first
    if outer or rest:
        inside = f"the block of line {block.line}" if outer else shown(rest)
        raise LineError(line + rest.count("\n"), f"The file ends in {inside}. Is it cut short?")
    return whole


def _masked(found: re.Match[str]) -> str:
    """A space for a comment, and hexadecimal digits for a string. Lines keep their numbers."""
    text = found[0]
    if text[0] != '"':
        return " " + "\n" * text.count("\n")
    if not found["closed"]:
        line = found.string.count("\n", 0, found.start()) + 1
        raise LineError(line, "A quotation starts here and never ends.")
    return f' "{text[1:-1].encode(errors="surrogatepass").hex()}" ' + "\n" * text.count("\n")


def unmasked(word: str) -> str:
    """The text that a quoted string stands for. A bare word stands for itself."""
    if not word.startswith('"'):
        return word
    text = bytes.fromhex(word[1:-1]).decode(errors="surrogatepass")
    return re.sub(_ESCAPE, lambda found: _ESCAPED[found[1]], text) if "\\" in text else text


def plain(text: str) -> str:
    """A value as text: a string without its quotes, or bare words as they stand."""
    if '"' not in text:
        return text.strip()
    return re.sub(_MASK, lambda found: unmasked(found[0]), text.strip())


def shown(text: str) -> str:
    """The start of some scanned text, for a message."""
    text = re.sub(_MASK, lambda found: f'"{unmasked(found[0])}"', text[:1000])
    return repr(" ".join(text.split())[:60])


def words(text: str) -> list[str]:
    """The words and strings of a list, with or without commas."""
    found = text.replace(",", " ").split()
    return list(map(unmasked, found)) if '"' in text else found


def items(value: Statement | None) -> list[str]:
    """The words and strings of a list in parentheses, however they nest."""
    return words(value.text.replace("(", " ").replace(")", " ")) if value else []


def cells(value: Statement) -> Floats:
    """The numbers of a list in parentheses, however they nest."""
    try:
        return numbers(items(value))
    except ModelError as error:
        raise LineError(value.line, error) from None


def text_of(value: Statement | None) -> str:
    return plain(value.text) if value else ""


def quoted(text: str) -> str:
    """A string as these formats write it."""
    for code, letter in ("\\", "\\"), ('"', '"'), ("n", "\n"):
        text = text.replace(letter, f"\\{code}")
    return f'"{text}"'
