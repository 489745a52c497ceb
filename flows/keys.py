"""API keys from Prefect's Secret blocks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from prefect.blocks.system import Secret

from voirdire.settings.project import Project


@contextmanager
def secret_keys(project: Project) -> Iterator[None]:
    """Where a judge's variable is not set, `OPENAI_API_KEY` say, the block `openai-api-key` fills it."""
    wanted = {variable for judge in project.judges.values() for variable in judge.secret_variables()}
    missing = [variable for variable in wanted if not os.environ.get(variable)]
    try:
        for variable in missing:
            with suppress(ValueError):  # there is no such block
                block: Any = Secret.load(variable.lower().replace("_", "-"))
                os.environ[variable] = str(block.get())
        yield
    finally:
        for variable in missing:
            os.environ.pop(variable, None)
