"""`export --passing`: the samples that pass, apart from the rejected and the undecided."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voirdire.errors import InputError
from voirdire.files.atomic import replacing
from voirdire.files.rows import read_rows
from voirdire.files.write import format_of, write_table, writing_to
from voirdire.row import Row
from voirdire.stats.intervals import proportion
from voirdire.store.duck import script
from voirdire.store.export import frame_of, input_rows
from voirdire.store.results import Results

FATES = ("passing", "rejected", "undecided")
_REASON = "voirdire_reason"


@dataclass
class SortedSamples:
    """The input rows, parted into passing, rejected and undecided."""

    rows: dict[str, list[Row]]
    faults_left: str

    def example(self, fate: str) -> Row:
        """A row with the columns that the fate's table has, even if it is empty."""
        row = max(self.rows.values(), key=len)[0]
        own = {name: value for name, value in row.items() if name != _REASON}
        return own if fate == "passing" else own | {_REASON: ""}


def sort_out(results: Results) -> SortedSamples:
    fates = results.sql(script("fates"))
    found = {
        sample_id: (fate, why) for sample_id, fate, why in fates.select("sample_id", "fate", "why").rows()
    }
    rows: dict[str, list[Row]] = {fate: [] for fate in FATES}
    for sample_id, row in input_rows(results):
        fate, why = found[sample_id]
        rows[fate].append(row if fate == "passing" else row | {_REASON: why})
    kept = fates.filter(fate="passing").drop_nulls("faulty")
    drawn = kept.drop_nulls("weight")
    used = drawn if drawn.height else kept
    clusters = used["task"].rank("dense").to_numpy().astype(int)
    share, low, high = proportion(
        used["faulty"].to_numpy(), np.nan_to_num(used["weight"].to_numpy(), nan=1), clusters
    )
    if share is None or low is None or high is None:
        return SortedSamples(
            rows,
            "The share of faults left among those kept is unknown: none is labelled. See "
            "`voirdire gold draw`.",
        )
    # What the labellers left open could be anything.
    known = used.height / (used.height + int(fates.filter(fate="passing")["left_open"].sum()))
    low, high = low * known, 1 - (1 - high) * known
    text = (
        f"An estimated {share:.1%} (95% interval {low:.1%} to {high:.1%}) of those kept still have a "
        f"fault, by {used.height:,} labelled answers."
    )
    text += " The interval allows for those that were skipped or marked unsure." if known < 1 else ""
    return SortedSamples(rows, text + ("" if drawn.height else " They are not known to be a random sample."))


def paths_for(path: Path) -> dict[str, Path]:
    return {fate: path if fate == "passing" else path.with_suffix(f".{fate}{path.suffix}") for fate in FATES}


def refuse_foreign_side_files(paths: dict[str, Path], kind: str | None) -> None:
    """The user named the first file alone, so the others may only replace those of an earlier export."""
    kind = kind or format_of(paths["passing"])
    for path in (paths["rejected"], paths["undecided"]):
        if path.exists() and not _is_side_file(path, kind):
            raise InputError(f"{path} was not written by voirdire. Move it, or export to another name.")


def _is_side_file(path: Path, kind: str) -> bool:
    try:
        marked = {_REASON in row for _, row in read_rows(path, {_REASON}, kind=kind)}
    except InputError:
        return False
    if marked:
        return all(marked)
    empty = path.read_bytes()
    return empty in (b"", b"[]") or _REASON.encode() in empty


def write_rows(rows: list[Row], path: Path, kind: str | None, like: Row) -> None:
    """JSON keeps each row exactly. An empty table has the columns of the row that it is `like`."""
    kind = kind or format_of(path)
    if kind not in ("jsonl", "json"):
        write_table(frame_of(rows) if rows else frame_of([like]).clear(), path, kind)
        return
    with writing_to(path), replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        if kind == "json":
            json.dump(rows, file, ensure_ascii=False, indent=1)
        else:
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
