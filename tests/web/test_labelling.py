import html
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from playwright.sync_api import expect

from benchmarks.workload import sample
from tests.browsing import HOSTILE, RATING, answers, client, proxy_to, recorded_project, serving
from tests.support import cli, score, write_project
from voirdire.gold.draw import draw_gold
from voirdire.gold.store import open_gold
from voirdire.guard import free_port
from voirdire.releases.freeze import freeze
from voirdire.rubric.scale import Level, Scale
from voirdire.settings.project import load_project
from voirdire.store.results import Results
from voirdire.web.access import Access
from voirdire.web.browsing import viewer
from voirdire.web.labelling import Labelling, level_keys

POLITE = {"id": "polite", "ask": "Is it polite?"}
JUDGES = {"judge-one": lambda _, criterion: "A" if criterion == "quality" else "true"}


def drawn(folder, criteria=(RATING, POLITE), n=3, rows=None, **config):
    config = recorded_project(folder, rows or answers(), list(criteria), JUDGES, **config)
    score(config)
    if n:
        draw_gold(load_project(config), n)
    return config


def app(config, stale=False):
    return client(Labelling(load_project(config), None, stale).app(Access()))


def stored(config):
    with open_gold(load_project(config).out.gold) as store:
        return store.labels()


def gold(config, query):
    with Results(load_project(config).out.results) as results:
        return results.cells(query)[1]


def action(text):
    found = re.search(r'action="(/label\?[^"]+)"', text)
    return found and html.unescape(found[1])


def label_all(web, rater, value="A"):
    """Returns the pages that were shown."""
    pages = [web.get("/label", params={"rater": rater}).text]
    while address := action(pages[-1]):
        reply = web.post(address, data={"value": "true" if 'value="true"' in pages[-1] else value})
        pages.append(reply.raise_for_status().text)
    return pages


def test_a_drawn_set_is_labelled_by_keyboard_and_survives_a_kill(tmp_path, page):
    config, port = drawn(tmp_path), free_port()

    def press(key, done=None):
        with page.expect_navigation():
            page.keyboard.press(key)
        if done is not None:
            expect(page.locator("#progress")).to_have_text(f"{done} of 6")

    with serving("gold", "label", "-c", config, port=port, end=signal.SIGKILL) as address:
        page.goto(address)
        expect(page.get_by_label("Your name")).to_be_focused()
        page.keyboard.type("first")
        press("Enter", 0)
        press("c", 1)
        press("z", 0)
        page.keyboard.type("/a bad cut, yes\n")
        press("b", 1)
        press("y", 2)
        press("u", 3)
        waiting = page.locator("main").inner_text()
    assert [(x.value, x.note) for x in stored(config)] == [
        ("B", "a bad cut, yes"),
        ("true", None),
        (None, None),
    ]

    with serving("gold", "label", "-c", config, port=port):
        page.reload()
        assert page.locator("main").inner_text() == waiting
        for done, key in enumerate("nay", 4):
            press(key, done)
        press("r")
        expect(page.locator("#matching")).to_contain_text("3 of your 6 labels")
        expect(page.locator(".difference")).to_have_count(3)
        assert gold(config, "SELECT n FROM validation WHERE judge = 'panel' ORDER BY criterion") == [
            (3,),
            (2,),
        ]

        with page.expect_navigation():
            page.get_by_role("link", name="Read it again").first.click()
        press("a")
        expect(page.get_by_text("changed after the reveal")).to_be_visible()
    assert gold(config, "SELECT value, note FROM gold WHERE after_reveal") == [("A", "a bad cut, yes")]


def test_the_labeller_reads_the_rule_and_the_texts_that_the_judge_got(tmp_path, sim, page):
    rule = RATING | {
        "examples": [{"answer": "Hi  there", "verdict": "C", "why": "Too short."}],
        "show": ["tone"],
    }
    rows = [sample(0) | {"tone": f"formal {HOSTILE}", "hidden": "not for judges"}]
    config = write_project(tmp_path, rows, [rule], judges={"one": sim.judge()})
    score(config)
    draw_gold(load_project(config), 1)
    prompt = cli("try", "-c", config).stdout
    calls = sim.calls()
    with serving("gold", "label", "-c", config, "--rater", "first") as address:
        page.goto(address)
        shown = page.locator("#rule").inner_text()
        assert re.search(r"</tone>\n(.*?)\nVerdict:", prompt, re.DOTALL)[1].strip() == shown.strip()
        assert all(level["means"] in shown for level in RATING["levels"])
        texts = page.locator("[data-column]").all_text_contents()
        assert texts == [rows[0][name] for name in ("question", "answer", "tone", "context")]
        assert "not for judges" not in page.content()
        with page.expect_navigation():
            page.keyboard.press("a")
    assert gold(config, "SELECT n FROM validation WHERE judge = 'one'") == [(1,)]
    assert sim.calls() == calls


