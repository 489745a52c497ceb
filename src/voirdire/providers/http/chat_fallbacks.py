"""The fallbacks of chat completions."""

from voirdire.providers.http.fallbacks import NAMES_FORMAT, Body, Fallback, dropping, replacing, without
from voirdire.providers.http.judge import HttpJudge

_JSON_MODE = {"type": "json_object"}
_STILL_THINKS = "the server refuses to turn thinking off, so it gets the lowest effort that it takes, if any"


def _unmarked(body: Body) -> Body:
    *before, last = body["messages"]
    last = last | {"content": "".join(part["text"] for part in last["content"])}
    return without(body, "prompt_cache_options") | {"messages": [*before, last]}


_LOOSER_FORMATS = [
    Fallback(
        NAMES_FORMAT,
        lambda body: body.get("response_format", _JSON_MODE) != _JSON_MODE,
        lambda body: body | {"response_format": _JSON_MODE},
        "the server refuses a schema, so replies are not held to one",
    ),
    Fallback(
        NAMES_FORMAT,
        lambda body: body.get("response_format") == _JSON_MODE,
        lambda body: without(body, "response_format"),
        "the server refuses JSON mode too, so it is asked for plain text",
    ),
]
_OTHER_LIMIT = Fallback(
    "max_completion_tokens",
    lambda body: "max_tokens" in body,
    lambda body: without(body, "max_tokens") | {"max_completion_tokens": body["max_tokens"]},
)
_CACHE_MARKS = Fallback(
    "prompt_cache_(options|breakpoint)", lambda body: "prompt_cache_options" in body, _unmarked
)
_NAMES_EFFORT = "reasoning.?effort|thinking"
_LEAST_EFFORT = [
    replacing("reasoning_effort", "none", "minimal", _NAMES_EFFORT, _STILL_THINKS),
    replacing("reasoning_effort", "minimal", "low", _NAMES_EFFORT),
    Fallback(
        _NAMES_EFFORT,
        lambda body: body.get("reasoning_effort") == "low",
        lambda body: without(body, "reasoning_effort"),
    ),
]


def chat_fallbacks(judge: HttpJudge) -> list[Fallback]:
    """What the config asks for in the server's own words is never changed."""
    steps = [*(() if "response_format" in judge.params else _LOOSER_FORMATS), _OTHER_LIMIT]
    if judge.marks_cache:
        steps.append(_CACHE_MARKS)
    if judge.probability is None:
        steps.append(dropping("logprobs", "top_logprobs"))
    if judge.wants_thinking() is False:
        if "reasoning_effort" not in judge.params:
            steps += _LEAST_EFFORT
        if "chat_template_kwargs" not in judge.params and "thinking" not in judge.params:
            steps.append(dropping("chat_template_kwargs"))
    return steps
