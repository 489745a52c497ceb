"""Which of a text's numbers is its result: the marked one, or else the last."""

import re
from contextlib import suppress
from functools import lru_cache

from voirdire.checks.arithmetic import Amount, Unreadable, amount_of
from voirdire.checks.notation import Expression, expressions, formula, with_formulas

_REACH = 2000
"""How many characters are read beside a mark or the last number."""
_MOST_TRIES = 50

_NUMERAL = re.compile(r"[\d¼-¾⅐-⅞π∞]|\\pi\b")
_LAST_NUMERAL = re.compile(rf"(?s:.*)(?:{_NUMERAL.pattern})")
# No expression reaches across such words, so the rest of the line is not read.
_LAST_WORDS = re.compile(r".* (?=(?!square|root)[a-zäöüß]{4,} [a-zäöüß]{2,} |[A-Z][a-z]+ [a-z]{2,} )")
_FIRST_WORDS = re.compile(r"\n|(?<=[a-z]{4}) (?!thousand|[mb]illion)(?=[a-z]{4})")
_SPELLED = re.compile(
    r"""\b(zero|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(thir|four|fif|six|seven|eigh|nine)teen
    |(twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million|half|dozen|(?<!no\ )one(?=\W*\Z)
    |null|eins|zwei|drei|vier|fünf|sechs|sieben|acht|neun|elf|zwölf
    |\w{0,30}(zehn|zwanzig|dreißig|(vier|fünf|sech|sieb|acht|neun)zig|hundert|tausend))\b
    |[零二两三四五六七八九十百千万]|\\infty""",
    re.IGNORECASE | re.VERBOSE,
)

_BOX = re.compile(r"\\(?:boxed|fbox) ?(?:\{(?! *\})|(?<= )(?=\d))")
# The line that ends an answer in GSM8K. A Markdown heading has a capital or a full stop after its number.
_HASHES = re.compile(r"(?<!#)#### *(?=\W{0,3}\d|\\)((?:(?![.):] +[^\W\d]| [A-Z][a-z])[^\n]){1,60})(?=\n|\Z)")
_FINAL = re.compile(
    r"""<answer>|(?:final\ (?:answer|result)|endergebnis|endgültige\ antwort|最终答案|最終答案|最終的な答え)
    (?:[*\ ]*(?:is\b|ist\b|lautet\b|[:：是为は]))*[*\ ]*""",
    re.IGNORECASE | re.VERBOSE,
)
_STATED = re.compile(
    r"""(?:\b(?:answer|antwort|ergebnis)[*\ ]*(?:is\b|ist\b|lautet\b|(:))
    |答案[是为：:]|答えは|คำตอบคือ)[*:\ ]*""",
    re.IGNORECASE | re.VERBOSE,
)
# Looking for these first is much quicker than searching for the marks.
_CLUES = {
    _BOX: ("\\boxed", "\\fbox"),
    _HASHES: ("####",),
    _FINAL: ("<answer>", "final ", "endergebnis", "endgültige", "最"),
    _STATED: ("answer", "antwort", "ergebnis", "答", "คำตอบ"),
}
_SECOND_THOUGHTS = re.compile(
    r"\b(but|however|no|(not|nicht)(?! \W?\d)|so|total|aber|doch|also)\b|但", re.IGNORECASE
)
_RETRACTION = re.compile(
    r"\b(wait|actually|correcti(on|ng)|corrected|incorrect|mistake|wrong|oops|no(?=[,.!])|nein|falsch|korrektur)\b"
    r"|不对|いや",
    re.IGNORECASE,
)
_EXPLANATION = re.compile(
    r"\b((re)?check\w*|verif\w+|proof|why|because|since|expla\w+|reason\w*|steps?|solution"
    r"|probe|\w*prüf\w+|kontrolle|weil|denn|begründung|erklärung|rechenweg)\b|验[证算]|检验|因为|検算",
    re.IGNORECASE,
)
_REASON = re.compile(
    r"\b(?:because|since|weil|denn)\b| \((?!or |oder )(?=[^()]*(?:[a-z]{3} |=))[^()]*\)\W*\Z"
)
_NEXT_QUESTION = re.compile(
    r"^[ *#\[]*(?:Question|Q|Problem|Frage|Aufgabe|Human|User|问题)[ *\]]*[:：]", re.M
)
_END_OF_SENTENCE = re.compile(r"(?<=[.!?。])(?<!\bca\.)(?<!\bapprox\.)\s|\n|</answer>|。")
_LEAD_IN = re.compile(r"[\s;:：~≈=]*(?:(?:about|approximately|approx\.|ca\.|etwa|[A-Z]{3}|\w ?=)[\s;]*)?")
_COPULA = re.compile(r"(?:\b(?:is|are|equals|ist|sind|beträgt)|[=≈])\s*\Z")
_ALTERNATIVE = re.compile(
    r"[\s;,]*(?:(?:\w+,? )?(?:or(?: maybe)?|and|oder|und)|to|bis|–|或|和|、)?[\s;]*(?:\w ?=\s*)?"
)
_JOINING = {",", "or", "and", "maybe", "oder", "und"}
_DENIAL = re.compile(
    r"(?:\bnot|n['’]t|\bnicht|不是|\b(?:more|less|fewer|greater) than)(?: be| equal(?: to)?)?[\s;]*\Z", re.I
)
_MEASURE = (
    r"\s*(?:(?:year|month|week|day|hour|hr|minute|min|second|sec|dollar|euro|cent|pound|lb|ounce)s?"
    r"|h|feet|foot|ft|inch(?:es)?|oz|k?g|[kc]?m|jahre?|monate?|tage?|stunden?|minuten|sekunden?)\b"
)
_LARGER_MEASURE = re.compile(rf"{_MEASURE}(?:,| and| und)?\s*", re.IGNORECASE)
_SMALLER_MEASURE = re.compile(_MEASURE, re.IGNORECASE)
_ALONE = re.compile(r"([-−]?[$€£]?\d[\d.,/]{0,30} ?%?)(?:\*\*(?! ?[-+×*/=])|[ \r]*\n)")
_BOLD = re.compile(r"\*\*([^*]+)\*\*")


