"""The battles that a model did not fight, since its answer failed or is missing.

They count against it as losses would, or leaving out bad answers would pay.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from voirdire.rubric.criterion import EVERYONE
from voirdire.samples.schedule import OPPONENTS
from voirdire.stats.intervals import Floats, Ints


def numbers(names: pl.Series, models: Sequence[str]) -> Ints:
    return names.cast(pl.Enum(models)).to_physical().to_numpy().astype(int)


def unfought(slots: pl.DataFrame, against: str, models: Sequence[str]) -> Floats:
    """Two matrices: the battles that the model of each row left to that of each column, and the void ones.

    A model is expected wherever a rival has an answer, but for repetitions that it has on no task: it may
    have been run less often. Under `against: all`, its battles are spread over those that it could have met.
    A battle is void where one generation failed, and the other failed too or is missing.
    """
    slots = slots.unique(["slot", "model"], keep="first", maintain_order=True)
    slot, attempt = (slots[name].rank("dense").to_numpy().astype(int) - 1 for name in ("slot", "attempt"))
    model, usable = numbers(slots["model"], models), slots["usable"].to_numpy() * 1.0

    def table(rows: Ints, values: Floats) -> sparse.csr_array:
        return sparse.csr_array((values, (rows, model)), shape=(rows.max() + 1, len(models)))

    rows, tried = table(slot, np.ones(len(slot))), table(attempt, np.ones(len(slot))) > 0

    def unmet(stakes: Floats) -> Floats:
        """The stakes of each column's model, in the slots where that of each row has no answer."""
        due = tried.T @ table(attempt, stakes)
        return np.asarray((due - table(slot, usable).T @ table(slot, stakes)).toarray())

    _, group = connected_components(rows.T @ rows, directed=False)
    stakes, failed = usable, 1 - usable
    if against == EVERYONE:
        rivals, others = np.bincount(slot, usable)[slot], np.bincount(group)[group[model]] - 1
        stakes = usable * OPPONENTS / rivals.clip(OPPONENTS)
        failed = (rivals == 0) * OPPONENTS / others.clip(OPPONENTS)
    lone, both = unmet(failed), (table(slot, 1 - usable).T @ table(slot, failed)).toarray()
    found = np.stack([unmet(stakes), lone + lone.T - both])
    plays = np.array([against in (EVERYONE, name) for name in models])
    meet = np.equal.outer(group, group) & np.logical_or.outer(plays, plays) & ~np.eye(len(models), dtype=bool)
    return np.where(meet & (found > 1e-6), found, 0)
