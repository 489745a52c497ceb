"""One judge's battles on one criterion, as rows of `arena` and `matchups`."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
import polars as pl
from scipy.special import expit

from voirdire.results.arena.forfeits import numbers
from voirdire.results.arena.records import corrected, corrections, from_both_sides, records
from voirdire.row import Row
from voirdire.stats.arena import Battles, League, diluted, leagues
from voirdire.stats.bradley_terry import Games
from voirdire.stats.intervals import Flags, Floats

_COUNTS = ("battles", "wins", "ties", "losses", "unrated", "labels")
_RATES = ("win_rate", "win_rate_low", "win_rate_high")
_OF_A_MATCHUP = ("tasks", "longer", "longer_wins", "shown_first", "shown_second")


class Contest:
    def __init__(
        self, battles: pl.DataFrame, models: Sequence[str], unfought: Floats, labelled: bool
    ) -> None:
        """`battles` are rows of store/sql/contests.sql. Only if `labelled` do the labels correct anything."""
        forfeits, self._void = unfought
        self._models, self._labelled = models, labelled
        self._numbers = {model: number for number, model in enumerate(models)}
        # In a battle that came as a row, one answer may be missing.
        lacks_a, lacks_b = pl.col("length_a").is_null(), pl.col("length_b").is_null()
        self._forfeits = forfeits + self._matrix(from_both_sides(battles).filter(lacks_a & ~lacks_b))
        battles = battles.filter(lacks_a == lacks_b)
        self._sides = from_both_sides(battles)
        unrated = self._matrix(self._sides.filter(pl.col("score").is_null()))
        self._leagues = list(leagues(self._rated(battles.drop_nulls("score")), self._forfeits, unrated))
        self._seats = {
            models[model]: (league, seat)
            for league in self._leagues
            for seat, model in enumerate(league.models)
        }

    def _matrix(self, battles: pl.DataFrame) -> Floats:
        counts = np.zeros((len(self._models),) * 2)
        np.add.at(counts, tuple(numbers(battles[side], self._models) for side in ("model_a", "model_b")), 1)
        return counts

    def _rated(self, battles: pl.DataFrame) -> Battles:
        a, b = (numbers(battles[side], self._models) for side in ("model_a", "model_b"))
        return Battles(
            games=Games(len(self._models), a, b, battles["score"].to_numpy(), np.ones(len(a))),
            tasks=battles["task"].rank("dense").to_numpy().astype(int),
            lengths=battles.select("length_a", "length_b").cast(pl.Float64).to_numpy(),
            identical=battles["identical"].to_numpy(),
        )

    def _records(self, *by: str) -> Iterator[Row]:
        enough = corrections(self._sides, by) if self._labelled else {}
        for row in records(self._sides, by).sort(by).iter_rows(named=True):
            yield row | {"correction": corrected(enough.get(tuple(row[name] for name in by)), row)}

    def ratings(self, failed: Mapping[str, int], min_coverage: float) -> list[Row]:
        """A row for each model, league by league and the best first. `failed` counts failed generations."""
        found = {row["model_a"]: row for row in self._records("model_a")}
        rows: list[Row] = [
            {"model": model, "failed_answers": failed.get(model, 0)} | self._record(number, found.get(model))
            for number, model in enumerate(self._models)
        ]
        ranked = np.array([row["coverage"] >= min_coverage - 1e-12 for row in rows])
        for number, league in enumerate(self._leagues, 1):
            for model, rating in zip(league.models, _ratings(league, ranked[league.models]), strict=True):
                rows[model] |= rating | {"league": number}
        rows.sort(key=lambda row: (row.get("league", np.inf), -round(row.get("standing", 0), 3)))
        return [row | {"position": position} for position, row in enumerate(rows, 1)]

    def _record(self, model: int, own: Row | None) -> Row:
        """In the worst case it loses every battle without a verdict, whoever's answer is lacking."""
        own = own or dict.fromkeys(_COUNTS, 0)
        row: Row = {name: own.get(name) for name in (*_COUNTS, *_RATES)}
        row["forfeits"] = round(self._forfeits[model].sum())
        row["unopposed"] = round(self._forfeits[:, model].sum())
        row["void"] = round(self._void[model].sum())
        fought = row["battles"] + row["unrated"]
        due = max(fought + row["forfeits"] + row["unopposed"] + row["void"], 1)
        row["coverage"] = row["battles"] / max(fought + row["forfeits"] + row["void"], 1)
        row["worst_case"] = _won(row) / due
        return row | _corrected(own, due)

    def matchups(self, baselines: Collection[str]) -> Iterator[Row]:
        """A row for each two models that met. A baseline is `model_b`, and else the one that won less."""
        for own in self._records("model_a", "model_b"):
            a, b = own["model_a"], own["model_b"]
            if (a in baselines, own["losses"], a) > (b in baselines, own["wins"], b):
                continue
            i, j = self._numbers[a], self._numbers[b]
            row = {name: own[name] for name in ("model_a", "model_b", *_COUNTS, *_RATES, *_OF_A_MATCHUP)}
            row |= {"forfeits_a": round(self._forfeits[i, j]), "forfeits_b": round(self._forfeits[j, i])}
            row["void"] = round(self._void[i, j])
            open_ = row["unrated"] + row["forfeits_a"] + row["forfeits_b"] + row["void"]
            row["worst_case"] = _won(row) / (row["battles"] + open_)
            row["best_case"] = (_won(row) + open_) / (row["battles"] + open_)
            if row["battles"]:
                (league, i), (_, j) = self._seats[a], self._seats[b]
                equal = diluted(expit(league.equal_length_gaps[:, i, j]), own["identical"])
                row |= _estimate("equal_length", "equal_length", _no_surer(equal, row))
            yield row | _corrected(own, row["battles"] + open_)


def _won(row: Row) -> float:
    return float(row["wins"] + row["ties"] / 2)


def _corrected(record: Row, due: int) -> Row:
    """The labels speak only for the battles that took place."""
    found: Row = record.get("correction", {})
    fought = record["battles"] + record["unrated"]
    return found and found | {"corrected_worst": found["corrected_worst"] * fought / due}


def _no_surer(estimate: Floats, record: Row) -> Floats:
    """It comes from all of a league's battles, but is no surer than the win rate of these two models."""
    rate, low, high = np.array([record[name] for name in _RATES], float)
    start = np.clip(estimate[0] - rate + low, 0, 1 - (high - low))
    return np.array(
        [estimate[0], np.minimum(estimate[1], start), np.maximum(estimate[2], start + high - low)]
    )


def _ratings(league: League, ranked: Flags) -> Iterator[Row]:
    places = np.column_stack(league.places(ranked)).tolist()
    for seat, place in enumerate(places):
        yield (
            dict(zip(("rank", "rank_best", "rank_worst"), place if ranked[seat] else [None] * 3, strict=True))
            | _estimate("rating", "ci", league.rating[:, seat])
            | _estimate("equal_length", "equal_length", league.equal_length[:, seat])
            | {"standing": float(league.standing[seat])}
        )


def _estimate(name: str, stem: str, figures: Floats) -> Row:
    known = [None if np.isnan(figure) else figure for figure in figures.tolist()]
    return dict(zip((name, f"{stem}_low", f"{stem}_high"), known, strict=True))