def test_nothing_before_the_reveal_depends_on_verdicts_or_names_a_model(tmp_path):
    seen = []
    for grade in "AC":
        folder = tmp_path / grade
        config = recorded_project(folder, answers(), [RATING], {"judge-one": lambda *_, g=grade: g})
        score(config)
        draw_gold(load_project(config), 12)
        web = app(config)
        seen.append([*label_all(web, "first"), web.get("/review?rater=first").text])
    assert seen[0] == seen[1]
    assert not re.search("alpha|beta|gamma|judge-one|stratum|disputed", "".join(seen[0]))
    order = re.findall(r"Reply (\d)\.", "".join(seen[0]))
    assert len(order) == 12 and order != sorted(order)
    for address in ("/answers", "/answer?id=alpha-0", "/judges", "/disputed", "/labels", "/openapi.json"):
        assert web.get(address).status_code == 404


def test_the_reveal_covers_one_labellers_finished_answers(tmp_path):
    config = drawn(tmp_path)
    web = app(config)
    for value in ("C", "false", "C"):
        web.post(action(web.get("/label?rater=first").text), data={"value": value})
    label_all(web, "second", "C")
    review = web.post("/review?rater=first").text
    assert "0 of your 2 labels" in review
    assert len(set(re.findall(r"Reply \d\.\d", review))) == 1
    assert "judge-one" not in web.get("/review?rater=second").text
    label_all(web, "first")
    assert not any(label.after_reveal for label in stored(config))


def test_the_viewer_lists_no_label_of_a_half_labelled_answer(tmp_path):
    web = app(config := drawn(tmp_path))
    for value in ("C", "false", "C"):
        web.post(action(web.get("/label?rater=first").text), data={"value": value})
    web.post("/review?rater=first")
    page = client(viewer(load_project(config).out.results, Access())).get("/labels").text
    assert re.findall(r'/answer\?id=([^"]+)', page) == [stored(config)[0].sample_id] * 2


def test_several_labellers_work_at_once_and_undo_only_their_own(tmp_path):
    config = drawn(tmp_path)
    web, grades = app(config), {"first": "A", "second": "B", "third": "C"}
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda rater: label_all(web, rater, grades[rater]), grades))
    web.post("/undo?rater=second")
    for rater, grade in grades.items():
        assert [x.value for x in stored(config) if x.rater == rater] == ([grade, "true"] * 3)[
            : 6 - (grade == "B")
        ]


def test_stale_offers_the_labels_whose_rule_changed(tmp_path):
    config = drawn(tmp_path)
    web = app(config)
    old_card = action(label_all(web, "first")[0])
    assert "No label is stale" in cli("gold", "label", "--stale", "-c", config).stdout

    drawn(tmp_path, [RATING | {"ask": "How good is it now?"}, POLITE], n=0)
    assert web.post(old_card, data={"value": "B"}).status_code == 409
    web = app(config, stale=True)
    web.post("/undo?rater=first")
    *cards, last = label_all(web, "first", "B")
    assert ["How good is it now?" in card for card in cards] == [True] * 3
    assert "3 of 3" in last
    web.post("/review?rater=first")
    assert gold(config, "SELECT value, stale, count(*) FROM gold GROUP BY ALL ORDER BY 1") == [
        ("B", False, 3),
        ("true", False, 3),
    ]
    assert "Update the validation" not in web.get("/review?rater=first").text


def test_stale_labels_of_a_gold_file_can_be_given_again(tmp_path):
    (tmp_path / "gold.csv").write_text(
        "sample_id,criterion,rater,value,rule_hash\nbeta-1,quality,first,A,#old\n"
    )
    config = drawn(tmp_path, n=0, gold="gold.csv")
    web = app(config, stale=True)
    assert len(label_all(web, "first", "C")) == 2
    web.post("/review?rater=first")
    assert gold(config, "SELECT sample_id, value, stale FROM gold") == [("beta-1", "C", False)]


def test_a_running_run_delays_the_validation_and_a_release_takes_the_labels_in(tmp_path):
    config = drawn(tmp_path)
    web, project = app(config), load_project(config)
    label_all(web, "first")
    with project.out.locked():
        assert "Another run is using" in web.post("/review?rater=first").text
    assert "Update the validation" in app(config).get("/review?rater=first").text
    assert len((freeze(project, "v1") / "gold.csv").read_text().splitlines()) == 7


