"""The stop before an upgrade's new prompts make a run pay again for what was judged."""

from voirdire.errors import InputError, listed
from voirdire.judging.prompt import EDITION
from voirdire.pipeline.estimate import estimate, price_of
from voirdire.pipeline.run import Run


def confirm_new_prompts(run: Run) -> None:
    """Raises InputError, unless the run says `rejudge` and asks every judge that it concerns."""
    pool = run.pool
    unpaid = [name for name in pool.outdated if not run.rejudge or (run.only and name not in run.only)]
    if unpaid and (costly := [each for each in estimate(run, unpaid) if each.calls]):
        cure = (
            "Leave out `only`, or these judges' verdicts would vanish from the results."
            if run.rejudge
            else "To go on, run with --rejudge, or set `rejudge` in the flow's form or the API."
        )
        raise InputError(
            "This version of voirdire has new built-in prompts, so the stored replies of "
            f"{listed(each.judge for each in costly)} no longer fit. "
            f"Judging again takes {sum(each.calls for each in costly):,} calls in all{price_of(costly)}. "
            f"Nobody was asked, the results are unchanged, and your labels stay valid. {cure} "
            "To pay nothing, keep the earlier prompts: see 'After an upgrade' in docs/rubrics.md."
        )
    for name in pool.outdated:
        pool.served_models[name].accept_prompts(EDITION)
