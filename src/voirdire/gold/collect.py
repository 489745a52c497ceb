"""All labels of a project, from its gold file and its own draws, each with its weight."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import dropwhile, groupby

import polars as pl

from voirdire.digest import stable_random
from voirdire.errors import InputError
from voirdire.gold.catalog import Catalog
from voirdire.gold.history import LabelHistory
from voirdire.gold.labels import RENAME_CURE, Label, read_labels, without_replaced
from voirdire.gold.store import DrawnAnswer, open_gold
from voirdire.settings.project import GoldFile, Project

log = logging.getLogger(__name__)

STALE_CURE = (
    "Give them again: voirdire gold label --stale. "
    "Or, if a reworded rule means the same, carry them over: voirdire gold keep CRITERION."
)


@dataclass
class Gold:
    """All labels of a project, and what is known of how their answers were drawn."""

    labels: list[Label] = field(default_factory=list)
    reach: list[str] = field(default_factory=list)
    """The answers that had a chance to be labelled. Empty if all had."""
    skipped: list[str] = field(default_factory=list)
    """The answers of a random sample that the labellers passed over, or whose labels went stale."""
    drawn: list[str] = field(default_factory=list)
    """The answers of the project's own draws, labelled or not."""

    @property
    def usable(self) -> list[Label]:
        return [label for label in self.labels if label.value is not None and not label.stale]


def collect_gold(project: Project, catalog: Catalog) -> Gold:
    gold = gold_in(project, LabelHistory(project.out, catalog))
    if stale := sum(label.stale for label in gold.labels):
        log.warning(f"{stale:,} labels are stale and left out. {STALE_CURE}")
    return gold


def gold_in(project: Project, history: LabelHistory) -> Gold:
    imported = _imported(project.gold, history, project.encoding) if project.gold else []
    own = _own(project, history) if project.out.gold.exists() else Gold()
    kept = set(map(id, without_replaced(imported + own.labels)))
    imported = [label for label in imported if id(label) in kept]
    gold = Gold(
        imported + own.labels, [] if any(label.weight for label in imported) else own.reach, own.skipped
    )
    gold.drawn = [item.sample_id for item in history.items]
    if valid := {label.sample_id for label in imported if label.weight and not label.stale}:
        gold.skipped += sorted({label.sample_id for label in imported if label.weight} - valid)
    # Two random samples of the same answers count by their sizes.
    sources = [{x.sample_id: x.weight for x in labels if x.weight} for labels in (imported, own.labels)]
    total = sum(map(len, sources))
    for label in gold.labels if all(sources) else ():
        if label.weight:
            label.weight = sum(len(source) / total * source.get(label.sample_id, 0) for source in sources)
    return gold


def _imported(file: GoldFile, history: LabelHistory, encoding: str | None) -> list[Label]:
    labels = read_labels(file.path, file.rater, history, encoding, lasting=True)
    valued = [label for label in labels if label.value is not None]
    weights = {label.sample_id: label.weight for label in valued if label.weight}
    answers = {label.sample_id for label in valued}
    for sample_id in sorted(answers - weights.keys()) if weights else ():
        raise InputError(f"{file.path}: {sample_id!r} has no weight, though other samples have one.")
    if not weights and file.sampling == "uniform":
        weights = dict.fromkeys(answers, 1.0)
    # Weights may be on any scale. Scaled to the number of answers, they are inverse probabilities.
    scales = _scales(history.catalog.samples, weights) if weights else {}
    for label in valued if weights else ():
        label.weight = weights[label.sample_id] * scales[label.sample_id]
    return labels


def _scales(samples: pl.DataFrame, weights: Mapping[str, float]) -> dict[str, float]:
    """Labelled answers stand for the answers, and labelled battles for the battles."""
    weight = pl.col("sample_id").replace_strict(weights, default=None, return_dtype=pl.Float64)
    scale = (pl.len() / pl.sum("weight")).over("pairing")
    scaled = samples.with_columns(weight=weight).with_columns(scale=scale).drop_nulls("weight")
    return dict(scaled.select("sample_id", "scale").rows())


def own_labels(history: LabelHistory) -> tuple[list[Label], int]:
    """Those of the project's own labels that have a card, without weights. And how many have none."""
    current, strata = history.current(), {item.sample_id: item.stratum for item in history.items}
    labels = []
    for (card, rater), stored in (current.valid | current.stale).items():
        rule, stale = card.rule, (card, rater) in current.stale
        level = rule.scale.by_value.get(stored.value or "")
        labels.append(
            Label(
                stored.sample_id,
                rule.id,
                rule.criterion,
                rater,
                stored.value,
                level.score if level else None,
                level.passes if level else None,
                stored.version.seal if stale else rule.digest,
                source="drawn" if stored.sample_id in strata else "imported",
                stratum=strata.get(stored.sample_id),
                stale=stale,
                after_reveal=stored.after_reveal,
                note=stored.note,
                kept=(card, rater) in current.kept,
            )
        )
    return labels, current.astray


def _own(project: Project, history: LabelHistory) -> Gold:
    labels, astray = own_labels(history)
    if astray:
        log.warning(
            f"{astray:,} labels are kept but left out, since their answer or criterion is gone. {RENAME_CURE}"
        )
    gold = Gold(labels)
    drawn = history.catalog.tasks_of({item.sample_id for item in history.items})
    items = [item for item in history.items if item.sample_id in drawn]
    done = progress(items, {label.sample_id for label in gold.usable})
    gold.skipped = skipped(items, {label.sample_id for label in labels if not label.stale})
    with open_gold(project.out.gold) as store:
        chances = inclusion(store.chances(), done)
        gold.reach = store.reach([draw for draw, share in done.items() if share])
    for each in gold.usable:
        each.weight = 1 / chances[each.sample_id] if each.sample_id in drawn else None
    return gold


def progress(items: Iterable[DrawnAnswer], labelled: set[str]) -> dict[int, float]:
    """The share of each draw that is labelled. The order is shuffled, so a part is a sample too."""
    drawn, done = Counter[int](), Counter[int]()
    for item in items:
        drawn[item.draw] += 1
        done[item.draw] += item.sample_id in labelled
    return {draw: done[draw] / drawn[draw] for draw in drawn}


def page_order(sample_id: str) -> float:
    """Where an answer stands on the labelling page. A sheet has the order of the draws."""
    return stable_random("labelling", sample_id)


def skipped(items: Iterable[DrawnAnswer], seen: set[str]) -> list[str]:
    """In each draw, the unlabelled answers before the last labelled one, in the order that has fewer."""
    found: list[str] = []
    for _, own in groupby(items, lambda item: item.draw):
        ids = [item.sample_id for item in own]
        reached = (
            dropwhile(lambda id_: id_ not in seen, order[::-1])
            for order in (ids, sorted(ids, key=page_order))
        )
        gaps = [[id_ for id_ in order if id_ not in seen] for order in reached]
        found.extend(gaps[len(gaps[1]) < len(gaps[0])])
    return found


def inclusion(chances: Iterable[tuple[str, int, float]], done: Mapping[int, float]) -> dict[str, float]:
    """Each answer's probability of being drawn and labelled, over all draws."""
    drawn_before: dict[str, float] = {}
    labelled: dict[str, float] = {}
    for sample_id, draw, chance in sorted(chances, key=lambda row: row[1]):
        before = drawn_before.get(sample_id, 0.0)
        drawn_before[sample_id] = before + (1 - before) * chance
        labelled[sample_id] = labelled.get(sample_id, 0.0) + (1 - before) * chance * done.get(draw, 0.0)
    return labelled
