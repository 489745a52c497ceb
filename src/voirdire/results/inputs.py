"""The files that an export must not replace: what the results were made from, and what voirdire stores."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from voirdire.errors import InputError
from voirdire.files.atomic import write_text
from voirdire.files.rows import would_find
from voirdire.settings.project import Project, load_project
from voirdire.store.output import Output

_NOTE = ".voirdire-inputs.json"
_OF_A_RELEASE = ("SHA256SUMS", "results.duckdb")


def note_inputs(project: Project, more: Iterable[Path] = ()) -> None:
    """For an export that has no config to tell it."""
    names = [os.path.relpath(path, project.output.resolve()) for path in (*project.inputs(), *more)]
    write_text(project.output / _NOTE, json.dumps(names))


def refuse_to_replace(file: Path, out: Output, project: Project | None) -> None:
    """`out` may be a release or a snapshot, also a copy of one, so the file's own project is asked too."""
    around = {*file.resolve().parents, *Path(os.path.normpath(file.absolute())).parents}
    notes = {folder / _NOTE for folder in (*around, out.folder.resolve(), *out.results.resolve().parents)}
    projects = [project] if project else []
    if file.exists():
        notes.update(note for folder in around for note in folder.glob(f"*/{_NOTE}"))
        projects += _projects_in(around)
    noted = dict(_noted(notes))
    inputs = [path for paths in (*noted.values(), *(p.inputs() for p in projects)) for path in paths]
    is_check = file.suffix == ".py" and file.exists()
    if is_check or any(would_find(pattern, file) for pattern in inputs):
        raise InputError(f"{file} would be input to this project. Write to another name.")
    kept = [folder for folder in around if all((folder / name).exists() for name in _OF_A_RELEASE)]
    for each in (out, *map(Output, noted), *(p.out for p in projects)):
        kept += each.results, each.report, each.journal, each.gold, each.pins, each.snapshots, each.releases
        kept.append(each.tuning)
    for stored in kept:
        if file.resolve().is_relative_to(stored.resolve()):
            raise InputError(f"{file} would change {stored}, which voirdire keeps. Write to another name.")


def _noted(notes: set[Path]) -> Iterator[tuple[Path, list[Path]]]:
    """Each output folder that has a note, with its inputs."""
    for note in notes:
        with suppress(OSError, ValueError):
            names, folder = json.loads(note.read_bytes()), note.parent.resolve()
            yield folder, [Path(os.path.normpath(folder / name)) for name in names]


def _projects_in(folders: set[Path]) -> Iterator[Project]:
    for config in (folder / "voirdire.yaml" for folder in folders):
        with suppress(OSError, InputError):
            yield load_project(config)
