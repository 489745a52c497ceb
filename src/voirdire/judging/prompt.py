"""Prompts, built from the most shared part to the least."""

import string
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import jinja2.meta

from voirdire.errors import InputError, nearest
from voirdire.files.columns import ANSWERS, MESSAGES
from voirdire.files.text import read_text
from voirdire.judging.protocol import Question
from voirdire.judging.shown import shown_columns
from voirdire.judging.units import UNITS
from voirdire.judging.units.conversations import CONVERSATION
from voirdire.judging.units.unit import TaggedAnswers
from voirdire.rubric.rubric import Rubric
from voirdire.rubric.rule import Rule
from voirdire.rubric.templates import Templates, inert, rendered

if TYPE_CHECKING:
    from voirdire.judging.own_format.format import OwnFormat

EDITION = 2
"""Rises when a release changes the built-in prompts, so that no run pays for that unasked."""
_ALWAYS_KNOWN = {"context", "question", *ANSWERS, "criterion", "sentence", CONVERSATION}


def tokens(rule: Rule) -> dict[str, str]:
    """For each verdict, a word that is one token in any vocabulary."""
    return _tokens(rule.options, rule.scale.binary)


@lru_cache(maxsize=4096)
def _tokens(values: tuple[str, ...], binary: bool) -> dict[str, str]:
    if binary:
        return {"yes": "true", "no": "false"}
    if all(len(value) == 1 for value in values) or len(values) > len(string.ascii_uppercase):
        return {value: value for value in values}
    return dict(zip(string.ascii_uppercase, values, strict=False))


def prompt_text(prompt: str | None, folder: Path) -> str | None:
    """The text of a judge's `prompt` or `system`, which may name a file."""
    if prompt and "\n" not in prompt and prompt.lower().endswith((".j2", ".jinja", ".txt", ".md")):
        return read_text(folder / prompt).strip()
    return prompt


def own_prompt(prompt: str | None, folder: Path, rubric: Rubric) -> str | None:
    """The text of a `prompt` that goes with the built-in reply format."""
    prompt = prompt_text(prompt, folder)
    known = _ALWAYS_KNOWN.union(*(rule.show for rule in rubric.rules))
    for name in sorted(_variables(prompt, rubric.templates) - known):
        cure = "Other columns must be named in a criterion's `show`."
        raise InputError(f"A judge's prompt uses {name!r}. {nearest(name, known)} {cure}")
    return prompt


def _variables(prompt: str | None, templates: Templates) -> set[str]:
    try:
        return jinja2.meta.find_undeclared_variables(templates.environment.parse(prompt or ""))
    except jinja2.TemplateSyntaxError as error:
        raise InputError(f"A judge's prompt, line {error.lineno}: {error.message}.") from None


class Prompter:
    """The builder of one judge's prompts. It renders each part once, however many questions share it."""

    own_format: "OwnFormat | None" = None
    """Where the judge has one, it makes the requests and reads the replies."""

    def __init__(self, templates: Templates, own: str | None, one_token: bool) -> None:
        self.templates, self.one_token = templates, one_token
        self._uses = _variables(own, templates)
        self._own = templates.environment.from_string(own) if own and self._uses else None
        plain = None if self._own else own
        self.instructions = templates.render("instructions.j2", own=plain, one_token=one_token)
        self.source = lru_cache(maxsize=8)(self._source)
        self._answer = lru_cache(maxsize=8)(self._answer_part)
        self._criterion = lru_cache(maxsize=4096)(self._criterion_part)

    def last_changed(self, overrides: Path | None) -> int:
        """The edition in which this judge's prompts last changed, given the user's folder of templates."""
        replaced = overrides and all((overrides / f"{x}.j2").exists() for x in ("instructions", "criterion"))
        return 1 if self.one_token or self.own_format or replaced else 2

    def parts(self, question: Question) -> tuple[str, str, str, str]:
        sample, rule = question.sample, question.rule
        answers = UNITS[rule.unit].answers(question)
        shown = shown_columns(sample, rule)
        transcript = None if sample.history is None else shown.pop(MESSAGES, None)
        history, transcript = (None, question.conversation) if rule.whole else (transcript, transcript)
        sentence = question.sentence.text if question.sentence else None
        own = ""
        if self._own:
            if rule.whole and "answer" in self._uses and CONVERSATION not in self._uses:
                answers, history = (
                    (("answer", sentence or sample.transcript),),
                    transcript if sentence else None,
                )
            given = shown | dict(answers) | {"sentence": sentence or ""}
            if transcript:
                given |= {"question": sample.question or "", MESSAGES: transcript, CONVERSATION: transcript}
                history = history if self._uses.isdisjoint((MESSAGES, CONVERSATION)) else None
            own = self._render_own(self._own, given, rule)
            shown = {name: text for name, text in shown.items() if name not in self._uses}
            answers = tuple(answer for answer in answers if answer[0] not in self._uses)
        source = self.source(shown.pop("context", None), shown.pop("question", None), history)
        render = self._criterion_part if rule.filled else self._criterion
        criterion = render(rule, sentence, tuple(shown.items()))
        return self.instructions, source, own + self._answer(answers), criterion

    def correction(self, rule: Rule, cause: str, quote: str | None) -> str:
        quote = quote and quote[:300]
        return "\n\n" + self.templates.render("correction.j2", rule=rule, cause=cause, quote=quote)

    def _render_own(self, template: jinja2.Template, values: dict[str, Any], rule: Rule) -> str:
        given = dict.fromkeys(self._uses, "") | {name: inert(text) for name, text in values.items()}
        return rendered(template, given | {"criterion": rule.text}) + "\n"

    def _source(self, context: str | None, question: str | None, history: str | None = None) -> str:
        text = self.templates.render("source.j2", context=context, question=question)
        return (text and text + "\n") + (self._answer_part(((CONVERSATION, history),)) if history else "")

    def _answer_part(self, answers: TaggedAnswers) -> str:
        text = self.templates.render("answer.j2", answers=answers)
        return text and text + "\n"

    def _criterion_part(self, rule: Rule, sentence: str | None, columns: Any) -> str:
        return self.templates.render(
            "criterion.j2",
            rule=rule,
            stated="criterion" in self._uses,
            sentence=sentence,
            columns=columns,
            options=rule.options,
            tokens=tokens(rule) if self.one_token else None,
        )
