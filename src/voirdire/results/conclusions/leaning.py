"""Which way the judges err: against the labels, and towards their own family."""

from collections.abc import Iterator

from voirdire.results.alerts.bias import PEERS
from voirdire.results.alerts.leaning import WORTH_TELLING, findings, in_words, is_alarming, read_again
from voirdire.results.conclusions.conclusion import NOTE, TRUST, WARNING, Conclusion, folded
from voirdire.store.duck import Db, first_cell, select
from voirdire.wording import interval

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
    yield from folded(list(_own_family(db)), "self_preference")


def _own_family(db: Db) -> Iterator[Conclusion]:
    """Gains that are short of an alert, which tells the others."""
    query = "FROM self_preference WHERE NOT alert AND gain_low > 0 AND gain >= ? ORDER BY gain DESC, judge"
    for row in select(db, query, [WORTH_TELLING]):
        peers = PEERS[row["against"]]
        text = (
            f"{row['judge']} seems to favour its own family, {row['family']}: it scores {row['answers']:,} "
            f"such answers {interval(row, 'gain')} higher than others that {peers} score alike."
        )
        yield Conclusion(TRUST, WARNING, "self_preference", text)
