"""The parser that turns a raw reply into an outcome. It is pure, and it never guesses."""

import json
import re
from typing import Any

import orjson

from voirdire.calls.replies import Reply
from voirdire.files.columns import TEXTS
from voirdire.judging.prompt import tokens
from voirdire.judging.protocol import Question, Rated, Unrated
from voirdire.rubric.rule import Rule
from voirdire.text.labels import TRUTHS, folded
from voirdire.text.quotes import find_quote
from voirdire.text.thinking import split_thinking

Fields = list[tuple[str, Any]]

_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=tuple)
_LANDMARK = re.compile(
    r"""</?think(?:ing)?> | \{\s*["'] | \bverdict["'*]*\s*[:=](?![\s*]*[`{])
    | \bverdict\s(?:is|should\sbe)\W{1,4}(?:true|false|yes|no)\b""",
    re.I | re.X,
)
_END_OF_THINKING = re.compile(r"</think(?:ing)?>", re.I)
_LEAD_IN = re.compile(r"(?:\A|[\n:>}\[]|```\w*)[ \t*`]*\Z")
_MOST_LANDMARKS = 500
_ASKED_FOR = ("yes", "no", "ja", "nein")
_REASONS = ("explanation", "reasoning", "reason")


def read_reply(reply: Reply, question: Question, one_token: bool = False) -> Rated | Unrated:
    raw = reply.content if reply.content and not reply.content.isspace() else None
    if reply.refusal or reply.finish == "refusal":
        return Unrated("refusal", "the judge declined", reply.refusal or raw)
    if reply.finish == "too_long":
        return Unrated("too_long", "the prompt leaves no room for a reply", raw)
    if one_token and raw and reply.finish in ("stop", "length"):
        value = _token_value(split_thinking(raw)[1], question.rule, cut=reply.finish == "length")
        if value:
            return Rated(value, odds=_odds(reply, question.rule, value, one_token))
    if reply.finish == "length":
        return Unrated("truncated", "the reply was cut off at the token limit", raw)
    if reply.finish != "stop":
        return Unrated("parse", f"no verdict, and the reply ended with {reply.finish!r}", raw)
    found, repair = _objects(raw, question) if raw else (_whole(reply.thinking), "in the reasoning field")
    verdicts = [(_value(v, question.rule), v, o) for o in found for k, v in o if k == "verdict"]
    if not verdicts:
        return Unrated("parse", "the reply holds no verdict that is clearly its own", raw)
    value, written, fields = verdicts[-1]
    if len({value for value, _, _ in verdicts}) > 1:
        return Unrated("parse", "the reply holds verdicts that conflict", raw)
    if value is None:
        return Unrated("parse", f"the verdict is not one of {', '.join(question.rule.options)}", raw)
    if question.rule.scale.binary and isinstance(written, str) and folded(written) not in _ASKED_FOR:
        repair = repair or "a boolean written as text"
    texts = {name: text for name, text in fields if isinstance(text, str)}
    rated = Rated(value, next(filter(None, map(texts.get, _REASONS)), None), repaired=repair)
    rated.odds = None if one_token else _odds(reply, question.rule, value, one_token)
    return _with_quote(rated, texts.get("quote", ""), question, raw, owed=not one_token)


def _with_quote(rated: Rated, quote: str, question: Question, raw: str | None, owed: bool) -> Rated | Unrated:
    rule = question.rule
    text = question.quotable
    if quote and (span := find_quote(quote, text)):
        rated.quote, rated.span = text[span[0] : span[1]], span
    # An empty answer can fail with nothing to quote, but not pass.
    elif owed and rule.needs_quote(rated.value) and (text.strip() or rule.scale.by_value[rated.value].passes):
        detail = f"the quote is not in the {rule.quote_from}" if quote else "no quote was given"
        return Unrated("quote", detail, raw, quote, missed=rated.value)
    return rated


