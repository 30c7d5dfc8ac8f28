"""XML as a tree of elements that know their lines. No entity is expanded and nothing is fetched."""

import re
from typing import NamedTuple, NoReturn
from xml.parsers import expat

from posteriori.errors import ModelError
from posteriori.formats.builder import LineError
from posteriori.formats.limits import MOST_DEPTH, MOST_PARTS

NOT_IN_XML = r"\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff"
"""The characters that XML forbids or changes, for use inside [] in a pattern."""


class Element(NamedTuple):
    """Tags and the names of attributes are in lower case, without a namespace."""

    line: int
    tag: str
    attributes: dict[str, str]
    children: list["Element"]
    pieces: list[str]

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

    def all(self, tag: str) -> list["Element"]:
        return [child for child in self.children if child.tag == tag]

    def optional(self, tag: str) -> "Element | None":
        found = self.all(tag)
        if len(found) > 1:
            raise LineError(found[1].line, f"<{self.tag}> may hold only one <{tag}>.")
        return found[0] if found else None

    def one(self, tag: str) -> "Element":
        if child := self.optional(tag):
            return child
        raise LineError(self.line, f"<{self.tag}> lacks its <{tag}>.")

    def text_of(self, tag: str) -> str:
        """The text of the child with this tag, or nothing if there is none."""
        child = self.optional(tag)
        return child.text if child else ""

    def words(self, tag: str) -> list[str]:
        return self.text_of(tag).split()


def root_of(text: str) -> Element:
    """The outermost element."""
    if text.count("<") - text.count("</") > MOST_PARTS:
        raise ModelError(f"It has more than {MOST_PARTS:,} elements, which is the limit.")
    parser = expat.ParserCreate()
    document = Element(0, "", {}, [], [])
    open_elements = [document]

    def start(tag: str, attributes: dict[str, str]) -> None:
        line = parser.CurrentLineNumber
        if len(open_elements) > MOST_DEPTH:
            raise LineError(line, f"Elements nest more than {MOST_DEPTH} deep.")
        if attributes:
            attributes = {name.lower(): value for name, value in attributes.items()}
        element = Element(line, tag.rpartition(":")[2].lower(), attributes, [], [])
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def refuse_entity(name: str, *_: object) -> NoReturn:
        raise LineError(
            parser.CurrentLineNumber, f"The entity {name!r} is not expanded. Write its text out."
        )

    parser.buffer_text = True
    parser.specified_attributes = True  # defaults could multiply the size of a file
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_elements.pop()
    parser.CharacterDataHandler = lambda piece: open_elements[-1].pieces.append(piece)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    # The text is decoded already, and JavaBayes wrote a declaration that is not good XML.
    if declaration := re.match(r"\s*+<\?xml\s[^>]*+>", text, re.IGNORECASE):
        text = "\n" * declaration[0].count("\n") + text[declaration.end() :]
    try:
        parser.Parse(text.encode(errors="surrogatepass"), True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        if len(open_elements) > 1 and cause.startswith(("no element found", "unclosed")):
            cause = f"it ends inside the <{open_elements[-1].tag}> of line {open_elements[-1].line}"
        raise LineError(error.lineno, f"The XML is broken: {cause}.") from None
    return document.children[0]


def escaped(text: str) -> str:
    """Text for an element, or for an attribute between double quotes."""
    for letter, code in (
        ("&", "amp"),
        ("<", "lt"),
        (">", "gt"),
        ('"', "quot"),
        ("\n", "#10"),
        ("\t", "#9"),
    ):
        text = text.replace(letter, f"&{code};")
    return text
