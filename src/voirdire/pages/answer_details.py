"""Everything about one answer: its texts, with the quotes marked, and all that was said of it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import NamedTuple

from voirdire.files.columns import ANSWERS
from voirdire.row import Row
from voirdire.rubric.rule import text_about
from voirdire.store.results import Results
from voirdire.store.stream import stream

_READING_ORDER = ("question", *ANSWERS, "reference", "context")
_OF_SAMPLES = "JOIN (SELECT sample_id, _row FROM samples WHERE {where}) USING (sample_id)"
_PARTS = {
    "judgments": f"""SELECT _row, j.* FROM judgments j {_OF_SAMPLES} JOIN judges g USING (judge)
                     ORDER BY _row, g.position""",
    "verdicts": f"SELECT _row, v.* FROM verdicts v {_OF_SAMPLES} ORDER BY _row",
    "gold": f"SELECT _row, g.* FROM gold g {_OF_SAMPLES} ORDER BY _row, rater",
    "scores": f"""SELECT _row, judge, score, worst_case, best_case FROM answer_scores {_OF_SAMPLES}
                  ORDER BY _row, judge <> 'panel', judge""",
}


class Piece(NamedTuple):
    """A stretch of text, the quotes that cover it, and those of them that begin here."""

    text: str
    quotes: list[int]
    opens: list[int]


def pieces(text: str, spans: dict[tuple[int, int], int]) -> list[Piece]:
    """`spans` numbers the quotes by their start and end. They may overlap."""
    cuts = sorted({0, len(text), *(min(cut, len(text)) for span in spans for cut in span)})
    return [
        Piece(
            text[start:end],
            [number for (first, last), number in spans.items() if first <= start < last],
            [number for (first, last), number in spans.items() if first == start < last],
        )
        for start, end in pairwise(cuts)
    ]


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
                own = spans.setdefault(each.rule["quote_from"], {})
                judgment["mark"] = own.setdefault((judgment["quote_start"], judgment["quote_end"]), number)
    shown = in_reading_order([*_READING_ORDER, *(name for each in ordered for name in each.rule["shows"])])
    texts = {n: pieces(str(sample[n]), spans.get(n, {})) for n in shown if sample.get(n) is not None}
    return AnswerDetails(sample, parts["scores"], ordered, texts, sum(map(len, spans.values())))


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
