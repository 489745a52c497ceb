import csv
from collections import Counter

import numpy as np
import polars as pl
import pytest

from tests.panels import noisy, recorded_project, world
from tests.support import cli, score
from voirdire.errors import InputError
from voirdire.files.write import write_table
from voirdire.gold.collect import inclusion
from voirdire.gold.draw import draw_gold
from voirdire.gold.sheet import blind_sheet, import_sheet
from voirdire.gold.store import open_gold
from voirdire.pipeline.restate import restate
from voirdire.settings.project import load_project
from voirdire.store.results import Results


def judged(folder, **options):
    rows, truth, rng = world(1000)
    judges = {"a": truth | (rng.random(1000) < 0.5), "b": noisy(truth, 0.05, rng)}
    score(config := recorded_project(folder, rows, judges, **options))
    return load_project(config), {row["id"]: value for row, value in zip(rows, truth, strict=True)}


def fill(path, truth, rows=None):
    with path.open() as file:
        sheet = list(csv.DictReader(file))
    for row in sheet[:rows]:
        row["value"] = "ja" if truth[row["sample_id"]] else "nein"
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        out = csv.DictWriter(file, list(sheet[0]), delimiter=";")
        out.writeheader()
        out.writerows(sheet)


def label(project, truth, rows=None):
    write_table(blind_sheet(project), path := project.output / "sheet.csv")
    fill(path, truth, rows)
    import_sheet(project, path, "first")
    restate(project)
    return Results(project.out.results)


def items_of(project):
    with open_gold(project.out.gold) as store:
        return store.items()


def test_a_draw_is_seeded_spread_and_can_be_extended(tmp_path):
    (one, _), (two, _) = judged(tmp_path / "1"), judged(tmp_path / "2")
    assert draw_gold(one, 100) == draw_gold(two, 100) and items_of(one) == items_of(two)
    assert all(22 <= n <= 28 for n in Counter(int(item.sample_id[1:]) % 4 for item in items_of(one)).values())
    more = draw_gold(one, 60, disputed=0.5)
    assert (more.answers, more.disputed, more.total) == (60, 30, 160)


def test_from_a_blind_sheet_to_a_corrected_score(tmp_path):
    project, truth = judged(tmp_path, calibrate=False)
    assert cli("gold", "draw", "-n", 200, "--disputed", 0.5, cwd=tmp_path).returncode == 0
    assert cli("gold", "export", "sheet.csv", cwd=tmp_path).returncode == 0
    header = (tmp_path / "sheet.csv").read_text().splitlines()[0]
    assert header == "sample_id,criterion,answer,rule,options,value,note,rule_hash"
    fill(tmp_path / "sheet.csv", truth)
    assert "Stored 200 new" in cli("gold", "import", "sheet.csv", "--rater", "first", cwd=tmp_path).stdout
    assert cli("gold", "export", "sheet.csv", cwd=tmp_path).returncode == 2, (
        "a filled sheet is never overwritten"
    )
    results = Results(project.out.results)
    (row,) = results.rows("FROM corrected WHERE model = 'all'")
    assert row["ci_low"] < np.mean(list(truth.values())) < row["ci_high"] < row["raw"]
    assert results.value("SELECT sum(weight) FROM gold") == pytest.approx(1000)
    said = results.rows("FROM judgments WHERE judge = 'a'")
    accuracy = np.mean([(j["value"] == "true") == truth[j["sample_id"]] for j in said])
    assert results.value("SELECT accuracy FROM validation WHERE judge = 'a'") == pytest.approx(
        accuracy, abs=0.03
    )


def test_weights_stay_right_over_draws_that_are_aimed_or_half_labelled(tmp_path):
    project, truth = judged(tmp_path)
    draw_gold(project, 40)
    draw_gold(project, 80, models=["m1"])
    results = label(project, truth, rows=80)
    weights = dict(
        results.sql("SELECT model, sum(weight) FROM gold JOIN samples USING (sample_id) GROUP BY 1").rows()
    )
    assert weights == pytest.approx(dict.fromkeys(weights, 250), rel=0.15)
    assert [row["model"] for row in results.rows("FROM corrected WHERE NOT pooled")] == ["all", "m1"]
    assert inclusion([("x", 1, 0.2), ("x", 2, 0.5)], {1: 1, 2: 0.5}) == {"x": pytest.approx(0.2 + 0.8 * 0.25)}


def test_skipping_the_bad_answers_widens_the_interval_and_stopping_early_does_not(tmp_path):
    project, truth = judged(tmp_path, calibrate=False)
    draw_gold(project, 200)
    (early,) = label(project, truth, rows=40).rows("FROM corrected WHERE model = 'all'")
    sheet = blind_sheet(project).filter(pl.col("sample_id").is_in([id_ for id_ in truth if truth[id_]]))
    write_table(sheet.with_columns(value=pl.lit("true")), path := tmp_path / "easy.csv")
    import_sheet(project, path, "first")
    restate(project)
    (late,) = Results(project.out.results).rows("FROM corrected WHERE model = 'all'")
    assert late["ci_low"] < np.mean(list(truth.values())) < late["score"] - 0.05
    assert early["left_open"] == 0 and late["left_open"] > 30


def test_labels_on_some_models_do_not_stand_for_all(tmp_path):
    project, truth = judged(tmp_path)
    draw_gold(project, 50, models=["m0", "m1"])
    found = {row["model"]: row for row in label(project, truth).rows("FROM corrected")}
    assert found["all"]["score"] is None and "50% of the answers were in no draw" in found["all"]["reason"]
    assert found["m0"]["labels"] == found["m1"]["labels"] == 25 and found["m0"]["score"]


def test_a_changed_rule_makes_labels_stale_but_keeps_them(tmp_path):
    project, truth = judged(tmp_path)
    draw_gold(project, 30)
    label(project, truth)
    rubric = tmp_path / "rubric.yaml"
    before = rubric.read_text()
    rubric.write_text(before.replace("right", "right and complete"))
    _, results = score(project.path)
    assert (results.value("SELECT count(*) FROM gold WHERE stale"), results.validation.height) == (30, 0)
    rubric.write_text(before)
    assert score(project.path)[1].value("SELECT n FROM validation WHERE judge = 'a'") == 30


def test_ids_that_name_the_model_are_hidden_and_a_bad_sheet_stores_nothing(tmp_path):
    rows = [row | {"id": f"{row['model']}-{row['id']}"} for row in world(8)[0]]
    score(config := recorded_project(tmp_path, rows, {"a": [True] * 8}))
    draw_gold(project := load_project(config), 8)
    write_table(blind_sheet(project), sheet := tmp_path / "sheet.csv")
    assert "m0" not in sheet.read_text()
    fill(sheet, {f"item-{n}": n < 8 for n in range(1, 9)})
    sheet.write_text(sheet.read_text().replace("nein", "jein"))
    with pytest.raises(InputError, match="line 9: 'jein'"):
        import_sheet(project, sheet, None)
    sheet.write_text(sheet.read_text().replace("jein", "no"))
    assert import_sheet(project, sheet, None) == 8


def test_ids_that_mark_the_model_by_a_short_form_are_hidden_too(tmp_path):
    rows = [row | {"id": f"v{row['model'][1]}_{row['task']}"} for row in world(12)[0]]
    score(config := recorded_project(tmp_path, rows, {"a": [True] * 12}))
    draw_gold(project := load_project(config), 12)
    assert blind_sheet(project)["sample_id"].str.starts_with("item-").all()
