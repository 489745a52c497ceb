"""`gold draw`, `gold export`, `gold import`, `gold keep` and `validate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from voirdire.cli.options import DEFAULT_CONFIG, Config
from voirdire.errors import InputError

if TYPE_CHECKING:
    from voirdire.pipeline.publish import Summary
    from voirdire.settings.project import Project

COUNT_LATER = (
    "A run is using the output folder, and does not know of these labels. Once it has ended, they will "
    "count from the next `voirdire validate`, run or release."
)
Rater = Annotated[str | None, typer.Option(help="The labeller's name.")]


def draw(
    config: Config = DEFAULT_CONFIG,
    n: Annotated[int, typer.Option("-n", min=1, help="How many answers to add.")] = 100,
    disputed: Annotated[
        float | None, typer.Option(min=0, max=1, help="The share on which the judges disagree.")
    ] = None,
    models: Annotated[
        list[str] | None, typer.Option(help="Only these models, in equal parts: A,B,C.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Instead of the config's.")] = None,
    queue: Annotated[
        bool, typer.Option("--queue", help="Only answers that a cascade left to humans.")
    ] = False,
    group: Annotated[str | None, typer.Option(help="Only answers with a criterion of this group.")] = None,
) -> None:
    """Draw answers to label, with known probabilities."""
    from voirdire.cli.display import say
    from voirdire.gold.draw import draw_gold
    from voirdire.settings.project import load_project
    from voirdire.stats.pooling import LEAST_TO_POOL

    drawn = draw_gold(load_project(config), n, disputed, models or (), seed, queue, group)
    say(
        f"Drew {drawn.answers:,} answers, {drawn.disputed:,} of them disputed: {drawn.labels:,} "
        "labels to give."
    )
    if drawn.models > 1 and drawn.total < LEAST_TO_POOL:
        say(
            f"A corrected score for each model needs {LEAST_TO_POOL} labelled answers in all, and better 100."
        )
    say(
        f"{drawn.total:,} are drawn in all. Next: `voirdire gold label`, or `voirdire gold export sheet.csv`."
    )


def export(file: Path, config: Config = DEFAULT_CONFIG, rater: Rater = None) -> None:
    """Write the drawn answers as a blind sheet."""
    from voirdire.cli.display import say
    from voirdire.files.write import write_table
    from voirdire.gold.sheet import blind_sheet
    from voirdire.settings.project import load_project

    if file.exists():
        raise InputError(f"{file} exists, and may hold labels. Write to another name.")
    sheet = blind_sheet(load_project(config), rater)
    write_table(sheet, file)
    say(
        f"Wrote {sheet.height:,} rows to {file}. Fill in `value`, then: voirdire gold import "
        f"{file} --rater NAME"
    )


def import_(file: Path, config: Config = DEFAULT_CONFIG, rater: Rater = None) -> None:
    """Store the labels of a filled sheet, and bring the results up to date."""
    from voirdire.cli.display import say
    from voirdire.gold.sheet import import_sheet
    from voirdire.pipeline.restate import restate_if_free
    from voirdire.settings.project import load_project

    project = load_project(config)
    say(f"Stored {import_sheet(project, file, rater):,} new labels.")
    if summary := restate_if_free(project):
        _end_with(summary, project)
    say(COUNT_LATER)


def keep(
    criteria: Annotated[list[str], typer.Argument(help="The criteria whose meaning has not changed.")],
    config: Config = DEFAULT_CONFIG,
    earlier_id: Annotated[
        str | None, typer.Option("--from", metavar="ID", help="The id that the labels were given under.")
    ] = None,
) -> None:
    """Carry labels over to a reworded rule that means the same."""
    from voirdire.cli.display import say, warn
    from voirdire.gold.keep import keep_labels
    from voirdire.pipeline.restate import restate_if_free
    from voirdire.settings.project import load_project
    from voirdire.wording import counted

    project = load_project(config)
    kept = keep_labels(project, criteria, earlier_id)
    if kept.stale:
        stale = counted(kept.stale, "label")
        warn(f"Still stale, as the answer or the levels changed: {stale}. See `voirdire gold label --stale`.")
    if not kept.carried:
        say("No label was carried over." if kept.stale or earlier_id else "No label needs carrying over.")
        return
    say(f"Carried {counted(kept.carried, 'label')} over to today's wording. The report will say so.")
    if kept.published and (summary := restate_if_free(project)):
        _end_with(summary, project)
    say("They count from the next `voirdire run`.")


def validate(config: Config = DEFAULT_CONFIG) -> None:
    """Bring validation and corrected scores up to date with the labels. No judge is called."""
    from voirdire.flows.start import validate_under_prefect
    from voirdire.pipeline.run import BaseRun
    from voirdire.settings.project import load_project

    project = load_project(config)
    with BaseRun(project, "validate") as run:
        summary = validate_under_prefect(run)
    _end_with(summary, project)


def _end_with(summary: "Summary", project: "Project") -> None:
    from voirdire.cli.run import show_summary

    show_summary(project, summary)
    raise typer.Exit(summary.exit_code)
