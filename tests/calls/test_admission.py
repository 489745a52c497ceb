"""The dispatcher hands out several tickets at once, within every limit."""

import asyncio

import pytest

from voirdire.calls.dispatcher import Dispatcher, JudgeState
from voirdire.calls.journal import Journal
from voirdire.calls.pacing import Pace


@pytest.mark.parametrize(
    ("slots", "most", "budget", "granted"), [(8, 5, None, 5), (3, 5, None, 3), (8, 5, 2.5, 2)]
)
def test_tickets_stay_within_the_wish_the_slots_and_the_budget(tmp_path, slots, most, budget, granted):
    dispatcher = Dispatcher(Journal(tmp_path / "journal.sqlite"), budget)
    state = dispatcher.states["a"] = JudgeState("a", Pace.fixed(slots), None)
    tickets = asyncio.run(dispatcher.admit("a", 0, 1.0, most))
    dispatcher.journal.close()
    assert len(set(tickets)) == len(tickets) == granted == state.pace.held == dispatcher.budget.reserved
