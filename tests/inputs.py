"""Reading a project's input, and judging it with recorded verdicts."""

import csv

from tests.support import score, write_project
from voirdire.files.columns import FIELDS
from voirdire.rubric.load import load_rubric
from voirdire.samples.read import SampleReader
from voirdire.samples.sample import Sample
from voirdire.settings.project import load_project

ANY_JUDGE = {"judge": {"provider": "lexical"}}
OK = {"id": "ok", "ask": "Is it fine?"}


def rubric_of(folder, criteria, **config):
    """`criteria` is a list, a whole rubric, or YAML text."""
    typed = isinstance(criteria, str)
    path = write_project(folder, None, None if typed else criteria, **{"judges": ANY_JUDGE} | config)
    if typed:
        (folder / "rubric.yaml").write_text(criteria, "utf-8")
    return load_rubric(load_project(path))


def sample_of(**columns):
    return Sample.from_row(dict.fromkeys(FIELDS) | {"sample_id": "1", "_content": ""} | columns)


def samples_of(path, criteria=(OK,), columns=None):
    criteria = list(criteria) if isinstance(criteria, tuple) else criteria
    return list(SampleReader([path], columns or {}, rubric_of(path.parent, criteria)))


def saved(path, content, encoding="utf-8"):
    path.write_bytes(content.encode(encoding))
    return path


def recorded(folder, ratings, **families):
    """The `judges` for rows of sample, criterion, rater and value."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "ratings.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("sample_id", "criterion", "rater", "value"), *ratings])
    return {
        rater: {"provider": "recorded", "path": "ratings.csv", "rater": rater, "family": families.get(rater)}
        for rater in dict.fromkeys(row[2] for row in ratings)
    }


def results_of(folder, rows, criteria, **config):
    return score(write_project(folder, rows, criteria, **config))[1]


def pairs(results, query):
    """The first column as keys, and the others as values."""
    return {key: rest[0] if len(rest) == 1 else tuple(rest) for key, *rest in results.cells(query)[1]}
