"""The pages of `voirdire view`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, FastAPI, HTTPException, Query, Request, Response

from voirdire.pages import listings, standings
from voirdire.pages.answer_details import answer_details
from voirdire.pages.paging import page_of
from voirdire.pages.trust import measured_criteria, trust
from voirdire.pages.tuning import tune_page
from voirdire.results.conclusions import conclusions_of
from voirdire.results.text_tables import battle_tables, model_tables
from voirdire.store.output import Output
from voirdire.web.access import Access
from voirdire.web.app import Latest, application, show
from voirdire.web.comparing import comparing

_TABS = {
    "/": "Leaderboard",
    "/tasks": "Tasks",
    "/answers": "Answers",
    "/battles": "Battles",
    "/compare": "Compare",
    "/disputed": "Disputed",
    "/labels": "Labels",
    "/unrated": "Unrated",
    "/judges": "Judges",
    "/rubric": "Rubric",
    "/tuning": "Tuning",
}
Chosen = Annotated[listings.Filters, Query()]


def viewer(results_file: Path, access: Access, baselines: Mapping[str, Path] | None = None) -> FastAPI:
    """`baselines` are results to compare with, beside the output folder's releases."""
    latest, pages = Latest(results_file), APIRouter()

    @pages.get("/")
    def leaderboard(request: Request, judge: str = "panel", page: int = 1) -> Response:
        results = latest()
        return show(
            request,
            "leaderboard.html",
            run=standings.overview(results),
            conclusions=conclusions_of(results),
            board=standings.leaderboard(results, judge, page),
            grades=standings.grades(results),
            by_model=model_tables(results, judge),
            raters=standings.raters(results),
            battles=battle_tables(results, judge),
            judge=judge,
        )

    @pages.get("/battles")
    def battles(request: Request, filters: Chosen) -> Response:
        results = latest()
        choices = listings.choices(results, "model", "task", "criterion", "judge")
        page = listings.battles(results, filters)
        has_battles = results.value("SELECT count(*) FROM pairs")
        return show(
            request, "battles.html", page=page, filters=filters, choices=choices, has_battles=has_battles
        )

    @pages.get("/tasks")
    def tasks(request: Request, judge: str = "panel", models: int = 1, page: int = 1) -> Response:
        results = latest()
        heat = standings.heat_map(results, judge, models, page)
        return show(request, "tasks.html", heat=heat, raters=standings.raters(results), judge=judge)

    @pages.get("/answers")
    def answers(request: Request, filters: Chosen) -> Response:
        results = latest()
        page, choices = (
            listings.answers(results, filters),
            listings.choices(results, "model", "task", "judge"),
        )
        has_battles = results.value("SELECT count(*) FROM pairs")
        return show(
            request, "answers.html", page=page, filters=filters, choices=choices, has_battles=has_battles
        )

    @pages.get("/disputed")
    def disputed(request: Request, filters: Chosen) -> Response:
        results = latest()
        page, choices = (
            listings.disputed(results, filters),
            listings.choices(results, "model", "task", "criterion"),
        )
        return show(request, "disputed.html", page=page, filters=filters, choices=choices)

    @pages.get("/labels")
    def labels(request: Request, filters: Chosen) -> Response:
        results = latest()
        page, choices = (
            listings.differing(results, filters),
            listings.choices(results, "model", "task", "criterion", "judge"),
        )
        return show(request, "labels.html", page=page, filters=filters, choices=choices)

    @pages.get("/unrated")
    def unrated(request: Request, filters: Chosen) -> Response:
        results = latest()
        choices = listings.choices(results, "model", "task", "criterion", "judge", "cause")
        return show(
            request, "unrated.html", page=listings.unrated(results, filters), filters=filters, choices=choices
        )

    @pages.get("/answer")
    def answer(request: Request, sample_id: Annotated[str, Query(alias="id")]) -> Response:
        for details in list(answer_details(latest(), [sample_id])):
            return show(request, "answer.html", details=details)
        raise HTTPException(404, f"The latest results have no answer with the id {sample_id!r}.")

    @pages.get("/judges")
    def judges(request: Request, criterion: str = "") -> Response:
        results = latest()
        return show(
            request,
            "judges.html",
            trust=trust(results, criterion),
            grades=standings.grades(results, scales_only=False),
            criteria=measured_criteria(results),
            criterion=criterion,
        )

    @pages.get("/rubric")
    def rubric(request: Request, page: int = 1) -> Response:
        return show(request, "rubric.html", page=page_of(latest(), "FROM criteria", "position", number=page))

    @pages.get("/tuning")
    def tuning(request: Request, number: int = 0, variant: str = "", page: int = 1) -> Response:
        tune = tune_page(Output(results_file.parent).tuning, number, variant, page)
        return show(request, "tuning.html", tune=tune)

    pages.include_router(comparing(latest, Output(results_file.parent), baselines or {}))
    return application(pages, access, _TABS)
