import html
import re

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from benchmarks.simulator import evidence, truth
from benchmarks.workload import ask, sample
from tests.browsing import HOSTILE, RATING, answers, client, recorded_project, serving
from tests.support import score, simulator, write_project
from voirdire.pages.answer_details import pieces
from voirdire.pages.report import write_report
from voirdire.store.results import Results
from voirdire.web.access import Access
from voirdire.web.browsing import viewer

SAMPLES = 120
PAGES = ["/", "/tasks", "/answers", "/disputed", "/unrated", "/judges", "/rubric"]


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    """One judge is right, one approves everything, and one fails on every tenth answer."""
    folder = tmp_path_factory.mktemp("browsed")
    rows = [sample(n, models=3) for n in range(SAMPLES)]
    for row in rows:
        row["answer"] = f"Größe 😀\r\n{HOSTILE} {row['answer']}"
        row["model"] = row["model"].replace("m2", HOSTILE)
    labels = [f"s{n},c0,rater,{truth(n, 0)}\n" for n in range(90)]
    (folder / "gold.csv").write_text("".join(["sample_id,criterion,rater,value\n", *labels]))
    with simulator(folder) as sim:
        judges = {name: sim.judge(name) for name in ("steady", "yes", "patchy")}
        gold = {"path": "gold.csv", "sampling": "uniform", "labelled_by": "model"}
        config = write_project(
            folder, rows, [{"id": "c0", "ask": ask(0)}], judges=judges, retries=0, gold=gold
        )
        score(config)
    return config


@pytest.fixture
def web(config):
    return client(viewer(config.parent / "results/results.duckdb", Access()))


def listed(web, address):
    return re.findall(r'href="/answer\?id=([^"]+)"', web.get(address).text)


def test_from_the_leaderboard_to_a_highlighted_quote(config, page):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    with serving("view", "-c", config) as address:
        page.goto(address)
        expect(page.get_by_role("columnheader", name="Corrected", exact=True)).to_be_visible()
        page.get_by_role("link", name=HOSTILE, exact=True).click()
        page.locator(".opening a").first.click()
        expect(page.locator(".opinions header b")).to_have_text(["steady", "yes", "patchy"])
        number = int(page.locator("h1").inner_text()[1:])
        assert number % 3 == 2
        mark = page.locator("[data-column=answer] mark")
        assert mark.all_text_contents() == [evidence(number)]
        colour = "element => getComputedStyle(element).backgroundColor"
        unselected = mark.evaluate(colour)
        page.locator("blockquote a").first.click()
        page.wait_for_url("**#quote-1")
        assert mark.evaluate(colour) != unselected
        assert HOSTILE in page.locator("[data-column=answer]").text_content()

        page.set_viewport_size({"width": 390, "height": 800})
        for path in [*PAGES, "/answer?id=s2"]:
            assert page.goto(address + path[1:]).status == 200
            assert page.locator("img, script").count() == 0, path
            assert page.evaluate("document.documentElement.scrollWidth") <= 390, path
    assert all(url.startswith(address) for url in requested)


def test_the_report_needs_no_other_file_and_keeps_names_as_text(config, page):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto((config.parent / "results/report.html").as_uri())
    assert len(requested) == 1
    assert page.locator("h2").all_text_contents()[:2] == ["What was found", "How far to trust it"]
    assert "model-labelled" in page.locator(".findings").inner_text()
    assert page.locator("svg").count() == 2
    assert any(text.startswith("<img src=x") for text in page.locator("svg text").all_text_contents())
    assert page.locator("img, script").count() == 0
    assert "support desk" not in page.content()


def test_the_disputed_are_those_that_the_lenient_judge_wrongly_approves(web):
    wrong = [n for n in range(SAMPLES) if not truth(n, 0)]
    assert listed(web, "/disputed") == [f"s{n}" for n in wrong]
    assert listed(web, "/disputed?model=m1&criterion=c0") == [f"s{n}" for n in wrong if n % 3 == 1]
    assert listed(web, f"/disputed?q=TICKET+%23s{wrong[3]}%23") == [f"s{wrong[3]}"]


def test_the_unrated_can_be_filtered_and_searched(web):
    failed = [f"s{n}" for n in range(0, SAMPLES, 10)]
    assert listed(web, "/unrated") == listed(web, "/unrated?judge=patchy&q=503") == failed
    assert listed(web, "/unrated?task=t3") == ["s10"]
    assert listed(web, "/unrated?judge=steady") == listed(web, "/unrated?q=%25") == []
    assert listed(web, "/unrated?model=%27+OR+true+--") == []


def test_paging_reaches_every_answer_once(web):
    pages = [listed(web, f"/answers?page={number}") for number in (1, 2, 3, 99)]
    assert sorted(pages[0] + pages[1] + pages[2]) == sorted(f"s{n}" for n in range(SAMPLES))
    assert pages[3] == pages[2]
    assert not truth(int(pages[0][0][1:]), 0)
    assert 'href="/answers?q=ticket&amp;page=2"' in web.get("/answers?q=ticket").text


