"""What a learnt network remembers of its data: a few totals, and never a row."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from posteriori.printing.text import count
from posteriori.variables import listing

ENOUGH_DRAWS = 25
"""A chain has mixed if it is worth so many independent draws of every row."""

_COLUMNS = {
    "normal": "Normal about a regression on their parents",
    "rescaled": "Normal about a regression, on a fitted scale such as the log",
    "binned": "Cut into bins",
    "nearest": "A state for each value, and any other number finds the nearest",
    "hidden": "Hidden, and inferred from the columns",
    "identifiers": "Left out as identifiers",
    "dates": "Left out as dates",
    "texts": "Left out as free text, or for too many labels",
    "empty": "Left out as empty",
}


@dataclass(frozen=True, kw_only=True)
class Training:
    """The record of learning, as `net.training` gives it. `net.notes` says the same in words.

    Attributes
    ----------
    rows, gaps, marked
        Counts of the rows, of the cells without a value, and of those that said "?" or "NA".
    normal, rescaled, binned, nearest
        The columns of numbers, by what became of them.
    hidden
        The variables that were declared hidden.
    identifiers, dates, texts, empty
        The columns that were left out, by the reason.
    iterations, sweeps, effective_draws, converged
        The work that gaps last took: EM's iterations, the sampler's sweeps, how many independent
        draws those were worth, and whether that was enough.
    """

    rows: int = 0
    gaps: int = 0  # cells without a value, the marked ones included
    marked: int = 0  # cells that said "?" or "NA"
    unobserved: tuple[str, ...] = ()  # variables of which no row had a value
    hidden: tuple[str, ...] = ()  # those that were declared to have none
    joined: tuple[str, ...] = ()  # variables with a state that was spelt in several ways
    # What became of the columns of numbers, and of those that were left out.
    normal: tuple[str, ...] = ()
    rescaled: tuple[str, ...] = ()
    binned: tuple[str, ...] = ()
    nearest: tuple[str, ...] = ()
    identifiers: tuple[str, ...] = ()
    dates: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()
    empty: tuple[str, ...] = ()
    searched_rows: int = 0  # how many rows the arcs came from, if that was not all
    iterations: int = 0  # of EM, the last time that gaps needed it
    converged: bool = True  # false once the sweeps have failed to mix, or EM alone to settle
    sweeps: int = 0  # of data augmentation, that time; 0 where the posterior is exact
    effective_draws: int = 0  # what those were worth, for the row that mixed worst
    sources: tuple[str, ...] = ()  # digests of the files that the command line has counted

    def then(self, later: "Training") -> "Training":
        """The record of learning from both sets of data, one after the other."""
        never = [name for name in later.unobserved if name in self.unobserved or not self.rows]
        return replace(
            self,
            iterations=(later if later.sweeps else self).iterations,
            effective_draws=(later if later.sweeps else self).effective_draws,
            sweeps=later.sweeps or self.sweeps,
            rows=self.rows + later.rows,
            gaps=self.gaps + later.gaps,
            marked=self.marked + later.marked,
            unobserved=tuple(never),
            sources=self.sources + later.sources,
            searched_rows=self.searched_rows or later.searched_rows,
            converged=self.converged and later.converged,
        )

    def renamed(self, names: Mapping[str, str]) -> "Training":
        lists: dict[str, Any] = {
            field: tuple([names.get(name, name) for name in getattr(self, field)])
            for field in ("unobserved", "joined", *_COLUMNS)
        }
        return replace(self, **lists)

    def notes(self) -> list[str]:
        gaps = f" with {count(self.gaps, 'gap')}" if self.gaps else ""
        marked = f", {self.marked:,} of them marked 'NA', '?' or the like" if self.marked else ""
        notes = [f"Learnt from {count(self.rows, 'row')}{gaps}{marked}."]
        for field, fate in _COLUMNS.items():
            if names := getattr(self, field):
                notes.append(f"{fate}: {', '.join(map(repr, names))}.")
        if self.normal or self.rescaled:
            notes.append(
                "Where a number's numeric parent is not observed, its Student's t is approximated "
                "by a normal."
            )
        if lacking := [name for name in self.unobserved if name not in self.hidden]:
            notes.append(f"No row had a value for {listing(lacking)}.")
        if self.joined:
            notes.append(
                f"Labels that differ only in letter case were joined in {listing(self.joined)}. "
                "Declare the states to keep them apart."
            )
        if self.sweeps:
            method = (
                "data augmentation" if self.iterations or self.effective_draws else "stochastic EM"
            )
            draws = count(self.effective_draws, "independent draw")
            worth = f", worth about {draws}" if self.effective_draws else ""
            notes.append(
                "Gaps are taken to be missing at random. The posterior is an approximation, from "
                f"{self.sweeps:,} seeded sweeps of {method}{worth}."
            )
        elif self.iterations:
            notes.append(
                "The classes are the best of several seeded starts, after "
                f"{count(self.iterations, 'iteration')} of EM. The posterior is an approximation."
            )
        if not self.converged:
            notes.append("Learning did not converge, so intervals may be too narrow.")
        if self.searched_rows:
            notes.append(f"The arcs come from a random {self.searched_rows:,} of the rows.")
        return notes
