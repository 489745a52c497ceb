"""All labels of a project, from its gold file and its own draws, each with its weight."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from voirdire.errors import InputError
from voirdire.gold.catalog import Catalog
from voirdire.gold.labels import Label, read_labels
from voirdire.gold.store import Item, open_gold
from voirdire.project.settings import GoldFile, Project


@dataclass
class Gold:
    labels: list[Label] = field(default_factory=list)
    reach: list[str] = field(default_factory=list)
    """The answers that had a chance to be labelled. Empty if all had."""

    @property
    def usable(self) -> list[Label]:
        return [label for label in self.labels if label.value is not None and not label.stale]


def collect_gold(project: Project, catalog: Catalog, notify: Callable[[str], None]) -> Gold:
    imported = _imported(project.gold, catalog, notify, project.encoding) if project.gold else []
    own = _own(project, catalog) if project.out.gold.exists() else Gold()
    relabelled = {(label.sample_id, label.rule, label.rater) for label in own.usable}
    imported = [label for label in imported if (label.sample_id, label.rule, label.rater) not in relabelled]
    gold = Gold(imported + own.labels, [] if any(label.weight for label in imported) else own.reach)
    # Two random samples of the same answers count by their sizes.
    sources = [{x.sample_id: x.weight for x in labels if x.weight} for labels in (imported, own.labels)]
    total = sum(map(len, sources))
    for label in gold.labels if all(sources) else ():
        if label.weight:
            label.weight = sum(len(source) / total * source.get(label.sample_id, 0) for source in sources)
    if stale := sum(label.stale for label in gold.labels):
        notify(f"{stale:,} labels are stale and left out. Give them again: voirdire gold label --stale")
    return gold


def _imported(
    file: GoldFile, catalog: Catalog, notify: Callable[[str], None], encoding: str | None
) -> list[Label]:
    labels = read_labels(file.path, file.rater, catalog, notify, encoding=encoding)
    given = [label for label in labels if label.value is not None]
    weights = {label.sample_id: label.weight for label in given if label.weight}
    answers = {label.sample_id for label in given}
    for sample_id in sorted(answers - weights.keys()) if weights else ():
        raise InputError(f"{file.path}: {sample_id!r} has no weight, though other samples have one.")
    if not weights and file.sampling == "uniform":
        weights = dict.fromkeys(answers, 1.0)
    # Weights may be on any scale. Scaled to the number of answers, they are inverse probabilities.
    total = sum(weights.values())
    for label in given if weights else ():
        label.weight = weights[label.sample_id] * catalog.samples.height / total
    return labels


def _own(project: Project, catalog: Catalog) -> Gold:
    with open_gold(project.out.gold) as store:
        given, items = store.labels(), {item.sample_id: item for item in store.items()}
        known = catalog.about({label.sample_id for label in given} | items.keys())
        labels = []
        for label in given:
            task, content = known.get(label.sample_id, ("", None))
            rule = catalog.rule(task, label.criterion)
            level = rule.scale.by_value.get(label.value or "") if rule else None
            fresh = rule and (rule.digest, content) == (label.rule_hash, label.content)
            labels.append(
                Label(
                    label.sample_id,
                    rule.id if rule else label.criterion,
                    label.criterion,
                    label.rater,
                    label.value,
                    level.score if level else None,
                    level.passes if level else None,
                    label.rule_hash,
                    source="drawn" if label.sample_id in items else "imported",
                    stratum=items[label.sample_id].stratum if label.sample_id in items else None,
                    stale=not fresh,
                    after_reveal=label.after_reveal,
                    note=label.note,
                )
            )
        renewed = {(x.sample_id, x.criterion, x.rater) for x in labels if not x.stale}
        gold = Gold([x for x in labels if not (x.stale and (x.sample_id, x.criterion, x.rater) in renewed)])
        done = progress(
            [i for i in items.values() if i.sample_id in known], {x.sample_id for x in gold.usable}
        )
        chances = inclusion(store.chances(), done)
        for each in gold.usable:
            each.weight = 1 / chances[each.sample_id] if each.sample_id in items else None
        gold.reach = store.reach([draw for draw, share in done.items() if share])
    return gold


def progress(items: Iterable[Item], labelled: set[str]) -> dict[int, float]:
    """The share of each draw that is labelled. The order is shuffled, so a part is a sample too."""
    drawn, done = Counter[int](), Counter[int]()
    for item in items:
        drawn[item.draw] += 1
        done[item.draw] += item.sample_id in labelled
    return {draw: done[draw] / drawn[draw] for draw in drawn}


def inclusion(chances: Iterable[tuple[str, int, float]], done: Mapping[int, float]) -> dict[str, float]:
    """Each answer's probability of being drawn and labelled, over all draws."""
    drawn_before: dict[str, float] = {}
    labelled: dict[str, float] = {}
    for sample_id, draw, chance in sorted(chances, key=lambda row: row[1]):
        before = drawn_before.get(sample_id, 0.0)
        drawn_before[sample_id] = before + (1 - before) * chance
        labelled[sample_id] = labelled.get(sample_id, 0.0) + (1 - before) * chance * done.get(draw, 0.0)
    return labelled
