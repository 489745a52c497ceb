"""Reading a ratings file whose criteria a rubric names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from voirdire.errors import InputError, listed
from voirdire.files.rows import cell_name, column_name, read_rows
from voirdire.ratings.label_studio import as_ratings
from voirdire.ratings.layout import OWN_NAMES, Layout, Rating
from voirdire.row import Row
from voirdire.text.labels import folded

RatingId = tuple[str, str]


@dataclass
class Ratings:
    """The ratings of one file."""

    path: Path
    rows: list[Rating] = field(default_factory=list)

    def raters(self) -> list[str]:
        return list(dict.fromkeys(row.rater for row in self.rows))

    def by(self, rater: str) -> dict[RatingId, Rating]:
        wanted = {name for name in self.raters() if name == rater}
        wanted = wanted or {name for name in self.raters() if column_name(name) == column_name(rater)}
        return {(r.sample_id, r.criterion.casefold()): r for r in self.rows if r.rater in wanted}


def read_ratings(
    path: Path,
    criteria: Sequence[str],
    default: str | None,
    encoding: str | None = None,
    identify: Callable[[Row], str] | None = None,
) -> Ratings:
    """`default` is the criterion that a file without any is about. `identify` stands in for sample ids."""
    ratings = Ratings(path)
    layouts: dict[tuple[str, ...], Layout] = {}
    for line, row in as_ratings(read_rows(path, OWN_NAMES, encoding), path, criteria):
        try:
            layout = layouts.get(tuple(row)) or layouts.setdefault(tuple(row), Layout(list(row), criteria))
            if layout.columns and "id" in layout.own:
                sample_id = cell_name(row[layout.own["id"]])
            elif layout.columns and identify:
                said = {*(column.header for column in layout.columns), *layout.own.values()}
                sample_id = identify({header: cell for header, cell in row.items() if header not in said})
            else:
                raise ValueError(f"needs the columns sample_id and value. It has: {listed(row, 20)}")
            if not sample_id:
                raise ValueError("the sample_id is empty")
            ratings.rows += layout.ratings(row, line, sample_id, path.stem, default)
        except ValueError as problem:
            raise InputError(f"{path}, line {line}: {problem}.") from None
    ratings.rows = without_repeats(ratings.rows, path, "Keep one of them")
    return ratings


def without_repeats(rows: list[Rating], path: Path, cure: str) -> list[Rating]:
    """A row that says the same again is dropped. One that says otherwise is an error."""
    first: dict[tuple[str, str, str], Rating] = {}
    for row in rows:
        other = first.setdefault((row.sample_id, row.criterion.casefold(), row.rater), row)
        if other is not row and folded(other.value or "") != folded(row.value or ""):
            what = f"{row.rater} rates {row.sample_id!r} on {row.criterion!r} again"
            raise InputError(f"{path}, line {row.line}: {what}, unlike in line {other.line}. {cure}.")
    return list(first.values())
