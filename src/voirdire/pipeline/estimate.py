"""`run --dry-run`: what a run would ask and cost."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from voirdire.calls.replies import CHARACTERS_A_TOKEN, Usage
from voirdire.errors import listed
from voirdire.judging.caller import Caller, models_in
from voirdire.judging.judgments import Cell, CellFilter, cells_of, questions_of
from voirdire.pipeline.inputs import Inputs, read_inputs
from voirdire.pipeline.judge import assignments
from voirdire.pipeline.run import Run
from voirdire.pipeline.shards import Assignment
from voirdire.providers.pool import JudgePool
from voirdire.wording import dollars

_REPLY_TOKENS = 50
Work = tuple[list[Cell], CellFilter | None]


@dataclass
class CostEstimate:
    judge: str
    judgments: int = 0
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None


def estimate(run: Run, judges: Sequence[str] = ()) -> list[CostEstimate]:
    """Counts first tries, and no discount for cached prefixes."""
    inputs, found = read_inputs(run), []
    for name in judges or run.only or run.project.judges:
        jobs = assignments(run, inputs, name)
        total = CostEstimate(name, sum(job.size for job in jobs))
        if caller := run.pool.caller(name):
            left = (_cells(run, inputs, job) for job in jobs if not job.file.exists())
            count_calls(run.pool, caller, left, total, set())
        found.append(total)
    return found


def price_of(found: Sequence[CostEstimate]) -> str:
    """The cost in words, to follow the number of calls."""
    costs = [each.cost for each in found if each.cost is not None]
    unpriced = [each.judge for each in found if each.calls and each.cost is None]
    price = f", about {dollars(sum(costs))}" if costs else ""
    unknown = f" (no price is known for {listed(unpriced)})" if unpriced else ""
    return price + unknown


def _cells(run: Run, inputs: Inputs, assignment: Assignment) -> Work:
    samples = inputs.samples.rows(assignment.shard.start, assignment.shard.length)
    return cells_of(samples, run.rubric.rules_for, checks=False), assignment.selection


def count_calls(
    pool: JudgePool, caller: Caller, left: Iterable[Work], total: CostEstimate, seen: set[bytes]
) -> None:
    """Adds to `total` the calls that are neither in the journal nor among the keys `seen`."""
    spent = pool.journal.spent(pool.dispatcher.states[caller.name].identity)
    reply = round(spent.output_tokens / spent.calls) if spent.output_tokens else _REPLY_TOKENS
    reply = 1 if caller.prompter.one_token else reply
    for cells, selection in left:
        plans = (questions_of(cell, caller, selection) for cell in cells)
        jobs = caller.jobs([question for plan in plans if isinstance(plan, list) for question in plan])
        new = {job.request.key: job for job in jobs if job.outcome is None and job.request.key not in seen}
        seen.update(new)
        history = pool.journal.recall(new)
        strangers = pool.served_models[caller.name].strangers(models_in(history), decide=False)
        for key, job in new.items():
            if not caller.recall(job, history.get(key, ()), strangers):
                total.calls += 1
                total.input_tokens += job.request.characters() // CHARACTERS_A_TOKEN
    total.output_tokens = total.calls * reply
    calls = max(total.calls, 1)
    each = caller.prices.cost(Usage(total.input_tokens // calls, reply))
    total.cost = each and each * total.calls
