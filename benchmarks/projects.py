"""Building and running the projects that the benchmarks measure."""

import csv
import json
from pathlib import Path
from typing import Any

from voirdire.pipeline.publish import Summary
from voirdire.pipeline.run import Run
from voirdire.settings.project import load_project


def write_config(folder: Path, **config: Any) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    if isinstance(config["rubric"], list):
        (folder / "rubric.yaml").write_text(json.dumps({"criteria": config["rubric"]}))
        config["rubric"] = "rubric.yaml"
    (folder / "voirdire.yaml").write_text(json.dumps(config, default=str))
    return folder / "voirdire.yaml"


def run_flow(run: Run) -> Summary:
    """The `score` flow, with no server and none of Prefect's time."""
    from benchmarks.direct import score_steps  # Prefect reads its settings when it is imported

    return score_steps(run)


def score(config: Path) -> Summary:
    with Run(load_project(config)) as run:
        return run_flow(run)


def recorded(data: Path, raters: list[str]) -> dict[str, dict[str, Any]]:
    return {rater: {"provider": "recorded", "path": data / "ratings.csv", "rater": rater} for rater in raters}


def ratings(data: Path) -> list[dict[str, str]]:
    with (data / "ratings.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def values_of(data: Path, rater: str, criterion: str) -> dict[str, str]:
    return {
        r["sample_id"]: r["value"]
        for r in ratings(data)
        if (r["rater"], r["criterion"]) == (rater, criterion)
    }


def write_gold(path: Path, criterion: str, labels: dict[str, Any]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = [(sample_id, criterion, value) for sample_id, value in labels.items()]
        csv.writer(file).writerows([("sample_id", "criterion", "value"), *rows])
    return path
