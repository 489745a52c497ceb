"""Freezing the latest results as a release."""

import json
import logging
import re
import shutil
from contextlib import ExitStack
from pathlib import Path

from voirdire.errors import InputError, VoirdireError
from voirdire.files.atomic import replacing, write_text
from voirdire.files.drafts import draft_of
from voirdire.files.write import write_table
from voirdire.gold.labelling import has_unpublished_labels
from voirdire.pages.report import write_report
from voirdire.pipeline.restate import restate
from voirdire.releases.layout import FORMAT, MANIFEST, NOTES, Release, folder_for, now
from voirdire.settings.project import Project
from voirdire.store.output import Output
from voirdire.store.results import Results

log = logging.getLogger(__name__)


def freeze(
    project: Project | Output,
    name: str,
    notes: str | None = None,
) -> Path:
    """The release's folder. It appears whole or not at all, and never takes the place of another.

    It waits for a run that is under way. Labels given since the last run are taken in first. A bare
    output folder is frozen as it is.
    """
    out = project if isinstance(project, Output) else project.out
    folder = folder_for(out, name)
    _refuse_taken(folder)
    if not out.work.exists():  # no run is under way, and without results the lock is to leave no trace
        Results(out.results).close()
    with ExitStack() as held:
        try:
            held.enter_context(out.locked())
        except VoirdireError:
            log.warning(f"Waiting for the run that is using {out.folder}.")
            held.enter_context(out.locked(wait=True))
        _refuse_taken(folder)
        with Results(out.results) as results:
            if isinstance(project, Project) and has_unpublished_labels(results, out.gold):
                restate(project, locked=True)
        draft = Release(held.enter_context(draft_of(folder)))
        with replacing(draft.results) as copy:
            shutil.copyfile(out.results, copy)
        with Results(draft.results) as results:
            _fill(draft.folder, results, notes)
        draft.seal()
        draft.folder.rename(folder)
    return folder


def _refuse_taken(folder: Path) -> None:
    if folder.exists():
        raise InputError(
            f"The release {folder.name!r} exists and is never overwritten. "
            "Choose another name, or add an --erratum."
        )


def _fill(folder: Path, results: Results, notes: str | None) -> None:
    """All comes from the copied snapshot, so it is what was judged, whatever has been edited since."""
    (meta,) = results.rows("SELECT voirdire, run_id FROM meta")
    _write_json(folder / MANIFEST, {"format": FORMAT, "name": folder.name, "created": now(), **meta})
    judges = results.rows("SELECT judge, provider, model, family, panel, identity, identity_hash FROM judges")
    _write_json(folder / "judges.json", [row | {"identity": json.loads(row["identity"])} for row in judges])
    _write_json(folder / "criteria.json", results.rows("FROM criteria ORDER BY position"))
    write_table(results.table("gold"), folder / "gold.csv")
    for number, source in enumerate(results.rows("FROM sources ORDER BY name")):
        parts = [re.sub(r"[^\w.+-]", "_", part) for part in source["name"].split("/") if part.strip(".")]
        path = folder.joinpath("sources", *parts)
        write_text(path.with_name(f"{number}-{path.name}") if path.exists() else path, source["text"])
    if notes:
        write_text(folder / NOTES, notes)
    write_report(results, Output(folder).report, f"Release {folder.name}", notes)


def _write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")
