"""`doctor`: is each judge there and sane, are the weights whole, does the sandbox start?"""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import orjson

from voirdire.calls.model_names import related, same_model
from voirdire.calls.replies import Reply
from voirdire.calls.served_model import OTHER_MODEL
from voirdire.checks.base import Undecidable
from voirdire.checks.code import PythonTests
from voirdire.checks.sandbox import working_bubblewrap
from voirdire.diagnostics.trial import at_once
from voirdire.errors import InputError, nearest
from voirdire.files.columns import MESSAGES
from voirdire.judging.caller import Caller
from voirdire.judging.judgments import Cell, questions_of
from voirdire.judging.protocol import AskOptions
from voirdire.providers.base import ModelJudge
from voirdire.providers.http.engine import HttpEngine
from voirdire.providers.http.fallbacks import NAMES_FORMAT
from voirdire.providers.pool import JudgePool
from voirdire.providers.weights import Pins
from voirdire.rubric.criterion import Criterion
from voirdire.rubric.load import load_rubric
from voirdire.rubric.rubric import Rubric
from voirdire.rubric.rule import rules_of
from voirdire.samples.sample import Sample
from voirdire.settings.project import Project
from voirdire.text.thinking import split_thinking
from voirdire.text.transcript import ASSISTANT, USER, Turn, joined, written

_QUESTION = "When is the library open?"
_CONTEXT = "The library opens at nine in the morning and closes at six."
_ANSWERS = {
    "true": "The library opens at nine in the morning.",
    "false": "The library sells bananas all night.",
}


@dataclass(frozen=True)
class Finding:
    subject: str
    what: str
    ok: bool | None
    """None where it is amiss but harmless."""
    detail: str


def examine(project: Project, accept: Sequence[str] = ()) -> Iterator[Finding]:
    rubric = load_rubric(project)
    for name in accept:
        if name not in project.weights and name not in project.judges:
            known = [*project.weights, *project.judges]
            raise InputError(f"There are no weights and no judge {name!r} to accept. {nearest(name, known)}")
    weighed = list(_weights(project, accept))
    yield from weighed
    barred = {f.subject for f in weighed if not f.ok} & {n for n, j in project.judges.items() if j.weights}
    project = at_once(project, (name for name in project.judges if name not in barred))
    if accepted := [name for name in project.judges if name in accept]:
        yield from _accept_models(at_once(project, accepted), rubric)
    try:
        yield Finding("sandbox", "starts", True, working_bubblewrap())
    except Undecidable as why:
        needed = any(isinstance(rule.check, PythonTests) for rule in rubric.rules)
        yield Finding("sandbox", "starts", False if needed else None, str(why))
    cells, options = _cases(rubric), AskOptions(salt=secrets.token_hex(8))
    with JudgePool(project.model_copy(update={"retries": 1}), rubric) as pool:
        callers = {name: caller for name in project.judges if (caller := pool.caller(name))}
        cases = {name: _own_cases(caller, rubric) or cells for name, caller in callers.items()}
        asked = {name: pool.ask(name, cases[name], options) for name in callers}
        for name in project.judges:
            if name in callers:
                yield from _judge(pool, callers[name], cases[name], options, asked[name].result().to_dicts())
            else:
                yield Finding(name, "loads", True, "it asks no model")


def _weights(project: Project, accept: Sequence[str]) -> Iterator[Finding]:
    owners = project.weights | {
        name: judge.weights for name, judge in project.judges.items() if judge.weights
    }
    if not owners:
        return
    pins = Pins(project.out.pins)
    for name, weights in owners.items():
        try:
            checksum, problem = pins.verify(name, weights, thorough=True, accept=name in accept)
        except InputError as error:
            checksum, problem = "", str(error)
        yield Finding(name, "weights", not problem, problem or f"as pinned ({checksum[:12]})")


def _accept_models(project: Project, rubric: Rubric) -> Iterator[Finding]:
    with project.out.locked(), JudgePool(project, rubric) as pool:
        changed = {name for name, served in pool.served_models.items() if served.begin_anew()}
    for name, judge in project.judges.items():
        if name in changed:
            yield Finding(name, "accepted", True, "the next run has it judge everything anew")
        elif not judge.weights:
            yield Finding(name, "accepted", None, "no change of its model was seen, so its verdicts stay")


def _cases(rubric: Rubric) -> list[Cell]:
    ask = "Does the context support the answer?"
    criterion = Criterion(id="supported", ask=ask, evidence="never", grounding=True)
    (rule,) = rules_of(criterion, None, rubric.templates)
    return [
        (Sample(id_, question=_QUESTION, context=_CONTEXT, answer=a), rule) for id_, a in _ANSWERS.items()
    ]


