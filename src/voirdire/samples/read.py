"""Turning the rows of users' files into samples."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice

from voirdire import limits
from voirdire.digest import digest
from voirdire.errors import InputError, listed
from voirdire.files.cells import cell_name, cell_text, column_name
from voirdire.files.columns import (
    ANSWERS,
    FIELDS,
    MESSAGES,
    MODELS,
    SETTABLE,
    SOURCES,
    TEXTS,
    found_header,
    is_contested,
    match_columns,
    rival_columns,
    step,
)
from voirdire.files.compressed import unpacked_name
from voirdire.files.frames import plain
from voirdire.files.rows import holds_only_text
from voirdire.row import Row
from voirdire.rubric.carried import STORED
from voirdire.rubric.rubric import Rubric
from voirdire.samples.battles import MADE_COLUMNS, given_battle, refuse_too_many_models
from voirdire.samples.conversation import conversation_in
from voirdire.samples.criteria import CriteriaColumn
from voirdire.samples.paths import text_paths, why_no_path
from voirdire.samples.read_as import description, read_as
from voirdire.samples.records import Records
from voirdire.samples.sample import PAIRING, UNNAMED, Sample
from voirdire.samples.sources import Source, Table, place
from voirdire.samples.texts import only_text, passages_in, text_of
from voirdire.text.thinking import split_thinking

_Layout = tuple[dict[str, str], dict[str, str], list[tuple[str, str]]]
"""The headers of the fields, those of the other columns, and the rivals for a text."""

_NO_ERROR = {"", *"false falsch 0 0.0 no nein none null nan na n/a ok - {} []".split()}  # noqa: SIM905
_RETRIEVED = re.compile(r"retriev|^contexts$")
_TOTALS = {"total", "totals", "sum", "mean", "average", "summe", "gesamt", "mittelwert"}


class SampleReader:
    """The samples in some files, checked against a rubric. Their other columns are text."""

    def __init__(
        self,
        sources: Sequence[Source],
        columns: Mapping[str, str | None],
        rubric: Rubric,
        encoding: str | None = None,
    ) -> None:
        self.columns, self.rubric = columns, rubric
        self._records = Records(sources, columns, encoding, pairs=rubric.needs_pairs(rubric.rules))
        self._origins: dict[Source, dict[str, str]] = {}
        self._headers: dict[str, str] = {}
        """Those of the fields in the source that is being read."""
        self._lists_are_text = False
        self.other_columns: dict[str, set[type]] = {}
        self._layouts: dict[tuple[str, ...], _Layout] = {}
        self._seen: dict[str, tuple[Source, int]] = {}
        self._occurrences: Counter[str] = Counter()
        self._found: set[str] = set()
        self._held = set(FIELDS) - set(SOURCES)
        self._criteria = CriteriaColumn(columns, rubric)
        self._unnamed, self._in_battles = UNNAMED, set[str]()

    def __iter__(self) -> Iterator[Sample]:
        return map(Sample.from_row, self.rows())

    def rows(self) -> Iterator[Row]:
        """As they go into the Parquet file, with the bookkeeping columns."""
        for source in self._records.logs:
            example: Row = {}
            self._found, all_failed = set(), True
            if self.rubric.opponents:  # to be compared, answers need a name
                self._unnamed = UNNAMED if isinstance(source, Table) else unpacked_name(source).stem
            self._headers = self._origins[source] = {}
            self._lists_are_text = not isinstance(source, Table) and holds_only_text(source)
            for line, row, by_path in self._records.rows(source):
                try:
                    sample = self._stored_row(row | by_path)
                    self._register(sample["sample_id"], source, line)
                except ValueError as problem:
                    raise InputError(f"{place(source, line)}: {problem}.") from None
                example = example if row.keys() <= example.keys() else {**example, **row}
                all_failed = all_failed and bool(sample["error"])
                self._held.update(filter(sample.get, SOURCES))
                yield sample
            self._check_columns(source, example, all_failed)
        self.rubric.check_columns(self._held | self.other_columns.keys())

    def some(self, n: int, ids: Collection[str] = ()) -> list[Sample]:
        """The first `n`, or those with these ids. It reads on while a column may still be missing."""
        rest = iter(self)
        samples = list(islice((s for s in rest if not ids or s.sample_id in ids), len(set(ids)) or n))
        named = {field for field, name in self.columns.items() if name}
        while (
            named - self._found
            or self._found.isdisjoint(ANSWERS)
            or self.rubric.unknown_columns(self._held | self.other_columns.keys())
        ):
            if next(rest, None) is None:
                break
        return samples

    def one(self, row: Row) -> Sample:
        """The sample that a single row makes."""
        try:
            sample = self._stored_row(plain(row))
        except ValueError as problem:
            raise InputError(f"The answer cannot be judged: {problem}.") from None
        if self._found.isdisjoint(ANSWERS) and not any(map(sample.get, ANSWERS)):
            raise InputError("Give an answer, or `messages`.")
        if not self.rubric.rules_of(sample["task"], sample.get(PAIRING)):
            raise InputError("A pairwise criterion takes two answers. Give answer_a and answer_b.")
        self.rubric.check_columns({*self._held, *filter(sample.get, SOURCES), *self.other_columns})
        return Sample.from_row(sample)

    def read_as(self) -> str:
        """What has been read as what, so far."""
        records = self._records
        descriptions = {
            source: description(records.formats[source], records.logs[source].notes, headers, self.columns)
            for source, headers in self._origins.items()
        }
        line = read_as(descriptions)
        return line if "question" in self._held else f"{line} No question was found."

    def _check_columns(self, source: Source, row: Row, all_failed: bool) -> None:
        """`row` has a cell for each column of the source."""
        if not row:
            raise InputError(f"{source}: holds no samples.")
        has = f"It has: {listed(row, 20)}."
        if paths := text_paths(row):
            has += f" Its longest inner texts are at: {', '.join(paths)}."
        for field, name in self.columns.items():
            if name and field not in self._found:
                raise InputError(
                    f"{source}: no column {name!r}, which `columns` names.{why_no_path(name)} {has}"
                )
        if self._found.isdisjoint(ANSWERS) and not all_failed:
            raise InputError(f"{source}: no answer column. {has} Name it: `columns: {{answer: ...}}`.")

    def _layout(self, row: Row) -> _Layout:
        headers = tuple(row)
        if headers not in self._layouts:
            fields = match_columns(headers, self.columns)
            names = {column_name(h): h for h in headers if h not in fields.values()}
            others = {
                f"{name}_" if name in FIELDS or not name.strip("_") else name: header
                for name, header in names.items()
            }
            others |= {column_name(name): header for name, header in fields.items() if name not in SETTABLE}
            for name in others:
                self.other_columns.setdefault(name, set())
            if len(self.other_columns) > limits.COLUMNS:
                raise ValueError(f"more columns than the limit of {limits.COLUMNS:,}")
            self._layouts[headers] = fields, others, rival_columns(headers, fields, self.columns)
        return self._layouts[headers]

    def _with_task_columns(self, row: Row) -> Row:
        """With those of its task's columns that the row lacks or leaves empty."""
        fields, others, _ = self._layout(row)
        given = self.rubric.task_columns.get(cell_name(row.get(fields.get("task", ""))), {})
        own = {(others | fields).get(name, name): value for name, value in given.items()}
        return row | {header: value for header, value in own.items() if row.get(header) in (None, "")}

    def _stored_row(self, row: Row) -> Row:
        if self.rubric.task_columns:
            row = self._with_task_columns(row)
        fields, others, rivals = self._layout(row)
        for field, rival in rivals:
            if is_contested(field, row[fields[field]], row[rival]):
                both = f"{fields[field]!r} and {rival!r} could both be the {field}"
                raise ValueError(f"{both}. Choose with `columns: {{{field}: {column_name(rival)}}}`")
        self._found.update(fields)
        self._headers.update(fields)
        given = {field: row[header] for field, header in fields.items()}
        if self._lists_are_text and "context" in given:
            given["context"] = passages_in(given["context"])
        if talk := conversation_in(row, fields, others, self.columns, self.rubric.asks_about_conversations):
            given |= talk.texts
            self._found.update(talk.texts)
            self._headers.update((MESSAGES, others[name]) for name in talk.columns[1:] if name in others)
            self._headers.update({"system": talk.system} if talk.system else {})
        error = cell_name(given.get("error"))
        error = "" if error.lower() in _NO_ERROR else error
        self._open_answers(given, fields, failed=bool(error))
        sample: Row = {field: text_of(field, given.get(field)) for field in TEXTS}
        if sum(len(text) for text in sample.values() if text) > limits.ROW_CHARACTERS:
            raise ValueError(f"longer than the limit of {limits.ROW_CHARACTERS:,} characters")
        if not any(sample.values()) and cell_name(next(iter(row.values()))).lower().rstrip(":") in _TOTALS:
            raise ValueError("looks like a row of totals, which is no sample. Remove it")
        task = cell_name(given.get("task"))
        sample |= {k: v for k, v in self.rubric.tasks.get(task, {}).items() if not sample[k]}
        sample["thinking"] = talk and talk.thinking
        for field in ANSWERS:
            if sample[field]:
                thinking, sample[field] = split_thinking(sample[field])
                sample["thinking"] = sample["thinking"] or thinking
        sample["error"] = error or None
        sample["model"] = cell_name(given.get("model")) or (UNNAMED if "answer_b" in given else self._unnamed)
        sample["repetition"] = cell_name(given.get("repetition")) or None
        for name, header in others.items():
            sample[name] = cell_text(row[header])
            too_wide = type(row[header]) is int and abs(row[header]) >= 1 << 63
            self.other_columns[name].add(str if too_wide else type(row[header]))
        if talk:
            sample |= dict.fromkeys(talk.columns, talk.transcript) | {"_history": talk.history}
            self.other_columns |= {name: {str} for name in talk.columns}
        more = [talk.transcript] if talk and not talk.is_plain else []
        try:
            digest(list(row), cell_name(given.get("id")))
            sample["_content"] = digest([sample[field] for field in TEXTS] + more)
            sample["_digest"] = digest(task, {k: v for k, v in sample.items() if k not in TEXTS})
        except TypeError:
            raise ValueError("holds half of a Unicode surrogate pair, which is no text") from None
        sample["sample_id"] = self._id(given, sample, task)
        asked = (talk and talk.asked) or sample["question"]
        # What was retrieved for a question differs from one model to the next.
        retrieved = asked and _is_retrieved(self.columns.get("context") or fields.get("context", ""))
        shared = asked if retrieved else sample["context"] or asked
        sample["_prefix"] = digest(shared or task or sample["_content"])[:12]
        sample["task"] = task or (f"task-{sample['_prefix']}" if shared else sample["sample_id"])
        if criteria := self._criteria.cell(given, sample):
            self._take_criteria(sample, criteria, derived=bool(shared and not task), has_messages=bool(talk))
        sample["_size"] = sum(len(sample[field] or "") for field in TEXTS) + sum(map(len, more))
        sample["_input"] = _packed(row, fields, sample)
        self._check_needs(sample, given)
        if not given.keys().isdisjoint(("answer_b", *MODELS)):
            self._mark_battle(sample, given)
        return sample

    def _take_criteria(self, sample: Row, criteria: str, derived: bool, has_messages: bool) -> None:
        """Where the task is `derived`, the same question under other criteria is another task."""
        if derived:
            sample["task"] += f"-{self._criteria.hash_of(criteria)[:8]}"
        if self._criteria.take(sample["task"], criteria):
            sample[STORED], self.other_columns[STORED] = criteria, {str}
        if not has_messages and any(rule.whole for rule in self.rubric.rules_for(sample["task"])):
            raise ValueError("its criteria are about a conversation, but it has no `messages`")

    def _open_answers(self, given: Row, fields: Mapping[str, str], failed: bool) -> None:
        for field in ANSWERS:
            if isinstance(cell := given.get(field), dict | list):
                path = self.columns[field] if fields[field] == found_header(field) else step(fields[field])
                given[field] = None if failed else only_text(field, str(path), cell)

    def _mark_battle(self, sample: Row, given: Row) -> None:
        marks = given_battle(given, sample["model"], self.rubric.rules_for(sample["task"]))
        sample |= marks | {"_digest": digest(sample["_digest"], marks)}
        self.other_columns |= {name: {str} for name in (MADE_COLUMNS if PAIRING in marks else marks)}
        if PAIRING in marks:
            self._in_battles.update(filter(None, map(marks.get, MODELS)))
            refuse_too_many_models(len(self._in_battles))

    def _id(self, given: Row, sample: Row, task: str) -> str:
        if "id" in given:
            if not (name := cell_name(given["id"])):
                raise ValueError("the id is empty")
            return name
        stem = digest(sample["_content"], task, sample["model"], sample["repetition"])[:14]
        self._occurrences[stem] += 1
        return f"{stem}-{self._occurrences[stem]}"

    def _register(self, sample_id: str, source: Source, line: int) -> None:
        if first := self._seen.get(sample_id):
            cure = "Make the ids unique, or set `columns: {id: null}` to derive them"
            if "task" not in self._headers and (first[0] != source or "model" in self._headers):
                cure += ". If they number the questions, set `columns: {task: id}`"
            raise ValueError(f"the id {sample_id!r} is also in {place(*first)}. {cure}")
        self._seen[sample_id] = source, line

    def _check_needs(self, sample: Row, fields: Mapping[str, str]) -> None:
        for field in self.rubric.requires:
            if not (sample.get(field) or "").strip():
                cure = f"If the column has another name, set `columns: {{{field}: ...}}`"
                raise ValueError(f"this sample has no {field}, which the rubric needs. {cure}")
        rules = self.rubric.rules_for(sample["task"])
        if not self.rubric.covers(sample["task"]):
            if self.rubric.is_written:
                raise ValueError(f"the rubric has no criteria for the task {sample['task']!r}")
            cure = "Name a rubric (a file, or a built-in one such as qa-abc), or add a column `criteria`"
            raise ValueError(f"needs a rubric, since it has no criteria of its own. {cure}")
        if "answer" in fields and "answer_b" not in fields and self.rubric.needs_pairs(rules):
            cure = "To pair the answers of different models, add `against: MODEL` or `against: all`"
            raise ValueError(f"a pairwise criterion needs the columns answer_a and answer_b. {cure}")
        if "answer" not in fields and "answer_b" in fields:
            for rule in (rule for rule in rules if not rule.pairwise):
                raise ValueError(f"has two answers, but the criterion {rule.criterion!r} is not pairwise")


def _is_retrieved(context: str) -> bool:
    """Whether a context's header or path says that a retriever found it. `contexts` is Ragas's older name."""
    return bool(_RETRIEVED.search(column_name(context)))


def _packed(row: Row, fields: Mapping[str, str], sample: Row) -> str:
    """The input row, less the long texts that the sample holds unchanged."""
    own = {header: field for field, header in fields.items() if header != found_header(field)}
    if by_path := set(fields.values()) - own.keys():
        row = {header: cell for header, cell in row.items() if header not in by_path}
    held = {header: field for header, field in own.items() if field in TEXTS and row[header] == sample[field]}
    return json.dumps([row | dict.fromkeys(held), held], default=str)
