"""The report's plots, as inline SVG that follows the page's colours."""

from collections.abc import Mapping, Sequence

from markupsafe import Markup

from voirdire.pages.render import render
from voirdire.stats.intervals import Estimate

_LONGEST_NAME = 34


def intervals(names: Sequence[str], series: Mapping[str, Sequence[Estimate]]) -> Markup:
    """A row for each name, on an axis from 0 to 1, with one or two series."""
    labels = [name if len(name) <= _LONGEST_NAME else f"{name[:15]}…{name[-18:]}" for name in names]
    return Markup(render("parts/intervals.svg", labels=labels, series=series))
