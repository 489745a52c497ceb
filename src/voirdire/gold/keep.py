"""`gold keep`: carrying labels over to a reworded rule that means the same."""

from collections.abc import Sequence
from dataclasses import dataclass

from voirdire.errors import InputError
from voirdire.gold.card import Card, CardVersion
from voirdire.gold.catalog import catalog_in
from voirdire.gold.collect import gold_in
from voirdire.gold.history import LabelHistory
from voirdire.gold.store import open_gold
from voirdire.rubric.load import load_rubric
from voirdire.samples.extract import extract
from voirdire.settings.project import Project
from voirdire.store.results import Results


@dataclass(frozen=True)
class Kept:
    """How many labels on the named criteria were carried over, and how many stay stale."""

    carried: int
    stale: int
    published: bool
    """The latest results were judged under the new wording already."""


def keep_labels(project: Project, criteria: Sequence[str], earlier_id: str | None = None) -> Kept:
    """To the rules in today's rubric, whether or not they have been run."""
    if earlier_id and len(criteria) != 1:
        raise InputError("With --from, name one criterion: the one that has taken its place.")
    rubric = load_rubric(project)
    with project.out.locked():
        catalog = catalog_in(extract(project, rubric), rubric.rules)
        rules = {rule.id for rule in rubric.rules_named(criteria)}
        history = LabelHistory(project.out, catalog, True, {earlier_id: criteria[0]} if earlier_id else None)
        labels = [label for label in gold_in(project, history).labels if label.rule in rules]
        new = [(version, card) for version, card in history.wordings.proposed if card.rule.id in rules]
        if new:
            with open_gold(project.out.gold) as store:
                store.add_kept((version, card.content) for version, card in new)
    cells = {card.cell for _, card in new}
    carried = sum(label.kept and (label.sample_id, label.rule) in cells for label in labels)
    return Kept(carried, sum(label.stale for label in labels), _has_run(project, new))


def _has_run(project: Project, kept: list[tuple[CardVersion, Card]]) -> bool:
    if not project.out.results.exists():
        return False
    with Results(project.out.results) as results:
        judged = {row["rule_hash"] for row in results.rows("SELECT rule_hash FROM criteria")}
    return any(card.rule.digest in judged for _, card in kept)
