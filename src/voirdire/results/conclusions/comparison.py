"""What a comparison of two sets of answers found, for the gate `max_drop` and for the viewer."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import astuple

from voirdire.errors import listed
from voirdire.results.conclusions.conclusion import FOUND, NOTE, SERIOUS, TRUST, WARNING, Conclusion, folded
from voirdire.results.paired.drop import Drop
from voirdire.results.paired.pairing import SAME, Gaps
from voirdire.row import Row
from voirdire.samples.topics import DERIVED_TASK
from voirdire.wording import counted, signed_interval, win_rate

_MOST_NAMED, _LONGEST_NAME = 10, 60
_PLAIN_QUOTES = str.maketrans("“”", '""')
_DERIVED = re.compile(f"“{DERIVED_TASK}")
_NAMES = re.compile(r" \((?:“[^”]*”(?:, )?)+(?: and [\d,]+ more)?\)")


def _named(tasks: Sequence[str]) -> str:
    """`5 tasks (“t0”, “t1”, ...)`."""
    short = (task if len(task) <= _LONGEST_NAME else f"{task[:_LONGEST_NAME]}…" for task in tasks)
    names = (f"“{name.translate(_PLAIN_QUOTES)}”" for name in short)
    return f"{counted(len(tasks), 'task')} ({listed(names, _MOST_NAMED)})"


def without_tasks(text: str) -> str:
    """For those who may see no sample: it counts tasks, and does not name them."""
    return _NAMES.sub("", text)


def not_comparable(grave: Sequence[str]) -> str:
    return f"The scores do not compare, as {listed(grave)}."


def _slight(changes: Sequence[str]) -> str:
    return f"These changed too, and may move scores: {listed(changes)}."


def about_drop(drop: Drop, lowest: float, slight: Sequence[str]) -> str:
    """The sentences that follow a gate's figure: what it rests on."""
    tasks, gaps, said = drop.tasks, drop.gaps, []
    if tasks.height:
        then, now = (tasks[name].to_numpy().mean() for name in ("score_a", "score_b"))
        worse = tasks.filter(tasks["difference"] < -SAME).sort("difference", maintain_order=True)["task"]
        said.append(
            f"On the {counted(tasks.height, 'task')} scored both times it went from {then:.3f} to {now:.3f}, "
            f"better on {(tasks['difference'] > SAME).sum():,} and worse on "
            f"{_named(worse.to_list()) if len(worse) else 'none'}."
        )
    lacks = {
        "Missing now, and counted as {:.3g}:": gaps.only_a,
        "Answers are missing, and count as {:.3g}, in": gaps.fewer_in_b,
        "What is unrated or skipped now counts against it, unless it was so before, in": gaps.unrated_b,
        "What was unrated or skipped then yields no gain, in": gaps.unrated_a,
        "New, and left out:": gaps.only_b,
    }
    said += [f"{start.format(lowest)} {_named(own)}." for start, own in lacks.items() if own]
    if gaps.only_a and gaps.only_b and not tasks.height:
        said.append("No task is in both. Give each sample a `task` that stays the same from run to run.")
    if _DERIVED.search(" ".join(said)):
        said.append(
            "Those tasks have no name of their own. `voirdire view --baseline` shows their questions."
        )
    return " ".join([*said, *([_slight(slight)] if slight else [])])


def in_battles(a: str, b: str, of_a: Sequence[Row], of_b: Sequence[Row]) -> Iterator[Conclusion]:
    """From each side's rows of `arena`."""
    then, now = ({row["criterion"]: row for row in rows if row["battles"]} for rows in (of_a, of_b))
    said = []
    for criterion in then | now:
        wins = [
            f"{name} wins {win_rate(own[criterion])} of its battles"
            if criterion in own
            else f"{name} has no battle"
            for name, own in ((b, now), (a, then))
        ]
        text = f"These scores leave out the pairwise criterion {criterion}. On it, {wins[0]}, and {wins[1]}."
        said.append(Conclusion(FOUND, WARNING, "wins", text))
    yield from folded(said, "arena")


def compared(
    a: str, b: str, whole: Row | None, gaps: Gaps, grave: Sequence[str], slight: Sequence[str]
) -> Iterator[Conclusion]:
    """`whole` is the paired difference of B less A. A lead is claimed only if nothing is lacking."""
    if whole is None:
        text = f"{a} and {b} have no scored task in common, so they cannot be compared task by task."
    else:
        text = (
            f"{b} scores {whole['score_b']:.3f} and {a} {whole['score_a']:.3f} on the "
            f"{counted(whole['tasks'], 'task')} that both have a score on, "
            f"a difference of {signed_interval(whole)}."
        )
        ahead = b if whole["difference"] > 0 else a
        if not grave and whole["tie"]:
            text += " That may be chance."
        elif not grave:
            in_doubt = any(astuple(gaps))
            text += f" So {ahead} is ahead{', as far as what is there and rated goes' if in_doubt else ''}."
    yield Conclusion(FOUND, NOTE, "comparison", text)
    if grave:
        yield Conclusion(TRUST, SERIOUS, "changed", not_comparable(grave))
    if slight:
        yield Conclusion(TRUST, WARNING, "changed", _slight(slight))
    for name, missing, fewer, unrated in (
        (b, gaps.only_a, gaps.fewer_in_b, gaps.unrated_b),
        (a, gaps.only_b, gaps.fewer_in_a, gaps.unrated_a),
    ):
        lacks = {"lacks": missing, "lacks answers to": fewer, "has unrated or skipped verdicts in": unrated}
        for verb, tasks in lacks.items():
            if tasks:
                yield Conclusion(TRUST, WARNING, "missing", f"{name} {verb} {_named(tasks)}.")
