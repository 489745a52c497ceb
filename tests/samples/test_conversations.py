import json

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conversations import BEFORE_THE_ANSWER, REFUND, TRANSCRIPT, assistant, result, user
from tests.inputs import samples_of, saved
from tests.mock import tried
from voirdire.errors import InputError
from voirdire.text.tool_calls import ToolCall
from voirdire.text.transcript import ASSISTANT, USER, Turn, calls_in, joined, parts, written

ARGUMENTS = {"order": 17, "city": "Köln"}
_SYSTEM, _LEAKS, _WHICH, _ORDER, _, _PAID, _LAST = (message["content"] for message in REFUND)
SHAPES = {
    "anthropic": [
        *REFUND[:4],
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Hm."},
                {"type": "tool_use", "id": "toolu_1", "name": "refund", "input": ARGUMENTS},
            ],
        },
        user(
            [{"type": "tool_result", "tool_use_id": "toolu_1", "content": [{"type": "text", "text": _PAID}]}]
        ),
        assistant([{"type": "text", "text": _LAST}]),
    ],
    "responses": [
        *REFUND[:4],
        {"type": "function_call", "call_id": "c", "name": "refund", "arguments": json.dumps(ARGUMENTS)},
        {"type": "function_call_output", "call_id": "c", "output": _PAID},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": _LAST}]},
    ],
    "gemini": [
        *REFUND[:4],
        {"role": "model", "parts": [{"functionCall": {"id": "c", "name": "refund", "args": ARGUMENTS}}]},
        {"role": "user", "parts": [{"functionResponse": {"id": "c", "name": "refund", "response": _PAID}}]},
        {"role": "model", "parts": [{"text": _LAST}]},
    ],
    "bedrock": [
        *REFUND[:4],
        assistant([{"toolUse": {"toolUseId": "c", "name": "refund", "input": ARGUMENTS}}]),
        user([{"toolResult": {"toolUseId": "c", "content": [{"text": _PAID}]}}]),
        assistant([{"text": _LAST}]),
    ],
    "vercel": [
        *REFUND[:4],
        {
            "role": "assistant",
            "parts": [
                {"type": "tool-refund", "toolCallId": "c", "input": ARGUMENTS, "output": _PAID},
                {"type": "step-start"},
                {"type": "text", "text": _LAST},
            ],
        },
    ],
    "langchain": [
        {"type": "system", "data": {"content": _SYSTEM}},
        {"type": "human", "content": _LEAKS},
        {"type": "ai", "content": _WHICH},
        {"type": "human", "content": _ORDER},
        {"type": "ai", "content": "", "tool_calls": [{"id": "c", "name": "refund", "args": ARGUMENTS}]},
        {"type": "tool", "content": _PAID, "tool_call_id": "c"},
        {"type": "ai", "content": _LAST},
    ],
}


def read(folder, *rows, **options):
    return samples_of(saved(folder / "in.jsonl", "\n".join(map(json.dumps, rows))), **options)


def test_each_shape_and_layout_gives_the_same_transcript(tmp_path):
    rows = [
        *({"messages": messages} for messages in (REFUND, json.dumps(REFUND), str(REFUND), *SHAPES.values())),
        {"conversation": REFUND},
        {"system": _SYSTEM, "messages": REFUND[1:]},
        {"system": [{"type": "text", "text": _SYSTEM}], "messages": REFUND},
        {"systemInstruction": {"parts": [{"text": _SYSTEM}]}, "messages": REFUND[1:]},
        {"instructions": _SYSTEM, "input": REFUND[1:-1], "output": REFUND[-1:]},
        {
            "messages": [
                *REFUND[:-1],
                assistant([{"type": "text", "text": t} for t in (_LAST[:7], _LAST[7:])]),
            ]
        },
        {"prompt": REFUND[:-1], "completion": REFUND[-1:]},
        {"messages": REFUND[:-1], "answer": _LAST},
        {"messages": REFUND, "answer": _LAST},
    ]
    pl.DataFrame([{"messages": REFUND}]).write_parquet(tmp_path / "in.parquet")
    pd.read_parquet(tmp_path / "in.parquet").to_csv(tmp_path / "in.csv")
    samples = read(tmp_path, *rows) + samples_of(tmp_path / "in.parquet") + samples_of(tmp_path / "in.csv")
    assert [s.transcript for s in samples] == [TRANSCRIPT] * (len(rows) + 2)
    assert {(s.question, s.answer, s.history) for s in samples} == {(_ORDER, _LAST, len(BEFORE_THE_ANSWER))}
    assert len({(s.task, s.content_hash) for s in samples}) == 1


def test_one_exchange_is_the_same_sample_as_a_question_and_its_answer(tmp_path):
    talk = {"messages": [user("Why?"), assistant("<think>Hm.</think>Because.")]}
    one, other = read(tmp_path, talk, {"question": "Why?", "answer": "Because."})
    assert (one.content_hash, one.task, one.thinking) == (other.content_hash, other.task, "Hm.")


