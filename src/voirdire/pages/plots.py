"""The report's plots, as inline SVG that follows the page's colours."""

import io
import warnings
from collections.abc import Mapping, Sequence

from markupsafe import Markup

from voirdire.stats.intervals import Estimate

_INK, _RULE, _SERIES = "#010101", "#020202", ("#030303", "#040404")
_PAGE_COLOURS = {_INK: "--ink", _RULE: "--rule", _SERIES[0]: "--accent", _SERIES[1]: "--second"}
_LONGEST_NAME = 34
_WIDTH, _ROW, _ABOVE, _BELOW = 7.5, 0.28, 0.35, 0.3


def intervals(names: Sequence[str], series: Mapping[str, Sequence[Estimate]]) -> Markup:
    """A row for each name, on an axis from 0 to 1, with one or two series."""
    import matplotlib
    from matplotlib.figure import Figure

    style = {
        "svg.fonttype": "none",
        "svg.hashsalt": "voirdire",
        "text.parse_math": False,
        "text.usetex": False,
        "text.color": _INK,
        "font.size": 10,
    }
    labels = [name if len(name) <= _LONGEST_NAME else f"{name[:15]}…{name[-18:]}" for name in names]
    height = _ROW * len(names) + _ABOVE + _BELOW
    left = (0.3 + 0.085 * max(map(len, labels))) / _WIDTH
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, with its own fonts
        figure = Figure((_WIDTH, height))
        axes = figure.add_axes((left, _BELOW / height, 0.97 - left, _ROW * len(names) / height))
        axes.set(xlim=(-0.01, 1.01), ylim=(len(names) - 0.5, -0.5))
        axes.set_axis_off()
        marks = [0, 0.25, 0.5, 0.75, 1]
        axes.vlines(marks, -0.5, len(names) - 0.5, colors=_RULE, linewidth=1)
        for mark in marks:
            axes.text(mark, len(names) - 0.3, f"{mark:g}", ha="center", va="top")
        for row, label in enumerate(labels):
            axes.text(-0.025, row, " ".join(label.split()), ha="right", va="center")
        for number, (title, estimates) in enumerate(series.items()):
            shift, colour = 0.3 * (number - (len(series) - 1) / 2), _SERIES[number]
            points = [(row + shift, x) for row, (x, _, _) in enumerate(estimates) if x is not None]
            spans = [(row + shift, a, b) for row, (_, a, b) in enumerate(estimates) if a is not None]
            if spans:
                rows, lows, highs = zip(*spans, strict=True)
                axes.hlines(rows, lows, highs, colors=colour, linewidth=2)
            xs, ys = [x for _, x in points], [y for y, _ in points]
            axes.plot(xs, ys, "oD"[number], color=colour, markersize=5, label=title, clip_on=False)
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, borderaxespad=0)
        file = io.StringIO()
        blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(file, format="svg", transparent=True, metadata=blank)
    svg = file.getvalue()
    for colour, variable in _PAGE_COLOURS.items():
        for part in ("fill", "stroke"):
            svg = svg.replace(f"{part}: {colour}", f"{part}: var({variable})")
    return Markup(svg[svg.index("<svg") :])
