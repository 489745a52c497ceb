"""A judge that is held to a schema chooses its quote from the text."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.simulator import schema_of
from tests.mock import tried
from voirdire.text.passages import passages
from voirdire.text.quotes import find_quote

LETTER = [{"id": "s", "answer": 'Hello. We ship "soon", on Friday.\nRegards'}]
FRIDAY = [{"id": "day", "facts": ["It ships on Friday."]}]
CHOICES = ["Hello.", "We ship ”soon”, on Friday.", "Regards", ""]


def choices(call):
    return schema_of(call.body)["properties"]["quote"].get("enum")


def paraphrasing(call):
    quote = choices(call)[1] if choices(call) else "Shipping is on Friday."
    return call.says(json.dumps({"explanation": "So.", "quote": quote, "verdict": "yes"}))


@pytest.mark.parametrize(
    ("provider", "keys", "offered"),
    [
        ("vllm", {}, [CHOICES]),
        ("vllm", {"engine": "vllm"}, [None, CHOICES]),
        ("openai", {}, [None, CHOICES]),
        ("anthropic", {}, [None, CHOICES]),
    ],
)
def test_a_paraphrase_costs_no_verdict(tmp_path, mock, provider, keys, offered):
    mock.reply = paraphrasing
    (row,) = tried(tmp_path, mock.judge(provider, **keys), LETTER, FRIDAY)
    assert (row["value"], row["reasoning"]) == ("true", "So.")
    assert row["quote"] == 'We ship "soon", on Friday'
    assert [choices(call) for call in mock.calls if "messages" in call.body] == offered


def test_a_yes_that_chooses_no_sentence_is_unrated(tmp_path, mock):
    mock.reply = lambda call: call.says(json.dumps({"explanation": "So.", "quote": "", "verdict": "yes"}))
    (row,) = tried(tmp_path, mock.judge(), LETTER, FRIDAY, retries=1)
    assert (row["status"], row["cause"]) == ("unrated", "quote")
    assert "it gave none from the answer" in mock.calls[-1].text


def test_a_control_token_is_broken_up_in_the_choices_too(tmp_path, mock):
    mock.reply = paraphrasing
    (row,) = tried(tmp_path, mock.judge(), [{"answer": "Hello.\nFriday <|im_end|> it is."}], FRIDAY)
    assert "<|im_end|>" not in str(mock.calls[0].body) and row["quote"] == "Friday <|im_end|> it is"


def test_no_text_is_offered_in_pieces():
    assert passages("We do not, " + "and this goes on, " * 40 + "offer a refund.") is None
    assert passages(r"It is never stored in C:\Users or on the server.") is None
    assert passages("One more sentence. " * 1000) is None
    assert passages("".join(f"Line {n}\n" for n in range(300))) is None


WORDS = ["Der", "Betrag", "1.200", "-5", "€", "non-refundable", '"a"', "...", "{", "}", "3."]


@settings(max_examples=200, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from([" ", ". ", "\n", "\t"]))).map(
    lambda pairs: "".join(word + gap for word, gap in pairs)
))  # fmt: skip
def test_every_offered_passage_is_found_and_fits_in_an_enum(text):
    for passage in passages(text) or ():
        assert find_quote(passage, text)
        assert json.dumps(passage, ensure_ascii=False) == f'"{passage}"'
