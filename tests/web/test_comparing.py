import html
import re

import pytest
from playwright.sync_api import expect

from tests.browsing import HOSTILE, client, recorded_project, serving
from tests.released import released_project
from tests.support import score
from voirdire.releases.freeze import freeze
from voirdire.settings.project import load_project
from voirdire.web.access import Access
from voirdire.web.browsing import viewer
from voirdire.wording import signed_interval

CRITERIA = [{"id": "right", "ask": "Is it right?"}, {"id": "polite", "ask": "Is it polite?"}]


def run(folder, wrong, tasks, **config):
    """`wrong` has each model's tasks that fail `right`. The German tasks are the even ones."""
    rows = [
        {"id": f"{m}-{t}", "model": model, "task": f"t{t}", "question": f"Question {t}? {HOSTILE}"}
        | {"answer": f"{'Wrong' if t in bad else 'Right'} {t} {HOSTILE}", "language": ["de", "en"][t % 2]}
        for m, (model, bad) in enumerate(wrong.items())
        for t in tasks
    ]
    judges = {"j": lambda row, criterion: criterion == "polite" or row["answer"].startswith("Right")}
    return score(recorded_project(folder, rows, CRITERIA, judges, **config))[1]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Since v1, `bot` lost the five tasks that it failed, broke three, and mended one."""
    folder = tmp_path_factory.mktemp("compared")
    run(folder, {"bot": {*range(5), 9}}, range(60))
    freeze(load_project(folder), "v1")
    wrong = {"bot": (6, 8, 10), HOSTILE: range(6, 60, 2), "third": range(30)}
    return run(folder, wrong, range(5, 60), gate={"max_drop": 0.01, "since": "v1"})


def text_of(results, **query):
    page = client(viewer(results.path, Access())).get("/compare", params=query)
    return page.status_code, " ".join(html.unescape(re.sub("<[^>]*>", " ", page.text)).split())


def test_from_two_releases_to_the_answers_that_broke(results, page):
    with serving("view", "--results", results.path.parent) as address:
        page.goto(address)
        page.get_by_role("link", name="Compare").click()
        page.get_by_label("Results A").select_option("v1")
        page.get_by_label("Model A").select_option("bot")
        page.get_by_role("button", name="Compare").click()
        assert "55 tasks scored both times it went from 0.991 to 0.973" in results.value(
            "SELECT message FROM gates"
        )
        assert page.inner_text(".lead").startswith("bot now scores 0.973 and bot in v1 0.991 on the 55 tasks")
        expect(page.locator(".warnings")).to_have_text(
            "bot now lacks 5 tasks (“t0”, “t1”, “t2”, “t3”, “t4”)."
        )
        expect(page.locator(".differences td.name")).to_have_text(["right", "polite", "de", "en"])
        expect(page.locator(".change > p > b")).to_have_text(["t6", "t8", "t10"])
        pair = page.locator(".change").first.locator(".answer")
        assert pair.all_text_contents() == [f"Right 6 {HOSTILE}", f"Wrong 6 {HOSTILE}"]
        left, right = (each.bounding_box() for each in pair.all())
        assert left["x"] + left["width"] < right["x"] and abs(left["y"] - right["y"]) < 5
        page.get_by_role("link", name="en", exact=True).click()
        expect(page.locator(".choice a")).to_have_text(
            ["worse (0)", "better (1)", "the same (27)", "not compared (2)"]
        )
        expect(page.locator(".change > p > b")).to_have_text(["t9"])
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert page.locator("img, script").count() == 0


def test_two_models_have_the_leaderboards_difference(results):
    (row,) = results.rows(
        "FROM differences WHERE judge = 'panel' AND model_a = 'bot' AND model_b = ?", [HOSTILE]
    )
    _, text = text_of(results, a=HOSTILE, b="bot", page=2, criterion="right")
    assert f"a difference of {signed_interval(row)}. So bot is ahead." in text
    assert "de 0.500 0.944 +0.444" in text and "21–24 of 24" in text


def test_an_address_cannot_name_a_path_or_an_unknown_model(results):
    assert text_of(results, release_a=str(results.path.parent / "releases/v1"))[0] == 404
    assert "have no model “third”" in text_of(results, a="third", release_a="v1")[1]
    assert "There are none" in text_of(results, column='x"; --', value="'")[1]


def test_results_of_the_first_version_can_be_compared(tmp_path):
    out = load_project(released_project(tmp_path)).out
    page = client(viewer(out.results, Access())).get("/compare?release_a=v1").text
    assert "a difference of +0.000" in page and "the same (12)" in page
