"""Whether two sets of results were scored by the same rules and judges."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from voirdire.errors import listed
from voirdire.row import Row
from voirdire.store.duck import Db, select

# A check's fingerprint changes when an upgrade gives it a further option. Its text names those that are set.
_RULES = """SELECT rule, task, weight, must_pass, penalty IS TRUE AS penalty,
                   if(type = 'check', rule_hash, fingerprint) AS asks, against
            FROM criteria WHERE weight > 0 OR must_pass ORDER BY position"""
_SCORED = """SELECT DISTINCT rule FROM verdicts
             SEMI JOIN (FROM answer_scores WHERE judge = 'panel') USING (sample_id)"""
_FOUGHT = "SELECT rule FROM criteria WHERE criterion = ?"
_OPPONENT = """SELECT model, task, list(_content ORDER BY _content) AS answers FROM samples
               WHERE model IN (SELECT against FROM criteria WHERE criterion = ?) GROUP BY ALL"""
_PANEL = """SELECT judge, coalesce(model, provider) AS model, identity_hash, calls IS NOT NULL AS prompted
            FROM judges WHERE panel AND judge <> 'check' ORDER BY 2, 1"""
_PROMPTS = "SELECT name, text FROM sources WHERE name LIKE 'prompts/%'"


@dataclass(frozen=True)
class Changes:
    """What differs between the two. Each entry is a clause."""

    grave: list[tuple[str | None, str]]
    """Those after which scores do not compare, each with its task, or None if it is about all tasks."""
    slight: list[str]
    """The same models judge by the same rules, but with other settings or prompts."""

    @classmethod
    def between(cls, a: Db, b: Db, pairwise: str | None = None) -> "Changes":
        """For the answers' scores, or else for the win rates on one `pairwise` criterion."""
        then, now = select(a, _PANEL), select(b, _PANEL)
        grave = list(_rules(a, b, pairwise))
        models = [[judge["model"] for judge in panel] for panel in (then, now)]
        if models[0] != models[1]:
            was, is_ = (listed(names) or "no judge" for names in models)
            return cls([*grave, (None, f"the panel was {was} and is {is_}")], [])
        slight = [
            f"the settings of the judge {y['judge']}"
            for x, y in zip(then, now, strict=True)
            if y["prompted"] and x["identity_hash"] != y["identity_hash"]
        ]
        old, new = (dict(db.execute(_PROMPTS).fetchall()) for db in (a, b))
        if any(y["prompted"] for y in now) and any(old[n] != new[n] for n in old.keys() & new.keys()):
            slight.append("the prompts")
        return cls(grave, [*slight, *(_opponents(a, b, pairwise) if pairwise else ())])

    def grave_for(self, tasks: Collection[str]) -> list[str]:
        return [clause for task, clause in self.grave if task is None or task in tasks]


def _opponents(a: Db, b: Db, criterion: str) -> list[str]:
    then, now = (
        {(x["model"], x["task"]): x["answers"] for x in select(db, _OPPONENT, [criterion])} for db in (a, b)
    )
    changed = {key[0] for key in then.keys() & now.keys() if then[key] != now[key]}
    return [f"the answers of {model}" for model in sorted(changed)]


def _rules(a: Db, b: Db, pairwise: str | None) -> Iterator[tuple[str | None, str]]:
    """Of those that count in some answer's score on either side, or else of the one criterion."""
    query = (_FOUGHT, [pairwise]) if pairwise else (_SCORED, [])
    scored = {rule for db in (a, b) for (rule,) in db.execute(*query).fetchall()}
    then, now = ({row["rule"]: row for row in select(db, _RULES) if row["rule"] in scored} for db in (a, b))
    for name, row in (then | now).items():
        if how := _change(then.get(name), now.get(name)):
            yield row["task"], f"the rule {name} {how}"


def _change(then: Row | None, now: Row | None) -> str | None:
    if then is None or now is None:
        return "was added" if now else "no longer counts"
    if then["against"] != now["against"]:
        return "has another `against`"
    return None if then == now else "changed" if then["asks"] != now["asks"] else "has another weight"
