"""A rule: one decision about one answer. A criterion with three facts makes three."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal

from voirdire.checks.base import Check
from voirdire.checks.tool_calls import ToolCalls
from voirdire.digest import digest
from voirdire.files.columns import MODELS, field_name
from voirdire.files.rows import column_name
from voirdire.rubric.criterion import Criterion, Example, Per, QuoteWhen, Scope
from voirdire.rubric.placeholders import check_texts, columns_in, fill, filled_check, value_of, values_of
from voirdire.rubric.scale import PAIRWISE, TIE, Level, Scale, binary_scale
from voirdire.rubric.templates import Templates, inline
from voirdire.text.labels import number

Kind = Literal["binary", "facts", "scale", "pairwise", "check", "recorded"]
UnitName = Literal["answer", "sentence", "pair", "conversation", "turn"]

_NOTHING = ("", "[]", "{}")
_LONG_PASSAGE = 40


@dataclass(frozen=True, eq=False)
class Rule:
    """One thing to decide about an answer, with the verdicts that it allows."""

    criterion: str
    task: str | None
    kind: Kind
    scale: Scale
    group: str
    ask: str = ""
    fact: str | None = None
    weight: float = 1
    must_pass: bool = False
    per: Per = "answer"
    scope: Scope = "answer"
    evidence: QuoteWhen = "never"
    quote_from: str = "answer"
    show: tuple[str, ...] = ("context", "question")
    reference: str | None = None
    examples: list[Example] = field(default_factory=list)
    grounding: bool = False
    check: Check | None = None
    text: str = ""
    """What judges and humans read, once it is filled in."""
    fills: tuple[str, ...] = ()
    """The columns that its texts name as placeholders."""
    needs: tuple[str, ...] = ()
    """The columns without which it does not apply to a sample."""
    against: str | None = None
    """Of a pairwise rule whose pairs are made from single answers: a model, or EVERYONE."""
    filled: bool = False
    """True of a copy that is about one sample."""
    penalty: bool = False
    """Failing it takes its weight off the score, and passing it earns nothing."""
    tags: tuple[str, ...] = ()
    statement: bool = False
    """`ask` says something of the answer, and is no question."""

    @property
    def judged(self) -> bool:
        """False where a check decides it."""
        return self.kind != "check"

    @property
    def pairwise(self) -> bool:
        return self.kind == "pairwise"

    @property
    def per_sentence(self) -> bool:
        return self.per == "sentence"

    @property
    def reads(self) -> tuple[str, ...]:
        """The columns that some sample must have. An empty list of expected calls still says something."""
        calls = self.check.column if isinstance(self.check, ToolCalls) else None
        return (*self.needs, column_name(calls)) if calls else self.needs

    @property
    def whole(self) -> bool:
        """Whether it is about the whole conversation, at once or turn by turn."""
        return self.scope == "conversation"

    @property
    def unit(self) -> UnitName:
        """What one question to a judge is about."""
        return "pair" if self.pairwise else self.scope if self.per == "answer" else self.per

    @cached_property
    def id(self) -> str:
        """Unique in a rubric, where tasks may use the same criterion id."""
        return self.criterion if self.task is None else f"{self.task}/{self.criterion}"

    @cached_property
    def digest(self) -> str:
        """What is asked, and about which columns."""
        return digest(self.text, self.show, *self.fills, *([self.unit] if self.whole else []))[:12]

    @cached_property
    def fingerprint(self) -> str:
        """All that can change a judgment. Weights and groups cannot."""
        check = self.check and (type(self.check).__name__, self.check.model_dump(mode="json"))
        how = self.evidence, self.quote_from, self.per_sentence, self.grounding, self.reference
        # Only here do the shown columns not tell what is needed: these two are also the default.
        needs = self.needs if {"context", "question"} <= set(self.needs) else ()
        return digest(
            self.id, self.digest, self.scale.levels, how, check, *needs, *filter(None, [self.against])
        )

    @cached_property
    def options(self) -> tuple[str, ...]:
        """The verdicts that a judge may give. A tie comes only from the two orders disagreeing."""
        return tuple(value for value in self.scale.by_value if value != TIE or not self.pairwise)

    @cached_property
    def answers(self) -> tuple[str, ...]:
        """The columns that it is about."""
        return ("answer_a", "answer_b") if self.pairwise else ("answer",)

    def is_for(self, pairing: str | None) -> bool:
        """Whether it is asked of a sample with this `Sample.pairing`. Every rule is, of a given battle."""
        return pairing in ("", self.against)

    def lacking(self, sample: Mapping[str, Any]) -> str | None:
        """The first column that it needs and that is empty. An empty list can be the right answer."""
        for name in self.needs:
            text = (value_of(sample, name) or "").strip()
            if text in _NOTHING and not (text and field_name(name) == "reference"):
                return name
        return None

    def about(self, sample: Mapping[str, Any]) -> "Rule":
        """With the sample's columns in place of the placeholders."""
        if not self.fills:
            return self
        values = values_of(sample, self.fills) if self.check else _inlined(sample, self.fills)
        return replace(_filled(self, values), fills=(), filled=True)

    def example_from(self, answer: str | None) -> str | None:
        """The first of its examples that is this answer, or a long passage of it."""
        whole = _bare(answer or "") if self.examples else ""
        examples = (_bare(fill(example.answer, {})) for example in self.examples)
        return next((x for x in examples if x == whole or (len(x) >= _LONG_PASSAGE and x in whole)), None)

    @property
    def quote_owed(self) -> str:
        """When, and from which text. Empty if never."""
        return "" if self.evidence == "never" else f"{self.evidence} {self.quote_from}"

    def needs_quote(self, value: str) -> bool:
        return self.evidence == "always" or self.evidence == f"when_{value}"


