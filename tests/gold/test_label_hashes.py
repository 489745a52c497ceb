"""A label holds for what its card showed, whatever the criterion is called."""

import csv
import json
import sqlite3
from contextlib import closing

import polars as pl
import pytest

from tests.browsing import recorded_project
from tests.inputs import rubric_of
from tests.support import cli, score, warnings_said, write_project
from voirdire.files.columns import FIELDS
from voirdire.files.write import write_table
from voirdire.gold.card import SampleCards
from voirdire.gold.draw import draw_gold
from voirdire.gold.keep import Kept, keep_labels
from voirdire.gold.sheet import blind_sheet, import_sheet
from voirdire.samples.sample import Sample
from voirdire.settings.project import load_project
from voirdire.store.results import Results
from voirdire.web.labelling import Labelling

SHOWN = ("question", "context", "reference", "answer", "policy", "must")
SAMPLE = dict.fromkeys(FIELDS) | {name: name.title() for name in (*SHOWN, "sample_id", "unseen", "_content")}
RULE = {
    "id": "good",
    "ask": "Does it name {{ must }}?",
    "show": ["policy", "reference"],
    "levels": [{"value": "A", "score": 1, "means": "Yes."}, {"value": "B", "score": 0}],
}


def hash_of(folder, rule=RULE, sample=SAMPLE):
    return SampleCards.of(Sample.from_row(sample), rubric_of(folder, [rule]).rules).cards[0].content


def test_each_thing_that_a_card_shows_changes_its_hash(tmp_path):
    samples = [SAMPLE | {name: "Other"} for name in SHOWN]
    samples += [SAMPLE | {"question": None}, SAMPLE | {"policy": "Reference", "reference": "Policy"}]
    changes = [
        {"ask": "Does it omit {{ must }}?"},
        {"show": ["policy"]},
        {"show": ["policy", "reference", "unseen"]},
        {"show": ["policy", "reference", "question"]},
        {"reference": "Text"},
        {"examples": [{"answer": "x", "verdict": "A"}]},
        {"levels": [{"value": "A", "score": 1, "means": "Quite."}, {"value": "B", "score": 0}]},
        {"levels": [{"value": "A", "score": 1, "means": "Yes."}, {"value": "C", "score": 0}]},
        {"levels": [1, 2]},
        {"levels": [{"value": 1, "score": 1}, {"value": 2, "score": 0}]},
        {"levels": []},
        {"levels": [], "per": "sentence"},
        {"levels": [], "facts": ["One"]},
        {"levels": [], "facts": ["Two"]},
    ]
    hashes = [hash_of(tmp_path, sample=sample) for sample in (SAMPLE, *samples)]
    hashes += [hash_of(tmp_path, RULE | change) for change in changes]
    pair = RULE | {"levels": [], "pairwise": True}
    hashes += [
        hash_of(tmp_path, pair, SAMPLE | {"answer_a": a, "answer_b": b}) for a, b in ("xy", "yx", "xz")
    ]
    assert len(set(hashes)) == len(hashes)


def test_nothing_else_changes_it(tmp_path):
    unshown = {"unseen": "Other", "model": "other", "thinking": "Hm.", "_content": "other"}
    scoring = {"id": "other", "weight": 3, "group": "g", "must_pass": True, "pass": "B"}
    assert hash_of(tmp_path, RULE | scoring, SAMPLE | unshown) == hash_of(tmp_path)


ROWS = [{"id": f"s{n}", "answer": f"Answer {n}.", "policy": f"Policy {n}.", "unseen": n} for n in range(3)]
ALLOWED = {"id": "allowed", "ask": "Is it allowed?", "show": ["policy"]}
FACTS = {"id": "facts", "facts": ["It is red.", "It is round."]}
LABELS = "SELECT criterion, value, stale, count(*) FROM gold GROUP BY ALL ORDER BY ALL"