@lru_cache(maxsize=64)
def result_of(text: str, decimal: str | None) -> Amount | None:
    """None if the text gives no number. Raises Unreadable if its result is more, or other, than a number."""
    found = _marked(text) or _last(text)
    if not found and (spelled := _SPELLED.search(text[-200:])):
        raise Unreadable(spelled[0])
    amounts = {amount_of(expression.text, decimal) for expression in found}
    if len({a.readings[0] / 100 if a.percent else a.readings[0] for a in amounts}) > 1:
        raise Unreadable(", ".join(expression.text for expression in found))
    for part in (each for each in found if _DENIAL.search(each.before[-30:]) or _is_a_remainder(each)):
        raise Unreadable(part.before[-30:].lstrip() + part.text)
    return _with_unrounded(found[-1], decimal) if found else None


def _is_a_remainder(expression: Expression) -> bool:
    """As the 20 of `3 hours and 20 minutes` is."""
    return bool(_LARGER_MEASURE.fullmatch(expression.before) and _SMALLER_MEASURE.match(expression.after))


def _with_unrounded(result: Expression, decimal: str | None) -> Amount:
    """A fraction or a root that the result was rounded from counts as well."""
    amount = amount_of(result.text, decimal)
    if re.search(r"[/√π]|frac", result.step) and (places := re.fullmatch(r"-?\d*[.,](\d+) ?%?", result.text)):
        with suppress(Unreadable):
            exact = amount_of(result.step, decimal)
            value = exact.readings[0] * 100 ** (amount.percent - exact.percent)
            for near in (r for r in amount.readings if 0 < abs(r - value) < 10 ** -len(places[1])):
                return Amount((near,), amount.percent, exact)
    return amount


def _last(text: str) -> list[Expression]:
    text = with_formulas(text)
    end = len(text)
    for _ in range(_MOST_TRIES):  # a line's digits may all be parts of words
        if not (numeral := _LAST_NUMERAL.match(text, 0, end)):
            return []
        at = numeral.end()
        end = max(text.rfind("\n", 0, at) + 1, at - _REACH)
        if words := _LAST_WORDS.match(text, end, at):
            end = words.end()
        after = _FIRST_WORDS.split(text[at : at + _REACH], maxsplit=1)[0]
        if found := expressions(text[end:at] + after):
            return found[-2:] if len(found) > 1 and _is_open(found[-2]) else found[-1:]
    raise Unreadable(text[end:])


def _is_open(first: Expression) -> bool:
    """Whether it begins the likes of `3 or 5` and `between 10 and 20`."""
    word = first.after.strip(" ,;")
    return word in ("or", "oder") or (word in _JOINING and first.before.endswith(("etween ", "wischen ")))


def _marked(text: str) -> list[Expression]:
    """A model that is not stopped goes on to a question of its own, and answers that too."""
    lower = text.lower()
    kinds = [kind for kind, clues in _CLUES.items() if any(clue in lower for clue in clues)]
    if not (marks := sorted((m for kind in kinds for m in kind.finditer(text)), key=re.Match.start)):
        return []
    if question := _NEXT_QUESTION.search(text, marks[0].end()):
        marks = [mark for mark in marks if mark.start() < question.start()]
        text = text[: question.start()]
    for mark in (mark for mark in marks if mark.re is _HASHES):
        return _stated(mark[1])
    for mark in [mark for mark in reversed(marks) if mark.re is not _STATED][:_MOST_TRIES]:
        after = text[mark.end() : mark.end() + _REACH]
        if mark.re is _BOX:
            return _boxes(text, [box for box in marks if box.re is _BOX and box.end() <= mark.end()])
        if found := _after_final(text, mark, after):
            return found
    last = marks[-1]
    return _after_answer(text[last.end() :], is_label=bool(last[1])) if last.re is _STATED else []


