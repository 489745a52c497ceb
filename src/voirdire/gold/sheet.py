"""The drawn answers as a blind sheet, and the filled sheet as labels."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from voirdire.analysis.restate import catalog_of
from voirdire.errors import InputError
from voirdire.files.rows import cell_text
from voirdire.gold.labels import read_labels, seal
from voirdire.gold.store import Given, open_gold
from voirdire.judges.prompt import options
from voirdire.project.settings import Project
from voirdire.store.results import Results


def blind_sheet(project: Project, rater: str | None = None) -> pl.DataFrame:
    """A row for each drawn answer and criterion. Only `rater`'s own labels are filled in."""
    with open_gold(project.out.gold) as store:
        items = store.items()
        own = {
            (x.sample_id, x.criterion, x.rule_hash, x.content): x for x in store.labels() if x.rater == rater
        }
    with Results(project.out.results) as results:
        catalog = catalog_of(results)
        found = results.rows(
            "FROM samples WHERE sample_id IN (SELECT unnest(?))", [[i.sample_id for i in items]]
        )
    samples = {sample["sample_id"]: sample for sample in found}
    if not samples:
        raise InputError("No answers are drawn yet. Start with `voirdire gold draw`.")
    telling = any(sample["model"].lower() in id_.lower() for id_, sample in samples.items())
    rows = []
    for item in (item for item in items if item.sample_id in samples):
        sample = samples[item.sample_id]
        for rule in catalog.judged_rules(sample["task"]):
            answers = ("answer_a", "answer_b") if rule.kind == "pairwise" else ("answer",)
            label = own.get((item.sample_id, rule.criterion, rule.digest, sample["_content"]))
            row = {
                "sample_id": f"item-{item.place}" if telling else item.sample_id,
                "criterion": rule.criterion,
            }
            texts = {
                name
                if name in ("context", "question", "reference", *answers)
                else f"shown_{name}": cell_text(sample[name])
                for name in (*rule.show, *answers)
            }
            rows.append(
                row
                | {name: text for name, text in texts.items() if text is not None}
                | {"rule": rule.text, "options": " / ".join(options(rule))}
                | {"value": label and (label.value or "unsure"), "note": label and label.note}
                | {"rule_hash": seal(rule, sample["_content"])}
            )
    last = ["rule", "options", "value", "note", "rule_hash"]
    sheet = pl.DataFrame(rows, infer_schema_length=None).cast(pl.String)
    return sheet.select(pl.exclude(last), *last)


def import_sheet(project: Project, path: Path, rater: str | None, notify: Callable[[str], None]) -> int:
    """All rows or none. The number of labels that are new."""
    with Results(project.out.results) as results:
        catalog = catalog_of(results)
    with open_gold(project.out.gold) as store:
        labels = read_labels(
            path,
            (),
            catalog,
            notify,
            {f"item-{i.place}": i.sample_id for i in store.items()},
            project.encoding,
        )
        if rater and len({label.rater for label in labels}) > 1:
            raise InputError(f"{path} names several raters, so --rater cannot be used.")
        known = catalog.about({label.sample_id for label in labels})
        given = [
            Given(
                x.sample_id,
                x.criterion,
                rater or x.rater,
                x.value,
                x.note,
                x.rule_hash,
                known[x.sample_id][1],
            )
            for x in labels
        ]
        stored = {
            (x.sample_id, x.criterion, x.rater, x.value, x.note, x.rule_hash, x.content)
            for x in store.labels()
        }
        new = [
            x
            for x in given
            if (x.sample_id, x.criterion, x.rater, x.value, x.note, x.rule_hash, x.content) not in stored
        ]
        for label in new:
            store.add_label(label)
    if stale := sum(label.stale for label in labels):
        notify(f"{stale:,} labels were given under another rule or answer. They are kept, but stale.")
    return len(new)
