"""The Jinja templates behind prompts, and the fences that keep users' text from becoming markup."""

import re
import traceback
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from voirdire.digest import digest
from voirdire.errors import InputError, nearest
from voirdire.files.text import read_text

_TAGS = "context|question|answer|criterion|reference|sentence|correction"
_TAG = re.compile(rf"<(?=\s*+/?\s*+({_TAGS}))", re.IGNORECASE)
# Self-hosted servers would read these as the end of a turn.
_CONTROL_TOKEN = re.compile(r"<(?=[|｜][^<>\s]{1,40}[|｜]>|/?s>|(start|end)_of_turn>|[be]os>)|\[(?=/?INST\])")


def inert(text: object) -> str:
    """The text, with a zero-width space inside any chat control token."""
    return _CONTROL_TOKEN.sub("\\g<0>\u200b", str(text))


def inline(text: str) -> str:
    """For a place inside the criterion: inert, and with a zero-width space inside the prompt's own tags."""
    return _TAG.sub("<\u200b", inert(text))


def fence(text: object, name: str) -> str:
    """The text between tags that it cannot close, whatever it holds."""
    body = str(text)
    if "<" in body or "[" in body:
        body = inert(body)
        if re.search(rf"<\s*/?\s*({_TAGS}|{re.escape(name)})", body, re.IGNORECASE):
            name = f"{name}-{digest(body)[:12]}"
    return f"<{name}>\n{body}\n</{name}>"


class Templates:
    """The shipped templates of one language, less those that the user's folder replaces."""

    def __init__(self, sources: dict[str, str]) -> None:
        self.sources = sources
        self.environment = SandboxedEnvironment(
            loader=jinja2.DictLoader(sources),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            auto_reload=False,
        )
        self.environment.filters |= {"fence": fence, "inert": inert}

    @classmethod
    def load(cls, language: str, overrides: Path | None = None) -> "Templates":
        shipped = Path(str(files("voirdire.prompts")))
        paths = {p.name: p for folder in (shipped, shipped / language) for p in folder.glob("*.j2")}
        sources = {name: path.read_text("utf-8") for name, path in sorted(paths.items())}
        if overrides and not overrides.is_dir():
            raise InputError(f"{overrides}: no such folder of prompts.")
        own = sorted(overrides.glob("*.j2")) if overrides else []
        if overrides and not own:
            raise InputError(f"{overrides}: holds no templates. Known: {', '.join(sources)}.")
        for path in own:
            if path.name not in sources:
                raise InputError(f"{path}: replaces no template. {nearest(path.name, sources)}")
            sources[path.name] = read_text(path)
        templates = _compiled(tuple(sources.items()))
        for path in own:
            try:
                templates.environment.get_template(path.name)
            except jinja2.TemplateSyntaxError as error:
                raise InputError(f"{path}, line {error.lineno}: {error.message}") from None
        return templates

    def __reduce__(self) -> tuple[type["Templates"], tuple[dict[str, str]]]:
        return Templates, (self.sources,)

    def render(self, name: str, /, **values: Any) -> str:
        return rendered(self.environment.get_template(name), values)


@lru_cache(maxsize=8)
def _compiled(sources: tuple[tuple[str, str], ...]) -> Templates:
    return Templates(dict(sources))


def rendered(template: jinja2.Template, values: dict[str, Any]) -> str:
    try:
        return template.render(values).strip()
    except Exception as error:  # a template is the user's code, and can raise anything
        problem = _without_sample_text(error, template)
    # Raised out here, so that it does not carry the first error along.
    what = f"The prompt template {template.name}" if template.name else "A judge's prompt"
    raise InputError(f"{what} does not work: {problem}.")


def _without_sample_text(error: Exception, template: jinja2.Template) -> str:
    """An error's own words can quote the values, and they would end up in Prefect's database."""
    named = isinstance(error, jinja2.UndefinedError) and re.fullmatch(r"'\w+' is undefined", str(error))
    frames = traceback.extract_tb(error.__traceback__)
    lines = [f" in line {frame.lineno}" for frame in frames if frame.filename == template.filename]
    return (str(error) if named else type(error).__name__) + "".join(lines[-1:])
