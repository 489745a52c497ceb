"""Which of a text's numbers is its result: the marked one, or else the last."""

import re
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
_FIRST_WORDS = re.compile(r"\n|(?<=[a-z]{4}) (?=[a-z]{4})")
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
    r"\b(wait|actually|but|however|correct\w*|mistake|wrong|no|not|so|total|aber|doch|nein|falsch|also)\b"
    r"|=|不对|但|いや",
    re.IGNORECASE,
)
_RETRACTION = re.compile(
    r"\b(wait|actually|correction|mistake|wrong|nein|falsch|korrektur)\b|不对|いや", re.I
)
_NEXT_QUESTION = re.compile(
    r"^[ *#\[]*(?:Question|Q|Problem|Frage|Aufgabe|Human|User|问题)[ *\]]*[:：]", re.M
)
_END_OF_SENTENCE = re.compile(r"(?<=[.!?。])(?<!\bca\.)(?<!\bapprox\.)\s|\n|</answer>|。")
_LEAD_IN = re.compile(r"[\s;:：~≈=]*(?:(?:about|approximately|approx\.|ca\.|etwa|[A-Z]{3}|\w ?=)[\s;]*)?")
_COPULA = re.compile(r"(?:\b(?:is|are|equals|ist|sind|beträgt)|[=≈])\s*\Z")
_ALTERNATIVE = re.compile(r"[\s;,]*(?:or|and|oder|und|to|bis|–|或|和|、)?[\s;]*(?:\w ?=\s*)?")
_ALONE = re.compile(r"([-−]?[$€£]?\d[\d.,/]{0,30} ?%?)(?:\*\*(?! ?[-+×*/=])|[ \r]*\n)")
_BOLD = re.compile(r"\*\*([^*]+)\*\*")


@lru_cache(maxsize=64)
def result_of(text: str, decimal: str | None) -> Amount | None:
    """None if the text gives no number. Raises Unreadable if its result is more, or other, than a number."""
    found = _marked(text) or _last(text)
    if not found and (spelled := _SPELLED.search(text[-200:])):
        raise Unreadable(spelled[0])
    amounts = {amount_of(expression.text, decimal) for expression in found}
    if len(amounts) > 1:
        raise Unreadable(", ".join(expression.text for expression in found))
    return amounts.pop() if amounts else None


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
            return found[-1:]
    raise Unreadable(text[end:])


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
        if found := _boxed(after, mark) if mark.re is _BOX else _after_final(text, mark, after):
            return found
    last = marks[-1]
    return _after_answer(text[last.end() :], is_label=bool(last[1])) if last.re is _STATED else []


def _boxed(after: str, mark: re.Match[str]) -> list[Expression]:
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
    """The first sentence, and the rest. A numbered list has none."""
    if re.match(r"\s*1[.)] +\S", text) and re.search(r"\n\s*2[.)] ", text[:_REACH]):
        return "", text
    first, *rest = _END_OF_SENTENCE.split(with_formulas(text[:_REACH]).lstrip(" \r\n*:"), maxsplit=1)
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
    """`Answer:` and `the answer is` also begin a working or a first guess, which are no marks."""
    if is_label and (alone := _ALONE.match(after)) and not _RETRACTION.search(after):
        return _stated(alone[1])
    sentence, rest = _sentence(after)
    found = expressions(sentence)
    if not found or not _LEAD_IN.fullmatch(found[0].before) or sentence.endswith("?"):
        return []
    if is_label and (len(found) > 1 or len(found[0].after.split()) > 1):
        return []
    return [] if _SECOND_THOUGHTS.search(found[0].after + rest) or "=" in sentence else _stated(sentence)


def _stated(sentence: str) -> list[Expression]:
    """The result in a sentence that states it. Several, if there is no telling which it is."""
    found = _results(expressions(with_formulas(sentence)))
    if len(found) > 1 and _ALTERNATIVE.fullmatch(found[0].after):
        return found
    if found and _LEAD_IN.fullmatch(found[0].before) and (found[0].after.count(";") or "=" not in sentence):
        return found[:1]
    bold = [expression for part in _BOLD.findall(sentence) for expression in expressions(part)]
    said = [expression for expression in found if _COPULA.search(expression.before[-20:])]
    return next((some for some in (bold, said) if len(some) == 1), found)
