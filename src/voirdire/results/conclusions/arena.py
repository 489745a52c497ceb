"""What the battles show: who wins, and how much of that is length, position or what is missing."""

from collections.abc import Iterator
from itertools import groupby

from voirdire.errors import listed
from voirdire.results.conclusions import matchups
from voirdire.results.conclusions.board import COMPLETE, MORE_TASKS
from voirdire.results.conclusions.conclusion import FOUND, NOTE, TRUST, WARNING, Conclusion, folded
from voirdire.row import Row
from voirdire.stats.correction import LEAST_LABELS
from voirdire.store.duck import Db, first_cell, select
from voirdire.text.transcript import SYSTEM
from voirdire.wording import counted, coverage, points, setting, win_rate

_MOST_TOLD = 5
"""Of the criteria, and of the leagues on each."""


def found(db: Db) -> Iterator[Conclusion]:
    query = """SELECT criterion FROM criteria SEMI JOIN matchups USING (criterion)
               GROUP BY criterion ORDER BY min(position)"""
    criteria = [row["criterion"] for row in select(db, query)]
    for criterion in criteria[:_MOST_TOLD]:
        yield from _criterion(db, criterion)
    if more := criteria[_MOST_TOLD:]:
        yield Conclusion(
            FOUND, NOTE, "wins", f"The tables `arena` and `matchups` also have {listed(more, 5)}."
        )


def _criterion(db: Db, criterion: str) -> Iterator[Conclusion]:
    own = "WHERE judge = 'panel' AND criterion = $1"
    rows = select(db, f"FROM arena {own} ORDER BY position", [criterion])
    met = select(db, f"FROM matchups {own} AND battles > 0 ORDER BY win_rate DESC, model_a", [criterion])
    leagues = [list(league) for number, league in groupby(rows, lambda row: row["league"]) if number]
    named = [row for row in met if row["model_a"]]
    if len(leagues) > 1:
        groups = "; ".join(listed([row["model"] for row in league], 3) for league in leagues[:_MOST_TOLD])
        text = (
            f"On {criterion}, no chain of battles connects these {len(leagues):,} groups of models: {groups}."
        )
        text += " Their ratings cannot be compared."
        yield Conclusion(FOUND, WARNING, "unconnected", text, advice="Let models of different groups meet.")
    for league in leagues[:_MOST_TOLD]:
        models = {row["model"] for row in league}
        theirs = [row for row in named if row["model_a"] in models]
        if len(league) == 2:
            yield from matchups.in_full(theirs[0])
            continue
        yield from _league(league, f" among {listed(sorted(models), 4)}" if len(leagues) > 1 else "")
        if len({row["model_b"] for row in theirs}) == 1:
            yield from folded([matchups.result(row) for row in theirs], "matchups")
    for row in met:
        yield from () if row["model_a"] else matchups.in_full(row)
    yield from folded(list(_unranked(db, rows)), "arena")


def _league(rows: list[Row], among: str) -> Iterator[Conclusion]:
    """Three or more models. The first "leads" only where nothing in the results speaks against that."""
    first, second = rows[:2]
    model, criterion = first["model"], first["criterion"]
    rival = max(rows[1:], key=lambda row: row["equal_length"])
    opening = f"On {criterion}, {model} stands first{among} with a rating of {points(first, 'rating')}"
    is_length = _may_be_length(first, rival, second)
    if first["rank"] is None:
        yield Conclusion(FOUND, WARNING, "unranked", f"{opening}, but has no rank.")
    elif first["rank_worst"] > 1:
        close = [row["model"] for row in rows[1:] if row["rank_best"] == 1] or [second["model"]]
        text = f"{opening}, but is not surely ahead of {listed(close, 3)}."
        yield Conclusion(FOUND, NOTE, "tie", text, advice=MORE_TASKS)
    elif first["corrected"] is not None and first["corrected_high"] < first["win_rate"]:
        yield Conclusion(FOUND, WARNING, "labels_differ", f"{opening}, but the labels give it fewer wins.")
    elif is_length:
        yield Conclusion(FOUND, WARNING, "length", f"{opening}, but length could explain that.")
    else:
        text = f"On {criterion}, {model} leads{among} with a rating of "
        text += f"{points(first, 'rating')}. {second['model']} follows with {points(second, 'rating')}."
        yield Conclusion(FOUND, NOTE, "lead", text)
    text = (
        f"With length held equal, {model} has {points(first, 'equal_length')}, and the best of the others, "
    )
    text += f"{rival['model']}, has {points(rival, 'equal_length')}."
    yield Conclusion(FOUND, WARNING if is_length else NOTE, "length", text)
    shifts = []
    for row in (row for row in rows if row["corrected"] is not None):
        text = f"Corrected by {row['labels']:,} labelled battles, {row['model']} wins "
        text += f"{win_rate(row, 'corrected')} of its battles, where the panel says {win_rate(row)}."
        differs = not row["corrected_low"] <= row["win_rate"] <= row["corrected_high"]
        shifts.append(Conclusion(FOUND, WARNING if differs else NOTE, "corrected", text))
    yield from folded(sorted(shifts, key=lambda one: one.severity == NOTE), "arena")


