"""The cost of a question, known before any memory is taken for it."""

import math
from dataclasses import dataclass

from posteriori.compilation.blocks import MOST_COMPONENTS, MixtureCost
from posteriori.engine.limits import in_bytes, in_time
from posteriori.inference.case import Case
from posteriori.model.graph import is_forest
from posteriori.printing.text import columns, count


@dataclass(frozen=True, repr=False)
class Plan:
    """What it takes to compute every marginal. Made by `net.plan`.

    Attributes
    ----------
    work, seconds
        The products of the forward pass over all slices, and an estimate of the time once compiled.
    memory, largest_table
        The bytes at the peak, and the entries of the largest step.
    slices, within_limits
        In how many parts it would run, and whether it would be answered at all.
    """

    variables: int
    singly_connected: bool  # at most one path joins any two variables
    table_entries: int
    log10_joint_entries: float
    work: float
    seconds: float
    memory: float
    largest_table: float
    slices: int
    within_limits: bool
    components: float  # of the largest mixture of normals

    def __repr__(self) -> str:
        joint = 10 ** (self.log10_joint_entries % 1)
        joint_entries = (
            f"{10**self.log10_joint_entries:,.0f}"
            if self.log10_joint_entries < 9
            else f"{joint:.1f}e{int(self.log10_joint_entries)}"
        )
        shape = "singly" if self.singly_connected else "multiply"
        verdict = "" if self.within_limits else "; past the limits, so it would be refused"
        lines = {
            "Model": f"{count(self.variables, 'variable')}, {shape} connected",
            "Tables": f"{self.table_entries:,} entries, against {joint_entries} in the full joint",
            "Work": f"{_amount(self.work)} products, about {in_time(self.seconds)}{verdict}",
            "Memory": f"{in_bytes(self.memory)} at the peak",
            "Largest step": f"{_amount(self.largest_table)} entries",
            "Slices": _amount(self.slices),
        }
        if self.components > 1:
            lines["Largest mixture"] = f"{_amount(self.components)} normals"
        return columns(lines.items())


def _amount(number: float) -> str:
    return f"{number:,.0f}" if number < 1e9 else f"{number:.2g}"


def plan_for(case: Case) -> Plan:
    numbers, limits = case.numbers, case.limits
    model, evidence = numbers.outline() if numbers else (case.model, case.evidence)
    mixtures = numbers.blocks.whole_cost if numbers else MixtureCost()
    solver, factors = model.solver, model.solver.factors
    plans = solver.plans(evidence, limits)
    work, seconds = sum(plan.products for plan in plans), sum(plan.seconds for plan in plans)
    work, seconds = work + mixtures.products, seconds + mixtures.seconds
    memory = max(plan.bytes for plan in plans) + mixtures.memory
    fits = memory <= limits.memory_for(memory) and limits.excess(work, seconds) <= 1
    if model.network:
        links = [
            (parent, child) for child, own in enumerate(model.network.parents) for parent in own
        ]
    else:
        links = list({tuple(sorted(factors.scope(t).tolist())) for t in range(factors.tables)})
    return Plan(
        variables=len(model.variables),
        singly_connected=is_forest(links, len(model.variables)),
        table_entries=len(factors.values) - factors.slots,
        log10_joint_entries=math.fsum(math.log10(variable.size) for variable in model.variables),
        work=work,
        seconds=seconds,
        memory=memory,
        largest_table=max(plan.cost.largest for plan in plans),
        slices=max(plan.slices for plan in plans),
        within_limits=fits and mixtures.components <= MOST_COMPONENTS,
        components=mixtures.components,
    )
