"""A row's conversation, and the question and answer that it gives the sample."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import takewhile

from voirdire import limits
from voirdire.files.columns import ANSWERS, CONVERSATIONS, MESSAGES, SYSTEM_PROMPTS
from voirdire.files.rows import cell_text, column_name
from voirdire.row import Row
from voirdire.samples.messages import assistant_turn, may_hold_turns, system_turns, turns_in
from voirdire.text.transcript import ASSISTANT, USER, Turn, joined, under_heading, written

_PAIR = ("answer_a", "answer_b")
_MAY_HOLD_TURNS = ("question", "answer", *_PAIR)


@dataclass
class Conversation:
    """What a sample takes from the messages in its row."""

    transcript: str
    history: int
    """The length of what comes before the answer, or 0 if that is only the question."""
    is_plain: bool
    """Whether it holds no more than a question and its answer."""
    texts: Row
    """The question and the answers."""
    thinking: str | None
    asked: str | None
    """All that the user said before the answer. Without a task's id, it tells which samples share a task."""
    columns: list[str]
    """The other columns that hold the transcript."""
    system: str | None = None
    """The header of the system prompt, if that stood beside the messages."""


def conversation_in(
    row: Row,
    fields: Mapping[str, str],
    others: Mapping[str, str],
    chosen: Mapping[str, str | None],
    wanted: bool,
) -> Conversation | None:
    """`fields` and `others` give the row's headers. If one is `wanted`, a question and answer make one."""
    has_column = MESSAGES in fields or "system" in fields or not others.keys().isdisjoint(CONVERSATIONS)
    if not (
        wanted or has_column or any(may_hold_turns(row[fields[n]]) for n in _MAY_HOLD_TURNS if n in fields)
    ):
        return None
    headers = {name: others[name] for name in CONVERSATIONS if name in others}
    headers = {MESSAGES: fields[MESSAGES]} if MESSAGES in fields else headers
    headers |= {name: fields[name] for name in _MAY_HOLD_TURNS if name in fields}
    found = {} if chosen.get(MESSAGES, True) is None else _lists(row, headers, wanted or MESSAGES in fields)
    sources = [name for name in CONVERSATIONS if name in found]
    system, start = _system_prompt(row, fields, others if found and "system" not in chosen else {})
    is_told = bool(found or start)
    if not is_told and not wanted:
        return None
    if any(found[name] != found[sources[0]] for name in sources):
        both = " and ".join(repr(headers[name]) for name in sources)
        raise ValueError(f"{both} could both be the conversation. Choose with `columns: {{messages: ...}}`")
    cells = {
        name: cell_text(row[headers[name]]) for name in _MAY_HOLD_TURNS if name in headers.keys() - found
    }
    turns = _continued(found.get("question", []), found[sources[0]] if sources else [])
    question = text if (text := cells.get("question")) and text.strip() else None
    if question and not any(turn.role == USER for some in found.values() for turn in some):
        turns = [Turn(USER, question), *turns]
    replies = {
        name: found.get(name) or _reply(cells[name]) for name in _MAY_HOLD_TURNS[1:] if name in headers
    }
    for name, reply in replies.items():
        if _contradicts(turns, reply, name in _PAIR):
            if name not in chosen:
                own = headers[sources[0] if sources else "question"]
                cure = f"`columns: {{{name}: {column_name(headers[name])}}}`"
                cure += "" if name in _PAIR else f" or `columns: {{answer: {column_name(own)}}}`"
                both = f"{headers[name]!r} and the last turn of {own!r} could both be the answer"
                raise ValueError(f"{both}. Choose with {cure}")
            turns = turns[:-1]
    if "answer_b" in replies:
        conversation = _compared(start, turns, replies)
    else:
        is_prompt = "answer" in replies or not sources
        unanswered = is_prompt and not replies.get("answer") and not (turns and turns[-1].role == ASSISTANT)
        conversation = _answered(_begun(start, _continued(turns, replies.get("answer", []))), unanswered)
    if len(conversation.transcript) > limits.ROW_CHARACTERS:
        raise ValueError(f"longer than the limit of {limits.ROW_CHARACTERS:,} characters")
    if question or not is_told:
        conversation.texts.pop("question")
        conversation.asked = None
    if not is_told:
        conversation.texts, conversation.history, conversation.is_plain = {}, 0, True
    conversation.columns += sources
    conversation.system = system
    return conversation


def _system_prompt(
    row: Row, fields: Mapping[str, str], others: Mapping[str, str]
) -> tuple[str | None, list[Turn]]:
    """Its header and its turn. Beside `input`, the Responses API calls it `instructions`."""
    names = (*SYSTEM_PROMPTS, "instructions") if fields.get("question") == "input" else SYSTEM_PROMPTS
    for header in filter(None, [fields.get("system"), *map(others.get, names)]):
        if turns := system_turns(row[header]):
            return header, turns
    return None, []


