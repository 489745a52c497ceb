"""The samples that lm-evaluation-harness writes with `--log_samples`."""

from collections import defaultdict
from typing import Any

from voirdire.files.companions import LM_EVAL_SAMPLES, lm_eval_results
from voirdire.files.compressed import unpacked_name
from voirdire.files.rows import read_rows
from voirdire.row import Row
from voirdire.samples.formats.format import Format, Log, Mapped, dig, stated, users_columns


def _names(log: Log) -> tuple[str | None, str | None]:
    """The benchmark and the model, which no record states."""
    if not log.path:
        return None, None
    if not (named := LM_EVAL_SAMPLES.fullmatch(unpacked_name(log.path).name)):
        log.notes["model"] = "the file's name"
        return None, unpacked_name(log.path).stem
    for results in lm_eval_results(log.path):
        for _, about in read_rows(results, (), is_row=bool):
            if model := about.get("model_name"):
                log.notes["model"] = "the results file"
                return named["task"], model
    log.notes["model"] = "the folder's name"
    return named["task"], log.path.parent.name.replace("__", "/")


def _metrics(log: Log) -> dict[Any, Row]:
    """A document is there once for each filter, with the same responses and other metrics."""
    found: dict[Any, Row] = defaultdict(dict)
    for record in log.ahead():
        ending = "" if record.get("filter", "none") == "none" else f"_{record['filter']}"
        named = record.get("metrics") or [key for key, value in record.items() if isinstance(value, float)]
        found[_document(record)] |= {f"{name}{ending}": record.get(name) for name in named}
    return found


def _document(record: Row) -> tuple[Any, ...]:
    """Files of several benchmarks may have been joined into one."""
    return record.get("doc_id"), record.get("doc_hash"), hash(str(record.get("resps")))


def _rows(log: Log) -> Mapped:
    (benchmark, model), metrics = _names(log), _metrics(log)
    for record in log:
        if (scores := metrics.pop(_document(record), None)) is None:
            continue
        answers = dig(record, "resps", 0) if "resps" in record else record["filtered_resps"]
        answers = answers if isinstance(answers, list) else [answers]
        if len(record.get("resps") or ()) > 1 or not all(isinstance(one, str | None) for one in answers):
            raise ValueError("it holds log-likelihoods, not generated text. Judge a generate_until task")
        prompt = dig(record, "arguments", "gen_args_0", "arg_0") or dig(record, "arguments", 0, 0)
        row = users_columns(record.get("doc"), "doc") | users_columns(scores, "score")
        row |= stated(
            task=f"{benchmark}/{record['doc_id']}" if benchmark else record["doc_id"],
            model=record.get("model") or model,
            benchmark=benchmark,
            question=prompt[0] if isinstance(dig(prompt, 0), str) else prompt or record.get("input"),
            reference=record.get("target"),
        )
        for number, answer in enumerate(answers, 1):
            yield record, row | {"answer": answer} | ({"repetition": number} if len(answers) > 1 else {})


SAMPLES = Format(
    "lm-eval samples",
    lambda record: "doc_id" in record and isinstance(record.get("resps", record.get("filtered_resps")), list),
    _rows,
    {"answer": "resps", "question": "arguments", "reference": "target", "task": "doc_id"},
)
