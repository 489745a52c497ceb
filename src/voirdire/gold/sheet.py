"""The drawn answers as a blind sheet, and the filled sheet as labels."""

import logging
import re
from collections import Counter
from pathlib import Path

import polars as pl

from voirdire.errors import InputError
from voirdire.files.columns import MODELS, TEXTS
from voirdire.files.rows import cell_text
from voirdire.gold.card import CardVersion, best_level
from voirdire.gold.catalog import catalog_of
from voirdire.gold.history import LabelHistory, label_after
from voirdire.gold.labelling import drawn_cards
from voirdire.gold.labels import Label, read_labels
from voirdire.gold.raters import rater_name
from voirdire.gold.store import StoredLabel, open_gold
from voirdire.judging.shown import shown_texts
from voirdire.rubric.rule import text_about
from voirdire.settings.project import Project
from voirdire.store.results import Results

log = logging.getLogger(__name__)

_LAST = ("rule", "options", "best", "value", "note", "rule_hash")


def blind_sheet(project: Project, rater: str | None = None) -> pl.DataFrame:
    """A row for each card of the drawn answers. Only `rater`'s own labels are filled in."""
    with Results(project.out.results) as results:
        history = LabelHistory(project.out, catalog_of(results))
        cards = drawn_cards(results, history)
        if not cards:
            raise InputError("No answers are drawn yet. Start with `voirdire gold draw`.")
        samples = {s.sample_id: s for s in history.catalog.read(list({card.sample_id for card in cards}))}
    telling = any(
        _tell_the_model({id_: sample[name] for id_, sample in samples.items() if sample.get(name)})
        for name in ("model", *MODELS)
    )
    names = {item.sample_id: item.alias if telling else item.sample_id for item in history.items}
    valid, rows = history.current().valid, []
    for card in cards:
        sample, rule = samples[card.sample_id], card.rule
        label = valid.get((card, history.spelled(rater or "")))
        rows.append(
            {"sample_id": names[card.sample_id], "criterion": rule.criterion}
            | {n if n in TEXTS else f"shown_{n}": cell_text(x) for n, x in shown_texts(sample, rule).items()}
            | {"rule": text_about(sample, rule.text, rule.fills), "options": " / ".join(rule.scale.by_value)}
            | ({"best": best} if (best := best_level(rule)) else {})
            | {"value": label and (label.value or "unsure"), "note": label and label.note}
            | {"rule_hash": card.version.seal}
        )
    sheet = pl.DataFrame(rows, infer_schema_length=None).cast(pl.String)
    return sheet.select(pl.exclude(_LAST), *(name for name in _LAST if name in sheet.columns))


def _tell_the_model(models: dict[str, str]) -> bool:
    """Whether ids hold their model's name, or a word that marks all of one model's answers and no other."""
    marked: dict[str, list[str]] = {}
    for id_, model in models.items():
        for word in set(re.split(r"[\W_]+", id_)):
            marked.setdefault(word, []).append(model)
    counts = Counter(models.values())
    marks = (own for own in marked.values() if 2 < len(own) < len(models) and len(set(own)) == 1)
    named = any(model.lower() in id_.lower() for id_, model in models.items())
    return named or any(len(own) == counts[own[0]] for own in marks)


def import_sheet(project: Project, path: Path, rater: str | None) -> int:
    """All rows or none. The number of labels that are new and valid."""
    rater = None if rater is None else rater_name(rater, project.judges)
    with Results(project.out.results) as results:
        history = LabelHistory(project.out, catalog_of(results))
        rater = rater and history.spelled(rater)
        labels = read_labels(path, (), history, project.encoding)
        history.catalog.load(labelled := {label.sample_id for label in labels})
        history.wordings.remember(labelled)
    if rater and len({label.rater for label in labels}) > 1:
        raise InputError(f"{path} names several raters, so --rater cannot be used.")
    for label in labels:
        label.rater = rater or label.rater
    new, replaced = _new([label for label in labels if not label.stale], history)
    stale = [_as_stored(label) for label in labels if label.stale]
    stored = {(x.version, x.rater, x.value, x.note) for x in history.labels if not x.undone}
    with open_gold(project.out.gold) as store:
        for each in new + [x for x in stale if (x.version, x.rater, x.value, x.note) not in stored]:
            store.add_label(each)
    if replaced:
        log.warning(f"{replaced:,} labels replace others that the same rater gave before.")
    if stale:
        log.warning(
            f"{len(stale):,} labels were given under another rule or answer. They are kept, but stale, and "
            "do not count. `voirdire gold label --stale` offers those that were not given again, and "
            "`voirdire gold keep CRITERION` carries them over to a reworded rule that means the same."
        )
    return len(new)


def _as_stored(stale: Label) -> StoredLabel:
    version = CardVersion.unsealed(stale.sample_id, stale.criterion, stale.rule_hash)
    return StoredLabel(*version, stale.rater, stale.value, stale.note)


def _new(labels: list[Label], history: LabelHistory) -> tuple[list[StoredLabel], int]:
    """Those that say something new, and how many change a value. An empty note keeps the earlier one."""
    cards = {card.cell: card for card in history.catalog.cards({label.sample_id for label in labels})}
    valid, revealed = history.current().valid, history.revealed()
    new, replaced = [], 0
    for label in labels:
        card = cards[label.sample_id, label.rule]
        earlier = valid.get((card, label.rater))
        note = label.note or (earlier.note if earlier else None)
        said = StoredLabel(*card.version, label.rater, label.value, note)
        if later := label_after(earlier, said, (card, label.rater) in revealed):
            new.append(later)
            replaced += bool(earlier and earlier.value != later.value)
    return new, replaced
