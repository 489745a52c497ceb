"""Starting a flow run in this process, for the command and the API.

Unlike a deployment, they may have no config file, do not wait for the output folder, and get errors in full.
"""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

from voirdire.errors import VoirdireError
from voirdire.flows.server import prefect_api
from voirdire.pipeline.run import BaseRun, Run
from voirdire.store.results import Results

if TYPE_CHECKING:
    from voirdire.pipeline.publish import Summary


def score_under_prefect(run: Run, tell: Callable[[str], object] = lambda _: None) -> "Summary":
    """`tell` gets the line that says what was read as what, before any judge is asked."""

    def meanwhile() -> None:
        """Bad samples need not wait for the server, and the task `extract` finds them read."""
        _ = run.samples, run.pool
        _import_flows()

    with prefect_api(meanwhile):
        from voirdire.flows.score import score_steps

        return _as_flow_run(run, lambda: score_steps(run, tell))


def validate_under_prefect(run: BaseRun) -> "Summary":
    Results(run.project.out.results).close()  # without results, no server is needed to say so
    with prefect_api(_import_flows):
        from voirdire.flows.score import validate_steps

        return _as_flow_run(run, lambda: validate_steps(run))


def _import_flows() -> None:
    import_module("voirdire.flows.score")


def _as_flow_run(run: BaseRun, steps: Callable[[], "Summary"]) -> "Summary":
    from voirdire.flows.score import final_state
    from voirdire.tasks.boundary import discreet_flow, real_error

    summaries = []

    def flow(config: str, only: list[str]) -> Any:
        with run:  # it stops the judges, whose tasks Prefect would wait for
            summaries.append(steps())
        return final_state(summaries[0])

    flow.__name__ = run.flow
    state = discreet_flow(flow, run.project)(str(run.project.path), list(run.only), return_state=True)
    if not summaries:
        # Without `_sync`, a notebook would get a coroutine.
        ending = state.result(raise_on_failure=False, _sync=True)
        raise real_error(ending) if isinstance(ending, BaseException) else VoirdireError(state.message)
    return summaries[0]
