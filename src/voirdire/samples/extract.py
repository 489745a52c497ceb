"""All samples in one Parquet file, ordered so that prompts with a common start stand together."""

import tempfile
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import starmap
from pathlib import Path

import polars as pl

from voirdire import limits
from voirdire.digest import code_digest, digest
from voirdire.errors import InputError
from voirdire.files.atomic import replacing
from voirdire.files.columns import FIELDS, MODELS
from voirdire.files.write import writing_to
from voirdire.row import Row
from voirdire.rubric.carried import STORED
from voirdire.rubric.rubric import Rubric
from voirdire.samples.battles import MADE_COLUMNS, made_battles
from voirdire.samples.read import SampleReader
from voirdire.samples.sample import BOOKKEEPING, PAIRING, RECORD_COLUMNS, Sample
from voirdire.samples.sorting import write_sorted
from voirdire.samples.sources import fingerprint, opened
from voirdire.samples.topics import plain_questions
from voirdire.settings.project import Project
from voirdire.store.duck import first_cell, make_room, parquet, workspace
from voirdire.store.ownership import SCRATCH_PREFIX

_BATCH_ROWS, _BATCH_CHARACTERS = 2048, 8 * limits.MB


class SampleTable:
    """A Parquet file of samples, as `extract` wrote it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def index(self) -> pl.DataFrame:
        """The short columns of every sample."""
        pairing = pl.col(PAIRING) if PAIRING in self._scan().collect_schema() else pl.lit(None, pl.String)
        return (
            self._scan()
            .select("sample_id", "task", "_content", "_digest", "_size", pairing=pairing)
            .collect()
        )

    @cached_property
    def types(self) -> dict[str, str]:
        """The columns that are not text. A judge reads 1 as `1.0` where another row has a fraction."""
        schema = self._scan().collect_schema()
        return {name: str(kind) for name, kind in schema.items() if kind != pl.String}

    @property
    def read_as(self) -> str:
        """The line that says what was read as what."""
        return pl.read_parquet_metadata(self.path)["read_as"]

    def rows(self, start: int, length: int) -> list[Sample]:
        return _samples(self._scan().slice(start, length))

    def with_ids(self, sample_ids: Collection[str]) -> list[Sample]:
        return _samples(self._scan().filter(pl.col("sample_id").is_in(sample_ids)))

    def some(self, n: int, ids: Collection[str] = ()) -> list[Sample]:
        """Those with these ids, or else the first `n` answers and the first `n` battles of each pairing."""
        return self.with_ids(ids or self.index.group_by("pairing").head(n)["sample_id"].to_list())

    def split_questions(self) -> int:
        """The questions that are different tasks only because each model got another context for them."""
        asked = self._scan().drop_nulls(["question", "context"])
        answers = asked.select("model", "task", pl.col("question").hash()).collect()
        return plain_questions(answers, "model").filter(pl.col("tasks") > 1).height

    def models(self) -> set[str]:
        """Those that have an answer, in a battle or not."""
        scan = self._scan()
        if PAIRING not in scan.collect_schema():
            return set(scan.select("model").unique().collect()["model"])
        own = pl.when(pl.col(PAIRING).is_null()).then("model")
        return {name for row in scan.select(own, *MODELS).unique().collect().rows() for name in row if name}

    def carried_criteria(self) -> list[tuple[str, str]]:
        """Each task whose samples brought criteria, with those as they were written."""
        if STORED not in self._scan().collect_schema():
            return []
        return self._scan().drop_nulls(STORED).sort("_row").select("task", STORED).collect().rows()

    def _scan(self) -> pl.LazyFrame:
        return pl.scan_parquet(self.path, glob=False, hive_partitioning=False)


def _samples(rows: pl.LazyFrame) -> list[Sample]:
    """As `Sample.from_row` would make them, without a dict for each whole row."""
    frame = rows.drop(BOOKKEEPING).collect()
    records, others = frame.select(RECORD_COLUMNS).rows(), frame.drop(RECORD_COLUMNS)
    samples = list(starmap(Sample, records))
    for sample, columns in zip(samples, others.to_dicts() if others.width else (), strict=False):
        sample.other_columns = columns
    return samples


def extract(project: Project, rubric: Rubric) -> SampleTable:
    """The file is named by all that goes into it, so unchanged input is read once."""
    with opened(project) as sources:
        contents = list(map(fingerprint, sources))
        key = digest(contents, project.columns, project.encoding, rubric.needs(), project.seed, code_digest())
        path = project.out.work / f"samples-{key}.parquet"
        if not path.exists():
            _write(SampleReader(sources, project.columns, rubric, project.encoding), path, project.seed)
    samples = SampleTable(path)
    for task, cell in samples.carried_criteria():
        try:
            rubric.carry(task, cell)
        except ValueError as problem:
            raise InputError(f"The samples of the task {task!r}: {problem}.") from None
    return samples


def _batches(samples: Iterable[Row], start: int = 0) -> Iterator[list[Row]]:
    """Numbers the rows from `start`, and each prefix by its first row unless it has a number."""
    batch: list[Row] = []
    size = 0
    groups: dict[str, int] = {}
    for row, sample in enumerate(samples, start):
        sample["_row"] = row
        if isinstance(sample["_prefix"], str):
            sample["_prefix"] = groups.setdefault(sample["_prefix"], row)
        batch.append(sample)
        size += sample["_size"] + len(sample["_input"]) + 16 * len(sample)
        if len(batch) >= _BATCH_ROWS or size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _write(reader: SampleReader, path: Path, seed: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        writing_to(path.parent),
        tempfile.TemporaryDirectory(dir=path.parent, prefix=SCRATCH_PREFIX) as scratch,
    ):
        parts = list(_parts(_batches(reader.rows()), reader, Path(scratch)))
        if reader.rubric.opponents:
            with workspace(Path(scratch)) as db:
                make_room(db, read := parquet(parts))
                reader.other_columns |= {name: {str} for name in MADE_COLUMNS}
                rows = first_cell(db, f"SELECT count(*) FROM {read}")
                battles = _batches(made_battles(db, read, reader.rubric, seed), rows)
                parts += _parts(battles, reader, Path(scratch))
        with replacing(path) as target:
            write_sorted(parts, reader.other_columns, target, {"read_as": reader.read_as()})


def _parts(batches: Iterable[list[Row]], reader: SampleReader, folder: Path) -> Iterator[Path]:
    for batch in batches:
        texts = [*FIELDS, *reader.other_columns, "_content", "_digest", "_input"]
        schema: dict[str, type[pl.DataType]] = dict.fromkeys(texts, pl.String)
        schema |= dict.fromkeys(("_row", "_prefix", "_size", "_history"), pl.Int64)
        size = pl.sum_horizontal(pl.col(pl.String).str.len_bytes().cast(pl.Int64))
        part = folder / f"{batch[0]['_row']}.parquet"
        pl.from_dicts(batch, schema).with_columns(_bytes=size).write_parquet(part, compression="lz4")
        yield part
