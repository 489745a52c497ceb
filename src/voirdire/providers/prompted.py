"""What the engines that send a written prompt to a model have in common."""

from typing import Any

from voirdire.calls.replies import Failure, Trouble
from voirdire.judging.engine import Request
from voirdire.judging.prompt import Prompter
from voirdire.judging.protocol import Question, Skipped
from voirdire.providers.base import ModelJudge


def check_key(key: str | None, variable: str) -> None:
    if not key:
        raise Failure(Trouble.FATAL, "key", f"there is no API key. Set {variable}")
    if not (key.isascii() and key.isprintable()):
        raise Failure(Trouble.FATAL, "key", f"the API key in {variable} holds odd characters")


class PromptedEngine:
    """An Engine, but for `open`, `send` and `close`."""

    paced, at_once, separate_slots = True, 0, 0

    def __init__(self, judge: ModelJudge, prompter: Prompter, budgeted: bool) -> None:
        self.prompter = prompter
        self._chooses_quote = judge.chooses_quote_at_once
        self.max_tokens = judge.token_limit(budgeted)
        self.identity: dict[str, Any] = {
            "provider": judge.provider,
            "model": judge.model,
            "params": judge.sent_params(),
        }

    def request(self, question: Question) -> Request | Skipped:
        if self.prompter.own_format:
            return self.prompter.own_format.request(question)
        shape = "token" if self.prompter.one_token else "|".join(question.rule.options)
        return Request(question, self.prompter.parts(question), shape, chooses_quote=self._chooses_quote)

    def prompt(self, request: Request) -> str:
        return f"{request.parts[0]}\n\n{''.join(request.parts[1:])}"