def test_labelling_through_a_proxy_and_from_another_address(tmp_path):
    config, token = drawn(tmp_path, [RATING], n=2), "a-long-enough-token"
    options = "--rater", "first", "--token", token, "--allow-host", "eval.example"
    with serving("gold", "label", "-c", config, *options, end=signal.SIGKILL) as address:
        server = address.partition("/?")[0]
        with (
            proxy_to(server) as proxy,
            httpx.Client(base_url=proxy, trust_env=False, follow_redirects=True) as web,
        ):
            web.headers["host"] = "eval.example"
            assert web.get("/label?rater=first").status_code == 401
            card = action(web.get("/", params={"token": token}).text)
            for origin, status in {"https://other.example": 403, "https://eval.example": 200}.items():
                assert web.post(card, data={"value": "B"}, headers={"origin": origin}).status_code == status
            assert web.get("/", headers={"host": "other.example"}).status_code == 400
        elsewhere = httpx.HTTPTransport(local_address="127.0.0.2")
        with httpx.Client(base_url=server, transport=elsewhere, follow_redirects=True) as web:
            assert web.get("/").status_code == 401
            web.headers["authorization"] = f"Bearer {token}"
            label_all(web, "first", "C")
    assert [label.value for label in stored(config)] == ["B", "C"]


def test_bad_labels_are_refused_and_not_stored(tmp_path):
    config = drawn(tmp_path)
    web = app(config)
    address = action(web.get("/label?rater=first").text)
    for form in ({}, {"value": "D"}, {"value": "A", "note": "x" * 5001}):
        assert web.post(address, data=form).status_code == 400
    assert web.post(address, data={"value": "A", "note": "x" * 200_000}).status_code == 413
    assert (
        web.post(address, data={"value": "A"}, headers={"origin": "http://other.example"}).status_code == 403
    )
    for name in ("panel", "judge-one", " ", "x" * 81):
        assert web.get("/label", params={"rater": name}).status_code == 400
    assert stored(config) == []


def test_labelling_without_a_draw_says_what_to_do(tmp_path):
    done = cli("gold", "label", "-c", drawn(tmp_path, n=0))
    assert (done.returncode, "gold draw" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("values", "keys"),
    [("A B tie", "abt"), ("10 9 1 0", "a910"), ("good great unusable", "gab"), ("Ü -1 z", "abc")],
)
def test_each_level_has_a_key_of_its_own(values, keys):
    scale = Scale(tuple(Level(value, 1, True) for value in values.split()))
    assert "".join(level_keys(scale).values()) == keys


def link(text, pattern):
    return html.unescape(re.search(pattern, text)[1])


def undo(web, text, **form):
    return web.post(link(text, r'formaction="(/undo[^"]+)"'), data=form).raise_for_status().text


def read_again(web, review):
    return web.get(link(review, r'href="([^"]+)">Read it again')).text


def test_undo_shows_what_was_there_and_loses_no_note(tmp_path):
    web = app(config := drawn(tmp_path))
    first = web.get("/label?rater=first").text
    second = web.post(action(first), data={"value": "B", "note": "Too curt."}).text
    back = undo(web, second, note="Half a thou")
    assert "You took back B" in back and ">Too curt.</textarea>" in back and stored(config) == []
    assert ">Half a thou</textarea>" in web.post(action(back), data={"value": "C"}).text


def test_undo_from_the_review_takes_back_that_card_alone(tmp_path):
    web = app(config := drawn(tmp_path, [RATING]))
    label_all(web, "first", "C")
    before = [label.sample_id for label in stored(config)]
    card = undo(web, undo(web, read_again(web, web.post("/review?rater=first").text)))
    assert "You took back C" in card and [label.sample_id for label in stored(config)] == before[1:]
    web.post(action(card), data={"value": "C"})
    assert [label.after_reveal for label in stored(config)] == [False] * 3


def test_going_back_to_an_earlier_label_after_the_reveal_is_marked(tmp_path):
    web = app(config := drawn(tmp_path, [RATING], n=1))
    address = action(label_all(web, "first", "A")[0])
    web.post(action(web.get(address).text), data={"value": "C"})
    undo(web, read_again(web, web.post("/review?rater=first").text))
    assert [(label.value, label.after_reveal) for label in stored(config)] == [("A", True)]


def test_a_reworded_rule_is_blind_again(tmp_path):
    web = app(config := drawn(tmp_path, [RATING]))
    label_all(web, "first", "C")
    web.post("/review?rater=first")
    drawn(tmp_path, [RATING | {"ask": "How good is it now?"}], n=0)
    label_all(web, "first", "B")
    assert "judge-one" not in web.get("/review?rater=first").text
    assert not any(label.after_reveal for label in stored(config))


