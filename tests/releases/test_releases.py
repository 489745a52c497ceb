import hashlib
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from benchmarks.projects import run_flow
from benchmarks.simulator import evidence, truth
from benchmarks.workload import ask, sample
from tests.browsing import HOSTILE, RATING, answers, recorded_project
from tests.released import released_project
from tests.support import cli, score, wait_until, write_project
from voirdire.errors import InputError, VoirdireError
from voirdire.pipeline.run import Run
from voirdire.releases.diff import compare
from voirdire.releases.freeze import freeze
from voirdire.releases.layout import Release
from voirdire.releases.site import export_site
from voirdire.settings.project import load_project
from voirdire.store.results import Results

CRITERIA = [{"id": f"c{c}", "ask": ask(c)} for c in range(2)]
ROWS = [sample(n, models=3) for n in range(30)]


def graded(folder, grades):
    judges = {"one": lambda row, _: grades[["alpha", "beta", "gamma"].index(row["model"])]}
    config = recorded_project(folder, answers(), [RATING], judges, keep_snapshots=1)
    score(config)
    return config


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_release_holds_what_was_judged_and_outlives_later_runs(tmp_path):
    config = graded(tmp_path, "ABC")
    (tmp_path / "rubric.yaml").write_text("edited since the run")
    assert cli("release", "v1.0", "-c", config, "--notes", "Few <tasks>.").returncode == 0
    folder = tmp_path / "results/releases/v1.0"
    frozen = contents(folder)
    assert "Ready to send" in (folder / "sources/rubric.yaml").read_text()
    assert (folder / "sources/prompts/criterion.j2").exists()
    assert json.loads((folder / "judges.json").read_text())[0]["judge"] == "one"
    assert "Few &lt;tasks&gt;." in (folder / "report.html").read_text()
    sums = [line.split("  ") for line in (folder / "SHA256SUMS").read_text().splitlines()]
    assert len(sums) == len(frozen) - 1
    assert all(hashlib.sha256(frozen[folder / name]).hexdigest() == checksum for checksum, name in sums)

    graded(tmp_path, "CBA")
    again = cli("release", "v1.0", "-c", config)
    assert (again.returncode, "never overwritten" in again.stderr) == (2, True)
    assert contents(folder) == frozen
    with Results(folder / "results.duckdb") as results:
        assert results.value("SELECT model FROM leaderboard WHERE judge = 'panel' AND rank = 1") == "alpha"

    cli("release", "v1.0", "-c", config, "--erratum", "Task t1 is ambiguous.")
    checked = cli("release", "v1.0", "-c", config, "--verify")
    assert (checked.returncode, "Task t1 is ambiguous." in checked.stdout) == (0, True)

    changed = cli("diff", "v1.0", "current", "-c", config).stdout
    assert "Spearman -1.000" in changed and "8 of 12" in changed
    assert "alpha 1 -> 3 1.000 -> 0.000 judge one" in " ".join(changed.split())
    assert len(json.loads(cli("diff", "v1.0", "-c", config, "--json").stdout)["flips"]) == 8


def test_verify_names_each_changed_removed_and_added_file(tmp_path):
    release = Release(freeze(load_project(graded(tmp_path, "ABC")), "v1"))
    release.results.chmod(0o644)
    release.results.write_bytes(release.results.read_bytes()[:-1] + b"x")
    (release.folder / "gold.csv").unlink()
    (release.folder / "extra").touch()
    with pytest.raises(
        VoirdireError, match=r"extra was added; gold\.csv was removed; results\.duckdb was changed"
    ):
        release.verify()
    with pytest.raises(VoirdireError, match="not as it was frozen"):
        export_site(release, tmp_path / "site")
    (release.folder / "SHA256SUMS").unlink()
    with pytest.raises(VoirdireError, match="SHA256SUMS is missing"):
        release.verify()


