"""Lists, dicts and sets that both sides hold a copy of. A change to one is made to the other."""

import operator
import sys
from collections.abc import Iterator
from itertools import count
from typing import Any

from .plain import items_of


class Containers:
    def __init__(self, numbers: "count[int]") -> None:
        self._next = numbers
        self._numbers: dict[int, int] = {}
        self.held: dict[int, Any] = {}
        self._agreed: dict[int, list[Any]] = {}
        """The items that the other side knows of."""

    def number_of(self, container: Any) -> int:
        if id(container) not in self._numbers:
            self.add(next(self._next), container)
        return self._numbers[id(container)]

    def add(self, number: int, container: Any) -> None:
        self._numbers[id(container)], self.held[number], self._agreed[number] = number, container, []

    def agree(self, number: int, container: Any) -> list[Any]:
        items = items_of(container)
        if number in self.held:
            self._agreed[number] = items
        return items

    def changed(self) -> Iterator[int]:
        for number, container in self.held.items():
            now, before = items_of(container), self._agreed[number]
            if len(now) != len(before) or not all(map(operator.is_, now, before)):
                yield number

    def forget(self, number: int) -> None:
        if number in self.held:
            del self._agreed[number], self._numbers[id(self.held.pop(number))]

    def forget_unused(self) -> Iterator[int]:
        """Those that nothing else refers to, or each message would take longer than the last."""
        for number in list(self.held):
            if sys.getrefcount(self.held[number]) <= 2:
                self.forget(number)
                yield number
