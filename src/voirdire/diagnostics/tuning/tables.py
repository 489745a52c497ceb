"""What a tune found, as tables to print."""

from voirdire.results.conclusions.tuning import findings, judge_of, points
from voirdire.results.text_tables import TextTable
from voirdire.row import Row
from voirdire.store.tuning import CURRENT
from voirdire.wording import WEIGHTED_MEANS, dollars, percent

_LISTED, _OPENING = 8, 60


def figures_table(rows: list[Row]) -> TextTable:
    """It holds no sample text."""
    headers = [
        "variant",
        "judge",
        "part",
        "n",
        "unrated",
        "right",
        "kappa",
        "gain in points",
        "fixed",
        "broken",
    ]
    cells = [
        [
            row["variant"],
            judge_of(row),
            *(row[name] for name in headers[2:5]),
            percent(row["accuracy"]),
            "-" if row["kappa"] is None else f"{row['kappa']:.2f}",
            *(["-"] * 3 if row["variant"] == CURRENT else [points(row), row["fixed"], row["broken"]]),
            *([row["calls"], dollars(row["cost"])] if row["part"] == "dev" else ["", ""]),
            row["finding"] or "",
        ]
        for row in rows
    ]
    notes = [WEIGHTED_MEANS] if any(row["weighted"] for row in rows) else []
    return TextTable(
        "tuning",
        f"Tune {rows[0]['tune']}: the judges against the labels",
        [*headers, "calls", "cost", "finding"],
        cells,
        "\n".join([*notes, *findings(rows)]),
    )


def cases_table(cases: list[Row]) -> TextTable:
    """A few of each variant's, the broken ones first."""
    by_variant: dict[str, list[Row]] = {}
    for case in cases:
        by_variant.setdefault(case["variant"], []).append(case)
    shown = [c for own in by_variant.values() for c in sorted(own, key=lambda c: c["change"])[:_LISTED]]
    names = ["variant", "judge", "change", "sample_id", "criterion", "label"]
    return TextTable(
        "tuning-cases",
        f"Dev answers: {len(shown):,} of {len(cases):,}. All are under Tuning in `voirdire view`",
        [*names, "verdict", "answer"],
        [[*(c[name] for name in names), c["after"] or "unrated", c["answer"][:_OPENING]] for c in shown],
    )