def run(folder, rows=ROWS, criteria=(ALLOWED, FACTS), **config):
    """The labels by criterion, and what the run said."""
    names = [{"id": name} for name in ("allowed", "permitted", "facts.1", "facts.2")]
    recorded_project(folder, rows, names, {"judge": lambda *_: "true"})
    judges = {"judge": {"provider": "recorded", "path": "judge.csv"}}
    with warnings_said() as said:
        _, results = score(write_project(folder, rows, list(criteria), judges=judges, **config))
    return results.cells(LABELS)[1], " ".join(said)


def filled_sheet(folder):
    """The first fact is false of every answer, and all else is true."""
    run(folder)
    draw_gold(project := load_project(folder), 3)
    sheet = blind_sheet(project).with_columns(value=pl.col("criterion") != "facts.1")
    write_table(sheet, folder / "sheet.csv")
    return project, folder / "sheet.csv"


@pytest.fixture(params=["imported", "file with hashes", "file without"])
def config(request, tmp_path):
    """A labelled project's settings, for each way in which labels can be held."""
    project, sheet = filled_sheet(tmp_path)
    if request.param == "imported":
        import_sheet(project, sheet, "anna")
        return {}
    if request.param == "file without":
        pl.read_csv(sheet).select("sample_id", "criterion", "value").write_csv(sheet)
    run(tmp_path, gold="sheet.csv")
    return {"gold": "sheet.csv"}


def offered(folder):
    deck = Labelling(load_project(folder), None, stale=True).deck_of("anna")
    return [card.cell for card in deck.cards.values()]


def test_labels_go_stale_with_a_shown_column_and_come_back_with_it(tmp_path, config):
    rows = [ROWS[0] | {"policy": "Other."}, ROWS[1] | {"unseen": 7}, ROWS[2]]
    labels, said = run(tmp_path, rows, **config)
    assert labels[:2] == [("allowed", "true", False, 2), ("allowed", "true", True, 1)]
    assert "1 labels are stale" in said and offered(tmp_path) == [("s0", "allowed")]
    assert run(tmp_path, **config)[0][0] == ("allowed", "true", False, 3)


def test_labels_follow_a_renamed_criterion_and_reordered_facts(tmp_path, config):
    criteria = ALLOWED | {"id": "permitted"}, FACTS | {"facts": FACTS["facts"][::-1]}
    assert run(tmp_path, criteria=criteria, **config) == (
        [("facts.1", "true", False, 3), ("facts.2", "false", False, 3), ("permitted", "true", False, 3)],
        "",
    )


def test_a_removed_fact_leaves_the_other_its_labels(tmp_path, config):
    labels, said = run(tmp_path, criteria=(ALLOWED, FACTS | {"facts": ["It is round."]}), **config)
    assert labels == [("allowed", "true", False, 3), ("facts.1", "true", False, 3)]
    assert "stale" not in said and offered(tmp_path) == []


def test_labels_of_a_removed_criterion_are_not_called_stale_and_are_kept(tmp_path, config):
    labels, said = run(tmp_path, criteria=[FACTS], **config)
    assert len(labels) == 2 and "3 labels" in said and "stale" not in said
    assert run(tmp_path, **config)[0][0] == ("allowed", "true", False, 3)


def test_a_file_without_hashes_outlasts_a_rewording_and_speaks_of_today_once_it_is_changed(tmp_path):
    (gold := tmp_path / "gold.csv").write_text("sample_id,criterion,value\ns0,allowed,no\n")
    run(tmp_path, gold="gold.csv")
    criteria = [ALLOWED | {"ask": "Is it permitted?"}]
    labels, said = run(tmp_path, criteria=criteria, gold="gold.csv")
    assert labels == [("allowed", "false", False, 1)] and "the wording of allowed has changed" in said
    rows = [row | {"answer": "New."} for row in ROWS]
    assert run(tmp_path, rows, criteria, gold="gold.csv")[0] == [("allowed", "false", True, 1)]
    gold.write_text(gold.read_text() + "\n")
    assert run(tmp_path, rows, criteria, gold="gold.csv") == (labels, "")


