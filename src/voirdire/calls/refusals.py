"""Noticing a judge that refuses nearly everything, since each refusal may be paid for."""

import re
from collections import Counter
from dataclasses import dataclass, field

from voirdire.calls.journal import Entry
from voirdire.calls.replies import Failure, Reply, Trouble

_SAMPLES, _SHARE = 20, 0.9
_NAME = r"[a-z_][a-z_/ -]{0,39}"
_CATEGORY = re.compile(rf"category ({_NAME})(?::|\Z)")
_AZURES = re.compile(rf'"({_NAME})":\s*(?:\[\s*)?\{{[^{{}}]*"filtered":\s*true')
_OPENROUTERS = re.compile(rf'"reasons":\s*\[\s*"({_NAME})"')


def category_in(report: str) -> str | None:
    """The first category that a content filter's JSON blames. The JSON may be cut short."""
    found = _AZURES.search(report) or _OPENROUTERS.search(report)
    return found[1] if found else None


def refusal_text(category: str | None, explanation: str | None = None) -> str | None:
    """A reply's `refusal`, from the reason that a vendor gives."""
    return ": ".join(filter(None, (category and f"category {category}", explanation))) or None


@dataclass
class Refusals:
    """One judge's refusals in this run."""

    replies: int = 0
    categories: Counter[str] = field(default_factory=Counter)
    """How often each was named. The empty one counts the refusals that name none."""
    samples: set[str] = field(default_factory=set)

    def hear(self, entry: Entry, sample: str) -> Failure | None:
        """Takes what a request's first try brought. Gives the reason to stop, if there is one."""
        if isinstance(entry, Reply):
            refused, words = bool(entry.refusal) or entry.finish == "refusal", entry.refusal
        else:
            refused, words = entry.cause == "refusal", entry.detail
        self.replies += refused or isinstance(entry, Reply)
        if not refused:
            return None
        self.categories[found[1] if (found := _CATEGORY.match(words or "")) else ""] += 1
        self.samples.add(sample)
        count = self.categories.total()
        if len(self.samples) < _SAMPLES or count < _SHARE * self.replies:
            return None
        category = self.categories.most_common(1)[0][0]
        why = f"it refused {count:,} of {self.replies:,} calls"
        why += f", most often under the category {category}" if category else ""
        cure = "Its words are in the judgments' `raw`. Reword the prompt or use another model"
        return Failure(Trouble.FATAL, "gave_up", f"{why}. {cure}")
