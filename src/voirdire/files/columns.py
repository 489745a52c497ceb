"""Which column of a samples file is which field."""

import json
import re
from collections.abc import Iterable, Mapping

from voirdire.files.rows import cell_name, column_name

ANSWERS = ("answer", "answer_a", "answer_b")
MODELS = ("model_a", "model_b")
"""Who wrote the two answers of a pair."""
SOURCES = ("question", "context", "reference")
TEXTS = (*SOURCES, *ANSWERS)
FIELDS = ("sample_id", "task", "model", *TEXTS, "repetition", "error", "thinking")
MESSAGES = "messages"
CONVERSATIONS = (MESSAGES, "conversation", "conversations")
"""The columns that are looked at for a conversation. One that holds anything else is a plain column."""
SYSTEM_PROMPTS = ("system", "system_prompt", "system_message", "system_instruction")
"""The columns that hold the system prompt of a conversation beside them."""
TURN_REFERENCES = "turn_references"
"""The column with a reference for each assistant turn."""
OF_A_RUN = (
    *("input_tokens", "output_tokens", "total_tokens", "cost", "latency", "latency_ms"),
    *("tool_calls", "expected_tools", TURN_REFERENCES),
)
"""The columns beside the fields that mean something to a run, and that `columns` can find."""
_OTHER_NAMES = {
    "id": "sample_id uid uuid",
    "task": "task_id aufgabe",
    "model": "model_name generator modell",
    "question": "prompt input query instruction user_input frage",
    "context": "chunk contexts retrieved_contexts passage passages document source_text kontext",
    "answer": "response completion output generation model_answer generated_answer "
    "actual_output prediction antwort",
    "reference": "references reference_answer ground_truth expected expected_answer "
    "expected_output gold_answer musterlösung",
    "repetition": "rep repeat epoch wiederholung",
    "answer_a": "response_a output_a conversation_a",
    "answer_b": "response_b output_b conversation_b",
    "model_a": "",
    "model_b": "",
    "error": "generation_error",
}
ALIASES = {field: names.split() for field, names in _OTHER_NAMES.items()}
KNOWN_NAMES = frozenset(ALIASES).union(*ALIASES.values(), CONVERSATIONS)
_FIELD_NAMED = {name: field for field, names in ALIASES.items() for name in names}
SETTABLE = (*ALIASES, MESSAGES, "system", "criteria")
"""The keys of `columns` that make no column of their own."""
_TAKEN = {*KNOWN_NAMES, *SYSTEM_PROMPTS, *OF_A_RUN, "instructions", "criteria", "rubrics", "tokens"}
_TAKEN -= {"expected_tools"}  # a user's own data of that name mean just that
_LIKE_AN_ANSWER = re.compile(
    r"(model|llm|ai|assistant|generated|predicted|actual|final|raw|(gpt|claude|gemini|llama|qwen|mistral)\w*)_"
    r"(answer|response|reply|output|completion|generation|prediction)|generated(_text)?|reply"
    r"|preds?|predict(ed|s)?|(filtered_)?resps?|responses|completions|outputs|generations|predictions"
)


def field_name(header: str) -> str:
    """What a rubric means by a column's name: `Chunk` is `context`."""
    return _FIELD_NAMED.get(column_name(header), column_name(header))


def is_taken(name: str) -> bool:
    """Whether a column of this name could be taken for a field, or for what a run reports."""
    return name in _TAKEN or bool(_LIKE_AN_ANSWER.fullmatch(name))


def found_header(field: str) -> str:
    """The header of the cell that a path in `columns` found for this field."""
    return f"{field} (by its path)"


def step(key: str) -> str:
    """A column's name as JMESPath writes it."""
    return key if key.isascii() and key.isidentifier() else json.dumps(key, ensure_ascii=False)


def setting(field: str, path: str) -> str:
    """The line of a config that finds the field at this path, for a message."""
    return f"`columns: {{{field}: {json.dumps(path, ensure_ascii=False)}}}`"


def match_columns(headers: Iterable[str], chosen: Mapping[str, str | None]) -> dict[str, str]:
    """The header for each field that has one. Raises ValueError rather than choose among two."""
    by_name: dict[str, str] = {}
    for header in headers:
        if (other := by_name.setdefault(column_name(header), header)) != header:
            raise ValueError(f"the columns {other!r} and {header!r} have the same name")
    by_path = {field: header for field in chosen if column_name(header := found_header(field)) in by_name}
    wanted = {field: column_name(header) for field, header in (dict(chosen) | by_path).items() if header}
    found = {field: by_name[name] for field, name in wanted.items() if name in by_name}
    free = {name: header for name, header in by_name.items() if name not in wanted.values()}
    for field in (field for field in ALIASES if field not in chosen):
        names = [field] if field in free else [name for name in ALIASES[field] if name in free]
        if len(names) > 1:
            cure = f"Choose with `columns: {{{field}: {names[0]}}}`"
            if field == "question":
                both = ", ".join(step(free[name]) for name in reversed(names))
                cure += ", or show both with " + setting(field, f"join(' ', [{both}])")
            raise ValueError(f"{names[0]!r} and {names[1]!r} could both be the {field}. {cure}")
        if names:
            found[field] = free[names[0]]
    return found


def rival_columns(
    headers: Iterable[str], fields: Mapping[str, str], chosen: Mapping[str, str | None]
) -> list[tuple[str, str]]:
    """Each text field with the other headers that could be it. In many files `answer` is the key."""
    free = {column_name(header): header for header in headers if header not in fields.values()}
    rivals = [(_FIELD_NAMED.get(name, ""), header) for name, header in free.items()]
    if column_name(fields.get("answer", "")) in ("answer", "antwort"):
        rivals += [("answer", header) for name, header in free.items() if _LIKE_AN_ANSWER.fullmatch(name)]
    return [
        (field, header)
        for field, header in rivals
        if field in TEXTS and field not in chosen and field in fields
    ]


def is_contested(field: str, own: object, rival: object) -> bool:
    """Whether a rival's cell could be the field: any other answer, or a source where the field is empty."""
    return own != rival if field in ANSWERS else _is_empty(own) and not _is_empty(rival)


def _is_empty(cell: object) -> bool:
    return not cell.strip(" \t\r\n[]") if isinstance(cell, str) else cell == [] or not cell_name(cell)
