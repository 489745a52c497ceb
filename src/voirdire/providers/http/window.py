"""Refusing a long prompt where the server would cut it without a word, as Ollama does."""

import re

from voirdire.calls.replies import Failure, Reply, Trouble, Usage
from voirdire.judging.engine import Request

OLLAMA_LEAST = 4096
_REPLY_TOKENS, _TEMPLATE_TOKENS = 256, 64
_PIECE = re.compile(r"[A-Za-z]{1,4}|[^A-Za-z ]")


def check_fits(request: Request, window: int) -> None:
    """Errs towards refusing: four letters count as a token, and so does any other character."""
    room = window - min(_REPLY_TOKENS, request.max_tokens or _REPLY_TOKENS) - _TEMPLATE_TOKENS
    text = "".join(request.parts) + request.feedback
    size = len(text.encode())
    if size > room and len(_PIECE.findall(text)) + (size - len(text)) // 3 > room:
        cure = "Give the server a larger one, and name it as `context_window`"
        detail = f"the prompt may be too long for a context of {window:,} tokens. {cure}"
        raise Failure(Trouble.SAMPLE, "too_long", detail)


def void_if_outgrown(reply: Reply, usage: Usage, window: int) -> None:
    """When a reply fills the context, Ollama drops the start of the prompt and writes on."""
    if usage.input + usage.output > window:
        reply.finish = "too_long"


def check_uncut(request: Request, tokens_read: int) -> None:
    """Errs towards accepting: a word is a token at least, and no context is as small as a reply."""
    if _REPLY_TOKENS <= tokens_read < 0.8 * sum(len(part.split()) for part in request.parts):
        detail = f"the server cut the prompt to {tokens_read:,} tokens. Raise OLLAMA_CONTEXT_LENGTH"
        raise Failure(Trouble.SAMPLE, "too_long", detail)
