"""Alerts on a model whose answers are garbage, as damaged weights make them."""

import statistics
import zlib
from collections.abc import Iterator

from voirdire.results.alerts.alert import LEAST_ITEMS, Alert
from voirdire.store.duck import Db, select

_LOOKED_AT, _LEAST_ANSWERS, _MOSTLY = 100, 10, 0.3


def is_garbage(answer: str) -> bool:
    """Empty, looping, undecodable, or hardly any letters and digits."""
    text = "".join(answer.split())
    if len(text) < 20:
        return not any(character.isalnum() for character in text)
    encoded = text.encode()
    loops = len(encoded) > 120 and len(zlib.compress(encoded, 1)) < 0.15 * len(encoded)
    return loops or text.count("\ufffd") > 0.05 * len(text) or sum(map(str.isalnum, text)) < 0.4 * len(text)


def alerts(db: Db) -> Iterator[Alert]:
    models = select(
        db,
        f"""WITH picked AS (
                SELECT s FROM keys QUALIFY row_number() OVER (PARTITION BY model ORDER
                    BY hash(s)) <= {_LOOKED_AT}
            )
            SELECT model, list(left(answer, 600)) AS answers,
                   any_value(score) AS score, any_value(rated) AS rated
            FROM (SELECT model, answer FROM samples SEMI JOIN picked ON s = _row WHERE answer IS NOT NULL)
            LEFT JOIN (SELECT model, avg(score) AS score, count(score) AS rated FROM answer_scores
                       WHERE judge = 'panel' GROUP BY 1) USING (model)
            GROUP BY model HAVING count(*) >= {_LEAST_ANSWERS} ORDER BY model""",
    )
    if not any(answer for row in models for answer in row["answers"]):  # ratings without their texts
        return
    scores = [row["score"] for row in models if row["score"] is not None]
    typical = statistics.median_high(scores) if len(scores) > 1 else 0
    cure = "Check its weights (voirdire doctor) and its chat template."
    for row in models:
        share = statistics.fmean(map(is_garbage, row["answers"]))
        if share > _MOSTLY:
            message = f"{share:.0%} of {row['model']}'s answers are empty, looping or not text. {cure}"
            yield Alert("garbage", message, model=row["model"])
        elif (
            row["score"] is not None and row["score"] < 0.05 and typical > 0.4 and row["rated"] >= LEAST_ITEMS
        ):
            message = (
                f"{row['model']} scores {row['score']:.2f} where {typical:.2f} is typical. Its answers "
                f"may be garbage. {cure}"
            )
            yield Alert("garbage", message, model=row["model"])
