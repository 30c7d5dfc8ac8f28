"""The `posteriori` command: finds the subcommand, and turns failures into one message."""

import codecs
import io
import os
import sys
import warnings
from collections.abc import Sequence

from cyclopts import App, CycloptsError

from posteriori.errors import Error
from posteriori.printing.text import printable

COMMANDS = {
    "query": "Show the probability of each state, given the findings.",
    "diagnose": "Show the likeliest faults, the best diagnoses, and what to probe next.",
    "decide": "Find the best policy for a network with decisions and utilities.",
    "effect": "Show what setting one variable does to another.",
    "explain": "Work out one probability step by step.",
    "learn": "Learn a network from a table.",
    "validate": "Score a learnt network's predictions on rows that were held out.",
    "predict": "Give the posteriors for every row of a table.",
    "track": "Follow a model with time through a table: filter, smooth or forecast.",
    "forecast": "Forecast the next values of a column.",
    "convert": "Write a model in another format.",
    "view": "Open a network in a browser.",
}

app = App(
    name="posteriori",
    help="Exact Bayesian reasoning.",
    result_action="return_none",
    print_error=False,
    exit_on_error=False,
    suppress_keyboard_interrupt=False,
)
for place, (command, summary) in enumerate(COMMANDS.items()):  # each is imported when called
    app.command(f"posteriori.cli.{command}:{command}", name=command, help=summary, sort_key=place)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        codecs.register_error("posteriori", _substitute)
        sys.stdout.reconfigure(errors="posteriori")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(message)
            app(arguments)
        sys.stdout.flush()
    except CycloptsError as error:
        _say(f"{error} Try --help.")
        return 2
    except KeyboardInterrupt:
        _say("Interrupted.")
        return 130
    except BrokenPipeError:
        _abandon_output()
        _say("The output was closed before it was complete.")
        return 141
    except OSError as error:
        _say(f"{error.filename}: {error.strerror}." if error.filename else error)
        return 1
    except MemoryError:
        _say("The machine ran out of memory.")
        return 1
    except Error as error:
        _say(error)
        return 1
    return 0


def _say(message: object) -> None:
    print("posteriori:", "\n".join(map(printable, str(message).split("\n"))), file=sys.stderr)


def _abandon_output() -> None:
    """Keep Python from trying to write the rest once more as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _substitute(error: UnicodeError) -> tuple[str, int]:
    """What to print for a character that the terminal lacks: "#" for a bar, else its code."""
    assert isinstance(error, UnicodeEncodeError)
    letter = error.object[error.start]
    stand_in = "#" if letter in "▌▋▊▉█" else "" if letter in "▏▎▍" else ascii(letter)[1:-1]
    return stand_in, error.start + 1
