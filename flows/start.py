"""Handing an open run to the Prefect flow."""

from voirdire.errors import VoirdireError
from voirdire.pipeline.publish import Summary
from voirdire.pipeline.run import Run


def score_under_prefect(run: Run) -> Summary:
    """The judges start first, so that Prefect's start-up passes while they work."""
    _ = run.docket  # bad input shows here, in full
    if not run.project.runner:
        run.start_early()
    from voirdire.flows.server import prefect_api

    with prefect_api():
        from voirdire.flows.score import score
        from voirdire.tasks.boundary import handed_over, real_error

        with handed_over(run):
            state = score(str(run.project.path), tuple(run.only), return_state=True)
        if not run.summary.seconds:  # it did not get as far as a conclusion
            # Without `_sync`, a notebook would get a coroutine.
            ending = state.result(raise_on_failure=False, _sync=True)  # type: ignore[call-overload]
            raise real_error(ending) if isinstance(ending, BaseException) else VoirdireError(state.message)
    return run.summary
