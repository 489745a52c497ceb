"""The format of Anthropic's requests and replies."""

from typing import Any

from voirdire.calls.refusals import refusal_text
from voirdire.calls.replies import Reply, Usage, token_count
from voirdire.judging.engine import Request
from voirdire.judging.reply_schema import reply_schema
from voirdire.providers.http.fallbacks import NAMES_FORMAT, Body, Fallback, replacing, without
from voirdire.providers.http.judge import HttpJudge

_FINISH = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "max_tokens": "length",
    "model_context_window_exceeded": "too_long",
}
_MARK = {"cache_control": {"type": "ephemeral"}}
_OFF, _BETWEEN_TOOLS = {"type": "disabled"}, {"type": "between_tools"}


def _without_format(body: Body) -> Body:
    rest = without(body["output_config"], "format")
    return without(body, "output_config") | ({"output_config": rest} if rest else {})


_PLAIN_TEXT = Fallback(
    NAMES_FORMAT,
    lambda body: "format" in body.get("output_config", {}),
    _without_format,
    "the server refuses a schema, so it is asked for plain text",
)
_LEAST_THINKING = [
    replacing("thinking", _OFF, _BETWEEN_TOOLS, "between_tools"),  # how some models spell "off"
    Fallback(
        "thinking",
        lambda body: body.get("thinking") in (_OFF, _BETWEEN_TOOLS),
        lambda body: without(body, "thinking"),
        "this model cannot turn thinking off, so it thinks as it sees fit",
    ),
]


class MessagesWire:
    path = "/v1/messages"

    def __init__(self, judge: HttpJudge) -> None:
        self.judge = judge
        self._fixed = {"model": judge.model, **judge.wire_params()}
        self.fallbacks = [] if judge.verdicts else [_PLAIN_TEXT]
        self.fallbacks += _LEAST_THINKING if judge.wants_thinking() is False else ()

    def reply_format(self, request: Request) -> dict[str, Any] | None:
        if self.judge.one_token or request.as_written:
            return None
        return {"type": "json_schema", "schema": reply_schema(request)}

    def body(self, request: Request) -> dict[str, Any]:
        body: dict[str, Any] = self._fixed | {
            "max_tokens": request.max_tokens,
            "system": [{"type": "text", "text": request.parts[0], **_MARK}],
            "messages": [{"role": "user", "content": request.blocks(_MARK)}],
        }
        if not request.parts[0]:
            del body["system"]
        if shape := self.reply_format(request):
            body["output_config"] = body.get("output_config", {}) | {"format": shape}
        return body

    def reply(self, data: Any) -> tuple[Reply, Usage]:
        stop, counted = data["stop_reason"], data.get("usage")
        text = "".join(block["text"] for block in data["content"] if block["type"] == "text")
        read = token_count(counted, "cache_read_input_tokens")
        written = token_count(counted, "cache_creation_input_tokens")
        fresh, output = token_count(counted, "input_tokens"), token_count(counted, "output_tokens")
        model = named if isinstance(named := data.get("model"), str) else None
        reply = Reply(text, _FINISH.get(stop) or str(stop), model=model)
        if stop == "refusal" and isinstance(details := data.get("stop_details"), dict):
            reply.refusal = refusal_text(details.get("category"), details.get("explanation"))
        return reply, Usage(fresh + read + written, output, read, written)
