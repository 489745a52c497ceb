"""Templates for the viewer, the report and the static site. Every value is escaped."""

from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from voirdire import wording

STATIC = Path(__file__).with_name("static")


def url(path: str, /, **query: Any) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


def _count(number: int | None) -> str:
    return "-" if number is None else f"{number:,}"


def _figure(number: float | None, digits: int = 2) -> str:
    return "-" if number is None else f"{number:.{digits}f}"


@cache
def asset(name: str) -> str:
    return (STATIC / name).read_text("utf-8")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=lambda value: "" if value is None else value,
    )
    environment.globals.update(
        url=url,
        asset=asset,
        POOLED_MEANS=wording.POOLED_MEANS,
        PARTIAL_MEANS=wording.PARTIAL_MEANS,
        WEIGHTED_MEANS=wording.WEIGHTED_MEANS,
    )
    environment.filters.update(
        percent=wording.percent,
        dollars=wording.dollars,
        interval=wording.interval,
        place=wording.place,
        coverage=wording.coverage,
        counted=wording.counted,
        mark=wording.mark,
        n=_count,
        figure=_figure,
        signed=wording.signed,
        signed_interval=wording.signed_interval,
    )
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)
