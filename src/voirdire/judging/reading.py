"""The parser that turns a raw reply into an outcome. It is pure, and it never guesses."""

import re
from typing import Any

import orjson

from voirdire.calls.replies import Reply
from voirdire.files.columns import TEXTS
from voirdire.judging.prompt import tokens
from voirdire.judging.protocol import Question, Rated, Unrated
from voirdire.judging.reply_json import CONFLICT, OPENING, Material, Sought, whole_json
from voirdire.rubric.rule import Rule
from voirdire.text.labels import TRUTHS, folded
from voirdire.text.quotes import find_quote
from voirdire.text.thinking import split_thinking

IN_REASONING = "in the reasoning field"
_LANDMARKS = re.compile(
    rf"""{OPENING} | \bverdict["'*]*\s*[:=](?![\s*]*[`{{])
    | \bverdict\s(?:is|should\sbe)\W{{1,4}}(?:true|false|yes|no)\b""",
    re.I | re.X,
)
_ASKED_FOR = ("yes", "no", "ja", "nein")
_REASONS = ("explanation", "reasoning", "reason")
# In JSON, the backslash and first letter of LaTeX's \frac, \times or \neq are a control character.
_ESCAPES = {"\b": r"\b", "\f": r"\f", "\r": r"\r", "\t": r"\t"}
_BACKSLASHED = str.maketrans(_ESCAPES), str.maketrans(_ESCAPES | {"\n": r"\n"})


def _verdicts_in(value: Any) -> list[Any]:
    fields = value.items() if isinstance(value, dict) else ()
    return [written for key, written in fields if key.strip().lower() == "verdict"]


_VERDICT = Sought(("verdict",), lambda value: bool(_verdicts_in(value)), _LANDMARKS)


def read_reply(reply: Reply, question: Question, one_token: bool = False) -> Rated | Unrated:
    raw, rule = content_of(reply), question.rule
    if one_token and raw and reply.finish in ("stop", "length") and not reply.refusal:
        value = _token_value(split_thinking(raw)[1], rule, cut=reply.finish == "length")
        if value:
            return Rated(value, odds=_odds(reply, rule, value, one_token))
    if failed := unfinished(reply):
        return failed
    found, repair = _objects(raw, question) if raw else ([whole_json(reply.thinking or "")], IN_REASONING)
    verdicts = [(_value(written, rule), written, each) for each in found for written in _verdicts_in(each)]
    if not verdicts:
        return Unrated("parse", "the reply holds no verdict that is clearly its own", raw)
    value, written, fields = verdicts[-1]
    if written is CONFLICT or len({value for value, _, _ in verdicts}) > 1:
        return Unrated("parse", "the reply holds verdicts that conflict", raw)
    if value is None:
        asked_for = tokens(rule) if one_token or rule.scale.binary else rule.options
        return Unrated("parse", f"the verdict is not one of {', '.join(asked_for)}", raw)
    if rule.scale.binary and isinstance(written, str) and folded(written) not in _ASKED_FOR:
        repair = repair or "a boolean written as text"
    texts = {name.strip().lower(): as_text(text) for name, text in fields.items()}
    rated = Rated(value, next(filter(None, map(texts.get, _REASONS)), None), repaired=repair)
    rated.odds = None if one_token else _odds(reply, rule, value, one_token)
    return with_quote(rated, texts.get("quote") or "", question, raw, owed=not one_token)


def content_of(reply: Reply) -> str | None:
    return reply.content if reply.content and not reply.content.isspace() else None


def unfinished(reply: Reply) -> Unrated | None:
    """The outcome of a reply that did not end well, whatever it holds."""
    raw = content_of(reply)
    if reply.refusal or reply.finish == "refusal":
        return Unrated("refusal", "the judge declined", reply.refusal or raw)
    if reply.finish == "too_long":
        return Unrated("too_long", "the prompt leaves no room for a reply", raw)
    if reply.finish == "length":
        return Unrated("truncated", "the reply was cut off at the token limit", raw)
    if reply.finish != "stop":
        return Unrated("parse", f"no verdict, and the reply ended with {reply.finish!r}", raw)
    return None


def with_quote(rated: Rated, quote: str, question: Question, raw: str | None, owed: bool) -> Rated | Unrated:
    """The verdict with its quote as the text has it, or unrated for want of one."""
    rule = question.rule
    text = question.quotable
    span = find_quote(quote, text) if quote else None
    for table in _BACKSLASHED if quote and not span else ():
        if (meant := quote.translate(table)) != quote and (span := find_quote(meant, text)):
            rated.repaired = rated.repaired or "a backslash in the quote was not escaped"
            break
    if span:
        rated.quote, rated.span = text[span[0] : span[1]], span
    # An empty answer can fail with nothing to quote, but not pass.
    elif owed and rule.needs_quote(rated.value) and (text.strip() or rule.scale.by_value[rated.value].passes):
        detail = f"the quote is not in the {rule.quote_from}" if quote else "no quote was given"
        return Unrated("quote", detail, raw, quote, missed=rated.value)
    return rated


def as_text(value: Any) -> str | None:
    """A string that can be stored. JSON may hold half of a surrogate pair."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else None


def verdict_word(written: Any) -> str | None:
    """A JSON value as the name of a level."""
    if isinstance(written, bool):
        return "true" if written else "false"
    if isinstance(written, int | float) and abs(written) < 1e15:
        return repr(written)
    return as_text(written)


def _objects(text: str, question: Question) -> tuple[list[Any], str | None]:
    if text.count("erdict") == 1 and "\\u" not in text:  # the usual reply: no key can hide a second verdict
        try:
            if isinstance(value := orjson.loads(text), dict) and "verdict" in value:
                return [value], None
        except orjson.JSONDecodeError:
            pass
    shown = map(question.sample.get, {*TEXTS, *question.rule.show})
    return _VERDICT.find(text, Material([question.sample.transcript, *shown]))


def _value(written: Any, rule: Rule) -> str | None:
    level = rule.scale.find(word) if (word := verdict_word(written)) else None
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
