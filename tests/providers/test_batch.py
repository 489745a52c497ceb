import sqlite3
from contextlib import closing

import pytest

from benchmarks.simulator import evidence
from tests.batch_vendor import KEY, batch_vendor
from tests.engine_support import doomed_run, project, truths, verdicts
from tests.support import score, under_way, wait_until, write_project
from voirdire.judging import caller
from voirdire.judging.judgments import cells_of
from voirdire.pipeline.inputs import read_inputs
from voirdire.pipeline.run import Run
from voirdire.providers.batch import engine, sender
from voirdire.providers.builtin.anthropic.batches import AnthropicBatches
from voirdire.providers.builtin.openai.batches import OpenAIBatches
from voirdire.settings.project import load_project

CALL_COST = (100 * 2 + 40 * 10) / 1e6


@pytest.fixture(params=["openai", "anthropic"])
def vendor(request, monkeypatch):
    monkeypatch.setenv(f"{request.param.upper()}_API_KEY", KEY)
    monkeypatch.setattr(engine, "QUIET_SECONDS", 0.05)
    monkeypatch.setattr(caller, "_FIRST_BACKOFF", 0)
    for name in ("FIRST_PAUSE", "LONGEST_PAUSE", "LISTING_LAG"):
        monkeypatch.setattr(sender, name, 0.01)
    with batch_vendor(request.param) as running:
        yield running


def limit(monkeypatch, name, value):
    for api in (OpenAIBatches, AnthropicBatches):
        monkeypatch.setattr(api, name, value)


def pending(config):
    with closing(sqlite3.connect(load_project(config).out.journal)) as db:
        return [db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in ("batches", "batched")]


def test_one_batch_at_half_the_price_shares_its_cache_with_ordinary_calls(tmp_path, vendor):
    config = project(tmp_path, vendor.judge(concurrency=2), 12)
    summary, results = score(config)
    assert verdicts(results) == truths(12)
    assert vendor.submitted() == [list(range(12))]
    assert summary.cost == pytest.approx(12 * CALL_COST / 2)
    assert pending(config) == [0, 0]

    summary, results = score(project(tmp_path, vendor.judge(batch=False), 13))
    assert verdicts(results) == truths(13)
    assert vendor.seen["ordinary"] == 1
    assert summary.cost == pytest.approx(CALL_COST)

    before = vendor.seen.copy()
    assert score(project(tmp_path, vendor.judge(), 11))[0].rated == 11
    assert vendor.seen == before


def test_an_own_prompt_takes_one_line_for_all_criteria(tmp_path, vendor):
    places = {"a": "verdict", "b": {"field": "verdict", "values": {"yes": "no", "no": "yes"}}}
    judges = vendor.judge(prompt="Rate {{ answer }}", verdicts=places)
    rows = [{"id": f"s{n}", "answer": evidence(n)} for n in range(3)]
    vendor.fates = {1: ["garbled"]}
    _, results = score(
        write_project(tmp_path, rows, [{"id": x, "ask": f"{x}?"} for x in "ab"], judges=judges)
    )
    assert vendor.submitted() == [[0, 1, 2], [1]]
    passed = "SELECT list(score = 1 ORDER BY criterion, sample_id) FROM judgments"
    assert results.value(passed) == [*truths(3).values(), *(not truth for truth in truths(3).values())]


def test_a_killed_run_takes_up_its_batch_and_resends_only_the_expired_request(tmp_path, vendor):
    config = project(tmp_path, vendor.judge())
    vendor.holding, vendor.fates = True, {1: ["expired"]}
    with doomed_run(config):
        wait_until(lambda: vendor.seen["poll"])
    vendor.holding = False
    assert verdicts(score(config)[1]) == truths(3)
    assert vendor.submitted() == [[0, 1, 2], [1]]
    assert pending(config) == [0, 0]


def test_a_kill_before_the_id_arrives_finds_the_batch_among_those_of_others(tmp_path, vendor):
    config = project(tmp_path, vendor.judge())
    vendor.faults = {"create": ["hang"]}
    with doomed_run(config):
        wait_until(lambda: vendor.batches)
    bodies = list(vendor.batches[0].requests.values())
    for size in (3, 2, 3):
        vendor.add({f"theirs-{n}": bodies[0] for n in range(size)})
    assert verdicts(score(config)[1]) == truths(3)
    assert vendor.seen["create"] == 1


def test_an_intent_that_never_reached_the_vendor_is_submitted_without_costing_a_try(tmp_path, vendor):
    config = project(tmp_path, vendor.judge(), retries=0)
    vendor.faults = {"create": ["ignore"]}
    with under_way(config):
        wait_until(lambda: vendor.seen["create"])
    assert pending(config) == [1, 3]
    assert verdicts(score(config)[1]) == truths(3)
    assert vendor.submitted() == [[0, 1, 2]]


@pytest.mark.parametrize("fault", ["drop", 500])
def test_a_failed_submission_ends_in_exactly_one_batch(tmp_path, vendor, fault):
    vendor.faults = {"create": [fault], "upload": [503]}
    assert verdicts(score(project(tmp_path, vendor.judge()))[1]) == truths(3)
    assert vendor.submitted() == [[0, 1, 2]]


