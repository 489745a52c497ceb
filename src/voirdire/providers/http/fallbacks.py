"""What is sent in place of something that a server refuses."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from voirdire.calls.replies import Failure

log = logging.getLogger(__name__)

Body = dict[str, Any]
NAMES_FORMAT = (
    r"response[_ ]?(format|schema|mime)|json[_ ](schema|object|mode)|structured[_ ]output|output_config"
)


@dataclass(frozen=True, eq=False)
class Fallback:
    """One change to a request's body."""

    wording: str
    """A pattern for the server's complaint, in lower case."""
    applies: Callable[[Body], bool]
    change: Callable[[Body], Body]
    warning: str | None = None
    """For a change that can bear on verdicts."""


def without(body: Body, *names: str) -> Body:
    return {name: value for name, value in body.items() if name not in names}


def dropping(*names: str, warning: str | None = None) -> Fallback:
    """Leaves the fields out, if the server complains of the first."""
    return Fallback(names[0], lambda body: names[0] in body, lambda body: without(body, *names), warning)


def replacing(name: str, old: Any, new: Any, wording: str, warning: str | None = None) -> Fallback:
    return Fallback(wording, lambda body: body.get(name) == old, lambda body: body | {name: new}, warning)


class Fallbacks:
    """A judge's fallbacks, in the order in which they follow each other.

    Each call tries them for itself, so that calls which are refused together take one step, not one
    each. A step holds for the run once it has brought a reply, unless the server has also answered
    without it: then the fault lay with that one request.
    """

    def __init__(self, model: str, steps: Sequence[Fallback]) -> None:
        self._model, self._steps = model, steps
        self.kept: list[Fallback] = []
        self._needless: set[Fallback] | None = None

    def applied(self, body: Body) -> Body:
        for step in self.kept:
            body = step.change(body) if step.applies(body) else body
        return body

    def after(self, body: Body, failure: Failure) -> Fallback | None:
        """The step that answers the server's complaint about this body."""
        said = (failure.said or "").lower() if failure.cause in ("parameter", "rejected") else ""
        return next((s for s in self._steps if s.applies(body) and re.search(s.wording, said)), None)

    def worked(self, body: Body, taken: Sequence[Fallback]) -> None:
        if self._needless is None:
            self._needless = {step for step in self._steps if step.applies(body)}
        new = [step for step in taken if step not in self._needless and step not in self.kept]
        if new:
            self.kept = [step for step in self._steps if step in self.kept or step in new]
        for warning in dict.fromkeys(step.warning for step in new if step.warning):
            log.warning(f"{self._model}: {warning}.")
