"""What users stored with the first release opens whole. These tests stay for good."""

import csv
import json

import duckdb
import pytest

from tests.browsing import client
from tests.released import released_project
from tests.support import score
from voirdire.gold.labelling import has_unpublished_labels
from voirdire.gold.sheet import blind_sheet, import_sheet
from voirdire.pipeline.restate import restate
from voirdire.releases.freeze import freeze
from voirdire.settings.project import load_project
from voirdire.store.results import Results
from voirdire.web.access import Access
from voirdire.web.browsing import viewer
from voirdire.web.labelling import Labelling

LABELS = """SELECT sample_id, rule, rater, value, score, passed, note, source, stratum, stale, after_reveal,
            rule_hash, round(weight, 6) FROM gold ORDER BY ALL"""
JUDGMENTS = "SELECT sample_id, rule, judge, status, value, reasoning, quote FROM judgments ORDER BY ALL"


@pytest.fixture
def project(tmp_path):
    return load_project(released_project(tmp_path))


def rows(project, query):
    with Results(project.out.results) as results:
        return results.cells(query)[1]


def edit_samples(project, change):
    path = project.path.with_name("samples.jsonl")
    path.write_text("".join(json.dumps(change(json.loads(x))) + "\n" for x in path.read_text().splitlines()))


def test_a_run_pays_for_no_call_and_every_label_stays_valid(project, said):
    labels, judgments = rows(project, LABELS), rows(project, JUDGMENTS)
    rules = rows(project, "SELECT rule, rule_hash, fingerprint FROM criteria WHERE type <> 'check'")
    assert {label[2] for label in labels} == {"anna", "ben", "cleo", "dora"} and len(labels) > 130
    summary, _ = score(project.path)
    assert (summary.calls, summary.exit_code, said) == (0, 0, [])
    assert rows(project, JUDGMENTS) == judgments
    assert rows(project, LABELS) == labels
    assert rows(project, "SELECT count(*) FROM gold WHERE stale") == [(0,)]
    assert rows(project, "SELECT rule, rule_hash, fingerprint FROM criteria WHERE type <> 'check'") == rules


def test_validate_and_release_need_no_run_first(project):
    labels = rows(project, LABELS)
    with Results(project.out.results) as results:
        assert not has_unpublished_labels(results, project.out.gold)
    assert restate(project).published
    assert rows(project, LABELS) == labels
    with (freeze(project, "v2") / "gold.csv").open(encoding="utf-8") as file:
        assert len(list(csv.DictReader(file))) == len(labels)


def test_a_labeller_goes_on_where_the_work_stopped(project):
    web = client(Labelling(project, None, False).app(Access()))
    assert ">92 of " in web.get("/label?rater=anna").text
    review = "".join(web.get(f"/review?rater=anna&page={page}").text for page in (1, 2))
    assert "The panel's verdict matches" in review and "changed after the reveal" in review
    assert "From the sheet." in blind_sheet(project, "ben")["note"]


@pytest.mark.parametrize("run_first", [False, True])
def test_a_sheet_that_was_out_with_a_labeller_is_still_valid(project, run_first):
    if run_first:
        score(project.path)
    sheet = project.path.with_name("pending.csv")
    assert import_sheet(project, sheet, "erik") == blind_sheet(project).height


def test_a_shown_column_that_is_edited_with_the_upgrade_makes_its_labels_stale(project):
    total = rows(project, "SELECT count(*) FROM gold")
    edit_samples(project, lambda row: row | {"policy": "No refunds.", "unseen": "x"})
    score(project.path)
    query = "SELECT DISTINCT criterion = 'allowed', stale FROM gold WHERE rater <> 'cleo' ORDER BY 1"
    assert rows(project, query) == [(False, False), (True, True)]
    assert rows(project, "SELECT count(*) FROM gold") == total


def test_its_labels_follow_a_renamed_criterion(project):
    query = "SELECT sample_id, rater, value FROM gold WHERE criterion = '{}' AND NOT stale ORDER BY ALL"
    before = rows(project, query.format("quality"))
    rubric = project.path.with_name("rubric.yaml")
    rubric.write_text(rubric.read_text().replace('"quality"', '"grade"'))
    assert score(project.path)[0].calls == 0
    assert rows(project, query.format("grade")) == before != []


def test_its_results_are_shown_with_their_figures_and_the_file_is_unchanged(project):
    before = project.out.results.read_bytes()
    with duckdb.connect(project.out.results, read_only=True) as db:
        stored = {name: db.sql(f'FROM "{name}"').pl() for (name,) in db.sql("SHOW TABLES").fetchall()}
    with Results(project.out.results) as results:
        assert [
            name for name, old in stored.items() if not results.table(name)[old.columns].equals(old)
        ] == []
    web = client(viewer(project.out.results, Access()))
    pages = {path: web.get(path) for path in ("/", "/tasks", "/answers", "/judges", "/rubric", "/disputed")}
    assert {page.status_code for page in pages.values()} == {200}
    assert "The panel on" in pages["/"].text and " leads " not in pages["/"].text
    assert project.out.results.read_bytes() == before
