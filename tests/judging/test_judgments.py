"""Several outcomes as one judgment: the sentences of an answer, and the two orders of a pair."""

import asyncio

import pytest

from tests.inputs import OK, pairs, recorded, results_of, rubric_of
from tests.support import public_data
from voirdire.errors import InputError
from voirdire.judging.judgments import judge_cells
from voirdire.judging.prompt import Prompter
from voirdire.judging.protocol import AskOptions, Question, Rated, Unrated
from voirdire.samples.sample import Sample

BETTER = {"id": "preference", "ask": "Which answer is better?", "pairwise": True}
FAILED = Unrated("timeout", "no reply")


class Says:
    def __init__(self, outcomes):
        self.outcomes = outcomes

    def splits(self, rule):
        return True

    async def answer(self, questions, options, tick):
        assert len(questions) == len(self.outcomes)
        return self.outcomes


def chance(p):
    return Rated("true" if p > 0.5 else "false", odds={"true": p, "false": 1 - p})


@pytest.mark.parametrize(
    ("want", "outcomes", "expected"),
    [
        (True, [chance(0.9), chance(0.6), chance(0.8)], ("true", "It pours.")),
        (True, [chance(0.4), chance(0.9), chance(0.1)], ("false", "It stops.")),
        (True, [Rated("true"), Rated("false"), FAILED], ("false", "It pours.")),
        (True, [Rated("true"), Rated("true"), FAILED], (None, None)),
        (False, [Rated("false"), Rated("false"), Rated("true")], ("true", "It stops.")),
    ],
)
def test_the_weakest_sentence_decides(tmp_path, want, outcomes, expected):
    rule = rubric_of(tmp_path, [OK | {"per": "sentence", "want": want}]).rules[0]
    sample = Sample("1", answer="It rains. It pours. It stops.")
    judged = asyncio.run(judge_cells(Says(outcomes), [(sample, rule)], AskOptions()))
    assert judged.select("value", "quote").row(0) == expected


def test_the_second_order_swaps_the_answers(tmp_path):
    rubric = rubric_of(tmp_path, [BETTER])
    prompter = Prompter(rubric.templates, None, one_token=False)
    question = Question(Sample("1", answer_a="ONE", answer_b="TWO"), rubric.rules[0], swapped=True)
    assert "<answer_a>\nTWO\n</answer_a>\n<answer_b>\nONE\n</answer_b>" in "".join(prompter.parts(question))


def test_a_judge_that_always_picks_the_first_gives_only_ties(tmp_path, sim):
    rows = [{"answer_a": f"One {n}.", "answer_b": f"Two {n}."} for n in range(5)]
    results = results_of(tmp_path, rows, [BETTER], judges={"first": sim.judge("yes")})
    assert sim.calls() == 10
    assert pairs(results, "SELECT DISTINCT value, score FROM judgments") == {"tie": 0.5}
    assert pairs(results, "SELECT judge, flip_rate, favours_first FROM position_bias") == {"first": (1, 1)}


def test_recorded_pairs(tmp_path):
    said = {"a": ("A", "A"), "b": ("b", "B"), "flip": ("A", "B"), "half": ("A", ""), "none": ("", "")}
    ratings = [
        (name, "preference", rater, both[n]) for name, both in said.items() for n, rater in enumerate("xy")
    ]
    rows = [{"id": name, "answer_a": "One.", "answer_b": "Two."} for name in said]
    judge = recorded(tmp_path, ratings)["x"]
    with pytest.raises(InputError, match="needs `rater_swapped`"):
        results_of(tmp_path, rows, [BETTER], judges={"j": judge})
    results = results_of(tmp_path, rows, [BETTER], judges={"j": judge | {"rater_swapped": "y"}})
    values = pairs(results, "SELECT sample_id, value FROM judgments")
    assert values == {"a": "A", "b": "B", "flip": "tie", "half": None, "none": None}
    bias = results.cells("SELECT pairs, n, flip_rate, same_outcome FROM position_bias")[1]
    assert bias == [pytest.approx((5, 3, 1 / 3, 3 / 5))]


def test_a_pairwise_criterion_needs_two_answers(tmp_path, sim):
    with pytest.raises(InputError, match="line 1: a pairwise criterion needs the columns"):
        results_of(tmp_path, [{"answer": "x"}], [BETTER], judges={"steady": sim.judge()})


def test_llmbar_gives_its_published_shares_of_same_verdicts(tmp_path):
    data = public_data("llmbar")
    published = {
        "GPT-4": (95.0, 92.8),
        "ChatGPT": (71.0, 65.9),
        "ChatGPT-0301": (78.0, 57.8),
        "LLaMA2": (79.0, 74.9),
        "PaLM2": (80.0, 72.6),
        "Falcon": (52.0, 41.5),
    }
    entry = {"provider": "recorded", "path": data / "ratings.csv"}
    judges = {j: entry | {"rater": f"{j}/Vanilla/ab", "rater_swapped": f"{j}/Vanilla/ba"} for j in published}
    results = results_of(tmp_path, None, [BETTER], samples=data / "samples.jsonl", judges=judges)
    every = pairs(results, "SELECT judge, round(100 * same_outcome, 1) FROM position_bias")
    natural = pairs(
        results,
        """SELECT judge, count_if(split_part(orders, '/', 1) = split_part(orders, '/', 2))
           FROM judgments WHERE sample_id LIKE 'natural-%' GROUP BY judge""",
    )
    assert {judge: (natural[judge], every[judge]) for judge in published} == published
