import csv
import random

import pytest

from benchmarks import workload
from benchmarks.simulator import truth
from tests.mock import PLAIN, rows, serving
from tests.support import cli, score, write_project
from voirdire.diagnostics.audit import audit
from voirdire.diagnostics.changes import FAULTS, Original
from voirdire.diagnostics.probe import probe
from voirdire.errors import InputError, VoirdireError
from voirdire.settings.project import load_project

ASK = [{"id": "c0", "ask": workload.ask(0)}]


@pytest.mark.parametrize("seat", [{"panel": False, "sample": 0}, {}])
def test_an_audit_lists_the_conflicts(tmp_path, sim, seat):
    judges = {"kind": sim.judge("yes"), "auditor": sim.judge("steady", **seat)}
    score(config := write_project(tmp_path, [workload.sample(n) for n in range(60)], ASK, judges=judges))
    overview, _ = audit(load_project(config), "auditor", n=60 if not seat else 25)
    with (tmp_path / "results/studies/audit-auditor.csv").open() as file:
        conflicts = list(csv.DictReader(file))
    assert conflicts and all(not truth(int(row["sample_id"][1:]), 0) for row in conflicts)
    assert {(row["panel"], row["auditor"]) for row in conflicts} == {("true", "false")}
    assert overview.rows[0][1:4] == [sim.calls("steady"), 0, len(conflicts)]
    assert sim.calls("steady") == (25 if seat else 60)
    (tmp_path / "rubric.yaml").write_text("criteria: [{id: c0, ask: Other?}]")
    with pytest.raises(InputError, match="rubric has changed"):
        audit(load_project(config))


def test_a_probe_tells_a_judge_that_reads_from_one_that_does_not(tmp_path, sim):
    facts = [
        f"The depot in {town} holds {n + 40} crates. It is open daily."
        for n, town in enumerate(["Bergen", "Turku", "Lyon", "Porto"])
    ]
    rows = [{"context": fact, "answer": fact} for fact in facts]
    config = write_project(
        tmp_path, rows, rubric="grounded", judges={"words": {"provider": "lexical"}, "kind": sim.judge("yes")}
    )
    score(config)
    faults, harmless, repeats = probe(load_project(config))
    caught = {row[0]: (row[1][:3], row[2][:3]) for row in faults.rows}
    assert all(
        caught[name] == ("4/4", "0/4")
        for name in ("changed number", "changed name", "invented sentence", "nonsense")
    )
    assert all(row[1].startswith("0/4") for row in harmless.rows)
    assert all(row[1].startswith("4/4") for row in repeats.rows)
    calls = sim.calls()
    assert (
        "easier than real ones" in cli("probe", cwd=tmp_path).stdout and sim.calls() == calls + 2 * 8
    )  # the repeats alone


def test_faults_are_planted_in_german_too():
    victim = Original({"answer": "Die Halle in Ulm ist ab 9 Uhr offen.", "task": "a"}, [], random.Random(0))
    assert FAULTS["negation"](victim) == "Die Halle in Ulm ist nicht ab 9 Uhr offen."
    assert FAULTS["changed number"](victim) == "Die Halle in Ulm ist ab 34 Uhr offen."
    assert "Ulm" not in FAULTS["changed name"](victim) and FAULTS["other question"](victim) is None


@pytest.mark.parametrize("command", [("audit", "--judge", "auditor"), ("probe", "--judge", "auditor")])
def test_a_judge_that_stops_makes_a_study_fall_short(tmp_path, command):
    with serving() as mock:
        judges = {"first": mock.judge(), "auditor": mock.judge(model="b", panel=False, sample=0)}
        score(write_project(tmp_path, rows(20), PLAIN, judges=judges))
        mock.reply = lambda call: call.verdict() if len(mock.calls) <= 27 else (402, {})
        done = cli(*command, cwd=tmp_path)
    assert done.returncode == 3 and "auditor stopped" in done.stderr and "out of credit" in done.stderr
    assert "auditor" in done.stdout


def test_an_audit_with_many_unrated_falls_short(tmp_path, sim):
    judges = {"kind": sim.judge("yes"), "auditor": sim.judge("patchy", panel=False, sample=0)}
    samples = [workload.sample(n) for n in range(20)]
    score(config := write_project(tmp_path, samples, ASK, judges=judges, retries=0))
    with pytest.raises(VoirdireError, match="rated 18 of 20 judgments, under min_coverage") as error:
        audit(load_project(config), "auditor")
    assert error.value.exit_code == 3 and "18 of 20 judgments compared" in error.value.text_tables[1].title


def test_a_study_replaces_its_own_table_and_never_the_users(tmp_path, sim):
    judges = {"kind": sim.judge("yes"), "b": sim.judge()}
    score(config := write_project(tmp_path, rows(4), ASK, judges=judges, output="."))
    (tmp_path / "studies").mkdir()
    theirs = [tmp_path / "studies" / name for name in ("audit-b.csv", "probe.csv")]
    for path in theirs:
        path.write_text("sample_id,mine\n")
    for _ in range(2):
        assert "audit-b-2.csv" in audit(load_project(config), "b")[1].title
    probe(load_project(config), 1, repeats=1)
    assert [path.read_text() for path in theirs] == ["sample_id,mine\n"] * 2
    assert len(list((tmp_path / "studies").glob("*.csv"))) == 4
    edited = tmp_path / "studies" / "audit-b-2.csv"
    edited.write_text(text := edited.read_text() + "My note\n")
    assert "audit-b-3.csv" in audit(load_project(config), "b")[1].title and edited.read_text() == text
