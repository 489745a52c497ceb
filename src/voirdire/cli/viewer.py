"""`view` and `gold label`."""

import signal
from pathlib import Path
from typing import Annotated

import typer

from voirdire.cli.gold import COUNT_LATER
from voirdire.cli.options import DEFAULT_CONFIG, Config, Folder, output_of
from voirdire.errors import InputError

_VIEW_PORT, _LABEL_PORT = 8377, 8477
Host = Annotated[str, typer.Option(help="The address to listen on. Any but loopback needs a token.")]
Port = Annotated[int | None, typer.Option(min=0, max=65535, help="By default, a free one.")]
Token = Annotated[str | None, typer.Option(envvar="VOIRDIRE_TOKEN", help="The secret that visitors need.")]
Names = Annotated[
    list[str] | None,
    typer.Option("--allow-host", metavar="NAME", help="A further host name to answer to. May be repeated."),
]


def _announce(address: str) -> None:
    print(f"Open {address} (Ctrl-C stops the server).", flush=True)


def view(
    config: Config = DEFAULT_CONFIG,
    host: Host = "127.0.0.1",
    port: Port = None,
    token: Token = None,
    names: Names = None,
    folder: Folder = None,
    baseline: Annotated[
        list[str] | None, typer.Option(metavar="FOLDER", help="A release to compare with. May be repeated.")
    ] = None,
) -> None:
    """Browse the results, from the leaderboard down to each quote."""
    from voirdire.results.paired.baseline import release_results
    from voirdire.web.access import Access
    from voirdire.web.app import serve
    from voirdire.web.browsing import viewer

    access = Access(host, token, names or ())
    out = output_of(config, folder)
    baselines = {name: release_results(out, name, Path()) for name in baseline or ()}
    serve(viewer(out.results, access, baselines), access, port, _VIEW_PORT, _announce)


def label(
    config: Config = DEFAULT_CONFIG,
    rater: Annotated[str | None, typer.Option(help="The labeller's name. Otherwise the page asks.")] = None,
    stale: Annotated[
        bool, typer.Option("--stale", help="Offer the labels whose rule or text has changed.")
    ] = False,
    host: Host = "127.0.0.1",
    port: Port = None,
    token: Token = None,
    names: Names = None,
) -> None:
    """Label the drawn answers, blind."""
    from voirdire.cli.display import say
    from voirdire.gold.raters import rater_name
    from voirdire.settings.project import load_project
    from voirdire.store.results import Results
    from voirdire.web.access import Access
    from voirdire.web.app import serve
    from voirdire.web.labelling import Labelling

    access, project = Access(host, token, names or ()), load_project(config)
    rater = None if rater is None else rater_name(rater, project.judges)
    Results(project.out.results).close()  # it says so if there are none yet
    labelling = Labelling(project, rater, stale)
    if labelling.deck_of(rater or "").cards:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # it ends the server as Ctrl-C does
        serve(labelling.app(access), access, port, _LABEL_PORT, _announce)
    elif stale:
        say("No label is stale under the latest run's rules.")
    else:
        raise InputError("There is nothing to label yet. Draw answers first: voirdire gold draw -n 100")
    if labelling.unpublished:
        say("The labels are saved. Bringing the validation up to date.")
        if not labelling.publish():
            say(COUNT_LATER)
