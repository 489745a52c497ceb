"""Which beginnings of a batch's inputs are worth computing once for several of them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile


@dataclass
class Branch:
    start: list[int]
    """The tokens that all below it begin with."""
    places: list[int] = field(default_factory=list)
    """The inputs that go on from here by themselves. Each has a token left."""
    branches: list["Branch"] = field(default_factory=list)


def prefix_tree(ids: Sequence[list[int]], worth: float) -> Branch:
    """A branch costs a pass through the model, so it must save `worth` tokens."""
    root = Branch([])
    unplaced = [(root, list(range(len(ids))), 0)] if ids else []
    while unplaced:
        branch, group, common = unplaced.pop()
        columns = zip(*(ids[n][common:-1] for n in group), strict=False)
        common += sum(1 for _ in takewhile(lambda column: len(set(column)) == 1, columns))
        if (len(group) - 1) * (common - len(branch.start)) >= worth:
            branch.branches.append(branch := Branch(ids[group[0]][:common]))
        by_next: defaultdict[int, list[int]] = defaultdict(list)
        for n in group:
            (by_next[ids[n][common]] if common < len(ids[n]) - 1 else branch.places).append(n)
        unplaced += [(branch, alike, common) for alike in by_next.values()]
    return root
