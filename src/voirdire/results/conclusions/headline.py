"""The headline. It says "leads" only where nothing in the results speaks against that."""

from collections.abc import Iterator
from dataclasses import replace

from voirdire.errors import listed
from voirdire.results.alerts.order import REVERSED
from voirdire.results.conclusions.board import MORE_TASKS, Board, cases
from voirdire.results.conclusions.conclusion import FOUND, NOTE, SERIOUS, WARNING, Conclusion
from voirdire.row import Row
from voirdire.stats.differences import MOST_MODELS_COMPARED
from voirdire.stats.pooling import LEAST_TO_POOL
from voirdire.wording import counted, interval, is_partial


def headline(board: Board) -> Conclusion:
    if not board.scored:
        return Conclusion(FOUND, SERIOUS, "unscored", "The panel could score no answer.")
    if len(board.rows) == 1:
        return _alone(board, board.scored[0])
    for alert in board.overrated:
        advice = "Go by the corrected scores, and read what the judges made of that model's answers."
        kind = alert["kind"]
        return Conclusion(FOUND, SERIOUS, kind, alert["message"], advice=advice if kind == REVERSED else "")
    first = board.scored[0]
    if first["rank"] is None:
        text = f"{_opening(board)}, but has no rank: {board.why_unranked(first)}"
        return Conclusion(FOUND, WARNING, "unranked", text, advice=board.advice(first))
    if doubt := next(_doubts(board), None):
        return _despite(board, doubt)
    closest = min(board.pairs.values(), key=lambda pair: pair["difference"])
    text = (
        f"{first['model']} leads with {interval(first, 'score')}. It is {interval(closest, 'difference')} "
        f"ahead of {closest['model_b']}, paired on {counted(closest['tasks'], 'task')}."
    )
    return Conclusion(FOUND, NOTE, "lead", text)


def _despite(board: Board, doubt: Conclusion) -> Conclusion:
    """The labels may tell models apart that the judges' own scores do not."""
    first = board.scored[0]["model"]
    parted = [
        model
        for model, gap in board.corrected_pairs.items()
        if not gap["tie"] and gap["model_a"] == first and not board.pairs[model]["holds"]
    ]
    if not parted:
        return doubt
    own, others = board.corrected[first], listed(parted, 3)
    if own["rank_worst"] == 1 and all(pair["paired"] for pair in board.pairs.values()):
        text = f"{first} leads once the labels correct the scores, with {interval(own, 'score')}."
        return Conclusion(FOUND, NOTE, "lead", f"{text} The judges alone do not tell it from {others}.")
    return replace(
        doubt, text=f"By the judges' scores, {doubt.text} Corrected, it is surely ahead of {others}."
    )


def _more_labels(board: Board, rival: str) -> str:
    """Enough for both to be corrected by their own labels, and then twice as many as they have."""
    models = [board.scored[0]["model"], rival]
    fewest = min(board.corrected.get(model, {"labels": 0})["labels"] for model in models)
    more = 2 * (LEAST_TO_POOL - fewest if fewest < LEAST_TO_POOL else fewest)
    return f"To compare {models[0]} and {rival} by more labels, {board.unlabelled.steps(more, models)}."


def _alone(board: Board, row: Row) -> Conclusion:
    text = f"The answers score {interval(row, 'score')}."
    if not is_partial(row):
        return Conclusion(FOUND, NOTE, "score", text)
    span = f"from {row['worst_case']:.2f} to {row['best_case']:.2f}"
    text += f" That leaves out {board.lacks(row)}: with those, it could be anything {span}."
    return Conclusion(FOUND, NOTE if row["rank"] else WARNING, "score", text)


def _opening(board: Board) -> str:
    first = board.scored[0]
    highest = all(row["score"] <= first["score"] + 1e-12 for row in board.scored)
    return (
        f"{first['model']} {'scores highest,' if highest else 'stands first with'} {interval(first, 'score')}"
    )


def _doubts(board: Board) -> Iterator[Conclusion]:
    """What keeps the first model from a lead, the plainest reason first."""
    first, pairs = board.scored[0], board.pairs

    def but(kind: str, reason: str, advice: str = "") -> Conclusion:
        return Conclusion(FOUND, NOTE, kind, f"{_opening(board)}, but {reason}", advice=advice)

    if board.meta["format"] == 1:
        yield but("earlier", "an earlier voirdire compared the models one pair at a time.", "Run again.")
    if len(board.scored) > MOST_MODELS_COMPARED:
        yield but("uncompared", f"over {MOST_MODELS_COMPARED} models are too many to compare.")
    if tied := [model for model, pair in pairs.items() if pair["tie"]]:
        level = [
            r["model"]
            for r in board.scored
            if r["model"] in tied and abs(r["score"] - first["score"]) < 1e-12
        ]
        if level:
            rest = [model for model in tied if model not in level]
            text = f"{first['model']} ties with {listed(level, 3)} at {first['score']:.2f}."
            text += f" The gap to {listed(rest, 3)} may be chance." if rest else ""
            yield Conclusion(FOUND, NOTE, "tie", text, advice=MORE_TASKS)
        gap = f"The difference to {tied[0]} is {interval(pairs[tied[0]], 'difference')}."
        yield but("tie", f"the gap to {listed(tied, 3)} may be chance. {gap}", MORE_TASKS)
    if unsure := [row for row in board.scored[1:] if not pairs[row["model"]]["holds"]]:
        partial = next(filter(is_partial, [first, *unsure]), first)
        reason = f"it is not surely ahead of {listed([row['model'] for row in unsure], 3)}."
        reason += f" {partial['model']} has {board.lacks(partial)}. {cases(partial)}"
        yield but("incomplete", reason, board.advice(partial))
    if unpaired := [model for model, pair in pairs.items() if not pair["paired"]]:
        yield but("unpaired", f"on other tasks than {listed(unpaired, 3)}.")
    if len(board.scored) < len(board.rows):
        yield but("unscored", "not every model has a score to compare it with.")
    labelled = {row["model"]: board.corrected.get(row["model"], row)["score"] for row in board.scored}
    rival = max(pairs, key=lambda m: labelled[m] if {m, first["model"]} & board.corrected.keys() else -1)
    if {rival, first["model"]} & board.corrected.keys() and labelled[rival] >= labelled[first["model"]]:
        figures = f"{labelled[first['model']]:.2f}, and {rival} {labelled[rival]:.2f}"
        yield but(
            "labels_differ",
            f"the labels do not bear that out: after correction it has {figures}.",
            _more_labels(board, rival),
        )
    if level := [model for model, gap in board.corrected_pairs.items() if gap["tie"]]:
        figures = f"{labelled[first['model']]:.2f} to {labelled[level[0]]:.2f}"
        reason = (
            f"the labels do not yet confirm a lead: corrected, it ties with {listed(level, 3)} ({figures})."
        )
        yield but("labels_tie", reason, _more_labels(board, level[0]))
