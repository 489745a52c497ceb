"""The page that compares two models or two releases."""

from dataclasses import dataclass
from typing import Literal

import polars as pl
from pydantic import BaseModel

from voirdire.pages.paging import Page
from voirdire.results.conclusions.comparison import compared, in_battles
from voirdire.results.conclusions.conclusion import Conclusion
from voirdire.results.paired.breakdown import differences, dimensions, on_criteria, on_slices
from voirdire.results.paired.pairing import SAME, Gaps, Pairing, Side
from voirdire.results.paired.yardstick import Changes
from voirdire.row import Row
from voirdire.samples.sample import FIRST_ANSWER, UNNAMED
from voirdire.stats.differences import MOST_MODELS_COMPARED
from voirdire.store.duck import Db, select

_MOST_ROWS, _PAIRS_A_PAGE, _LONGEST_TEXT = 60, 20, 20_000
_SOME = "sample_id IN (SELECT unnest(?::VARCHAR[]))"
_ARENA = "FROM arena WHERE judge = 'panel' AND model = ? ORDER BY criterion"
_GAIN = pl.col("score_b") - pl.col("score_a")
_LISTS = {
    "worse": _GAIN < -SAME,
    "better": _GAIN > SAME,
    "same": _GAIN.abs() <= SAME,
    "open": _GAIN.is_null(),
}


class Choice(BaseModel):
    """The page's query parameters. A release left empty is the latest results."""

    a: str = ""
    b: str = ""
    release_a: str = ""
    release_b: str = ""
    criterion: str = ""
    column: str = ""
    value: str = ""
    show: Literal["worse", "better", "same", "open"] | None = None
    page: int = 1


@dataclass
class Comparison:
    """All that the page shows. Each difference is B less A."""

    names: tuple[str, str]
    conclusions: list[Conclusion]
    tables: dict[str | None, Page]
    """The differences by the values of each column, and under None those by criterion."""
    counts: dict[str, int]
    shown: str
    pairs: Page


def models_of(db: Db) -> list[str]:
    """The best first."""
    rows = select(db, "SELECT model FROM leaderboard WHERE judge = 'panel' ORDER BY position")
    return [row["model"] for row in rows]


def comparison(a: Side, b: Side, choice: Choice) -> Comparison:
    pairing, within_one = Pairing(a, b), choice.release_a == choice.release_b
    name_a, name_b = _name(a, choice.release_a, within_one), _name(b, choice.release_b, within_one)
    answers = pairing.answers
    whole = next(differences(answers, models=_rivals(a.db) if within_one else 2), None)
    changes = Changes([], []) if within_one else Changes.between(a.db, b.db)
    grave = changes.grave_for(set(answers.filter("shared")["task"]))
    said = list(compared(name_a, name_b, whole, Gaps.of(answers), grave, changes.slight))
    said += in_battles(name_a, name_b, *(select(side.db, _ARENA, [side.model]) for side in (a, b)))
    tables, listed = {}, answers.clear() if choice.criterion or choice.column else answers
    for column in (None, *dimensions(pairing)):
        parts = on_slices(pairing, column) if column else on_criteria(pairing)
        rows = sorted(differences(parts, ["value"]), key=lambda row: (row["difference"], row["value"]))
        tables[column] = Page(rows[:_MOST_ROWS], len(rows), 1, _MOST_ROWS)
        if (choice.column or None) == column and (choice.column or choice.criterion):
            listed = parts.filter(value=choice.value if column else choice.criterion)
    lists = {name: listed.filter(test) for name, test in _LISTS.items()}
    counts = {name: own.height for name, own in lists.items()}
    filled = next((name for name, count in counts.items() if count), "worse")
    shown = choice.show or filled
    pairs = _page_of_pairs(pairing, lists[shown], choice.page)
    return Comparison((name_a, name_b), said, tables, counts, shown, pairs)


def _name(side: Side, release: str, within_one: bool) -> str:
    if within_one:
        return str(side.model)
    if side.model == UNNAMED:
        return release or "this run"
    return f"{side.model} in {release}" if release else f"{side.model} now"


def _rivals(db: Db) -> int:
    """The number of models that the leaderboard's ties allow for, so that the page agrees with them."""
    scored = select(db, "SELECT model FROM leaderboard WHERE judge = 'panel' AND score IS NOT NULL")
    return min(len(scored), MOST_MODELS_COMPARED)


def _page_of_pairs(pairing: Pairing, pairs: pl.DataFrame, number: int) -> Page:
    """The widest change comes first."""
    page = Page.nearest(pairs.height, number, _PAIRS_A_PAGE)
    ordered = pairs.with_columns(gain=_GAIN).sort(pl.col("gain").abs(), descending=True, maintain_order=True)
    page.rows = ordered.slice(page.start, page.size).to_dicts()
    a, b = (
        _answers(side.db, [row[key] for row in page.rows])
        for side, key in ((pairing.a, "id_a"), (pairing.b, "id_b"))
    )
    for row in page.rows:
        row["sides"] = x, y = a.get(row["id_a"]), b.get(row["id_b"])
        for own, other in ((x, y), (y, x)):
            if own:
                theirs = {v["rule"]: (v["value"], v["score"]) for v in other["verdicts"]} if other else {}
                own["differing"] = [
                    v for v in own["verdicts"] if theirs.get(v["rule"]) != (v["value"], v["score"])
                ]
    return page


def _answers(db: Db, ids: list[str | None]) -> dict[str, Row]:
    """Each with its texts, its score, and its verdicts with one reasoning that agrees."""
    rows = select(
        db,
        f"""SELECT sample_id, s.error, a.score, a.worst_case, a.best_case,
                   left(s.question, {_LONGEST_TEXT + 1}) AS question,
                   left({FIRST_ANSWER}, {_LONGEST_TEXT + 1}) AS text
            FROM (FROM samples WHERE {_SOME}) s
            LEFT JOIN (FROM answer_scores WHERE judge = 'panel') a USING (sample_id)""",
        [ids],
    )
    found: dict[str, Row] = {row["sample_id"]: row | {"verdicts": []} for row in rows}
    for row in found.values():
        for name in ("question", "text"):
            if len(row[name] or "") > _LONGEST_TEXT:
                row[name] = f"{row[name][:_LONGEST_TEXT]} […]"
    for verdict in select(
        db,
        f"""SELECT sample_id, rule, v.criterion, value, score, passed, why
            FROM (FROM verdicts WHERE {_SOME}) v JOIN criteria USING (rule) LEFT JOIN (
                SELECT sample_id, rule, value, arg_min(reasoning, judge) AS why
                FROM judgments WHERE {_SOME} GROUP BY ALL
            ) USING (sample_id, rule, value) ORDER BY position""",
        [ids, ids],
    ):
        found[verdict["sample_id"]]["verdicts"].append(verdict)
    return found
