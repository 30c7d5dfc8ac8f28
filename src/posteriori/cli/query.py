"""`posteriori query`: the probabilities of the variables, before and after the findings."""

from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import posteriori as po
from posteriori.atomic import replacing
from posteriori.cli.arguments import (
    Flag,
    Given,
    Json,
    Model,
    Names,
    open_model,
    parse_findings,
    print_json,
)
from posteriori.cli.cluster import Scheduler, connected
from posteriori.cli.limit_options import MemoryLimit, WorkLimit, parse_bytes
from posteriori.cli.output_file import Force, check_output
from posteriori.cli.query_report import DRAWS, Report, Shown
from posteriori.errors import DataError, TooLarge
from posteriori.model.findings import Findings

# Nobody asked for the priors or the intervals, so by default they get seconds and not minutes.
_PRIOR_WORK = 2e9
_INTERVAL_WORK = 2e10


def query(
    model: Model,
    /,
    *,
    given: Given = (),
    evidence: Path | None = None,
    target: Names = (),
    json: Json = False,
    svg: Path | None = None,
    force: Force = False,
    level: float = 0.95,
    seed: int = 0,
    plan: Flag = False,
    estimate: Flag = False,
    samples: int | None = None,
    memory_limit: MemoryLimit = None,
    work_limit: WorkLimit = None,
    scheduler: Scheduler = None,
) -> None:
    """Show the probability of each state, given the findings.

    Parameters
    ----------
    evidence
        A UAI evidence file. A --given replaces its finding on the same variable.
    target
        A variable to show; repeat for more. Without it, all are shown.
    svg
        Draw the network with its beliefs into this .svg file too.
    level
        The level of the credible intervals, which are shown where tables are uncertain.
    seed
        The seed of the draws behind intervals and estimates.
    plan
        Show what every marginal would cost, and compute nothing.
    estimate
        Sample, where the exact answer is out of reach, and show standard errors.
    samples
        How many samples --estimate draws. By default, 100,000.
    """
    _refuse_with(
        "--estimate", estimate, plan=plan, svg=svg, work_limit=work_limit, scheduler=scheduler
    )
    _refuse_with("--plan", plan, svg=svg)
    if samples is not None and not estimate:
        raise DataError("--samples needs --estimate. Without it, the answer is exact.")
    if svg and svg.suffix.lower() != ".svg":
        raise DataError(f"--svg needs a name that ends in .svg, not {str(svg)!r}.")
    if svg:
        check_output(svg, None, force)
    if not 0 < level < 1:
        raise DataError(f"--level must lie between 0 and 1, such as 0.95, not {level:g}.")
    if seed < 0:
        raise DataError(f"--seed must be 0 or more, not {seed}.")
    memory, net = parse_bytes(memory_limit), open_model(model)
    findings: Findings = {
        **(po.read_findings(evidence, net) if evidence else {}),
        **parse_findings(given, net.variables),
    }
    for name in target:  # before any long work
        net._model.number(name)

    if plan:
        cost = net.plan(findings, memory_limit=memory, work_limit=work_limit)
        print_json(asdict(cost)) if json else print(cost)
        return
    question = _Question(net, findings, target, seed, memory, work_limit)
    if estimate:
        report = question.estimated(samples)
    else:
        with connected(scheduler) as executor:
            report = question.solved(executor, level, svg, with_priors=not json)
    print_json(report.for_program()) if json else print(report.for_person())


def _refuse_with(option: str, is_set: bool, **others: object) -> None:
    for name, value in others.items():
        if is_set and value:
            raise DataError(
                f"{option} cannot go with --{name.replace('_', '-')}. Drop one of them."
            )


@dataclass(frozen=True)
class _Question:
    net: "po.Network"
    findings: Findings
    targets: Sequence[str]
    seed: int
    memory: float | None
    work: float | None

    def estimated(self, samples: int | None) -> Report:
        count = {} if samples is None else {"samples": samples}
        found = self.net.estimate(self.findings, rng=self.seed, memory_limit=self.memory, **count)
        return self._report(found)._replace(estimate=found)

    def solved(
        self, executor: Executor | None, level: float, svg: Path | None, with_priors: bool
    ) -> Report:
        def given(findings: Findings, work: float | None) -> "po.Beliefs":
            return self.net.given(
                findings, memory_limit=self.memory, work_limit=work, executor=executor
            )

        beliefs = given(self.findings, self.work)
        report = self._report(beliefs)
        if svg:
            picture = beliefs.to_svg()
            with replacing(svg) as temporary:
                temporary.write_text(picture, encoding="utf-8")
        if self.findings and with_priors:
            model = self.net._model  # even a prior needs each decision taken
            taken = {
                n: own for n, own in self.findings.items() if model.number(n) in model.decisions
            }
            with suppress(TooLarge):  # findings can make a network far easier
                report = report._replace(prior=self._shown(given(taken, self.work or _PRIOR_WORK)))
        if beliefs.model.is_uncertain and any(map(len, report.posterior.values())):
            report = self._with_intervals(
                report, given(self.findings, self.work or _INTERVAL_WORK), level
            )
        return report

    def _with_intervals(self, report: Report, beliefs: "po.Beliefs", level: float) -> Report:
        from posteriori.queries.intervals import all_intervals

        names = list(report.posterior)
        report = report._replace(level=level, notes=self.net.notes)
        with suppress(TooLarge):
            return report._replace(intervals=all_intervals(beliefs, level, DRAWS, self.seed, names))
        return report

    def _report(self, source: "po.Beliefs | po.Estimate") -> Report:
        is_directed = isinstance(self.net, po.Network)
        return Report(
            self._shown(source), source.log_evidence, self.findings, is_directed, self.seed
        )

    def _shown(self, source: "po.Beliefs | po.Estimate") -> Shown:
        return {name: source[name] for name in self.targets} or source.marginals()
