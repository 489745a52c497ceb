"""Which model is behind a judge, so that the verdicts of two models are never mixed.

A reply may name another model than was asked for: llama-server names its file, and an alias its
dated version. So a judge is held to the model that first answered for it, in this run or an earlier one.
"""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from voirdire.calls.journal import Journal, Record
from voirdire.calls.model_names import related, same_model
from voirdire.calls.replies import Failure, Trouble

log = logging.getLogger(__name__)

OTHER_MODEL, DRIFT = "other_model", "drift"
_MODEL_NAME = re.compile(r"[\w./\\:@+-]{1,200}")


@dataclass
class ServedModel:
    """The model that answers for one judge."""

    name: str
    asked: str
    """The model that the config asks for."""
    answers_as: list[str]
    identity: str
    """A hash of the judge's identity, whatever its era."""
    journal: Journal
    record: Record = field(init=False)
    _heard: dict[str, None] = field(default_factory=dict, init=False)
    """The names in the replies that this run has met, oldest first."""

    def __post_init__(self) -> None:
        self.record = self.journal.record_of(self.identity)
        self._warn_of_another_name()

    def _warn_of_another_name(self) -> None:
        names, asked = self.record.names, self.asked
        if names and not self.answers_as and not related(names[0], asked):
            found = f"asked for {asked}, but {_shown(names[0])} answers, so the verdicts are that model's"
            log.warning(f"{self.name}: {found}. If that is right, name it in `answers_as`.")

    def hear(self, model: str | None) -> Failure | None:
        """Takes the name in a new reply. Gives the reason to stop, if this is the first sign of a change."""
        if not model or model in self._heard:
            return None
        before = self._accepted()
        self._heard[model] = None
        now = self._accepted()
        if model in now and set(before) <= set(now):
            return None
        self.record.doubted = True
        self._save()
        return Failure(Trouble.FATAL, OTHER_MODEL, self._complaint(model, before))

    def strangers(self, stored: Iterable[str], decide: bool) -> set[str]:
        """The names whose replies do not count, given those in the journal too.

        Until it is decided, the model that was asked for displaces one that only answered sooner.
        """
        accepted = self._accepted(stored := list(stored))
        self._heard |= dict.fromkeys(name for name in stored if name in accepted)
        if decide and not self.answers_as and accepted != self.record.names:
            known, self.record.names = self.record.names, accepted
            self._save()
            if not known:
                self._warn_of_another_name()
        return {*self._heard, *stored} - set(accepted)

    def _accepted(self, stored: Iterable[str] = ()) -> list[str]:
        asked, names = self.asked, dict.fromkeys([*self._heard, *stored])
        if listed := self.answers_as:
            return [name for name in names if any(same_model(name, own) for own in (asked, *listed))]
        accepted = list(self.record.names)
        for name in sorted(names, key=lambda name: not same_model(name, asked)):
            if name not in accepted and all(same_model(name, known) for known in accepted):
                accepted.append(name)
        return accepted

    def _complaint(self, model: str, before: list[str]) -> str:
        new = _shown(model)
        if self.answers_as:
            return f"a reply names {new}, which is not in `answers_as`. Mend the server, or add that name"
        old = _shown(next((name for name in before if not same_model(name, model)), before[0]))
        return (
            f"its replies named {old}, and now {new}. Only one model's replies count. Mend the server, "
            f"or {self._anew()}. If these are one model, set `answers_as: [{old}, {new}]`"
        )

    def _anew(self) -> str:
        return f"have everything judged anew with `voirdire doctor --accept {self.name}`"

    @property
    def drift(self) -> Failure | None:
        """Why the judge may give no further verdicts, if it has drifted."""
        if not self.record.drifted:
            return None
        cure = f"Bring the earlier model back and run `rescore`, or {self._anew()}"
        return Failure(Trouble.FATAL, DRIFT, f"it has drifted from its earlier verdicts. {cure}")

    def mark_drift(self, drifted: bool) -> None:
        self.record.drifted = drifted
        self._save()

    def accept_prompts(self, edition: int) -> None:
        self.record.prompts = edition
        self._save()

    def begin_anew(self) -> bool:
        """Accepts a change of model, if one was seen: no earlier reply of this judge is used again."""
        if changed := self.record.doubted or self.record.drifted:
            self.record = Record(self.record.era + 1, prompts=self.record.prompts)
            self._save()
        return changed

    def _save(self) -> None:
        self.journal.keep_record(self.identity, self.record)


def _shown(model: str) -> str:
    """A server can put anything there, and the reason for a stop goes to Prefect."""
    return model if _MODEL_NAME.fullmatch(model) else "a model with an odd name"
