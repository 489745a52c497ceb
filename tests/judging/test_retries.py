"""Retrying, pausing and giving up, with the real waits on a virtual clock."""

from collections import Counter
from itertools import pairwise

import pytest

from tests.virtual import Server, http_error, judge
from voirdire.calls.replies import Failure, Reply, Trouble


def refused():
    return Failure(Trouble.UNREACHABLE, "connection", "refused")


def times_of(server, sample):
    return [time for called, time in server.calls if called == sample]


def test_retries_back_off_with_jitter():
    server = Server(lambda sample, _: http_error(500) if sample < 2 else None)
    run = judge(server, 3)
    first, second = ([b - a for a, b in pairwise(times_of(server, n))] for n in (0, 1))
    assert run.unrated == [0, 1]
    assert len(first) == 4
    assert first[3] > 2 * first[0]
    assert first != pytest.approx(second)


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_honoured(status):
    server = Server(lambda _, time: http_error(status, retry_after=30) if time < 1 else None)
    assert not judge(server, 20).unrated
    assert not [time for _, time in server.calls if 1 < time < 30]


def test_a_wait_of_hours_stops_the_judge_at_once():
    run = judge(Server(lambda *_: http_error(429, retry_after=7200)), 1000)
    assert run.stopped == "rate_limit"
    assert run.seconds < 1
    assert "7,200 s" in run.outcomes[-1].detail


def test_a_call_that_hangs_meets_its_deadline():
    run = judge(Server(lambda sample, _: "hang" if sample == 19 else None, timeout=10), 20, retries=1)
    assert run.unrated == [19]
    assert run.outcomes[19].cause == "timeout"
    assert run.seconds < 25


@pytest.mark.parametrize("samples", [100, 5000])
@pytest.mark.parametrize(
    "fault",
    [refused, lambda: http_error(503), lambda: http_error(429), lambda: http_error(400), lambda: "hang"],
    ids=["refused", "503", "429", "400", "hang"],
)
def test_a_dead_judge_gives_up_in_about_a_minute(fault, samples):
    server = Server(lambda *_: fault(), timeout=15)
    run = judge(server, samples)
    assert run.stopped == "gave_up"
    assert len(run.unrated) == samples
    assert run.seconds < 80
    assert len(server.calls) < 60


def test_a_judge_that_only_babbles_is_given_up():
    server = Server(lambda *_: Reply("Hmm."))
    assert judge(server, 5000).stopped == "gave_up"
    assert len(server.calls) < 300


@pytest.mark.parametrize(("answered", "stopped"), [(1000, "gave_up"), (20, "gave_up"), (3, None)])
def test_a_judge_that_refuses_nearly_everything_is_given_up(answered, stopped):
    server = Server(lambda sample, _: Reply(None, "refusal") if (sample + 1) % answered else None)
    assert judge(server, 600).stopped == stopped
    assert len(server.calls) < 80 if stopped else len(server.calls) == 600


@pytest.mark.parametrize("bad", [range(30), range(500, 540), range(988, 1000), range(0, 1000, 10)], ids=str)
def test_samples_that_always_fail_do_not_stop_the_judge(bad):
    run = judge(Server(lambda sample, _: http_error(503) if sample in bad else None), 1000)
    assert run.unrated == list(bad)
    assert not run.stopped


@pytest.mark.parametrize("bad", [range(5), range(0, 1000, 100)], ids=str)
def test_samples_that_always_hang_do_not_stop_the_judge(bad):
    run = judge(Server(lambda sample, _: "hang" if sample in bad else None), 1000)
    assert run.seconds < 8 * 120  # five tries each, side by side
    assert run.unrated == list(bad)
    assert not run.stopped


@pytest.mark.parametrize("fault", [refused, lambda: http_error(503)], ids=["refused", "503"])
def test_a_server_that_comes_back_is_used_again(fault):
    server = Server(lambda _, time: fault() if 1 < time < 35 else None)
    assert not judge(server, 2000).unrated
    assert len([time for _, time in server.calls if 5 < time < 35]) < 15


@pytest.mark.parametrize("status", [429, 500])
@pytest.mark.parametrize("failures", [1, 2])
def test_a_server_that_fails_every_first_try_is_not_given_up(status, failures):
    tries = Counter()

    def fault(sample, _):
        tries[sample] += 1
        return http_error(status) if tries[sample] <= failures else None

    run = judge(Server(fault, latency=0.01), 200)
    assert not run.unrated
    assert run.seconds < 120


def test_a_quota_that_is_renewed_each_minute_is_waited_out():
    assert not judge(Server(lambda _, time: http_error(429) if 1 < time < 60 else None), 2000).unrated


def test_startup_wait_outlasts_a_cold_start():
    def cold(_, time):
        return http_error(503) if time < 200 else None

    assert judge(Server(cold), 50).stopped == "gave_up"
    assert not judge(Server(cold), 50, startup_wait=300, retries=0).unrated
    late = judge(Server(cold), 50, startup_wait=100)
    assert late.stopped == "gave_up"
    assert 100 < late.seconds < 110


def test_any_reply_ends_the_startup_wait():
    server = Server(lambda *_: Reply("Hmm."))
    assert judge(server, 2, startup_wait=600, retries=1).unrated == [0, 1]
    assert len(server.calls) == 4