def test_a_sheet_that_is_all_stale_brings_no_new_label(tmp_path, said):
    project, sheet = filled_sheet(tmp_path)
    run(tmp_path, [row | {"answer": "New."} for row in ROWS])
    said.clear()
    assert import_sheet(project, sheet, "anna") == 0
    assert "9 labels were given under another rule or answer" in said[0] and len(offered(tmp_path)) == 9
    assert not any(stale for _, _, stale, _ in run(tmp_path)[0])


def test_an_import_during_a_run_says_when_the_labels_will_count(tmp_path):
    project, sheet = filled_sheet(tmp_path)
    with project.out.locked():
        done = cli("gold", "import", sheet, "--rater", "anna", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "Stored 9 new labels" in done.stdout and "voirdire validate" in " ".join(done.stdout.split())
    assert sum(label[-1] for label in run(tmp_path)[0]) == 9


def test_a_name_is_one_labeller_however_it_is_spelled(tmp_path):
    project, sheet = filled_sheet(tmp_path)
    assert [import_sheet(project, sheet, name) for name in ("Anna B", "anna  b ")] == [9, 0]
    with sheet.open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert blind_sheet(project, "ANNA B")["value"].to_list() == [row["value"] for row in rows]


REWORDED = ALLOWED | {"ask": "Does the policy allow it?"}


def test_gold_keep_carries_labels_over_to_a_reworded_rule_but_not_to_a_changed_answer(tmp_path, config):
    rows = [ROWS[0] | {"answer": "Other."}, *ROWS[1:]]
    _, said = run(tmp_path, rows, (REWORDED, FACTS), **config)
    assert "gold label --stale" in said and "gold keep CRITERION" in said
    assert keep_labels(load_project(tmp_path), ["allowed"]) == Kept(carried=2, stale=1, published=True)
    labels, _ = run(tmp_path, rows, (REWORDED, FACTS), **config)
    assert labels[:2] == [("allowed", "true", False, 2), ("allowed", "true", True, 1)]
    with Results(tmp_path / "results") as results:
        (note,) = results.rows("FROM conclusions WHERE kind = 'kept'")
    assert "2 labels" in note["text"] and "gold keep" in (tmp_path / "results" / "report.html").read_text()


def test_kept_labels_follow_a_new_id_and_from_names_the_old_one_after_another_wording(tmp_path, config):
    run(tmp_path, ROWS, (REWORDED, FACTS), **config)
    keep_labels(load_project(tmp_path), ["allowed"])
    renamed, valid = REWORDED | {"id": "permitted"}, ("permitted", "true", False, 3)
    assert valid in run(tmp_path, ROWS, (renamed, FACTS), **config)[0]
    again = renamed | {"ask": "Is that within the policy?"}
    labels, said = run(tmp_path, ROWS, (again, FACTS), **config)
    assert valid not in labels and "gold keep NEW --from OLD" in said
    assert keep_labels(load_project(tmp_path), ["permitted"], "allowed").carried == 3
    assert valid in run(tmp_path, ROWS, (again, FACTS), **config)[0]


def test_gold_keep_takes_labels_from_before_wordings_were_noted_but_not_to_other_levels(tmp_path):
    project, sheet = filled_sheet(tmp_path)
    import_sheet(project, sheet, "anna")
    with closing(sqlite3.connect(project.out.gold)) as db:
        db.executescript("DROP TABLE wordings; DROP TABLE kept; PRAGMA user_version = 2")
    (tmp_path / "rubric.yaml").write_text(json.dumps({"criteria": [REWORDED, FACTS]}))
    assert keep_labels(project, ["allowed", "facts"]) == Kept(carried=3, stale=0, published=False)
    (tmp_path / "rubric.yaml").write_text(json.dumps({"criteria": [REWORDED | {"levels": [1, 2]}]}))
    assert keep_labels(project, ["allowed"]) == Kept(carried=0, stale=3, published=False)
