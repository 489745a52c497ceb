"""The answers of MT-Bench and Arena-Hard, with the questions from `question.jsonl`."""

from typing import Any

from voirdire.files.cells import cell_name
from voirdire.files.companions import questions_beside
from voirdire.files.rows import read_rows
from voirdire.row import Row
from voirdire.samples.formats.format import Format, Log, Mapped, dig, stated

_FAILED = ("$ERROR$", "ERROR")
"""What FastChat's scripts write for a failed generation: from an API, and from a local model."""


def _questions(log: Log) -> dict[str, Row]:
    files = questions_beside(log.path) if log.path else []
    rows = (row for file in files for _, row in read_rows(file, (), is_row=bool))
    return {cell_name(row.get("question_id", row.get("uid"))): row for row in rows}


def _content(turn: Any) -> Any:
    return turn["content"] if isinstance(turn, dict) else turn


def _about(question: Row) -> Row:
    return stated(**{name: question.get(name) for name in ("category", "subcategory", "cluster")})


def _rows(log: Log) -> Mapped:
    questions = _questions(log)
    if questions:
        log.notes["question"] = "question.jsonl"
    for record in log:
        if (question := questions.get(cell_name(record["question_id"]), {})) == {} and questions:
            raise ValueError(f"question.jsonl has no question {record['question_id']!r}")
        for number, choice in enumerate(record["choices"], 1):
            answers = list(map(_content, choice["turns"]))
            messages = []
            for at, answer in enumerate(answers):
                if asked := _content(dig(question, "turns", at)):
                    messages.append({"role": "user", "content": asked})
                messages.append({"role": "assistant", "content": answer})
            failed = next((answer for answer in answers if answer in _FAILED), None)
            row = stated(
                task=record["question_id"],
                model=record.get("model_id") or record.get("model"),
                repetition=number if len(record["choices"]) > 1 else None,
                reference=dig(question, "reference", len(answers) - 1),
                turn_references=question.get("reference") if len(answers) > 1 else None,
                error=failed and f"a turn is {failed}",
            )
            turns = {"turns": messages}
            yield record | turns, _about(question) | row | {"messages": messages}


def _arena_hard_rows(log: Log) -> Mapped:
    questions = _questions(log)
    for record in log:
        *asked, reply = record["messages"]
        content = reply["content"]
        if isinstance(content, dict):
            reply = reply | {"content": content.get("answer"), "reasoning": content.get("thought")}
        row = stated(
            task=record["uid"],
            model=record.get("model"),
            messages=[*asked, reply],
            error=f"the answer is {_FAILED[0]}" if reply["content"] == _FAILED[0] else None,
            output_tokens=dig(record, "metadata", "token_len"),
        )
        yield record, _about(questions.get(cell_name(record["uid"]), {})) | row


ANSWERS = Format(
    "MT-Bench or Arena-Hard answers",
    lambda record: "question_id" in record and isinstance(dig(record, "choices", 0, "turns"), list),
    _rows,
    {
        "answer": "the last of choices.turns",
        "reference": "question.jsonl",
        "task": "question_id",
        "model": "model_id",
    },
)
ARENA_HARD_2 = Format(
    "Arena-Hard 2 answers",
    lambda record: {"uid", "ans_id"} <= record.keys() and isinstance(record.get("messages"), list),
    _arena_hard_rows,
    {"answer": "the last of messages", "task": "uid", "model": "model"},
)