def _whole(text: str | None) -> list[Fields]:
    """The object, if the text is one object and nothing else."""
    text = (text or "").strip()
    if text.count("erdict") == 1 and "\\u" not in text:  # so no key can hide a second verdict
        try:
            if isinstance(value := orjson.loads(text), dict) and "verdict" in value:
                return [list(value.items())]
        except orjson.JSONDecodeError:
            pass
    decoded = _object_at(text, 0)
    return [decoded[0]] if decoded and decoded[1] == len(text) else []


def _object_at(text: str, start: int) -> tuple[Fields, int] | None:
    try:
        pairs, end = _DECODER.raw_decode(text, start)
    except (ValueError, RecursionError):
        return None
    if not isinstance(pairs, tuple):
        return None
    return [(key.strip().lower(), _encodable(value)) for key, value in pairs], end


def _encodable(value: Any) -> Any:
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def _objects(text: str, question: Question) -> tuple[list[Fields], str | None]:
    """The objects in the reply's final part, or none if anything there casts doubt on them."""
    if whole := _whole(text):
        return whole, None
    found: list[Fields] = []
    doubt = thinking = False
    at = 0
    texts = question.sample.transcript, *(question.sample[name] or "" for name in TEXTS)
    material = "\0".join("".join(each.split()) for each in texts)
    # Where the sample holds such a tag, the judge may be quoting it, and its thinking has no sure end.
    planted = bool(_END_OF_THINKING.search(material))
    for _ in range(_MOST_LANDMARKS):
        if not (mark := _LANDMARK.search(text, at)):
            return ([] if doubt or thinking else found), None
        at = mark.end()
        if mark[0].startswith("</"):
            if thinking or not planted:
                found, doubt, thinking = [], False, False
        elif mark[0].startswith("<"):
            thinking = True
        elif mark[0].startswith("{") and (decoded := _object_at(text, mark.start())):
            fields, at = decoded
            if any(key == "verdict" for key, _ in fields):
                doubt = doubt or _is_citation(text, mark.start(), at, material, planted)
                found.append(fields)
        else:  # a broken object, or a verdict in prose
            doubt = True
    return [], None


def _is_citation(text: str, start: int, end: int, material: str, planted: bool) -> bool:
    """Whether the judge may only be repeating an object: from the sample, or in mid-sentence."""
    if "".join(text[start:end].split()) in material:
        before = text[:start] if planted else _END_OF_THINKING.split(text[:start])[-1]
        return not re.fullmatch(r"(```\w*)?", before.strip()) or bool(text[end:].strip("` \n"))
    return not _LEAD_IN.search(text[max(0, start - 80) : start]) and bool(text[end:].strip("`. \n"))


def _value(written: Any, rule: Rule) -> str | None:
    if isinstance(written, bool):
        written = "true" if written else "false"
    elif isinstance(written, int | float) and abs(written) < 1e15:
        written = repr(written)
    level = rule.scale.find(written) if isinstance(written, str) else None
    return level.value if level and level.value in rule.options else None


def _token_value(text: str, rule: Rule, cut: bool) -> str | None:
    """If the text was `cut`, a "1" may be the start of "10"."""
    word = folded(text.strip().strip("\"'*`"))
    words = {folded(token) for token in tokens(rule)}
    rivals = words if word in words else words | {folded(value) for value in rule.options}
    if cut and any(rival != word and rival.startswith(word) for rival in rivals):
        return None
    named = (value for token, value in tokens(rule).items() if folded(token) == word)
    return next(named, None) or _value(word, rule)


def _odds(reply: Reply, rule: Rule, verdict: str, one_token: bool) -> dict[str, float] | None:
    """The tokens' probabilities, summed for each verdict. A token that two could start is void."""
    if not reply.odds:
        return None
    mass = dict.fromkeys(rule.options, 0.0)
    words = TRUTHS if rule.scale.binary else {value: value for value in mass}
    for token, probability in reply.odds.items():
        start = token.strip(' \n":,}').lower()
        begun = {value for word, value in words.items() if start and word.lower().startswith(start)}
        if one_token:
            begun = {value} if (value := _token_value(token, rule, cut=True)) else set()
        if len(begun) > 1:
            return None
        for value in begun:
            mass[value] += probability
    total = sum(mass.values())
    return {value: share / total for value, share in mass.items()} if mass[verdict] > 0 else None
