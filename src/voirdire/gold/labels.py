"""Labels, and reading them from a ratings file."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from voirdire.errors import InputError, listed, nearest
from voirdire.files.rows import column_name
from voirdire.gold.catalog import Catalog
from voirdire.ratings.match import is_empty, level_of
from voirdire.ratings.read import Rating, read_ratings
from voirdire.rubric.rule import Rule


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


def seal(rule: Rule, content: str) -> str:
    """Ties a sheet's row to its rule and answer. The # keeps a spreadsheet from reading a number."""
    return f"#{rule.digest}-{content[:8]}"


def read_labels(
    path: Path,
    raters: Sequence[str],
    catalog: Catalog,
    notify: Callable[[str], None],
    aliases: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> list[Label]:
    """The human rows of a ratings file. Whatever cannot be placed is an error."""
    rows = _chosen(read_ratings(path, catalog.criteria, catalog.sole_criterion, encoding).rows, raters, path)
    for row in rows if aliases else ():
        if aliases and row.rule:
            row.sample_id = aliases.get(row.sample_id, row.sample_id)
    known = catalog.about({row.sample_id for row in rows})
    names = {name.casefold() for name in catalog.criteria}
    labels, foreign = [], Counter[str]()
    for row in rows:
        where = f"{path}, line {row.line}"
        if row.sample_id not in known:
            raise InputError(f"{where}: there is no sample with the id {row.sample_id!r}.")
        if row.value is None:
            continue
        if row.criterion.casefold() not in names:
            foreign[row.criterion] += 1
            continue
        if not (rule := catalog.rule(known[row.sample_id][0], row.criterion)):
            raise InputError(f"{where}: the task of {row.sample_id!r} has no criterion {row.criterion!r}.")
        level, score = level_of(row.value, rule.scale) or (None, None)
        if level is None and not is_empty(row.value):
            raise InputError(f"{where}: {row.value!r} is none of {', '.join(rule.scale.by_value)}.")
        given_under = (
            row.rule if row.rule and row.rule != seal(rule, known[row.sample_id][1]) else rule.digest
        )
        value, passed = (level.value, level.passes) if level else (None, None)
        label = Label(
            row.sample_id,
            rule.id,
            rule.criterion,
            row.rater,
            value,
            score,
            passed,
            given_under,
            "file",
            row.weight,
        )
        label.stale, label.note = given_under != rule.digest, row.note
        labels.append(label)
    if foreign and not labels:
        hint = nearest(next(iter(foreign)), catalog.criteria)
        raise InputError(f"{path}: it rates {listed(foreign)}, which the rubric does not have. {hint}")
    if foreign:
        notify(
            f"{path.name}: {foreign.total():,} labels on {listed(foreign)} are left out: no such criterion."
        )
    return labels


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
