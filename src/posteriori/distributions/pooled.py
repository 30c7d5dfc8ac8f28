"""The mark that stands in a prior's place, where the groups are to learn it together."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Pooled:
    """A prior that is learnt from all of a model's groups, as in `BinomialModel(p=Pooled())`.

    The groups' parameters come from one population, whose mean and spread are integrated out. So a
    group with few data is drawn towards the rest, as far as the groups prove to be alike.
    """
