"""What an HTTP error means for the judgment and for the judge."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import orjson

from voirdire.calls.refusals import category_in, refusal_text
from voirdire.calls.replies import REPLY_BYTES, TOO_LARGE, Failure, Reply, Trouble
from voirdire.limits import MB

LONGEST_WAIT = 120.0
_BILLING = re.compile(
    r"insufficient_quota|credit_balance|credit balance|billing_(not_active|error|hard_limit)"
    r"|spend_limit_(exceeded|reached)|reached your (specified )?(workspace )?api usage limits|budget_exceeded"
)
_TOO_LONG = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum context length|prompt is too long"
    r"|exceeds? (the )?(available )?context|model takes at most|maximum model length|request too large"
    r"|longer than the (model.{1,6}s )?context length|input token count.{0,40} exceeds|input is too long"
)
_NO_MODEL = re.compile(r"model_not_found|(invalid|unknown) model|model.{0,80}(does not exist|not found)")
_BAD_KEY = re.compile(r"invalid_api_key|authentication_error|api key not valid")
_FILTERED = re.compile(r"content_filter|content_policy|invalid_prompt")
_MODERATED = re.compile(r"requires moderation|flagged_input")
_PARAMETER = re.compile(
    r"\b(temperature|top_[pk]|max_(completion_)?tokens|(top_)?logprobs|seed|reasoning_effort|thinking"
    r"|response_format|json_schema|output_config|prompt_cache_key)\b"
)
_NAMED_PARAMETER = re.compile(rf'"param":\s*"{_PARAMETER.pattern}')
_UNSUPPORTED = re.compile(r"unsupported_(parameter|value)|unknown_parameter|unrecognized request")


def classify(
    status: int, headers: Mapping[str, str], body: bytes, key_env: str | None, proven: bool = False
) -> Failure:
    """The server's own words go into `said` alone, since they can repeat the prompt.

    A `proven` judge has answered with the same key and parameters, so these are not at fault.
    """
    said = body[:2000].decode(errors="replace")
    meant = _inner_status(body) if status == 200 else status
    failure = _meaning(meant, said.lower(), key_env)
    if proven and (failure.cause == "parameter" or (meant == 403 and failure.cause == "key")):
        failure = _rejected(meant)
    if status == 200 and failure.cause == "server":
        failure.detail = "HTTP 200, but with an error or something else in place of a model's reply"
    wait = _retry_after(headers)
    if wait > LONGEST_WAIT and failure.trouble in (Trouble.THROTTLED, Trouble.PASSING):
        cure = f"the server asks to be left alone for {wait:,.0f} s. Run again after that"
        failure, wait = Failure(Trouble.FATAL, "rate_limit", f"HTTP {meant}: {cure}"), 0
    failure.said = said
    failure.retry_after = min(wait, LONGEST_WAIT) or (1.0 if failure.trouble is Trouble.THROTTLED else 0)
    return failure


def _meaning(status: int, text: str, key_env: str | None) -> Failure:
    def fatal(cause: str, cure: str) -> Failure:
        return Failure(Trouble.FATAL, cause, f"HTTP {status}: {cure}")

    if status == 402 or (status < 500 and _BILLING.search(text)):
        return fatal("billing", "the account is out of credit or quota. Top it up or raise its limit")
    if status == 403 and _MODERATED.search(text):
        return _filtered(text)
    if status in (401, 403) or (status == 400 and _BAD_KEY.search(text)):
        cure = f"Check the API key in {key_env}" if key_env else "Name an API key with api_key_env"
        return fatal("key", f"access was refused. {cure}")
    if status == 413 or _TOO_LONG.search(text):
        return Failure(Trouble.SAMPLE, "too_long", "the prompt is too long for the judge's context")
    if status in (404, 405) or (status < 500 and _NO_MODEL.search(text)):
        return fatal("model", "the model or path was not found. Check `model` and `base_url`")
    if 300 <= status < 400:
        return fatal("redirect", "redirects are never followed. Put the final address in `base_url`")
    if status == 429:
        return Failure(Trouble.THROTTLED, "rate_limit", "HTTP 429: too many requests")
    if status >= 500 or status in (408, 409):
        return Failure(Trouble.PASSING, "server", f"HTTP {status}: the server failed")
    if _FILTERED.search(text):
        return _filtered(text)
    if named := _NAMED_PARAMETER.search(text) or _PARAMETER.search(text):
        return fatal("parameter", f"the server rejects {named[1]}. {_cure(named[1], status)}")
    if _UNSUPPORTED.search(text):
        return fatal("parameter", "the server rejects a parameter. Check `params`")
    return _rejected(status)


def _cure(parameter: str, status: int) -> str:
    if "logprobs" in parameter:
        return "Set `probability: false`"
    if parameter == "prompt_cache_key" or (parameter, status) == ("max_completion_tokens", 422):
        return "For a service that is not OpenAI's, use the provider openai-compatible"
    if parameter in ("response_format", "json_schema", "output_config"):
        return "Use a model with structured output, or set `one_token: true`"
    return f"Change it under `params`, or leave it out with `params: {{{parameter}: null}}`"


def timed_out(seconds: float) -> Failure:
    detail = f"no reply within {seconds:g} s. If the judge is that slow, raise `timeout`"
    return Failure(Trouble.TIMEOUT, "timeout", detail)


def too_large() -> Failure:
    detail = f"the reply is over the limit of {REPLY_BYTES // MB} MB. Is that a judge's address?"
    return Failure(Trouble.REJECTED, TOO_LARGE, detail)


def reply_in_error(body: bytes) -> Reply | None:
    """Groq reports a reply that is cut off, or is not the JSON that was asked for, as an error."""
    with suppress(orjson.JSONDecodeError, LookupError, TypeError, AttributeError):
        error = orjson.loads(body)["error"]
        if error["code"] == "json_validate_failed":
            written = (error.get("failed_generation") or "").strip()
            if not written or written.startswith("max completion tokens reached"):
                return Reply(None, "length")
            return Reply(written, error["code"])
    return None


def _filtered(text: str) -> Failure:
    detail = refusal_text(category_in(text), "a content filter refused the prompt")
    return Failure(Trouble.SAMPLE, "refusal", detail or "")


def _rejected(status: int) -> Failure:
    return Failure(Trouble.REJECTED, "rejected", f"HTTP {status}: the request was rejected")


def _inner_status(body: bytes) -> int:
    """Gateways put their upstream's error into a reply with status 200."""
    code: Any = None
    with suppress(orjson.JSONDecodeError, LookupError, TypeError):
        code = orjson.loads(body)["error"]["code"]
    if isinstance(code, int) and 400 <= code < 600:
        return code
    text = body[:2000].decode(errors="replace").lower()
    return 400 if code and (_BILLING.search(text) or _BAD_KEY.search(text)) else 502


def _retry_after(headers: Mapping[str, str]) -> float:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) * unit)
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return 0.0
