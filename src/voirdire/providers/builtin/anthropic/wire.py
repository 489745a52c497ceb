"""The format of Anthropic's requests and replies."""

from typing import Any

from voirdire.calls.replies import Reply, Usage, token_count
from voirdire.judging.engine import Request
from voirdire.judging.prompt import schema
from voirdire.providers.http.judge import HttpJudge

_FINISH = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "max_tokens": "length",
    "model_context_window_exceeded": "too_long",
}
_MARK = {"cache_control": {"type": "ephemeral"}}


class MessagesWire:
    path = "/v1/messages"

    def __init__(self, judge: HttpJudge) -> None:
        self.judge, params = judge, judge.sent_params()
        self._fixed = {"model": judge.model, **params}
        if isinstance(thinking := params.get("thinking"), bool):
            self._fixed |= judge.thinking(thinking)

    def forgo_logprobs(self) -> bool:
        return False

    def body(self, request: Request) -> dict[str, Any]:
        instructions, *shared, criterion = request.parts
        # Writing to the cache costs a quarter more, so only what another call will read is marked.
        blocks = [
            {"type": "text", "text": text, **(_MARK if marked else {})}
            for text, marked in zip(shared, request.shared, strict=True)
            if text
        ]
        blocks.append({"type": "text", "text": criterion + request.feedback})
        body: dict[str, Any] = self._fixed | {
            "max_tokens": request.max_tokens,
            "system": [{"type": "text", "text": instructions, **_MARK}],
            "messages": [{"role": "user", "content": blocks}],
        }
        if not self.judge.one_token:
            shape = {"type": "json_schema", "schema": schema(request.question.rule)}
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
        return reply, Usage(fresh + read + written, output, read, written)
