"""Criteria that come with the samples, in a column `criteria` or `rubrics`."""

import logging
from collections.abc import Mapping

from voirdire.digest import digest
from voirdire.errors import InputError
from voirdire.files.rows import cell_text
from voirdire.row import Row
from voirdire.rubric.carried import COLUMN_NAMES, STORED, items_in
from voirdire.rubric.rubric import Rubric
from voirdire.settings.project import Project
from voirdire.store.results import Results

log = logging.getLogger(__name__)

_CHOOSE = "To judge by it, set `columns: {{criteria: {0}}}`. To leave it out, `columns: {{criteria: null}}`"


class CriteriaColumn:
    """Takes each task's criteria from its samples into the rubric."""

    def __init__(self, columns: Mapping[str, str | None], rubric: Rubric) -> None:
        self._rubric, self._chosen = rubric, "criteria" in columns
        self._beside_rubric = rubric.is_written
        self.names = () if self._chosen else tuple(n for n in COLUMN_NAMES if not rubric.reads(n))
        """Where criteria are looked for, unless `columns` says."""
        self._hashes: dict[str, str] = {}
        self._of_task: dict[str, str] = {}
        self._passed_over = False

    def cell(self, given: Row, sample: Row) -> str | None:
        """A sample's criteria as they are written, if it has any. Raises ValueError."""
        if self._chosen:
            text = cell_text(given.get("criteria"))
            return text if text and self.hash_of(text) else None
        filled = [name for name in self.names if sample.get(name) and self._counts(name, sample[name])]
        if len(filled) > 1:
            raise ValueError("has both criteria and rubrics. Choose with `columns: {criteria: rubrics}`")
        return sample[filled[0]] if filled else None

    def _counts(self, name: str, text: str) -> bool:
        """Beside a rubric, only a list does: a plain text may be a note or a category."""
        if not self._beside_rubric or text.lstrip().startswith("[") or "score1_description" in text:
            return bool(self.hash_of(text))
        if not self._passed_over:
            log.warning(f"The column {name} holds no lists, and is not judged by. {_CHOOSE.format(name)}.")
        self._passed_over = True
        return False

    def hash_of(self, cell: str) -> str:
        """The same however the list is spelled, and empty for an empty one."""
        if (key := digest(cell)) not in self._hashes:
            items = items_in(cell)
            self._hashes[key] = digest(items) if items else ""
        return self._hashes[key]

    def take(self, task: str, cell: str) -> bool:
        """Whether these are the first criteria of the task. Raises ValueError if it has others."""
        first = task not in self._of_task
        if self._of_task.setdefault(task, self.hash_of(cell)) != self.hash_of(cell):
            cure = "To make a task of each question and its criteria, set `columns: {task: null}`"
            raise ValueError(f"an earlier sample of the task {task!r} has other criteria. {cure}")
        if first:
            self._rubric.carry(task, cell)
        return first


def carry_published(rubric: Rubric, results: Results) -> None:
    """Adds the criteria that came with the samples of these results."""
    if STORED in _columns(results):
        for row in results.rows(f"SELECT task, {STORED} FROM samples WHERE {STORED} NOT NULL ORDER BY _row"):
            rubric.carry(row["task"], row[STORED])


def announce(project: Project, rubric: Rubric) -> None:
    """Says that the samples add to a rubric. It refuses if the last run had the column and left it out."""
    if not (rubric.carried and rubric.is_written) or "criteria" in project.columns:
        return
    if project.out.results.exists():
        with Results(project.out.results) as results:
            had = _columns(results)
        for name in (name for name in COLUMN_NAMES if name in had and STORED not in had):
            problem = f"The column {name} holds criteria, which the last run did not judge by"
            raise InputError(f"{problem}. They would change scores and cost. {_CHOOSE.format(name)}.")
    count = f"{sum(rubric.carried.values()):,} criteria for {len(rubric.carried):,} tasks"
    log.warning(f"The samples add {count} to the rubric. `columns: {{criteria: null}}` leaves them out.")


def _columns(results: Results) -> set[str]:
    return {row["column_name"] for row in results.rows("DESCRIBE samples")}
