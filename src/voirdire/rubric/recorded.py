"""What `recorded` judges rate: criteria of the rubric, or the answer as a whole."""

from collections.abc import Mapping

from voirdire.errors import InputError, nearest
from voirdire.files.rows import column_name
from voirdire.rubric.rubric import Rubric
from voirdire.rubric.rule import Rule, criteria_of, sole_criterion
from voirdire.rubric.scale import binary_scale
from voirdire.settings.judge import Judge

OVERALL = "overall"
"""The criterion under which a score for a whole answer is stored."""


def add_recorded(rubric: Rubric, judges: Mapping[str, Judge]) -> None:
    """Settles which column holds which criterion, and adds `overall` if a judge scores whole answers."""
    for name, judge in judges.items():
        column, whole = judge.recorded_in()
        if isinstance(column, dict):
            rubric.recorded[name] = {_criterion(rubric, name, key): column[key] for key in column}
        elif column:
            named = {column_name(each): each for each in criteria_of(r for r in rubric.rules if r.judged)}
            rated = None if whole else named.get(column_name(column)) or sole_criterion(rubric.rules)
            whole = rated is None
            rubric.recorded[name] = {(rated or OVERALL).casefold(): column}
        if whole:
            rubric.whole.add(name)
    if rubric.whole:
        text = "Is the answer good as a whole?"
        rubric.rules.insert(0, Rule(OVERALL, None, "recorded", binary_scale(), OVERALL, text, text=text))
    rubric.only_whole = bool(judges) and rubric.whole == judges.keys()


def _criterion(rubric: Rubric, judge: str, name: str) -> str:
    known = criteria_of(rule for rule in rubric.rules if rule.judged)
    if name.casefold() not in map(str.casefold, known):
        problem = f"The judge {judge!r} has a column for {name!r}, which the rubric does not ask"
        raise InputError(f"{problem}. {nearest(name, known)}")
    return name.casefold()
