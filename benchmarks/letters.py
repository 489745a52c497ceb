"""Short German and English letters whose right verdicts are known by construction.

Each letter states, misstates or omits two facts, and may break one prohibition.
"""

import random
from pathlib import Path
from typing import Any

import yaml

Truth = dict[tuple[str, str], str]
"""The right verdict for each sample id and criterion."""


def letters(part: str, count: int, seed: int = 0) -> tuple[list[dict[str, Any]], dict[str, Any], Truth]:
    """The samples, their rubric and the truth. `part` is `tune` or `report`."""
    tasks = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text("utf-8"))[part]
    draw, samples, truth = random.Random(seed), [], {}
    while len(samples) < count:
        name, task = list(tasks.items())[len(samples) % len(tasks)]
        choices = [
            (f"facts.{n}", fact["right"], [*fact["wrong"], ""]) for n, fact in enumerate(task["facts"], 1)
        ]
        body, verdicts = [task["opening"]], {}
        for criterion, good, bad in [*choices, ("restraint", [""], task["breaches"])]:
            holds = draw.random() < 0.5
            body.append(draw.choice(good if holds else bad))
            verdicts[f"l{len(samples)}", criterion] = str(holds).lower()
        answer = f"{' '.join(filter(None, body))}\n\n{task['closing']}"
        if all(answer != sample["answer"] for sample in samples):  # a repeat would cost no call
            samples.append({"id": f"l{len(samples)}", "task": name, "answer": answer})
            truth |= verdicts
    return samples, {"tasks": {name: _rubric(task) for name, task in tasks.items()}}, truth


def _rubric(task: dict[str, Any]) -> dict[str, Any]:
    facts = {"id": "facts", "facts": [fact["fact"] for fact in task["facts"]]}
    restraint = {"id": "restraint", "ask": task["ask"], "evidence": "when_false"}
    return {"question": task["question"], "criteria": [facts, restraint]}
