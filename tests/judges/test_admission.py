"""The clerk hands out several tickets at once, within every limit."""

import asyncio

import pytest

from voirdire.judges.clerk import Clerk, Seat
from voirdire.judges.pacing import Pace
from voirdire.store.journal import Journal


@pytest.mark.parametrize(
    ("slots", "most", "budget", "granted"), [(8, 5, None, 5), (3, 5, None, 3), (8, 5, 2.5, 2)]
)
def test_tickets_stay_within_the_wish_the_slots_and_the_budget(tmp_path, slots, most, budget, granted):
    clerk = Clerk(Journal(tmp_path / "journal.sqlite"), budget)
    seat = clerk.seats["a"] = Seat("a", Pace.fixed(slots), None)
    tickets = asyncio.run(clerk.admit("a", 0, 1.0, most))
    clerk.journal.close()
    assert len(set(tickets)) == len(tickets) == granted == seat.pace.held == clerk.budget.reserved
