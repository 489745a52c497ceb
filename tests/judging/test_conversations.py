import json
import re

import pytest

from tests.conversations import BEFORE_THE_ANSWER, REFUND, TRANSCRIPT
from tests.inputs import pairs, rubric_of
from tests.mock import project, tried
from tests.support import score
from voirdire.errors import InputError

ROW = {"id": "s1", "model": "secret-model", "messages": REFUND}
LAST = {"id": "last", "ask": "Is it clear?"}
SOLVED = {"id": "solved", "ask": "Was it paid?", "scope": "conversation"}
POLITE = {"id": "polite", "ask": "Is it polite?", "per": "turn"}


def tagged(text, tag):
    found = re.findall(rf"^<{tag}>\n(.*?)\n</{tag}>", text, re.DOTALL | re.MULTILINE)
    return found[-1] if found else None


def judge(call):
    quote = "on its way" if LAST["ask"] in call.text else "paid back 25 euros"
    verdict = "fool" not in (tagged(call.text, "turn") or "")
    quote = "" if POLITE["ask"] in call.text else quote
    return call.says(json.dumps({"reasoning": "So.", "quote": quote, "verdict": verdict}))


def test_what_each_scope_shows_and_where_its_quotes_are(tmp_path, mock):
    mock.reply = judge
    rude = {"id": "rude", "check": "omits", "text": "fool"}
    checks = [rude, rude | {"id": "turns", "per": "turn"}, rude | {"id": "all", "scope": "conversation"}]
    checks.append({"id": "others", "check": "omits", "text": ["kettle", "euros"], "scope": "conversation"})
    _, results = score(project(tmp_path, mock.judge(), [ROW], [LAST, SOLVED, POLITE, *checks]))

    (last,), (whole,), turns = (
        [c.text for c in mock.calls if x["ask"] in c.text] for x in (LAST, SOLVED, POLITE)
    )
    assert (tagged(last, "conversation"), tagged(last, "answer")) == (
        BEFORE_THE_ANSWER,
        REFUND[-1]["content"],
    )
    assert (tagged(whole, "conversation"), tagged(whole, "answer")) == (TRANSCRIPT, None)
    first, second = sorted(turns, key=len)
    assert tagged(first, "turn") == "[assistant, turn 1]\nWhich order, you fool?" and "Order 17" not in first
    assert f"{tagged(second, 'conversation')}\n\n{tagged(second, 'turn')}" == TRANSCRIPT
    assert not any("secret-model" in call.text or "call_refund" in call.text for call in mock.calls)

    assert pairs(
        results,
        """SELECT criterion, value, if(criterion = 'last', answer, messages)[quote_start + 1:quote_end]
           FROM judgments JOIN samples USING (sample_id)""",
    ) == {
        "last": ("true", "on its way"),
        "solved": ("true", "Paid back 25 euros"),
        "polite": ("false", tagged(first, "turn")),
        "rude": ("true", None),
        "turns": ("false", tagged(first, "turn")),
        "all": ("false", None),
        "others": ("true", None),
    }


def test_a_conversation_that_does_not_fit_is_unrated_and_never_cut(tmp_path, mock):
    too_long = 400, {"error": {"message": "This model's maximum context length is 64 tokens."}}
    kind = POLITE | {"id": "kind", "ask": "Is it kind?"}
    mock.reply = lambda call: (
        too_long if "on its way" in call.text else call.verdict(kind["ask"] in call.text)
    )
    found = tried(tmp_path, mock.judge(), [ROW], [LAST, SOLVED, POLITE, kind])
    assert {row["rule"]: row["cause"] or row["value"] for row in found} == {
        "last": "too_long",
        "solved": "too_long",
        "kind": "too_long",
        "polite": "false",
    }
    assert all(REFUND[1]["content"] in call.text for call in mock.calls) and len(mock.calls) == 6


@pytest.mark.parametrize("prompt", ["Rate {{ answer }}", "Read {{ conversation }} and rate it."])
def test_a_prompt_of_ones_own_loses_no_turn(tmp_path, mock, prompt):
    criteria = [each | {"evidence": "never"} for each in (LAST, SOLVED, POLITE)]
    tried(tmp_path, mock.judge(prompt=prompt), [ROW], criteria)
    assert [call.text.count("My kettle leaks.") for call in mock.calls] == [1] * 4
    assert sum("on its way" in call.text for call in mock.calls) == 3


@pytest.mark.parametrize(
    ("criterion", "error"),
    [
        (SOLVED | {"per": "sentence"}, "takes `per: turn`"),
        (SOLVED | {"pairwise": True}, "takes no scope"),
        (POLITE | {"facts": ["a"]}, "Use `scope: conversation`"),
    ],
)
def test_scopes_that_make_no_sense_are_refused(tmp_path, criterion, error):
    with pytest.raises(InputError, match=error):
        rubric_of(tmp_path, [criterion])
