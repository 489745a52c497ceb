"""`init` and `demo`."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from voirdire.cli.options import DEFAULT_CONFIG, Config
from voirdire.errors import InputError, nearest


def _contents(folder: Path) -> dict[Path, bytes]:
    found = (path for path in sorted(folder.rglob("*")) if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in found}


def _write(contents: dict[Path, bytes], folder: Path) -> None:
    for name, content in contents.items():
        if not (folder / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


def init(
    folder: Annotated[
        Path | None, typer.Argument(help="Where to start the project.", show_default="here")
    ] = None,
    template: Annotated[
        str, typer.Option("--template", "-t", help="qa-abc, benchmark or grounded.")
    ] = "qa-abc",
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Start a project from a template. Files that exist are kept."""
    from voirdire.cli.display import say

    known = {path.name: path for path in Path(str(files("voirdire.config")), "templates").iterdir()}
    if template not in known:
        raise InputError(f"There is no template {template!r}. {nearest(template, known)}")
    folder = folder or (config if config.is_dir() else config.parent)
    target = Path(config.name) if config.suffix else DEFAULT_CONFIG
    if (folder / target).exists():
        raise InputError(f"{folder / target} exists already. Nothing was written.")
    contents = _contents(known[template])
    contents[target] = contents.pop(DEFAULT_CONFIG)
    _write(contents, folder)
    say(f"Wrote {folder / target}. Name your samples and judges in it, then:")
    say(f"  voirdire try -c {folder / target}\n  voirdire run -c {folder / target}")


def demo(
    folder: Annotated[
        Path | None, typer.Argument(help="Where to put it.", show_default="voirdire-demo")
    ] = None,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Run the shipped example on two small models. It needs no key and no GPU."""
    from voirdire.cli.display import say
    from voirdire.cli.run import run_project
    from voirdire.settings.project import load_project

    folder = folder or (
        Path("voirdire-demo") if config == DEFAULT_CONFIG else config.parent if config.suffix else config
    )
    contents = _contents(Path(str(files("voirdire.data")), "demo"))
    own = folder / DEFAULT_CONFIG
    if not own.exists() or b"model-labelled" not in own.read_bytes():
        for name in (name for name in contents if (folder / name).exists()):
            raise InputError(f"{folder / name} exists, and is not the demo's. Name another folder.")
    _write(contents, folder)
    say(
        "Judging 40 German and English answers with flan-t5-base and mDeBERTa. The first run "
        "downloads them (1.6 GB)."
    )
    summary = run_project(load_project(own), [])
    say(
        "\nThe demo's answers were written by a model, and its labels are model-labelled: no "
        "person checked them."
    )
    say("The faults are plain ones, so expect these small judges to do worse on real answers.")
    say(f'Next: voirdire sql -c {folder} "FROM leaderboard"')
    raise typer.Exit(summary.exit_code)
