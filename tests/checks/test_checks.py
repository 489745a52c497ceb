"""Criteria that Python decides."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.inputs import pairs, results_of, rubric_of, saved
from tests.support import score
from voirdire.checks.base import NotApplicable, Undecidable
from voirdire.checks.registry import check_named
from voirdire.errors import InputError
from voirdire.text.thinking import split_thinking


def decide(name, answer, reference=None, **options):
    """True or False, or the status where there is no verdict."""
    try:
        return check_named(name, options).decide(answer, {"reference": reference})[0]
    except NotApplicable:
        return "skipped"
    except Undecidable:
        return "unrated"


@pytest.mark.parametrize(
    ("name", "answer", "count"),
    [
        ("word_count", "Die E-Mail – kostet 1.200 € !", 4),
        ("word_count", "# Title\n\n- one\n- two\u00a0three\n\n--- 😀", 4),
        ("word_count", "", 0),
        ("word_count", "我们明天去北京。", 4),
        ("word_count", "ฉันชอบกินข้าว", 4),
        ("word_count", "iPhone を買う, ok", 4),
        ("list_items", "1、苹果\n2、香蕉\n・りんご", 3),
        ("sentence_count", "今天下雨。明天晴！", 2),
        ("char_count", " Grüße\r\n👨‍👩‍👧 ", 7),
        ("sentence_count", "Am 3. Mai kommt Dr. Roth. Er zahlt z. B. 3,50 Euro zzgl. Porto. Gut!", 3),
        ("sentence_count", " \n", 0),
        ("list_items", "Three:\n1. one\n   - inner\n2) two\n* three\n\n* * *\n**bold**\n-5 degrees", 3),
    ],
)
def test_counts_and_their_inclusive_bounds(name, answer, count):
    assert decide(name, answer, min=count, max=count) is True
    assert decide(name, answer, min=count + 1) is False
    assert not count or decide(name, answer, max=count - 1) is False


@pytest.mark.parametrize(
    ("name", "options", "answer", "expected"),
    [
        ("regex", {"pattern": r"RE-\d{4}\b"}, "See RE-2024.", True),
        ("regex", {"pattern": "^Dear"}, "dear Sir", False),
        ("regex", {"pattern": "^Dear", "ignore_case": True}, "dear Sir", True),
        ("regex", {"pattern": "^(a|aa)+$"}, "a" * 60 + "!", "unrated"),
        ("contains", {"text": ["viele grüsse", "a.b"]}, "Viele\nGrüße, a.b", True),
        ("contains", {"text": ["one", "two"]}, "one", False),
        ("contains", {"text": ["one", "two"], "mode": "any"}, "one", True),
        ("contains", {"text": "One", "ignore_case": False}, "one", False),
        ("omits", {"text": ["Gebühr", "Inkasso"]}, "Eine Mahngebühr.", False),
        ("omits", {"text": ["Gebühr", "Inkasso"]}, "Danke.", True),
        ("exact", {"expected": ["Köln", "Cologne"]}, " cologne.\n", True),
        ("exact", {"expected": "Ko\u0308ln"}, "Köln", True),
        ("exact", {"expected": "Köln"}, "Nicht Köln", False),
        ("exact", {"reference": '["Köln", "Cologne"]'}, "Köln", True),
        ("exact", {"reference": "['Köln', 'Cologne']"}, "Köln", True),
        ("exact", {"reference": """['Köln' "l'Aja"]"""}, "l’Aja", True),
        ("omits", {"text": "I'm sorry"}, "I’m sorry.", False),
        ("contains", {"text": "„gut“"}, 'Er sagt "gut".', True),
        ("omits", {"text": '"'}, "Er sagt „gut“.", True),
        ("json_schema", {"schema": {"items": {"multipleOf": 0.01}}}, '[19.99, 0.07, 3, "a"]', True),
        ("json_schema", {"schema": {"multipleOf": 0.01}}, "19.995", False),
        ("exact", {}, "Köln", "skipped"),
        ("exact", {"expected": "東京"}, "東京。", True),
        ("exact", {"expected": "दिल्ली"}, "दिल्ली।", True),
        ("sentence_count", {"max": 1}, "วันนี้ฝนตก พรุ่งนี้แดดออก", "unrated"),
        ("json", {}, '~~~json\n{"a": 1}\n~~~', True),
        ("json_schema", {"schema": {"format": "date"}}, '"2024-02-30"', False),
        ("json_schema", {"schema": {"format": "date-time"}}, '"2024-02-03T10:00:00Z"', True),
        ("json_schema", {"schema": {"format": "uri"}}, '"no address"', False),
        ("json_schema", {"schema": {"format": "email"}}, '"ask @ the desk"', False),
        ("json_schema", {"schema": {"format": "iri"}}, '"a:b"', "unrated"),
        ("language", {"language": "mr"}, "हम कल शाम को अपने दोस्तों के साथ फ़िल्म देखने जाएँगे।", False),
        ("language", {"language": "hi"}, "हम कल शाम को अपने दोस्तों के साथ फ़िल्म देखने जाएँगे।", True),
        ("language", {"language": "ru"}, "Я сьогодні вранці йду на ринок, щоб купити овочі.", False),
        ("language", {"language": "de"}, "Vielen Dank!", True),
        ("address", {"form": "formal"}, "Die Pakete sind da. Sie liegen im Flur.", "unrated"),
        ("json", {}, '```json\n{"a": 1}\n```', True),
        ("json", {"fence": False}, '```json\n{"a": 1}\n```', False),
        ("json", {}, 'Here: {"a": 1}', False),
        ("json", {}, '{"a": NaN}', False),
        ("json", {}, "[" * 100_000, False),
        ("json_schema", {"schema": {"required": ["a"]}}, '{"a": 1}', True),
        ("json_schema", {"schema": {"required": ["a"]}}, '{"b": 1}', False),
        ("json_schema", {"schema": {"$ref": "other.json"}}, "{}", "unrated"),
        ("language", {"language": "de"}, "Das geht so:\n```\nprint('this is the way to do it')\n```", True),
        ("language", {"language": "de"}, "Thank you, this is good.", False),
        ("language", {"language": "EN"}, "Thank you, this is good.", True),
        ("language", {"language": "de"}, "Berlin", "skipped"),
        ("language", {"language": "de"}, "", False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_matches_formats_and_language(name, options, answer, expected):
    assert decide(name, answer, **options) == expected


@pytest.mark.parametrize(
    ("answer", "number"),
    [
        ("200 + 38 = **238** Euro.", 238),
        ("Es sind 1.200,50 €", 1200.5),
        ("It is $1,200.50", 1200.5),
        ("1 000 000", 1e6),
        ("1.000.000", 1e6),
        ("3,5", 3.5),
        ("0.125", 0.125),
        ("It is .5", 0.5),
        ("It is 1/2.", 0.5),
        ("−5 °C", -5),
        ("-$5", -5),
        ("Pages 3-5", 5),
        ("1,2,3", 3),
        ("5 m^2", 5),
        ("1.5e3", 1500),
        (r"\boxed{1{,}200{,}000}", 1.2e6),
    ],
)
@pytest.mark.parametrize("decimal", [None, ".", ","])
def test_the_last_number_where_it_has_one_reading(answer, number, decimal):
    assert decide("numeric", answer, expected=number, decimal=decimal) is True
    assert decide("numeric", answer, expected=number + 0.01, decimal=decimal) is False


def test_a_number_with_two_readings_is_not_guessed():
    assert decide("numeric", "1.200 Euro", expected=1200) == "unrated"
    assert decide("numeric", "1.200 Euro", expected=1200, decimal=",") is True
    assert decide("numeric", "1.200 Euro", expected=1200, decimal=".") is False
    assert decide("numeric", "1.200 Euro", expected=7) is False
    assert decide("numeric", "1.200 Euro", reference="Es sind 1.200.") is True


def test_numbers_against_a_reference():
    assert decide("numeric", "3.14", reference="about 3.1416", tolerance=0.01) is True
    assert decide("numeric", "No idea.", reference="3") is False
    assert decide("numeric", "3", reference="three") == "unrated"


@given(st.text("019.,-−/e{}$' \u202f", max_size=30))
def test_no_digits_crash_the_numeric_check(answer):
    assert decide("numeric", answer, expected=1) in (True, False, "unrated")


@pytest.mark.parametrize(
    ("answer", "form"),
    [
        ("Können Sie mir helfen?", "formal"),
        ("Ihr Paket kommt morgen.", "formal"),
        ("Ich habe ihr das Buch gegeben. Kommen Sie!", "formal"),
        ("Die Firma findet ihr neues Logo gut, wie Sie wissen.", "formal"),
        ("Nutzen Sie `du -sh` oder https://example.org/dir.", "formal"),
        ("Kannst du helfen?", "informal"),
        ("Sie ist nett. Hast du sie gesehen?", "informal"),
        ("Habt ihr Zeit?", "informal"),
        ("Schick mir die Daten.", "informal"),
        ("Kommt ihr morgen?", "informal"),
        ("Morgen bekommt ihr das Paket.", "informal"),
        ("Ich hoffe, Ihr habt Euch erholt.", "informal"),
        ("Wir danken Ihnen. Melde dich bald.", None),
        ("Der Preis ist 5 Euro.", None),
    ],
)
def test_the_form_of_address(answer, form):
    met = [each for each in ("formal", "informal") if decide("address", answer, form=each)]
    assert met == ([form] if form else [])


def test_an_optional_address_forbids_only_the_other_form():
    assert decide("address", "Der Preis ist 5 Euro.", form="formal", optional=True) is True
    assert decide("address", "Das zahlst du.", form="formal", optional=True) is False


@pytest.mark.parametrize(
    ("criterion", "complaint"),
    [
        ({"check": "word_count"}, "needs `min`, `max` or both"),
        ({"check": "word_count", "min": 3, "max": 2}, "`min` is above `max`"),
        ({"check": "regex", "pattern": "("}, "not a regular expression"),
        ({"check": "json_schema", "schema": {"type": "text"}}, "not a JSON Schema"),
        ({"check": "language", "language": "German"}, "two-letter code"),
        ({"check": "nowhere:check"}, "No module named 'nowhere'"),
        ({"check": "textwrap:indent"}, "missing a required argument"),
    ],
)
def test_wrong_options_are_refused(tmp_path, criterion, complaint):
    with pytest.raises(InputError, match=complaint):
        rubric_of(tmp_path, [{"id": "c"} | criterion])


def test_a_schema_in_yaml_keeps_its_types(tmp_path):
    schema = "{additionalProperties: false, properties: {n: {const: 4}, ok: {enum: [yes, no]}}}"
    check = rubric_of(tmp_path, f"criteria: [{{id: c, check: json_schema, schema: {schema}}}]").rules[0].check
    answers = ['{"n": 4, "ok": "no"}', '{"n": "4"}', '{"ok": false}', '{"other": 1}']
    assert [check.decide(answer, {})[0] for answer in answers] == [True, False, False, False]


def test_a_text_to_look_for_keeps_its_spaces(tmp_path):
    check = rubric_of(tmp_path, 'criteria: [{id: c, check: omits, text: " AI "}]').rules[0].check
    answers = ["He said so.", "As an AI model", "As an\nAI model"]
    assert [check.decide(answer, {})[0] for answer in answers] == [True, False, False]


@pytest.mark.parametrize(
    "answer",
    [
        "[THINK]Keep it brief.[/THINK]Dark green.",
        "Keep it brief.</think>Dark green.",
        "◁think▷Keep it brief.◁/think▷Dark green.",
        "<|channel|>analysis<|message|>Keep it brief.<|end|>"
        "<|start|>assistant<|channel|>final<|message|>Dark green.<|return|>",
        "analysisKeep it brief.assistantfinalDark green.",
    ],
)
def test_scratch_work_is_no_part_of_the_answer(answer):
    assert split_thinking(answer) == ("Keep it brief.", "Dark green.")


@pytest.mark.parametrize(
    "answer", ["analysis of the data shows a rise.", "End it with [/THINK] or </think>."]
)
def test_a_mention_is_no_scratch_work(answer):
    assert split_thinking(answer) == (None, answer)


@pytest.mark.parametrize(
    "module",
    [
        "from lengths.most import MOST\ndef short(answer): return len(answer) <= MOST",
        "import lengths.most\ndef short(answer): return len(answer) <= lengths.most.MOST",
        "import lengths\ndef short(answer):\n  from lengths import most\n  return len(answer) <= most.MOST",
    ],
)
def test_an_edit_to_what_an_own_function_imports_counts(tmp_path, module):
    saved(tmp_path / "length_checks.py", module)
    (tmp_path / "lengths").mkdir()
    saved(tmp_path / "lengths" / "__init__.py", "")
    verdicts = []
    for most in (5, 1):
        saved(tmp_path / "lengths" / "most.py", f"MOST = {most}")
        check = rubric_of(tmp_path, [{"id": "c", "check": "length_checks:short"}]).rules[0].check
        verdicts.append(check.decide("Bonn", {})[0])
    assert verdicts == [True, False]


OWN = """
def mentions(answer, sample, times):
    if answer == "raises":
        raise KeyError("oops")
    odd = {"nothing": None, "text": "False"}
    return odd.get(answer, (answer.count(sample["city"]) >= times, "counted"))
