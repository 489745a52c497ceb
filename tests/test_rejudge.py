"""An upgrade that changes the built-in prompts spends nothing unasked."""

import json
import subprocess
import sys

import pytest

from tests.mock import project
from tests.released import released_project
from tests.support import ROOT, cli, score
from voirdire.calls.journal import Journal
from voirdire.digest import digest
from voirdire.errors import InputError
from voirdire.flows.score import rescore
from voirdire.flows.server import prefect_api
from voirdire.judging import prompt
from voirdire.rubric.templates import Templates
from voirdire.settings.project import load_project
from voirdire.store.results import Results


def upgrade(config, monkeypatch):
    """As if the journal were of the first edition, whose instructions were other ones."""
    journal = Journal(load_project(config).out.journal)
    with journal.transaction() as db:
        db.execute("UPDATE judges SET record = json_remove(record, '$.prompts')")
    journal.close()
    render = Templates.render

    def newer(self, name, /, **values):
        return render(self, name, **values) + "!" * (values.get("one_token") is False)

    monkeypatch.setattr(Templates, "render", newer)
    monkeypatch.setattr("voirdire.pipeline.judge.code_digest", lambda: "newer")


def test_the_first_releases_project_stops_with_the_calls_and_the_cost(tmp_path, prefect):
    config = released_project(tmp_path, first_prompts=False)
    results = load_project(config).out.results
    before = results.read_bytes()
    done = cli("run", cwd=tmp_path)
    said = " ".join(done.stderr.split())
    assert done.returncode == 2 and "of steady, yes no longer fit" in said and "--rejudge" in said
    assert " calls in all, about $" in said and results.read_bytes() == before
    assert score(config, rejudge=True)[0].calls == 0  # its budget is 0
    with Results(results) as now:
        assert now.cells("SELECT count(*) > 130, count(*) FILTER (stale) FROM gold")[1] == [(True, 0)]


def test_the_manuals_way_to_keep_the_earlier_prompts_pays_nothing(tmp_path):
    config = released_project(tmp_path, first_prompts=False)
    manual = (ROOT / "docs/rubrics.md").read_text().partition("### After an upgrade")[2]
    script = manual.partition("```python\n")[2].partition("```")[0]
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    config.write_text(json.dumps(json.loads(config.read_text()) | {"prompts": "earlier-prompts"}))
    summary, _ = score(config)
    assert (summary.exit_code, summary.calls, summary.unrated) == (0, 0, 0)


def test_rejudge_pays_once_and_drops_no_judges_verdicts(tmp_path, mock, monkeypatch):
    config = project(tmp_path, mock.judge(), 3)
    judges = {"a": mock.judge(model="a"), "b": mock.judge(model="b"), "c": mock.judge(one_token=True)}
    config.write_text(json.dumps(json.loads(config.read_text()) | {"judges": judges}))
    assert score(config)[0].calls == 9
    upgrade(config, monkeypatch)
    for only in (), ["c"]:
        with pytest.raises(InputError, match=r"of a, b no longer fit\. Judging again takes 6 calls"):
            score(config, only)
    with pytest.raises(InputError, match=r"of b no longer fit\..*Leave out `only`"):
        score(config, ["a"], rejudge=True)
    assert score(config, rejudge=True)[0].calls == 6
    assert score(config)[0].calls == 0
    assert sum(call.path.endswith("completions") for call in mock.calls) == 15


def test_the_flows_stop_and_take_rejudge(tmp_path, mock, monkeypatch, prefect):
    score(config := project(tmp_path, mock.judge(), 3))
    upgrade(config, monkeypatch)
    with prefect_api():
        stopped = rescore(str(config), return_state=True)
        assert stopped.is_failed() and "of j no longer fit. Judging again takes 3 calls" in stopped.message
        assert "3 calls" in rescore(str(config), rejudge=True, return_state=True).message


def test_a_change_to_the_built_in_prompts_needs_a_new_edition():
    shipped = digest([Templates.load(language).sources for language in ("en", "de")])[:12]
    # A change that leaves every earlier prompt as it was needs only a new hash here.
    assert (prompt.EDITION, shipped) == (2, "670ddcfb956c")
