"""Whether a worked solution's probabilities are written as decimals or as fractions."""

import math
from decimal import Decimal
from fractions import Fraction

from posteriori.printing.notation import Formula, Piece
from posteriori.queries.derivation import Term

# Denominators: of a number that is taken for a fraction unasked, and of any that is written.
_SIMPLE, _LARGEST = 1000, 100_000


class Numerals:
    """With `fractions` left None, the terms that are `noted` decide."""

    def __init__(self, fractions: bool | None) -> None:
        self._fractions = fractions
        self._denominator = 1  # that all the terms share

    def noted(self, terms: list[Term]) -> list[Term]:
        """Turns to fractions if all the numbers are simple ones, and a decimal would round some."""
        numbers = {number for term in terms for number in term.numbers}
        simple = [each for number in numbers if (each := _fraction(number, _SIMPLE))]
        if self._fractions is None and len(simple) == len(numbers):
            self._fractions = any(10**6 % each.denominator for each in simple) or None
        products = (_fraction(term.product, _LARGEST) for term in terms)
        self._denominator = math.lcm(self._denominator, *(p.denominator for p in products if p))
        return terms

    def shown(self, number: Decimal, over: int | None = None) -> Piece:
        """A fraction is over the shared denominator if that is small, so that it adds at sight."""
        if not (self._fractions and (exact := _fraction(number, _LARGEST))):
            return number
        over = math.lcm(exact.denominator, over or self._denominator)
        return f"{exact * over}/{over}" if exact < 1 and over <= _LARGEST else str(exact)

    def as_fraction(self, answer: Decimal) -> Formula:
        """As " = 6/7", or nothing where the answer is no simple fraction."""
        exact = _fraction(answer, _LARGEST if self._fractions else _SIMPLE)
        return (f" = {exact}",) if exact and exact < 1 else ()


def _fraction(number: Decimal, largest_denominator: int) -> Fraction | None:
    """The fraction that is this probability to the last digits, if there is one."""
    fraction = Fraction(min(float(number), 1)).limit_denominator(largest_denominator)
    return fraction if fraction and math.isclose(fraction, number, rel_tol=1e-13) else None
