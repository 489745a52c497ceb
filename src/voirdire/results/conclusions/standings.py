"""What was found: the headline, the models without a rank, the grades and the corrected scores."""

from collections.abc import Iterator
from dataclasses import replace

from voirdire.errors import listed
from voirdire.results.conclusions import arena
from voirdire.results.conclusions.board import COMPLETE, Board
from voirdire.results.conclusions.conclusion import FOUND, NOTE, SERIOUS, WARNING, Conclusion, folded
from voirdire.results.conclusions.headline import headline
from voirdire.stats.completeness import LEAST_SHARED
from voirdire.store.duck import Db, select
from voirdire.wording import POOLED_MEANS, counted, coverage, interval, percent


def conclusions(db: Db) -> Iterator[Conclusion]:
    board, battles = Board(db), list(arena.found(db))
    if battles and not board.rows:
        yield from battles
        return
    first, grades = headline(board), [*_grades(db), *_preferences(db)]
    if battles and first.severity != SERIOUS:
        yield from battles
        first, battles = replace(first, text=f"On the other criteria: {first.text}"), []
    # For one model, the verdicts say more than its score, unless that is in doubt.
    yield from [*grades, first] if len(board.rows) == 1 and first.severity == NOTE else [first, *grades]
    yield from battles
    yield from _unranked(board)
    yield from _below_zero(db)
    yield from _unpaired(db)
    if row := board.corrected.get("all"):
        raw = "" if row["raw"] is None else f", where the panel says {row['raw']:.2f}"
        text = f"Corrected by {row['labels']:,} labelled answers, the mean is {interval(row, 'score')}{raw}."
        yield Conclusion(FOUND, NOTE, "corrected", text)
    yield from _corrected_ranking(db, board)


def _corrected_ranking(db: Db, board: Board) -> Iterator[Conclusion]:
    ranked = sorted((row for row in board.corrected.values() if row["rank"]), key=lambda row: row["rank"])
    if ranked and ranked[0]["rank"] == 1:
        first = ranked[0]["model"]
        query = """SELECT if(model_a = $1, model_b, model_a) AS model, tie FROM corrected_differences
                   WHERE $1 IN (model_a, model_b) ORDER BY rowid"""
        rivals = {row["model"]: row["tie"] for row in select(db, query, [first])}
        tied, left_out = [model for model in rivals if rivals[model]], len(board.rows) - 1 - len(rivals)
        text = f"Of the corrected scores, {first} stands first with {interval(ranked[0], 'score')}"
        beaten = listed(rivals, 3) if left_out else "the others"
        text += f", tied with {listed(tied, 3)}." if tied else f", surely ahead of {beaten}."
        text += f" That leaves out {counted(left_out, 'model')} with no corrected score." if left_out else ""
        yield Conclusion(FOUND, NOTE, "corrected_ranking", text)
    if pooled := sum(bool(row["pooled"]) for row in board.corrected.values()):
        text = (
            f"For {counted(pooled, 'model')}, the corrected score and its interval are pooled: {POOLED_MEANS}"
        )
        yield Conclusion(FOUND, NOTE, "pooled", text)


def _below_zero(db: Db) -> Iterator[Conclusion]:
    query = """SELECT model, avg(score) AS mean FROM task_scores WHERE judge = 'panel'
               GROUP BY model HAVING mean < -1e-9 ORDER BY mean DESC, model"""
    if means := [f"{row['model']} ({row['mean']:.2f})" for row in select(db, query)]:
        text = (
            f"Penalties outweigh the points of {listed(means, 3)}. A mean below 0 is shown as 0, "
            "but ranks and differences go by the mean."
        )
        yield Conclusion(FOUND, NOTE, "penalties", text)


