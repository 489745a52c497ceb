"""The annotators of MTRAG (Katsis and co-authors, 2025), read as the manual says."""

import json
import re
from itertools import combinations

import duckdb
import pytest

from tests.inputs import results_of
from tests.support import ROOT, public_data

SCALES = ("faithfulness", "completeness", "appropriateness", "naturalness")


def test_the_human_agreement_equals_a_count_from_the_file(tmp_path, monkeypatch):
    path = public_data("mtrag") / "reference_subset_with_human_evaluations.json"
    (tmp_path / "mtrag.json").symlink_to(path)
    monkeypatch.chdir(tmp_path)
    manual = (ROOT / "docs" / "formats.md").read_text()
    duckdb.connect().execute(re.search(r"```sql\n(COPY.*?)```", manual, re.DOTALL)[1])
    results = results_of(
        tmp_path,
        None,
        [{"id": name, "ask": f"How is its {name}?", "levels": [1, 2, 3, 4]} for name in SCALES],
        samples={"query": re.search(r"query: \|\n(.*?)```", manual, re.DOTALL)[1]},
        judges={"one": {"provider": "recorded", "path": "labels.csv", "rater": "46542882"}},
        gold="labels.csv",
        calibrate=False,
    )
    found = dict(results.sql("SELECT criterion, human_agreement FROM validation WHERE judge = 'one'").rows())
    answers = [one["annotations"] for one in json.loads(path.read_text())["evaluations"]]
    for name in SCALES:
        same = [a["value"] == b["value"] for one in answers for a, b in combinations(one[name].values(), 2)]
        assert found[name] == pytest.approx(sum(same) / len(same)), name
