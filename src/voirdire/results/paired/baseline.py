"""Finding the results to compare with."""

import os
from pathlib import Path

import duckdb

from voirdire.errors import InputError, VoirdireError, nearest
from voirdire.settings.project import Project
from voirdire.store.output import Output
from voirdire.store.results import Results


def releases_in(out: Output) -> dict[str, Path]:
    """Each release's results, by its name."""
    found = sorted(out.releases.glob("[!.]*/results.duckdb"))
    return {path.parent.name: path for path in found}


def release_results(out: Output, name: str, beside: Path) -> Path:
    """Those of the release with this name, or else of the folder with this path from `beside`."""
    known = releases_in(out)
    folder = beside / os.path.expanduser(name)  # noqa: PTH111
    path = known.get(name, Output(folder).results)
    if not os.path.isfile(path):  # noqa: PTH113
        why = "holds no results.duckdb" if os.path.isdir(folder) else "is no folder"  # noqa: PTH112
        raise InputError(f"There is no release {name!r}, and {folder} {why}. {nearest(name, known)}".strip())
    try:
        Results(path).close()
    except (VoirdireError, duckdb.Error) as error:
        raise InputError(f"The release {name!r} cannot be read. {error}") from None
    return path


def baseline(project: Project) -> Path | None:
    """The results that `max_drop` compares with."""
    if not (project.gate and project.gate.since):
        return None
    try:
        path = release_results(project.out, project.gate.since, project.path.parent)
    except InputError as error:
        raise InputError(f"gate.since: {error}") from None
    if path.parent.resolve() == project.output.resolve():
        raise InputError(
            "gate.since: that is the output folder, where each run would become the next one's baseline. "
            "Freeze one with `voirdire release NAME`."
        )
    return path
