"""What a small model reads. Nothing here needs PyTorch, so `try` can show it without loading a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from voirdire.judging.engine import Request
from voirdire.judging.prompt import Prompter, tokens
from voirdire.judging.protocol import Question
from voirdire.rubric.templates import fence
from voirdire.text.claims import is_claim
from voirdire.text.evidence import evidence_for

_EVIDENCE_CHARACTERS = 500


@dataclass
class ModelInput:
    """One input. NLI models read a `hypothesis`; the others choose among `words`."""

    text: str
    words: tuple[str, ...] = ()
    hypothesis: str | None = None

    def __str__(self) -> str:
        if self.hypothesis is None:
            return self.text
        return f"Premise: {self.text.strip()}\nHypothesis: {self.hypothesis}"


def is_classifier(architectures: Sequence[str] | None) -> bool:
    return any(name.endswith("ForSequenceClassification") for name in architectures or ())


def is_grounding(request: Request) -> bool:
    return request.question.rule.grounding and "grounding" in request.shape


def further_texts(question: Question) -> dict[str, object]:
    """What the rule gives a judge to read, beside the context, the question and the answer."""
    sample, rule = question.sample, question.rule
    names = (name for name in rule.show if name not in ("context", "question"))
    texts = {name: sample[name] for name in names if sample.get(name) is not None}
    return texts | ({"reference": rule.reference} if rule.reference else {})


def context_for(request: Request) -> str | None:
    """What the model is to see of the context. None for a sentence that claims nothing."""
    question, grounding = request.question, is_grounding(request)
    context = (question.sample["context"] if grounding or "context" in question.rule.show else "") or ""
    if not (grounding and question.sentence and question.rule.per_sentence):
        return context
    return evidence_for(question.claim, context, _EVIDENCE_CHARACTERS) if is_claim(question.claim) else None


@dataclass
class InputWriter:
    """Turns a request into what a model of one kind reads."""

    prompter: Prompter
    entails: bool

    def write(self, request: Request, context: str) -> list[ModelInput]:
        """Together they yield one distribution over the verdicts."""
        return (self._grounding if is_grounding(request) else self._general)(request.question, context)

    def _grounding(self, question: Question, context: str) -> list[ModelInput]:
        if self.entails:
            return [ModelInput(context, hypothesis=question.claim or ".")]
        text = self.prompter.templates.render("grounding.j2", context=context, claim=question.claim)
        return [ModelInput(text, ("yes", "no"))]

    def _general(self, question: Question, context: str) -> list[ModelInput]:
        rule = question.rule
        sample = replace(question.sample, context=context or None)
        parts = self.prompter.parts(replace(question, sample=sample))
        if not self.entails:
            return [ModelInput(parts[0] + "\n\n" + "".join(parts[1:]), tuple(tokens(rule)))]
        if rule.fact and not rule.ask:
            return [ModelInput(question.claim, hypothesis=rule.fact)]
        further = "".join(f"{fence(text, name)}\n" for name, text in further_texts(question).items())
        piece = question.sentence.text if question.sentence else ""
        premise = parts[1] + further + (piece if piece and rule.per_sentence else parts[2] + piece)
        if rule.scale.binary:
            return [ModelInput(premise, hypothesis=" ".join(filter(None, (rule.ask, rule.fact, "Yes."))))]
        levels = (rule.scale.by_value[value] for value in tokens(rule).values())
        return [
            ModelInput(premise, hypothesis=f"{rule.ask} {level.means or level.value}") for level in levels
        ]
