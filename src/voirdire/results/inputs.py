"""The files that an export must not replace: what the results were made from, and what voirdire stores."""

import json
import os
from pathlib import Path

from voirdire.errors import InputError
from voirdire.files.atomic import write_text
from voirdire.files.rows import would_find
from voirdire.settings.project import Project
from voirdire.store.output import Output

_NOTE = ".voirdire-inputs.json"


def note_inputs(project: Project) -> None:
    """For an export that has no config to tell it."""
    names = [os.path.relpath(path, project.output.resolve()) for path in project.inputs()]
    write_text(project.output / _NOTE, json.dumps(names))


def refuse_to_replace(file: Path, out: Output, project: Project | None) -> None:
    note = out.folder.resolve() / _NOTE
    noted = json.loads(note.read_bytes()) if note.exists() else []
    inputs = [Path(os.path.normpath(note.parent / name)) for name in noted]
    inputs += project.inputs() if project else []
    is_check = file.suffix == ".py" and file.exists()
    if is_check or any(would_find(pattern, file) for pattern in inputs):
        raise InputError(f"{file} would be input to this project. Write to another name.")
    for stored in (out.results, out.report, out.journal, out.gold, out.pins, out.snapshots, out.releases):
        if file.resolve().is_relative_to(stored.resolve()):
            raise InputError(f"{file} would change {stored}, which voirdire keeps. Write to another name.")
