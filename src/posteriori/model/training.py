"""What a learnt network remembers of its data: a few totals, and never a row."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from posteriori.printing.text import count
from posteriori.variables import listing


@dataclass(frozen=True, kw_only=True)
class Training:
    rows: int = 0
    gaps: int = 0  # cells without a value, the marked ones included
    marked: int = 0  # cells that said "?" or "NA"
    unobserved: tuple[str, ...] = ()  # variables of which no row had a value
    joined: tuple[str, ...] = ()  # variables with a state that was spelt in several ways
    searched_rows: int = 0  # how many rows the arcs came from, if that was not all
    iterations: int = 0  # of EM, the last time that gaps needed it
    converged: bool = True
    sweeps: int = 0  # of data augmentation, that time; 0 where the posterior is exact
    sources: tuple[str, ...] = ()  # digests of the files that the command line has counted

    def then(self, later: "Training") -> "Training":
        """The record of learning from both sets of data, one after the other."""
        never = [name for name in later.unobserved if name in self.unobserved or not self.rows]
        return replace(
            later if later.sweeps else self,
            rows=self.rows + later.rows,
            gaps=self.gaps + later.gaps,
            marked=self.marked + later.marked,
            unobserved=tuple(never),
            joined=self.joined,
            sources=self.sources + later.sources,
            searched_rows=self.searched_rows or later.searched_rows,
            converged=self.converged and later.converged,
        )

    def renamed(self, names: Mapping[str, str]) -> "Training":
        def each(listed: tuple[str, ...]) -> tuple[str, ...]:
            return tuple([names.get(name, name) for name in listed])

        return replace(self, unobserved=each(self.unobserved), joined=each(self.joined))

    def notes(self) -> list[str]:
        gaps = f" with {count(self.gaps, 'gap')}" if self.gaps else ""
        marked = f", {self.marked:,} of them marked 'NA', '?' or the like" if self.marked else ""
        notes = [f"Learnt from {count(self.rows, 'row')}{gaps}{marked}."]
        if self.unobserved:
            notes.append(f"No row had a value for {listing(self.unobserved)}.")
        if self.joined:
            notes.append(
                f"Labels that differ only in letter case were joined in {listing(self.joined)}. "
                "Declare the states to keep them apart."
            )
        if self.sweeps:
            ending = "converged in" if self.converged else "did not converge in"
            notes.append(
                f"Gaps are taken to be missing at random. EM {ending} "
                f"{count(self.iterations, 'iteration')}; the posterior is an approximation, from "
                f"{self.sweeps:,} seeded sweeps of data augmentation."
            )
        if self.searched_rows:
            notes.append(f"The arcs come from a random {self.searched_rows:,} of the rows.")
        return notes
