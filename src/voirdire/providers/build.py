"""From the entry of a judge that asks a model to its provider."""

from dataclasses import dataclass, replace

from voirdire.calls.dispatcher import Dispatcher
from voirdire.calls.journal import Journal
from voirdire.errors import VoirdireError
from voirdire.judging.caller import Caller
from voirdire.judging.own_format.format import OwnFormat
from voirdire.judging.prompt import Prompter
from voirdire.providers.base import ModelJudge
from voirdire.providers.batch.judge import BatchJudge
from voirdire.rubric.templates import Templates
from voirdire.settings.project import Project


@dataclass(frozen=True)
class JudgeSetup:
    """All that it takes to call a judge, on this machine or another. It holds no key."""

    name: str
    judge: ModelJudge
    templates: Templates
    prompt: str | None
    weights: str | None
    retries: int
    budgeted: bool
    local_only: bool
    own_format: OwnFormat | None = None


@dataclass(frozen=True)
class Coordinator:
    """What launched and batch judges need of the machine that holds the project."""

    project: Project
    journal: Journal


def build_caller(setup: JudgeSetup, desk: Dispatcher, coordinator: Coordinator | None = None) -> Caller:
    judge = setup.judge
    if not (coordinator or judge.travels):
        raise VoirdireError(f"The judge {setup.name} cannot run on a worker.")
    template = None if setup.own_format else setup.prompt
    prompter = Prompter(setup.templates, template, judge.one_token or judge.in_process)
    prompter.own_format = setup.own_format
    engine = judge.build_engine(setup, prompter, coordinator)
    engine.identity["weights"] = setup.weights or engine.identity.get("weights")
    return Caller(setup.name, engine, prompter, judge.prices(), desk, setup.retries, setup.budgeted)


def without_batches(caller: Caller, judge: BatchJudge) -> Caller:
    """The same judge with the same cache keys, at the full price and without the wait."""
    from voirdire.providers.batch.engine import Unbatched

    judge = judge.model_copy(update={"batch": False})
    engine = Unbatched(judge, caller.prompter, caller.budgeted)
    engine.identity = caller.engine.identity
    return replace(caller, engine=engine, prices=judge.prices())
