"""Judged answers as pytest tests. Copy this file beside a voirdire.yaml that names your judges.

pytest counts what a test raises as a failure, and what a fixture raises as an error. So the judging is in
a fixture: a bad answer fails, and a judge that gave no verdict is an error.
"""

import pytest

import voirdire

CRITERIA = [{"id": "helpful", "ask": "Does the answer tell the customer what to do next?"}]
QUESTIONS = ["How do I reset my password?", "Where is my parcel?", "Can I get a refund?"]


def answer_to(question: str) -> str:
    """Call your own application here."""
    return f"You asked: {question} Please open Help in your account, and follow the steps there."


@pytest.fixture(params=QUESTIONS)
def verdict(request: pytest.FixtureRequest) -> voirdire.Verdict:
    found = voirdire.judge(answer_to(request.param), rubric=CRITERIA, question=request.param)
    if found.status == "unrated":
        raise voirdire.UnratedError(found.explanation)
    return found


def test_the_answer_helps(verdict: voirdire.Verdict) -> None:
    assert verdict.passed, verdict.explanation
