"""The exceptions. Each message names the thing, the rule, the value and the way out."""

from collections.abc import Iterable


class Error(Exception):
    """The base of every error that Posteriori raises on purpose."""


class ModelError(Error, ValueError):
    """A model, a prior or a model file breaks a rule."""


class DataError(Error, ValueError):
    """Data, a finding or a question does not fit the model."""


class DataWarning(UserWarning):
    """The data were used, but perhaps not as they were meant."""


class UnknownName(DataError, KeyError):
    """No variable or state has this name. A KeyError too, so that mappings behave as usual."""

    __str__ = Exception.__str__  # KeyError would quote the message


class ImpossibleFindings(Error):
    """The findings have probability zero.

    `conflict` names findings that cannot hold together, none of which can be left out.
    """

    def __init__(self, message: str, conflict: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.conflict = tuple(conflict)


class TooLarge(Error):
    """The job needs more memory or work than its limit allows."""


class TooFewSamples(TooLarge):
    """So few samples carry the weight that neither an estimate nor its error could be trusted."""


class MissingExtra(Error, ImportError):
    """A feature needs packages that are installed on request."""

    @classmethod
    def named(cls, extra: str, feature: str) -> "MissingExtra":
        return cls(
            f"{feature} needs the '{extra}' extra. Install it from the project's folder "
            f'with: pip install ".[{extra}]"'
        )
