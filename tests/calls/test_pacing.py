"""The adaptive concurrency, against a modelled server."""

import random

import pytest

from tests.virtual import Server, http_error, judge


@pytest.mark.parametrize("refuses", [False, True], ids=["queueing", "429"])
@pytest.mark.parametrize("spread", [0, 0.6])
@pytest.mark.parametrize("latency", [0.05, 5])
def test_a_small_server_is_kept_busy(refuses, spread, latency):
    server = Server(slots=4, refuses=refuses, spread=spread, latency=latency)
    run = judge(server, 1000)
    assert not run.unrated
    assert server.worked / (4 * run.seconds) >= 0.95
    assert len(server.calls) < 1000 * 1.2


@pytest.mark.parametrize("refuses", [False, True], ids=["queueing", "429"])
def test_a_large_server_is_busy_after_a_few_rounds(refuses):
    server = Server(slots=512, refuses=refuses, spread=0.3, latency=1)
    run = judge(server, 7000)
    finished = sum(5 <= time < 13 for time in server.finished)
    assert not run.unrated
    assert finished / (8 * 512) >= 0.95


@pytest.mark.parametrize("latency", [1, 4, 20])
def test_a_server_with_one_slot_is_never_flooded_into_timeouts(latency):
    server = Server(slots=1, latency=latency)
    assert not judge(server, 300).unrated
    assert len(server.calls) == 300


def test_stray_429s_do_not_starve_a_large_server():
    dice = random.Random(1)
    server = Server(lambda *_: http_error(429, retry_after=1) if dice.random() < 0.05 else None)
    assert not judge(server, 3000).unrated
    assert server.peak > 100


def test_a_limit_that_is_lifted_is_noticed():
    def lift(_, time):
        server.slots = 4 if time < 100 else 10**6

    server = Server(lift, refuses=True)
    assert judge(server, 3000).seconds < 200


def test_concurrency_is_a_cap():
    server = Server()
    judge(server, 300, concurrency=7)
    assert server.peak == 7