def test_faults_while_polling_lose_nothing(tmp_path, vendor):
    faults = [500, "drop", 429, "html", 404, 529, 400, 503]
    vendor.faults = {"poll": faults.copy(), "results": faults.copy()}
    assert verdicts(score(project(tmp_path, vendor.judge(), retries=0))[1]) == truths(3)
    assert vendor.submitted() == [[0, 1, 2]]
    assert vendor.faults == {"poll": [], "results": []}


@pytest.mark.parametrize("status", [401, 503])
def test_a_revoked_key_or_a_long_outage_stops_the_judge_and_keeps_the_batch(
    tmp_path, vendor, monkeypatch, status
):
    monkeypatch.setattr(sender, "OUTAGE_SECONDS", -1)
    config = project(tmp_path, vendor.judge())
    vendor.faults = {"poll": [status]}
    assert "Its batch is kept" in " ".join(score(config)[0].problems)
    assert verdicts(score(config)[1]) == truths(3)
    assert vendor.submitted() == [[0, 1, 2]]


def test_a_batch_that_the_vendor_has_forgotten_is_sent_again(tmp_path, vendor):
    vendor.faults = {"poll": [404] * 4}
    assert verdicts(score(project(tmp_path, vendor.judge()))[1]) == truths(3)
    assert vendor.submitted() == [[0, 1, 2]] * 2


def test_only_what_can_do_better_is_resent(tmp_path, vendor):
    vendor.fates = {0: ["failed"], 1: ["garbled"], 2: ["too_long"], 3: ["expired"] * 9}
    _, results = score(project(tmp_path, vendor.judge(), 12, retries=2))
    resent = sorted(n for samples in vendor.submitted()[1:] for n in samples)
    assert resent == [0, 1, 3, 3]
    unrated = results.rows("SELECT sample_id, cause FROM judgments WHERE status = 'unrated'")
    assert {row["sample_id"]: row["cause"] for row in unrated} == {"s2": "too_long", "s3": "expired"}


@pytest.mark.parametrize(
    ("fate", "hit", "cure"), [("bad_parameter", [0, 1, 2], "temperature"), ("cancelled", [1], "cancelled")]
)
def test_a_fatal_result_stops_the_judge_and_is_not_read_again(tmp_path, vendor, fate, hit, cure):
    vendor.fates = {sample: [fate] for sample in hit}
    config = project(tmp_path, vendor.judge())
    assert cure in " ".join(score(config)[0].problems)
    assert vendor.submitted() == [[0, 1, 2]]
    assert verdicts(score(config)[1]) == truths(3)
    assert vendor.submitted() == [[0, 1, 2], hit]


def test_batches_are_split_by_count_and_by_size(tmp_path, vendor, monkeypatch):
    limit(monkeypatch, "most_requests", 4)
    assert verdicts(score(project(tmp_path / "count", vendor.judge(), 10))[1]) == truths(10)
    assert sorted(vendor.submitted()) == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9]]

    name, body = next(iter(vendor.batches[0].requests.items()))
    api = OpenAIBatches if vendor.provider == "openai" else AnthropicBatches
    limit(monkeypatch, "most_bytes", 2.5 * len(api(None).line(name, body)))
    assert verdicts(score(project(tmp_path / "size", vendor.judge(), 5))[1]) == truths(5)
    assert sorted(vendor.submitted()[3:]) == [[0, 1], [2, 3], [4]]


def test_a_small_queue_at_the_vendor_is_filled_in_turns(tmp_path, vendor):
    vendor.queue_limit = 4
    assert verdicts(score(project(tmp_path, vendor.judge(), 12, retries=0))[1]) == truths(12)
    assert sorted(n for samples in vendor.submitted() for n in samples) == list(range(12))


def test_a_queue_without_any_room_stops_the_judge(tmp_path, vendor):
    vendor.queue_limit = 0
    config = project(tmp_path, vendor.judge())
    assert "no room" in " ".join(score(config)[0].problems)
    assert pending(config) == [0, 0]


def test_the_budget_holds(tmp_path, vendor):
    summary, _ = score(project(tmp_path, vendor.judge(), 100, budget=0.02))
    assert 0 < summary.cost <= 0.02
    assert summary.calls == sum(map(len, vendor.submitted())) < 100


def test_a_wrong_key_submits_nothing(tmp_path, vendor, monkeypatch):
    monkeypatch.setenv(f"{vendor.provider.upper()}_API_KEY", "sk-another-key")
    config = project(tmp_path, vendor.judge())
    assert "Check the API key" in " ".join(score(config)[0].problems)
    assert pending(config) == [0, 0]


def test_a_small_job_beside_the_run_does_not_wait_for_a_batch(tmp_path, vendor):
    config = project(tmp_path, vendor.judge())
    with Run(load_project(config)) as run:
        cells = cells_of(read_inputs(run).samples.rows(0, 2), run.rubric.rules_for, checks=False)
        assert run.pool.ask("j", cells).result()["status"].to_list() == ["rated"] * 2
        assert run.pool.dispatcher.states["j"].spent.cost == pytest.approx(2 * CALL_COST)
    score(config)
    assert vendor.submitted() == [[2]]
