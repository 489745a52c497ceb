"""How well a judge matches a reference, and what that makes it fit for."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from voirdire.ratings.agreement import measures
from voirdire.ratings.grid import OPEN, Grid, Pair
from voirdire.row import Row
from voirdire.stats import coefficients
from voirdire.stats.intervals import UNDEFINED, Estimate, Flags, named, proportion
from voirdire.wording import counted, percent

_LEAST_LABELS, _LEAST_OF_EACH = 30, 5
_CHANCE, _MOST_UNSETTLED = 0.05, 0.2
_SPARE = 1.3
"""More labels are asked for than would just do, since the next ones may differ."""
FITS = NOTHING, TOO_FEW, ITERATING, PRE_FILTERING, FINAL_GATE = (
    "nothing",
    "too few labels to tell",
    "iterating",
    "pre-filtering",
    "a final gate",
)
"""From the worst to the best."""


def validation_row(grid: Grid, judge: str, reference: str, weighted: bool = False) -> Row:
    """The figures are over the verdicts that were given. Those ending in `_worst` count open ones as wrong.

    Where every level passes, nobody has said what a fault is, and no claim is made about faults. Nor is
    one made of pairs, in which neither side is a fault.
    """
    row = worst = _figures(grid, judge, reference, weighted)
    if ((grid.of(judge) <= OPEN) & (grid.of(reference) >= 0)).any():
        worst = _figures(grid.at_worst(judge, reference), judge, reference, weighted)
    row |= {f"{name}_worst": worst[name] for name in ("accuracy", "kappa", "faults_caught")}
    row["fit"] = None if all(level.passes for level in grid.levels) else _fit_despite_open(row, worst)
    row["unsettled"] = int(((grid.of(reference) == OPEN) & (grid.of(judge) >= 0)).sum())
    if row["fit"] and is_unsettled(row):
        row["fit"] = min(row["fit"], ITERATING, key=FITS.index)
    row["labels_needed"] = _labels_needed(row) if row["fit"] == TOO_FEW and row["n"] else None
    row["summary"] = _summary(row, worst)
    return row


def is_unsettled(row: Row) -> bool:
    """Whether the reference left so much open that the figures may hold for the easy cases alone."""
    return bool(row["unsettled"] > _MOST_UNSETTLED * (row["n"] + row["unsettled"]))


def _figures(grid: Grid, judge: str, reference: str, weighted: bool) -> Row:
    pair = grid.pair(reference, judge, weighted)
    measured = measures(pair, grid)
    passes = np.array([level.passes for level in grid.levels])
    fault, flagged = ~passes[pair.a], ~passes[pair.b]

    def share(hits: Flags, among: Flags) -> Estimate:
        return proportion(hits[among], pair.weights[among], pair.clusters[among])

    row: Row = {"criterion": grid.name, "scope": grid.scope, "judge": judge, "reference": reference}
    row |= {
        key: measured[key]
        for key in ("n", "kappa", "kappa_low", "kappa_high", "reason", "levels", "confusion", "weighted")
    }
    row |= {f"accuracy{end}": measured[f"agreement{end}"] for end in ("", "_low", "_high")}
    row |= {"unanswered": int((grid.of(reference) >= 0).sum()) - len(pair.a), "faults": int(fault.sum())}
    row |= named("faults_caught", share(flagged, fault)) | named("false_alarms", share(flagged, ~fault))
    row |= _baseline(pair, grid)
    both = None not in (row["faults_caught"], row["false_alarms"])
    row["balanced_accuracy"] = (row["faults_caught"] + 1 - row["false_alarms"]) / 2 if both else None
    if pair.a.size and not both:
        lacking = "faults to catch" if not row["faults"] else "sound answers to raise a false alarm on"
        row["reason"] = "; ".join(filter(None, [row["reason"], f"the reference has no {lacking}"]))
    if passes.all() or grid.pairwise:
        row |= named("false_alarms", UNDEFINED) | named("faults_caught", UNDEFINED)
        return row | {"faults": None, "balanced_accuracy": None, "reason": measured["reason"]}
    # The levels run from best to worst. One is caught if the judge says it, or worse.
    row["caught_by_level"] = [
        {"level": level.value, "n": int(among.sum())}
        | dict(zip(("caught", "low", "high"), share(pair.b >= code, among), strict=True))
        for code, level in enumerate(grid.levels)
        if code and (among := pair.a == code).any()
    ]
    return row


def _baseline(pair: Pair, grid: Grid) -> Row:
    if not len(pair.a):
        return {"baseline": None, "commonest": None}
    shares = pair.matrix().sum(1) / len(pair.a)
    return {"baseline": float(shares.max()), "commonest": grid.levels[int(shares.argmax())].value}


def _is_trivial(row: Row) -> bool:
    return bool(row["n"]) and row["accuracy"] <= row["baseline"] + 1e-9 and (row["kappa_low"] or 0) <= _CHANCE


def _rarer(row: Row) -> int:
    """The labels of the smaller class: faults or sound answers, or for pairs all but the commonest."""
    if row["faults"] is None:
        return int(row["n"] - max(map(sum, row["confusion"])))
    return int(min(row["faults"], row["n"] - row["faults"]))


def _has_enough(row: Row) -> bool:
    return bool(row["n"] >= _LEAST_LABELS and _rarer(row) >= _LEAST_OF_EACH)


def _fit(row: Row) -> str:
    """Judged by the cautious end of each interval."""
    if not _has_enough(row):
        return TOO_FEW
    kappa, caught = row["kappa_low"] or 0, row["faults_caught_low"]
    if kappa >= 0.6 and (row["faults"] is None or (caught >= 0.8 and row["false_alarms_high"] <= 0.2)):
        return FINAL_GATE
    if kappa >= 0.2:
        return PRE_FILTERING if (caught or 0) >= 0.6 else ITERATING
    return NOTHING if row["kappa_high"] < 0.4 or _is_trivial(row) else TOO_FEW


def _labels_needed(row: Row) -> int:
    """About how many more would tell what a judge is fit for, if they are like those so far."""
    n, kappa = row["n"], row["kappa"]
    rarer = _rarer(row)
    total = max(_LEAST_LABELS, n * _SPARE * _LEAST_OF_EACH / max(rarer, 1) if rarer < _LEAST_OF_EACH else n)
    if rarer >= _LEAST_OF_EACH and row["kappa_low"] is not None:
        # An interval narrows with the root of the labels. It must come to lie over 0.2, or under 0.4.
        end, bound = (row["kappa_low"], 0.2) if kappa >= 0.3 else (row["kappa_high"], 0.4)
        total = max(total, n * _SPARE * ((end - kappa) / (bound - kappa)) ** 2)
    return max(1, math.ceil((total - n) / 10)) * 10


def _fit_despite_open(row: Row, worst: Row) -> str:
    """A filter or a gate must decide, so open verdicts count as wrong. To iterate, the others will do."""
    if not row["n"]:
        return TOO_FEW
    if _fit(worst) in (PRE_FILTERING, FINAL_GATE) or not _has_enough(row):
        return _fit(worst)
    return min(_fit(row), ITERATING, key=FITS.index)


def _summary(row: Row, worst: Row) -> str:
    if not row["n"]:
        return "It gave no verdict on any labelled item."
    always = f"always saying {row['commonest']}"
    against = (
        f"no better than {always}"
        if _is_trivial(row) and row["baseline"] < 1
        else f"where {always} gives {percent(row['baseline'])}"
    )
    sentences = [f"It matches {_part(row, 'accuracy', 'n', 'label')}, {against}."]
    if worst["n"] > row["n"]:
        wrong = f"Counting those as wrong, it matches {_part(worst, 'accuracy', 'n', 'label')}."
        sentences.append(f"It failed or was undecided on {worst['n'] - row['n']:,} more. {wrong}")
    if row["unsettled"]:
        sentences.append(f"On {row['unsettled']:,} more, the reference is split, unsure or missing.")
    if worst["faults"]:
        sentences.append(f"It catches {_part(worst, 'faults_caught', 'faults', 'labelled fault')}.")
    if row["fit"]:
        sentences.append(fit_sentence(row["fit"]))
    if row["labels_needed"]:
        sentences.append(f"That takes about {row['labels_needed']:,} more.")
    return " ".join(sentences)


def fit_sentence(fit: str) -> str:
    unfit = {TOO_FEW: "There are too few labels to tell what it is fit for.", NOTHING: "Do not rely on it."}
    return unfit.get(fit, f"It is fit for {fit}.")


def _part(row: Row, share: str, whole: str, noun: str) -> str:
    """A weighted share is no whole number of its labels, so it says what it is."""
    of = counted(row[whole], noun)
    return (
        f"a weighted {percent(row[share])} of {of}" if row["weighted"] else f"{percent(row[share])} of {of}"
    )


def human_ceiling(grid: Grid, humans: Sequence[str]) -> Row:
    """How well the labellers match each other, over all their pairs. No judge can be shown to do better."""
    pairs = [grid.pair(a, b, weighted=True) for a, b in combinations(grid.rated_by(humans), 2)]
    matrices = [pair.matrix() for pair in pairs if len(pair.a)]
    if not matrices:
        return {"human_agreement": None, "human_kappa": None}
    pooled = np.sum(matrices, axis=0)
    kappa = float(coefficients.kappa(pooled))
    return {
        "human_agreement": float(pooled.trace() / pooled.sum()),
        "human_kappa": None if np.isnan(kappa) else kappa,
    }
