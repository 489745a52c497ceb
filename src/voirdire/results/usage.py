"""The tokens, money and time that each model's answers took, from the columns that came with them."""

from collections.abc import Collection

from pydantic.alias_generators import to_camel

from voirdire.row import Row
from voirdire.store.duck import Db, select

_SPELLINGS = {
    "input_tokens": "input_tokens prompt_tokens tokens_in tokens_input input_token_count prompt_token_count",
    "output_tokens": "output_tokens completion_tokens tokens_out tokens_output output_token_count "
    "completion_token_count candidates_token_count",
    "total_tokens": "total_tokens tokens token_count total_token_count",
    "cost": "cost total_cost cost_usd total_cost_usd response_cost",
    "latency": "latency latency_s latency_sec latency_seconds duration_s duration_seconds elapsed_seconds "
    "response_time latency_ms duration_ms elapsed_ms response_time_ms",
}
_PLACES = ("", "usage", "token_usage", "usage_metadata")
"""The row itself, and the objects in it."""
_CACHED = ("cache_read_input_tokens", "cache_creation_input_tokens", "cache_write_input_tokens")
"""Anthropic and Bedrock leave these out of `input_tokens`. A `prompt_tokens` includes them."""


def usage(db: Db) -> list[Row]:
    """A row for each model and each measure that any sample has. What is no number counts as not given."""
    columns = {row["column_name"] for row in select(db, "DESCRIBE samples")}
    rows: list[Row] = []
    for measure, spellings in _SPELLINGS.items():
        if numbers := [n for name in spellings.split() for n in _numbers(name, measure, columns)]:
            found = select(
                db,
                f"""SELECT model, ? AS measure, count(*) AS answers, count(x) AS given, sum(x) AS total,
                           avg(x) AS mean, median(x) AS median, quantile_cont(x, 0.95) AS p95
                    FROM (SELECT model, coalesce({", ".join(numbers)}) AS n,
                                 if(isfinite(n) AND n >= 0, n, NULL) AS x
                          FROM samples ANTI JOIN pairs USING (sample_id))
                    GROUP BY model ORDER BY model""",
                [measure],
            )
            rows += found if any(row["given"] for row in found) else []
    return rows


def _numbers(name: str, measure: str, columns: Collection[str]) -> list[str]:
    """In SQL, each place where a number of this name may be."""
    numbers = []
    for place in _PLACES:
        for text in _texts(name, place, columns):
            number = f"try_cast(trim({text}, '$ ') AS DOUBLE) / {1000 if name.endswith('_ms') else 1}"
            if measure == "latency":  # a frame or a query may give a duration
                number = f"coalesce({number}, epoch(try_cast({text} AS INTERVAL)))"
            for cached in _CACHED if name == "input_tokens" else ():
                number += "".join(
                    f" + coalesce(try_cast({t} AS DOUBLE), 0)" for t in _texts(cached, place, columns)
                )
            numbers.append(number)
    return numbers


def _texts(name: str, inside: str, columns: Collection[str]) -> list[str]:
    """A column of its own, or within an object: a flattened key, or a key in either spelling."""
    flat = f"{inside}_{name}".lstrip("_")
    texts = [f'"{flat}"::VARCHAR'] if flat in columns else []
    if inside in columns:
        keys = (
            f"""try(json_extract_string("{inside}"::VARCHAR, '{key}'))""" for key in (name, to_camel(name))
        )
        texts.append(f"coalesce({', '.join(keys)})")
    return texts
