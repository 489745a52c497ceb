"""The check of an answer's language."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import field_validator

from voirdire.checks.base import Check, CheckResult, NotApplicable
from voirdire.text.words import words

_CODE = re.compile(r"```.*?```|~~~.*?~~~|`[^`\n]+`|https?://\S+", re.DOTALL)
_COMMON = frozenset(["de", "en", "fr", "es", "it", "pt", "nl", "pl", "tr", "ru", "zh", "ja", "ar"])
# In log odds. Without a head start for the common ones, short German passes for Luxembourgish and the like.
_HEAD_START, _TO_PASS, _TO_FAIL = 8.0, 2.0, 5.0


def prose_of(answer: str) -> str:
    """The answer without its code and URLs."""
    return _CODE.sub(" ", answer)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)


class Language(Check):
    name = "language"
    language: str

    @field_validator("language")
    @classmethod
    def _known(cls, language: str) -> str:
        if language.lower() not in _identifier().labels:
            raise ValueError("must be a two-letter code, such as de or en")
        return language.lower()

    def decide(self, answer: str, sample: Mapping[str, Any]) -> CheckResult:
        prose = prose_of(answer)
        if not any(word.isalpha() for word in words(prose)):
            return False, "no words"
        scores = dict(_identifier().rank(prose))
        own = scores.pop(self.language)
        head_start = _HEAD_START if self.language in _COMMON else 0
        # Longer codes are mostly dialects of the others, and Nynorsk is Norwegian.
        rivals = {
            code: score - (0 if code in _COMMON else head_start)
            for code, score in scores.items()
            if len(code) == 2 and (code, self.language) != ("nn", "no")
        }
        rival = max(rivals, key=lambda code: rivals[code])
        lead = own - rivals[rival]
        if -_TO_FAIL < lead < _TO_PASS:
            raise NotApplicable(f"the answer is too short to tell {self.language} from {rival}")
        return lead > 0, f"the language is {self.language if lead > 0 else rival}"
