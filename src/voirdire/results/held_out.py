"""Setting aside the labels that helped to choose a rule or a judge, which would flatter that choice."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from voirdire.digest import digest
from voirdire.gold.collect import Gold
from voirdire.gold.labels import Label
from voirdire.row import Row
from voirdire.rubric.rule import Rule
from voirdire.store.duck import Db, select
from voirdire.store.tuning import open_tuning

TUNING, EXAMPLE = "tuning", "example"
_TASKS_TO_STAND_FOR_OTHERS = 10
Tables = Mapping[str, Sequence[Row]]
"""The rows of `criteria`, `judges` and `sources`."""


def setups(tables: Tables) -> dict[str, str]:
    """For each rule, a hash of all that a tune can change about how it is judged."""
    judges = sorted((j["identity_hash"], j["panel"]) for j in tables["judges"] if j["judge"] != "check")
    prompts = sorted(row["text"] for row in tables["sources"] if row["name"].startswith("prompts/"))
    return {row["rule"]: digest(row["fingerprint"], judges, prompts) for row in tables["criteria"]}


def copied_as_examples(cells: Iterable[tuple[Rule, str, str | None]]) -> list[bool]:
    """For each rule, task and answer, whether the rule has that answer as an example.

    An answer that is given to several tasks, such as "Yes", is a stock reply. A rule may well teach that.
    """
    found = [((rule, rule.example_from(answer)), task) for rule, task, answer in cells]
    tasks = Counter(example for example, _ in set(found))
    return [bool(example[1]) and tasks[example] == 1 for example, _ in found]


def set_aside(db: Db, gold: Gold, samples: str, rules: list[Rule], tables: Tables, tuning: Path) -> None:
    """Marks those labels in `gold`, and hands their weight on to the others. `samples` is a relation."""
    if not gold.usable or not (tuning.exists() or any(rule.examples for rule in rules)):
        return
    query = f"""SELECT sample_id, task, answer FROM {samples}
                WHERE sample_id IN (SELECT unnest(?::VARCHAR[]))"""
    answers = {row["sample_id"]: row for row in select(db, query, [[x.sample_id for x in gold.usable]])}
    by_id, by_criterion = {rule.id: rule for rule in rules}, defaultdict[str, list[Label]](list)
    tasks = {sample_id: row["task"] for sample_id, row in answers.items()}
    cells = ((by_id[x.rule], tasks[x.sample_id], answers[x.sample_id]["answer"]) for x in gold.usable)
    for label, is_example in zip(gold.usable, copied_as_examples(cells), strict=True):
        by_criterion[label.criterion].append(label)
        if is_example:
            label.set_aside = EXAMPLE
    for label in _tuned_on(gold.usable, setups(tables), tuning) if tuning.exists() else ():
        label.set_aside = TUNING
    for labels in by_criterion.values():
        _hand_on_weights([label for label in labels if label.weight], tasks)
    lost = {tasks[label.sample_id] for label in gold.usable if label.set_aside}
    left = {(tasks[x.sample_id], x.rule) for x in gold.usable if not x.set_aside}
    lost &= {tasks[x.sample_id] for x in gold.usable if (tasks[x.sample_id], x.rule) not in left}
    if lost and len(set(tasks.values()) - lost) < _TASKS_TO_STAND_FOR_OTHERS:
        query = f"SELECT sample_id FROM {samples} WHERE task NOT IN (SELECT unnest(?::VARCHAR[]))"
        others = {row["sample_id"] for row in select(db, query, [list(lost)])}
        gold.reach = sorted(others.intersection(gold.reach or others))


def _tuned_on(labels: list[Label], today: Mapping[str, str], tuning: Path) -> Iterator[Label]:
    """Those that a tune used while the rule or the judges were others. A rule may have been renamed since."""
    with open_tuning(tuning) as store:
        seen = store.seen()
    used = {(sample_id, rule) for sample_id, rule, _ in seen}
    changed = {(sample_id, rule) for sample_id, rule, setup in seen if today.get(rule) != setup}
    renamed = {sample_id for sample_id, rule in changed if rule not in today}
    for label in labels:
        cell = label.sample_id, label.rule
        if cell in changed or (cell not in used and label.sample_id in renamed):
            yield label


def _hand_on_weights(labels: list[Label], tasks: Mapping[str, str]) -> None:
    """To the other labels of the same task, or where it has none, to all."""
    total, left = defaultdict[str, float](float), defaultdict[str, float](float)
    for label in labels:
        total[tasks[label.sample_id]] += label.weight or 0
        if not label.set_aside:
            left[tasks[label.sample_id]] += label.weight or 0
    if left and left != total:
        spread = sum(total.values()) / sum(total[task] for task in left)
        for label in labels:
            if label.weight and not label.set_aside:
                label.weight *= spread * total[tasks[label.sample_id]] / left[tasks[label.sample_id]]
