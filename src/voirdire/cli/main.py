"""The `voirdire` command."""

import io
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import Annotated, NoReturn

import typer

from voirdire.cli import compare, gold, query, releases, run, serve, start, studies, trial, tune, viewer
from voirdire.errors import Exit, VoirdireError
from voirdire.garbage import rare_collections

_SECONDS_TO_HEED = 2
app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
_COMMANDS: list[Callable[..., None]] = [
    *(start.demo, start.init, run.run, trial.try_, trial.doctor, query.sql, query.export),
    *(compare.compare, gold.validate, studies.audit, studies.probe, tune.tune),
    *(viewer.view, releases.release, releases.diff, serve.serve),
]
_GOLD_COMMANDS: list[Callable[..., None]] = [gold.draw, viewer.label, gold.export, gold.import_, gold.keep]
for command in _COMMANDS:
    app.command(command.__name__.rstrip("_"))(command)
gold_app = typer.Typer(
    no_args_is_help=True, help="Draw a gold sample, and label it blind.", rich_markup_mode=None
)
for command in _GOLD_COMMANDS:
    gold_app.command(command.__name__.rstrip("_"))(command)
app.add_typer(gold_app, name="gold")


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"voirdire {version('voirdire')}")
        raise typer.Exit


@app.callback()
def _about(
    _: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Scores model answers with a panel of LLM judges, and tells you how far to trust the judges."""


class _Terminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from voirdire.cli.display import warn

        warn(record.getMessage())


def main() -> None:
    os.environ.setdefault("PREFECT_LOGGING_LEVEL", "INFO" if "serve" in sys.argv[1:2] else "CRITICAL")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    interrupts = _noted_interrupts()
    log = logging.getLogger("voirdire")
    log.addHandler(_Terminal())
    log.propagate = False
    try:
        with rare_collections():
            app(prog_name="voirdire")
    except SystemExit as ending:
        if ending.code == Exit.INTERRUPTED or (ending.code and interrupts):
            _stop()
        raise
    except BaseException as error:
        if interrupts:
            _stop()
        if not isinstance(error, VoirdireError | OSError):
            raise
        from voirdire.cli.display import complain

        complain(f"Error: {error}")
        sys.exit(getattr(error, "exit_code", Exit.FAILED))


def _noted_interrupts() -> list[FrameType | None]:
    """Where each Ctrl-C came. DuckDB and other libraries turn one into an error of their own."""
    interrupts: list[FrameType | None] = []
    main_thread = threading.get_ident()

    def note(_: int, frame: FrameType | None) -> None:
        interrupts.append(frame)
        raise KeyboardInterrupt

    def watch(signals: int) -> None:
        """A library may also finish its call first, which for a query can take hours."""
        while os.read(signals, 1)[0] != signal.SIGINT:
            pass
        time.sleep(_SECONDS_TO_HEED)
        unheeded = not interrupts or interrupts[0] is sys._current_frames().get(main_thread)
        if unheeded and signal.getsignal(signal.SIGINT) is note:  # or a server is shutting down
            _stop()

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, note)
        read_end, write_end = os.pipe()
        os.set_blocking(write_end, False)
        signal.set_wakeup_fd(write_end)
        threading.Thread(target=watch, args=[read_end], daemon=True).start()
    return interrupts


def _stop() -> NoReturn:
    print(
        "\nStopped. All that had arrived is saved. Run the same command again to go on.",
        file=sys.stderr,
        flush=True,
    )
    os._exit(Exit.INTERRUPTED)  # a model that is still loading or computing cannot be interrupted
