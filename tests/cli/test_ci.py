"""`run --junit` and `--summary`, and the recipes under deployments/."""

import json
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from tests.browsing import HOSTILE
from tests.panels import recorded_project
from tests.support import ROOT, program, score, write_project
from voirdire.cli import run
from voirdire.cli.main import app
from voirdire.errors import InputError
from voirdire.pipeline.ci_reports import Ending, summary_in_markdown
from voirdire.results import markdown
from voirdire.results.text_tables import TextTable

NAME = f"a|b @team #1 www.example.com :tada: [x](y) \x1b\uffff {HOSTILE}"
GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@pytest.fixture
def told(tmp_path, monkeypatch):
    """Runs the command, with the flow called directly. It gives the outcome, the tests and the summary."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(run, "run_project", lambda project, **_: score(project.path)[0])

    def command():
        done = CliRunner().invoke(app, ["run", "--junit", "ci/junit.xml", "--summary", "ci/summary.md"])
        suite = ElementTree.parse(tmp_path / "ci/junit.xml").find("testsuite")
        tests = {case.get("name"): (case[0].tag, case[0].text) for case in suite}
        kinds = [kind for kind, _ in tests.values()]
        counts = [len(kinds), kinds.count("failure"), kinds.count("error")]
        assert [int(suite.get(name)) for name in ("tests", "failures", "errors")] == counts
        return done, tests, (tmp_path / "ci/summary.md").read_text("utf-8")

    return command


def test_the_files_tell_each_way_that_a_run_ends(tmp_path, told, monkeypatch):
    rows = [{"id": f"s{n}", "model": [NAME, "good"][n % 2], "answer": f"So {n}."} for n in range(10)]
    recorded_project(tmp_path, rows, {"j": [None, True] + [False, True] * 4}, gate={"min_score": 0.5})
    done, tests, summary = told()
    shown = NAME.replace("\x1b\uffff", "\ufffd\ufffd")
    assert done.exit_code == 3 and summary.startswith("# voirdire: 1 of 2 gates failed\n")
    assert tests["run"][0] == "error" and "j rated 90%, under min_coverage" in tests["run"][1]
    assert tests[f"min_score: {shown}"][0] == "failure"
    assert tests["min_score: good"] == ("system-out", "min_score is 0.5, and good has 1.000.")
    page = GITHUB.render(summary)
    assert "<td>a|b <code>@team</code> <code>#1</code> <code>www.example.com</code> <code>:tada:" in page
    assert "Gates that passed" in page and not [tag for tag in ("<img", "<script", "<a ") if tag in page]

    recorded_project(tmp_path, rows, {"j": [None] * 10})
    done, tests, summary = told()
    assert done.exit_code == 1 and list(tests) == ["run"] and "nothing was published" in tests["run"][1]
    assert summary.startswith("# voirdire: the run failed\n") and "good" not in summary

    for name, text, cause in (("samples.jsonl", "{", "samples.jsonl"), ("voirdire.yaml", "gat: 1", "'gat'")):
        (tmp_path / name).write_text(text)
        done, tests, summary = told()
        assert isinstance(done.exception, InputError) and cause in tests["run"][1] and cause in summary

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    recorded_project(tmp_path, rows, {"j": [True] * 10})
    monkeypatch.setattr(run, "run_project", interrupt)
    assert told()[1] == {"run": ("error", "The run was stopped before its end.")}


@pytest.mark.parametrize("target", ["samples.jsonl", "voirdire.yaml", "results/journal.sqlite"])
def test_the_files_replace_no_input(tmp_path, monkeypatch, target):
    monkeypatch.chdir(tmp_path)
    write_project(tmp_path, [{"answer": "So."}], [{"id": "short", "check": "word_count", "max": 9}])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert isinstance(CliRunner().invoke(app, ["run", "--summary", target]).exception, InputError)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


PIECES = [*"\\`*_[]()<>|!#&~$@:-+=. \n1a", "@a", "#1", "www.a", "http://a", ":a:", "&amp;", "---"]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(str.strip))
def test_markdown_shows_any_text_as_it_is(text):
    assume(not re.search(r"(?<!\S)`[a-z-][^`]{2,}`", text))  # in a sentence, that is a command
    for source, times in (
        (markdown.section("T", [text]), 1),
        (markdown.table(TextTable("", "T", [text], [[text]], text)), 3),
    ):
        _, *inline = (token.children for token in GITHUB.parse(source) if token.type == "inline")
        assert {part.type for parts in inline for part in parts} <= {"text", "code_inline"}
        assert ["".join(part.content for part in parts) for parts in inline] == [
            " ".join(text.split())
        ] * times


def test_a_command_in_a_sentence_is_code():
    assert (
        markdown.paragraph("Set `columns: {task: id}`, not a`b`.")
        == r"Set `columns: {task: id}`, not a\`b\`."
    )


def test_a_summary_fits_into_a_comment():
    gates = [{"passed": False, "message": "é" * 5_000}] * 500
    summary = summary_in_markdown(Ending(3, [], gates=gates))
    assert len(summary.encode()) < 65_536 and summary.startswith("# voirdire: 500 of 500 gates failed")


def test_the_workflow_is_valid():
    done = subprocess.run(
        [program("actionlint"), ROOT / "deployments/github-actions.yml"], capture_output=True
    )
    assert (done.returncode, done.stdout) == (0, b"")


def test_in_the_pytest_example_an_unrated_judgment_is_an_error(tmp_path, mock):
    def reply(call):
        said = {"reasoning": "So.", "quote": "Please open Help", "verdict": "password" in call.text}
        return call.says("No idea." if "refund" in call.text else json.dumps(said))

    mock.reply = reply
    write_project(tmp_path, judges={"j": mock.judge()}, retries=0)
    example = shutil.copy(ROOT / "deployments/test_answers.py", tmp_path)
    pytest_ = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "--junit-xml=out.xml", example]
    done = subprocess.run(pytest_, cwd=tmp_path, capture_output=True, text=True)
    cases = list(ElementTree.parse(tmp_path / "out.xml").iter("testcase"))
    assert [[part.tag for part in case] for case in cases] == [[], ["failure"], ["error"]], done.stdout
    assert "UnratedError" in cases[2][0].get("message") and "j: false" in cases[1][0].get("message")