def rules_of(criterion: Criterion, task: str | None, templates: Templates) -> list[Rule]:
    """Raises ValueError for what only shows once the levels are known."""
    kind = _kind(criterion)
    quoted = kind in ("binary", "facts") and criterion.per == "answer"
    named = {field_name(name) for name in criterion.show}
    show = named if {"context", "question", "answer"} & named else named | {"context", "question"}
    rule = Rule(
        criterion=criterion.id,
        task=task,
        kind=kind,
        scale=_scale(criterion),
        group=criterion.group or (criterion.id if task is None else kind),
        ask=criterion.ask or "",
        weight=criterion.weight,
        must_pass=criterion.must_pass,
        per=criterion.per,
        scope="conversation" if criterion.per == "turn" else criterion.scope,
        evidence=criterion.evidence or ("when_true" if quoted else "never"),
        quote_from=criterion.quote_from,
        show=tuple(sorted(show - {"answer"})),
        reference=criterion.reference,
        examples=criterion.examples,
        grounding=kind == "binary" and criterion.grounding,
        check=criterion.check,
        penalty=criterion.penalty,
        tags=tuple(dict.fromkeys(criterion.tags)),
        statement=criterion.literal and kind == "binary" and not (criterion.ask or "").endswith("?"),
        against=criterion.against,
    )
    if rule.whole and rule.quote_from == "answer":
        rule = replace(rule, quote_from=rule.unit)
    if rule.quote_from == "context" or rule.grounding:
        named |= {"context"}
        if "context" not in rule.show:
            raise ValueError("needs the context, but `show` leaves it out")
    for example in rule.examples:
        if rule.scale.find(example.verdict) is None:
            raise ValueError(f"an example has the unknown verdict {example.verdict!r}")
    share = rule.weight / max(len(criterion.facts), 1)
    facts = [
        replace(rule, criterion=f"{rule.criterion}.{n}", fact=fact, weight=share)
        for n, fact in enumerate(criterion.facts, 1)
    ]
    needed = named - {"reference"} if rule.reference else named
    if criterion.literal:
        needs = tuple(sorted(needed - {"answer"}))
        return [replace(x, text=inline(rule_text(x, templates)), needs=needs) for x in facts or [rule]]
    return [_finished(each, needed, templates) for each in facts or [rule]]


