"""The dispatcher admits calls within every limit, and takes back those that were broken off."""

import asyncio

import pytest

from voirdire.calls.dispatcher import CallReport, Dispatcher, JudgeState
from voirdire.calls.journal import Journal
from voirdire.calls.pacing import Pace
from voirdire.calls.replies import WORKER_LOST, Failure, Reply, Trouble


@pytest.fixture
def dispatcher(tmp_path):
    dispatcher = Dispatcher(Journal(tmp_path / "journal.sqlite"), 10)
    dispatcher.states["a"] = JudgeState("a", Pace.fixed(3), None)
    yield dispatcher
    dispatcher.journal.close()


async def asking(dispatcher, owner, worst_cost, calls):
    tasks = [asyncio.create_task(dispatcher.admit("a", owner, 0, worst_cost)) for _ in range(calls)]
    await asyncio.sleep(0)
    return tasks


@pytest.mark.parametrize(("worst_cost", "granted"), [(1, 3), (4, 2)])
def test_tickets_stay_within_the_slots_and_the_budget(dispatcher, worst_cost, granted):
    async def tickets():
        return {task.result() for task in await asking(dispatcher, "me", worst_cost, 5) if task.done()}

    assert len(asyncio.run(tickets())) == granted == dispatcher.states["a"].pace.held
    assert dispatcher.budget.reserved == granted * worst_cost


def test_calls_that_were_broken_off_free_their_slots_and_count_in_full(dispatcher):
    async def work():
        await asking(dispatcher, "failed", 1, 3)
        waiting = await asking(dispatcher, "next", 1, 3)
        dispatcher.release("failed")
        return await asyncio.wait_for(asyncio.gather(*waiting), 60)

    assert len(asyncio.run(work())) == 3 == dispatcher.budget.spent == dispatcher.budget.reserved


def test_a_call_that_was_lost_with_its_worker_counts_in_full_but_not_as_a_try(dispatcher):
    async def work():
        lost = Failure(Trouble.PASSING, WORKER_LOST, "lost")
        ticket = await dispatcher.admit("a", "me", 0, 4)
        return dispatcher.settle(ticket, CallReport(b"key", lost, "1", trouble=lost.trouble))

    assert asyncio.run(work()) and dispatcher.budget.spent == 4


def test_judges_take_turns_at_a_tight_budget_and_the_stop_says_what_helps(dispatcher):
    dispatcher.states["b"] = JudgeState("b", Pace.fixed(3), None)

    async def answer(ticket):
        await asyncio.sleep(0)
        dispatcher.settle(ticket, CallReport(b"key", Reply("yes"), "1", cost=0.5))

    async def work(judge):
        calls = []
        with pytest.raises(Failure, match=r"up to \$6.0000, and \$5.5000 is left.*Run again"):
            while True:
                calls.append(asyncio.create_task(answer(await dispatcher.admit(judge, "me", 0, 6))))
        return len(calls)

    async def both():
        return await asyncio.wait_for(asyncio.gather(work("a"), work("b")), 10)

    assert sorted(asyncio.run(both())) == [4, 5]


def test_a_budget_too_small_for_one_call_does_not_say_run_again(dispatcher):
    with pytest.raises(Failure, match=r"up to \$11.0000.*whole budget of \$10.*max_tokens") as stop:
        asyncio.run(dispatcher.admit("a", "me", 0, 11))
    assert "again" not in stop.value.detail
