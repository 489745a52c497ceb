"""Finding the expressions in a line, whether it is prose, Markdown or LaTeX.

An expression reaches as far as anything mathematical does. So one with a part that `arithmetic`
does not know, such as a variable, is unreadable as a whole, and no piece of it passes for the result.
"""

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from voirdire.checks.arithmetic import NUMBER, marks_for

_UNKNOWN = "⍰"
"""Stands in for mathematics that is not read."""

# The scripts that put spaces around a number. In them, the digits of `CO2` belong to the word.
_LETTER = "A-Za-zÀ-ÖØ-öø-ɏЀ-ӿ"
_UNIT = r"(?:[kcmdnµμ]?[mglsLVWJN]|h|K|ft|in|yd|mi|lbs?|oz|min|sec|mph|mol|k?Hz|units?|st|nd|rd|th)"
_FUNCTION = r"(?:arc)?(?:sin|cos|tan)|log\d*|ln|exp|abs|mod"
_MINUS = r"\b(?:[Mm]inus|[Nn]egative) |[负負]|零下|氷点下|영하 ?|마이너스 ?|マイナス|ลบ ?"
_SIGNS = str.maketrans(
    "−－﹣＋×·⋅∙∗＊÷／⁄．（）％＝٫٬：\u00a0\u202f\u2009\u3000\t",
    "---+××××××///.()%=.':     ",
)
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
_SCALES = {
    r"hundred|[Hh]undert": 2,
    r"[Tt]housand|[Tt]ausend|Tsd\.?|(?<! )k|mille|mila|duizend": 3,
    r"tysi[ąę]c[ey]?|тысяч[аи]?|тыс\.?|ألف|آلاف|हज़?ार": 3,
    r"lakhs?|लाख": 5,
    r"[Mm]illion(?:s|en)?|Mio\.?|millón|millones|milhão|milhões|milion(?:[eiy]|ów)?|miljoen|milyon": 6,
    r"миллион(?:а|ов)?|млн\.?|مليون|ملايين|juta|ล้าน": 6,
    r"crores?|करोड़": 7,
    r"[Bb]illions?|bn|Milliarden?|Mrd\.?|milliards?|miliard(?:[oiy]|ów)?|miljard|milyar": 9,
    r"bilhão|bilhões|миллиард(?:а|ов)?|млрд\.?|مليار": 9,
    r"[Tt]rillions?|Billionen|billón|billones|триллион(?:а|ов)?|трлн\.?": 12,
}
_SCALE = rf"(?:{'|'.join(f'({word})' for word in _SCALES)})(?![{_LETTER}/])"
_MYRIADS = {
    "百": 2,
    "千": 3,
    "万": 4,
    "萬": 4,
    "亿": 8,
    "億": 8,
    "兆": 12,
    "백": 2,
    "천": 3,
    "만": 4,
    "억": 8,
}
_MYRIAD = f"(?:(?!千[米克瓦卡焦帕]|百分|兆[瓦帕赫字])[{''.join(_MYRIADS)}])"


def _myriads(found: re.Match[str]) -> str:
    """In 1億2千3百万, a large unit counts for all that stands between it and the larger one before."""
    if re.search(r"\D\d\Z", found[0]) and "零" not in found[0] and "." not in found[0][-2]:
        return found[0] + _UNKNOWN  # 3万5 is 35,000 in Chinese, and 30,005 in Japanese
    groups: list[tuple[str, int]] = []
    for digits, unit in re.findall(rf"({NUMBER})? ?({_MYRIAD}|\Z)", found[0]):
        power, parts = _MYRIADS.get(unit, 0), [digits] if digits else []
        while groups and groups[-1][1] < power:
            parts.append(groups.pop()[0])
        if parts:
            groups.append((f"({'+'.join(parts)})*10^{power}", power))
    return f" ({'+'.join(group for group, _ in groups)})"


def _scaled(found: re.Match[str]) -> str:
    return f"*10^{list(_SCALES.values())[(found.lastindex or 1) - 1]} "


def _vulgar(found: re.Match[str]) -> str:
    return "\\frac{{{}}}{{{}}}".format(*unicodedata.normalize("NFKC", found[0]).split("⁄"))


