"""Looking a judge's quote up in the text that it claims to quote."""

import html
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import regex

Span = tuple[int, int]

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTERS = rf"[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+"
_TOKEN = regex.compile(
    rf"""(?:(?<![\w)])[-−–])?(?:(?<![\w.)])\.)?
      (?:\d{{1,3}}(?:\p{{Zs}}\d{{3}}(?!\d))+|\d+)(?:[*_]*[.,:/'’][*_]*\d+)*
    | [{_UNSPACED}]\p{{M}}* | {_LETTERS}(?:['’*\p{{Cf}}]+{_LETTERS})*
    | (?!(?<=^[> ]{{0,8}})>(?!\ ?\d))[[\p{{S}}\p{{No}}\p{{Nl}}%]--[`´~|]]""",
    regex.VERBOSE | regex.VERSION1 | regex.MULTILINE,
)
# Arabic and Hebrew are written with or without their vowel marks, and Russian with or without stress marks.
_IGNORED = regex.compile(r"[*_\p{Cf}\ufe0f\u0591-\u05c7\u064b-\u065f\u0670]|(?<=\p{Cyrillic})\u0301")
_ALIKE = str.maketrans("−–’ʼأإآٱё", "--''ااااе", "\N{ARABIC TATWEEL}")
_ELLIPSIS = re.compile(r"\.\s?\.\s?\.|…")
_WORDLIKE = re.compile(r"[^\W_]")
_EDGE = "\0"
# Korean writes its particles, and Arabic and Hebrew their "and", as a part of the word.
_PARTICLES = """은 는 이 가 을 를 의 에 에서 에게 께 한테 로 으로 와 과 도 만
부터 까지 보다 처럼 이나 입니다 이다 예요 이에요"""
_WORD_END = re.compile(rf"(?:{'|'.join(_PARTICLES.split())}){{0,2}}{_EDGE}")
_WORD_START = re.compile(rf"{_EDGE}[\N{{ARABIC LETTER WAW}}\N{{HEBREW LETTER VAV}}]?\Z")
_NEGATING_PREFIX = re.compile(r"(?:\b(?:non|un|nicht)[-‐‑]|[不没未非无無])\Z", re.I)
_NEGATION = re.compile(
    r"(?:\b(?:not|no|never|cannot|nicht|nie|kein\w*)|n['’]t)\b(?:[ *_]+\w+){0,2}[ *_]*\Z", re.I
)
_MARKUP = re.compile(
    r"""(?P<hyphen>(?<=[^\W\d])-\r?\n(?=[^\W\d])) | (?P<entity>&\#?\w{1,8};)
    | \]\([^()\s]{1,2000}\) | \[\^?\d{1,3}\] | ^[ ]{0,8}\d{1,2}[.)](?=[ ])
    | </?(?:a|b|i|u|p|br|em|strong|span|code|li|ul|ol|div|h\d|t[dhr])\b[^<>]{0,2000}>""",
    re.VERBOSE | re.MULTILINE,
)
_JSON_ESCAPE = re.compile(r"\\(?:u(?P<code>[0-9a-fA-F]{4})|[nrt\\])")
_FILLER = "\N{WORD JOINER}"


def find_quote(quote: str, text: str) -> Span | None:
    """Where the quote stands, or None.

    Case, spacing, punctuation, markup and Unicode form do not count, and an ellipsis may skip words,
    but no negation. Words and numbers must be whole: "200" is not in "1,200", nor "possible" in "impossible".
    """
    quote = quote.strip()
    if not _WORDLIKE.search(quote):
        return None
    if span := _verbatim(quote, text) or _by_tokens(quote, text):
        return span
    seen = _as_seen(text)
    if seen == text or not (span := _by_tokens(quote, seen)):
        return None
    return span[0], len(seen) - len(seen[span[1] :].lstrip(_FILLER))


def _by_tokens(quote: str, text: str) -> Span | None:
    joined, starts, ends = _indexed(text)
    spans: list[Span] = []
    at = 0
    for part in _ELLIPSIS.split(quote):
        if not (piece := _tokens(part)[0].strip(_EDGE)):
            continue
        for first, last in _as_words(piece, joined, at):
            before = text[max(0, starts[first] - 60) : starts[first]]
            skipped = before[max(0, len(before) - starts[first] + spans[-1][1]) :] if spans else ""
            if not (_NEGATING_PREFIX.search(before) or _NEGATION.search(skipped)):
                spans.append((starts[first], ends[at := last]))
                break
        else:
            return None
    return (spans[0][0], spans[-1][1]) if spans else None


def _as_words(piece: str, joined: str, at: int) -> Iterator[Span]:
    """The edges around each place after `at` where the piece stands as whole words."""
    while (at := joined.find(piece, at + 1)) >= 0:
        start, end = _WORD_START.search(joined, max(0, at - 2), at), _WORD_END.match(joined, at + len(piece))
        if start and end:
            yield start.start(), end.end() - 1


def _as_seen(text: str) -> str:
    """The text as a reader sees it: without markup, and without escapes if it is JSON. Its length is kept."""
    if text.lstrip().startswith(("[", "{")):
        text = _JSON_ESCAPE.sub(lambda m: _in_place(m, chr(int(m["code"], 16)) if m["code"] else " "), text)
    return _MARKUP.sub(
        lambda m: _in_place(m, html.unescape(m[0]) if m["entity"] else "" if m["hyphen"] else " "), text
    )


def _in_place(markup: re.Match[str], shown: str) -> str:
    return shown.ljust(len(markup[0]), _FILLER)


def _verbatim(quote: str, text: str) -> Span | None:
    """The common case, where the quote stands between spaces and cannot be a part of a number."""
    start = text.find(quote)
    end = start + len(quote)
    apart = start >= 0 and not (text[max(start - 1, 0) : start] + text[end : end + 1]).strip()
    return (start, end) if apart and not quote[0].isdigit() and not quote[-1].isdigit() else None


def _tokens(text: str) -> tuple[str, dict[int, int], dict[int, int]]:
    """The folded tokens with a mark at each edge, and the way back from those marks to the text."""
    pieces, starts, ends, at = [_EDGE], {}, {}, 0
    for token in _TOKEN.finditer(text):
        piece = unicodedata.normalize("NFKC", token[0]).casefold().translate(_ALIKE)
        if piece := piece if piece.isalnum() else _IGNORED.sub("", piece):
            starts[at] = token.start()
            at += len(piece) + 1
            ends[at] = token.end()
            pieces.append(piece + _EDGE)
    return "".join(pieces), starts, ends


_indexed = lru_cache(maxsize=64)(_tokens)
