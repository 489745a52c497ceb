"""`serve`."""

from typing import Annotated

import typer

from voirdire.cli.options import DEFAULT_CONFIG, Config

_USUAL_PORT = 4200


def serve(
    config: Config = DEFAULT_CONFIG,
    port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, help=f"Of the Prefect server, if not {_USUAL_PORT}."),
    ] = None,
) -> None:
    """Start the Prefect UI, with the flows deployed and scheduled."""
    from voirdire.cli.display import say, warn
    from voirdire.flows.server import chosen_password, configured_api, lasting_api, password_for, shown
    from voirdire.rubric.load import load_rubric
    from voirdire.settings.project import load_project

    project = load_project(config)
    load_rubric(project)
    if port and (theirs := configured_api()):
        warn(f"--port has no effect: Prefect is set to use the server at {shown(theirs)}.")
    with lasting_api(port or _USUAL_PORT) as url:
        from voirdire.flows import service

        def ready(names: list[str]) -> None:
            say(f"Prefect UI: {shown(url).removesuffix('/api')}", "bold")
            if password := password_for(url):
                theirs = password == chosen_password()
                say(f"Password: {'that in PREFECT_SERVER_API_AUTH_STRING' if theirs else password}")
            say(f"Deployments: {', '.join(names)}")
            if schedule := project.schedule:
                say(f"rescore runs at {schedule.cron} ({schedule.timezone}).")
            say("Ctrl-C stops it.")

        service.serve(project, ready)
