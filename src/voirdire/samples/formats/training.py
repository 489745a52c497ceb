"""Training sets: ShareGPT, Alpaca, and TRL's preference pairs. TRL's other sets are plain tables."""

import re
from typing import Any

from voirdire.files.cells import cell_text, column_name
from voirdire.files.columns import ALIASES, CONVERSATIONS, SOURCES, SYSTEM_PROMPTS, field_name
from voirdire.row import Row
from voirdire.samples.formats.format import ANY_ANSWER, Format, Log, Mapped, dig, has_answer, without

_SIDES = ("chosen", "rejected")
_SPEAKER = re.compile(r"\n\n(Human|Assistant): ?")
_OTHER_ASSISTANTS = ("bing", "bard")


def _is_preference(record: Row) -> bool:
    return all(isinstance(record.get(side), str | list | dict) for side in _SIDES) and not has_answer(record)


def _side(cell: Any) -> Any:
    """Anthropic's HH-RLHF has the whole conversation in one text."""
    if not (isinstance(cell, str) and cell.startswith("\n\nHuman:")):
        return cell
    parts = _SPEAKER.split(cell)[1:]
    return [{"role": who, "content": text} for who, text in zip(parts[::2], parts[1::2], strict=True)]


def _is_alpaca(record: Row) -> bool:
    flat = {column_name(header) for header, cell in record.items() if not isinstance(cell, list | dict)}
    return {"instruction", "input"} <= flat and "question" not in map(column_name, record)


def _with_prompt(record: Row) -> Row:
    """Alpaca's question is in two columns. With a system prompt or earlier turns, it is a conversation."""
    row, cells = dict(record), {column_name(header): cell for header, cell in record.items()}
    if _is_alpaca(record):
        row["question"] = "\n\n".join(filter(None, (cell_text(cells[n]) for n in ("instruction", "input"))))
    asked = "question" if "question" in row else next((h for h in row if field_name(h) == "question"), "")
    history = cells["history"] if isinstance(dig(cells, "history", 0, 1), str) else []
    if isinstance(row.get(asked), str) and (history or any(map(cells.get, SYSTEM_PROMPTS))):
        said = [*(text for exchange in history for text in exchange), row[asked]]
        row[asked] = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(said)]
    return row


def _alpaca_rows(log: Log) -> Mapped:
    return ((record, _with_prompt(record)) for record in log)


def _preference_rows(log: Log) -> Mapped:
    """A pair for a pairwise rubric. For any other, each side is an answer of the model by that name."""
    log.notes["answer"] = "chosen and rejected, as " + ("a pair" if log.wants_pairs else "two models")
    log.notes |= {} if log.wants_pairs else {"model": "the side"}
    for record in log:
        sides = [_side(record[side]) for side in _SIDES]
        row = _with_prompt(without(record, *_SIDES))
        if dig(sides[0], 0, "role") in ("user", "system"):  # `messages` then repeats the chosen side
            row = without(row, *CONVERSATIONS)
        if log.wants_pairs:
            yield record, row | {"answer_a": sides[0], "answer_b": sides[1]}
            continue
        of_both = {"id", "model", *ALIASES["id"], *ALIASES["model"]}
        row = {f"pair_{key}" if column_name(key) in of_both else key: value for key, value in row.items()}
        for name, answer in zip(_SIDES, sides, strict=True):
            yield record, row | {"model": name, "answer": answer}


def _sharegpt_rows(log: Log) -> Mapped:
    for record in log:
        turns = [
            turn | {"from": "gpt"} if dig(turn, "from") in _OTHER_ASSISTANTS else turn
            for turn in record.get("conversations") or ()
        ]
        yield record, record | {"conversations": turns}


PREFERENCES = Format("preference pairs", _is_preference, _preference_rows, {}, plain_with=ANY_ANSWER)
ALPACA = Format(
    "an Alpaca data set",
    _is_alpaca,
    _alpaca_rows,
    {"question": "instruction and input"},
    plain_with=SOURCES[:2],
)
SHAREGPT = Format(
    "ShareGPT",
    lambda record: dig(record, "conversations", 0, "from"),
    _sharegpt_rows,
    {},
    plain_with=ANY_ANSWER,
)