def _boxes(text: str, boxes: list[re.Match[str]]) -> list[Expression]:
    """The last box, with the one before it if that is an alternative."""
    between = text[boxes[-2].end() : boxes[-1].start()].partition("}")[2] if len(boxes) > 1 else ""
    words = re.findall(r"(?<![\\\w])[^\W\d_]{2,}|,", between)
    both = words and (_JOINING.issuperset(words) or words[-1] in ("or", "oder")) and "\n\n" not in between
    return [each for box in boxes[-2 if both else -1 :] for each in _boxed(text, box)]


def _boxed(text: str, mark: re.Match[str]) -> list[Expression]:
    after = text[mark.end() : mark.end() + _REACH]
    depth, inside = 1, None if mark[0].endswith("{") else re.split(r"[\s$]", after)[0]
    for brace in re.finditer(r"(?<!\\)[{}]", after):
        depth += 1 if brace[0] == "{" else -1
        if not depth and inside is None:
            inside = after[: brace.start()]
    if not (found := _results(expressions(formula(inside or "")))):
        raise Unreadable(mark[0] + after[:50])
    return found


def _results(found: list[Expression]) -> list[Expression]:
    """Without the steps that lead to one: 3 + 4 = 7."""
    return [expression for expression in found[:-1] if not expression.is_a_step] + found[-1:]


def _sentence(text: str) -> tuple[str, str]:
    """The first sentence, and the rest. The reason for a number is of the rest. A numbered list has none."""
    if re.match(r"\s*1[.)] +\S", text) and re.search(r"\n\s*2[.)] ", text[:_REACH]):
        return "", text
    first, *rest = _END_OF_SENTENCE.split(with_formulas(text[:_REACH]).lstrip(" \r\n*:"), maxsplit=1)
    if reason := _REASON.search(first):
        found = expressions(first[: reason.start()])
        if found and _LEAD_IN.fullmatch(found[0].before):
            first, rest = first[: reason.start()], [first[reason.start() :], "\n", *rest]
    return first, "".join(rest) + text[_REACH:]


def _after_final(text: str, mark: re.Match[str], after: str) -> list[Expression]:
    """In the middle of a line, the words are a mark only if the number follows."""
    sentence = _sentence(after)[0]
    line = text[max(0, mark.start() - 20) : mark.start()].rpartition("\n")[2]
    if mark[0].startswith("<") or re.fullmatch(r"[\W\d]*", line):
        return _stated(sentence)
    goes_on = after.lstrip(" *").startswith("\n") and not re.search(r"\b(is|ist)\b", mark[0])
    found = expressions(sentence)
    return _stated(sentence) if found and _LEAD_IN.fullmatch(found[0].before) and not goes_on else []


def _after_answer(after: str, is_label: bool) -> list[Expression]:
    """`Answer:` and `the answer is` also begin a working or a first guess, which are no marks.

    Where it cannot be told whether what follows takes the number back, the last number is given too.
    """
    if is_label and (alone := _ALONE.match(after)) and not _RETRACTION.search(after):
        return _stated(alone[1])
    sentence, rest = _sentence(after)
    found = expressions(sentence)
    if not found or not _LEAD_IN.fullmatch(found[0].before) or sentence.endswith("?"):
        return []
    if is_label and (len(found) > 1 or len(found[0].after.split()) > 1):
        return []
    rest = f"{sentence.replace('=', '')}\n{rest}"
    unexplained, *explained = _EXPLANATION.split(rest, maxsplit=1)
    is_taken_back = _RETRACTION.search(rest)
    if is_taken_back and not explained:
        return []
    in_doubt = is_taken_back or _SECOND_THOUGHTS.search(unexplained) or (is_label and "=" in unexplained)
    return _stated(sentence) + (_last(after) if in_doubt else [])


def _stated(sentence: str) -> list[Expression]:
    """The result in a sentence that states it. Several, if there is no telling which it is."""
    found = _results(expressions(with_formulas(sentence)))
    if len(found) > 1 and (_ALTERNATIVE.fullmatch(found[0].after) or _is_a_remainder(found[1])):
        return found
    if found and _LEAD_IN.fullmatch(found[0].before) and (found[0].after.count(";") or "=" not in sentence):
        return found[:1]
    bold = [expression for part in _BOLD.findall(sentence) for expression in expressions(part)]
    said = [expression for expression in found if _COPULA.search(expression.before[-20:])]
    return next((some for some in (bold, said) if len(some) == 1), found)
