import asyncio
import json
import subprocess
import sys

import pytest
from pydantic import BaseModel

import voirdire
from tests.mock import serving
from tests.support import score, write_project
from voirdire import InputError, UnratedError
from voirdire.settings.project import load_project
from voirdire.single.bench import close_benches

ASK = "Is it polite?"


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with serving() as mock:
        mock.reply = lambda call: call.verdict("please" in call.text and call.body["model"] != "grump")
        yield mock
        close_benches()


def test_an_answer_is_rated_and_paid_for_once(server):
    judges = {"j": server.judge()}
    good, bad = (voirdire.judge(text, ASK, judges=judges) for text in ("Sit, please.", "Sit."))
    assert (good.passed, good.score, good.reasons, good["ask"].value) == (True, 1, ["So."], "true")
    assert not bad and bad.score == 0 and "j: false - So." in repr(bad)
    close_benches()
    assert voirdire.judge("Sit, please.", ASK, judges=f"j=vllm:m@{server.root}/v1")
    assert len(server.calls) == 2


def test_what_is_unrated_or_tied_is_neither_a_pass_nor_a_failure(server):
    tied = voirdire.judge("please", ASK, judges={"a": server.judge(), "b": server.judge(model="grump")})
    server.reply = lambda call: (401, {"error": {"message": "no key"}})
    lost = voirdire.judge("Other words.", ASK, judges={"a": server.judge()})
    assert (lost.status, lost.worst_case, lost.best_case, tied.status) == ("unrated", 0, 1, "unrated")
    for read in (lambda: bool(tied), lambda: not lost, lambda: lost.score, lambda: lost["ask"].passed):
        with pytest.raises(UnratedError):
            read()
    server.reply = lambda call: call.verdict(True)
    assert voirdire.judge("Other words.", ASK, judges={"a": server.judge()})


def test_it_agrees_with_a_run_and_works_beside_one(server, tmp_path):
    server.reply = lambda call: call.says(
        json.dumps({"reasoning": "So.", "quote": "PLEASE", "verdict": call.body["model"] != "grump"})
    )
    judges = {name: server.judge(model=name) for name in ("one", "two", "grump")}
    rubric = {
        "criteria": [{"id": "polite", "ask": ASK, "weight": 3}, {"id": "n", "check": "word_count", "max": 1}]
    }
    config = write_project(tmp_path, [{"answer": "Sit, please."}], rubric=rubric, judges=judges)
    with load_project(config).out.locked():
        found = voirdire.judge("Sit, please.")
    summary, results = score(config)
    assert summary.calls == 0
    assert found.score == results.value("SELECT score FROM answer_scores WHERE judge = 'panel'") == 0.5
    assert (found.status, found["polite"].passed, found.quotes) == ("failed", True, ["please"])


def test_concurrent_calls_share_replies_and_one_budget(server):
    config = {"judges": {"j": server.judge(price={"input": 0, "output": 1000}, params={"max_tokens": 100})}}
    server.reply = lambda call: call.verdict(True, usage={"prompt_tokens": 1, "completion_tokens": 100})

    async def main():
        same = [voirdire.judge_async("please", ASK, config=config) for _ in range(5)]
        assert all(await asyncio.gather(*same)) and len(server.calls) == 1
        assert voirdire.judge("please", ASK, config=config)
        tight = config | {"budget": 0.35}
        return await asyncio.gather(
            *(voirdire.judge_async("please", f"Q{n}?", config=tight) for n in range(8))
        )

    assert sorted(found.status for found in asyncio.run(main())) == ["passed"] * 3 + ["unrated"] * 5
    assert len(server.calls) == 4


def test_bad_input_and_local_only(server, tmp_path):
    judges = {"j": server.judge()}
    with pytest.raises(InputError, match="no context"):
        voirdire.judge("x", rubric="grounded", judges=judges)
    with pytest.raises(InputError, match="needs a judge"):
        voirdire.judge("x", ASK)
    with pytest.raises(InputError, match="Give an answer"):
        voirdire.judge(ask=ASK, question="Why?", judges=judges)
    with pytest.raises(InputError, match="Did you mean 'reference'"):
        voirdire.judge("x", ASK, refrence="y", judges=judges)
    (tmp_path / "voirdire.yaml").write_text("local_only: true\n")
    with pytest.raises(InputError, match="local_only"):
        voirdire.judge("x", ASK, judges={"j": server.judge("openai")})
    assert not server.calls


def test_it_does_not_import_prefect(server):
    call = f"voirdire.judge('please', criteria=['Is polite'], judges={{'j': {server.judge()}}})"
    code = f"import sys, voirdire; assert {call}; assert 'prefect' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")


def test_an_sdk_message_is_read_and_no_other_object_is_judged(server):
    class Message(BaseModel):
        role: str = "assistant"
        content: str = "Sit, please."

    judges = {"j": server.judge()}
    assert voirdire.judge(Message(), ASK, judges=judges)
    assert voirdire.judge(ask=ASK, messages=[{"role": "user", "content": "Hi"}, Message()], judges=judges)
    assert not any("content=" in call.text for call in server.calls)
    for odd in (iter("ab"), TimeoutError("please"), object()):
        with pytest.raises(InputError, match=type(odd).__name__):
            voirdire.judge(odd, ASK, judges=judges)


def test_a_reference_is_shown_under_any_of_its_names(server):
    assert voirdire.judge("Sit.", ASK, ground_truth="Sit, please.", judges={"j": server.judge()})


def test_messages_name_their_cause(server):
    sorry = {"id": "firm", "check": "contains", "text": "sorry", "want": False}
    assert voirdire.judge("I am sorry.", rubric=[sorry]).reasons == ["holds ['sorry']"]
    with pytest.raises(InputError, match=r"^\(the given settings\): .*'suported'.*Did you mean 'supported'"):
        voirdire.judge("x", rubric={"extends": "rag", "criteria": [{"id": "suported", "must_pass": True}]})
