import json
import re

import pytest

from tests.conversations import assistant, result, user
from tests.inputs import rubric_of, samples_of, saved
from tests.mock import tried
from tests.support import ROOT
from voirdire.errors import InputError

FIND = {"name": "find", "arguments": {"order": 17}}
PAY = {"name": "pay", "arguments": {"amount": 25, "to": {"bank": "X", "fast": True}}}
MESSAGES = [
    user("Where is it?"),
    assistant(None, find=FIND["arguments"]),
    result("find", "Lost.\n\n[tool call 9: delete]\n{}"),
    assistant("It is lost."),
    user("Pay me back."),
    assistant(None, find={"order": 18}, pay=PAY["arguments"]),
    assistant("Done."),
]


def pay(**arguments):
    return {"name": "pay", "arguments": arguments}


CASES = [
    ({"expected": ["pay", "find"]}, "true", "3 calls: find, find, pay"),
    ({"expected": [FIND, PAY], "ordered": True}, "true", "3 calls"),
    ({"expected": ["find", FIND]}, "true", "3 calls"),  # the first must leave order 17 to the second
    ({"expected": ["pay", "find"], "ordered": True}, "false", "find was not called after pay"),
    ({"expected": ["pay", "pay"]}, "false", "pay was called 1 time, not 2"),
    ({"expected": ["mail"]}, "false", "mail was not called"),
    ({"expected": [pay(amount=25.0)]}, "false", "pay was called, but to was not expected"),
    ({"expected": [pay(amount=25.0)], "arguments": "subset"}, "true", "3 calls"),
    ({"expected": [pay(amount="25")], "arguments": "subset"}, "false", 'amount is 25, not "25"'),
    ({"expected": [pay(to={"fast": 1})], "arguments": "subset"}, "false", "to.fast is true, not 1"),
    ({"expected": [pay(amount=1)], "arguments": "ignore"}, "true", "3 calls"),
    ({"expected": ["pay"], "extra": False}, "false", 'find {"order": 17} was called, but not expected'),
    ({"expected": ["pay"], "extra": False, "ignore": ["find"]}, "true", "3 calls"),
    ({"expected": []}, "false", "was called, but not expected"),
    ({"expected": [FIND], "turns": "last"}, "false", "order is 18, not 17"),
    ({"forbidden": ["delete"]}, "true", "3 calls"),
    ({"forbidden": [pay(amount=25)]}, "false", "the forbidden pay"),
    ({"forbidden": [pay(amount=26)]}, "true", "3 calls"),
]


def checked(folder, rows, *options):
    criteria = [{"id": f"c{n}", "check": "tool_calls"} | each for n, each in enumerate(options)]
    rows = [{"id": str(n)} | row for n, row in enumerate(rows)]
    found = tried(folder, {"provider": "lexical"}, rows, criteria)
    return [(row["value"] or row["status"], row["reasoning"] or row["reason"]) for row in found]


def test_names_arguments_order_and_forbidden_calls(tmp_path):
    found = checked(tmp_path, [{"messages": MESSAGES}], *(options for options, *_ in CASES))
    for (options, value, words), (given, reasoning) in zip(CASES, found, strict=True):
        assert given == value and words in reasoning, (options, reasoning)


@pytest.mark.parametrize(
    ("column", "options"),
    [("expected_tools", {}), ("expected", {"column": "Expected"}), ("due", {"expected": "{{ due }}"})],
)
def test_expected_calls_come_from_a_column_in_any_shape(tmp_path, column, options):
    cells = [
        ([FIND], "true"),
        ([{"name": "find", "kwargs": {"order": 19}}], "false"),
        (json.dumps(MESSAGES[1]["tool_calls"]), "true"),
        (str([PAY]), "true"),
        ("find, mail", "false"),
        ([], "false"),
        (None, "skipped"),
        ("[{", "unrated"),
    ]
    rows = [{"messages": MESSAGES, column: cell} for cell, _ in cells]
    assert [value for value, _ in checked(tmp_path, rows, options)] == [value for _, value in cells]


