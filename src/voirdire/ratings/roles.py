"""Telling raters from criteria and from counters, where no rubric says which is which."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NoReturn

from voirdire.errors import InputError, listed, nearest
from voirdire.files.columns import KNOWN_NAMES
from voirdire.files.rows import cell_name, column_name
from voirdire.ratings import clues
from voirdire.ratings.label_studio import TASK_NUMBER
from voirdire.ratings.layout import NO_RATINGS, Column, Layout, names_its_rater, without_suffix
from voirdire.row import Row
from voirdire.rubric.load import unscored_built_ins

log = logging.getLogger(__name__)

_YES_OR_NO = {"true", "false"}
_NAMES_CRITERIA = ("dimension", "aspect", "metric")


@dataclass(frozen=True)
class Told:
    """What the user says of the files."""

    key: Sequence[str] = ()
    raters: Sequence[str] = ()
    reference: str | None = None
    criteria: Sequence[str] = ()
    rater_column: str | None = None
    judged: Collection[str] = ()
    """The criteria of the project's results, as column names."""


class Sheet:
    """One file's rows, and what each of its columns holds."""

    def __init__(self, path: Path, rows: list[tuple[int, Row]], told: Told) -> None:
        self.path, self.rows, self._told = path, rows, told
        self.headers = list(dict.fromkeys(header for _, row in rows for header in row))
        self._labels = cache(lambda header: clues.labels_in(self._cells(header)))
        self._keys = set(map(column_name, told.key))

    def layout(self, others: Sequence["Sheet"]) -> Layout:
        """Raises InputError, with the options that settle it, where it cannot tell."""
        told = self._told
        by_column = not {*told.raters, told.reference}.isdisjoint(self.headers)
        criteria = [*([] if by_column else _exported_criteria(self.headers)), *_built_in(self.headers)]
        rater = self._rater_column(by_column, alone=not others)
        layout = Layout(self.headers, criteria, {"rater": rater})
        if rater and "criterion" not in layout.own and (criterion := self._criterion_column(layout)):
            layout = Layout(self.headers, criteria, {"rater": rater, "criterion": criterion})
        if "criterion" in layout.own and "value" in layout.own:
            return layout
        if told.criteria and "criterion" not in layout.own:
            layout.use(self._of_criteria(told.criteria, layout))
        elif rater and "criterion" not in layout.own:
            layout.use(self._beside_rater(layout, alone=not others))
        elif layout.columns and all(column.rater == column.header for column in layout.columns):
            layout.use(self._bare(layout, by_column, others))
        elif not by_column:
            self._doubt([c.rater for c in layout.columns if c.rater and c.criterion in (None, "rating")])
        if not layout.columns:
            problem = f"found no ratings in the columns {listed(self.headers, 20)}"
            raise InputError(f"{self.path}: {problem}. Name them with --raters or --criteria.")
        return layout

    def identifying(self, layout: Layout) -> list[str]:
        """The columns that together tell which sample a row is about, as far as there are any."""
        if self._keys or "id" in layout.own:
            return [h for h in self.headers if column_name(h) in self._keys] or [layout.own["id"]]
        if TASK_NUMBER in self.headers:
            return [TASK_NUMBER]
        free = [h for h in self.headers if h not in layout.own.values() and column_name(h) != "error"]
        return [
            h for h in free if column_name(h) in KNOWN_NAMES or (clues.is_an_id(h) and self._repeats([h]))
        ]

    def _cells(self, header: str) -> list[Any]:
        return [row.get(header) for _, row in self.rows]

    def _distinct(self, headers: Sequence[str]) -> int:
        return len({tuple(cell_name(row.get(header)) for header in headers) for _, row in self.rows})

    def _repeats(self, headers: Sequence[str]) -> bool:
        return self._distinct(headers) < len(self.rows)

    def _free(self, layout: Layout) -> list[str]:
        """The columns that have no other role."""
        return [
            header
            for name, header in layout.by_name.items()
            if header not in layout.own.values() and not name.endswith(NO_RATINGS)
            if name not in KNOWN_NAMES | self._keys | {TASK_NUMBER} and not clues.is_an_id(header)
        ]

    def _may_rate(self, header: str) -> bool:
        return not clues.is_bookkeeping(header, self._cells(header))

    def _is_a_criterion(self, name: str) -> bool:
        known = column_name(name) in self._told.judged
        return known or (clues.names_a_criterion(name) and not clues.names_a_rater(name))

    def _rater_column(self, by_column: bool, alone: bool) -> str | None:
        """A column called `judge` may name each row's rater, or hold one rater's verdicts."""
        plain = Layout(self.headers, ())
        if named := self._told.rater_column:
            if column_name(named) not in plain.by_name and alone:
                raise InputError(f"{self.path}: no column {named!r}. {nearest(named, self.headers)}")
            if column_name(named) in plain.by_name:
                return plain.by_name[column_name(named)]
        rater = plain.own.get("rater") or next(filter(names_its_rater, self.headers), None)
        if not rater or "value" in plain.own:
            return rater
        if by_column or not {*self._told.raters}.isdisjoint(map(without_suffix, self.headers)):
            return None
        sample = self.identifying(plain)
        alike = any(
            self._labels(rater) & self._labels(other) for other in self._free(plain) if other != rater
        )
        once_each = not sample or not self._repeats(sample)
        if alone and once_each and sum(map(clues.names_a_rater, set(self._free(plain)) - {rater})) > 1:
            return None
        one_name = not alone and self._distinct([rater]) == 1
        says_yes = self._labels(rater) & _YES_OR_NO and not clues.is_numeric(self._cells(rater))
        return None if says_yes or (alike and once_each and not one_name) else rater

    def _criterion_column(self, layout: Layout) -> str | None:
        """Under another name, where a rater has several rows for a sample."""
        named = [layout.by_name[name] for name in _NAMES_CRITERIA if name in layout.by_name]
        return named[0] if named and self._repeats([*self.identifying(layout), layout.own["rater"]]) else None

    def _of_criteria(self, criteria: Sequence[str], layout: Layout) -> list[Column]:
        """The columns called `<criterion>`, `<rater>_<criterion>` or `<criterion>_<rater>`."""
        columns: dict[str, Column] = {}
        for criterion in sorted(criteria, key=len, reverse=True):
            wanted = column_name(criterion)
            for name, header in layout.by_name.items():
                if wanted in (name, without_suffix(name)):
                    columns.setdefault(header, Column(header, None, criterion, None))
                elif "rater" not in layout.own and header in self._free(layout):
                    rater = without_suffix(name).removesuffix(f"_{wanted}").removeprefix(f"{wanted}_")
                    if rater != without_suffix(name):
                        columns.setdefault(header, Column(header, rater, criterion, None))
        return [columns[header] for header in self.headers if header in columns]

    def _beside_rater(self, layout: Layout, alone: bool) -> list[Column]:
        """Each row names its rater, so the columns with ratings are criteria."""
        main = layout.own.get("value") or layout.by_name.get("score")
        reasoning = layout.own.get("reasoning")
        if main and column_name(main) == "value":
            return layout.columns
        free = [header for header in self._free(layout) if header != main]
        rating = [
            h for h in free if (self._labels(h) or clues.is_numeric(self._cells(h))) and self._may_rate(h)
        ]
        sample = self.identifying(layout)
        # What all raters of a sample give alike may be a fact about it, such as its topic.
        disputed = [h for h in rating if sample and self._distinct([*sample, h]) > self._distinct(sample)]
        sure = [*filter(None, [main]), *disputed]
        used = set().union(*map(self._labels, sure)) | (set() if main else _YES_OR_NO)
        kept = [h for h in rating if h in sure or self._labels(h) & used or self._is_a_criterion(h)]
        kept = kept if kept or main else rating
        if not kept:
            return [Column(main, None, None, reasoning)] if main else []
        if alone and sample and not self._repeats(sample):
            one_row = f"each {listed(sample)} has one row (--key names other columns)"
            self._ask(f"{one_row}, so {listed(kept)} may be raters or criteria")
        self._tell_left_out(free, kept, "do not look like ratings", "criterion", "--criteria")
        return [Column(h, None, without_suffix(h), reasoning) for h in filter(None, [main, *kept])]

    def _bare(self, layout: Layout, by_column: bool, others: Sequence["Sheet"]) -> list[Column]:
        """No column names raters, so the columns with ratings are raters, or the file is one."""
        if named := [header for header in self.headers if header in self._told.raters]:
            return [Column(header, header, None, None) for header in named]
        free = self._free(layout)
        rating = [header for header in free if self._labels(header) and self._may_rate(header)]
        groups = [[other for other in rating if self._labels(other) & self._labels(h)] for h in rating]
        kept = max(groups, key=len, default=[])
        if not by_column and kept:
            shared = [h for h in rating if any(h in other.headers for other in others)]
            if shared and not any(map(clues.names_a_rater, shared)):
                asked = list(filter(self._is_a_criterion, shared))
                if len(shared) > 1 and not asked:
                    self._ask(f"another file has {listed(shared)} too, which may be raters or criteria")
                kept = [h for h in shared if h in asked or h in kept]
                self._tell_left_out(free, kept, "do not look like ratings", "criterion", "--criteria")
                return [Column(header, None, header, None) for header in kept]
            if criteria := self._crossed(rating):
                return self._of_criteria(criteria, layout)
            if len(raters := [h for h in kept if not self._is_a_criterion(h)]) > 1 and all(
                map(clues.names_a_rater, raters)
            ):
                kept = raters
            self._doubt(kept)
            self._look_for_names(layout, kept)
        self._tell_left_out(free, kept, f"are counters, or unlike {listed(kept)}", "rater", "--raters")
        return [Column(header, header, None, None) for header in kept]

    def _crossed(self, headers: list[str]) -> list[str]:
        """The criteria, where each of several has a column for each of several raters."""
        for split in (str.partition, str.rpartition):
            parts = [split(without_suffix(column_name(header)), "_") for header in headers]
            pairs = {(first, last) for first, gap, last in parts if gap}
            sides = [list(dict.fromkeys(pair[n] for pair in sorted(pairs))) for n in (0, 1)]
            if min(map(len, sides)) < 2 or len(pairs) < len(sides[0]) * len(sides[1]):
                continue
            numbered = any(all(len(part) == 1 or part.isdigit() for part in side) for side in sides)
            if numbered and all(map(clues.names_a_rater, headers)):
                continue
            for one, other in (sides, sides[::-1]):
                if any(map(self._is_a_criterion, one)) and not any(map(self._is_a_criterion, other)):
                    return one
            self._ask(f"the columns {listed(headers)} may each be one rater on one criterion")
        return []

    def _doubt(self, raters: list[str]) -> None:
        if doubtful := list(filter(self._is_a_criterion, raters)):
            self._ask(f"{listed(doubtful)} would be compared as raters, but may be criteria")

    def _look_for_names(self, layout: Layout, raters: list[str]) -> None:
        """Where a sample has several rows, the column that tells them apart may name their raters."""
        if all(map(clues.names_a_rater, raters)):
            return
        others = [header for header in self.headers if header not in raters]
        identifying = self.identifying(layout)
        given = identifying if self._keys or "id" in layout.own else ()
        for header in (h for h in others if h not in given and column_name(h) not in KNOWN_NAMES):
            sample = [h for h in identifying or others if h != header]
            names = self._distinct([header])
            few = 1 < names < len(self.rows) and (given or names <= self._distinct(sample))
            if few and self._repeats(sample) and not self._repeats([*sample, header]):
                self._ask(f"a sample has a row for each {header!r}, which may name its raters")

    def _ask(self, doubt: str) -> NoReturn:
        raise InputError(
            f"{self.path}: {doubt}. Which is it? Name the columns that are raters with --raters, those that "
            "are criteria with --criteria, or the column of the raters' names with --rater-column."
        )

    def _tell_left_out(self, free: list[str], kept: list[str], why: str, role: str, option: str) -> None:
        if kept and (left_out := [header for header in free if header not in kept]):
            cure = f"If any is a {role}, name them all with {option}"
            log.warning(
                f"{self.path.name}: left out the columns {listed(left_out, 20)}, which {why}. {cure}."
            )


def _exported_criteria(headers: list[str]) -> list[str]:
    """In a wide export, each `<judge>_<criterion>` stands right before its reasoning. It takes two judges."""
    criteria, judge = [], ""
    for verdict, reasoning in pairwise(headers):
        stem = reasoning.removesuffix("reasoning")
        if stem.endswith("_") and stem != reasoning and verdict.startswith(stem):
            judge = stem
        elif not (judge and verdict.startswith(judge) and reasoning == f"{verdict}_reasoning"):
            continue
        criteria.append(verdict.removeprefix(judge))
    return criteria if len(set(criteria)) < len(criteria) else []


def _built_in(headers: list[str]) -> list[str]:
    """Those of a built-in rubric that stand beside every `<judge>_rating`."""
    names = set(map(column_name, headers))
    stems = [name.removesuffix("rating") for name in names if name.endswith("_rating")]
    endings = [{name.removeprefix(stem) for name in names if name.startswith(stem)} for stem in stems]
    return sorted({"rating", *unscored_built_ins()}.intersection(*endings)) if stems else []
