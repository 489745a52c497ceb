"""Training sets: ShareGPT, and TRL's preference pairs. TRL's other sets are plain tables."""

import re
from typing import Any

from voirdire.files.cells import column_name
from voirdire.files.columns import ALIASES, CONVERSATIONS
from voirdire.row import Row
from voirdire.samples.formats.format import Format, Log, Mapped, dig, has_answer, without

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


def _preference_rows(log: Log) -> Mapped:
    """A pair for a pairwise rubric. For any other, each side is an answer of the model by that name."""
    log.notes["answer"] = "chosen and rejected, as " + ("a pair" if log.wants_pairs else "two models")
    for record in log:
        sides = [_side(record[side]) for side in _SIDES]
        row = without(record, *_SIDES)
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
        if turns and record.get("system") and dig(turns, 0, "from") != "system":
            turns.insert(0, {"from": "system", "value": record["system"]})
        yield record, record | {"conversations": turns}


PREFERENCES = Format("preference pairs", _is_preference, _preference_rows, {}, is_flat=True)
SHAREGPT = Format(
    "ShareGPT", lambda record: dig(record, "conversations", 0, "from"), _sharegpt_rows, {}, is_flat=True
)
