"""A release as a static site, with a page for each answer. It needs no server."""

import json
import shutil
from pathlib import Path

from voirdire.errors import InputError
from voirdire.files.drafts import draft_of
from voirdire.pages.answer_details import answer_details
from voirdire.pages.paging import Page
from voirdire.pages.render import STATIC, render
from voirdire.pages.report import report_parts
from voirdire.releases.layout import Release
from voirdire.releases.public import PublicResults
from voirdire.row import Row
from voirdire.samples.battles import GIVEN
from voirdire.samples.sample import PAIRING
from voirdire.store.results import Results

_LISTED_AT_ONCE = 500


def refuse_target(target: Path, releases: Path) -> None:
    if target.resolve().is_relative_to(releases.resolve()):
        raise InputError(f"{target} lies among the frozen releases. Write the site somewhere else.")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{target} is not empty. Name a new folder for the site.")


def export_site(release: Release, target: Path, name_raters: bool = False) -> int:
    """The number of answers. Files are named by number, since ids and model names can be any text."""
    refuse_target(target, release.folder.parent)
    release.verify()
    target = target.resolve()
    with draft_of(target) as site, PublicResults(release.results, name_raters) as results:
        title = f"Release {release.folder.name}"
        for folder in ("answers", "models"):
            (site / folder).mkdir(parents=True)
        by_model, ids = _write_answers(results, site, title)
        numbers = {model: number for number, model in enumerate(sorted(by_model))}
        for model, rows in by_model.items():
            _write_lists(site, title, model, numbers[model], rows)
        parts = report_parts(results) | {"notes": release.notes, "errata": release.errata, "models": numbers}
        (site / "index.html").write_text(
            render("site/index.html", title=title, advice=False, **parts), "utf-8"
        )
        (site / "ids.js").write_text(f"const pages = new Map({json.dumps(ids)});\n", "utf-8")
        for name in ("style.css", "lookup.js"):
            shutil.copyfile(STATIC / name, site / name)
        site.rename(target)
    return len(ids)


def _write_answers(results: Results, site: Path, title: str) -> tuple[dict[str, list[Row]], list[list[str]]]:
    """Each model's answers, and each id with its page."""
    by_model: dict[str, list[Row]] = {}
    ids = []
    for details in answer_details(results):
        sample = details.sample
        file = f"answers/{sample['_row']}.html"
        (site / file).write_text(render("site/answer.html", title=title, details=details), "utf-8")
        ids.append([sample["sample_id"], file])
        row = {"file": file, "sample_id": sample["sample_id"], "task": sample["task"]}
        row |= next((own for own in details.scores if own["judge"] == "panel"), {"score": None})
        for model, text in _answers_in(sample).items():
            battles = [one for one in details.battles if one["model"] == model]
            by_model.setdefault(model, []).append(row | {"opening": (text or "")[:240], "battles": battles})
    return by_model, ids


def _answers_in(sample: Row) -> dict[str, str | None]:
    """By model. A battle that `against` made holds only answers that have a page of their own."""
    if sample.get(PAIRING):
        return {}
    if sample.get(PAIRING) == GIVEN and sample["model_a"]:
        return {sample[f"model_{side}"]: sample[f"answer_{side}"] for side in "ab"}
    return {sample["model"]: sample["answer"] or sample["answer_a"]}


def _write_lists(site: Path, title: str, model: str, number: int, rows: list[Row]) -> None:
    def here(page: int) -> str:
        return f"{number}-{page}.html"

    for index, start in enumerate(range(0, len(rows), _LISTED_AT_ONCE), 1):
        page = Page(rows[start : start + _LISTED_AT_ONCE], len(rows), index, _LISTED_AT_ONCE)
        text = render("site/model.html", title=title, model=model, page=page, here=here)
        (site / "models" / here(index)).write_text(text, "utf-8")
