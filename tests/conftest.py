import os
import tempfile

import pytest
from hypothesis import HealthCheck, settings

# Before Prefect is imported, so that no test touches the developer's own server or keys.
_PREFECT_HOME = tempfile.TemporaryDirectory(prefix="voirdire-prefect-", ignore_cleanup_errors=True)
os.environ["PREFECT_HOME"] = _PREFECT_HOME.name
for _name in (
    "PREFECT_API_URL",
    "PREFECT_API_AUTH_STRING",
    "PREFECT_SERVER_API_AUTH_STRING",
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "OPENAI_BASE_URL",
    "ANTHROPIC_BASE_URL",
):
    os.environ.pop(_name, None)
# The test workers fill the cores already, and threads that wait for each other would spin.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

from tests.mock import serving
from tests.support import program, simulator, warnings_said
from voirdire.flows.server import own_server

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def said():
    with warnings_said() as messages:
        yield messages


@pytest.fixture
def sim(tmp_path):
    with simulator(tmp_path) as running:
        yield running


@pytest.fixture(scope="session")
def prefect_url():
    with own_server() as url:
        yield url


@pytest.fixture
def prefect(prefect_url, monkeypatch):
    """A running Prefect server, which spares each `voirdire run` the start of its own."""
    monkeypatch.setenv("PREFECT_API_URL", prefect_url)
    return prefect_url


@pytest.fixture
def mock():
    with serving() as server:
        yield server


@pytest.fixture
def page():
    """Not shared: Playwright's event loop would stay running under other tests."""
    from playwright.sync_api import expect, sync_playwright

    executable = program("chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=executable).new_page()
        page.set_default_timeout(120_000)
        yield page
