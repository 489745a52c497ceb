"""Whether a judge still says what it said before, behind an unchanged name.

A few judgments are asked again past the cache. If enough differ, they are asked a third time. Of
three verdicts from an unchanged judge, however noisy, each is as likely as the others to be the odd
one out. So it has drifted if the old one is the odd one far more often than one time in three.
"""

import heapq
import logging
from collections.abc import Mapping, Sequence

from scipy.special import bdtrc

from voirdire.calls.replies import Failure
from voirdire.calls.served_model import DRIFT
from voirdire.digest import stable_random
from voirdire.judging.judgments import Cell, cells_of
from voirdire.judging.protocol import AskOptions
from voirdire.pipeline.run import Run
from voirdire.providers.pool import JudgePool
from voirdire.results.alerts.alert import Alert
from voirdire.samples.extract import SampleTable

log = logging.getLogger(__name__)

ASKED_AGAIN = 60
_SAMPLES, _CELLS = 240, 1000
"""How many are searched for judgments that are rated already."""
_FALSE_ALARM, _NO_SIGN, _ANSWERED = 0.001, 0.05, 0.9
Verdicts = Sequence[str | None]


def check_drift(run: Run, samples: SampleTable) -> list[Alert]:
    """A judge that has drifted gets an alert. Its earlier verdicts stay, and it may add none to them."""
    pool, salt, alerts = run.pool, run.id, []
    # A model in this process is known by its weights, and so cannot change unseen.
    remote = [
        name for name, setup in pool.setups.items() if setup.judge.sample and not setup.judge.in_process
    ]
    candidates = _candidates(run, samples)
    known = {name: candidates for name in remote if not run.only or name in run.only}
    cells, old = {}, {}
    for judge, verdicts in _ask(pool, known, AskOptions(offline=True)).items():
        if rated := [i for i, verdict in enumerate(verdicts) if verdict is not None][:ASKED_AGAIN]:
            cells[judge], old[judge] = [candidates[i] for i in rated], [verdicts[i] for i in rated]
    for judge in cells:
        _bar(pool, judge, None)
    new = _ask(pool, cells, AskOptions(salt=salt))
    suspects = {judge: cells[judge] for judge in cells if has_drifted(old[judge], new[judge], new[judge])}
    suspects |= {judge: cells[judge] for judge in cells if pool.served_models[judge].drift}
    third = new | _ask(pool, suspects, AskOptions(salt=f"{salt} again"))
    for judge in cells:
        served, three = pool.served_models[judge], (old[judge], new[judge], third[judge])
        if has_drifted(*three):
            served.mark_drift(True)
            message = (
                f"{judge} has drifted: asked again twice, it changed {_odd_ones(*three)[0]} of "
                f"{len(cells[judge])} earlier verdicts both times, which its noise does not explain. "
                "Its earlier verdicts stay, and it gives no new ones. "
                f"To have it judge everything anew: voirdire doctor --accept {judge}"
            )
            alerts.append(Alert(DRIFT, message, judge))
            log.warning(message)
        elif served.drift and _is_as_before(*three):
            served.mark_drift(False)
        _bar(pool, judge, served.drift)
    return alerts


def _bar(pool: JudgePool, judge: str, why: Failure | None) -> None:
    """A judge that is barred for another reason stays so."""
    if (caller := pool.caller(judge)) and (not caller.barred or caller.barred.cause == DRIFT):
        caller.barred = why


def has_drifted(old: Verdicts, new: Verdicts, third: Verdicts) -> bool:
    return _chance(old, new, third) < _FALSE_ALARM


def _is_as_before(old: Verdicts, new: Verdicts, third: Verdicts) -> bool:
    answered = sum(None not in two for two in zip(new, third, strict=True))
    return answered >= _ANSWERED * len(old) and _chance(old, new, third) > _NO_SIGN


def _chance(old: Verdicts, new: Verdicts, third: Verdicts) -> float:
    """That an unchanged judge's old verdict is the odd one out this often."""
    changed, wavered = _odd_ones(old, new, third)
    return float(bdtrc(changed - 1, changed + wavered, 1 / 3)) if changed else 1.0


def _odd_ones(old: Verdicts, new: Verdicts, third: Verdicts) -> tuple[int, int]:
    """How often the old verdict stands alone, and how often one of the new ones does."""
    split = [three for three in zip(old, new, third, strict=True) if None not in three and len({*three}) == 2]
    changed = sum(second == last for _, second, last in split)
    return changed, len(split) - changed


def _candidates(run: Run, samples: SampleTable) -> list[Cell]:
    """In an order that depends on the ids alone. Equal samples share a call, and so count once."""
    seed = run.project.seed
    distinct = samples.index.unique("_content", keep="first")["sample_id"]
    ids = heapq.nsmallest(_SAMPLES, distinct, key=lambda sample_id: stable_random(seed, sample_id))
    chosen = samples.with_ids(ids)
    cells = cells_of(chosen, run.rubric.rules_for, checks=False)
    return heapq.nsmallest(_CELLS, cells, key=lambda cell: stable_random(cell[0].sample_id, cell[1].id))


def _ask(pool: JudgePool, cells: Mapping[str, Sequence[Cell]], options: AskOptions) -> dict[str, Verdicts]:
    """All judges side by side."""
    asked = {judge: pool.ask(judge, own, options) for judge, own in cells.items()}
    return {judge: future.result()["value"].to_list() for judge, future in asked.items()}
