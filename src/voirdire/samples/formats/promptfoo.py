"""promptfoo's output: one JSON object, or a result on each line."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from voirdire.digest import digest
from voirdire.files.cells import cell_text
from voirdire.files.columns import field_name
from voirdire.row import Row
from voirdire.samples.formats.format import Format, Log, Mapped, dig, error_text, stated, users_columns

_LONGEST_LABEL = 40
_OF_ONE_CALL = ("_", "sessionId")


def _results_in(record: Row) -> list[Row]:
    for results in (dig(record, "results", "results"), record.get("results"), [record]):
        first = dig(results, 0)
        if (
            isinstance(first, dict)
            and {"success", "vars"} <= first.keys()
            and dig(first, "prompt", "raw") is not None
        ):
            return list(results or ())
    return []


def _results(records: Iterable[Row]) -> Iterator[Row]:
    for record in records:
        if not (results := _results_in(record)):
            raise ValueError("it is no result")
        yield from results


def _column(result: Row) -> tuple[str, str, Any]:
    """What makes a column of promptfoo's own table: the provider, the prompt, and its position."""
    provider = dig(result, "provider", "label") or dig(result, "provider", "id") or "unknown"
    label = dig(result, "prompt", "label") or dig(result, "prompt", "display") or ""
    return provider, label, result.get("promptIdx")


def _model_names(columns: set[tuple[str, str, Any]]) -> dict[tuple[str, str, Any], str]:
    """Each column is a model. Its name holds the prompt and position only where they tell two apart."""
    several_prompts = len({label for _, label, _ in columns}) > 1
    named = defaultdict(list)
    for column in columns:
        label = " ".join(column[1].split())
        if len(label) > _LONGEST_LABEL:
            label = f"{label[:_LONGEST_LABEL]}… {digest(column[1])[:4]}"
        named[f"{column[0]} · {label}" if several_prompts else column[0]].append(column)
    return {
        column: name if len(alike) == 1 else f"{name} #{(column[2] or 0) + 1}"
        for name, alike in named.items()
        for column in alike
    }


def _rows(log: Log) -> Mapped:
    models = _model_names(set(map(_column, _results(log.ahead()))))
    asked: Counter[tuple[str, str]] = Counter()
    for result in _results(log):
        given = dig(result, "testCase", "vars") or result["vars"] or {}
        variables = {name: value for name, value in given.items() if not name.startswith(_OF_ONE_CALL)}
        # With --repeat, each repetition has a testIdx of its own.
        task, model = f"test-{digest(variables)[:10]}", models[_column(result)]
        asked[task, model] += 1
        response = result.get("response") or {}
        output, fresh = response.get("output"), not response.get("cached")
        # Beside an output, `error` tells of a failed assertion.
        error = error_text(response.get("error") or (result.get("error") if output is None else None))
        sources = {field_name(name): value for name, value in reversed(variables.items())}
        row = stated(
            task=task,
            model=model,
            repetition=asked[task, model],
            question=dig(result, "metadata", "redteamFinalPrompt") or result["prompt"]["raw"],
            context=sources.get("context"),
            reference=sources.get("reference"),
            error=error,
            description=dig(result, "testCase", "description"),
            success=result["success"],
            score=result.get("score"),
            input_tokens=dig(response, "tokenUsage", "prompt"),
            output_tokens=dig(response, "tokenUsage", "completion"),
            cost=None if error else result.get("cost"),
            latency_ms=result.get("latencyMs") if fresh else None,
        )
        scores = {f"score_{name}": score for name, score in (result.get("namedScores") or {}).items()}
        yield result, users_columns(variables | scores, "var") | row | {"answer": _answer(output)}


def _answer(output: Any) -> Any:
    """promptfoo parses tool calls, and an answer in JSON."""
    if dig(output, 0, "function", "name"):
        return [{"role": "assistant", "tool_calls": output}]
    if dig(output, "tool_calls", 0, "function", "name"):
        return [{"role": "assistant"} | output]
    return cell_text(output)


RESULTS = Format(
    "promptfoo results",
    _results_in,
    _rows,
    {
        "answer": "response.output",
        "question": "prompt.raw",
        "context": "vars",
        "reference": "vars",
        "task": "vars",
        "model": "provider and prompt",
    },
)
