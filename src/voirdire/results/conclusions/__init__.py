"""The conclusions: who leads, how far to trust that, and what to do next.

Every sentence that states a result is made here, from the tables. None holds sample text.
"""

from collections.abc import Collection

from voirdire.results.conclusions import agents, arena, health, leaning, standings, tuning, validity
from voirdire.results.conclusions.conclusion import FOUND, NEXT, NOTE, SEVERITIES, TRUST, Conclusion
from voirdire.store.duck import Db
from voirdire.store.results import Results

TITLES = {FOUND: "What was found", TRUST: "How far to trust it", NEXT: "What to do next"}


def draw_conclusions(db: Db, asked: Collection[str] | None = None) -> list[Conclusion]:
    """The headline comes first, and the gravest doubt before the others.

    Only the `asked` judges answer for their coverage.
    """
    found = [*standings.conclusions(db), *agents.reliability(db)]
    doubts = [*validity.conclusions(db), *leaning.conclusions(db), *health.conclusions(db, asked)]
    doubts += [*arena.doubts(db), *agents.unseen(db), *tuning.conclusions(db)]
    doubts.sort(key=lambda doubt: SEVERITIES.index(doubt.severity))
    gravest = sorted([*doubts, *found], key=lambda one: SEVERITIES.index(one.severity))
    steps = {one.advice: one for one in gravest if one.advice}
    return [*found, *doubts, *(Conclusion(NEXT, NOTE, one.kind, step) for step, one in steps.items())]


def conclusions_of(results: Results) -> dict[str, list[Conclusion]]:
    """By the title of their section. Results of format 1 store none, so they are drawn now."""
    stored = [Conclusion(**row) for row in results.rows("FROM conclusions")]
    with results.cursor() as db:
        found = stored or draw_conclusions(db)
    return {title: [one for one in found if one.section == section] for section, title in TITLES.items()}
