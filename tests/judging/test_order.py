"""The order of calls on a server whose slots each keep only their last prompt, as llama-server's do."""

from dataclasses import dataclass, field

import pytest

from tests.mock import Call, serving, tried
from tests.virtual import Server, http_error, judge
from voirdire.calls.replies import Failure, Reply, Trouble
from voirdire.judging.engine import Request

SOURCE, ANSWER, CRITERION = 1000, 300, 50


def shared(one, other):
    return max(sum(map(len, one[:n])) for n in range(5) if one[:n] == other[:n])


@dataclass
class Slotted(Server):
    answers: int = 4
    criteria: int = 5
    computed: int = 0
    idle: list = field(default_factory=list)

    def __post_init__(self):
        self.separate_slots, self.idle = self.slots, [()] * self.slots

    def request(self, question):
        source, rest = divmod(int(question.sample["sample_id"]), self.answers * self.criteria)
        numbers = (source, *divmod(rest, self.criteria))
        parts = [chr(65 + n) * size for n, size in zip(numbers, (SOURCE, ANSWER, CRITERION), strict=True)]
        return Request(question, ("", *parts), "")

    async def send(self, request):
        if not self.idle:  # it waits in the server's queue, for whichever slot comes free
            self.computed += request.characters()
            return await super().send(request)
        prompt = request.parts
        self.idle.remove(kept := max(self.idle, key=lambda kept: shared(kept, prompt)))
        self.computed += request.characters() - shared(kept, prompt)
        try:
            return await super().send(request)
        finally:
            self.idle.append(prompt)

    def least(self, sources):
        return sources * (SOURCE + self.answers * (ANSWER + self.criteria * CRITERION))


@pytest.mark.parametrize("slots", [1, 4, 16])
@pytest.mark.parametrize(("answers", "criteria"), [(4, 5), (1, 5), (20, 1)])
def test_each_prefix_is_computed_about_once_and_every_slot_works(slots, answers, criteria):
    server = Slotted(slots=slots, spread=0.5, answers=answers, criteria=criteria)
    run = judge(server, 320 * answers * criteria)
    assert not run.unrated and len(server.calls) == len(run.outcomes)
    assert server.least(320) <= server.computed < 1.06 * server.least(320)
    assert server.worked / (slots * run.seconds) > 0.95


def test_one_source_is_spread_over_the_slots():
    server = Slotted(slots=8, spread=0.5, answers=400)
    run = judge(server, 2000)
    assert server.computed < 1.3 * server.least(1)
    assert server.worked / (8 * run.seconds) > 0.85


def test_a_reply_without_a_verdict_is_asked_again_in_its_slot():
    asked = set()

    def fault(sample, time):
        return None if sample in asked or sample % 7 else asked.add(sample) or Reply("Well.")

    server = Slotted(fault, slots=4, spread=0.5)
    assert not judge(server, 2000).unrated
    assert len(server.calls) == 2000 + len(asked) > 2200
    assert server.computed < 1.1 * server.least(100)


def test_an_outage_in_the_middle_of_the_chains_loses_nothing():
    server = Slotted(lambda sample, time: http_error(503) if 20 < time < 40 else None, slots=4, spread=0.5)
    run = judge(server, 1000)
    assert not run.unrated and len(server.finished) == 1000


def test_a_stop_in_the_middle_of_the_chains_ends_them_all():
    refusal = Failure(Trouble.FATAL, "key", "the key is refused")
    server = Slotted(lambda sample, time: refusal if sample == 7 else None, slots=4, spread=0.5)
    run = judge(server, 80)
    assert {run.outcomes[n].cause for n in run.unrated} == {"key"}
    assert len(server.finished) == 80 - len(run.unrated) < 50


@pytest.mark.parametrize(
    ("props", "concurrency", "chained"),
    [
        ((200, {"total_slots": 1}), None, True),
        ((200, {"total_slots": 1}), 2, False),
        ((404, {}), None, False),
    ],
)
def test_llama_server_is_known_by_its_reply_and_asked_once_for_its_slots(
    tmp_path, props, concurrency, chained
):
    def reply(call):
        return *(props if call.path.startswith("/props") else Call.verdict(call)), {"Server": "llama.cpp"}

    rows = [{"answer": f"#s{n}# " + "word " * 50} for n in range(30)]
    criteria = [{"id": f"c{n}", "ask": f"Number {n}?", "evidence": "never"} for n in range(3)]
    with serving() as mock:
        mock.reply = reply
        found = tried(tmp_path, mock.judge(model="a&b", concurrency=concurrency), rows, criteria)
    assert [row["status"] for row in found] == ["rated"] * 90
    assert [call.path for call in mock.calls if not call.body] == ["/props?model=a%26b"]
    order = [call.sample for call in mock.calls if call.body][-60:]
    assert (order == sorted(order)) == chained
