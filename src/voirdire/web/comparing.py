"""The viewer's page `/compare`."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response

from voirdire.errors import nearest
from voirdire.pages.comparison import Choice, comparison, models_of
from voirdire.results.paired.baseline import releases_in
from voirdire.results.paired.pairing import Side
from voirdire.store.output import Output
from voirdire.store.results import Results
from voirdire.web.app import Latest, show


def comparing(latest: Latest, out: Output, baselines: Mapping[str, Path]) -> APIRouter:
    """An address can name only the releases that are listed, and never a path."""
    pages = APIRouter()

    @pages.get("/compare")
    def compare(request: Request, choice: Annotated[Choice, Query()]) -> Response:
        releases = releases_in(out) | dict(baselines)
        if not request.query_params:
            with latest().cursor() as db:
                alone = len(models_of(db)) < 2
            choice.release_a = next(iter(baselines), _newest(releases) if alone else "")
        for name in {choice.release_a, choice.release_b} - {"", *releases}:
            raise HTTPException(404, f"There is no release {name!r}. {nearest(name, releases)}")
        with ExitStack() as held:
            then, now = (
                held.enter_context((held.enter_context(Results(releases[n])) if n else latest()).cursor())
                for n in (choice.release_a, choice.release_b)
            )
            models = models_of(then), models_of(now)
            _choose_models(choice, *models)
            sides = Side(then, choice.a), Side(now, choice.b)
            absent = [side.model for side, own in zip(sides, models, strict=True) if side.model not in own]
            is_one = (choice.a, choice.release_a) == (choice.b, choice.release_b)
            found = None if absent or is_one else comparison(*sides, choice)
        return show(
            request,
            "compare.html",
            choice=choice,
            releases=releases,
            models=models,
            absent=absent,
            found=found,
        )

    return pages


def _newest(releases: Mapping[str, Path]) -> str:
    return max(releases, key=lambda name: releases[name].stat().st_mtime, default="")


def _choose_models(choice: Choice, in_a: list[str], in_b: list[str]) -> None:
    """Where the address names none: a model and its own past, or else the best two."""
    if choice.release_a != choice.release_b:
        both = choice.a or choice.b or next((model for model in in_b if model in in_a), "")
        choice.a = choice.a or (both if both in in_a else next(iter(in_a), ""))
        choice.b = choice.b or (both if both in in_b else next(iter(in_b), ""))
    else:
        choice.b = choice.b or next((model for model in in_b if model != choice.a), choice.a)
        choice.a = choice.a or next((model for model in in_a if model != choice.b), choice.b)
