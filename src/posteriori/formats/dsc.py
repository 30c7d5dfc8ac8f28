"""Microsoft's DSC format, as bnlearn and MSBN write it: BIF's elder, with numbered rows."""

import re

from posteriori.formats.bif import keyword, states_of
from posteriori.formats.builder import LineError, NetworkBuilder
from posteriori.formats.probability import Probabilities
from posteriori.formats.properties import read_properties
from posteriori.formats.scanner import Block, plain, scan, shown
from posteriori.network import Network

_ASIDES = ("properties", "service", "partitions")  # none of them changes a probability
_OPENING = r'(?:(?!node\b)\w++\s++)?network\b\s*+("\w*+"|[^\s"]*+)\s*+'


def parse(text: str) -> Network:
    builder = NetworkBuilder()
    probabilities = Probabilities(by_position=True)
    whole = scan(text, "/")
    for line, statement in whole.statements():
        raise LineError(line, f"Expected a block, but found {shown(statement)}.")
    blocks = whole.blocks
    # The line that names the network needs no block, so it runs into the next heading.
    if blocks and (opening := re.match(_OPENING, blocks[0].heading)):
        title = plain(opening[1])
        builder.title = "" if title == "unknown" else title  # bnlearn's word for no title
        blocks[0].line += opening[0].count("\n")
        blocks[0].heading = blocks[0].heading[opening.end() :] or "properties"
    for block in blocks:
        kind = keyword(block.heading)
        if kind == "node":
            _node(block, builder)
        elif kind == "probability":
            builder.define(*probabilities.definition(block))
        elif kind not in _ASIDES:
            raise block.unexpected("'node' or 'probability'")
    return builder.network()


def _node(block: Block, builder: NetworkBuilder) -> None:
    name = plain(block.heading[len("node") :])
    texts = [re.sub(r"^(\w++)\s++is\b", r"\1 =", text) for _, text in block.statements()]
    if any(keyword(text) == "function" for text in texts):
        builder.refuse(block.line, name, "function node")
    # The label of a node is its part in troubleshooting; its title is called its name.
    about = read_properties(plain(text) for text in texts if keyword(text) != "label")
    builder.declare(block.line, name, states_of(block, name, builder), **about)