def test_a_reveal_in_mid_deck_says_nothing_of_a_half_labelled_answer(tmp_path):
    seen = []
    for grade in "AC":
        config = drawn(folder := tmp_path / grade)
        web = app(config)
        page = web.get("/label?rater=first").text
        for value in ("C", "false", "C"):
            page = web.post(action(page), data={"value": value}).text
        half = stored(config)[-1].sample_id

        def rate(row, criterion, half=half, grade=grade):
            return (
                grade if (row["id"], criterion) == (half, "quality") else JUDGES["judge-one"](row, criterion)
            )

        score(recorded_project(folder, answers(), [RATING, POLITE], {"judge-one": rate}))
        seen.append(web.post("/review?rater=first").text)
    assert seen[0] == seen[1] and "0 of your 2 labels" in seen[0]


def test_a_note_is_no_change_and_a_second_tab_replaces_nothing_unasked(tmp_path):
    web = app(config := drawn(tmp_path, [RATING], n=1))
    old_tab = action(web.get("/label?rater=Anna").text)
    web.post(old_tab, data={"value": "C", "note": "One."})
    refused = web.post(old_tab, data={"value": "B", "note": "Two."})
    assert refused.status_code == 409 and ">One.\nTwo.</textarea>" in refused.text
    card = read_again(web, web.post("/review", params={"rater": "anna "}).text)
    web.post(action(card), data={"value": "C", "note": "Three."})
    assert [(x.rater, x.value, x.note, x.after_reveal) for x in stored(config)] == [
        ("Anna", "C", "Three.", False)
    ]


def test_the_review_shows_the_rule_and_the_corrected_score_and_keeps_its_page(tmp_path):
    web = app(drawn(tmp_path, [RATING], n=22, rows=answers(tasks=10)))
    label_all(web, "first", "C")
    review = web.post("/review?rater=first").text
    assert "Ready to send as it is." in review and "Corrected by the labels, the score is" in review
    card = read_again(web, web.get("/review?rater=first&page=2").text)
    assert web.post(action(card), data={"value": "B"}).url.params["page"] == "2"


def test_the_review_tells_the_answers_of_a_pair_apart(tmp_path, sim):
    rows = [{"answer_a": "Left #s0#.", "answer_b": "Right."}]
    criteria = [{"id": "better", "ask": "Which #c0#?", "pairwise": True}]
    score(config := write_project(tmp_path, rows, criteria, judges={"one": sim.judge()}))
    draw_gold(load_project(config), 1)
    web = app(config)
    web.post(action(web.get("/label?rater=first").text), data={"unsure": "yes"})
    assert re.search("answer A.*Left.*answer B.*Right", web.post("/review?rater=first").text, re.DOTALL)


def test_keys_scroll_type_whole_numbers_and_reveal_nothing_by_a_slip(tmp_path, page):
    rows = [{"id": "a", "answer": "Hi.", "context": "A line.\n" * 500, "policy": "Be brief."}]
    levels = [{"value": "right", "score": 1}, {"value": "wrong", "score": 0}]
    criteria = [
        {"id": "first", "ask": "How good?", "levels": list(range(1, 11)), "show": ["policy"]},
        {"id": "second", "ask": "How short?", "levels": list(range(1, 11))},
        {"id": "last", "ask": "Is it right?", "levels": levels},
    ]
    judges = {"judge-one": lambda _, criterion: "right" if criterion == "last" else 5}
    score(config := recorded_project(tmp_path, rows, criteria, judges))
    draw_gold(load_project(config), 1)
    with serving("gold", "label", "-c", config, "--rater", "first", end=signal.SIGTERM) as address:
        page.goto(address)
        expect(page.locator("[data-column=policy]")).to_be_in_viewport()
        expect(page.get_by_text("10 is the best level")).to_be_visible()
        expect(page.locator(".texts")).to_be_focused()
        page.keyboard.press("PageDown")
        expect(page.locator("[data-column=policy]")).not_to_be_in_viewport()
        for keys in ("10", "1\n", "r"):
            with page.expect_navigation():
                page.keyboard.type(keys)
        page.keyboard.press("r")
        expect(page.get_by_text("All labelled")).to_be_visible()
    assert gold(config, "SELECT value FROM gold ORDER BY ALL") == [("1",), ("10",), ("right",)]
    with open_gold(load_project(config).out.gold) as store:
        assert store.reveals() == []
