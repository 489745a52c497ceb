import json
import subprocess
import sys
import zipfile

import pytest

from benchmarks import workload
from benchmarks.simulator import truth
from tests.support import ROOT, cli
from voirdire.rubric.load import load_rubric
from voirdire.samples.extract import extract
from voirdire.settings.project import load_project

MAPPED = {"src/voirdire": "voirdire"} | {
    name: f"voirdire/{name}" for name in ("flows", "tasks", "prompts", "config", "data")
}


def test_a_run_with_no_config_and_no_prefect_server(tmp_path, sim):
    workload.write(tmp_path, 12, 1, sim.port, [])
    (tmp_path / "voirdire.yaml").unlink()
    done = cli(
        "run",
        "samples.jsonl",
        "--rubric",
        "rubric.yaml",
        "--judge",
        f"one=vllm:steady@{sim.url}",
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stderr
    assert "one: 12/12" in done.stderr and "Leaderboard" in done.stdout
    assert done.stdout.startswith("Read samples.jsonl as a table") and done.stdout.count("Read samples") == 1
    found = json.loads(cli("sql", "SELECT sample_id, score FROM judgments", "--json", cwd=tmp_path).stdout)
    assert {row["sample_id"]: row["score"] for row in found} == {f"s{n}": truth(n, 0) for n in range(12)}
    for query in ("DELETE FROM judgments", "SELECT nonsense"):
        refused = cli("sql", query, cwd=tmp_path)
        assert refused.returncode == 2 and "Traceback" not in refused.stderr


@pytest.mark.parametrize("template", ["qa-abc", "benchmark", "grounded"])
def test_init_writes_a_valid_project_once(tmp_path, template):
    assert cli("init", tmp_path, "--template", template).returncode == 0
    project = load_project(tmp_path)
    assert extract(project, load_rubric(project)).index.height > 1
    assert cli("init", tmp_path).returncode == 2


def test_init_keeps_the_users_files(tmp_path):
    (tmp_path / "samples.jsonl").write_text("mine")
    assert cli("init", tmp_path, "--template", "grounded").returncode == 0
    assert (tmp_path / "samples.jsonl").read_text() == "mine"


def test_help_imports_nothing_heavy():
    program = "import sys, voirdire.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"prefect", "polars", "duckdb", "numpy", "pydantic", "sklearn"} & set(loaded)


def test_the_wheel_holds_every_module_and_template(tmp_path):
    source, wanted = tmp_path / "source", set()
    source.mkdir()
    for folder, package in MAPPED.items():
        for file in (ROOT / folder).rglob("*"):
            if file.is_file() and "__pycache__" not in file.parts:
                wanted.add(f"{package}/{file.relative_to(ROOT / folder)}")
                (source / file.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
                (source / file.relative_to(ROOT)).write_bytes(file.read_bytes())
    for name in ("pyproject.toml", "README.md"):
        (source / name).write_bytes((ROOT / name).read_bytes())
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "-o", tmp_path, source], check=True, capture_output=True
    )
    (wheel,) = tmp_path.glob("*.whl")
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == wanted
