"""Text that is not UTF-8 is read right, or refused with its line."""

import json

import pytest

from tests.inputs import OK, pairs, results_of, saved
from tests.support import cli, write_project
from voirdire.errors import InputError
from voirdire.files.text import read_text
from voirdire.settings.project import load_project

GERMAN = "Die Gebühr für Schüler wird im März ermäßigt."
POLISH = "Opłata wynosi trzydzieści złotych, proszę czekać."


@pytest.mark.parametrize(
    ("encoding", "sentence"),
    [
        *((name, GERMAN) for name in ("mac-roman", "cp850")),
        *((name, POLISH) for name in ("cp1250", "iso8859-2", "cp852")),
        *((name, "The answer is from a señor") for name in ("mac-roman", "cp850")),
        ("cp1254", "Başvuru yarın değerlendirilir."),
        ("cp1257", "Mokestis yra trisdešimt eurų."),
        ("koi8-r", "Плата составляет тридцать рублей."),
        ("cp1251", "Да"),
        ("big5", "費用是三十元。"),
    ],
)
def test_a_doubtful_code_page_is_refused_until_it_is_named(tmp_path, encoding, sentence):
    text = "id;answer\n" + "1;Nothing special.\n" * 9000 + f"2;{sentence}\n"
    path = saved(tmp_path / "a.csv", text, encoding)
    with pytest.raises(InputError, match=r"(?s)line 9002: not UTF-8.*encoding: "):
        read_text(path)
    assert read_text(path, encoding) == text


@pytest.mark.parametrize("stated", [None, "cp1252", "utf-8"])
@pytest.mark.parametrize("place", [0, 500, 999])
def test_one_row_in_another_encoding(tmp_path, place, stated):
    rows = [f"{n};{GERMAN}\n".encode("cp1252" if n == place else "utf-8") for n in range(1000)]
    (tmp_path / "a.csv").write_bytes(b"".join(rows))
    with pytest.raises(InputError, match=f"line {place + 1}: not UTF-8"):
        read_text(tmp_path / "a.csv", stated)


def test_one_row_of_utf8_in_a_code_page(tmp_path):
    (tmp_path / "a.csv").write_bytes(f"{GERMAN}\n".encode("cp1252") * 50 + GERMAN.encode())
    with pytest.raises(InputError, match="unlike some text in line 51"):
        read_text(tmp_path / "a.csv")


def test_a_stated_encoding_that_does_not_fit(tmp_path):
    with pytest.raises(InputError, match="line 2: not in the encoding utf-8"):
        read_text(saved(tmp_path / "a.csv", f"answer\n{GERMAN}\n", "cp1252"), "utf-8")
    with pytest.raises(InputError, match="encoding: 'klingon' is no encoding"):
        load_project(write_project(tmp_path, encoding="klingon"))


def test_the_setting_holds_for_every_file_that_is_not_unicode(tmp_path):
    saved(tmp_path / "a.csv", f"id;answer\nł;{POLISH}\n", "cp1250")
    saved(tmp_path / "b.csv", f"id;answer\nü;{GERMAN}\n")
    saved(tmp_path / "ratings.csv", "id;old;new\nł;yes;no\nü;no;no\n", "cp1250")
    saved(tmp_path / "gold.csv", "id;value\nł;yes\n", "cp1250")
    judges = {"old": {"provider": "recorded", "path": "ratings.csv"}}
    config = {"samples": ["a.csv", "b.csv"], "gold": "gold.csv", "judges": judges, "encoding": "cp1250"}
    results = results_of(tmp_path, None, [OK], **config)
    found = pairs(results, "SELECT sample_id, answer, value FROM samples JOIN judgments USING (sample_id)")
    assert found == {"ł": (POLISH, "true"), "ü": (GERMAN, "false")}
    assert results.value("SELECT sample_id FROM gold") == "ł"
    compared = cli("compare", tmp_path / "ratings.csv", "--encoding", "cp1250", "--json")
    assert json.loads(compared.stdout)[0]["patterns"][0]["examples"] == ["ł"]


def test_another_encoding_is_read_anew(tmp_path):
    saved(tmp_path / "a.csv", f"id;answer\n1;{POLISH}\n", "cp1250")
    check = [{"id": "short", "check": "word_count", "max": 9}]
    for encoding in ("cp1252", "cp1250"):
        results = results_of(tmp_path, None, check, samples="a.csv", encoding=encoding)
    assert results.value("SELECT answer FROM samples") == POLISH
