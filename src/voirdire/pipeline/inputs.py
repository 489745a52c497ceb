"""The first step: reading and checking all input."""

import logging
from pathlib import Path

import orjson

from voirdire.digest import digest
from voirdire.errors import listed
from voirdire.files.atomic import write_text
from voirdire.files.write import writing_to
from voirdire.gold.catalog import catalog_in
from voirdire.gold.collect import Gold, collect_gold
from voirdire.gold.labels import Label
from voirdire.pipeline.run import Run
from voirdire.pipeline.shards import Shard, plan_shards
from voirdire.results.gates import check_gate
from voirdire.samples.criteria import announce
from voirdire.samples.extract import SampleTable
from voirdire.wording import counted

log = logging.getLogger(__name__)


class Inputs:
    """The files of a run's samples and labels, and the shards that the samples fall into.

    It is no dataclass, since Prefect would walk all shards for each task that takes it.
    """

    def __init__(self, samples: SampleTable, labels: Path, shards: list[Shard]) -> None:
        self.samples, self.labels, self.shards = samples, labels, shards

    def gold(self) -> Gold:
        stored = orjson.loads(self.labels.read_bytes())
        return Gold(**stored | {"labels": [Label(**label) for label in stored["labels"]]})


def read_inputs(run: Run) -> Inputs:
    """Whatever is wrong with the input shows here, before any call."""
    project, rubric = run.project, run.rubric
    samples = run.samples
    check_gate(project, samples.models)
    announce(project, rubric)
    tasks = set(samples.index["task"].unique())
    if unused := [task for task in rubric.tasks if task not in tasks]:
        log.warning(f"No sample belongs to these tasks of the rubric: {listed(unused)}.")
    if "task" not in project.columns and (split := samples.split_questions()):
        problem = f"The models got different contexts for {counted(split, 'question')}, so those are"
        problem += " different tasks, and the models are not compared on them"
        cure = "To go by the question, name its column twice: `columns: {task: question, question: question}`"
        log.warning(f"{problem}. {cure}.")
    gold = orjson.dumps(collect_gold(project, catalog_in(samples, rubric.rules))).decode()
    run.pool.check_criteria()  # building the pool checks each judge's own entry
    if not (labels := project.out.work / f"labels-{digest(gold)}.json").exists():
        with writing_to(labels):
            write_text(labels, gold)
    return Inputs(samples, labels, plan_shards(samples.index, rubric))
