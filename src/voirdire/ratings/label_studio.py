"""Label Studio's exports as rows of ratings: JSON, and the flat JSON-MIN, CSV and TSV."""

import json
import logging
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from voirdire.errors import InputError, listed
from voirdire.files.rows import cell_name, column_name
from voirdire.ratings.layout import NAMES, OWN_NAMES
from voirdire.row import Row, Rows

log = logging.getLogger(__name__)

TASK_NUMBER = "task_number"
"""Label Studio's own id of a task. It is no sample's id, though it may look like one."""
_IN_EVERY_FLAT_ROW = {"annotator", "annotation_id", "lead_time"}
_BOOKKEEPING = {"annotation_id", "created_at", "updated_at", "lead_time", "agreement", "history"}
_OF_A_REGION = {"start", "x", "points", "ranges"}
_SIDES = {"left": "A", "right": "B"}


def as_ratings(rows: Rows, path: Path, criteria: Collection[str]) -> Rows:
    """The rows of any other file stay as they are."""
    head = list(islice(rows, 1))
    first, rows = head[0][1] if head else {}, chain(head, rows)
    if isinstance(first.get("data"), dict) and isinstance(first.get("annotations"), list):
        return _Export(path).rows(rows, criteria)
    if first.keys() >= _IN_EVERY_FLAT_ROW:
        return ((line, _flat(row)) for line, row in rows if cell_name(row.get("annotator")))
    return rows


def _flat(row: Row) -> Row:
    cells = {name: _unpacked(cell) for name, cell in row.items() if name not in _BOOKKEEPING}
    if cell_name(cells.get("id")).isdigit():
        cells[TASK_NUMBER] = cells.pop("id")
    return cells


def _unpacked(cell: Any) -> Any:
    """Only a single choice stands bare in a flat export. Four stars are `[{"rating": 4}]`."""
    packed = cell
    if isinstance(cell, str) and cell.startswith(("[{", '{"')):
        with suppress(ValueError, RecursionError):
            packed = json.loads(cell)
    packed = packed[0] if isinstance(packed, list) and len(packed) == 1 else packed
    return cell if not isinstance(packed, dict) or (verdict := _verdict(packed)) is None else verdict


def _verdict(value: Row) -> str | None:
    """What a Choices, Rating, Number or Pairwise control says of the whole task."""
    if not _OF_A_REGION.isdisjoint(value):
        return None
    if isinstance(value.get("choices"), list):
        return ", ".join(sorted(map(cell_name, value["choices"])))
    if "selected" in value:
        return _SIDES.get(cell_name(value["selected"]), "")
    return next((cell_name(value[kind]) for kind in ("rating", "number") if kind in value), None)


class _Export:
    """The full JSON: tasks, each with its annotations and its predictions."""

    def __init__(self, path: Path) -> None:
        self._path, self._unread, self._replaced = path, Counter[str](), 0

    def rows(self, tasks: Rows, criteria: Collection[str]) -> Rows:
        rows = []
        for line, task in tasks:
            try:
                rows += [(line, row) for row in self._of_task(task)]
            except (AttributeError, KeyError, TypeError):
                raise InputError(
                    f"{self._path}, line {line}: not a task as Label Studio exports it."
                ) from None
        if self._unread:
            problem = "only choices, ratings, numbers and pairs about a whole task are read"
            log.warning(f"{self._path.name}: left out {listed(self._unread)}, as {problem}.")
        if self._replaced:
            times = f"{self._replaced:,} annotations are left out"
            log.warning(f"{self._path.name}: {times}, as their authors annotated the task again.")
        if not rows:
            raise InputError(f"{self._path}: this Label Studio export holds no choices or ratings.")
        # As in a flat export, a lone control called `label` names no criterion.
        controls = {column_name(row["criterion"]) for _, row in rows}
        unnamed = len(controls) == 1 and controls <= set(NAMES["value"]) - set(map(column_name, criteria))
        return ((line, row | {"criterion": ""} if unnamed else row) for line, row in rows)

    def _of_task(self, task: Row) -> Iterator[Row]:
        data = {
            name: cell
            for name, cell in task["data"].items()
            if column_name(name) in NAMES["id"] or column_name(name) not in OWN_NAMES
        }
        done = [one for one in task["annotations"] if not one.get("was_cancelled")]
        done.sort(key=lambda one: cell_name(one.get("updated_at")))
        latest = {(self._author(one), "human"): one for one in done}
        self._replaced += len(done) - len(latest)
        # Some exports list only the predictions' ids.
        predictions = [one for one in task.get("predictions") or () if isinstance(one, dict)]
        latest |= {(cell_name(one.get("model_version")) or "model", "model"): one for one in predictions}
        for (rater, kind), one in latest.items():
            verdicts, note = self._results(one.get("result") or [])
            who = {TASK_NUMBER: task.get("id"), "rater": rater, "rater_kind": kind, "note": note}
            asked = cell_name(task["data"].get("criterion")) if len(verdicts) == 1 else ""
            for control, verdict in verdicts.items():
                yield data | who | {"criterion": asked or control, "value": verdict}

    def _author(self, annotation: Row) -> str:
        author = annotation.get("completed_by")
        named = author.get("email") or author.get("id") if isinstance(author, dict) else author
        return cell_name(named) or self._path.stem

    def _results(self, results: list[Row]) -> tuple[dict[str, str], str]:
        """The verdicts by control, and all that was typed."""
        verdicts, typed = {}, []
        for result in (result for result in results if "from_name" in result):  # a relation has none
            value = result["value"]
            if (verdict := _verdict(value)) is not None:
                verdicts[result["from_name"]] = verdict
            elif isinstance(value.get("text"), list):
                typed += value["text"]
            else:
                self._unread[result["from_name"]] += 1
        return verdicts, " ".join(typed)