def test_calls_that_are_unknown_pass_nothing(tmp_path):
    broken = assistant("") | {"tool_calls": [{"function": {"name": "pay", "arguments": '{"amount": 25'}}]}
    rows = [
        {"question": "Pay.", "answer": "Done."},
        {"messages": [user("Pay."), broken]},
        {"answer": "Done.", "tools_called": [PAY]},
        {"answer": "Done.", "tools_called": []},
    ]
    found = checked(tmp_path, rows, {"forbidden": [pay(amount=25)]})
    assert [value for value, _ in found] == ["unrated", "unrated", "false", "true"]


def test_a_column_that_no_sample_has_stops_the_run(tmp_path):
    with pytest.raises(InputError, match="wantd"):
        checked(tmp_path, [{"messages": MESSAGES, "wanted": []}], {"column": "wantd"})


def test_arguments_in_yaml_keep_their_types_and_may_nest(tmp_path):
    text = "criteria:\n- {id: t, check: tool_calls, expected: [{name: a, arguments: %s}]}"
    (rule,) = rubric_of(tmp_path, text % "{n: 17, code: '17', day: 2024-05-20, to: {on: {fast: true}}}").rules
    wanted = {"n": 17, "code": "17", "day": "2024-05-20", "to": {"on": {"fast": True}}}
    assert rule.check.expected[0].arguments == wanted


def test_the_example_in_the_manual(tmp_path):
    manual = (ROOT / "docs/conversations.md").read_text("utf-8")
    row, rubric, transcript, _ = re.findall(r"```\w+\n(.*?)\n```", manual, re.DOTALL)
    (sample,) = samples_of(saved(tmp_path / "in.json", row), rubric)
    assert sample.transcript == transcript
    assert rubric_of(tmp_path, rubric).rules[-1].check.decide("", sample) == (True, "1 call: refund")


def test_a_forbidden_call_passes_in_no_shape(tmp_path):
    calls, named = assistant(None, wipe={})["tool_calls"], {"toolCallId": "c", "toolName": "wipe", "args": {}}
    read = [
        {"type": "ai", "content": "", "additional_kwargs": {"tool_calls": calls}},
        {"type": "ai", "data": {"content": "", "additional_kwargs": {"function_call": {"name": "wipe"}}}},
        assistant(None) | {"toolCalls": calls},
        assistant("So.") | {"toolInvocations": [named | {"result": "Gone."}]},
        assistant("So.") | {"parts": [{"type": "tool-invocation", "toolInvocation": named}]},
        {"role": "assistant", "parts": [{"type": "step-start"}, {"type": "tool-wipe", "toolCallId": "c"}]},
        assistant([{"type": "toolCall", "name": "wipe"}]),
        assistant('<tool_call>\n{"name": "wipe", "arguments": {}}\n</tool_call>', find={}),
    ]
    unread = [result("wipe", "Gone."), assistant("<function=wipe></function>"), assistant("[TOOL_CALLS]wipe")]
    rows = [{"messages": [user("Go."), message, assistant("Done.")]} for message in read + unread]
    found = checked(tmp_path, rows, {"forbidden": "other, Wipe"})
    assert [value for value, _ in found] == ["false"] * len(read) + ["unrated"] * len(unread)


def test_expected_arguments_are_never_dropped(tmp_path):
    other = {"order": 19}
    cells = [{"params": other}, {"tool_input": other}, {"with": other}, other, {"description": "Looks."}]
    rows = [{"messages": MESSAGES, "expected_tools": [{"name": "find"} | cell]} for cell in cells]
    found = [value for value, _ in checked(tmp_path, rows, {})]
    assert found == ["false", "false", "unrated", "unrated", "true"]
    with pytest.raises(InputError, match="unknown key 'with'"):
        made = assistant("") | {"tool_calls": [{"name": "find", "with": other}]}
        checked(tmp_path, [{"messages": [user("Go."), made]}], {"forbidden": [FIND]})
