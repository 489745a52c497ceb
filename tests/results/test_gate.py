import json

import numpy as np
import pytest

from tests.panels import noisy, recorded_project, world
from tests.support import cli, score
from voirdire.errors import InputError
from voirdire.releases.freeze import freeze
from voirdire.settings.project import load_project


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_passing_samples_are_written_as_they_came(tmp_path):
    rows = [
        {"id": f"s{n}", "Response": f"<think>Hm.</think>Grüße {n}", "meta": {"n": [n, 1.5]}} for n in range(4)
    ]
    score(recorded_project(tmp_path, rows, {"a": [True, False, True, None], "b": [True, False, False, True]}))
    done = cli("export", "--passing", "kept.jsonl", cwd=tmp_path)
    assert lines(tmp_path / "kept.jsonl") == rows[:1] and "is unknown" in done.stdout
    assert lines(tmp_path / "kept.rejected.jsonl") == [rows[1] | {"voirdire_reason": "ok: false"}]
    assert [row["voirdire_reason"] for row in lines(tmp_path / "kept.undecided.jsonl")] == [
        "ok: no majority",
        "ok: too few judges rated",
    ]
    assert cli("export", "--passing", "samples.jsonl", cwd=tmp_path).returncode == 2
    assert lines(tmp_path / "samples.jsonl") == rows


def test_the_faults_left_are_estimated(tmp_path):
    rows, truth, rng = world(600)
    said = noisy(truth, 0.2, rng)
    gold = {"path": "gold.csv", "sampling": "uniform"}
    score(recorded_project(tmp_path, rows, {"a": said}, {"h": truth[:200]}, gold=gold, calibrate=False))
    left = np.mean(~truth[:200][said[:200]])
    assert f"An estimated {left:.1%} " in cli("export", "--passing", "kept.csv", cwd=tmp_path).stdout


@pytest.mark.parametrize(
    ("gate", "labels", "code"),
    [
        ({"min_score": 0.5}, 0, 0),
        ({"min_score": 0.9}, 0, 3),
        ({"min_kappa": 0.5}, 200, 0),
        ({"min_kappa": 0.99}, 200, 3),
        ({"min_kappa": 0.1}, 0, 3),
        ({"min_corrected": 0.1}, 200, 3),
    ],
)
def test_floors(tmp_path, gate, labels, code):
    rows, truth, rng = world(400)
    summary, results = score(
        recorded_project(tmp_path, rows, {"a": noisy(truth, 0.05, rng)}, {"h": truth[:labels]}, gate=gate)
    )
    assert summary.exit_code == results.exit_code == code
    assert all(next(iter(gate)) in problem for problem in summary.problems)


def test_a_fall_since_a_release(tmp_path, prefect):
    rows, truth, _ = world(400)
    gate = {"max_drop": 0.05, "since": "v1"}
    with pytest.raises(InputError, match="no release 'v1'"):
        score(recorded_project(tmp_path, rows, {"a": truth}, gate=gate))
    score(config := recorded_project(tmp_path, rows, {"a": truth}))
    freeze(load_project(config), "v1")
    assert score(recorded_project(tmp_path, rows, {"a": truth}, gate=gate))[0].exit_code == 0
    recorded_project(tmp_path, rows, {"a": truth & (np.arange(400) % 8 != 2)}, gate=gate)
    done = cli("run", cwd=tmp_path)
    assert (
        done.returncode == 3 and done.stderr.count("A gate failed") == 1 and "m2 moved by -0." in done.stderr
    )
