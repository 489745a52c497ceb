"""No error carries a sample's text to Prefect, from any step."""

import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

import voirdire
from tests.mock import PLAIN, serving
from tests.serving import Api, project
from tests.support import score, write_project
from voirdire.errors import InputError
from voirdire.flows import review
from voirdire.flows.score import rescore
from voirdire.flows.server import prefect_api

SECRET = "Zwetschgenernte"
ROWS = [{"id": f"s{n}", "answer": f"The {SECRET} failed in week {n}."} for n in range(2)]
ASK = [{"id": "c", "ask": "Is it good?"}]
pytestmark = pytest.mark.usefixtures("unseen")


@pytest.fixture(scope="module")
def unseen(prefect_url):
    yield
    with closing(sqlite3.connect(Path(os.environ["PREFECT_HOME"], "prefect.db"), timeout=60)) as db:
        everything = "\n".join(db.iterdump())
    assert "Encountered exception" in everything and SECRET not in everything


def failed(flow, config, **parameters):
    """The state's message, once all that the server has about the run is found clean."""
    with prefect_api():
        state = flow(str(config), **parameters, return_state=True)
    assert state.is_failed()
    api, run = Api(os.environ["PREFECT_API_URL"]), str(state.state_details.flow_run_id)
    logs = api("logs/filter", {"logs": {"flow_run_id": {"any_": [run]}}})
    assert SECRET not in str([api.state(run), api.of_run("task_runs", run), api.artifacts(run), logs])
    return state.message


def test_a_template_that_fails_on_a_sample(prefect, sim, tmp_path):
    config = write_project(tmp_path, ROWS, ASK, judges={"a": sim.judge(prompt="{{ {}[answer] }}")})
    (tmp_path / "results").mkdir()
    (tmp_path / "results/refused.txt").write_text("mine")
    message = failed(rescore, config)
    assert "does not work" in message and "refused-2.txt" in message
    assert "UndefinedError" in (tmp_path / "results/refused-2.txt").read_text()
    with pytest.raises(InputError, match="UndefinedError"):
        voirdire.run(config)
    write_project(tmp_path, criteria=[{"id": "c", "check": "word_count", "max": 9}])
    voirdire.run(config)
    assert [path.read_text() for path in tmp_path.glob("results/refused*")] == ["mine"]


def leak(*_, **__):
    try:
        int(ROWS[0]["answer"])
    except ValueError as error:
        raise ExceptionGroup("several", [error]) from error


@pytest.mark.parametrize(
    ("flow", "place", "fault"),
    [
        (rescore, "voirdire.samples.extract.extract", leak),
        (rescore, "voirdire.pipeline.judge.judge_cells", lambda *_: float(ROWS[0]["answer"])),
        (rescore, "voirdire.pipeline.draft.aggregate", lambda *_: sys.exit(ROWS[0]["answer"])),
        (rescore, "voirdire.pipeline.draft.statistics", leak),
        (rescore, "voirdire.pipeline.publish.draw_conclusions", leak),
        (rescore, "voirdire.pipeline.publish.write_report", leak),
        (review.validate, "voirdire.pipeline.draft.aggregate_published", leak),
        (review.audit, "voirdire.flows.review.auditing", leak),
        (review.probe, "voirdire.flows.review.probing", leak),
        (review.release, "voirdire.releases.freeze.freeze", leak),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unforeseen_error_in_any_step(prefect, tmp_path, monkeypatch, flow, place, fault):
    config = write_project(tmp_path, ROWS, [{"id": "c", "check": "word_count", "max": 9}])
    monkeypatch.setattr(place, fault)
    assert "refused.txt" in failed(flow, config)
    assert SECRET in (tmp_path / "results/refused.txt").read_text()


def test_a_check_that_raises_and_a_label_that_quotes(prefect, tmp_path):
    (tmp_path / "picky.py").write_text("def check(answer):\n    return int(answer) > 0\n")
    config = write_project(tmp_path, ROWS, [{"id": "c", "check": "function", "function": "picky:check"}])
    assert "under min_coverage" in failed(rescore, config)
    (tmp_path / "gold.csv").write_text(f"sample_id,criterion,rater,value\ns0,c,ann,{ROWS[0]['answer']}\n")
    assert "gold.csv" in failed(rescore, write_project(tmp_path, gold="gold.csv"))
    with pytest.raises(InputError, match=SECRET):
        voirdire.run(config)


def test_a_study_whose_judge_stops_is_a_shortfall(prefect, tmp_path):
    with serving() as mock:
        judges = {"a": mock.judge(), "b": mock.judge(model="b", panel=False, sample=0, concurrency=1)}
        score(config := write_project(tmp_path, ROWS, PLAIN, judges=judges))
        mock.reply = lambda call: call.verdict() if len(mock.calls) <= 3 else (401, {"error": call.text})
        assert "b stopped, having rated 1 of 2" in failed(review.audit, config, judge="b")
    api = Api(prefect)
    assert api.state(api.latest_run())["name"] == "Shortfall" and "audit" in api.artifacts(api.latest_run())


def test_errors_about_the_config_and_the_parameters_stay_readable(prefect, sim, tmp_path):
    score(config := project(tmp_path, {"a": sim.judge()}, 2))
    assert "no judge" in (message := failed(review.audit, config, judge="strong")) and "strong" in message
    assert "budgett" in failed(rescore, write_project(tmp_path, budgett=1))
