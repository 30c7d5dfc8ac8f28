"""What the Matplotlib plots share: the import, the colours, and text that stays text."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from posteriori.atomic import replacing
from posteriori.errors import DataError, MissingExtra

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, GREY = "#0072B2", "#D55E00", "#009E73", "0.82"  # safe for colour blindness
COLOURS = BLUE, ORANGE, GREEN, "#CC79A7", "#E69F00", "#56B4E9"

_JAPANESE_FONTS = "Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic", "Meiryo", "IPAexGothic"


def plain_text() -> dict[str, Any]:
    """Properties for someone's text: "$ per $" is no formula, and Japanese finds a font."""
    try:
        from matplotlib import font_manager, rcParams
    except ImportError:
        raise MissingExtra.named("plot", "A plot") from None
    installed = font_manager.get_font_names()
    fonts = [*rcParams["font.family"], *[font for font in _JAPANESE_FONTS if font in installed]]
    return {"parse_math": False, "usetex": False, "fontfamily": fonts}


@contextmanager
def themed() -> Iterator[None]:
    """For a figure of our own."""
    theme: Any = {
        "font.family": plain_text()["fontfamily"],
        "text.parse_math": False,
        "text.usetex": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "font.size": 10,
        "lines.markersize": 5,
    }
    import matplotlib

    with matplotlib.rc_context(theme):
        yield


@contextmanager
def saved_figure(path: Path, inches: tuple[float, float]) -> Iterator["Figure"]:
    """A new figure, which replaces the file once it is drawn."""
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise DataError(f"A plot's file must end in .png, .svg or .pdf, unlike {path}.")
    with themed(), replacing(path) as draft:
        from matplotlib.figure import Figure

        figure = Figure(inches, layout="constrained")
        yield figure
        figure.savefig(draft, format=path.suffix[1:].lower(), dpi=130)


def axes_or_new(ax: "Axes | None", height: float) -> "Axes":
    """The caller's axes, or those of a new figure that pyplot will show."""
    if ax is not None:
        return ax
    with themed():
        from matplotlib import pyplot

        return pyplot.subplots(figsize=(7.5, height), layout="constrained")[1]
