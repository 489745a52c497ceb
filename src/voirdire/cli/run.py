"""`run`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from voirdire.cli.options import DEFAULT_CONFIG, Config, DryRun, Encoding, Only
from voirdire.errors import InputError

if TYPE_CHECKING:
    from voirdire.pipeline.estimate import CostEstimate
    from voirdire.pipeline.publish import Summary
    from voirdire.settings.project import Project


def run(
    files: Annotated[list[Path] | None, typer.Argument(help="Samples, to run without a config.")] = None,
    config: Config = DEFAULT_CONFIG,
    rubric: Annotated[str | None, typer.Option(help="With FILES: a rubric's file or built-in name.")] = None,
    judge: Annotated[
        list[str] | None, typer.Option(help="With FILES: NAME=PROVIDER:MODEL@URL. Name and URL are optional.")
    ] = None,
    gold: Annotated[Path | None, typer.Option(help="With FILES: a ratings file of human labels.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="With FILES: the output folder.")
    ] = None,
    encoding: Encoding = None,
    only: Only = None,
    dry_run: DryRun = False,
    rejudge: Annotated[
        bool, typer.Option("--rejudge", help="Pay again for what an upgrade's new prompts have outdated.")
    ] = False,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the gates as JUnit XML.")] = None,
    summary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the gates and conclusions as Markdown.")
    ] = None,
) -> None:
    """Judge the samples, and publish the results."""
    flags = {"samples": files, "rubric": rubric, "gold": gold, "output": output, "encoding": encoding}
    load = partial(_project, config, flags, judge or [])
    score = partial(run_project, only=only or [], rejudge=rejudge)
    if dry_run:
        if junit or summary:
            raise InputError("--junit and --summary tell how a run went, so they do not go with --dry-run.")
        _estimate(load(), only or [])
    elif junit or summary:
        from voirdire.cli.ci_files import CiFiles

        given = [config, *(files or ()), *filter(None, [gold])]
        raise typer.Exit(CiFiles(junit, summary, given).tell(load, score).exit_code)
    else:
        raise typer.Exit(score(load()).exit_code)


def _project(config: Path, flags: dict[str, Any], judges: list[str]) -> "Project":
    from voirdire.settings.project import load_project

    if flags["samples"]:
        if config != DEFAULT_CONFIG:
            raise InputError("Give either sample files or a config, not both.")
        return _project_from_flags(flags, judges)
    if judges or any(flags.values()):
        raise InputError(
            "--rubric, --judge, --gold, --output and --encoding go with sample files. "
            "To pick a judge, use --only."
        )
    return load_project(config)


def _project_from_flags(flags: dict[str, Any], judges: list[str]) -> "Project":
    from voirdire.settings.project import project_from
    from voirdire.settings.providers import judge_from_flag

    entries = dict(map(judge_from_flag, judges))
    if len(entries) < len(judges):
        raise InputError("Two judges have the same name. Name them: --judge NAME=PROVIDER:MODEL.")
    return project_from(flags | {"judges": entries}, None)


def run_project(project: "Project", only: list[str], rejudge: bool = False) -> "Summary":
    from voirdire.cli.display import say
    from voirdire.cli.progress import showing_progress
    from voirdire.flows.start import score_under_prefect
    from voirdire.pipeline.run import Run

    with Run(project, only, rejudge=rejudge) as opened, showing_progress(opened):
        summary = score_under_prefect(opened, say)
    show_summary(project, summary)
    return summary


def show_summary(project: "Project", summary: "Summary") -> None:
    from voirdire.cli.display import complain, say, show_conclusions, show_tables
    from voirdire.results.conclusions import conclusions_of
    from voirdire.results.text_tables import text_tables
    from voirdire.store.results import Results

    if summary.published:
        with Results(project.out.results) as results:
            show_tables(text_tables(results))
            show_conclusions(conclusions_of(results))
        counts = (
            f"{summary.samples:,} samples, {summary.rated:,} judgments rated, {summary.unrated:,} unrated"
        )
        say(f"\n{counts}; {summary.calls:,} calls in {summary.seconds:,.1f} s.")
        say(f"Results: {project.out.results}\nReport:  {project.out.report}")
    for problem in summary.problems:
        complain(problem)


def _estimate(project: "Project", only: list[str]) -> None:
    from voirdire.cli.display import say
    from voirdire.pipeline.estimate import estimate
    from voirdire.pipeline.run import Run

    with Run(project, only) as opened:
        say(opened.samples.read_as)
        show_estimate(project, estimate(opened))


def show_estimate(project: "Project", found: list["CostEstimate"]) -> None:
    from voirdire.cli.display import say, show_table, warn
    from voirdire.pipeline.estimate import price_of
    from voirdire.wording import counted, dollars

    rows = [[e.judge, e.judgments, e.calls, e.input_tokens, e.output_tokens, dollars(e.cost)] for e in found]
    show_table("", ["judge", "judgments", "calls", "input tokens", "output tokens", "cost"], rows)
    calls = counted(sum(e.calls for e in found), "call")
    say(f"\n{calls}{price_of(found)}. Tokens are estimated, and retries not counted. Nobody was asked.")
    if project.budget is not None and sum(e.cost or 0 for e in found) > project.budget:
        warn(f"The budget of {dollars(project.budget)} would stop this run early.")
