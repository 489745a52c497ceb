"""Inspect's logs. `files/inspect_archive.py` gives an `.eval` file the shape of a `.json` one."""

from typing import Any

from voirdire.row import Row
from voirdire.samples.formats.format import (
    Format,
    Log,
    Mapped,
    dig,
    error_text,
    stated,
    total,
    users_columns,
)
from voirdire.samples.messages import turns_in
from voirdire.text.transcript import ASSISTANT

_GRADES = {"C": True, "I": False, "N": False, "P": 0.5}
_ATTACHED = "attachment://"


def _rows(log: Log) -> Mapped:
    for record in log:
        about = record["eval"]
        for sample in record.get("samples") or ():
            # An agent's or a scorer's other models are no part of this one's usage.
            usage = dig(sample, "model_usage", about["model"]) or dig(sample, "output", "usage")
            read = ("input_tokens", "input_tokens_cache_read", "input_tokens_cache_write")
            error = error_text(sample.get("error")) or error_text(dig(sample, "output", "error"))
            row = stated(
                task="/".join(str(part) for part in (about.get("task"), sample["id"]) if part is not None),
                model=about["model"],
                repetition=sample.get("epoch"),
                reference=sample.get("target") or None,
                error=error,
                benchmark=about.get("task"),
                limit=dig(sample, "limit", "type"),
                input_tokens=total(*(dig(usage, name) for name in read)),
                output_tokens=dig(usage, "output_tokens"),
                cost=dig(usage, "total_cost"),
                latency=sample.get("total_time"),
            )
            own = users_columns(sample.get("metadata"), "metadata")
            yield sample, own | _scores(sample) | row | _conversation(sample)


def _scores(sample: Row) -> Row:
    scores = sample.get("scores") or ({"value": sample["score"]} if sample.get("score") else {})
    values = {}
    for name, score in scores.items():
        parts = score["value"] if isinstance(score.get("value"), dict) else {"": score.get("value")}
        for part, value in parts.items():
            values[f"score_{name}_{part}".rstrip("_")] = _GRADES.get(str(value), value)
    return values


def _conversation(sample: Row) -> Row:
    """The answer is the output, which a solver can set apart from the messages."""
    given = sample.get("messages") or sample.get("input") or []
    given = [{"role": "user", "content": given}] if isinstance(given, str) else given
    attachments = sample.get("attachments") or {}
    messages = [_resolved(_with_failure(message), attachments) for message in given]
    output = dig(sample, "output", "choices", 0, "message")
    output = output and _resolved({"role": ASSISTANT} | output, attachments)
    completion = _resolved(dig(sample, "output", "completion"), attachments)
    if completion and "".join(completion.split()) != _last_words([output] if output else []):
        output = {"role": ASSISTANT, "content": completion}
    if output and _last_words([output]) not in ("", _last_words(messages)):
        messages.append(output)
    if any(message["role"] == "assistant" for message in messages) and (output or sample.get("messages")):
        return {"messages": messages}
    return {"question": messages or None, "answer": None}


def _last_words(messages: list[Row]) -> str:
    """Without white space, since Inspect joins blocks with a line break."""
    said = [message for message in messages if message["role"] == ASSISTANT]
    turns = turns_in(said[-1:], sure=True) or []
    return "".join(word for turn in turns if turn.role == ASSISTANT for word in (turn.text or "").split())


def _with_failure(message: Row) -> Row:
    """A tool's failure stands beside its empty result."""
    failure = error_text(message.get("error") or message.get("tool_error"))
    return message | {"content": failure, "is_error": True} if failure else message


def _resolved(value: Any, attachments: Row) -> Any:
    if not attachments:
        return value
    if isinstance(value, dict):
        return {key: _resolved(item, attachments) for key, item in value.items()}
    if isinstance(value, list):
        return [_resolved(item, attachments) for item in value]
    if isinstance(value, str) and value.startswith(_ATTACHED):
        return attachments.get(value.removeprefix(_ATTACHED), value)
    return value


LOG = Format(
    "an Inspect log",
    lambda record: dig(record, "eval", "model") and not record.keys().isdisjoint(("samples", "plan")),
    _rows,
    {
        "answer": "output",
        "conversation": "messages",
        "question": "input",
        "reference": "target",
        "task": "eval.task and id",
        "model": "eval.model",
        "repetition": "epoch",
    },
)
