"""The output of OpenAI's and Anthropic's batch APIs. It holds no prompts."""

from collections.abc import Callable
from functools import cache
from typing import Any

from voirdire.row import Row
from voirdire.samples.formats.format import (
    Format,
    Log,
    Mapped,
    as_answer,
    dig,
    error_text,
    stated,
    total,
    without,
)


def _body(record: Row) -> Any:
    """vLLM's first batch runner wrote the body with no envelope."""
    return dig(record, "response", "body") or dig(record, "result", "message") or record.get("response")


def _is_openai(record: Row) -> bool:
    response = record.get("response")
    if isinstance(response, dict):
        return "custom_id" in record and not response.keys().isdisjoint(("status_code", "body", "choices"))
    return "custom_id" in record and response is None and isinstance(record.get("error"), dict)


def _only_model(log: Log) -> Callable[[], str | None]:
    """A failed request names no model. It is that of its file, or for a file of errors that of the run."""

    @cache
    def model() -> str | None:
        for logs in ([log], log.beside):
            records = (record for each in logs for record in each.ahead() if "custom_id" in record)
            if models := {dig(_body(record), "model") for record in records} - {None}:
                return str(*models) if len(models) == 1 else None
        return None

    return model


def _row(record: Row, only_model: Callable[[], str | None]) -> Row:
    body = _body(record)
    names = "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"
    found = stated(
        task=record["custom_id"],
        model=record.get("model") or dig(body, "model") or only_model(),
        input_tokens=dig(body, "usage", "prompt_tokens")
        or total(*(dig(body, "usage", name) for name in names)),
        output_tokens=total(dig(body, "usage", "output_tokens"), dig(body, "usage", "completion_tokens")),
    )
    return found | stated(**without(record, "response", "result", "error", "custom_id", "model"))


def _openai_rows(log: Log) -> Mapped:
    only_model = _only_model(log)
    for record in log:
        row, body = _row(record, only_model), _body(record)
        status = dig(record, "response", "status_code") or 200
        error = error_text(record.get("error")) or error_text(dig(body, "error"))
        if error or int(status) >= 300:
            yield record, row | {"answer": None, "error": error or f"HTTP {status}"}
        elif choices := dig(body, "choices"):
            for number, choice in enumerate(choices, 1):
                several = len(choices) > 1
                own = without(row, "id", "input_tokens", "output_tokens") if several else row
                yield record, own | _choice(choice) | ({"repetition": number} if several else {})
        elif isinstance(output := dig(body, "output"), list):
            cut = dig(body, "incomplete_details", "reason")
            yield record, row | {"answer": as_answer(output), "finish_reason": cut or dig(body, "status")}
        else:
            raise ValueError("its response holds no generated text")


def _choice(choice: Row) -> Row:
    message, reason = choice.get("message"), choice.get("finish_reason")
    answer = as_answer([{"role": "assistant", "content": None} | message]) if message else choice.get("text")
    error = "the content filter withheld the answer" if reason == "content_filter" and not answer else None
    return {"answer": answer, "error": error, "finish_reason": reason}


def _anthropic_rows(log: Log) -> Mapped:
    only_model = _only_model(log)
    for record in log:
        row, result = _row(record, only_model), record["result"]
        if result["type"] == "succeeded":
            answer = as_answer([{"role": "assistant", "content": result["message"]["content"] or ""}])
            yield record, row | {"answer": answer, "finish_reason": result["message"].get("stop_reason")}
        else:
            yield record, row | {"answer": None, "error": error_text(result.get("error")) or result["type"]}


OPENAI = Format(
    "OpenAI batch output",
    _is_openai,
    _openai_rows,
    {"answer": "response.body", "task": "custom_id", "model": "response.body.model"},
)
ANTHROPIC = Format(
    "Anthropic batch output",
    lambda record: "custom_id" in record and dig(record, "result", "type"),
    _anthropic_rows,
    {"answer": "result.message.content", "task": "custom_id", "model": "result.message.model"},
)
