"""The calibrated panel on questions that no label was about.

Usage: python -m benchmarks.calibration DATA FOLDER {ragtruth_qa,memerag_de,realmistake} [SPLITS]

FOLDER keeps the judgments, so that only the first run waits for the models.
"""

import json
import sys
from collections import Counter
from importlib.resources import files
from pathlib import Path

import numpy as np
from sklearn.metrics import balanced_accuracy_score, cohen_kappa_score

from benchmarks import labels
from benchmarks.projects import ratings, score, values_of, write_config, write_gold
from voirdire.files.yaml import read_yaml
from voirdire.pipeline.restate import restate
from voirdire.settings.project import load_project
from voirdire.store.results import Results


def truth_of(data: Path) -> dict[str, bool]:
    """The humans' verdict on the criterion that is judged."""
    if data.name == "realmistake":
        return {id_: value == "yes" for id_, value in values_of(data, "expert", "error").items()}
    if data.name == "ragtruth_qa":
        return {id_: value == "no" for id_, value in values_of(data, "ragtruth", "hallucination").items()}
    votes: Counter[str] = Counter()
    for row in ratings(data):
        if row["criterion"] == "faithfulness":
            votes[row["sample_id"]] += {"Supported": 1, "Not Supported": -1}.get(row["value"], 0)
    return {id_: lead > 0 for id_, lead in votes.items() if lead}


def prepare(data: Path, folder: Path) -> tuple[Path, str, int]:
    """The config, the criterion, and how many labels it gets."""
    if data.name == "realmistake":
        return labels.project(data, folder, gold="gold.csv"), "error", 300
    template = read_yaml(Path(str(files("voirdire.config")), "templates/grounded/voirdire.yaml"))
    return write_config(folder, **template | {"samples": data / "samples.jsonl"}), "supported", 100


def measures(said: dict[str, str], truth: dict[str, bool], test: list[str]) -> tuple[float, float]:
    """On the items that got a verdict."""
    pairs = [(truth[id_], said[id_] == "true") for id_ in test if said.get(id_)]
    wanted, given = zip(*pairs, strict=True)
    return balanced_accuracy_score(wanted, given), cohen_kappa_score(wanted, given)


def main(data: Path, folder: Path, splits: int) -> None:
    config, criterion, n = prepare(data, folder)
    truth = truth_of(data)
    write_gold(folder / "gold.csv", criterion, {})
    summary = score(config)
    print(
        f"{summary.samples} answers, {summary.calls} calls, "
        f"{summary.seconds / summary.samples:.2f} s an answer"
    )
    with Results(folder / "results") as results:
        rows = results.rows(
            "SELECT judge, sample_id, value FROM judgments UNION ALL SELECT 'majority', "
            "sample_id, value FROM verdicts"
        )
    for judge in sorted({row["judge"] for row in rows}):
        said = {row["sample_id"]: row["value"] for row in rows if row["judge"] == judge}
        print(
            "{:40} balanced accuracy {:.3f}, kappa {:.3f}".format(judge, *measures(said, truth, list(truth)))
        )
    with (data / "samples.jsonl").open(encoding="utf-8") as file:
        question = {
            row["id"]: row["question"] or row["id"] for row in map(json.loads, file) if row["id"] in truth
        }
    found, methods = [], Counter[str]()
    for seed in range(splits):
        rng = np.random.default_rng(seed)
        questions = sorted(set(question.values()))
        held_out = set(rng.permutation(questions)[: len(questions) // 2])
        labelled = rng.choice([id_ for id_ in question if question[id_] not in held_out], n, replace=False)
        write_gold(folder / "gold.csv", criterion, {id_: truth[id_] for id_ in labelled})
        restate(load_project(config))
        with Results(folder / "results") as results:
            said = dict(results.sql("SELECT sample_id, value FROM verdicts").rows())
            methods[results.value("SELECT method FROM calibration WHERE chosen")] += 1
        found.append(measures(said, truth, [id_ for id_ in question if question[id_] in held_out]))
    (accuracy, kappa), (spread, _) = np.mean(found, axis=0), np.std(found, axis=0)
    print(
        f"calibrated with {n} labels, {splits} splits: balanced accuracy {accuracy:.3f} (SD "
        f"{spread:.3f}), kappa {kappa:.3f}"
    )
    print(dict(methods))


if __name__ == "__main__":
    data, folder, name, *rest = sys.argv[1:]
    main(Path(data, name).absolute(), Path(folder, name).absolute(), int(rest[0]) if rest else 50)
