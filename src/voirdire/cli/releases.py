"""`release` and `diff`."""

from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from voirdire.cli.options import DEFAULT_CONFIG, Config, Json, output_of
from voirdire.errors import InputError, listed
from voirdire.wording import counted, percent, signed

if TYPE_CHECKING:
    from voirdire.releases.diff import Diff

_MOST_SHOWN = 20


def release(
    name: str,
    config: Config = DEFAULT_CONFIG,
    notes: Annotated[str | None, typer.Option(help="Known weaknesses, frozen with the results.")] = None,
    notes_file: Annotated[Path | None, typer.Option(help="The same, from a file.")] = None,
    verify: Annotated[
        bool, typer.Option("--verify", help="Check the release against its checksums.")
    ] = False,
    erratum: Annotated[str | None, typer.Option(help="Append a correction to the release.")] = None,
    site: Annotated[
        Path | None, typer.Option(help="Write the release as a static site into this folder.")
    ] = None,
    name_raters: Annotated[
        bool, typer.Option("--name-raters", help="With --site: publish the labellers' names and notes.")
    ] = False,
) -> None:
    """Freeze the latest results under a name. Or verify, correct or export that release."""
    from voirdire.cli.display import say
    from voirdire.files.text import read_text
    from voirdire.releases.freeze import freeze
    from voirdire.releases.layout import Release
    from voirdire.releases.site import export_site
    from voirdire.settings.project import load_project

    out = output_of(config)
    if notes is not None and notes_file:
        raise InputError("Give either --notes or --notes-file.")
    if name_raters and not site:
        raise InputError("--name-raters goes with --site.")
    if not (verify or site or erratum is not None):
        source = load_project(config) if config.exists() else out
        folder = freeze(source, name, read_text(notes_file) if notes_file else notes)
        say(f"Froze {name} in {folder}.")
        return
    if notes is not None or notes_file:
        raise InputError(
            "Notes are given when a release is frozen, in a command of its own. Later, add an --erratum."
        )
    frozen = Release.named(out, name)
    files = frozen.verify() if verify else None
    with nullcontext() if erratum is None else frozen.with_erratum(erratum):
        answers = export_site(frozen, site, name_raters) if site else None
    if erratum is not None:
        say(f"Added the erratum to {name}.")
    if verify:
        say(f"{name} is intact: all {files} files match their checksums.")
        for each in frozen.errata:
            say(f"Erratum of {each['added'][:10]}: {each['text']}")
    if site:
        say(f"Wrote {answers:,} answers. Open {site / 'index.html'}.")


def diff(
    a: Annotated[
        str, typer.Argument(help="A release's name or folder, or `current` for the latest results.")
    ],
    b: Annotated[str, typer.Argument(help="Likewise.")] = "current",
    config: Config = DEFAULT_CONFIG,
    as_json: Json = False,
) -> None:
    """Explain what changed between two releases, and why."""
    from voirdire.cli.display import show_json
    from voirdire.releases.diff import compare, results_named

    out = output_of(config)
    found = compare(results_named(out, a), results_named(out, b), None if as_json else _MOST_SHOWN)
    if as_json:
        show_json(asdict(found))
    else:
        _show(found, a, b)


def _show(found: "Diff", a: str, b: str) -> None:
    from voirdire.cli.display import plain, say, show_table

    if found.spearman is not None:
        figures = f"Spearman {found.spearman:.3f}, Kendall {found.kendall:.3f}"
        say(f"Rank correlation over {found.models:,} models: {figures}.")
    elif not found.arena:
        say("The rank correlation is undefined: it needs two shared models with different scores.")
    say(f"Models that moved: {len({row['model'] for row in (*found.moved, *found.arena)}):,}.")
    say(f"Verdicts that flipped: {found.flipped:,} of {found.verdicts:,}.")
    if not found.changes:
        say("The rules, judges, prompts, samples and labels are the same.")
    tables = {
        "What changed": (["change", "count"], [[row["change"], f"{row['n']:,}"] for row in found.changes]),
        "Models that moved": (
            ["model", "rank", "score", "cause", "paired"],
            [
                [
                    row["model"],
                    *(
                        f"{plain(row[f'{name}_a'])} -> {plain(row[f'{name}_b'])}"
                        for name in ("rank", "score")
                    ),
                    listed(row["causes"]),
                    row["tasks_paired"]
                    and f"{signed(row['difference'])} on {counted(row['tasks_paired'], 'task')}",
                ]
                for row in found.moved
            ],
        ),
        "Models that moved in the arena": (
            ["criterion", "model", "rank", "rating", "win rate", "cause"],
            [
                [
                    row["criterion"],
                    row["model"],
                    f"{plain(row['rank_a'])} -> {plain(row['rank_b'])}",
                    " -> ".join("-" if x is None else f"{x:.0f}" for x in (row["rating_a"], row["rating_b"])),
                    f"{percent(row['win_rate_a'])} -> {percent(row['win_rate_b'])}",
                    listed(row["causes"]),
                ]
                for row in found.arena
            ],
        ),
        "Flips by cause": (
            ["cause", "verdicts"],
            [[listed(r["causes"]), f"{r['n']:,}"] for r in found.flips_by_cause],
        ),
        "Verdicts that flipped": (
            ["sample", "model", "task", "criterion", a, b, "cause"],
            [
                [
                    r["sample_id"],
                    r["model"],
                    r["task"],
                    r["criterion"],
                    *(r[side] or "undecided" for side in ("before", "after")),
                    listed(r["causes"]),
                ]
                for r in found.flips
            ],
        ),
    }
    for title, (headers, rows) in tables.items():
        show_table(title, headers, rows)
    if found.flipped > len(found.flips):
        say(f"These are the first {len(found.flips)}. --json lists all.")
