"""OpenAI's chat completions, which self-hosted servers speak too."""

import math
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

import orjson

from voirdire.calls.replies import Reply, Usage, token_count
from voirdire.digest import digest
from voirdire.judging.engine import Request
from voirdire.judging.prompt import schema, tokens
from voirdire.providers.http.judge import HttpJudge
from voirdire.rubric.rule import Rule

_FINISH = dict.fromkeys(("eos", "eos_token", "end_turn"), "stop")
_FINISH |= {"max_tokens": "length", "content_filter": "refusal"}
_BEFORE_TOKEN = re.compile(r'(?:\A|</think(?:ing)?>)[\s*"]*')
_BEFORE_VERDICT = re.compile(r'"verdict"\s*:\s*"?')
_source_key = lru_cache(maxsize=256)(digest)


@lru_cache(maxsize=4096)
def _response_format(rule: Rule) -> dict[str, Any]:
    return {"type": "json_schema", "json_schema": {"name": "verdict", "strict": True, "schema": schema(rule)}}


class ChatWire:
    path = "/chat/completions"

    def __init__(self, judge: HttpJudge) -> None:
        self.judge, params = judge, judge.sent_params()
        self._limit, self._server, self._cache_key = (
            judge.limit_parameter,
            judge.server,
            judge.takes_cache_key,
        )
        self._fixed = {"model": judge.model, **params}
        if isinstance(params.get("thinking"), bool):
            self._fixed = judge.thinking(self._fixed.pop("thinking")) | self._fixed
        if judge.probability or (judge.probability is None and judge.gives_logprobs):
            self._fixed = {"logprobs": True, "top_logprobs": 10 if judge.one_token else 5} | self._fixed

    def forgo_logprobs(self) -> bool:
        for name in ("logprobs", "top_logprobs"):
            self._fixed.pop(name, None)
        return True

    def body(self, request: Request) -> dict[str, Any]:
        instructions, *rest = request.parts
        rule = request.question.rule
        body = self._fixed.copy()
        body["messages"] = [
            {"role": "system", "content": instructions},
            {"role": "user", "content": "".join(rest) + request.feedback},
        ]
        if not self.judge.one_token:
            body["response_format"] = _response_format(rule)
        elif self._server == "llamacpp":
            body["grammar"] = "root ::= " + " | ".join(orjson.dumps(t).decode() for t in tokens(rule))
        elif self._server == "vllm":
            body["structured_outputs"] = {"choice": list(tokens(rule))}
        if request.max_tokens:
            body[self._limit] = request.max_tokens
        if self._cache_key:
            body.setdefault("prompt_cache_key", _source_key(rest[0] or rest[1]))
        return body

    def reply(self, data: Any) -> tuple[Reply, Usage]:
        choice = data["choices"][0]
        message, counted = choice["message"], data.get("usage")
        content = message.get("content")
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part.get("type") == "text")
        finish = str(choice.get("finish_reason") or "stop").lower()
        reply = Reply(
            content=_text(content),
            finish=_FINISH.get(finish, finish),
            thinking=_text(message.get("reasoning") or message.get("reasoning_content")),
            refusal=_text(message.get("refusal")),
            model=_text(data.get("model")),
        )
        if logprobs := choice.get("logprobs"):
            with suppress(LookupError, TypeError, AttributeError):  # the verdict stands without them
                reply.odds = self._odds(logprobs["content"])
        return reply, Usage(
            token_count(counted, "prompt_tokens"),
            token_count(counted, "completion_tokens"),
            token_count(counted, "prompt_tokens_details", "cached_tokens"),
            token_count(counted, "prompt_tokens_details", "cache_write_tokens"),
        )

    def _odds(self, steps: list[Any]) -> dict[str, float] | None:
        """The alternatives at the token where the verdict begins."""
        text = "".join(step["token"] for step in steps)
        before = _BEFORE_TOKEN if self.judge.one_token else _BEFORE_VERDICT
        at = max((found.end() for found in before.finditer(text)), default=len(text))
        for step in steps:
            at -= len(step["token"])
            if at < 0:
                odds: dict[str, float] = {}
                for other in step.get("top_logprobs") or ():
                    if other["logprob"] is not None and (token := _text(other["token"])):
                        odds[token] = odds.get(token, 0) + math.exp(min(0, other["logprob"]))
                return odds or None
        return None


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) else None
