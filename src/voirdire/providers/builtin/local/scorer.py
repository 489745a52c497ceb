"""Putting a question to a small model, and reading the verdict from its logits."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from voirdire.calls.replies import Failure, Reply, Trouble, Usage
from voirdire.judging.engine import Request
from voirdire.judging.prompt import Prompter, tokens
from voirdire.judging.protocol import Question
from voirdire.providers.builtin.local import LocalJudge
from voirdire.providers.builtin.local.inputs import InputWriter, ModelInput, context_for, is_grounding
from voirdire.providers.builtin.local.models import Model
from voirdire.providers.builtin.local.thresholds import SHIPPED
from voirdire.text.evidence import halves

_LEAST_ROOM = 48
"""Tokens that a window must leave for the context."""
_SURE = 0.99

Ask = Callable[[str], list[ModelInput]]


@dataclass
class Plan:
    """For each window of the context, the inputs that yield one distribution over the verdicts."""

    windows: list[list[ModelInput]]
    grounding: bool


class Scorer:
    """A loaded model, and how its logits become verdicts."""

    def __init__(self, model: Model, judge: LocalJudge, prompter: Prompter) -> None:
        self.model, self._writer = model, InputWriter(prompter, model.entails)
        self.window = judge.context_window or model.window
        self._threshold = judge.threshold
        self._shipped = SHIPPED.get(judge.model, 0.5)

    def decide(self, requests: Sequence[Request]) -> list[tuple[Reply, Usage] | Failure]:
        plans = [self._plan(request) for request in requests]
        inputs = [r for plan in plans if plan for window in plan.windows for r in window]
        ids = [self.model.encode(one) for one in inputs]
        scores, sizes = iter(self.model.log_odds(inputs, ids)), map(len, ids)
        results: list[tuple[Reply, Usage] | Failure] = []
        for request, plan in zip(requests, plans, strict=True):
            if not plan:
                detail = f"the answer and criterion are too long for the model's {self.window:,} tokens"
                results.append(Failure(Trouble.SAMPLE, "too_long", detail))
                continue
            windows = [[next(scores) for _ in window] for window in plan.windows]
            used = sum(next(sizes) for window in plan.windows for _ in window)
            results.append((self._reply(request.question, plan, windows), Usage(used)))
        return results

    def _plan(self, request: Request) -> Plan | None:
        context, grounding = context_for(request), is_grounding(request)
        if context is None:
            return Plan([], grounding)
        ask = partial(self._writer.write, request)
        if self._size(ask("")) > self.window - (_LEAST_ROOM if context else 0):
            return None
        return Plan(self._windows(context, ask), grounding)

    def _size(self, inputs: list[ModelInput]) -> int:
        return max(len(self.model.encode(one)) for one in inputs)

    def _windows(self, context: str, ask: Ask) -> list[list[ModelInput]]:
        """The whole context, in as many overlapping pieces as it takes. Nothing is cut."""
        if len(context) < 20 * self.window:
            inputs = ask(context)
            if len(context) < 8 or self._size(inputs) <= self.window:
                return [inputs]
        return [window for half in halves(context) for window in self._windows(half, ask)]

    def _reply(self, question: Question, plan: Plan, windows: list[list[list[float]]]) -> Reply:
        """The window in which the answer fares best decides: support is needed in only one."""
        rule, words = question.rule, tokens(question.rule)
        passing = [rule.scale.by_value[value].passes for value in words.values()]
        threshold = self._threshold or (self._shipped if plan.grounding else 0.5)
        lift = math.log((1 - threshold) / threshold)
        best = [_SURE if passes else 1 - _SURE for passes in passing]
        for number, window in enumerate(windows):
            logits = window[0] if len(window) == 1 else [entailed - other for entailed, other in window]
            if plan.grounding and not passing[0]:
                logits = logits[::-1]
            logits = [logit + lift * passes for logit, passes in zip(logits, passing, strict=True)]
            weights = [math.exp(logit - max(logits)) for logit in logits]
            odds = [weight / sum(weights) for weight in weights]
            if number == 0 or _mass(odds, passing) > _mass(best, passing):
                best = odds
        by_word = dict(zip(words, best, strict=True))
        return Reply(max(by_word, key=by_word.__getitem__), odds=by_word)


def _mass(odds: list[float], passing: list[bool]) -> float:
    return sum(p for p, passes in zip(odds, passing, strict=True) if passes)
