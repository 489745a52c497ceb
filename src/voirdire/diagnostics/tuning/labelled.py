"""The labelled answers that a tune works on, and the panel's verdicts on them."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace

import polars as pl

from voirdire.diagnostics.tuning.variants import Variant
from voirdire.errors import InputError, listed
from voirdire.gold.catalog import catalog_in
from voirdire.gold.collect import gold_in
from voirdire.gold.history import LabelHistory
from voirdire.gold.labels import Label
from voirdire.gold.wordings import same_verdicts
from voirdire.judging.judgments import SCHEMA, Cell, nothing_to_judge
from voirdire.rubric.rule import Rule
from voirdire.rubric.stored import criteria_rows
from voirdire.samples.extract import extract
from voirdire.samples.sample import Sample
from voirdire.store.duck import Db, frame, in_memory, script, select
from voirdire.store.snapshot import insert
from voirdire.wording import counted

log = logging.getLogger(__name__)

JUDGMENTS = SCHEMA | {"judge": pl.String}
_NAMED = "JOIN keys USING (s) JOIN levels USING (r, level)"


@dataclass(frozen=True)
class Labelled:
    """One rule about one answer, with what the labellers said."""

    sample: Sample
    rule: Rule
    value: str
    weight: float
    note: str


def labelled_answers(current: Variant, criteria: Sequence[str]) -> list[Labelled]:
    """With those whose labels went stale by a new wording alone. Split labellers give no label."""
    project, rubric = current.project, current.rubric
    catalog = catalog_in(extract(project, rubric), rubric.rules)
    rules = {rule.id: rule for rule in rubric.rules_named(criteria) or rubric.rules if rule.judged}
    history = LabelHistory(project.out, catalog, lenient=True)
    gold = gold_in(project, history)
    labels = [label for label in gold.usable if label.rule in rules]
    if reworded := {card.rule.criterion for _, card in history.wordings.proposed if card.rule.id in rules}:
        log.warning(
            f"Labels that were given under an earlier wording of {listed(sorted(reworded))} count here."
        )
    if stale := sum(label.stale for label in gold.labels if label.rule in rules):
        log.warning(f"Left out, since the answer or the levels changed: {counted(stale, 'label')}.")
    samples = {sample.sample_id: sample for sample in catalog.read([label.sample_id for label in labels])}
    notes: dict[tuple[str, str], list[str]] = {}
    for label in labels:
        notes.setdefault((label.sample_id, label.rule), []).extend([label.note] if label.note else [])
    with _voted(current, list(samples), labels, pl.DataFrame(schema=JUDGMENTS)) as db:
        agreed = select(db, f"SELECT sample_id, rule, value, weight FROM consensus {_NAMED} ORDER BY s, r")
    found = [
        # A label that was not drawn at random stands for itself alone.
        Labelled(samples[id_], rules[rule], value, weight or 1.0, " ".join(notes[id_, rule]))
        for id_, rule, value, weight in (row.values() for row in agreed)
        if not nothing_to_judge(samples[id_], rules[rule])
    ]
    if not found:
        raise InputError(
            "There are no labels to tune on. Name a file with `gold:`, or label about 100 answers: "
            "voirdire gold draw, then voirdire gold label."
        )
    return found


def cells_under(variant: Variant, current: Variant, labelled: list[Labelled]) -> tuple[list[Cell], list[str]]:
    """What a run of the variant would ask about each, and sentences on what that leaves untested.

    A rule that the variant lacks stays as it is.
    """
    table = extract(variant.project, variant.rubric)
    samples = {sample.sample_id: sample for sample in table.with_ids({x.sample.sample_id for x in labelled})}
    cells, lacking = [], []
    for each in labelled:
        if not (sample := samples.get(each.sample.sample_id)):
            raise InputError(f"The variant {variant.name} changes the samples' ids, so no label fits it.")
        rules = [rule for rule in variant.rubric.rules_of(sample.task, sample.pairing) if rule.judged]
        worded = [rule for rule in rules if rule.digest == each.rule.digest]
        named = [r for r in worded or rules if r.criterion.casefold() == each.rule.criterion.casefold()]
        if not (rule := next(iter(named or worded), None)):
            lacking.append(each.rule.criterion)
        elif not same_verdicts(rule, each.rule):
            raise InputError(
                f"The variant {variant.name} changes the levels of {rule.criterion!r}, or which pass, "
                "so the labels do not fit it."
            )
        cells.append((sample, rule or each.rule))
    names = listed(dict.fromkeys(lacking))
    if len(lacking) == len(cells):
        raise InputError(f"The variant {variant.name} has none of the labelled criteria: {names}.")
    notes = [f"It lacks {names}, so the current wording stands in."] if lacking else []
    known = {rule.digest for rule in (*current.rubric.rules, *(rule for _, rule in cells))}
    ids = {rule.id.casefold() for rule in current.rubric.rules}
    added = [
        r for r in variant.rubric.rules if r.judged and r.digest not in known and r.id.casefold() not in ids
    ]
    if added:
        hint = " To test a new wording, keep the criterion's id." if lacking else ""
        notes.append(f"No label tests its new {listed(dict.fromkeys(r.criterion for r in added))}.{hint}")
    return cells, notes


def asks_anew(cell: Cell, label: Labelled) -> bool:
    """Whether the rule or the sample is another, by more than the rule's id."""
    sample, rule = cell
    same_id = replace(rule, criterion=label.rule.criterion, task=label.rule.task)
    return (sample.content_hash, same_id.fingerprint) != (label.sample.content_hash, label.rule.fingerprint)


def panel_verdicts(current: Variant, variant: Variant, said: pl.DataFrame) -> pl.DataFrame:
    """The sample_id, rule and value of what the variant's judges decide together, as in a run."""
    seated = Variant(variant.name, variant.project, current.rubric)
    with _voted(seated, said["sample_id"].unique().to_list(), [], said) as db:
        return frame(db, f"SELECT sample_id, rule, value FROM panel {_NAMED}")


@contextmanager
def _voted(variant: Variant, sample_ids: list[str], labels: list[Label], said: pl.DataFrame) -> Iterator[Db]:
    """A database in memory, in which a run's own SQL has made the tables `panel` and `consensus`."""
    seats = [
        {"judge": name, "position": n, "family": variant.project.family_of_judge(name), "panel": judge.panel}
        for n, (name, judge) in enumerate(variant.project.judges.items())
    ]
    samples = pl.DataFrame({"sample_id": sample_ids}, {"sample_id": pl.String}).with_row_index("_row")
    with in_memory() as db:
        db.execute(script("tables"))
        insert(db, "criteria", criteria_rows(variant.rubric.rules))
        insert(db, "judges", seats)
        insert(db, "gold", [asdict(label) for label in labels])
        db.register("samples", samples.with_columns(model=pl.lit(""), task=pl.lit("")).to_arrow())
        db.register("raw_judgments", said.with_columns(escalated=False).to_arrow())
        for step in ("keys", "judgments", "panel"):
            db.execute(script(step))
        yield db
