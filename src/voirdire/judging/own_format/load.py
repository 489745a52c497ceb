"""From a judge's `prompt`, `system` and `verdicts` to its format. What cannot work is refused here."""

import difflib
import re
from collections.abc import Mapping, Sequence

from voirdire.errors import InputError, listed, nearest
from voirdire.files.columns import TEXTS, field_name
from voirdire.judging.own_format.fields import keys_in
from voirdire.judging.own_format.format import ANY_CRITERION, OwnFormat
from voirdire.judging.units.conversations import CONVERSATION
from voirdire.rubric.placeholders import AS_TEXT
from voirdire.rubric.rule import Rule
from voirdire.settings.verdicts import VerdictPlace

_RAW = re.compile(r"\{%\s*raw\s*%\}.*?\{%\s*endraw\s*%\}", re.DOTALL)
_IN_SINGLE_BRACES = re.compile(r"(?<!\{)\{(\w+)\}(?!\})")
_LIKE_A_TYPO = 0.8
_PARTS = ("sentence", "turn")


def load_format(
    judge: str, system: str, prompt: str, verdicts: Mapping[str, VerdictPlace], rules: Sequence[Rule]
) -> OwnFormat:
    own = OwnFormat(system, prompt, verdicts)
    judged = [rule for rule in rules if rule.judged]
    answered = [(name, rule) for rule in judged if (name := own.entry_for(rule))]
    try:
        for name in sorted(verdicts.keys() - {ANY_CRITERION, *(name for name, _ in answered)}):
            hint = nearest(name, {rule.criterion for rule in judged})
            raise ValueError(f"`verdicts` names {name!r}, which is no criterion for a judge. {hint}")
        _check_placeholders(own, [rule for _, rule in answered])
        for name, rule in answered:
            _check_fit(own, name, rule)
        if ANY_CRITERION in verdicts and "criterion" not in own.placeholders:  # the samples may bring them
            raise ValueError(f"for {ANY_CRITERION!r}, its prompt needs {{{{ criterion }}}}")
        _check_keys(own)
    except ValueError as error:
        raise InputError(f"The judge {judge}: {str(error).rstrip('. ')}.".replace("?.", "?")) from None
    return own


def _check_placeholders(own: OwnFormat, rules: list[Rule]) -> None:
    known = {"context", "question", "answer", "reference", "criterion", *_PARTS, CONVERSATION}
    known = known.union(*((*rule.answers, *rule.show, *rule.fills) for rule in rules))
    for name in _IN_SINGLE_BRACES.findall(_RAW.sub("", own.system + own.prompt)):
        if name in known or field_name(name) in TEXTS:
            raise ValueError(f"its prompt has {{{name}}}. To fill it in, write {{{{ {name} }}}}. {AS_TEXT}")
    for name in own.placeholders:
        if field_name(name) in ("model", "id"):
            raise ValueError(f"{{{{ {name} }}}} would tell it which model answered")
        if name not in known and field_name(name) not in known:
            cure = "Other columns must be named in a criterion's `show`"
            raise ValueError(f"its prompt uses {name!r}. {nearest(name, known)} {cure}")


def _check_fit(own: OwnFormat, name: str, rule: Rule) -> None:
    used = {*own.placeholders, *map(field_name, own.placeholders)}
    for part in (part for part in _PARTS if part in used and part != rule.per):
        raise ValueError(f"its prompt uses {{{{ {part} }}}}, but {name!r} is not `per: {part}`")
    shown = own.splits(rule) or (CONVERSATION in used and not rule.pairwise)
    needed = [] if shown else [CONVERSATION] if rule.whole else [*rule.answers]
    if name != rule.criterion:  # or all its facts would get one verdict
        needed.append("criterion")
    for missing in (placeholder for placeholder in needed if placeholder not in used):
        raise ValueError(f"for {name!r}, its prompt needs {{{{ {missing} }}}}. Nothing is added to it")
    for level in (own.verdicts[name].values or {}).values():
        if not rule.scale.find(level):
            levels = "yes and no" if rule.scale.binary else listed(list(rule.scale.by_value))
            raise ValueError(f"`values` gives {level!r}, but the verdicts of {name!r} are {levels}")


def _check_keys(own: OwnFormat) -> None:
    """A key that the prompt spells a little differently would be missing from every reply."""
    text = f"{own.system}\n{own.prompt}"
    words = {word.casefold(): word for word in re.findall(r"\w+", text)}
    for place in own.verdicts.values():
        for key in (key for path in (place.field, place.reason, place.quote) for key in keys_in(path)):
            if not re.fullmatch(r"\w+", key) or re.search(rf"\b{key}\b", text):
                continue
            for word in difflib.get_close_matches(key.casefold(), words, 1, _LIKE_A_TYPO):
                if word != key.casefold() or f'"{words[word]}"' in text:
                    raise ValueError(
                        f"`verdicts` names the field {key!r}, but its prompt has {words[word]!r}"
                    )
