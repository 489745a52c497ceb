"""OpenAI's chat completions, which self-hosted servers speak too."""

import math
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

import orjson

from voirdire.calls.refusals import category_in, refusal_text
from voirdire.calls.replies import Reply, Usage, token_count
from voirdire.digest import digest
from voirdire.judging.engine import Request
from voirdire.judging.prompt import tokens
from voirdire.judging.reply_schema import reply_schema
from voirdire.providers.http.chat_fallbacks import chat_fallbacks
from voirdire.providers.http.judge import THINKING_TEMPERATURE, HttpJudge

_FINISH = dict.fromkeys(("eos", "eos_token", "end_turn"), "stop")
_FINISH |= {"max_tokens": "length", "content_filter": "refusal"}
_BEFORE_TOKEN = re.compile(r'(?:\A|</think(?:ing)?>)[\s*"]*')
_BEFORE_VERDICT = re.compile(r'"verdict"\s*:\s*"?')
_MARK = {"prompt_cache_breakpoint": {"mode": "explicit"}}
_source_key = lru_cache(maxsize=256)(digest)


class ChatWire:
    path = "/chat/completions"

    def __init__(self, judge: HttpJudge) -> None:
        self.judge, self.fallbacks = judge, chat_fallbacks(judge)
        self._limit, self._server, self._cache_key = (
            judge.limit_parameter,
            judge.server,
            judge.takes_cache_key,
        )
        self._marks_cache = judge.marks_cache
        self._fixed = {"model": judge.model, **judge.wire_params()}
        if judge.probability or (judge.probability is None and judge.gives_logprobs):
            self._fixed = {"logprobs": True, "top_logprobs": 10 if judge.one_token else 5} | self._fixed

    def reply_format(self, request: Request) -> dict[str, Any] | None:
        if self.judge.one_token or request.as_written:
            return None
        named = {"name": "verdict", "strict": True, "schema": reply_schema(request)}
        return {"type": "json_schema", "json_schema": named}

    def body(self, request: Request) -> dict[str, Any]:
        instructions, *rest = request.parts
        rule = request.question.rule
        body = self._fixed.copy()
        body["messages"] = [
            {"role": "system", "content": instructions},
            {"role": "user", "content": "".join(rest) + request.feedback},
        ]
        if not instructions:
            del body["messages"][0]
        if self._marks_cache:
            # In the implicit mode the whole prompt is written, at a quarter more, and never read.
            body.setdefault("prompt_cache_options", {"mode": "explicit"})
            body["messages"][-1]["content"] = request.blocks(_MARK)
        if request.thought_too_long and "temperature" in body and "temperature" not in self.judge.params:
            body["temperature"] = THINKING_TEMPERATURE
        if shape := self.reply_format(request):
            body["response_format"] = shape
        elif self.judge.one_token and self._server == "llamacpp":
            body["grammar"] = "root ::= " + " | ".join(orjson.dumps(t).decode() for t in tokens(rule))
        elif self.judge.one_token and self._server == "vllm":
            body["structured_outputs"] = {"choice": list(tokens(rule))}
        if request.max_tokens:
            body[self._limit] = request.max_tokens
        if self._cache_key and not request.as_written:
            body.setdefault("prompt_cache_key", _source_key(rest[0] or rest[1]))
        return body

    def reply(self, data: Any) -> tuple[Reply, Usage]:
        choice, counted = data["choices"][0], data.get("usage")
        # Gemini adds its reason, as in "content_filter: SAFETY", and then sends no message.
        finish, _, category = str(choice.get("finish_reason") or "stop").lower().partition(": ")
        message = choice["message"] if finish == "stop" else choice.get("message") or {}
        content = message.get("content")
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part.get("type") == "text")
        reply = Reply(
            content=_text(content),
            finish=_FINISH.get(finish, finish),
            thinking=_text(message.get("reasoning") or message.get("reasoning_content")),
            refusal=_text(message.get("refusal")),
            model=_text(data.get("model")),
        )
        if reply.finish == "refusal":
            filters = orjson.dumps(choice.get("content_filter_results")).decode()
            reply.refusal = refusal_text(category or category_in(filters), reply.refusal)
        if logprobs := choice.get("logprobs"):
            with suppress(LookupError, TypeError, AttributeError):  # the verdict stands without them
                reply.odds = self._odds(logprobs["content"])
        return reply, _usage(counted)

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


def _usage(counted: Any) -> Usage:
    usage = Usage(
        token_count(counted, "prompt_tokens"),
        token_count(counted, "completion_tokens"),
        token_count(counted, "prompt_tokens_details", "cached_tokens"),
        token_count(counted, "prompt_tokens_details", "cache_write_tokens"),
    )
    if usage.output >= 0 and usage.input >= usage.cache_read + usage.cache_write:
        # Gemini counts thinking in the total alone.
        usage.output = max(usage.output, token_count(counted, "total_tokens") - usage.input)
    return usage


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) else None
