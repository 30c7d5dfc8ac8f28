"""Reads a text that is only words between spaces, with comments from "#" to the end of a line."""

import itertools
import re
from contextlib import suppress

import numpy as np

from posteriori.arrays import Floats
from posteriori.formats.builder import LineError

_CHUNK = re.compile(r"(?s).{1,1000000}\S*")  # split a piece at a time: words take 15 times the room


class Words:
    """The words in order. Lines are counted only when there is a fault to report."""

    def __init__(self, text: str) -> None:
        self._text = re.sub("#.*", "", text)
        chunks = _CHUNK.finditer(self._text)
        self._words = itertools.chain.from_iterable(chunk[0].split() for chunk in chunks)
        self.position = 0  # of the next word

    def count(self) -> int:
        """How many words the whole text has."""
        return sum(len(chunk[0].split()) for chunk in _CHUNK.finditer(self._text))

    def word(self, what: str) -> str:
        word = next(self._words, None)
        if word is None:
            raise self.fault(f"The file ends too soon. {what} should follow.")
        self.position += 1
        return word

    def whole(self, what: str, least: int, most: int) -> int:
        word = self.word(what)
        if not (word.isdecimal() and len(word) < 20 and least <= int(word) <= most):
            raise self.fault(
                f"{what} must be a whole number from {least} to {most:,}, not {word[:60]!r}."
            )
        return int(word)

    def weights(self, count: int, owner: str) -> Floats:
        """That many numbers, all finite and none negative."""
        first = self.position
        with suppress(ValueError):
            weights = np.fromiter(map(float, itertools.islice(self._words, count)), float, count)
            if weights.min() >= 0 and weights.max() < np.inf:
                self.position += count
                return weights
        for match in self._matches(first, first + count):
            self.position += 1
            if not _is_weight(match[0]):
                raise self.fault(
                    f"An entry of {owner} must be a finite number, 0 or more, "
                    f"not {match[0][:60]!r}."
                )
        found = self.position - first
        raise self.fault(f"The file ends after {found:,} of the {count:,} entries of {owner}.")

    def finish(self, last: str) -> None:
        if (word := next(self._words, None)) is not None:
            raise LineError(
                self.line(self.position), f"Nothing may follow {last}, but {word[:60]!r} does."
            )

    def fault(self, cause: object) -> LineError:
        """An error at the word that was read last."""
        return LineError(self.line(max(self.position - 1, 0)), cause)

    def line(self, position: int) -> int:
        match = next(self._matches(position, position + 1), None)
        return 1 + self._text.count("\n", 0, match.start() if match else 0)

    def _matches(self, first: int, end: int) -> "itertools.islice[re.Match[str]]":
        return itertools.islice(re.finditer(r"\S+", self._text), first, end)


def _is_weight(word: str) -> bool:
    with suppress(ValueError):
        return 0 <= float(word) < np.inf
    return False
