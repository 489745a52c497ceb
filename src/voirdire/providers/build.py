"""From a judge's entry to its provider."""

import logging
import re
from dataclasses import dataclass, replace

from voirdire.calls.dispatcher import Dispatcher
from voirdire.calls.journal import Journal
from voirdire.calls.money import Prices
from voirdire.digest import digest
from voirdire.errors import VoirdireError
from voirdire.judging.caller import Caller
from voirdire.judging.engine import Engine
from voirdire.judging.prompt import Prompter
from voirdire.rubric.templates import Templates
from voirdire.settings.judge import Judge
from voirdire.settings.project import Project

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class JudgeSetup:
    """All that it takes to call a judge, on this machine or another. It holds no key."""

    name: str
    judge: Judge
    templates: Templates
    prompt: str | None
    weights: str | None
    retries: int
    budgeted: bool
    local_only: bool


@dataclass(frozen=True)
class Coordinator:
    """What launched and batch judges need of the machine that holds the project."""

    project: Project
    journal: Journal


def build_caller(setup: JudgeSetup, desk: Dispatcher, coordinator: Coordinator | None = None) -> Caller:
    judge = setup.judge
    one_token = judge.one_token or judge.provider == "local"
    prompter = Prompter(setup.templates, setup.prompt, one_token)
    engine: Engine
    if judge.provider == "local":
        from voirdire.providers.local import LocalEngine

        engine = LocalEngine(judge, prompter, bool(setup.prompt), setup.local_only)
    elif judge.launch or judge.batch:
        if not coordinator:
            raise VoirdireError(f"The judge {setup.name} uses launch or batch, so it cannot run on a worker.")
        engine = _coordinated(setup, prompter, coordinator)
    else:
        from voirdire.providers.http import HttpEngine

        engine = HttpEngine(judge, prompter, setup.budgeted)
    engine.identity["weights"] = setup.weights or engine.identity.get("weights")
    return Caller(setup.name, engine, prompter, Prices(judge), desk, setup.retries, setup.budgeted)


def without_batches(caller: Caller, judge: Judge) -> Caller:
    """The same judge with the same cache keys, at the full price and without the wait."""
    from voirdire.providers.batch import Unbatched

    judge = judge.model_copy(update={"batch": False})
    engine = Unbatched(judge, caller.prompter, caller.budgeted)
    engine.identity = caller.engine.identity
    return replace(caller, engine=engine, prices=Prices(judge))


def _coordinated(setup: JudgeSetup, prompter: Prompter, coordinator: Coordinator) -> Engine:
    judge, project = setup.judge, coordinator.project

    if not judge.launch:
        from voirdire.providers.batch import BatchEngine
        from voirdire.providers.batch_log import BatchLog

        return BatchEngine(judge, prompter, setup.budgeted, BatchLog(coordinator.journal))
    from voirdire.providers.launch import LaunchedEngine, LaunchPlace
    from voirdire.providers.launch_recipe import recipe_for

    recipe = recipe_for(setup.name, judge, judge.launch, project.path.absolute().parent, setup.local_only)
    stem = setup.name if re.fullmatch(r"[\w.-]{1,100}", setup.name) else digest(setup.name)
    keys = frozenset(other.api_key_env for other in project.judges.values() if other.api_key_env)
    place = LaunchPlace(project.out.folder / "logs" / f"{stem}.log", keys)
    return LaunchedEngine(judge, prompter, setup.budgeted, recipe, place)
