"""What turns a plugin's `decide` or `complete` into a provider or an engine."""

import asyncio
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from voirdire.calls.replies import Failure, Reply, Trouble, Usage
from voirdire.errors import listed
from voirdire.judging.engine import Request
from voirdire.judging.prompt import Prompter
from voirdire.judging.protocol import Outcome, Question, Rated, Skipped, Unrated
from voirdire.judging.reply_schema import reply_schema
from voirdire.providers.base import ModelJudge, PythonJudge, own_settings
from voirdire.providers.http.failures import timed_out
from voirdire.providers.http.window import check_fits
from voirdire.providers.in_process import InProcess
from voirdire.providers.prompted import PromptedEngine, check_key
from voirdire.settings.judge import Judge
from voirdire.settings.providers import PROVIDERS


def _title(judge: Judge) -> str:
    plugin = PROVIDERS.find(judge.provider)
    return plugin.title if plugin else f"The provider {judge.provider!r}"


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _is_sound(record: Any) -> bool:
    """Whether a dataclass from a plugin holds values of its fields' types."""
    try:
        return bool(_adapter(record.__class__).validate_python(asdict(record)) == record)
    except (ValueError, TypeError):
        return False


class PluggedProvider(InProcess):
    """The provider of a PythonJudge. Whatever goes wrong in `decide` leaves that judgment unrated."""

    at_a_time = 200

    def __init__(self, judge: PythonJudge) -> None:
        self._judge, self._title = judge, _title(judge)

    async def decide(self, some: Sequence[Question]) -> list[Outcome]:
        return await asyncio.to_thread(list, map(self._decide, some))

    def _decide(self, question: Question) -> Outcome:
        try:
            outcome = self._judge.decide(question)
        except Exception as error:
            return Unrated("plugin", f"{self._title} raised {type(error).__name__}", repr(error))
        if not isinstance(outcome, Rated | Unrated | Skipped) or not _is_sound(outcome):
            detail = f"{self._title} must return a Rated, Unrated or Skipped, with values of the stated types"
            return Unrated("plugin", detail, repr(outcome))
        options = question.rule.options
        if isinstance(outcome, Rated):
            odds = outcome.odds or options
            if outcome.value not in options or set(odds) != set(options):
                detail = f"{self._title} must choose among {listed(options)}, and give odds for all or none"
                return Unrated("out_of_range", detail, repr(outcome))
        return outcome


@dataclass(frozen=True)
class Prompt:
    """What a ModelJudge is to send to its model."""

    system: str
    user: str
    schema: dict[str, Any] | None
    """The JSON schema of the reply. None with `one_token` or `verdicts`."""
    max_tokens: int | None
    """A budget holds only if the model keeps to it."""
    params: dict[str, Any]
    api_key: str | None


class PluggedEngine(PromptedEngine):
    """The engine of a ModelJudge that has a `complete`."""

    def __init__(self, judge: ModelJudge, prompter: Prompter, budgeted: bool) -> None:
        super().__init__(judge, prompter, budgeted)
        self._judge, self._title, self._params = judge, _title(judge), judge.sent_params()
        self.identity["settings"] = own_settings(judge, ModelJudge)
        self._key: str | None = None

    async def open(self) -> None:
        if variable := self._judge.key_variable:
            self._key = os.environ.get(variable, "").strip()
            check_key(self._key, variable)

    async def close(self) -> None:
        pass

    async def send(self, request: Request) -> tuple[Reply, Usage]:
        judge = self._judge
        if judge.context_window:
            check_fits(request, judge.context_window)
        system, user = request.parts[0], "".join(request.parts[1:]) + request.feedback
        shape = None if judge.one_token or request.as_written else reply_schema(request)
        prompt = Prompt(system, user, shape, request.max_tokens, dict(self._params), self._key)
        try:
            async with asyncio.timeout(judge.timeout):
                result: object = await judge.complete(prompt)
        except TimeoutError:
            raise timed_out(judge.timeout) from None
        except Failure as failure:
            failure.said = failure.said and self._without_key(failure.said)
            raise
        except Exception as error:
            detail = f"{self._title} raised {type(error).__name__}"
            raise Failure(Trouble.PASSING, "plugin", detail, said=self._without_key(repr(error))) from None
        match result:
            case (Reply() as reply, Usage() as usage) if _is_sound(reply):
                counted = usage if _is_sound(usage) else Usage()
                return reply, counted.or_guessed(request.characters(), reply)
        raise Failure(Trouble.FATAL, "plugin", f"{self._title} must return a Reply with text, and a Usage")

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text
