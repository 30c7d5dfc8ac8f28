"""`posteriori convert`: a model in another format."""

import warnings
from pathlib import Path

import posteriori as po
from posteriori.cli.arguments import Json, Model, open_model, print_json
from posteriori.cli.output_file import Force, check_output
from posteriori.formats.export import FormatWarning
from posteriori.printing.text import count, printable


def convert(
    model: Model,
    output: Path,
    /,
    *,
    encoding: str | None = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write a model in another format, and say what that format cannot hold.

    Parameters
    ----------
    output
        The new file. Its name ends in .json, .bif, .xmlbif, .net, .xdsl, .uai or .pgmpy.json, and
        then in .gz to gzip it.
    encoding
        The encoding of the model's file, if it is an unusual one.
    """
    check_output(output, None, force)
    with warnings.catch_warnings(record=True, action="always", category=FormatWarning) as caught:
        net = po.read(model, encoding=encoding) if encoding else open_model(model)
        po.write(net, output)
    reports = [str(warning.message) for warning in caught or []]
    if json:
        print_json({"output": str(output), "variables": len(net.variables), "reports": reports})
        return
    for line in f"Wrote {count(len(net.variables), 'variable')} to {output}.", *reports:
        print(printable(line))
