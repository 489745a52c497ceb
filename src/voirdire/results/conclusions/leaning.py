"""Which way the judges err, where the labels bear that out."""

from collections.abc import Iterator

from voirdire.results.alerts.leaning import findings, in_words, is_alarming, read_again
from voirdire.results.conclusions.conclusion import NOTE, TRUST, WARNING, Conclusion, folded
from voirdire.store.duck import Db, first_cell, select

_SEE = "See where the labels and the judges differ: voirdire view, under Labels."


def conclusions(db: Db) -> Iterator[Conclusion]:
    kind = first_cell(db, "SELECT reference_kind FROM validation WHERE reference = 'gold' LIMIT 1")
    labels = "the model labels" if kind == "model" else "you"
    alike = []
    for row in findings(select(db, "FROM signed_gaps WHERE sure OR dimension IS NULL ORDER BY rowid")):
        text, severity = in_words(row, labels), WARNING if is_alarming(row) else NOTE
        text += f" {read_again(row['rules'])}" if is_alarming(row) else ""
        alike.append(Conclusion(TRUST, severity, "signed_gap", text, advice=_SEE))
    yield from folded(alike, "signed_gaps")
