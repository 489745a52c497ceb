"""The data sets of Ragas before 0.1. Later ones are plain tables."""

from voirdire.files.columns import field_name
from voirdire.row import Row
from voirdire.samples.formats.format import ANY_ANSWER, Format, Log, Mapped, without


def _fits(record: Row) -> bool:
    return {"contexts", "ground_truths"} <= record.keys() and "reference" not in map(field_name, record)


def _rows(log: Log) -> Mapped:
    for record in log:
        yield record, without(record, "ground_truths") | {"reference": record.get("ground_truths") or None}


DATA_SET = Format("a Ragas data set", _fits, _rows, {"reference": "ground_truths"}, plain_with=ANY_ANSWER)
