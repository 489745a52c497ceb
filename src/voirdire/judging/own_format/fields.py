"""Reading one criterion's verdict from a reply in the user's own format."""

import re
from collections.abc import Iterator
from typing import Any

import jmespath

from voirdire.judging.protocol import Rated, Unrated
from voirdire.judging.reading import as_text, verdict_word
from voirdire.judging.reply_json import CONFLICT, OPENING, Material, Sought, final_part
from voirdire.rubric.scale import Scale
from voirdire.settings.verdicts import VerdictPlace
from voirdire.text.labels import folded, number, truth

_LANDMARKS = re.compile(rf"""{OPENING} | \[\s*\{{\s*["']""", re.I | re.X)
_ANY_JSON = Sought((), lambda value: isinstance(value, dict | list) and bool(value), _LANDMARKS)
_YES_OR_NO = ("yes", "no", "true", "false")
_NEIGHBOURS = 20
"""The characters before a bare word that show whether it is repeated from the sample."""


def keys_in(path: str | None) -> list[str]:
    """The keys that a JMESPath expression names."""
    return [node["value"] for node in _parts(path) if node["type"] == "field"]


def _parts(path: str | None) -> list[dict[str, Any]]:
    return list(_nodes(jmespath.compile(path).parsed)) if path else []


def _nodes(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict):
        yield node
        for child in node["children"]:
            yield from _nodes(child)


def _at(path: str | None, data: Any) -> Any:
    try:
        return jmespath.search(path, data) if path and data is not None else None
    except (jmespath.exceptions.JMESPathError, TypeError):  # the reply has a value of another type there
        return None


def _meaning(word: str) -> str | float:
    """The same for `Yes` and `true`, and for `1` and `1.0`."""
    return n if (n := number(word)) is not None else truth(word) or folded(word)


class VerdictReader:
    """The reader of one entry under `verdicts`."""

    def __init__(self, place: VerdictPlace) -> None:
        self.place = place
        self._levels = {_meaning(word): level for word, level in (place.values or {}).items()}
        self._sought = Sought(tuple(keys_in(place.field)), self._has_verdict, _LANDMARKS)
        self._plain = all(node["type"] in ("field", "subexpression") for node in _parts(place.field))
        self._where = f"the field {place.field}".replace('"', "") if place.field else "the pattern's match"

    def recognises(self, text: str, material: Material) -> bool:
        """Whether the reply is of the expected kind, even if its verdict is missing or invalid."""
        if self.place.pattern:
            return bool(_matches(self.place.pattern, final_part(text, material), material))
        return any(sought.find(text, material)[0] for sought in (_ANY_JSON, self._sought))

    def read(self, text: str, scale: Scale, material: Material) -> Rated | Unrated:
        """The quote is as the judge wrote it, and not yet looked up."""
        place, repair = self.place, None
        if place.pattern:
            final = final_part(text, material)
            written, reason, quote = _matches(place.pattern, final, material), as_text(final), None
        else:
            found, repair = self._sought.find(text, material)
            written, last = list(map(self._written, found)), found[-1] if found else None
            reason, quote = as_text(_at(place.reason, last)), as_text(_at(place.quote, last))
        values = {self._value(each, scale) for each in written}
        if not values:
            return Unrated("parse", f"{self._where} is missing, or not clearly the judge's own", text)
        if len(values) > 1 or CONFLICT in written:
            return Unrated("parse", "the reply holds verdicts that conflict", text)
        if (value := values.pop()) is None:
            allowed = ", ".join(place.values or (_YES_OR_NO if scale.binary else scale.by_value))
            return Unrated("parse", f"{self._where} is not one of {allowed}", text)
        return Rated(value, reason, quote, repaired=repair)

    def _has_verdict(self, data: Any) -> bool:
        return self._written(data) not in (None, [])

    def _written(self, data: Any) -> Any:
        return CONFLICT if self._meets_conflict(data) else _at(self.place.field, data)

    def _meets_conflict(self, data: Any) -> bool:
        """Whether a key on the way has two values. A filter or a comparison may read its keys anywhere."""
        keys = self._sought.keys
        if self._plain:
            for key in keys:
                data = data.get(key) if isinstance(data, dict) else CONFLICT if data is CONFLICT else None
            return data is CONFLICT
        unseen = [data]
        while unseen:
            if isinstance(value := unseen.pop(), dict):
                if any(value.get(key) is CONFLICT for key in keys):
                    return True
                unseen += value.values()
            elif isinstance(value, list):
                unseen += value
        return False

    def _value(self, written: Any, scale: Scale) -> str | None:
        if isinstance(written, list) and len(written) == 1:  # as a JMESPath filter gives it
            (written,) = written
        word = verdict_word(written)
        if word and self._levels:
            word = self._levels.get(_meaning(word))
        level = scale.find(word) if word else None
        return level.value if level else None


def _matches(pattern: str, text: str, material: Material) -> list[str]:
    """What the group caught each time. Nothing if a match may only be repeated from the sample."""
    caught = []
    for match in re.finditer(pattern, text):
        if not (word := (match[1] or "").strip()):
            continue
        bare = match[0].strip(" \n.,*") == word
        repeated = text[max(0, match.start() - _NEIGHBOURS) : match.end()] if bare else match[0]
        leads = match.start() == 0 and (bare or match.end() == len(text))
        if not leads and material.holds(repeated):
            return []
        caught.append(word)
    return caught
