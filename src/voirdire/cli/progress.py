"""A bar for each judge on a terminal, and a line now and then elsewhere."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

from voirdire.cli.display import err, plain
from voirdire.pipeline.run import Run

_SECONDS_BETWEEN_LINES = 15


def _state(run: Run, judge: str) -> str:
    state = run.pool.dispatcher.states.get(judge)
    if state and state.stopped:
        return f"stopped ({state.stopped.cause})"
    return "paused" if state and state.breaker and state.breaker.paused else ""


@contextmanager
def showing_progress(run: Run) -> Iterator[None]:
    name, state = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[state]}"))
    columns = name, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(elapsed_when_finished=True), state
    bars = Progress(*columns, console=err, auto_refresh=False, disable=not err.is_terminal)
    tasks: dict[str, TaskID] = {}
    ended = threading.Event()

    def show() -> None:
        for judge, (done, total) in run.progress.by_judge().items():
            if judge not in tasks:
                tasks[judge] = bars.add_task(plain(judge), state="")
            bars.update(tasks[judge], completed=done, total=total, state=(state := _state(run, judge)))
            if not err.is_terminal:
                err.print(f"{plain(judge)}: {done:,}/{total:,} {state}".rstrip())
        bars.refresh()

    def keep_showing() -> None:
        while not ended.wait(0.25 if err.is_terminal else _SECONDS_BETWEEN_LINES):
            show()

    thread = threading.Thread(target=keep_showing, daemon=True)
    with bars:
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()
            show()