def _mixed(found: re.Match[str]) -> str:
    whole, over, under = filter(None, found.groups())
    return f"({whole}+{over}/{under})" if int(over) < int(under) else found[0] + _UNKNOWN


def _last_of_list(found: re.Match[str]) -> str:
    digits = found[0]
    while not marks_for(digits):
        digits = digits.rpartition("," if "," in digits else ".")[2]
    return digits if digits == found[0] else f"{found[0][: -len(digits) - 1]} ; {digits}"


Rewriting = list[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]]


def _rewriting(*steps: tuple[str, str | Callable[[re.Match[str]], str]]) -> Rewriting:
    return [(re.compile(pattern), replacement) for pattern, replacement in steps]


def _rewritten(text: str, steps: Rewriting) -> str:
    for pattern, replacement in steps:
        text = pattern.sub(replacement, text)
    return text


_FORMULA = re.compile(
    r"""\$\$([^$]+)\$\$ | \\\[((?:(?!\\\[).)+?)\\\] | \\\(((?:(?!\\\().)+?)\\\)
    | (?<![\\\d])\$(?![\s$])((?:\\\$|[^$\n])+?)(?<![\s\\(])\$(?!\d)""",
    re.VERBOSE | re.DOTALL,
)
_LATEX = _rewriting(
    (r"\\\\|&|\\(?:begin|end)\{(?:align|equation|gather)\w*\*?\}", " "),
    (r"(?<=\d)(?:,\\! ?|\\[,;:! ] ?|~)(?=\d{3}(?!\d))", ""),
    (r"\{,\}", ","),
    (r"\\(?:left|right|[bB]igg?[lr]?|displaystyle)(?![a-zA-Z])|\\[!$]", ""),
    (r"\\[,;: ]|\\q?quad|\\(?:blacksquare|square|checkmark|euro|pounds)|\^\{?\\circ\}?|\\degree", " "),
    (r"\\(?:mathbf|textbf|boldsymbol|bm|underline)\{((?:[^{}]|\{[^{}]*\})*)\}", r"\1"),
    (r"\\(?:text\w*|mathrm|mbox) ?\{([^{}]*)\}", r" \1"),
    (r"\\[dtc]frac", r"\\frac"),
    (r"\\[dt]binom", r"\\binom"),
    (r"\\frac ?(\d)", r"\\frac{\1}"),
    (r"(\\frac\{[^{}]*\}) ?(\d)", r"\1{\2}"),
    (r"\\(?:times|cdot)(?![a-zA-Z])", "×"),
    (r"\\div(?![a-zA-Z])", "/"),
    (r"\\sqrt", "√"),
    (r"\\pi(?![a-zA-Z])", "π"),
    (r"\\%", "%"),
    (r"\\(?:approx|simeq|sim)(?![a-zA-Z])", "="),
    (r"\\(?:(?:[lL]ong)?[rR]ightarrow|implies|therefore|to)(?![a-zA-Z])|\\[][()]", " ; "),
)
# What prose would take for a dash, an exclamation, a word or a list is mathematics in a formula.
_IN_FORMULA = _rewriting(
    (r"\s+", " "),
    (r" ?[-−] ?(?![a-zA-Z]{3})", "⊖"),
    (r"!", "‼"),
    (rf"(?<=[\d)}}])(?!{_UNIT}\b|[eE][+⊖]?\d)([a-zA-Z]+)", rf"{_UNKNOWN}\1"),
    (r"(?<=\d)([eE])⊖(?=\d)", r"\1-"),
    (r"(?<=[\d)}π]) (?=[(√π])| ?(\*) ?", r"\1"),
    (r"(?<![\d.,])\d+(?:[.,]\d+){2,}", lambda found: found[0] + _UNKNOWN * (not marks_for(found[0]))),
)
_TO_ARITHMETIC = _rewriting(
    (r" {2,}", " "),
    (r"(?<=[\d)])\*\*(?=[\d(]|-\d)", "^"),
    (r"(?<=[\da-zA-Z)}])\*(?=[\da-zA-Z(√π\\]|-\d)|(?<=\S )\*(?= )", "×"),
    (r"<<[^<>]*>>|</?[a-z]+>|^[ >#]*[-+•–] |^[ >]+|[-=]+>|[*`$€£¥₹]+|(?<!\w)_+|(?<=\d)_+(?!\w|\{)", ""),
    (r"[⁰¹²³⁴-⁹⁻⁺]+", lambda found: f"^{{{found[0].translate(_RAISED)}}}"),
    (r"[¼-¾⅐-⅞]", _vulgar),
    (rf"(?<![{_LETTER}\\])({_UNIT}|[{_LETTER}]{{3,}}) ?\^(?:\{{[-⊖]?\d\}}|[-⊖]?\d\b)", r"\1"),
    (r"\b(?:sqrt|square root of) ?", "√"),
    (r"(?<=\S) \[\d{1,2}\](?=\.| ?\Z)", ""),  # a citation
    (r"(?<![a-zA-Z])pi\b", "π"),
    (rf"(?:{_MINUS}|(?<![\w)])–)(?=[\d\\√(])", "⊖"),
    (r"(?<=\d) ?(?:percent|Prozent)\b", "%"),
    (r"(?<=\d) ?x ?(?=\d)", "×"),
    (r"(?<=\d)，(?=\d{3}(?!\d))", ","),
    (r"(?<=\d)[ '’](?=\d{3}(?![\d/]))", ""),
    (r"(?<![\d.,^/])(\d{1,15})(?:(?: and | und | |又)(\d{1,9})/(\d{1,9})(?![\d/]|[.,]\d)"
     r"|(?: and | |又)?\\frac\{(\d{1,9})\}\{(\d{1,9})\})", _mixed),
    (r"(?<![\d.,])\d{1,30}(?:[.,]\d{1,30}){2,60}", _last_of_list),
    (rf"(?<![\d.,])(?:\d[\d.,]{{0,30}} ?{_MYRIAD}+零?(?: (?=\d+[천백]))?){{1,9}}\d*", _myriads),
    (rf"(?<=[\d)}}]) ?{_SCALE}", _scaled),
    (rf"(?<=\^\d)  {_SCALE}", _scaled),  # 3 hundred thousand
    # A range or a date gives its last number. Between numbers, a dash may as well be a minus.
    (r"(?<![-+×/^\d.,])(?<![-+×/^] )(?<!\S\()(?<![-+×/^] \()"
     r"(\d[\d.,]*(?:-\d+)*)-(?=\d[\d.,]*+(?!\)? ?[-+×/^]))",
     r"\1 ; "),
    (r"(?<=\d)(?::(?=\d)| : (?=\d)| out of (?=\d)|分[之の]|/\d+/(?=\d))", _UNKNOWN),
    (r"(?<=\d)(?=[MB]\b| (?:squared|cubed|and a half|dozen|mil)\b)", _UNKNOWN),
    (r"(?<=\d)-(?=\d+/\d)", _UNKNOWN),
    (r"[(\[][^()\[\]]{1,30}[)\]]", lambda found: re.sub(r"(?<=\d)[,;] (?=[-⊖]?\d)", _UNKNOWN, found[0])),
    # A variable, a function or a subscript.
    (rf"(?<![{_LETTER}\\'’/])(?<![\d)}}] )(?<![\d)}}])[a-zA-Z](?= ?[+×/^⊖<>≤≥]| - |-\d|[(_√π\\])", _UNKNOWN),
    (rf"(?:(?<=[\d+×^⊖√π({{}}])|(?<=[+×-] )|(?<=\d[-/)]))(?!{_UNIT}\b|[eE][-+]?\d)[a-z](?![{_LETTER}.]\w)"
     rf"(?![{_LETTER})])", _UNKNOWN),
    (rf"\b(?:{_FUNCTION}|root of|0[xb](?=\w))(?![a-z]{{2}})"
     r"(?= ?[\d(_^√π\\]|(?<=0x)[a-fA-F])", _UNKNOWN),
    (rf"(?<=[{_LETTER}])(?<!\d[eE])\d+(?:[.,]\d+)*|(?<=[{_LETTER}]{{2}})-(?=\d)", " ; "),
)  # fmt: skip
_PART = rf"{NUMBER}|\\[a-zA-Z]+|[-⊖+×*/^%‼√(){{}}\[\]_{_UNKNOWN}±∓<>≤≥≠∞∛∜|α-κνξπ-ω]"
_RUN = re.compile(rf"(?:{_PART})(?: ?(?:{_PART}))*")
# Only a space between two operands: they are two expressions.
_APART = re.compile(r"(?<=[\d)%\]])(?<![_^]\d) (?=[\d(\[]|\.\d|-\d)")
_HAS_A_NUMBER = re.compile(r"[\dπ∞]")
_EQUALS = re.compile(rf"[ {_LETTER}]{{0,20}}[=≈]")
_TO_GRAMMAR = str.maketrans("⊖×‼", "-*!")
# Most lines need none of the above.
_PLAIN_WORDS = r"(?:[A-Za-zäöüß]{2,}+[.,:!]? ?)*+"
_ONE_PLAIN_NUMBER = re.compile(rf"({_PLAIN_WORDS}(?<![^ ]))(\d+(?:[.,]\d+)?)((?:[.,]|[.,]? {_PLAIN_WORDS})?)")
_TELLING_WORDS = re.compile(
    rf"(?:{'|'.join(_SCALES)}|[Mm]inus|[Nn]egative|percent|Prozent|pi|sqrt|root|squared|cubed|half|dozen|mil|{_FUNCTION})\b"
)
_DASHED = re.compile(r"[\d.,]+%? - [\d.,]+%?")