def _grades(db: Db) -> Iterator[Conclusion]:
    best = select(
        db,
        """WITH first AS (FROM criteria WHERE task IS NULL AND type = 'scale' ORDER BY position LIMIT 1),
           levels AS (SELECT criterion, unnest(levels, recursive := true) FROM first),
           best AS (FROM levels ORDER BY score DESC, value LIMIT 1)
           SELECT criterion, value, judge, share FROM distribution JOIN best USING (criterion, value)
           JOIN judges USING (judge) WHERE share IS NOT NULL ORDER BY position""",
    )
    if best:
        shares = listed([f"{percent(row['share'])} from {row['judge']}" for row in best], 4)
        text = f"Answers with the best grade on {best[0]['criterion']}, {best[0]['value']}: {shares}."
        yield Conclusion(FOUND, NOTE, "grades", text)


def _preferences(db: Db) -> Iterator[Conclusion]:
    """Of pairs that count in a model's score, and so are no battles."""
    query = """SELECT criterion, count(*) AS n, count(*) FILTER (value = 'A') AS a,
                      count(*) FILTER (value = 'B') AS b
               FROM verdicts SEMI JOIN (FROM criteria WHERE type = 'pairwise') USING (rule)
               ANTI JOIN pairs USING (sample_id) GROUP BY criterion ORDER BY criterion"""
    alike = []
    for row in select(db, query):
        text = (
            f"On {row['criterion']}, the panel prefers answer A in {row['a']:,} and answer B in {row['b']:,}"
        )
        text += f" of {counted(row['n'], 'pair')}."
        text += " The others are tied or undecided." if row["a"] + row["b"] < row["n"] else ""
        alike.append(Conclusion(FOUND, NOTE, "preference", text))
    yield from folded(alike, "verdicts")


def _unranked(board: Board) -> Iterator[Conclusion]:
    """Those that the headline leaves out. One whose score looks better than the first's comes first."""
    rows = [row for row in board.scored[1:] if row["rank"] is None]
    rows.sort(key=lambda row: -row["score"])
    told = rows if len(rows) < 3 else rows[:1]
    for row in told:
        text = f"{row['model']} scores {row['score']:.2f}, but has no rank: {board.why_unranked(row)}"
        pair = board.pairs.get(row["model"])
        if pair and pair["paired"] and row["score"] > board.scored[0]["score"]:
            better = pair["model_a"] if pair["difference"] > 0 else row["model"]
            gap = f"{better} scores {abs(pair['difference']):.2f} higher"
            shared = f"On the {counted(pair['tasks'], 'task')} that it shares with {pair['model_a']}"
            text += f" {shared}, {gap if abs(pair['difference']) >= 0.005 else 'they score alike'}."
        yield Conclusion(FOUND, WARNING, "unranked", text, advice=board.advice(row))
    if others := [f"{row['model']} ({coverage(row['coverage'])})" for row in rows[len(told) :]]:
        text = f"{len(others):,} more have no rank, for their coverage: {listed(others, 5)}."
        yield Conclusion(FOUND, WARNING, "unranked", text)
    if board.scored and (scoreless := [row["model"] for row in board.rows if row["score"] is None]):
        text = f"The panel could score no answer of {listed(scoreless, 5)}."
        yield Conclusion(FOUND, WARNING, "unscored", text, advice=COMPLETE)


def _unpaired(db: Db) -> Iterator[Conclusion]:
    if pairs := select(db, "FROM differences WHERE judge = 'panel' AND NOT paired"):
        one = f"{pairs[0]['model_a']} and {pairs[0]['model_b']}"
        who = one if len(pairs) == 1 else f"{len(pairs):,} pairs of models, such as {one},"
        few = any(pair["tasks"] for pair in pairs)
        shared = f"under {percent(LEAST_SHARED)} of their scored tasks" if few else "no scored task"
        text = f"{who} share {shared}, so they are compared unpaired. A gap may come from the tasks."
        advice = "Give all models the same tasks, and name each answer's `task`."
        yield Conclusion(FOUND, WARNING, "unpaired", text, advice=advice)