def _own_cases(caller: Caller, rubric: Rubric) -> list[Cell]:
    """For a judge with its own format: each of its criteria, about one made-up sample."""
    if not (own := caller.prompter.own_format):
        return []
    rules = {own.entry_for(rule): rule for rule in rubric.rules if rule.judged}
    rules.pop(None, None)
    good, bad = _ANSWERS.values()
    columns = dict.fromkeys(
        [*own.placeholders, *(name for rule in rules.values() for name in rule.needs)], good
    )
    columns[MESSAGES] = joined(written([Turn(USER, _QUESTION), Turn(ASSISTANT, good)]))
    sample = Sample("true", question=_QUESTION, context=_CONTEXT, history=0, other_columns=columns)
    sample.reference, sample.answer, sample.answer_a, sample.answer_b = good, good, good, bad
    return [(sample, rule) for rule in rules.values()]


def _judge(
    pool: JudgePool, caller: Caller, cells: list[Cell], options: AskOptions, rows: list[dict[str, str]]
) -> Iterator[Finding]:
    name = caller.name
    plans = (questions_of(cell, caller, None) for cell in cells)
    questions = [question for plan in plans if isinstance(plan, list) for question in plan]
    keys = [job.request.key for job in caller.jobs(questions, options.salt)]
    tries = [entry for entries in pool.journal.recall(keys).values() for entry in entries]
    replies = [entry for entry in tries if isinstance(entry, Reply)]
    if not replies:
        yield Finding(name, "reachable", False, pool.stopped(name) or rows[0]["reason"])
        return
    yield Finding(name, "reachable", True, "it replies")
    if (stop := pool.dispatcher.states[name].stopped) and stop.cause == OTHER_MODEL:
        yield Finding(name, "model", False, stop.detail)
        return
    judge = pool.setups[name].judge
    yield Finding(name, "model", *_model(judge, replies[0].model))
    steps = caller.engine.fallbacks.kept if isinstance(caller.engine, HttpEngine) else []
    no_schema = [step.warning for step in steps if step.warning and step.wording == NAMES_FORMAT]
    for step in steps:
        if step.warning and step.warning not in no_schema:
            yield Finding(name, "params", None, step.warning)
    if caller.prompter.own_format:
        unread = [f"{row['rule']}: {row['reason']}" for row in rows if row["status"] != "rated"]
        yield Finding(name, "verdicts", not unread, unread[0] if unread else "its reply holds them all")
        return
    yield Finding(name, "schema", *_obedience(replies, rows, judge, "; ".join(no_schema)))
    if all(row["status"] == "rated" for row in rows):
        wrong = [
            f"it says {row['value']} for {_ANSWERS[row['sample_id']]!r}"
            for row in rows
            if row["value"] != row["sample_id"]
        ]
        yield Finding(name, "sense", not wrong, wrong[0] if wrong else "two trivial cases are right")


def _model(judge: ModelJudge, served: str | None) -> tuple[bool | None, str]:
    if not served:
        return True, f"{judge.model}, and it names no other"
    if any(same_model(name, served) for name in (judge.model, *judge.answers_as)):
        return True, served
    if judge.renames_models and not judge.answers_as:
        return None, f"{judge.model} is served by {served}. If that is right, name it in `answers_as`"
    detail = f"asked for {judge.model}, but {served} answers. Check `model`"
    return None if related(judge.model, served) else False, detail


def _obedience(
    replies: list[Reply], rows: list[dict[str, str]], judge: ModelJudge, no_schema: str
) -> tuple[bool | None, str]:
    """`no_schema` says what the server refused, if the replies were asked for without a schema."""
    one_token = judge.one_token or judge.in_process
    unrated = [row for row in rows if row["status"] != "rated"]
    repairs = [row["repaired"] for row in rows if row["repaired"]]
    if "in the reasoning field" in repairs:
        found = "the verdict lands in the reasoning field"
        if judge.hosted:
            return None, f"{found}, and is read from there"
        cure = "In LM Studio, turn the model's thinking off. In vLLM, check --reasoning-parser"
        return False, f"{found}. {cure}"
    if unrated and unrated[0]["cause"] == "truncated":
        return False, f"{unrated[0]['reason']}. Raise `params: {{max_tokens: ...}}`, or turn thinking off"
    if unrated and unrated[0]["cause"] != "parse":
        return False, unrated[0]["reason"]
    loose = not one_token and not all(_fits_schema(r.content) for r in replies if r.finish == "stop")
    if unrated or repairs or loose:
        detail = unrated[0]["reason"] if unrated else next(iter(repairs), "a reply is not the bare object")
        cure = "Name the server's `engine`" if one_token else "The server may ignore response_format"
        cure = no_schema.replace("the", "The", 1) or cure
        return None if judge.hosted and not unrated else False, f"{detail}. {cure}"
    if no_schema:
        return None, f"{no_schema}. These replies have the right form all the same"
    if any(reply.finish == "length" for reply in replies) and not one_token:
        return None, "it obeys, but needed a higher token limit. Raise `params: {max_tokens: ...}`"
    return True, "it obeys"


def _fits_schema(content: str | None) -> bool:
    try:
        found = orjson.loads(split_thinking(content or "")[1])
    except orjson.JSONDecodeError:
        return False
    return isinstance(found, dict) and len(found) == 3 and {"quote", "verdict"} < found.keys()
