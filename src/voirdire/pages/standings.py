"""The scores: the leaderboard, the grades and the heat map."""

from dataclasses import dataclass
from itertools import groupby

from voirdire.pages.paging import Page, page_of
from voirdire.results.leaderboard import BEST_FIRST, OF_JUDGE, corrected_by_model
from voirdire.row import Row
from voirdire.store.results import Results

_MOST_SCALES = 8


def leaderboard(results: Results, judge: str = "panel", number: int = 1, size: int = 100) -> Page:
    """Each row has `corrected`: the model's row of that table, or None."""
    page = page_of(results, OF_JUDGE, BEST_FIRST, [judge], number, size)
    with results.cursor() as db:
        corrected = corrected_by_model(db)
    for row in page.rows:
        row["corrected"] = corrected.get(row["model"])
    return page


def overview(results: Results) -> Row:
    """The run that made these results, and its size."""
    return results.rows(
        """SELECT run_id, voirdire, min_coverage, started, read_as, (SELECT count(*) FROM pairs) AS battles,
                  (SELECT count(*) FROM samples ANTI JOIN pairs USING (sample_id)) AS answers,
                  (SELECT count(*) FROM (SELECT model FROM task_scores UNION SELECT model FROM arena))
                      AS models,
                  (SELECT count(*) FROM (SELECT task FROM task_scores UNION SELECT task FROM pairs)) AS tasks
           FROM meta LEFT JOIN runs USING (run_id)"""
    )[0]


def raters(results: Results) -> list[str]:
    """Those that have a leaderboard or win rates."""
    query = """FROM (SELECT judge FROM leaderboard UNION SELECT judge FROM matchups)
               ORDER BY judge <> 'panel', judge"""
    return [row["judge"] for row in results.rows(query)]


def grades(results: Results, scales_only: bool = True) -> dict[str, dict[str, list[Row]]]:
    """For each criterion and judge, how often each level was given. The best level is first."""
    rows = results.rows(
        f"""SELECT d.*, level.score
            FROM (SELECT criterion, position, unnest(levels) AS level FROM (
                FROM criteria WHERE task IS NULL AND (type = 'scale' OR NOT ?)
                ORDER BY type <> 'scale', position LIMIT {_MOST_SCALES})) c
            JOIN distribution d ON d.criterion = c.criterion AND d.value = level.value
            JOIN judges g USING (judge) WHERE share IS NOT NULL
            ORDER BY c.position, g.position, level.score DESC, d.value""",
        [scales_only],
    )
    return {
        criterion: {judge: list(own) for judge, own in groupby(found, lambda row: row["judge"])}
        for criterion, found in groupby(rows, lambda row: row["criterion"])
    }


@dataclass
class HeatMap:
    """The scores of one page of models on one page of tasks."""

    models: Page
    tasks: Page
    cells: dict[tuple[str, str], Row]


def heat_map(results: Results, judge: str, model_page: int, task_page: int) -> HeatMap:
    """The best models and the hardest tasks come first."""
    models = page_of(results, OF_JUDGE, BEST_FIRST, [judge], model_page, 50)
    by_task = "SELECT task, avg(score) AS mean FROM task_scores WHERE judge = ? GROUP BY task"
    tasks = page_of(results, by_task, "round(mean, 9), task", [judge], task_page, 30)
    cells = results.rows(
        """SELECT model, task, score, worst_case, best_case FROM task_scores WHERE judge = ?
           AND model IN (SELECT unnest(?::VARCHAR[])) AND task IN (SELECT unnest(?::VARCHAR[]))""",
        [judge, [row["model"] for row in models.rows], [row["task"] for row in tasks.rows]],
    )
    return HeatMap(models, tasks, {(row["model"], row["task"]): row for row in cells})
