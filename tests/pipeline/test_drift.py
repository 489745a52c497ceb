import json
import random

import pytest

import voirdire
from benchmarks.simulator import truth
from tests.mock import Call, serving, wrong_judgments
from tests.mock import project as mock_project
from tests.serving import Api, append, project
from tests.support import score, simulator
from voirdire.diagnostics.doctor import examine
from voirdire.errors import InputError
from voirdire.flows.score import rescore
from voirdire.flows.server import prefect_api
from voirdire.pipeline.drift import ASKED_AGAIN, check_drift, has_drifted
from voirdire.pipeline.inputs import read_inputs
from voirdire.pipeline.run import Run
from voirdire.settings.project import load_project


def alerts_of(config):
    with Run(load_project(config)) as run:
        return check_drift(run, read_inputs(run).samples)


def test_a_judge_that_changed_behind_its_name_is_reported_and_its_verdicts_stay(prefect, tmp_path):
    with simulator(tmp_path) as sim:
        config = project(tmp_path, {"same": sim.judge(), "changed": sim.judge("scripted")}, 50)
        assert alerts_of(config) == [] and sim.calls() == 0
        before = score(config)[1].sql("FROM judgments ORDER BY ALL")
        assert alerts_of(config) == [] and sim.calls() == 200 + 2 * ASKED_AGAIN
    approval = {"content": json.dumps({"reasoning": "Fine.", "quote": "QUOTE", "verdict": True})}
    (tmp_path / "script.json").write_text(json.dumps(dict.fromkeys(range(50), approval)))
    with simulator(tmp_path, "--script", tmp_path / "script.json", port=sim.port) as sim:
        with prefect_api():
            assert rescore(str(config), return_state=True).is_completed()
        results, api = voirdire.load(config), Api(prefect)
        assert results.rows("SELECT judge FROM alerts WHERE kind = 'drift'") == [{"judge": "changed"}]
        assert "changed has drifted" in api.artifacts(api.latest_run())["alerts"]
        assert (sim.calls("steady"), sim.calls("scripted")) == (ASKED_AGAIN, 2 * ASKED_AGAIN)
        assert results.sql("FROM judgments ORDER BY ALL").equals(before)


def test_a_drifted_judge_adds_no_verdict_until_it_is_back_or_accepted(tmp_path):
    def drift_to(reply):
        mock.reply = reply
        return [alert.kind for alert in alerts_of(config)]

    def contrary(call):
        return call.verdict(not truth(call.sample, 0))

    with serving() as mock:
        score(config := mock_project(tmp_path, mock.judge(), 20))
        assert drift_to(contrary) == ["drift"]
        summary, _ = score(mock_project(tmp_path, mock.judge(), 25))
        assert (summary.exit_code, summary.rated, summary.calls) == (3, 20, 0)
        assert drift_to(Call.verdict) == [] and score(config)[0].rated == 25
        assert drift_to(contrary) == ["drift"]
        list(examine(load_project(config), ["j"]))
        summary, results = score(config)
        assert (summary.exit_code, len(wrong_judgments(results))) == (0, 25)


def test_the_set_is_fixed_and_holds_nothing_that_was_never_judged(sim, tmp_path):
    config = project(tmp_path, {"a": sim.judge()}, 10)
    score(config)
    append(config, range(10, 30))
    alerts_of(config)
    assert (sim.calls(), sim.stats()["steady"]["repeats"]) == (40, 20)


@pytest.mark.parametrize(
    ("noise", "shift", "least", "most"),
    [(0.05, 0, 0, 4), (0.3, 0, 0, 4), (0.5, 0, 0, 4), (0, 0.25, 980, 1000), (0.05, 0.4, 950, 1000)],
)
def test_noise_is_not_drift_but_a_change_is(noise, shift, least, most):
    dice = random.Random(0)

    def verdicts(leanings):
        return [str(leaning != (dice.random() < noise)) for leaning in leanings]

    def alarm():
        after = [dice.random() < shift for _ in range(ASKED_AGAIN)]
        return has_drifted(verdicts([False] * ASKED_AGAIN), verdicts(after), verdicts(after))

    assert least <= sum(alarm() for _ in range(1000)) <= most


def test_a_failed_call_is_no_change():
    assert not has_drifted(["yes"] * 60, [None] * 60, [None] * 60)


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ({"schedule": "daily"}, "five cron fields"),
        ({"schedule": "61 * * * *"}, "bad minute"),
        ({"schedule": "0 0 31 2 *"}, "bad day-of-month"),
        ({"schedule": {"cron": "0 3 * * *", "timezone": "Berlin"}}, "no time zone"),
        ({"runner": {"dask": "localhost"}}, "scheduler's address"),
        ({"runner": {"dask": "ws://localhost:8786"}}, "scheduler's address"),
    ],
)
def test_bad_service_settings_are_named(tmp_path, setting, complaint):
    with pytest.raises(InputError, match=complaint):
        load_project(project(tmp_path, {}, **setting))
