"""`posteriori convert`: a model in another format."""

import warnings
from pathlib import Path

import posteriori as po
from posteriori.atomic import replacing
from posteriori.cli.arguments import Json, Model, open_any_model, print_json
from posteriori.cli.output_file import Force, check_output
from posteriori.errors import ModelError
from posteriori.formats.export import FormatWarning
from posteriori.printing.text import count, printable


def convert(
    model: Model,
    output: Path,
    /,
    *,
    steps: int | None = None,
    encoding: str | None = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write a model in another format, and say what that format cannot hold.

    Parameters
    ----------
    output
        The new file. Its name ends in .json, .bif, .xmlbif, .net, .xdsl, .uai or .pgmpy.json, and
        then in .gz to gzip it. With .svg it is a drawing.
    steps
        Unroll a model with time into an ordinary network of so many steps.
    encoding
        The encoding of the model's file, if it is an unusual one.
    """
    check_output(output, None, force)
    with warnings.catch_warnings(record=True, action="always", category=FormatWarning) as caught:
        net = open_any_model(model, encoding)
        if steps is not None:
            if not isinstance(net, po.DynamicNetwork):
                raise ModelError(f"{model} has no time to unroll. Leave out --steps.")
            net = net.unroll(steps)
        if output.suffix.lower() == ".svg":
            with replacing(output) as draft:
                draft.write_text(_drawn(net), "utf-8")
        else:
            po.write(net, output)
    reports = [str(warning.message) for warning in caught or []]
    if json:
        print_json({"output": str(output), "variables": len(net.variables), "reports": reports})
        return
    for line in f"Wrote {count(len(net.variables), 'variable')} to {output}.", *reports:
        print(printable(line))


def _drawn(net: "po.Network | po.DynamicNetwork") -> str:
    if isinstance(net, po.DynamicNetwork):
        return net.to_svg()
    return (net.solve() if net._model.decisions else net.given()).to_svg()
