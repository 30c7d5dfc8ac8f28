"""A plan for one contraction, and the refusal of plans that break the limits."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from posteriori.arrays import Ints
from posteriori.engine.costs import STAGES_SLOWDOWN
from posteriori.engine.dense.layout import Layout, lay_out
from posteriori.engine.limits import Limits, in_bytes, in_time
from posteriori.engine.planning.stages import Stages, in_stages
from posteriori.engine.planning.tree import Cost, Tree
from posteriori.engine.problem import Problem
from posteriori.errors import TooLarge

WAYS_OUT = (
    "Ask about fewer variables, enter more findings, raise memory_limit or work_limit, "
    "or get an approximate answer from net.estimate (--estimate)."
)


class ContractionPlan(NamedTuple):
    """A tree for one problem, with the slices or stages that fit it into memory."""

    problem: Problem
    tree: Tree
    cost: Cost  # of one slice
    sliced: tuple[int, ...] = ()  # the tree is run once for each joint state of these
    stages: Stages | None = None

    @property
    def bytes(self) -> float:
        return (self.stages or self.cost).bytes

    @property
    def slice_sizes(self) -> Ints:
        """How many states each variable has within one slice."""
        sizes = self.problem.domain.sizes.copy()
        sizes[list(self.sliced)] = 1
        return sizes

    def layout(self) -> Layout:
        layout = lay_out(self.tree, self.slice_sizes if self.sliced else self.problem.domain.sizes)
        return in_stages(layout, self.stages) if self.stages else layout

    @property
    def slices(self) -> int:
        return math.prod(map(self.problem.domain.sizes.item, self.sliced))

    @property
    def products(self) -> float:
        return self.slices * self.cost.products

    @property
    def seconds(self) -> float:
        return self.slices * self.cost.seconds * (STAGES_SLOWDOWN if self.stages else 1)


def check_work(plans: Sequence[ContractionPlan], limits: Limits) -> None:
    """Refuse plans that together take more work than the limit, or one that does not fit."""
    products, seconds = sum(plan.products for plan in plans), sum(plan.seconds for plan in plans)
    widest = max(plans, key=lambda plan: plan.bytes)
    if limits.excess(products, seconds) > 1:
        slices = f" in each of {widest.slices:.3g} slices" if widest.sliced else ""
        raise TooLarge(
            f"The exact answer needs {products:.2g} products, about {in_time(seconds)}, and "
            f"{in_bytes(widest.bytes)} of memory{slices}. The work limit is {limits.work_text}. "
            + WAYS_OUT
        )
    limits.check_memory(widest.bytes, "Even the smallest part of the exact answer")
