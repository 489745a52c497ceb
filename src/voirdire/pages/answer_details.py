"""Everything about one answer: its texts, with the quotes marked, and all that was said of it."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import NamedTuple

from voirdire.files.columns import ANSWERS, MESSAGES, TEXTS
from voirdire.row import Row
from voirdire.rubric.rule import text_about
from voirdire.store.results import Results
from voirdire.store.stream import stream
from voirdire.text.transcript import is_transcript, parts

_READING_ORDER = ("question", MESSAGES, *ANSWERS, "reference", "context")
_OF_SAMPLES = "JOIN (SELECT sample_id, _row FROM samples WHERE {where}) USING (sample_id)"
_PARTS = {
    "judgments": f"""SELECT _row, j.* FROM judgments j {_OF_SAMPLES} JOIN judges g USING (judge)
                     ORDER BY _row, g.position""",
    "verdicts": f"SELECT _row, v.* FROM verdicts v {_OF_SAMPLES} ORDER BY _row",
    "gold": f"SELECT _row, g.* FROM gold g {_OF_SAMPLES} ORDER BY _row, rater",
    "scores": f"""SELECT _row, judge, score, worst_case, best_case FROM answer_scores {_OF_SAMPLES}
                  ORDER BY _row, judge <> 'panel', judge""",
    "battles": f"""SELECT _row, b.* FROM (
                       SELECT coalesce(unnest([sample_a, sample_b]), p.sample_id) AS sample_id,
                              unnest([p.model_a, p.model_b]) AS model,
                              unnest([p.model_b, p.model_a]) AS opponent,
                              unnest([score, 1 - score]) AS won, criterion,
                              p.sample_id AS battle, _row AS battle_row
                       FROM (FROM battles WHERE judge = 'panel') JOIN pairs p USING (sample_id)
                       JOIN (SELECT sample_id, _row FROM samples) USING (sample_id)
                       WHERE p.model_a IS NOT NULL
                   ) b {_OF_SAMPLES} ORDER BY _row, criterion, battle_row""",
}


class Piece(NamedTuple):
    """A stretch of text, the quotes that cover it, and those of them that begin here."""

    text: str
    quotes: list[int]
    opens: list[int]
    heading: str | None
    """In a transcript, the role whose heading it belongs to."""


def pieces(text: str, spans: dict[tuple[int, int], int], transcript: bool = False) -> list[Piece]:
    """`spans` numbers the quotes by their start and end. They may overlap."""
    headings = {(part.start, part.heading_end): part.role for part in parts(text)} if transcript else {}
    cuts = sorted({0, len(text), *(min(cut, len(text)) for span in (*spans, *headings) for cut in span)})
    roles = {
        cut: role
        for (start, end), role in headings.items()
        for cut in cuts[bisect_left(cuts, start) : bisect_left(cuts, end)]
    }
    return [
        Piece(
            text[start:end],
            [number for (first, last), number in spans.items() if first <= start < last],
            [number for (first, last), number in spans.items() if first == start < last],
            roles.get(start),
        )
        for start, end in pairwise(cuts)
    ]


def card_texts(texts: dict[str, str]) -> dict[str, list[Piece]]:
    """The texts of a labelling card, in which nothing is marked."""
    return {
        n: pieces(texts[n], {}, n == MESSAGES and is_transcript(texts[n])) for n in in_reading_order(texts)
    }


def in_reading_order(columns: Iterable[str]) -> list[str]:
    """The context comes last, since a long one would push the others out of sight."""
    names = set(columns)
    known = [name for name in _READING_ORDER if name in names]
    return sorted(known + sorted(names - set(known)), key=lambda name: name == "context")


@dataclass
class RuleDetails:
    """One rule, and all that was said of one answer under it."""

    rule: Row
    judgments: list[Row] = field(default_factory=list)
    verdicts: list[Row] = field(default_factory=list)
    gold: list[Row] = field(default_factory=list)


@dataclass
class AnswerDetails:
    """All that the page of one answer shows."""

    sample: Row
    scores: list[Row]
    by_rule: list[RuleDetails]
    texts: dict[str, list[Piece]]
    quotes: int
    battles: list[Row]
    """Those that the answer is in. A battle that came as a row has itself, from each side."""


def answer_details(results: Results, ids: Sequence[str] | None = None) -> Iterator[AnswerDetails]:
    """Of these answers or of all, in the order of the input. Each table is read once."""
    where, parameters = ("true", []) if ids is None else (f"sample_id IN ({', '.join('?' * len(ids))})", ids)
    tasks = f"SELECT task FROM samples WHERE {where}"
    rules = {
        r["rule"]: r
        for r in results.rows(f"FROM criteria WHERE task IS NULL OR task IN ({tasks})", parameters)
    }
    parts = {
        name: _Groups(stream(results, sql.format(where=where), parameters)) for name, sql in _PARTS.items()
    }
    for sample in stream(results, f"FROM samples WHERE {where} ORDER BY _row", parameters):
        yield _details(sample, rules, {name: part.take(sample["_row"]) for name, part in parts.items()})


def _details(sample: Row, rules: dict[str, Row], parts: dict[str, list[Row]]) -> AnswerDetails:
    by_rule: dict[str, RuleDetails] = {}
    for name in ("judgments", "verdicts", "gold"):
        for row in parts[name]:
            if rule := rules.get(row["rule"]):
                getattr(by_rule.setdefault(row["rule"], RuleDetails(rule)), name).append(row)
    ordered = sorted(by_rule.values(), key=lambda each: each.rule["position"])
    spans: dict[str, dict[tuple[int, int], int]] = {}
    for each in ordered:
        text = text_about(sample, each.rule["rule_text"], each.rule.get("fills"))
        each.rule = each.rule | {"rule_text": text}
        for judgment in each.judgments:
            judgment["mark"] = None
            if judgment["quote_start"] is not None:
                number = sum(map(len, spans.values())) + 1
                source = each.rule["quote_from"]
                own = spans.setdefault(MESSAGES if source in ("conversation", "turn") else source, {})
                judgment["mark"] = own.setdefault((judgment["quote_start"], judgment["quote_end"]), number)
    shown = {*TEXTS, *(name for each in ordered for name in each.rule["shows"])}
    talks = bool(sample.get("_history")) or any(each.rule.get("scope") == "conversation" for each in ordered)
    if talks and (sample["question"] or "") in sample[MESSAGES]:
        shown.remove("question")
    texts = {
        n: pieces(str(sample[n]), spans.get(n, {}), talks and n == MESSAGES)
        for n in in_reading_order(shown | {MESSAGES} if talks else shown)
        if sample.get(n) is not None
    }
    return AnswerDetails(
        sample, parts["scores"], ordered, texts, sum(map(len, spans.values())), parts["battles"]
    )


class _Groups:
    """Rows sorted by `_row`, handed out sample by sample."""

    def __init__(self, rows: Iterator[Row]) -> None:
        self._groups = ((key, list(group)) for key, group in groupby(rows, lambda row: row["_row"]))
        self._next = next(self._groups, None)

    def take(self, row: int) -> list[Row]:
        if self._next is None or self._next[0] != row:
            return []
        taken, self._next = self._next[1], next(self._groups, None)
        return taken
