"""The texts of a sample that a rule shows, to judges and labellers alike."""

from voirdire.files.columns import MESSAGES
from voirdire.row import Row
from voirdire.rubric.rule import Rule
from voirdire.samples.sample import Sample


def shown_columns(sample: Sample, rule: Rule) -> Row:
    """All but the answers. In a conversation, the turns before the answer stand for the question."""
    sample = sample.for_turn(None) if rule.whole else sample
    shown = {name: value for name in rule.show if (value := sample.get(name)) is not None}
    if sample.history is None:
        return shown
    if rule.whole:
        shown[MESSAGES] = sample.transcript
    elif sample.history and "question" in rule.show:
        shown.setdefault(MESSAGES, sample.transcript[: sample.history])
    if MESSAGES in shown and shown.get("question", "") in shown[MESSAGES]:
        shown.pop("question", None)
    return shown


def shown_texts(sample: Sample, rule: Rule) -> Row:
    """With the answers, unless the whole conversation holds them."""
    answers = () if rule.whole else rule.answers
    return shown_columns(sample, rule) | {name: sample[name] for name in answers if sample[name] is not None}
