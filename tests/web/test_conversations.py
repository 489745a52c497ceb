import json

from playwright.sync_api import expect

from tests.browsing import HOSTILE, client, serving
from tests.conversations import BEFORE_THE_ANSWER, REFUND, TRANSCRIPT
from tests.inputs import pairs
from tests.mock import project
from tests.support import score
from voirdire.gold.draw import draw_gold
from voirdire.gold.sheet import blind_sheet
from voirdire.settings.project import load_project
from voirdire.store.results import Results
from voirdire.web.access import Access
from voirdire.web.browsing import viewer

CRITERIA = [
    {"id": "clear", "ask": "Is it clear?", "evidence": "never"},
    {"id": "paid", "ask": "Was it paid?", "scope": "conversation"},
]


def test_a_conversation_with_tool_calls_is_labelled_and_viewed(tmp_path, mock, page):
    def row(policy):
        return {"id": "s1", "model": "secret", "messages": [REFUND[0] | {"content": policy}, *REFUND[1:]]}

    before, whole = (text.replace(REFUND[0]["content"], HOSTILE) for text in (BEFORE_THE_ANSWER, TRANSCRIPT))
    mock.reply = lambda call: call.says(
        json.dumps({"reasoning": "So.", "quote": "25 euros", "verdict": True})
    )
    config = project(tmp_path, mock.judge(), [row(HOSTILE)], CRITERIA)
    score(config)
    settings = load_project(config)
    draw_gold(settings, 1)
    assert blind_sheet(settings)["shown_messages"].to_list() == [before, whole]

    with serving("gold", "label", "-c", config, "--rater", "first") as address:
        page.goto(address)
        for texts, key in (([before, REFUND[-1]["content"]], "n"), ([whole], "y")):
            assert page.locator("[data-column]").all_text_contents() == texts
            expect(page.locator('.turn[data-role="tool call"]')).to_have_text("[tool call 1: refund]")
            assert page.evaluate("window.hacked") is None and "secret" not in page.content()
            with page.expect_navigation():
                page.keyboard.press(key)
    with Results(settings.out.results) as results:
        assert pairs(results, "SELECT criterion, value FROM gold") == {"clear": "false", "paid": "true"}

    page.set_content(client(viewer(settings.out.results, Access())).get("/answer?id=s1").text)
    assert page.locator("[data-column=messages]").text_content() == whole
    assert page.locator("[data-column=messages] mark").all_text_contents() == ["25 euros"]

    project(tmp_path, mock.judge(), [row("Refund all.")], CRITERIA)
    assert score(config)[1].rows("FROM gold WHERE NOT stale") == [], (
        "the labels were given on another conversation"
    )