class Expression(NamedTuple):
    text: str
    """In the grammar of `arithmetic`."""
    before: str
    after: str
    """The words around it, as far as the next expression."""
    step: str = ""
    """The expression that is said to equal it."""

    @property
    def is_a_step(self) -> bool:
        return bool(_EQUALS.match(self.after))


def formula(latex: str) -> str:
    """What stands between LaTeX's delimiters, as a part of a line."""
    return _rewritten(_rewritten(latex.strip(), _LATEX), _IN_FORMULA)


def with_formulas(text: str) -> str:
    """The text with each of its formulas in line."""
    if "$" not in text and "\\" not in text:
        return text
    return _FORMULA.sub(lambda found: f" {formula(found[found.lastindex or 0])} ", text)


def expressions(line: str) -> list[Expression]:
    """Those that hold a number, in a line that went through `with_formulas`."""
    if (plain := _ONE_PLAIN_NUMBER.fullmatch(line)) and not any(map(_TELLING_WORDS.match, line.split())):
        return [Expression(plain[2], plain[1], plain[3])]
    line = line if line.isascii() else re.sub(r"(?<![\d)] )− (?=\d)", "−", line).translate(_SIGNS)
    if "\\" in line or "{" in line:
        line = _rewritten(line, _LATEX)
    line = _APART.sub(" ; ", _rewritten(line, _TO_ARITHMETIC))
    runs = [run for run in _RUN.finditer(line) if _HAS_A_NUMBER.search(run[0])]
    ends = [0, *(run.end() for run in runs)]
    starts = [*(run.start() for run in runs), len(line)]
    around = [line[end:start] for end, start in zip(ends, starts, strict=True)]
    found: list[Expression] = []
    for run, before, after in zip(runs, around, around[1:], strict=False):
        step = found[-1].text if found and found[-1].is_a_step else ""
        found.append(Expression(_trimmed(run[0], before), before, after, step))
    return found


def _trimmed(run: str, before: str) -> str:
    """Without the punctuation of the prose around it."""
    run = run.strip("| ").rstrip("-/([{ ").lstrip(")]} ")
    if run.startswith("- ") and not before.rstrip().endswith("="):
        run = run[2:]
    for left, right in ("()", "[]", "{}"):
        extra = run.count(left) - run.count(right)
        if (extra > 0 and run.startswith(left)) or (extra < 0 and run.endswith(right)):
            run = (run[1:] if extra > 0 else run[:-1]).strip()
        elif run.startswith(left) and run.endswith(right) and run.count(left) == 1:
            run = run[1:-1].strip()
    return run + _UNKNOWN if _DASHED.fullmatch(run) else run.translate(_TO_GRAMMAR)
