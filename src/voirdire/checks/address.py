"""The check of the German form of address."""

import re
from collections.abc import Mapping
from typing import Any, Literal

from voirdire.checks.base import Check, CheckResult, Undecidable
from voirdire.checks.language import prose_of
from voirdire.text.sentences import sentences

_DU = re.compile(r"\b(du|dich|dir|dein(e[mnrs]?|s)?|euch|euer|eure[mnrs]?)\b", re.IGNORECASE)
_ONLY_WITH_IHR = (
    "habt|seid|könnt|wollt|müsst|sollt|dürft|werdet|wisst|mögt|wart|hattet|hättet|wärt|könntet|"
    "würdet|möchtet|solltet|wolltet|seht|gebt|nehmt|lest|fahrt|helft|sprecht|lasst|erhaltet"
)
_A_NOUN = r"[A-ZÄÖÜ]|(?!die\b|[dkm]?eine\b|unser)\w+e[rs]?\ [A-ZÄÖÜ]"
_IHR = re.compile(
    rf"""(?i:\bihr\b.*\b({_ONLY_WITH_IHR})\b | \b({_ONLY_WITH_IHR})\ ihr\b)
    | ^Ihr\ (?!ist\b)[a-zäöü]+t\b(?!\ (es|das|der|die)\b)
    | ^(W\w+\ )?(?!ist\b|Ist\b|hat\b|Hat\b|\w*fällt\b)\w+t\ ihr\b(?!\ [A-ZÄÖÜ]\w+\ ).*\?
    | (?i:\b(dass|wenn|ob|falls|weil|sobald))\ ihr\ (?!{_A_NOUN}|d(as|er|ie)\b)
    | (?i:\b(bekommt|kriegt|findet|braucht|benötigt|kennt|erreicht))\ ihr\ (?!{_A_NOUN})""",
    re.VERBOSE,
)
_STEMS = (
    "acht|änder|antwort|beacht|bestätig|bestell|besuch|bleib|bring|denk|drück|entschuldig|erklär|erstell|"
    "erzähl|fahr|folg|frag|füg|füll|geh|gib|guck|halt|hilf|hol|hör|installier|kauf|klick|komm|kontaktier|"
    "lad|lass|leg|lies|mach|meld|nenn|nimm|nutz|öffn|pass|probier|prüf|ruf|sag|schalt|schau|schick|schreib|"
    "sei|send|setz|sieh|speicher|sprich|start|stell|such|teil|trag|überprüf|überweis|vergiss|versuch|"
    "verwend|wähl|wart|wend|wirf|zahl|zeig"
)
_TO_SEVERAL = "gebt|helft|lasst|meldet|nehmt|ruft|sagt|schaut|schickt|schreibt|sendet|vergesst"
_OBJECT = (
    r"(mir|uns|bitte|mal|doch|einfach|gerne?|kurz|nicht|zuerst|dazu|dann|jetzt|morgen|bald|gut|auf|an|"
    r"Bescheid|d(as|e[mn]|ie)|(ein|dies)(e[mns]?)?)\b"
)
_IMPERATIVE = re.compile(
    rf"""^[\W\d]*((bitte|dann|danach|also|und|aber|nun|jetzt),?\ )?
    (({_STEMS})e?\**\ {_OBJECT} | ({_TO_SEVERAL})\ (mir|uns|bitte|mal|doch|einfach|gerne?|nicht)\b(?!.*\?))
    | \bbitte\ ({_STEMS}|{_TO_SEVERAL})e?\ {_OBJECT}""",
    re.VERBOSE | re.IGNORECASE,
)
_SIE = r"(Sie|Ihnen|Ihr(e[mnrs]?)?)\b"
_SURELY_SIE = re.compile(rf"[\w,] +\**{_SIE}")
# At the start of a sentence these may as well mean she, her, they or their.
_MAYBE_SIE = re.compile(rf"\b(?!Sie (ist|hat|war|kann|will|muss|soll|wird|\w+t|\w+te)\b){_SIE}")
_SHE_OR_THEY = re.compile(
    r"""\b(?i:die|diese|[ms]?eine|unsere|viele|alle|beide|einige|zwei|drei|\d+)\ (\w+en?\ )?[A-ZÄÖÜ]
    | \bFrau\ | \b[A-ZÄÖÜ]\w+\ (und\ [A-ZÄÖÜ]|(sind|haben|werden|können|waren)\b(?!\ wir))""",
    re.VERBOSE,
)
_GREETING = re.compile(r"\W*(Sehr geehrte|(Guten \w+|Hallo|Liebe\w?),? (Frau|Herr))")


class Address(Check):
    """Met when the wanted form is used and the other is not."""

    name = "address"
    form: Literal["formal", "informal"]
    optional: bool = False
    """Whether an answer that addresses nobody passes."""

    def decide(self, answer: str, sample: Mapping[str, Any]) -> CheckResult:
        found: dict[str | None, str] = {}
        parts = [sentence.text[:2000] for sentence in sentences(prose_of(answer))]
        others = False
        for part in parts:
            for form in _forms(part, others):
                found.setdefault(form, part[:200])
            others = others or bool(_SHE_OR_THEY.search(part) and not _GREETING.match(part))
        if wrong := found.get("informal" if self.form == "formal" else "formal"):
            return False, f"the other form in: {wrong}"
        if self.form in found:
            return True, f"{self.form} throughout"
        # The doubt matters where the formal form is required, and where it alone could fail the answer.
        if None in found and (self.form == "formal") != self.optional:
            raise Undecidable(f"this may address the reader, or speak of others: {found[None]}")
        return self.optional, "addresses nobody"


def _forms(sentence: str, others: bool) -> list[str | None]:
    """The forms that a sentence uses. None is a Sie that may stand for `others`, who were named before."""
    surely = _SURELY_SIE.search(sentence)
    if _DU.search(sentence) or _IHR.search(sentence):
        # Letters may capitalise the Ihr that goes with Euch.
        return ["informal", "formal"] if surely and surely[1] != "Ihr" else ["informal"]
    if surely:
        return ["formal"]
    if _IMPERATIVE.search(sentence):
        return ["informal"]
    if _MAYBE_SIE.search(sentence):
        return [None if others else "formal"]
    return []
