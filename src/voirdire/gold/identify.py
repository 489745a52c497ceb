"""Finding the sample that a row of labels is about, where it has no sample id."""

from collections import defaultdict
from functools import cached_property

from voirdire.digest import digest
from voirdire.errors import listed
from voirdire.files.columns import ANSWERS, field_name
from voirdire.files.rows import cell_name
from voirdire.gold.catalog import Catalog
from voirdire.ratings.label_studio import TASK_NUMBER
from voirdire.row import Row

_FIELDS = ("task", "model", "repetition", "question", *ANSWERS)
_Marks = dict[str, str]
"""A hash for each field that a sample has."""


def _mark(cell: object) -> str:
    return digest(" ".join(cell_name(cell).split()))[:16]


class Finder:
    """Goes by the answer's text in any column, or else by the task. Other fields must not disagree."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    @cached_property
    def _index(self) -> dict[tuple[str, str], dict[str, _Marks]]:
        index: dict[tuple[str, str], dict[str, _Marks]] = defaultdict(dict)
        for sample in self._catalog.read(self._catalog.samples["sample_id"].to_list()):
            marks = {name: _mark(sample[name]) for name in _FIELDS if sample.get(name)}
            keys = [("task", marks["task"]), ("id", _mark(sample.sample_id))]
            for key in keys + [("answer", marks[name]) for name in ANSWERS if name in marks]:
                index[key][sample.sample_id] = marks
        return dict(index)

    def sample_id(self, row: Row) -> str:
        """Raises ValueError unless just one sample fits."""
        cells = {header: _mark(cell) for header, cell in row.items() if cell_name(cell)}
        named = {field_name(header): mark for header, mark in cells.items() if field_name(header) in _FIELDS}
        if "task" in named:
            found = self._index.get(("task", named["task"])) or self._index.get(("id", named.pop("task")), {})
        else:
            found = {
                id_: x for mark in cells.values() for id_, x in self._index.get(("answer", mark), {}).items()
            }
        fitting = [id_ for id_, own in found.items() if all(own.get(n, x) == x for n, x in named.items())]
        if len(fitting) > 1:  # columns of any name may hold the rest
            held = {id_: len(set(found[id_].values()).intersection(cells.values())) for id_ in fitting}
            most = max(held.values())
            fitting = [id_ for id_ in fitting if held[id_] == most]
        if len(fitting) > 1 and (number := cell_name(row.get(TASK_NUMBER))) in fitting:
            return number
        if len(fitting) != 1:
            fit = (
                f"the samples {listed(fitting)} all fit it"
                if fitting
                else "no sample has its answer or its task"
            )
            raise ValueError(f"has no sample_id, and {fit}. Add a column `sample_id`")
        return fitting[0]
