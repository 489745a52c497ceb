"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from voirdire.store.output import Output

DEFAULT_CONFIG = Path("voirdire.yaml")
Config = Annotated[Path, typer.Option("--config", "-c", help="The config file, or its folder.")]
Only = Annotated[
    list[str] | None, typer.Option(metavar="JUDGE", help="Ask just this judge. May be repeated.")
]
Encoding = Annotated[str | None, typer.Option(help="That of FILES that are not Unicode, such as cp1250.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Count calls, tokens and cost, and ask nobody.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead.")]
Folder = Annotated[
    Path | None, typer.Option("--results", help="An output folder or release, instead of the config's.")
]


def output_of(config: Path, folder: Path | None = None) -> "Output":
    """Without a config, this is where `run FILE` writes."""
    from voirdire.store.output import Output

    if folder or (config == DEFAULT_CONFIG and not config.exists()):
        return Output(folder or Path("results"))
    from voirdire.settings.project import load_project

    return load_project(config).out
