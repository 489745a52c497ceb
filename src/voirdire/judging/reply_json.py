"""The JSON in a reply that is clearly the judge's own: no draft, and nothing repeated from the sample."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from voirdire.text.thinking import with_think_tags

CONFLICT = object()
"""The value of a key that an object holds twice, with different values."""
OPENING = r"""</?think(?:ing)?> | \{\s*["']"""

_START_OF_THINKING = re.compile(r"<think(?:ing)?>", re.I)
_END_OF_THINKING = re.compile(r"</think(?:ing)?>", re.I)
_LEAD_IN = re.compile(r"(?:\A|[\n:>}\[]|```\w*)[ \t*`]*\Z")
_MOST_LANDMARKS = 500
_LONGEST_TO_REPAIR = 20_000

_MARKS = "\"'“”"
_LITERAL = rf"(?:[{_MARKS}][^{_MARKS}\n]*[{_MARKS}]|[\w.+-]+)"
_NEXT = rf"\s*+,?\s*+(?:[}}\]]|//|(?:[{_MARKS}][\w -]+[{_MARKS}]|\b\w+)\s*:)"
_ONE_VALUE = re.compile(rf"[{{\[]|{_LITERAL}(?={_NEXT})")
_LAST_VALUE = re.compile(rf"(?:[{_MARKS}\]}}]|:\s*+[\w.+-]+)\s*+,?\s*+\}}\Z")
_DOUBLE_QUOTE = re.compile(r'\\.|(")', re.S)
_STRING = re.compile(r'\\.|"(?:\\.|[^"\\])*+"', re.S)
_GOES_ON = re.compile(rf"[\s\]]*+,\s*+(?:[{_MARKS}]|\Z)")


def _without_rivals(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        found[key] = CONFLICT if key in found and repr(found[key]) != repr(value) else value
    return found


_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_without_rivals)


def _value_at(text: str, start: int) -> tuple[Any, int] | None:
    try:
        return _DECODER.raw_decode(text, start)
    except (ValueError, RecursionError):
        return None


def whole_json(text: str) -> Any:
    """The value, if the text is JSON and nothing else."""
    decoded = _value_at(text := text.strip(), 0)
    return decoded[0] if decoded and decoded[1] == len(text) else None


def _squeezed(text: str) -> str:
    return "".join(text.split())


class Material:
    """The texts that a judge was shown, in which a verdict may have been planted."""

    def __init__(self, texts: Iterable[object]) -> None:
        self._texts = texts

    @cached_property
    def _text(self) -> str:
        return "\0".join(_squeezed(with_think_tags(str(text))) for text in self._texts if text)

    @cached_property
    def ends_thinking(self) -> bool:
        """If so, the judge may be quoting that tag, and its thinking has no sure end."""
        return bool(_END_OF_THINKING.search(self._text))

    def holds(self, text: str) -> bool:
        return _squeezed(text) in self._text

    def holds_in_any_marks(self, text: str) -> bool:
        bare = str.maketrans("", "", _MARKS + "\\")
        return _squeezed(text).translate(bare).casefold() in self._text.translate(bare).casefold()


def final_part(text: str, material: Material) -> str:
    """What follows the thinking. Empty where that has no sure end."""
    *thinking, final = _END_OF_THINKING.split(with_think_tags(text))
    return "" if (thinking and material.ends_thinking) or _START_OF_THINKING.search(final) else final.strip()


@dataclass(frozen=True)
class Sought:
    """The JSON that a reply should hold."""

    keys: tuple[str, ...]
    """Those that lead to verdicts. Without any, nothing is repaired."""
    has_verdict: Callable[[Any], bool]
    landmarks: re.Pattern[str]
    """`OPENING`, and whatever else may start such JSON or state a verdict outside it."""

    def find(self, text: str, material: Material) -> tuple[list[Any], str | None]:
        """The values that have a verdict, and the repair if one was needed."""
        if self.has_verdict(whole := whole_json(text)):
            return [whole], None
        if found := self._sound(with_think_tags(text), material):
            return found, None
        final = final_part(text, material) if self.keys else ""
        for mend, repair in (self._unwrapped, "wrapped in other JSON"), (self._repaired, "broken JSON"):
            if len(final) <= _LONGEST_TO_REPAIR and self.has_verdict(value := mend(final, material)):
                return [value], repair
        return [], None

    def _sound(self, text: str, material: Material) -> list[Any]:
        """Those in the reply's final part, or none if anything there casts doubt on them."""
        found: list[Any] = []
        doubt = thinking = False
        at = 0
        for _ in range(_MOST_LANDMARKS):
            if not (mark := self.landmarks.search(text, at)):
                return [] if doubt or thinking else found
            at = mark.end()
            if mark[0].startswith("</"):
                if thinking or not material.ends_thinking:
                    found, doubt, thinking = [], False, False
            elif mark[0].startswith("<"):
                thinking = True
            elif mark[0][0] in "{[" and (decoded := _value_at(text, mark.start())):
                value, at = decoded
                if self.has_verdict(value):
                    doubt = doubt or _is_citation(text, mark.start(), at, material)
                    found.append(value)
            else:  # broken JSON, or a verdict in prose
                doubt = True
        return []

    def _unwrapped(self, text: str, material: Material) -> Any:
        """What stands alone under one key, in a list or in a string."""
        value = whole_json(re.sub(r"\A```\w*|```\Z", "", text))
        if isinstance(value, dict) and len(value) == 1 and "quote" not in value:
            (value,) = value.values()
        if isinstance(value, list) and len(value) == 1 and not self.has_verdict(value):
            (value,) = value
        value = whole_json(value) if isinstance(value, str) else value
        inner = json.dumps(value, ensure_ascii=False, default=repr)
        return value if self._stated(inner, material) else None

    def _repaired(self, text: str, material: Material) -> Any:
        """A whole object with faults of syntax, none of them in a verdict.

        The library makes something of any text, so it gets only what is complete, and must lose no verdict.
        """
        start, end = text.find("{"), text.rfind("}") + 1
        broken = text[start:end]
        if not 0 <= start < end or _value_at(text, start) or _is_citation(text, start, end, material):
            return None
        stated = self._stated(broken, material)
        if not stated or self.landmarks.search(f"{text[:start]}\n{text[end:]}"):
            return None
        if _is_open(broken) or _GOES_ON.match(text, end):  # the last brace closes an inner object
            return None
        ends_with_verdict = not broken[stated[-1] :].strip(" \t\r\n,}")
        strings_end = _LAST_VALUE.search(broken) and _quotes_pair_up(broken)
        if not (ends_with_verdict or strings_end):
            return None
        import json_repair

        try:
            value = json_repair.loads(broken, skip_json_loads=True)
            kept = self._key.findall(json.dumps(value, ensure_ascii=False))
        except (ValueError, RecursionError):
            return None
        return value if len(kept) == len(stated) else None

    @cached_property
    def _key(self) -> re.Pattern[str]:
        names = "|".join(map(re.escape, self.keys))
        return re.compile(rf"(?<!\w)(?:{names})[{_MARKS}]?\s*+:\s*+", re.I)

    def _stated(self, text: str, material: Material) -> list[int]:
        """Where each key's value ends. Empty if one is not a single value, or is also in the sample."""
        ends = []
        for key in self._key.finditer(text):
            value = _ONE_VALUE.match(text, key.end())
            if not value or material.holds_in_any_marks(key[0] + value[0]):
                return []
            ends.append(value.end())
        return ends


def _quotes_pair_up(text: str) -> bool:
    return _DOUBLE_QUOTE.findall(text).count('"') % 2 == 0


def _is_open(text: str) -> bool:
    """Whether a brace is never closed. Those in strings do not count, if the strings can be told."""
    syntax = _STRING.sub("", text) if _quotes_pair_up(text) else text
    return syntax.count("{") > syntax.count("}")


def _is_citation(text: str, start: int, end: int, material: Material) -> bool:
    """Whether the judge may only be repeating an object: from the sample, or in mid-sentence."""
    if material.holds(text[start:end]):
        before = text[:start] if material.ends_thinking else _END_OF_THINKING.split(text[:start])[-1]
        return not re.fullmatch(r"(```\w*)?", before.strip()) or bool(text[end:].strip("` \n"))
    return not _LEAD_IN.search(text[max(0, start - 80) : start]) and bool(text[end:].strip("`. \n"))