def _lists(row: Row, headers: Mapping[str, str], needed: bool) -> dict[str, list[Turn]]:
    """The turns in each of these columns that has any. If `needed`, `messages` may hold nothing else."""
    found = {}
    for name, header in headers.items():
        try:
            turns = turns_in(row[header], sure=name in CONVERSATIONS or column_name(header) in CONVERSATIONS)
        except ValueError as problem:
            raise ValueError(f"the column {header!r} {problem}") from None
        if turns and not (name in ANSWERS and _is_own_json(row, headers, name, turns)):
            found[name] = turns
        elif needed and name == MESSAGES and (cell_text(row[header]) or "").strip("[] "):
            raise ValueError(f"the column {header!r} is no list of messages, each with a role and a content")
    return found


def _is_own_json(row: Row, headers: Mapping[str, str], name: str, turns: list[Turn]) -> bool:
    """Whether an answer is text that the model wrote in the shape of messages, such as a made-up dialogue."""
    if not isinstance(row[headers[name]], str) or column_name(headers[name]) in CONVERSATIONS:
        return False
    question = row[headers["question"]] if "question" in headers else None
    asked = [(turn.text or "").strip() for turn in turns if turn.role == USER]
    if asked and isinstance(question, str) and question.strip() and not may_hold_turns(question):
        return not any(question.strip() in text for text in asked)
    return all(turn.role != ASSISTANT for turn in turns)


def _reply(text: str | None) -> list[Turn]:
    return [] if text is None else [assistant_turn(text)]


def _said(turn: Turn) -> tuple[str, str]:
    return turn.role, (turn.text or "").strip()


def _repeats(turns: list[Turn], more: list[Turn]) -> bool:
    """Whether `more` is only the end of `turns` once again."""
    return list(map(_said, turns[-len(more) :])) == list(map(_said, more))


def _continued(turns: list[Turn], more: list[Turn]) -> list[Turn]:
    """A second column may hold what follows, the whole conversation, or its end."""
    if more[: len(turns)] == turns:
        return more
    return turns if not more or _repeats(turns, more) else turns + more


def _begun(start: list[Turn], turns: list[Turn]) -> list[Turn]:
    """With the system prompt first, unless the turns have it already."""
    return turns if list(map(_said, start)) == list(map(_said, turns[: len(start)])) else start + turns


def _contradicts(turns: list[Turn], reply: list[Turn], in_a_pair: bool) -> bool:
    """Whether the conversation ends in an answer of its own, beside the one in `reply`."""
    if not (turns and turns[-1].role == ASSISTANT and not turns[-1].calls):
        return False
    return in_a_pair or bool(reply and reply[: len(turns)] != turns and not _repeats(turns, reply))


def _answered(turns: list[Turn], unanswered: bool) -> Conversation:
    """The last assistant turn is the answer, unless the turns were the prompt for one that is missing."""
    spoken = [] if unanswered else [n for n, turn in enumerate(turns) if turn.role == ASSISTANT]
    at = spoken[-1] if spoken else len(turns)
    texts = written(turns)
    conversation = _before(turns[:at], texts[:at], joined(texts))
    conversation.is_plain = not conversation.history and len(turns) <= at + 1
    conversation.texts["answer"] = None
    if spoken and ((last := turns[at]).text is not None or last.calls or last.thinking):
        conversation.texts["answer"], conversation.thinking = under_heading(texts[at]), last.thinking or None
    return conversation


def _compared(start: list[Turn], turns: list[Turn], replies: Mapping[str, list[Turn]]) -> Conversation:
    """Each answer is what its conversation has after the turns that the two share."""
    sides = {name: _begun(start, _continued(turns, replies[name])) for name in _PAIR if replies.get(name)}
    alike = zip(*(side[:-1] for side in sides.values()), strict=False)
    shared = (
        [both[0] for both in takewhile(lambda both: both[0] == both[-1], alike)]
        if sides
        else _begun(start, turns)
    )
    texts = written(shared)
    conversation = _before(shared, texts, joined(texts))
    conversation.texts |= dict.fromkeys(_PAIR)
    for name, side in sides.items():
        own = written(side)[len(shared) :]
        if any(turn.role == ASSISTANT for turn in side[len(shared) :]):
            conversation.texts[name] = under_heading(own[0]) if len(own) == 1 else joined(own)
            conversation.thinking = conversation.thinking or side[-1].thinking
    return conversation


def _before(turns: list[Turn], texts: list[str], transcript: str) -> Conversation:
    """From the turns before the answer, and the text of each."""
    asked = [under_heading(text) for turn, text in zip(turns, texts, strict=True) if turn.role == USER]
    history = 0 if len(turns) == len(asked) <= 1 else len(joined(texts))
    question = {"question": asked[-1] if asked else None}
    return Conversation(transcript, history, not history, question, None, joined(asked or texts), [MESSAGES])
