"""Battles: samples that hold the answers of two models. They come as rows, or `against` makes them."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from voirdire import limits
from voirdire.digest import digest
from voirdire.errors import InputError, listed, nearest
from voirdire.files.cells import cell_name
from voirdire.files.columns import MESSAGES, MODELS, SOURCES, TEXTS
from voirdire.row import Row
from voirdire.rubric.criterion import EVERYONE
from voirdire.rubric.rubric import Rubric
from voirdire.rubric.rule import Rule
from voirdire.samples.sample import PAIRING, UNNAMED
from voirdire.samples.schedule import schedule
from voirdire.samples.sides import sides_of
from voirdire.samples.topics import ASKED, plain_questions
from voirdire.store.duck import Db, frame, script

GIVEN = ""
"""The pairing of a battle that came as a row."""
MADE_COLUMNS = (*MODELS, PAIRING, "_sample_a", "_sample_b", "_length_a", "_length_b", "_apart")
"""Those that only a battle has. The table `pairs` shows them."""
_ROWS_AT_ONCE = 256


def versus(a: str, b: str) -> str:
    """What a battle has in its column `model`."""
    return f"{a} vs {b}"


def given_battle(given: Mapping[str, object], model: str, rules: Sequence[Rule]) -> Row:
    """The columns that mark a row as a battle, or none. Raises ValueError.

    A pair that names one `model` and no opponent is that model's sample, and scores 1 where A wins.
    """
    a, b = (cell_name(given.get(name)) or None for name in MODELS)
    names = {name: value for name, value in zip(MODELS, (a, b), strict=True) if name in given}
    if "answer_b" not in given or not all(rule.pairwise for rule in rules):
        return names
    if model != UNNAMED and not (a or b or any(rule.against for rule in rules)):
        return names
    if b and model not in (UNNAMED, b):
        a = a or model
    if bool(a) != bool(b):
        raise ValueError(f"names only one of its two models: {MODELS[bool(a)]} is empty")
    return {"model": versus(a or "A", b or "B"), "model_a": a, "model_b": b, PAIRING: GIVEN}


def refuse_too_many_models(models: int) -> None:
    if models > limits.MODELS_IN_BATTLES:
        raise InputError(f"{models:,} models are in battles, over the limit of {limits.MODELS_IN_BATTLES:,}.")


def slots_in(db: Db, answers: str) -> pl.DataFrame:
    """`answers` is a relation of samples that are no battles."""
    asked = ASKED.format(history="_history")
    plain = plain_questions(frame(db, f"SELECT model, task, {asked} AS question FROM {answers}"), "model")
    db.register("plain_questions", plain.to_arrow())
    slots = frame(db, script("slots").format(answers=answers, asked=asked))
    db.unregister("plain_questions")
    return slots


def slots_under(slots: pl.DataFrame, rules: Sequence[Rule]) -> pl.DataFrame:
    """Those of the tasks that one of the rules is for."""
    tasks = [rule.task for rule in rules]
    return slots if None in tasks else slots.filter(pl.col("task").is_in(tasks))


def made_battles(db: Db, samples: str, rubric: Rubric, seed: int) -> Iterator[Row]:
    """The battles that `against` asks for, as rows to follow those of the relation `samples`."""
    columns = db.sql(f"FROM {samples}").columns
    slots = slots_in(db, f"{samples} WHERE {PAIRING} IS NULL" if PAIRING in columns else samples)
    refuse_too_many_models(slots["model"].n_unique())
    inherited = [*SOURCES, *(n for n in columns if n[0] != "_" and n not in (*TEXTS, MESSAGES, "thinking"))]
    for against in rubric.opponents:
        own = slots_under(slots, [rule for rule in rubric.rules if rule.against == against])
        planned = pl.DataFrame(list(schedule(own, against, seed)), ["slot", "a", "b"], orient="row")
        if not planned.height:
            _refuse_unless_empty(own, against)
            continue
        db.register("planned", planned.with_row_index("place").to_arrow())
        side = f"(SELECT * EXCLUDE (_input) FROM {samples})"
        met = db.execute(
            f"""SELECT slot, x, y FROM planned JOIN {side} x ON x._row = planned.a
                JOIN {side} y ON y._row = planned.b ORDER BY place"""
        )
        tasks = dict(own.select("slot", "task").rows())
        while some := met.fetchmany(_ROWS_AT_ONCE):
            for slot, a, b in some:
                rules = rubric.rules_of(tasks[slot], against)
                yield _battle(slot, a, b, inherited, rules) | {"task": tasks[slot]}


def _refuse_unless_empty(slots: pl.DataFrame, against: str) -> None:
    """Says why answers make no battle."""
    models = sorted(set(slots["model"]))
    if not models:
        return
    if against != EVERYONE and against not in models:
        raise InputError(f"against: there is no model {against!r}. {nearest(against, models)}")
    if len(models) == 1:
        cure = "Name each answer's `model`, or give each model a file of its own"
        raise InputError(f"against: it takes two models, and all answers are by {models[0]!r}. {cure}.")
    if failed := sorted(set(models) - set(slots.filter("usable")["model"])):
        raise InputError(f"against: there is nothing to compare, as no answer of {listed(failed)} is usable.")
    who = "no two models have" if against == EVERYONE else f"{against!r} and no other model have"
    cure = "Give the answers to compare the same `task`, and the same `repetition` or none"
    raise InputError(f"against: {who} an answer to the same task and repetition. {cure}.")


def _battle(slot: str, a: Row, b: Row, inherited: Sequence[str], rules: Sequence[Rule]) -> Row:
    """Its id names no model, and outlasts a change to the answers, so that labels go stale and not astray."""
    sides = sides_of(a, b, inherited, {name for rule in rules for name in (*rule.show, *rule.fills)})
    against, models = rules[0].against, (a["model"], b["model"])
    made = (*models, against, a["sample_id"], b["sample_id"], *map(str, sides.lengths), ",".join(sides.apart))
    battle = dict.fromkeys(TEXTS) | sides.shared | dict(zip(MADE_COLUMNS, made, strict=True))
    battle |= {"sample_id": f"pair-{digest(against, slot, models)[:14]}", "model": versus(*models)}
    battle["answer_a"], battle["answer_b"] = sides.answers
    texts = [battle[name] for name in TEXTS] + [battle.get(MESSAGES)]
    return battle | {
        "_content": digest(texts),
        "_digest": digest(battle),
        "_size": sum(len(text or "") for text in texts),
        "_prefix": min(a["_prefix"], b["_prefix"]),
        "_input": "",
    }
