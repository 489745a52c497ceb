"""DeepEval's test runs, and the data sets that it saves."""

from voirdire.digest import digest
from voirdire.files.cells import cell_name, column_name
from voirdire.row import Row
from voirdire.samples.formats.format import (
    ANY_ANSWER,
    Format,
    Log,
    Mapped,
    dig,
    stated,
    users_columns,
    without,
)
from voirdire.text.tool_calls import first_of

_CASES = ("testCases", "conversationalTestCases")
_KEPT = ("name", "success", "tools_called", "expected_tools", "input_token_count", "output_token_count")


def _run_in(record: Row) -> Row | None:
    run = record.get("testRunData") or record
    cases = [case for name in _CASES if isinstance(case := dig(run, name, 0), dict)]
    return run if any({"actualOutput", "turns", "testCases"} & case.keys() for case in cases) else None


def _run_rows(log: Log) -> Mapped:
    for record in log:
        run = record.get("testRunData") or record
        settings = {column_name(name): value for name, value in (run.get("hyperparameters") or {}).items()}
        model = settings.get("model") or run.get("model")
        if not model and log.path and len(log.beside) > 1:
            model, log.notes["model"] = log.path.stem, "the file's name"
        cases = [case for name in _CASES for case in run.get(name) or ()]
        inverse = _lower_is_better([metric for case in cases for metric in _metrics(case)])
        log.notes |= {f"the direction of score_{name}": "its threshold (lower is better)" for name in inverse}
        for case in cases:
            yield (
                case,
                _case(case) | stated(model=model) | {f"lower_is_better_{name}": True for name in inverse},
            )


def _metrics(case: Row) -> list[tuple[str, Row]]:
    found = first_of(case, ("metricsData", "metrics_data", "metricsMetadata", "metrics_metadata")) or ()
    return [(column_name(metric.get("name") or metric["metric"]), metric) for metric in found]


def _lower_is_better(metrics: list[tuple[str, Row]]) -> list[str]:
    """The names of those that pass below their threshold, or fail above it. In strict mode that is 0."""
    told: dict[str, bool] = {}
    for name, metric in metrics:
        score, threshold, success = (metric.get(key) for key in ("score", "threshold", "success"))
        if score is None or threshold is None or success is None or metric.get("error"):
            continue
        if score == threshold:
            told.setdefault(name, threshold == 0)
        else:
            told[name] = (score < threshold) == success
    return [name for name, lower in told.items() if lower]


def _case(given: Row) -> Row:
    case = {column_name(key): value for key, value in given.items()}
    scores = {
        f"{kind}_{name}": None if metric.get("error") else metric.get(kind)
        for name, metric in _metrics(given)
        for kind in ("score", "success")
    }
    row = users_columns((case.get("additional_metadata") or case.get("metadata") or {}) | scores, "metadata")
    row |= {name: case[name] for name in _KEPT if name in case}
    row |= stated(
        reference=case.get("expected_output") or case.get("expected_outcome"),
        cost=case.get("token_cost"),
        latency=case.get("completion_time"),
    )
    if turns := case.get("turns") or case.get("test_cases"):
        messages = [message for turn in turns for message in _messages(turn)]
        passages = [passage for turn in turns for passage in turn.get("retrievalContext") or ()]
        return (
            row
            | {
                "messages": messages,
            }
            | _contexts(case | {"retrieval_context": list(dict.fromkeys(passages))})
        )
    task = f"task-{digest(case.get('input'))[:12]}"
    return (
        row
        | _contexts(case)
        | {"task": task, "question": case.get("input"), "answer": case.get("actual_output")}
    )


def _messages(turn: Row) -> list[Row]:
    """Older releases kept a test case for each exchange."""
    if "role" not in turn:
        asked = {"role": "user", "content": turn["input"]}
        return [asked, *_messages(turn | {"role": "assistant", "content": turn.get("actualOutput")})]
    messages: list[Row] = []
    for call in turn.get("toolsCalled") or ():
        messages.append({"role": "assistant", "tool_calls": [call]})
        if dig(call, "output") is not None:
            messages.append({"role": "tool", "name": call["name"], "content": call["output"]})
    return [*messages, {"role": turn["role"], "content": turn.get("content")}]


def _contexts(case: Row) -> Row:
    """`retrieval_context` is what the model was shown, and `context` what it should have been."""
    if cell_name(case.get("retrieval_context")) in ("", "[]"):
        return stated(context=case.get("context"))
    return {"retrieved_contexts": case["retrieval_context"], "ideal_context": case.get("context")}


def _data_set_rows(log: Log) -> Mapped:
    for record in log:
        yield (
            record,
            without(record, "retrieval_context", "context", "token_cost")
            | _contexts(record)
            | stated(cost=record.get("token_cost")),
        )


TEST_RUN = Format(
    "a DeepEval test run",
    _run_in,
    _run_rows,
    {
        "answer": "actualOutput or turns",
        "question": "input",
        "context": "retrievalContext or else context",
        "reference": "expectedOutput",
        "model": "hyperparameters",
    },
)
DATA_SET = Format(
    "a DeepEval data set",
    lambda record: {"input", "actual_output", "retrieval_context"} <= record.keys(),
    _data_set_rows,
    {"context": "retrieval_context or else context"},
    plain_with=ANY_ANSWER,
)
