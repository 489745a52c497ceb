"""OpenTelemetry GenAI spans, as OTLP JSON or one span to a record.

An agent sends its whole conversation with each call. So a call that a later one in its trace carries on
is no sample: its tokens and time go to that one.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from voirdire.digest import key_of
from voirdire.row import Row
from voirdire.samples.formats.format import Format, Log, Mapped, as_answer, dig, has_answer, stated, total
from voirdire.samples.formats.span_messages import attributes_of, prompt_and_reply
from voirdire.samples.messages import turns_in
from voirdire.text.tool_calls import first_of
from voirdire.text.transcript import ASSISTANT, SYSTEM

_OTHER_OPERATIONS = ("embeddings", "execute_tool", "create_agent", "retrieval")
_OF_AGENTS = ("invoke_agent", "invoke_workflow")
_USAGE = {
    "input_tokens": ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    "output_tokens": (
        "gen_ai.usage.output_tokens",
        "gen_ai.usage.completion_tokens",
        "llm.token_count.completion",
    ),
    "cost": ("gen_ai.usage.cost", "llm.cost.total"),
}


@dataclass(slots=True)
class _Call:
    """What is kept of a span while the file is read for the first time."""

    position: int
    is_agent: bool
    prompt: bytes
    """A hash of its prompt."""
    earlier: list[bytes]
    """That of each prompt which its own carries on."""
    usage: Row


def _is_span(record: Row) -> bool:
    return bool(_trace_of(record)) and "name" in record and isinstance(record.get("attributes"), dict | list)


def _trace_of(span: Row) -> Any:
    return first_of(span, ("traceId", "trace_id")) or dig(span, "context", "trace_id")


def _resources(record: Row) -> Any:
    return first_of(record, ("resourceSpans", "resource_spans", "batches"))


def _spans(records: Iterable[Row]) -> Iterator[Row]:
    """A collector writes logs and metrics among them."""
    for record in records:
        if _is_span(record):
            yield record
        for resource in _resources(record) or ():
            for scope in (
                first_of(resource, ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")) or ()
            ):
                yield from scope.get("spans") or ()


def _error(span: Row, attributes: Row) -> str | None:
    code = str(dig(span, "status", "code") or dig(span, "status", "status_code") or span.get("status_code"))
    if code != "2" and not code.endswith("ERROR") and not attributes.get("error.type"):
        return None
    said = dig(span, "status", "message") or dig(span, "status", "description")
    return str(said or attributes.get("error.type") or "the span's status is an error")


def _seconds(span: Row) -> float | None:
    for start, end in (("startTimeUnixNano", "endTimeUnixNano"), ("start_time", "end_time")):
        times = [str(span.get(name) or "") for name in (start, end)]
        if all(map(str.isdigit, times)):
            return (int(times[1]) - int(times[0])) / 1e9
        if all("T" in time for time in times):
            return (datetime.fromisoformat(times[1]) - datetime.fromisoformat(times[0])).total_seconds()
    return None


def _call(position: int, span: Row) -> _Call | None:
    attributes = attributes_of(span)
    operation = attributes.get("gen_ai.operation.name")
    if operation in _OTHER_OPERATIONS or attributes.get("llm.request.type") == "embedding":
        return None
    prompt, reply = prompt_and_reply(span, attributes)
    if not (prompt or reply):
        return None
    so_far, earlier = b"", []
    for turn in turns_in(prompt, sure=True) or ():
        if turn.role == ASSISTANT:
            earlier.append(so_far)
        if turn.role != SYSTEM:  # which an agent may change as it goes
            so_far = key_of([so_far.hex(), turn.role, turn.text, [call.name for call in turn.calls]])
    usage = {name: first_of(attributes, keys) for name, keys in _USAGE.items()}
    usage = {name: float(count) if isinstance(count, str) else count for name, count in usage.items()}
    return _Call(position, operation in _OF_AGENTS, so_far, earlier, usage | {"latency": _seconds(span)})


def _last_calls(log: Log) -> dict[int, Row]:
    """The positions of the spans that are samples, each with the usage of all that led up to it."""
    traces: dict[Any, list[_Call]] = defaultdict(list)
    for position, span in enumerate(_spans(log)):
        if call := _call(position, span):
            traces[_trace_of(span) or position].append(call)
    last = {}
    for calls in traces.values():
        # An agent's span repeats what the calls within it said.
        calls = [call for call in calls if not call.is_agent] or calls
        carried_on_by: dict[bytes, _Call] = {}
        for call in sorted(calls, key=lambda call: -len(call.earlier)):
            if call.prompt and (later := carried_on_by.get(call.prompt)):
                later.usage.update({name: total(later.usage[name], n) for name, n in call.usage.items()})
            else:
                last[call.position] = call.usage
                carried_on_by.update(dict.fromkeys(call.earlier, call))
    return last


def _rows(log: Log) -> Mapped:
    if not (last := _last_calls(log)):
        cure = "Record them with OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only"
        raise ValueError(f"no span up to here holds messages. {cure}")
    for position, span in enumerate(_spans(log)):
        if position in last:
            attributes = attributes_of(span)
            prompt, reply = prompt_and_reply(span, attributes)
            row = stated(
                # A failed call has no response, so the model that was asked for names both kinds.
                model=first_of(
                    attributes, ("gen_ai.request.model", "gen_ai.response.model", "llm.model_name")
                ),
                question=prompt or None,
                error=_error(span, attributes),
                trace_id=_trace_of(span),
                conversation_id=attributes.get("gen_ai.conversation.id"),
                agent=attributes.get("gen_ai.agent.name"),
                **last[position],
            )
            yield span | {"attributes": attributes}, row | {"answer": as_answer(reply)}


SPANS = Format(
    "OpenTelemetry spans",
    lambda record: (
        isinstance(dig(_resources(record), 0, "resource"), dict)
        or not record.keys().isdisjoint(("resourceSpans", "resourceLogs", "resourceMetrics"))
        or (_is_span(record) and not has_answer(record))
    ),
    _rows,
    {
        "answer": "the output of each conversation's last call",
        "question": "its input",
        "model": "gen_ai.request.model",
    },
)