def test_bad_names_and_failures_leave_no_release(tmp_path, monkeypatch):
    project = load_project(graded(tmp_path, "ABC"))
    for name in ("", "..", "../x", "a/b", ".hidden", "current", "v1\n", "x" * 61):
        with pytest.raises(InputError):
            freeze(project, name)
    monkeypatch.setattr(Release, "seal", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        freeze(project, "v1")
    assert list(project.out.releases.iterdir()) == []


def test_every_judgment_can_be_looked_up_in_the_static_site(tmp_path, sim, page):
    rows = [row | {"model": HOSTILE, "id": f"../{row['id']}</script>"} for row in ROWS]
    judges = {"steady": sim.judge(), "patchy": sim.judge("patchy")}
    config = write_project(tmp_path, rows, CRITERIA, judges=judges, retries=0)
    score(config)
    release, site = Release(freeze(load_project(config), "v1", HOSTILE)), tmp_path / "site"
    release.add_erratum("One task is flawed.")
    assert export_site(release, site) == 30
    assert "voirdire gold" not in (site / "index.html").read_text()
    pages = [path.read_text() for path in (site / "answers").iterdir()]
    assert sum(text.count("<article>") for text in pages) == 30 * 2 * 2
    assert not any("The engine is not available" in text for text in pages)
    assert not any(sim.url.encode() in data for data in contents(site).values())
    for target in (site, release.folder / "site"):
        with pytest.raises(InputError):
            export_site(release, target)

    page.goto((site / "index.html").as_uri())
    expect(page.get_by_text("One task is flawed.")).to_be_visible()
    assert page.locator("img").count() == 0
    page.get_by_label("Look up an answer").fill(rows[7]["id"])
    page.keyboard.press("Enter")
    expect(page.locator("mark")).to_have_text(evidence(7))
    page.get_by_role("link", name="Release v1").click()
    page.locator(".board a").click()
    page.locator(".opening a").nth(9).click()
    expect(page.locator("h1")).to_have_text(rows[9]["id"])


@pytest.fixture
def changed(tmp_path, sim):
    """The difference that changing the rows, the criteria or the config makes."""

    def run(rows=ROWS, criteria=CRITERIA, judges=None, observer=None):
        models = judges or {"j": "steady"}
        judges = {name: sim.judge(model, panel=name != observer) for name, model in models.items()}
        config = write_project(tmp_path, rows, criteria, judges=judges)
        score(config)
        return load_project(config)

    def difference(before=None, **after):
        release = Release(freeze(run(**before or {}), "before"))
        return compare(release.results, run(**after).out.results)

    return difference


def flips(found):
    return {(row["sample_id"], row["criterion"]): row["causes"] for row in found.flips}


def test_diff_blames_a_rule_and_a_sample_each_for_its_own_flips(changed):
    rows = [ROWS[0] | {"answer": evidence(other := next(n for n in range(99) if truth(n, 0) != truth(0, 0)))}]
    found = changed(rows=rows + ROWS[1:], criteria=[CRITERIA[0], {"id": "c1", "ask": ask(7)}])
    expected = {(f"s{n}", "c1"): ["rule c1 changed"] for n in range(1, 30) if truth(n, 1) != truth(n, 7)}
    expected["s0", "c0"] = ["samples changed"]
    if truth(0, 1) != truth(other, 7):
        expected["s0", "c1"] = ["rule c1 changed", "samples changed"]
    assert flips(found) == expected
    assert found.changes == [{"change": "rule c1 changed", "n": 1}, {"change": "samples changed", "n": 1}]


def test_diff_blames_a_judge(changed):
    found = changed(judges={"j": "yes"})
    wrong = [(f"s{n}", f"c{c}") for n in range(30) for c in range(2) if not truth(n, c)]
    assert flips(found) == {cell: ["judge j changed"] for cell in wrong}
    assert [row["causes"] for row in found.moved] == [["judge j changed"]] * 3
    assert found.spearman is None


def test_diff_blames_a_prompt_and_a_ratings_file(tmp_path, mock):
    criteria = [{"id": "c0", "ask": ask(0), "evidence": "never"}]
    (tmp_path / "prompts").mkdir()

    def run(verdict):
        mock.reply = lambda call: call.verdict(verdict)
        (tmp_path / "prompts/instructions.j2").write_text(f"Say {verdict}.")
        (tmp_path / "r.csv").write_text(f"id,rater,c0\ns0,x,{verdict}\n")
        judges = {"j": mock.judge(), "r": {"provider": "recorded", "path": "r.csv"}}
        score(config := write_project(tmp_path, ROWS[:1], criteria, judges=judges, prompts="prompts"))
        return load_project(config)

    before = Release(freeze(run(True), "before")).results
    found = compare(before, run(False).out.results)
    assert flips(found) == {("s0", "c0"): ["judge r changed", "prompt instructions.j2 changed"]}


def test_diff_blames_an_added_judge_for_ties(changed):
    found = changed(judges={"j": "steady", "k": "yes"})
    assert {(row["before"], row["after"], *row["causes"]) for row in found.flips} == {
        ("false", None, "judge k added")
    }


def test_diff_explains_moves_without_flips(changed):
    rows = [row for row in ROWS if row["id"] != "s0"] + [sample(99) | {"model": "new", "task": "t0"}]
    found = changed(rows=rows, criteria=[CRITERIA[0] | {"weight": 5}, CRITERIA[1]])
    assert found.flips == []
    causes = {row["model"]: row["causes"] for row in found.moved}
    assert causes["m0"] == ["samples removed", "weight of c0 changed"]
    assert causes["m2"] == ["weight of c0 changed"]
    assert causes["new"] == ["model added"]


def test_diff_tells_a_judge_that_left_the_panel_from_one_that_changed(changed):
    judges = {"j": "steady", "k": "yes"}
    found = changed({"judges": judges}, judges=judges, observer="k")
    assert {cause for row in found.flips for cause in row["causes"]} == {"seat or family of judge k changed"}


def test_diff_of_the_same_run_is_empty(changed):
    found = changed()
    assert (found.changes, found.moved, found.flips, found.verdicts) == ([], [], [], 60)
    assert found.spearman == found.kendall == 1


def test_a_release_waits_for_the_run_that_is_under_way(tmp_path, sim, said):
    judges = {"j": sim.judge()}
    score(write_project(tmp_path, ROWS[:3], CRITERIA, judges=judges))
    project = load_project(write_project(tmp_path, ROWS[:6], judges=judges))
    with ThreadPoolExecutor() as pool, Run(project) as run:
        frozen = pool.submit(freeze, project, "v1")
        wait_until(lambda: said or frozen.done())
        run_flow(run)
    with Results(frozen.result()) as results:
        assert results.samples.height == 6


def test_a_refused_command_changes_nothing_and_an_erratum_is_added_once(tmp_path):
    config = graded(tmp_path, "ABC")
    release = Release(freeze(load_project(config), "v1"))
    frozen, correct = contents(release.folder), ["release", "v1", "-c", config, "--erratum", "It is off."]
    assert cli(*correct, "--site", tmp_path).returncode == 2
    assert contents(release.folder) == frozen
    (release.folder / "extra").touch()
    assert cli(*correct, "--verify").returncode == 1 and not release.errata
    (release.folder / "extra").unlink()
    assert cli(*correct, "--site", tmp_path / "site").returncode == 0
    assert "It is off." in (tmp_path / "site/index.html").read_text()
    release.add_erratum("It is off.")
    assert len(release.errata) == 1


@pytest.mark.parametrize("then", [score, lambda config: freeze(load_project(config), "v1")])
def test_the_copy_that_a_killed_release_leaves_is_removed(tmp_path, then):
    config, releases = graded(tmp_path, "ABC"), tmp_path / "results/releases"
    (releases / ".mine").mkdir(parents=True)
    program = """import os, sys
from pathlib import Path
from voirdire.store.output import Output
from voirdire.releases import freeze
freeze._fill = lambda *_: os.kill(os.getpid(), 9)
freeze.freeze(Output(Path(sys.argv[1])), "v1")"""
    subprocess.run([sys.executable, "-c", program, releases.parent], check=False)
    assert list(releases.glob(".*/**/results.duckdb"))
    then(config)
    assert list(releases.glob(".*")) == [releases / ".mine"]


def test_the_site_shows_neither_labellers_nor_errors_unasked(tmp_path):
    rows = answers()
    rows[0] |= {"answer": None, "error": "401 for the account acme-7"}
    labels = [f"{row['id']},quality,{who},A,Ask Bertram" for row in rows[1:] for who in ("Annika", "Zoltan")]
    (tmp_path / "gold.csv").write_text("\n".join(["sample_id,criterion,rater,value,note", *labels]))
    score(config := recorded_project(tmp_path, rows, [RATING], {"one": lambda *_: "B"}, gold="gold.csv"))
    release = Release(freeze(load_project(config), "v1"))

    def shown(folder, **options):
        export_site(release, tmp_path / folder, **options)
        text = b"".join(contents(tmp_path / folder).values()).decode()
        return [word for word in ("Annika", "Zoltan", "Bertram", "acme-7", "rater 2") if word in text]

    assert shown("plain") == ["rater 2"]
    assert shown("named", name_raters=True) == ["Annika", "Zoltan", "Bertram"]


def test_a_release_of_the_first_version_still_gives_a_site(tmp_path):
    out = load_project(released_project(tmp_path)).out
    assert export_site(Release.named(out, "v1"), tmp_path / "site") == 36
