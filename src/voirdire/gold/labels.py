"""Labels, and reading them from a ratings file."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from voirdire.errors import InputError, listed, nearest
from voirdire.files.rows import column_name
from voirdire.gold.card import CardVersion
from voirdire.gold.first_read import FirstRead
from voirdire.gold.history import LabelHistory
from voirdire.gold.identify import Finder
from voirdire.ratings.layout import Rating
from voirdire.ratings.match import is_empty, level_of
from voirdire.ratings.read import read_ratings, without_repeats
from voirdire.rubric.rule import Rule, criteria_of, sole_criterion

log = logging.getLogger(__name__)

RENAME_CURE = "If a criterion has both a new id and a new wording: voirdire gold keep NEW --from OLD."


@dataclass(slots=True)
class Label:
    """A row of the table `gold`."""

    sample_id: str
    rule: str
    criterion: str
    rater: str
    value: str | None
    score: float | None
    passed: bool | None
    rule_hash: str
    source: str
    weight: float | None = None
    stratum: str | None = None
    stale: bool = False
    after_reveal: bool = False
    note: str | None = None
    kept: bool = False
    """It was given under another wording, and carried over."""
    set_aside: str | None = None
    """Why validation and corrected scores do without it."""


def read_labels(
    path: Path,
    raters: Sequence[str],
    history: LabelHistory,
    encoding: str | None,
    lasting: bool = False,
) -> list[Label]:
    """The human rows of a ratings file. A row with a `rule_hash` goes to the rule that it was given under.

    So do the other rows of a `lasting` file, which every run reads again.
    """
    catalog = history.catalog
    rows = _chosen(
        read_ratings(
            path,
            criteria_of(catalog.rules),
            sole_criterion(catalog.rules),
            encoding,
            Finder(catalog).sample_id,
        ).rows,
        raters,
        path,
    )
    for row in rows:
        row.rater = history.spelled(row.rater)
    _identify([row for row in rows if row.rule], history)
    tasks = catalog.tasks_of({row.sample_id for row in rows})
    history.wordings.remember(set(tasks) if lasting else set())
    names = {name.casefold() for name in criteria_of(catalog.rules)}
    bare = {row.sample_id for row in rows if not row.rule}
    first = FirstRead(path, bare, history) if lasting and bare else None
    labels, foreign, astray = [], Counter[str](), 0
    for row in without_repeats(rows, path, "Keep one of them"):
        where = f"{path}, line {row.line}"
        if (task := tasks.get(row.sample_id)) is None:
            raise InputError(f"{where}: there is no sample with the id {row.sample_id!r}.")
        if row.value is None:
            continue
        if row.rule:
            cards, same = history.place(version := _version(row, row.sample_id))
            found = [_label(row, c.rule, where, not same, c.is_rewording_of(version)) for c in cards]
        elif first and first.knows(task, row.criterion):
            rule, kept = first.rule(row.sample_id, task, row.criterion)
            found = [_label(row, rule, where, first.is_stale(row.sample_id, rule), kept)] if rule else []
        elif rule := catalog.rule(task, row.criterion):
            found = [_label(row, rule, where, stale=False)]
        elif row.criterion.casefold() in names:
            raise InputError(f"{where}: the task of {row.sample_id!r} has no criterion {row.criterion!r}.")
        else:
            found = []
        labels += found
        if not found and row.criterion.casefold() not in names:
            foreign[row.criterion] += 1
        elif not found:
            astray += 1
    if first:
        first.tell()
    if foreign and not labels:
        hint = f"{nearest(next(iter(foreign)), criteria_of(catalog.rules))} {RENAME_CURE}".strip()
        raise InputError(f"{path}: it rates {listed(foreign)}, which the rubric does not have. {hint}")
    if foreign:
        log.warning(
            f"{path.name}: {foreign.total():,} labels on {listed(foreign)} are left out: no such criterion. "
            f"{RENAME_CURE}"
        )
    if astray:
        log.warning(f"{path.name}: {astray:,} labels are left out: their criteria no longer apply.")
    return without_replaced(labels)


def without_replaced(labels: list[Label]) -> list[Label]:
    """One for each answer, rule and rater: the last of the valid, or else carried over, or else stale."""
    kept: dict[tuple[str, str, str], Label] = {}
    for label in labels:
        key = label.sample_id, label.rule, label.rater
        if key not in kept or (label.stale, label.kept) <= (kept[key].stale, kept[key].kept):
            kept[key] = label
    return list(kept.values())


def _version(row: Rating, sample_id: str) -> CardVersion:
    return CardVersion.unsealed(sample_id, row.criterion, row.rule or "")


def _identify(sealed: list[Rating], history: LabelHistory) -> None:
    """A sheet may have `item-N` in place of an id. Where that is also an id, the row's hash decides."""
    aliases = {item.alias: item.sample_id for item in history.items}
    aliased = [(row, aliases[row.sample_id]) for row in sealed if row.sample_id in aliases]
    history.expect([_version(row, row.sample_id) for row in sealed] + [_version(*pair) for pair in aliased])
    for row, drawn in aliased:
        is_id = history.catalog.loaded[row.sample_id]
        if not is_id or (
            history.shown(_version(row, drawn)) and not history.shown(_version(row, row.sample_id))
        ):
            row.sample_id = drawn


def _label(row: Rating, rule: Rule, where: str, stale: bool, kept: bool = False) -> Label:
    """A stale row may hold a level that the rule has lost since."""
    written = row.value or ""
    level, score = level_of(written, rule.scale) or (None, None)
    value = level.value if level else None if is_empty(written) else written
    if value and not level and not stale:
        raise InputError(f"{where}: {written!r} is none of {', '.join(rule.scale.by_value)}.")
    return Label(
        row.sample_id,
        rule.id,
        rule.criterion,
        row.rater,
        value,
        score,
        level.passes if level else None,
        row.rule if row.rule and stale else rule.digest,
        "file",
        row.weight,
        stale=stale,
        note=row.note,
        kept=kept and not stale,
    )


def _chosen(rows: list[Rating], raters: Sequence[str], path: Path) -> list[Rating]:
    present = dict.fromkeys(row.rater for row in rows)
    wanted = {column_name(rater) for rater in raters}
    for rater in raters:
        if column_name(rater) not in map(column_name, present):
            raise InputError(f"{path}: no rater {rater!r}. {nearest(rater, present)}")
    chosen = [row for row in rows if row.kind != "model" and (not wanted or column_name(row.rater) in wanted)]
    if rows and not chosen:
        cure = "To validate against a model, make it a `recorded` judge and name that as `reference`."
        raise InputError(f"{path}: these ratings are all a model's, and gold is human. {cure}")
    return chosen
