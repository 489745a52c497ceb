"""`try`: a few samples through every judge, with no Prefect and nothing published."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from voirdire.errors import InputError, listed
from voirdire.judging.engine import Request
from voirdire.judging.judgments import Cell, cells_of, questions_of
from voirdire.providers.pool import CHECK, JudgePool
from voirdire.rubric.load import load_rubric
from voirdire.samples.extract import extract
from voirdire.samples.read import SampleReader
from voirdire.samples.sources import opened
from voirdire.settings.project import Project


@dataclass
class Trial:
    cells: list[Cell]
    judgments: pl.DataFrame
    prompts: dict[tuple[str, str], dict[str, list[str]]]
    """For each sample and rule: each distinct prompt, with the judges that got it."""
    read_as: str


def at_once(project: Project, names: Iterable[str]) -> Project:
    """The project with just these judges, none of which waits for a vendor's batch."""
    judges = {name: project.judge(name).model_copy(update={"batch": False}) for name in names}
    return project.model_copy(update={"judges": judges})


def try_out(
    project: Project,
    n: int = 3,
    ids: Sequence[str] = (),
    only: Sequence[str] = (),
    criteria: Sequence[str] = (),
) -> Trial:
    rubric = load_rubric(project)
    project = at_once(project, only or project.judges)
    if rubric.opponents:
        table = extract(project, rubric)
        samples, read_as = table.some(n, ids), table.read_as
    else:
        with opened(project) as sources:
            reader = SampleReader(sources, project.columns, rubric, project.encoding)
            samples, read_as = reader.some(n, ids), reader.read_as()
    wanted = set(rubric.rules_named(criteria) or rubric.rules)
    if missing := set(ids) - {sample.sample_id for sample in samples}:
        raise InputError(f"There is no sample {listed(sorted(missing))}.")
    judged, checked = (
        [(sample, rule) for sample, rule in cells_of(samples, rubric.rules_for, checks) if rule in wanted]
        for checks in (False, True)
    )
    with JudgePool(project, rubric) as pool:
        asked = {name: pool.ask(name, checked if name == CHECK else judged) for name in pool.providers}
        frames = [future.result().with_columns(judge=pl.lit(name)) for name, future in asked.items()]
        return Trial(judged + checked, pl.concat(frames), _prompts(pool, judged), read_as)


def _prompts(pool: JudgePool, cells: list[Cell]) -> dict[tuple[str, str], dict[str, list[str]]]:
    found: dict[tuple[str, str], dict[str, list[str]]] = {}
    for cell in cells:
        prompts = found[cell[0].sample_id, cell[1].id] = {}
        for name in pool.providers:
            if (caller := pool.caller(name)) and isinstance(plan := questions_of(cell, caller, None), list):
                request = caller.engine.request(plan[0])
                if isinstance(request, Request) and (text := caller.engine.prompt(request).strip()):
                    prompts.setdefault(text, []).append(name)
    return found
