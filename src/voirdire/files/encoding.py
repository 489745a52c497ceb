"""The encoding of a text file: Unicode, the one that the user states, or the one that chardet is sure of."""

import re
from collections import deque
from pathlib import Path

from voirdire import limits
from voirdire.errors import InputError
from voirdire.files.compressed import open_bytes, open_unpacked

_WIDE = "utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be"
_TRUSTED = "cp1252 cp1251 cp932 cp949 gb18030"
"""chardet takes the others for each other too often, so they are only suggested."""
_CODE_PAGES = (
    f"{_TRUSTED} cp1250 cp1253 cp1254 cp1255 cp1256 cp1257 cp874 big5 euc-jp iso8859-2 koi8-r cp850 cp852 "
    "cp866 mac-roman mac-cyrillic"
)
_CLEAR_LEAD, _LEAST_LETTERS = 1.1, 8
# Too little text for a clear lead is still read where chardet's first choice gives only everyday letters.
_EVERYDAY = re.compile(r"[\0-\x7fàáâãäåçéêëíñóôöúüß€°±²µ½]*")
_LOOKS_FOREIGN = frozenset("ðþýÐÞÝ")
"""What the letters of Baltic and Turkish code pages become in cp1252."""
_PASSAGE = re.compile(rb"[ -~]{0,16}(?:[\x80-\xff][ -~]{0,16})+")


def known_encoding(name: str) -> str:
    """The name, if it is that of a text encoding. Raises ValueError."""
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is no encoding. Some are cp1252, cp1250 and mac-roman") from None
    return name


def encoding_of(path: Path, stated: str | None) -> str:
    """`stated` is for the files that are not Unicode, so that a project can have both kinds."""
    with open_bytes(path) as file:
        head = file.read(1 << 16)
    if b"\0" in head and (wide := _readings(head, _WIDE)):
        return wide[0][0]
    try:
        with open_unpacked(path, "utf-8", newline="") as text:
            deque(iter(lambda: text.read(limits.MB), ""), maxlen=0)
    except UnicodeError:
        return _code_page(path, stated)
    return "utf-8-sig"


def _readings(data: bytes, encodings: str) -> list[tuple[str, float, str]]:
    """Encoding, confidence and text, the likeliest first. Encodings that give the same text count once."""
    import chardet

    readings: dict[str, tuple[str, float, str]] = {}
    for found in chardet.detect_all(
        data, True, compat_names=False, include_encodings=encodings.split(), no_match_encoding=None
    ):
        if name := found["encoding"]:
            text = data.decode(name, "replace")
            readings.setdefault(text, (name, found["confidence"], text))
    return list(readings.values())


def _code_page(path: Path, stated: str | None) -> str:
    utf8, other = _passages(path)
    where = f"{path}, line {min(other.values())}: not UTF-8"
    # A few bytes of a code page can be UTF-8 by chance, so a stated one holds unless half the text is.
    if len(utf8) >= (len(other) if stated else 1):
        cure = "Save all of it as UTF-8, or if none of it is, name its `encoding`"
        raise InputError(f"{where}, unlike some text in line {min(utf8.values())}. {cure}.")
    if stated:
        for line in (line for passage, line in other.items() if not _is_in(stated, passage)):
            raise InputError(f"{path}, line {line}: not in the encoding {stated}. Save it as UTF-8.")
        return stated
    readings = [*_readings(b"\n".join(other), _CODE_PAGES), *[("", 0.0, "")] * 2]
    (best, confidence, text), (_, rival, _) = readings[:2]
    letters = sum(not letter.isascii() for letter in text)
    enough = _LOOKS_FOREIGN.isdisjoint(text) if best == "cp1252" else letters >= _LEAST_LETTERS
    if (
        best in _TRUSTED.split()
        and enough
        and (confidence >= _CLEAR_LEAD * rival or _EVERYDAY.fullmatch(text))
    ):
        return best
    offers = "".join(f"\n  encoding: {name}    # {text[:40]!r}" for name, _, text in readings[:3] if name)
    raise InputError(
        f"{where}, and its encoding cannot be told for sure. Save it as UTF-8, or name the encoding "
        f"that reads right in the config, or with --encoding.{offers}"
    )


def _is_in(encoding: str, data: bytes) -> bool:
    try:
        data.decode(encoding)
    except UnicodeError:
        return False
    return True


def _passages(path: Path) -> tuple[dict[bytes, int], dict[bytes, int]]:
    """The text around each character that is not ASCII, with its line: that in UTF-8, and the other."""
    utf8: dict[bytes, int] = {}
    other: dict[bytes, int] = {}
    with open_unpacked(path, "latin-1") as lines:
        for number, line in enumerate(lines, 1):
            for passage in () if line.isascii() else _PASSAGE.findall(line.encode("latin-1")):
                (utf8 if _is_in("utf-8", passage) else other).setdefault(passage, number)
    return utf8, other
