"""The stop before an upgrade's new prompts make a run pay again for what was judged."""

from voirdire.errors import InputError, listed
from voirdire.judging.prompt import EDITION
from voirdire.pipeline.estimate import estimate, price_of
from voirdire.pipeline.run import Run


def confirm_new_prompts(run: Run) -> None:
    """Raises InputError, unless the run says `rejudge`.

    A judge that is not asked counts too, or its verdicts would vanish from the results.
    """
    pool = run.pool
    if not pool.outdated:
        return
    if run.rejudge:
        agreed = [name for name in pool.outdated if not run.only or name in run.only]
    elif costly := [each for each in estimate(run, pool.outdated) if each.calls]:
        raise InputError(
            "This version of voirdire has new built-in prompts, so the stored replies of "
            f"{listed(each.judge for each in costly)} no longer fit. "
            f"Judging again takes {sum(each.calls for each in costly):,} calls in all{price_of(costly)}. "
            "Nobody was asked, the results are unchanged, and your labels stay valid. "
            "To go on, run with --rejudge, or set `rejudge` in the flow's form or the API."
        )
    else:
        agreed = pool.outdated
    for name in agreed:
        pool.served_models[name].accept_prompts(EDITION)