def _may_be_length(first: Row, rival: Row, second: Row) -> bool:
    """Whether the lead is no longer sure at equal length, and a third of it is gone."""
    gap, lead = first["equal_length"] - rival["equal_length"], first["rating"] - second["rating"]
    ends = first["equal_length_low"], rival["equal_length_high"]
    return bool(gap < matchups.KEPT * lead and (None in ends or ends[0] <= ends[1]))


def _unranked(db: Db, rows: list[Row]) -> Iterator[Conclusion]:
    """Models without a rank, and those that their forfeits moved."""
    floor = setting(first_cell(db, "SELECT min_coverage FROM meta"))
    for row in rows:
        opening = f"On {row['criterion']}, {row['model']}"
        above = [x for x in rows[: row["position"] - 1] if row["league"] and x["league"] == row["league"]]
        overtaken = [x["model"] for x in above if x["rating"] < row["rating"] - 1e-3]
        if not (row["battles"] or row["unrated"] or row["forfeits"] or row["void"]):
            text = f"{opening} has no rating: it shares no task and repetition with an opponent."
            yield Conclusion(FOUND, WARNING, "unranked", text, fails_run=bool(row["failed_answers"]))
        elif row["rank"] is None:
            text = f"{opening} has no rank: with {_lacks(row)}, its coverage is {coverage(row['coverage'])}"
            text += f", under min_coverage ({floor})." if row["battles"] else "."
            yield Conclusion(FOUND, WARNING, "unranked", text, bool(row["failed_answers"]), COMPLETE)
        elif overtaken and (row["forfeits"] or row["unrated"]):
            text = f"{opening} ranks behind {listed(overtaken, 3)} despite its higher rating, since its "
            text += f"{_lacks(row | {'void': 0})} count as lost."
            yield Conclusion(FOUND, WARNING, "incomplete", text, advice=COMPLETE)


def _lacks(row: Row) -> str:
    lacks = [counted(row["unrated"], "unrated battle")] if row["unrated"] else []
    if row["forfeits"]:
        lacks.append(f"{counted(row['forfeits'], 'battle')} for which its answer failed or is missing")
    if row["void"]:
        lacks.append(f"{counted(row['void'], 'battle')} in which neither model has an answer")
    return " and ".join(lacks)


def doubts(db: Db) -> Iterator[Conclusion]:
    if not first_cell(db, "SELECT count(*) FROM battles"):
        return
    yield from folded(list(_flips(db)), "position_bias")
    yield from _apart(db)
    yield from _left_out(db)
    query = """SELECT DISTINCT criterion FROM gold SEMI JOIN pairs USING (sample_id) WHERE NOT stale
               EXCEPT SELECT criterion FROM arena WHERE corrected IS NOT NULL
               EXCEPT SELECT criterion FROM matchups WHERE corrected IS NOT NULL ORDER BY 1"""
    if criteria := [row["criterion"] for row in select(db, query)]:
        text = (
            f"No win rate on {listed(criteria, 3)} is corrected. That takes {LEAST_LABELS} labelled battles "
        )
        text += "of a model, drawn at random from all of its battles."
        advice = "Draw battles with voirdire gold draw, or set `sampling: uniform` if your labels are random."
        yield Conclusion(TRUST, NOTE, "uncorrected", text, advice=advice)


def _flips(db: Db) -> Iterator[Conclusion]:
    for row in select(db, "FROM position_bias WHERE flips > 0 ORDER BY flip_rate DESC, judge, criterion"):
        first = round(row["favours_first"] * row["flips"])
        text = (
            f"On {row['criterion']}, {row['judge']} changes its verdict with the order in "
            f"{row['flips']:,} of {counted(row['n'], 'pair')}, {counted(first, 'time')} for the answer that "
            "it sees first. Those count as ties, so position favours neither side."
        )
        yield Conclusion(TRUST, WARNING if row["flip_rate"] > 0.5 else NOTE, "position", text)


def _apart(db: Db) -> Iterator[Conclusion]:
    query = "SELECT name, count(*) AS n FROM (SELECT unnest(apart) AS name FROM pairs) GROUP BY 1 ORDER BY 1"
    for row in select(db, query):
        what, how = row["name"], "so each is shown with its own"
        if what == SYSTEM:
            what, how = "system prompt", "so the judges see neither"
        text = f"In {counted(row['n'], 'pair')}, the two answers do not have the same {what}, {how}."
        yield Conclusion(TRUST, NOTE, "apart", text)


def _left_out(db: Db) -> Iterator[Conclusion]:
    rows = select(
        db,
        """WITH paired AS (FROM criteria WHERE against IS NOT NULL)
           SELECT model, count(*) AS n FROM samples
           ANTI JOIN (SELECT unnest([sample_a, sample_b]) AS sample_id FROM pairs) USING (sample_id)
           WHERE error IS NULL AND answer IS NOT NULL
             AND (task IN (SELECT task FROM paired) OR EXISTS (FROM paired WHERE task IS NULL))
           GROUP BY model ORDER BY n DESC, model""",
    )
    if rows:
        whose = listed([f"{row['n']:,} of {row['model']}'s" for row in rows], 3)
        text = f"Answers in no battle, as no opponent has one to the same task and repetition: {whose}."
        yield Conclusion(TRUST, NOTE, "unpaired", text)
    if alone := first_cell(db, "SELECT count(*) FROM pairs WHERE model_a = model_b"):
        text = f"Left out of the ratings, as a model meets itself: {counted(alone, 'battle')}."
        yield Conclusion(TRUST, NOTE, "unpaired", text)