"""


def test_an_own_function(tmp_path):
    module = saved(tmp_path / "city_checks.py", OWN)
    rows = [
        {"id": text, "answer": text, "city": "Bonn"} for text in ("Bonn", "Ulm", "raises", "nothing", "text")
    ]
    results = results_of(tmp_path, rows, [{"id": "c", "check": "city_checks:mentions", "args": {"times": 1}}])
    assert pairs(results, "SELECT sample_id, status, score FROM judgments") == {
        "Bonn": ("rated", 1),
        "Ulm": ("rated", 0),
        "raises": ("unrated", None),
        "nothing": ("skipped", None),
        "text": ("unrated", None),
    }

    before = module.stat().st_mtime
    saved(module, OWN.replace(">=", "<"))
    os.utime(module, (before + 1, before + 1))
    assert score(tmp_path)[1].value("SELECT score FROM judgments WHERE sample_id = 'Ulm'") == 1


def test_a_list_that_pandas_wrote_gives_its_items(tmp_path):
    rows = [{"answer": "Anna and Bob", "names": "['Anna', 'Bob']"}]
    criteria = [{"id": name, "check": name, "text": "{{ names }}"} for name in ("contains", "omits")]
    results = results_of(tmp_path, rows, criteria)
    assert pairs(results, "SELECT criterion, score FROM judgments") == {"contains": 1, "omits": 0}
