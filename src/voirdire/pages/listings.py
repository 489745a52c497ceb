"""The lists of answers, disputed verdicts and unrated judgments, with their filters."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from voirdire.files.columns import ANSWERS
from voirdire.pages.paging import Page, page_of
from voirdire.row import Row
from voirdire.samples.sample import FIRST_ANSWER
from voirdire.store.results import Results

_SEARCHED = ("sample_id", "question", *ANSWERS)
_ORDERS = {"worst": "score, _row", "best": "score DESC, _row", "input": "_row"}
_BY_MODEL = "(model = ? OR sample_id IN (SELECT sample_id FROM pairs WHERE ? IN (model_a, model_b)))"
_SOME = "sample_id IN (SELECT unnest(?::VARCHAR[]))"


class Filters(BaseModel):
    """The query parameters of a list."""

    q: str = Field("", max_length=500)
    model: str = ""
    task: str = ""
    criterion: str = ""
    judge: str = ""
    cause: str = ""
    sort: Literal["worst", "best", "input"] = "worst"
    page: int = 1

    def where(self, *columns: str, also_search: str = "") -> tuple[str, list[Any]]:
        chosen = {name: value for name in ("model", "task", *columns) if (value := getattr(self, name))}
        terms = [_BY_MODEL if name == "model" else f"{name} = ?" for name in chosen]
        parameters = [self.model] * _BY_MODEL.count("?") * bool(self.model)
        parameters += [value for name, value in chosen.items() if name != "model"]
        if words := self.q.strip():
            texts = ", ".join(f"contains(lower({name}), lower(?))" for name in _SEARCHED)
            found = f"sample_id IN (SELECT sample_id FROM samples WHERE true IN ({texts}))"
            parameters += [words] * (len(_SEARCHED) + bool(also_search))
            terms.append(f"({found} OR contains(lower({also_search}), lower(?)))" if also_search else found)
        return " AND ".join(terms) or "true", parameters


def answers(results: Results, filters: Filters) -> Page:
    where, parameters = filters.where()
    query = f"""SELECT sample_id, model, task, score, worst_case, best_case, rated, asked
                FROM samples ANTI JOIN pairs USING (sample_id)
                LEFT JOIN (SELECT * EXCLUDE (model, task) FROM answer_scores WHERE judge = ?)
                USING (sample_id) WHERE {where}"""
    parameters = [filters.judge or "panel", *parameters]
    return _with_openings(results, page_of(results, query, _ORDERS[filters.sort], parameters, filters.page))


def battles(results: Results, filters: Filters) -> Page:
    """The losses of the chosen model come first."""
    where, parameters = filters.where("criterion")
    query = f"""SELECT *, if(model_b = ?, 1 - score, score) AS won FROM (FROM battles WHERE judge = ?)
                JOIN (SELECT sample_id, model, _row FROM samples) USING (sample_id) WHERE {where}"""
    order = f"{'won, ' * bool(filters.model)}_row, criterion"
    parameters = [filters.model, filters.judge or "panel", *parameters]
    return _with_openings(results, page_of(results, query, order, parameters, filters.page))


def disputed(results: Results, filters: Filters) -> Page:
    """Verdicts on which the judges differ, and those that the panel left open though it was heard."""
    where, parameters = filters.where("criterion")
    query = f"""SELECT sample_id, model, task, criterion, rule, value, passed, reason
                FROM (SELECT sample_id, criterion, rule, value, passed, reason FROM verdicts
                      WHERE disputed OR reason <> 'too few judges rated')
                JOIN (SELECT sample_id, model, task, _row FROM samples) USING (sample_id) WHERE {where}"""
    return _with_votes(results, page_of(results, query, "_row, rule", parameters, filters.page))


def differing(results: Results, filters: Filters) -> Page:
    """Labels that the panel's verdict, or one judge's, differs from. The widest gap comes first.

    A drawn answer stays out while a labeller is halfway through it, so that its other cards stay blind.
    """
    where, parameters = filters.where("criterion")
    judge = [] if filters.judge in ("", "panel") else [filters.judge]
    said = "judgments WHERE judge = ? AND status = 'rated'" if judge else "verdicts"
    query = f"""WITH asked AS (
                    SELECT sample_id, count(*) AS cards FROM verdicts JOIN criteria USING (rule)
                    SEMI JOIN gold_drawn USING (sample_id) WHERE type <> 'check' GROUP BY sample_id
                ), begun AS (
                    SELECT sample_id FROM gold JOIN asked USING (sample_id) WHERE source <> 'file'
                    GROUP BY sample_id, rater, cards HAVING count(*) FILTER (NOT stale) < cards
                )
                SELECT sample_id, model, task, criterion, rule, rater, note, g.value AS label,
                       g.passed AS label_passed, v.value, v.passed
                FROM gold g
                JOIN (SELECT sample_id, rule, value, passed, score FROM {said}) v USING (sample_id, rule)
                JOIN (SELECT sample_id, model, task, _row FROM samples) USING (sample_id)
                ANTI JOIN begun USING (sample_id)
                WHERE NOT stale AND g.value IS NOT NULL AND g.value IS DISTINCT FROM v.value AND {where}"""
    order = "abs(g.score - v.score) DESC, _row, rule, rater"
    return _with_votes(results, page_of(results, query, order, [*judge, *parameters], filters.page))


def _with_votes(results: Results, page: Page) -> Page:
    votes: dict[tuple[str, str], list[Row]] = {}
    for vote in results.rows(
        f"""SELECT sample_id, rule, judge, value, passed FROM judgments
            WHERE {_SOME} AND value IS NOT NULL ORDER BY judge""",
        [[row["sample_id"] for row in page.rows]],
    ):
        votes.setdefault((vote["sample_id"], vote["rule"]), []).append(vote)
    for row in page.rows:
        row["votes"] = votes.get((row["sample_id"], row["rule"]), [])
    return _with_openings(results, page)


def unrated(results: Results, filters: Filters) -> Page:
    where, parameters = filters.where("criterion", "judge", "cause", also_search="reason")
    query = f"""SELECT sample_id, model, task, criterion, judge, reason
                FROM (SELECT sample_id, criterion, judge, cause, reason FROM judgments
                      WHERE status = 'unrated')
                JOIN (SELECT sample_id, model, task, _row FROM samples) USING (sample_id) WHERE {where}"""
    return _with_openings(
        results, page_of(results, query, "_row, criterion, judge", parameters, filters.page)
    )


def _with_openings(results: Results, page: Page) -> Page:
    query = f"SELECT sample_id, left({FIRST_ANSWER}, 240) AS a, left(answer_b, 240) AS b FROM samples"
    rows = results.rows(f"{query} WHERE {_SOME}", [[row["sample_id"] for row in page.rows]])
    openings = {row["sample_id"]: (row["a"], row["b"]) for row in rows}
    for row in page.rows:
        row["opening"], row["opening_b"] = openings[row["sample_id"]]
    return page


def choices(results: Results, *names: str) -> dict[str, list[str]]:
    """What the filters suggest. Any other value can be typed."""
    sources = {
        "model": "(SELECT model FROM leaderboard UNION SELECT model FROM arena)",
        "task": "(SELECT task FROM task_scores UNION SELECT task FROM pairs)",
        "criterion": "criteria",
        "judge": "judges",
        "cause": "judgments WHERE status = 'unrated'",
    }
    return {
        name: [
            row[name]
            for row in results.rows(f"SELECT DISTINCT {name} FROM {sources[name]} ORDER BY 1 LIMIT 200")
        ]
        for name in names
    }