def test_the_heat_map_shows_the_score_of_each_model_and_task(web):
    text = web.get("/tasks?judge=steady").text + web.get("/tasks?judge=steady&page=2").text
    cells = dict(re.findall(r'model=m1&amp;judge=steady&amp;task=t(\d+)">(\d+)<', text))
    assert cells == {str(task): str(100 * truth(3 * task + 1, 0)) for task in range(SAMPLES // 3)}


def test_the_judges_page_has_the_confusion_matrix(web):
    matrix = web.get("/judges").text.partition("<b>yes on c0</b>")[2].partition("</table>")[0]
    sound = sum(truth(n, 0) for n in range(90))
    assert re.findall(r">(\d+)</td>", matrix) == [str(sound), "0", str(90 - sound), "0"]


@pytest.mark.parametrize(
    ("address", "status"),
    [("/answer?id=none", 404), ("/answer", 400), ("/answers?sort=x", 400), ("/?page=x", 400), ("/docs", 404),
     ("/?judge=none&path=x", 200), ("/tasks?judge=none&page=-5", 200), (f"/answers?page={10**30}", 200)],
)  # fmt: skip
def test_odd_addresses_get_a_page(web, address, status):
    reply = web.get(address)
    assert (reply.status_code, "<h1>" in reply.text) == (status, True)


def test_a_new_run_shows_without_a_restart(tmp_path):
    web = client(viewer(tmp_path / "results/results.duckdb", Access()))
    assert all("No results yet" in web.get(path).text for path in PAGES)
    for grade, shown in (("A", "100% from one"), ("C", "0% from one")):
        score(recorded_project(tmp_path, answers(["only"]), [RATING], {"one": lambda *_, g=grade: g}))
        assert f"A: {shown}" in web.get("/").text
        assert all(web.get(path).status_code == 200 for path in PAGES)


def test_the_further_tables_show_when_they_have_rows(config, tmp_path):
    file = tmp_path / "results.duckdb"
    file.write_bytes((config.parent / "results/results.duckdb").read_bytes())
    with duckdb.connect(file) as db:
        db.execute(
            """INSERT INTO cascade BY NAME SELECT 1234 AS saved, 5.5 AS saved_cost, 'it is sure' AS why;
               INSERT INTO gates BY NAME SELECT false AS passed, 'under the bound' AS message;
               INSERT INTO calibration BY NAME SELECT true AS chosen, 'it held up best' AS why;
               INSERT INTO quote_misses BY NAME SELECT 4321 AS misses;
               INSERT INTO position_bias BY NAME SELECT 8765 AS n"""
        )
    with Results(file) as results:
        write_report(results, tmp_path / "report.html")
    for text in (client(viewer(file, Access())).get("/judges").text, (tmp_path / "report.html").read_text()):
        for words in ("1,234", "$5.50", "it is sure", "under the bound", "it held up best", "4,321", "8,765"):
            assert words in text


def test_a_panel_without_a_quorum_has_pages_and_a_report(tmp_path):
    judges = {"one": lambda *_: "A", "two": lambda *_: "", "three": lambda *_: ""}
    score(recorded_project(tmp_path, answers(), [RATING], judges))
    web = client(viewer(tmp_path / "results/results.duckdb", Access()))
    assert all(web.get(path).status_code == 200 for path in [*PAGES, "/answer?id=beta-1"])
    assert "The panel could score no answer." in (tmp_path / "results/report.html").read_text()


def test_a_thousand_models_make_a_report_of_bounded_size(tmp_path):
    rows = answers([f"模型 {n}" for n in range(1000)], tasks=1)
    score(recorded_project(tmp_path, rows, [RATING], {"one": lambda row, _: "ABC"[len(row["id"]) % 3]}))
    report = (tmp_path / "results/report.html").read_text()
    assert "The best 25 of 1,000 models" in report
    assert len(report) < 400_000


def test_pairs_checks_and_missing_answers_have_pages(tmp_path, sim):
    rows = [{"id": "a", "answer_a": "First text", "answer_b": "Second text"}, {"id": "b", "error": "timeout"}]
    pairwise = [{"id": "better", "ask": "Which is better?", "pairwise": True}]
    score(write_project(tmp_path / "pairs", rows, pairwise, judges={"one": sim.judge()}))
    web = client(viewer(tmp_path / "pairs/results/results.duckdb", Access()))
    assert all(web.get(path).status_code == 200 for path in PAGES)
    assert "Second text" in web.get("/answer?id=a").text
    assert "not generated: timeout" in web.get("/answer?id=b").text

    checked = [{"id": "short", "check": "word_count", "max": 9}]
    score(write_project(tmp_path / "checks", [{"id": "a/b?c#d e", "answer": "Two words"}], checked))
    web = client(viewer(tmp_path / "checks/results/results.duckdb", Access()))
    assert all(web.get(path).status_code == 200 for path in PAGES)
    assert "Two words" in web.get(f"/answer?id={html.unescape(listed(web, '/answers')[0])}").text


@given(st.text(max_size=30), st.sets(st.tuples(st.integers(0, 35), st.integers(0, 35)), max_size=5))
def test_overlapping_quotes_each_cover_their_own_words(text, spans):
    numbered = {span: number for number, span in enumerate(sorted(spans))}
    found = pieces(text, numbered)
    assert "".join(piece.text for piece in found) == text
    for (start, end), number in numbered.items():
        assert "".join(piece.text for piece in found if number in piece.quotes) == text[start:end]
        assert sum(number in piece.opens for piece in found) == bool(text[start:end])
