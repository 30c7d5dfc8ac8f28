"""Every example in the READMEs and the manual runs, and prints what it says."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

from posteriori.cli.app import main

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ posteriori ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
FIRST_COMMAND = re.compile(r"bin/posteriori (.*)\n```\n\n```text\n([^`]*)")
PICTURE = re.compile(r"\]\(images/(.*?)\)")
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
READMES = sorted(ROOT.glob("README*.md"))
PAGES = [*READMES, *sorted(ROOT.glob("docs/*.md"))]
WITH_EXAMPLES = [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for language, example in EXAMPLE.findall(page.read_text("utf-8")):
        if language == "console":
            run_commands(example, capsys)
        elif ">>>" in example:
            example = example.replace("\n\n", "\n")  # a blank line would end the output
            test = doctest.DocTestParser().get_doctest(example, names, page.name, str(page), 0)
            assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed
            names = test.globs
        else:
            exec(compile(example, page.name, "exec"), names)
    if page.name.startswith("tutorial"):
        # To renew docs/images, run with --basetemp and copy the pictures from there.
        pictures = PICTURE.findall(page.read_text("utf-8"))
        assert pictures
        assert [name for name in pictures if not (tmp_path / name).exists()] == []


@pytest.mark.parametrize("page", READMES, ids=lambda page: page.name)
def test_first_command(page, capsys):
    arguments, printed = FIRST_COMMAND.search(page.read_text("utf-8")).groups()
    run_commands(f"$ posteriori {arguments}\n{printed}", capsys)


def run_commands(example, capsys):
    """Each command succeeds, and prints what follows it, if anything does."""
    commands = COMMAND.findall(example)
    assert commands
    for arguments, expected in commands:
        capsys.readouterr()
        assert main(shlex.split(arguments.replace("\\\n", ""))) == 0
        printed = capsys.readouterr().out
        assert not expected or doctest.OutputChecker().check_output(expected, printed, FLAGS), (
            printed
        )
