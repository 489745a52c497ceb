"""Results in the shapes that other tools read."""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from voirdire.files.columns import TEXTS
from voirdire.files.rows import cell_name, cell_text, column_name
from voirdire.row import Row
from voirdire.store.results import GIVEN_SAMPLES, Results


def long_form(results: Results) -> pl.DataFrame:
    return results.sql(
        """SELECT sample_id, s.task, s.model, j.criterion, judge, status, value, score, reason,
                  reasoning, quote, probability
           FROM judgments j JOIN (SELECT sample_id, task, model, _row FROM samples) s USING (sample_id)
           JOIN criteria c USING (rule) JOIN judges g USING (judge) ORDER BY _row, c.position, g.position"""
    )


def input_rows(results: Results) -> Iterator[tuple[str, Row]]:
    """Each sample's id and its row as the user's file had it, in the file's order."""
    query = f"SELECT sample_id, _input, {', '.join(TEXTS)} FROM {GIVEN_SAMPLES} ORDER BY _row"
    samples = results.sql(query)
    for sample in samples.iter_rows(named=True):
        row, held = json.loads(sample["_input"])
        yield sample["sample_id"], row | {header: sample[field] for header, field in held.items()}


def _made_rows(results: Results) -> Iterator[tuple[str, Row]]:
    """The battles that `against` made, as rows that could be read as battles."""
    query = """SELECT sample_id, p.task, p.model_a, p.model_b, question, answer_a, answer_b
               FROM pairs p JOIN samples USING (sample_id) WHERE p.against IS NOT NULL ORDER BY _row"""
    return ((row.pop("sample_id"), row) for row in results.rows(query))


def frame_of(rows: list[Row]) -> pl.DataFrame:
    """A column keeps its type if it has one. One of mixed types becomes text."""
    columns = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        values: list[Any] = [row.get(name) for row in rows]
        types = {type(value) for value in values} - {type(None)}
        try:
            if len(types) > 1 and types != {int, float}:
                raise TypeError
            column = pl.Series(name, values, dtype=pl.Float64 if float in types else None)
            if column.dtype.is_nested() and not _holds(column, values):
                raise TypeError
        except (TypeError, OverflowError, pl.exceptions.PolarsError):
            column = pl.Series(name, [cell_text(value) for value in values], dtype=pl.String)
        columns[name] = column
    return pl.DataFrame(columns)


def _holds(column: pl.Series, values: list[Any]) -> bool:
    """Whether the nested values came through unchanged, in a type that Parquet has."""
    return "Struct({})" not in str(column.dtype) and json.dumps(column.to_list()) == json.dumps(values)


def wide_form(results: Results) -> pl.DataFrame:
    """`<judge>_<criterion>` for each verdict. The first criterion's reasoning is `<judge>_reasoning`."""
    ids, rows = zip(*input_rows(results), *_made_rows(results), strict=True)
    given = frame_of(list(rows))
    said = results.sql(
        """SELECT sample_id, judge, j.criterion, value, reasoning,
                  c.type NOT IN ('scale', 'pairwise') AS binary
           FROM judgments j JOIN criteria c USING (rule) JOIN judges g USING (judge)
           ORDER BY g.position, c.position"""
    )
    order = pl.DataFrame({"sample_id": ids})
    # The ids are added unless a ratings file's reader would find these very ids already.
    named = {column_name(name): name for name in given.columns}
    own = named.get("sample_id") or named.get("id")
    has_ids = own and tuple(map(cell_name, given.get_column(own))) == ids
    columns = {} if has_ids else {"sample_id": order["sample_id"]}
    verdicts = set((said["judge"] + "_" + said["criterion"]).unique())
    for (judge, criterion), part in said.group_by("judge", "criterion", maintain_order=True):
        aligned = order.join(part, on="sample_id", how="left", maintain_order="left")
        name, first = f"{judge}_{criterion}", f"{judge}_reasoning"
        columns[name] = aligned["value"] == "true" if part["binary"].all() else aligned["value"]
        columns[f"{name}_reasoning" if first in columns or first in verdicts else first] = aligned[
            "reasoning"
        ]
    earlier = {name: f"{name}_input" for name in given.columns if name in columns}
    for name in earlier:  # the input may itself be an export of an export
        while earlier[name] in given.columns:
            earlier[name] += "_input"
    return given.rename(earlier).with_columns(column.alias(name) for name, column in columns.items())
