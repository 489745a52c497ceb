"""Small sets of judgments whose right verdicts are known: letters, and samples of three public sets."""

import csv
import json
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.letters import Truth, letters

Row = dict[str, Any]


@dataclass
class Known:
    samples: list[Row]
    rubric: Row
    truth: Truth


def known(name: str, part: str, data: Path) -> Known:
    """`part` is `tune` or `report`. No question is in both."""
    if name == "letters":
        return Known(*letters(part, 16))
    criterion, rater, verdicts, count, most_characters = _PUBLIC[name]
    with (data / name / "ratings.csv").open(encoding="utf-8") as file:
        labels = {
            row["sample_id"]: verdicts[row["value"]]
            for row in csv.DictReader(file)
            if (row["criterion"], row["rater"]) == rater and row["value"] in verdicts
        }
    rows = [json.loads(line) for line in (data / name / "samples.jsonl").open(encoding="utf-8")]
    rows = [{key: row[key] for key in _COLUMNS if row.get(key)} for row in rows if row["id"] in labels]
    rows = [row for row in rows if _part(row) == part and len(str(row)) <= most_characters]
    samples = _balanced(rows, lambda row: labels[row["id"]], count)
    truth = {(row["id"], criterion["id"]): labels[row["id"]] for row in samples}
    return Known(samples, {"criteria": [criterion]}, truth)


def _part(row: Row) -> str:
    return random.Random(row["question"]).choice(("tune", "report"))


def _balanced(rows: list[Row], label: Callable[[Row], str], count: int) -> list[Row]:
    """As many of one verdict as of the other, so that chance is a half."""
    random.Random(0).shuffle(rows)
    values = sorted(set(map(label, rows)))
    return [row for value in values for row in [r for r in rows if label(r) == value][: count // 2]]


_COLUMNS = ("id", "question", "context", "reference", "answer", "answer_a", "answer_b")
_CORRECT = {"id": "correct", "ask": "Does the answer agree with one of the reference answers?"}
_SUPPORTED = {"id": "supported", "ask": "Is everything in the answer supported by the context?"}
_BETTER = {"id": "better", "ask": "Which answer follows the instruction better?", "pairwise": True}
# The criterion, whose labels count, what they mean, how many samples, and the longest one in characters.
_PUBLIC = {
    "nq301": (
        _CORRECT | {"show": ["reference"]},
        ("correct", "human_final"),
        {"yes": "true", "no": "false"},
        16,
        1000,
    ),
    "ragtruth_qa": (
        _SUPPORTED | {"evidence": "when_false"},
        ("hallucination", "ragtruth"),
        {"yes": "false", "no": "true"},
        6,
        1500,
    ),
    "llmbar": (_BETTER, ("preference", "gold"), {"A": "A", "B": "B"}, 6, 600),
}
NAMES = ("letters", *_PUBLIC)
