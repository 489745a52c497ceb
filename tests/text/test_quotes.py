"""Checked quotes, and sentences as evidence."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.simulator import evidence, truth
from benchmarks.workload import ask
from tests.inputs import OK, pairs, results_of
from tests.support import simulator
from voirdire.text.quotes import find_quote
from voirdire.text.sentences import sentences


@pytest.mark.parametrize(
    ("quote", "text", "span"),
    [
        ('"am 3. Mai"', "Termin „am  3. Mai“", "am  3. Mai"),
        ("SEHR geehrte frau", "Sehr\u00a0geehrte\nFrau Roth", "Sehr\u00a0geehrte\nFrau"),
        ("is very good", "It is **very** _good_.", "is **very** _good"),
        ("it's due", "So it’s due.", "it’s due"),
        ("Cafe\u0301 STRASSE", "Café Straße", "Café Straße"),
        ("final 5", "The ﬁnal ５.", "ﬁnal ５"),
        ("z.B. 10 %", "Etwa z. B. 10%.", "z. B. 10%"),
        ("Zahlung", "Die Zah\u00adlung.", "Zah\u00adlung"),
        ("1 200 Euro", "Nur 1\u202f200 Euro.", "1\u202f200 Euro"),
        ("Dear … regards", "Dear Sir, kind regards!", "Dear Sir, kind regards"),
        ("[...] Sir [...] kind...", "Dear Sir, kind regards!", "Sir, kind"),
        ("one two", "> one\n> two", "one\n> two"),
        ("서울역", "가게는 서울역에서 가깝습니다.", "서울역에서"),
        ("يفتح المتجر", "وَيَفْتَحُ المَتْجَرُ في التاسعة.", "وَيَفْتَحُ المَتْجَرُ"),
        ("שלום", "שָׁלוֹם לך", "שָׁלוֹם"),
        ("еще раз", "Ещё раз.", "Ещё раз"),
        ("Saved. Anything else?", '[{"content": "Saved.\\nAnything else?"}]', "Saved.\\nAnything else"),
        ("im Café", '["im Caf\\u00e9"]', "im Caf\\u00e9"),
        (
            "the docs first",
            "Read [the docs](http://a.example/b) first",
            "the docs](http://a.example/b) first",
        ),
        ("R&D is big", "R&amp;D is <b>big</b>", "R&amp;D is <b>big"),
        ("Stir. Serve.", "1. Stir [2].\n2. Serve.", "Stir [2].\n2. Serve"),
        ("Zahlung", "Die Zah-\nlung", "Zah-\nlung"),
        ("Dear … regards", "Dear Sir, I cannot. Kind regards", "Dear Sir, I cannot. Kind regards"),
        ("東京です", "首都は東京です。", "東京です"),
    ],
)
def test_a_real_quote_is_found(quote, text, span):
    start, end = find_quote(quote, text)
    assert text[start:end] == span


@pytest.mark.parametrize(
    ("quote", "text"),
    [
        ("am 8. Mai", "Termin „am  3. Mai“"),
        ("200 euros", "It is 1,200 euros"),
        ("200 Euro", "Es sind 1 200 Euro"),
        ("1.200", "It is 1,200"),
        ("15", "It is 1.5"),
        ("12", "Rooms 1 2"),
        ("5 mg", "Take .5 mg"),
        ("5 degrees", "It is -5 degrees"),
        ("5 €", "It is 5 $"),
        ("a > b", "So a < b"),
        ("possible", "It is impossible"),
        ("not able", "It is notable"),
        ("we're late", "They were late"),
        ("I can", "I can't"),
        ("is good", "It is not good"),
        ("It is … good", "It is not very good"),
        ("Das ist ... möglich", "Das ist leider nicht möglich."),
        ("refundable", "It is non-refundable"),
        ("可能", "这不可能"),
        ("가능", "불가능합니다"),
        ("필요", "필요없다"),
        ("a eq b", "So a \\neq b"),
        ("schon", "schön"),
        ("regards … Dear", "Dear Sir, kind regards"),
        ("Sir … Sir", "Dear Sir"),
        ("...", "Well ... yes"),
        ('"" – !', '"" – !'),
        ("", "Anything"),
    ],
)
def test_a_changed_or_wordless_quote_is_a_miss(quote, text):
    assert find_quote(quote, text) is None


@given(st.lists(st.sampled_from(["Grüße", "3,5", "€uro", "it's", "東京", "x"]), min_size=1), st.data())
def test_any_run_of_words_is_found_in_any_dress(words, data):
    start = data.draw(st.integers(0, len(words) - 1))
    text = "".join(
        data.draw(st.sampled_from(["%s ", "**%s**\n", "„%s“  ", "_%s_ "])) % word for word in words
    )
    assert find_quote(" ".join(words[start:]).upper(), text)
    assert not find_quote(" ".join([*words[start:], "more"]), text)


@given(st.text(), st.text())
def test_any_span_lies_in_the_text(quote, text):
    span = find_quote(quote, f"{text} {quote}")
    assert span is None or 0 <= span[0] < span[1] <= len(text) + 1 + len(quote)


@pytest.mark.parametrize(
    "parts",
    [
        ["Am 3. Mai kommt Dr. Roth.", "Es kostet z. B. 1.200 Euro inkl. Versand.", "Danke!"],
        ["Mr. Smith paid $3.50 in the U.S. yesterday.", "😀 Was it fine?"],
        ["42"],
        [],
    ],
)
@pytest.mark.parametrize("gap", [" ", "\r\n\r\n"])
def test_sentences(parts, gap):
    assert [sentence.text for sentence in sentences(gap.join(parts) + " ")] == parts


@given(st.text('aB1 .!?\n"😀ä-'))
def test_sentences_know_their_place(text):
    found = sentences(text)
    assert all(text[start:end] == sentence for sentence, start, end in found)
    assert bool(found) == bool(text.strip())


def test_a_missed_quote_is_retried_then_unrated_and_counted_by_verdict(tmp_path, sim):
    rows = [{"id": n, "answer": f"Hello. {evidence(n)}"} for n in range(10)]
    judges = {name: sim.judge(name) for name in ("steady", "liar")}
    results = results_of(tmp_path, rows, [{"id": "c", "ask": ask(0)}], judges=judges, retries=1)
    passes = sum(truth(n, 0) for n in range(10))
    assert 0 < passes < 10
    assert sim.calls("liar") == 10 + passes
    assert pairs(
        results, "SELECT status, count(*), max(quote) FROM judgments WHERE judge = 'liar' GROUP BY 1"
    ) == {
        "unrated": (passes, None),
        "rated": (10 - passes, None),
    }
    assert pairs(results, "SELECT judge, verdict, unrated FROM quote_misses") == {"liar": ("true", passes)}
    spans = "SELECT sample_id, quote, quote_start, quote_end FROM judgments WHERE judge = 'steady'"
    assert pairs(results, spans) == {str(n): (evidence(n), 7, 7 + len(evidence(n))) for n in range(10)}


def test_when_and_from_where_a_quote_is_owed(tmp_path, sim):
    number = next(n for n in range(100) if not truth(n, 0))
    rows = [{"answer": f"#s{number}#", "context": evidence(number)}]
    criteria = [
        OK | {"id": when, "evidence": when} for when in ("when_true", "when_false", "always", "never")
    ]
    criteria.append(OK | {"id": "context", "evidence": "always", "quote_from": "context"})
    results = results_of(tmp_path, rows, criteria, judges={"steady": sim.judge()}, retries=0)
    assert pairs(results, "SELECT criterion, status, quote FROM judgments") == {
        "when_true": ("rated", None),
        "when_false": ("unrated", None),
        "always": ("unrated", None),
        "never": ("rated", None),
        "context": ("rated", evidence(number)),
    }


def test_per_sentence_asks_once_for_each_and_names_a_sentence(tmp_path):
    script = tmp_path / "script.json"
    script.write_text(
        json.dumps({"1": {"content": '{"verdict": true}'}, "2": {"content": '{"verdict": false}'}})
    )
    rows = [{"id": n, "context": f"#s{n}#", "answer": "It rains. It pours. It stops."} for n in (1, 2)]
    with simulator(tmp_path, "--script", script) as sim:
        results = results_of(tmp_path, rows, None, rubric="grounded", judges={"j": sim.judge("scripted")})
        assert sim.calls() == 6
    found = pairs(results, "SELECT sample_id, value, quote FROM judgments")
    assert found == {"1": ("true", "It rains."), "2": ("false", "It rains.")}
