"""`run --dry-run`: what a run would ask and cost."""

from dataclasses import dataclass

from voirdire.calls.replies import CHARACTERS_A_TOKEN, Usage
from voirdire.judging.caller import Caller, models_in
from voirdire.judging.judgments import cells_of, questions_of
from voirdire.pipeline.inputs import Inputs, read_inputs
from voirdire.pipeline.judge import assignments
from voirdire.pipeline.run import Run
from voirdire.pipeline.shards import Assignment

_REPLY_TOKENS = 120


@dataclass
class CostEstimate:
    judge: str
    judgments: int = 0
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None


def estimate(run: Run) -> list[CostEstimate]:
    """Counts first tries, and no discount for cached prefixes."""
    inputs, found = read_inputs(run), []
    for name in run.only or run.project.judges:
        jobs = assignments(run, inputs, name)
        total = CostEstimate(name, sum(job.size for job in jobs))
        if caller := run.pool.caller(name):
            _count(run, inputs, caller, [job for job in jobs if not job.file.exists()], total)
        found.append(total)
    return found


def _count(run: Run, inputs: Inputs, caller: Caller, left: list[Assignment], total: CostEstimate) -> None:
    pool, seen = run.pool, set[bytes]()
    spent = pool.journal.spent(pool.dispatcher.states[caller.name].identity)
    reply = round(spent.output_tokens / spent.calls) if spent.output_tokens else _REPLY_TOKENS
    reply = 1 if caller.prompter.one_token else reply
    for assignment in left:
        samples = inputs.samples.rows(assignment.shard.start, assignment.shard.length)
        cells = cells_of(samples, run.rubric.rules_for, checks=False)
        plans = (questions_of(cell, caller, assignment.selection) for cell in cells)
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
