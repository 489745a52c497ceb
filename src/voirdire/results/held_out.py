"""Setting aside the labels that helped to choose a rule or a judge, which would flatter that choice."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from voirdire.digest import digest
from voirdire.gold.collect import Gold
from voirdire.gold.labels import Label
from voirdire.row import Row
from voirdire.rubric.rule import Rule
from voirdire.settings.project import Project
from voirdire.store.duck import Db, select
from voirdire.store.tuning import open_tuning

TUNING, EXAMPLE = "tuning", "example"
_TASKS_TO_STAND_FOR_OTHERS = 10
Tables = Mapping[str, Sequence[Row]]
"""The rows of `criteria`, `judges` and `sources`."""


def setups(tables: Tables, project: Project) -> dict[str, str]:
    """For each rule, all that a tune can change about how it is judged, as three hashes with spaces between.

    The first is of the wording, the judges and the prompts, and outlasts a new id. The second is the rule's
    fingerprint. The third is of the rubric's ids, and tells which rules stood side by side.
    """
    idle = {name for name, judge in project.judges.items() if not judge.sample}
    asked = [row for row in tables["judges"] if row["judge"] not in {*idle, "check"}]
    judges = sorted((row["identity_hash"], row["panel"], row["family"]) for row in asked)
    # A judge's own prompt is part of its identity.
    shared = (row for row in tables["sources"] if not row["name"].startswith("prompts/judge-"))
    prompts = sorted(row["text"] for row in shared if row["name"].startswith("prompts/"))
    how, ids = digest(judges, prompts), digest(sorted(row["rule"] for row in tables["criteria"]))
    return {
        row["rule"]: f"{digest(row['rule_hash'], how)} {row['fingerprint']} {ids}"
        for row in tables["criteria"]
    }


def copied_as_examples(cells: Iterable[tuple[Rule, str, str | None]]) -> list[bool]:
    """For each rule, task and answer, whether the rule has that answer as an example.

    An answer that is given to several tasks, such as "Yes", is a stock reply. A rule may well teach that.
    """
    found = [((rule, rule.example_from(answer)), task) for rule, task, answer in cells]
    tasks = Counter(example for example, _ in set(found))
    return [bool(example[1]) and tasks[example] == 1 for example, _ in found]


def set_aside(db: Db, gold: Gold, samples: str, rules: list[Rule], tables: Tables, project: Project) -> None:
    """Marks those labels in `gold`, and hands their weight on to the others. `samples` is a relation."""
    tuning = project.out.tuning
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
    for label in _tuned_on(gold.usable, setups(tables, project), tuning) if tuning.exists() else ():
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
        seen = [(sample_id, rule, setup.split()) for sample_id, rule, setup in store.seen()]
    now = {rule: setup.split() for rule, setup in today.items()}
    wordings = {setup[0] for setup in now.values()}
    changed, beside, gone = (
        set(),
        defaultdict[tuple[str, str], set[str]](set),
        defaultdict[str, set[str]](set),
    )
    for sample_id, rule, then in seen:
        beside[sample_id, rule].add(then[-1])
        if rule in now and now[rule][:2] != then[:2]:
            changed.add((sample_id, rule))
        elif rule not in now and then[0] not in wordings:
            gone[sample_id].add(then[-1])
    for label in labels:
        # A rule that is gone may live on in any that did not stand beside it.
        cell = label.sample_id, label.rule
        if cell in changed or gone[label.sample_id] - beside[cell]:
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
