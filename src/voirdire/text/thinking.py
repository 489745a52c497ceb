"""The scratch work that a reasoning model puts before its answer."""

import re

_MARKERS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<seed:think>": "</seed:think>",
    "[think]": "[/think]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|start_thinking|>": "<|end_thinking|>",
    "<|channel>thought": "<channel|>",
}
_OPENED = re.compile(rf"\s*((?ai:{'|'.join(map(re.escape, _MARKERS))}))")
_CLOSED = {start: re.compile(re.escape(end), re.IGNORECASE) for start, end in _MARKERS.items()}
_AROUND_THE_ANSWER = re.compile(
    r"\A<\|(begin_of_solution|START_RESPONSE)\|>\s*|<\|(end_of_solution|END_RESPONSE)\|>\s*\Z"
)

# gpt-oss writes to channels. A server that drops its special tokens leaves their names behind.
_CHANNEL = r"(?:<\|start\|>assistant)?<\|channel\|>"
_HARMONY = re.compile(rf"\s*{_CHANNEL}(?:(?:analysis|commentary)[^<]*<\|message\|>|(?=final))")
_FINAL = re.compile(rf"(?:<\|end\|>\s*)?{_CHANNEL}final[^<]*(?:<\|constrain\|>[^<]*)?<\|message\|>")
_BARE = re.compile(r"\s*analysis(?=\S)")
_BARE_FINAL = re.compile("assistantfinal")
_BARE_AND_CUT_OFF = re.compile(r"(?:We|The|User|I|Need|Let's|Let) [a-z]")
_END_OF_TURN = re.compile(r"<\|(?:return|end)\|>\s*\Z")
_HARMONY_START = rf"{_CHANNEL}(?:analysis|commentary)[^<]{{0,80}}<\|message\|>|(?-i:\A\s*analysis(?=[A-Z]))"
_ANY_START = re.compile("|".join([*map(re.escape, _MARKERS), _HARMONY_START]), re.I)
_ANY_END = re.compile(
    "|".join([*map(re.escape, _MARKERS.values()), _FINAL.pattern, _BARE_FINAL.pattern]), re.I
)


def with_think_tags(text: str) -> str:
    """The text with `<think>` and `</think>` in place of every model's own markers."""
    text = _ANY_END.sub("</think>", _ANY_START.sub("<think>", text))
    return _END_OF_TURN.sub("", _AROUND_THE_ANSWER.sub("", text))


def split_thinking(text: str) -> tuple[str | None, str]:
    """The leading scratch work, if any, and the answer after it. Work that never ends leaves no answer."""
    if start := _OPENED.match(text):
        thinking, answer = _parted(text[start.end() :], _CLOSED[start[1].lower()])
        return thinking, _AROUND_THE_ANSWER.sub("", answer)
    if start := _HARMONY.match(text):
        thinking, answer = _parted(text[start.end() :], _FINAL)
        return thinking or None, _END_OF_TURN.sub("", answer)
    start = _BARE.match(text)
    if start and (_BARE_FINAL.search(text) or _BARE_AND_CUT_OFF.match(text, start.end())):
        return _parted(text[start.end() :], _BARE_FINAL)
    return _opened_by_template(text)


def _parted(text: str, end: re.Pattern[str]) -> tuple[str, str]:
    thinking, *answer = end.split(text, maxsplit=1)
    return thinking.strip(), "".join(answer).lstrip()


def _opened_by_template(text: str) -> tuple[str | None, str]:
    """Some chat templates open the block themselves. Unlike a mention, its end follows a sentence."""
    for end in ("\n</think>\n", "</think>", "[/THINK]"):
        before, found, after = text.partition(end)
        if not found or end.strip().replace("/", "") in before:
            continue
        if end[0] == "\n" or before.endswith(tuple("\n.!?。！？")):
            return before.strip(), after.lstrip()
    return None, text
