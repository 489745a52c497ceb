"""The draft's ratings as grids, for the statistics."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from voirdire.ratings.grid import NOT_ASKED, OPEN, OPEN_FAILS, OPEN_PASSES, Grid, grids
from voirdire.rubric.rule import Rule
from voirdire.stats.intervals import Ints
from voirdire.store.duck import Db, frame, literal, select

PANEL, GOLD, DISPUTED = "panel", "gold", " disputed"
OTHERS = " others"
"""The panel without the reference judge. Like DISPUTED, it is no name that a judge can have."""
_GOLD = """FROM (
    SELECT s, r, level, passed FROM consensus UNION ALL
    SELECT s, r, NULL, NULL FROM panel SEMI JOIN (FROM keys SEMI JOIN gold_open USING (sample_id)) USING (s)
    ANTI JOIN consensus USING (s, r))"""


@dataclass
class Votes:
    """All verdicts of the judges and labellers, as one grid."""

    judges: list[str]
    humans: list[str]
    whole: Grid
    rule_of_row: Ints
    rules: list[Rule]

    def grids(self) -> Iterator[Grid]:
        return grids(self.whole, self.rule_of_row, self.rules)


def read_votes(db: Db, rules: list[Rule], reference: str | None) -> Votes:
    seats = select(db, "SELECT judge, position, panel FROM judges WHERE judge <> 'check' ORDER BY position")
    taken = {PANEL, GOLD, *(seat["judge"] for seat in seats)}
    labellers = [row["rater"] for row in select(db, "SELECT DISTINCT rater FROM labels ORDER BY 1")]
    humans = {f"{name} (human)" if name in taken else name: name for name in labellers}
    columns = {s["judge"]: f"FROM votes WHERE j = {s['position']} AND NOT escalated" for s in seats}
    columns |= {shown: f"FROM labels WHERE rater = {literal(name)}" for shown, name in humans.items()}
    columns |= {PANEL: "FROM panel WHERE decided_by <> 'human'", GOLD: _GOLD}
    columns[DISPUTED] = "FROM (SELECT s, r, 0 AS level, passed FROM panel WHERE disputed)"
    if reference:
        votes = any(seat["panel"] for seat in seats if seat["judge"] == reference)
        columns[OTHERS] = f"FROM panel_without({literal(reference)})" if votes else "FROM panel"

    def fetch(query: str) -> list[Ints]:
        return [np.asarray(column) for column in db.execute(query).fetchnumpy().values()]

    cell = f"s::BIGINT * {len(rules)} + r"
    cells = np.unique(fetch(f"SELECT {cell} FROM votes")[0])
    codes = np.full((len(cells), len(columns)), NOT_ASKED, np.int8, order="F")
    code = f"coalesce(level, if(passed IS NULL, {OPEN}, if(passed, {OPEN_PASSES}, {OPEN_FAILS})))"
    among = f"(s, r) IN (SELECT (s, r) FROM votes WHERE s IN (SELECT s {_GOLD}))"
    for number, (name, source) in enumerate(columns.items()):
        labelled = name == GOLD or name in humans
        where, level = fetch(
            f"SELECT {cell}, {code} FROM (SELECT * {source}) WHERE {among if labelled else 'true'}"
        )
        codes[np.searchsorted(cells, where), number] = level
    weights = np.full(len(cells), np.nan)
    where, weight = fetch(
        f"SELECT {cell}, weight FROM consensus SEMI JOIN votes USING (s, r) WHERE weight IS NOT NULL"
    )
    weights[np.searchsorted(cells, where)] = weight
    keys = frame(
        db, "SELECT sample_id, dense_rank() OVER (ORDER BY task)::INTEGER AS task FROM keys ORDER BY s"
    )
    samples, ids = (cells // len(rules)).astype(np.int32), keys["sample_id"]
    clusters = keys["task"].to_numpy()[samples]
    whole = Grid("", "", (), False, list(columns), codes, samples, clusters, weights, lambda s: ids[int(s)])
    return Votes([seat["judge"] for seat in seats], list(humans), whole, cells % len(rules), rules)
