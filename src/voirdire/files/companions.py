"""The files that another tool keeps beside its answers, and that are read with them."""

import os
import re
from pathlib import Path

from voirdire.files.compressed import unpacked_name

LM_EVAL_SAMPLES = re.compile(r"samples_(?P<task>.+)_(?P<date>\d{4}-\d\d-\d\dT[\d.:-]+)\.jsonl?")


def companions(answers: Path) -> list[Path]:
    return questions_beside(answers) + lm_eval_results(answers)


def questions_beside(answers: Path) -> list[Path]:
    """MT-Bench's and Arena-Hard's questions."""
    folder = answers.parent.parent if answers.parent.name == "model_answer" else answers.parent
    return list(filter(os.path.isfile, [folder / "question.jsonl"]))


def lm_eval_results(samples: Path) -> list[Path]:
    """The summary of the same run, which names the model."""
    named = LM_EVAL_SAMPLES.fullmatch(unpacked_name(samples).name)
    return list(filter(os.path.isfile, [samples.with_name(f"results_{named['date']}.json")])) if named else []
