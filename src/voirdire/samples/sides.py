"""Two answers as the two sides of a pair: what they share is shown once, and the rest with each answer."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from voirdire.files.columns import MESSAGES
from voirdire.row import Row
from voirdire.text.transcript import (
    ASSISTANT,
    CALL,
    SYSTEM,
    USER,
    Turn,
    joined,
    parts,
    under_heading,
    unmistakable,
    written,
)

_GIVEN_TO_THE_MODEL = ("question", "context")
_WITH_EACH = "Each answer comes with its own."
_Turns = list[tuple[str, str]]
"""The role of each turn, and its text with its heading."""


@dataclass
class Sides:
    shared: Row
    """The columns of the pair."""
    answers: list[str]
    lengths: list[int]
    """Of what each model wrote."""
    apart: list[str] = field(default_factory=list)
    """What the two do not share, though a criterion shows it."""


def sides_of(a: Row, b: Row, columns: Collection[str], shown: Collection[str]) -> Sides:
    """`columns` are those that the pair may take from the two rows, and `shown` those that judges see."""
    shared = {name: a[name] if _plain(a[name]) == _plain(b[name]) else None for name in columns}
    sides = Sides(shared, [a["answer"], b["answer"]], [len(a["answer"]), len(b["answer"])])
    differing = [name for name in sorted(shown) if _plain(a.get(name)) != _plain(b.get(name))]
    if "question" in shown and (a["_history"] or b["_history"] or "question" in differing):
        _as_conversations(sides, a, b)
        differing = [name for name in differing if name not in ("question", MESSAGES)]
    own = []
    for name in differing:
        if name in _GIVEN_TO_THE_MODEL or (_plain(a[name]) and _plain(b[name])):
            own.append(name)
        shared[name] = _WITH_EACH if name in own else a[name] if _plain(a[name]) else b[name]
    if own:
        sides.answers = [_under(row, own, text) for row, text in zip((a, b), sides.answers, strict=True)]
    sides.apart += own
    return sides


def _plain(text: str | None) -> str:
    return (text or "").strip()


def _under(row: Row, columns: list[str], answer: str) -> str:
    return joined([*(f"[{n}]\n{unmistakable(row[n] or '(none)')}" for n in columns), f"[answer]\n{answer}"])


def _as_conversations(sides: Sides, a: Row, b: Row) -> None:
    """Each answer is all that follows the shared turns.

    System prompts that differ are left out: they are what is compared, and may name the model.
    """
    talks = [_turns(a), _turns(b)]
    if len({tuple(text for role, text in talk if role == SYSTEM) for talk in talks}) > 1:
        talks = [[turn for turn in talk if turn[0] != SYSTEM] for talk in talks]
        sides.apart.append(SYSTEM)
    last = min(max(n for n, (role, _) in enumerate(talk) if role == ASSISTANT) for talk in talks)
    alike = takewhile(lambda both: both[0] == both[1], zip(*(talk[:last] for talk in talks), strict=True))
    before = [both[0] for both in alike]
    asked = [under_heading(text) for role, text in before if role == USER]
    if not asked and any(role == USER for talk in talks for role, _ in talk):
        sides.apart.append("question")
    question = sides.shared["question"]
    if not question or question in joined([text for _, text in talks[0]]):
        question = asked[-1] if asked else _WITH_EACH
    transcript = joined([text for _, text in before])
    history = 0 if len(before) == len(asked) <= 1 else len(transcript)
    sides.shared |= {"question": question} | ({MESSAGES: transcript, "_history": history} if history else {})
    for side, own in enumerate(talk[len(before) :] for talk in talks):
        sides.answers[side] = under_heading(own[0][1]) if len(own) == 1 else joined([x for _, x in own])
        sides.lengths[side] = sum(len(under_heading(text)) for role, text in own if role == ASSISTANT)


def _turns(row: Row) -> _Turns:
    if not row["_history"]:
        turns = [*([Turn(USER, row["question"])] if row["question"] else []), Turn(ASSISTANT, row["answer"])]
        return [(turn.role, text) for turn, text in zip(turns, written(turns), strict=True)]
    transcript = row[MESSAGES]
    heads = [part for part in parts(transcript) if part.role != CALL]
    spans = pairwise([*(part.start for part in heads), len(transcript)])
    return [(head.role, transcript[i:j].rstrip("\n")) for head, (i, j) in zip(heads, spans, strict=True)]