@pytest.mark.parametrize("columns", [{}, {"answer": "messages"}])
def test_the_words_of_the_user_are_not_judged(tmp_path, columns):
    row = {
        "id": "1",
        "messages": [user("Please name one colour of a pine forest."), assistant("Dark green.")],
    }
    check = {"id": "words", "check": "word_count", "max": 3}
    (judgment,) = tried(tmp_path, {"provider": "lexical"}, [row], [check], columns=columns)
    assert (judgment["value"], judgment["reasoning"][:7]) == ("true", "2 words")


def test_a_missing_reply_is_no_answer_and_an_earlier_turn_does_not_stand_in(tmp_path):
    rows = [{"messages": [user("Hi")]}, {"messages": REFUND[:4], "answer": None}]
    rows.append({"messages": [*REFUND[:4], assistant(None)]})
    assert [sample.answer for sample in read(tmp_path, *rows)] == [None] * 3


@pytest.mark.parametrize(
    "answer", [{"type": "customer", "value": 3}, user("Hello"), [user("Hello"), assistant("Good day")]]
)
def test_json_that_the_model_was_asked_for_stays_its_answer(tmp_path, answer):
    (sample,) = read(tmp_path, {"question": "Write it as JSON.", "answer": json.dumps(answer)})
    assert (sample.answer, sample.transcript) == (json.dumps(answer), "")


def test_a_pair_is_what_follows_the_shared_turns(tmp_path):
    row = {"answer_a": REFUND, "answer_b": [*REFUND[:4], assistant("No.")]}
    (sample,) = read(tmp_path, row, criteria=[{"id": "better", "ask": "Which?", "pairwise": True}])
    assert sample.answer_b == "No."
    assert f"{sample.transcript}\n\n{sample.answer_a}" == TRANSCRIPT


@pytest.mark.parametrize(
    ("row", "error"),
    [
        (
            {"messages": [{"role": "narrator", "content": "x"}]},
            "number 1, that has the unknown role 'narrator'",
        ),
        ({"messages": [user("Hi"), "Hello"]}, "number 2, that is no object"),
        ({"messages": [user("Hi"), assistant("") | {"tool_calls": [{"id": "c"}]}]}, "call without a name"),
        ({"messages": json.dumps(REFUND)[:-9]}, "is not valid JSON"),
        ({"messages": REFUND, "answer": "Another."}, "could both be the answer"),
        ({"messages": REFUND, "conversation": REFUND[1:]}, "could both be the conversation"),
    ],
)
def test_what_is_unclear_is_refused(tmp_path, row, error):
    with pytest.raises(InputError, match=f"line 1: .*{error}"):
        read(tmp_path, row)


def test_an_image_is_named_and_a_failed_tool_says_so(tmp_path):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    messages = [user([image]), assistant(None, look={}), result("look", "Blurred") | {"is_error": True}]
    (sample,) = read(tmp_path, {"messages": messages})
    assert sample.question.startswith("(image ") and "AAAA" not in sample.transcript
    assert sample.transcript.endswith("[tool result 1: look]\nError: Blurred")


def test_beside_a_plain_question_a_system_column_may_name_the_model(tmp_path):
    row = {"system": "Be brief.", "question": "Why?", "answer": "So."}
    assert read(tmp_path, row)[0].transcript == ""
    assert read(tmp_path, row, columns={"system": "system"})[0].transcript.startswith("[system]\nBe brief.")
    (sample,) = read(tmp_path, {"system": "v2", "messages": REFUND}, columns={"system": None})
    assert sample.transcript == TRANSCRIPT


def test_encrypted_pages_are_left_out(tmp_path):
    found = [{"type": "web_search_result", "title": "Pines", "encrypted_content": "QUJD"}]
    blocks = [{"type": "web_search_tool_result", "content": found}, {"type": "text", "text": "Green."}]
    (sample,) = read(tmp_path, {"messages": [user("Colour?"), assistant(blocks)]})
    assert "Pines" in sample.transcript and "QUJD" not in sample.transcript


def test_each_turn_has_its_own_reference(tmp_path):
    messages = [user("1?"), assistant("One"), user("2?"), assistant("Two")]
    cases = {"true": ["One", "Two"], "false": ["Two", "Two"], "first": ["One", ""]}
    rows = [{"id": id_, "messages": messages, "turn_references": own} for id_, own in cases.items()]
    rows[0]["reference"] = "Two"
    checks = [{"check": "exact"}, {"check": "contains", "text": "{{ reference }}"}]
    criteria = [check | {"id": check["check"], "per": "turn"} for check in checks]
    found = {
        (row["sample_id"], row["value"]) for row in tried(tmp_path, {"provider": "lexical"}, rows, criteria)
    }
    assert found == {("true", "true"), ("false", "false"), ("first", "true")}


_LINES = st.sampled_from(["[user]", "[assistant, turn 9]", "[tool call 1: pay]", "{}", "", "\n", "\r", "a"])


@given(st.lists(st.lists(_LINES).map("\n".join), min_size=2, max_size=2))
def test_no_text_can_pass_for_a_turn_or_a_call(texts):
    call = ToolCall("find", {"text": texts[0]})
    found = parts(joined(written([Turn(USER, texts[0]), Turn(ASSISTANT, texts[1], [call])])))
    assert [part.role for part in found] == ["user", "assistant", "tool call"]
    assert calls_in(found) == [call]