def _finished(rule: Rule, needed: set[str], templates: Templates) -> Rule:
    """With its text, and the columns that it reads."""
    fills = {name for text in _texts(rule) if "{" in text for name in columns_in(text)}
    for name in sorted(fills):
        if field_name(name) in ("model", *MODELS, "id"):
            raise ValueError(f"{{{{ {name} }}}} would tell the judge which model answered")
        if rule.pairwise and field_name(name) in ("answer", *rule.answers):
            raise ValueError(f"{{{{ {name} }}}} cannot be filled in, as the two answers change places")
    if not fills and any("{%" in text for text in _texts(rule)):
        rule = _filled(rule, {})
    # An empty answer is judged, or it would cost its model nothing.
    needs = sorted(name for name in needed | fills if field_name(name) not in ("answer", *rule.answers))
    return replace(rule, text=rule_text(rule, templates), fills=tuple(sorted(fills)), needs=tuple(needs))


def _texts(rule: Rule) -> list[str]:
    """All that may hold placeholders."""
    if rule.check:
        return [rule.reference or "", *check_texts(rule.check)]
    examples = (text for example in rule.examples for text in (example.answer, example.why, example.context))
    return [rule.ask, rule.fact or "", rule.reference or "", *(x.means for x in rule.scale.levels), *examples]


def _filled(rule: Rule, values: Mapping[str, str]) -> Rule:
    told = partial(fill, values=values)
    return replace(
        rule,
        ask=told(rule.ask),
        fact=rule.fact and told(rule.fact),
        reference=rule.reference and told(rule.reference),
        scale=replace(rule.scale, levels=tuple(replace(x, means=told(x.means)) for x in rule.scale.levels)),
        examples=[
            x.model_copy(update={"answer": told(x.answer), "why": told(x.why), "context": told(x.context)})
            for x in rule.examples
        ],
        check=rule.check and filled_check(rule.check, values),
        text=told(rule.text),
    )


def _bare(text: str) -> str:
    """Without what copying changes: case, spacing, and dots at the ends."""
    return " ".join(text.replace("\u200b", "").casefold().split()).strip(" .…")


def _inlined(sample: Mapping[str, Any], names: Iterable[str]) -> dict[str, str]:
    return {name: inline(value) for name, value in values_of(sample, names).items()}


def criteria_of(rules: Iterable[Rule]) -> list[str]:
    return list(dict.fromkeys(rule.criterion for rule in rules))


def sole_criterion(rules: Iterable[Rule]) -> str | None:
    """The one criterion that a ratings file which names none can be about."""
    judged = [rule for rule in rules if rule.judged]
    judged = [rule for rule in judged if rule.kind != "recorded"] or judged
    names = {rule.criterion for rule in [r for r in judged if r.weight] or judged}
    return names.pop() if len(names) == 1 else None


def text_about(sample: Mapping[str, Any], text: str, fills: Iterable[str] | None) -> str:
    """A rule's text as the judges get it for this sample."""
    return fill(text, _inlined(sample, fills)) if fills else text


def rule_text(rule: Rule, templates: Templates) -> str:
    """The one rendering of a rule, for judges and humans alike."""
    return rule.check.describe() if rule.check else templates.render("rule.j2", rule=rule)


def _kind(criterion: Criterion) -> Kind:
    if criterion.check:
        return "check"
    if criterion.pairwise:
        return "pairwise"
    return "facts" if criterion.facts else "scale" if criterion.levels else "binary"


def _scale(criterion: Criterion) -> Scale:
    if not criterion.levels:
        return PAIRWISE if criterion.pairwise else binary_scale(criterion.want)
    entries = criterion.levels
    scores = [entry.score for entry in entries if entry.score is not None]
    numbers = [n for entry in entries if (n := number(entry.value)) is not None]
    if not scores and len(set(numbers)) == len(entries):
        scores = [(n - min(numbers)) / (max(numbers) - min(numbers)) for n in numbers]
    if len(scores) < len(entries):
        raise ValueError("every level needs a score from 0 to 1")
    levels = [Level(e.value, s, s >= 0.5, e.means) for e, s in zip(entries, scores, strict=True)]
    if criterion.pass_level:
        if not (mark := Scale(tuple(levels)).find(criterion.pass_level)):
            raise ValueError(f"`pass: {criterion.pass_level}` is not one of the levels")
        levels = [replace(level, passes=level.score >= mark.score) for level in levels]
    return Scale(tuple(levels))
