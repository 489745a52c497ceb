"""One `voirdire serve`, with its own Prefect home, for all of these tests."""

import json
import os
import re
import select
import signal
import socket
import sqlite3
import sys
import urllib.error
import urllib.request
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import yaml
from playwright.sync_api import expect, sync_playwright

import voirdire
from tests.serving import Api, append, project, running
from tests.support import ROOT, VOIRDIRE, cli, program, score, simulator, wait_until, write_project
from voirdire.guard import free_port
from voirdire.pipeline.drift import ASKED_AGAIN
from voirdire.settings.project import load_project

FLOWS = ["score", "rescore", "validate", "audit", "probe", "tune", "release"]
KEY, TEXT = "sk-never-to-be-seen-0815", "was handled by the support desk"
PREFECT = [sys.executable, "-m", "prefect"]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Its project has 40 samples judged, and 5 more appended since."""
    folder, port = tmp_path_factory.mktemp("served"), free_port()
    with simulator(folder) as sim, socket.create_server(("127.0.0.1", 0)) as proxy:
        judges = {"main": sim.judge("steady-main"), "strong": sim.judge("steady-strong", panel=False)}
        schedule = {"cron": "* * * * *", "timezone": "Europe/Berlin"}
        config = project(folder / "project", judges, 40, reference="strong", schedule=schedule)
        score(config)
        append(config, range(40, 45))
        env, log = {"PREFECT_HOME": str(folder / "home")}, folder / "serve.log"
        env |= dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{proxy.getsockname()[1]}")
        env |= {"no_proxy": "127.0.0.1,localhost"}
        with running([*VOIRDIRE, "serve", "-c", config, "--port", port], log, **env, JUDGE_KEY=KEY) as serve:
            wait_until(lambda: "Ctrl-C" in log.read_text() or not serve.running(), 300)
            assert serve.running(), log.read_text()
            ui = f"http://127.0.0.1:{port}"
            api = Api(f"{ui}/api", re.search(r"Password: (\S+)", log.read_text())[1])
            yield SimpleNamespace(
                api=api, ui=ui, sim=sim, config=config, env=env, home=folder / "home", port=port
            )
        assert not (folder / "home" / "voirdire-serve.url").exists()
        assert not select.select([proxy], [], [], 0)[0], (
            f"a call left this machine: {proxy.accept()[0].recv(99)}"
        )


@pytest.fixture(scope="module")
def fired(served):
    """The first run that the schedule made. Then the schedule is paused."""
    api = served.api

    def begun():
        return [run for run in api.runs_of("rescore") if run["state_type"] != "SCHEDULED"]

    wait_until(begun, 300)
    api(f"deployments/{api.deployment('rescore')['id']}/pause_deployment", {})
    for run in begun():
        api.end_of(run["id"])
    return min(begun(), key=lambda run: run["expected_start_time"])


def assert_server_never_saw(served, *secrets):
    with closing(sqlite3.connect(f"file:{served.home / 'prefect.db'}?mode=ro", uri=True)) as db:
        everything = "\n".join(db.iterdump())
    assert "shard 1" in everything
    assert [secret for secret in secrets if secret in everything] == []


def test_every_parameter_is_typed_described_and_has_a_default(served):
    for name in FLOWS:
        deployment = served.api.deployment(name)
        schema = deployment["parameter_openapi_schema"]
        assert deployment["description"] and not schema.get("required")
        assert all(field["type"] and field["description"] for field in schema["properties"].values())
        zones = [found["schedule"]["timezone"] for found in deployment["schedules"]]
        assert zones == (["Europe/Berlin"] if name == "rescore" else [])


def test_other_web_pages_cannot_use_the_server(served):
    def get(**headers):
        return urllib.request.urlopen(urllib.request.Request(f"{served.ui}/api/health", headers=headers))

    assert "access-control-allow-origin" not in get(Origin="http://page.invalid").headers
    with pytest.raises(urllib.error.HTTPError, match="400"):
        get(Host="page.invalid")


def test_other_users_need_the_password(served, tmp_path):
    for password in ("", "voirdire:wrong"):
        with pytest.raises(urllib.error.HTTPError, match="401"):
            Api(served.api.url, password).start("score")
    config = write_project(tmp_path, [{"answer": "Yes."}], [{"id": "c", "check": "word_count", "max": 9}])
    done = cli("run", "-c", config, env={"PREFECT_HOME": str(tmp_path), "PREFECT_API_URL": served.api.url})
    assert done.returncode == 1 and "Set PREFECT_API_AUTH_STRING" in done.stderr
    assert not (served.home / "prefect.db").stat().st_mode & 0o077


def test_the_release_form_asks_for_what_the_release_shows(served):
    notes = served.api.deployment("release")["parameter_openapi_schema"]["properties"]["notes"]
    assert notes["description"].startswith("Known weaknesses.")
    assert ">Known weaknesses<" in (ROOT / "src/voirdire/pages/templates/report.html").read_text()


def test_a_port_in_use_is_named(served):
    result = cli("serve", "-c", served.config, "--port", served.port, cwd=served.home, env=served.env)
    assert result.returncode == 1 and f"Port {served.port} cannot be used" in result.stderr


def test_a_second_project_gets_its_own_deployments_and_ctrl_c_ends_its_run(served, tmp_path):
    api, log = served.api, tmp_path / "serve.log"
    with simulator(tmp_path, "--latency", 0.1) as slow:
        config = project(tmp_path, {"a": slow.judge(concurrency=1)}, 1000)
        env = served.env | {"PREFECT_API_URL": api.url}
        with running([*VOIRDIRE, "serve", "-c", config], log, **env) as serve:
            wait_until(lambda: "Ctrl-C" in log.read_text() or not serve.running(), 300)
            name = re.search(r"score/score-\w+", log.read_text())[0]
            run = api(f"deployments/{api(f'deployments/name/{name}')['id']}/create_flow_run", {})["id"]
            wait_until(slow.calls, 300)
            [process] = psutil.Process(serve._process.pid).children()
            os.killpg(process.pid, signal.SIGINT)
            wait_until(lambda: not serve.running())
    assert api.state(run)["type"] in ("CANCELLED", "CRASHED")
    assert served.ui in log.read_text()
    assert served.api.deployment("score")["parameters"] == {"config": str(served.config)}


def test_run_uses_the_served_server(served, tmp_path):
    config = project(tmp_path, {"a": served.sim.judge("steady-cli")})
    assert cli("run", "-c", config, env=served.env).returncode == 0
    assert str(config) in [run["parameters"].get("config") for run in served.api("flow_runs/filter", {})]
    assert not (served.home / "voirdire-temporary.log").exists()


def test_a_dead_judge_fails_the_run_and_nothing_private_reaches_the_server(served, tmp_path):
    """The dead judge's errors repeat the key and the sample. So does the complaint about the CSV."""
    script = tmp_path / "script.json"
    error = {"status": 400, "body": {"error": {"message": f"Bad request with {KEY}: Ticket {TEXT}"}}}
    script.write_text(json.dumps(dict.fromkeys("0123", error)))
    (tmp_path / "rows.csv").write_text(f"1,Ticket {TEXT}\n2,Another\n")
    headless = write_project(
        tmp_path / "csv",
        criteria=[{"id": "c", "ask": "Good?"}],
        samples=tmp_path / "rows.csv",
        judges={"a": served.sim.judge()},
    )
    with simulator(tmp_path, "--script", script) as sim:
        judges = {"dead": sim.judge("scripted", api_key_env="JUDGE_KEY"), "liar": sim.judge("liar")}
        config = project(tmp_path, judges | {"well": sim.judge(api_key_env="JUDGE_KEY")}, 4, retries=0)
        runs = [served.api.start("score", config=str(path)) for path in (config, headless)]
        short, refused = map(served.api.end_of, runs)
    assert (short["type"], short["name"]) == ("FAILED", "Shortfall") and "dead" in short["message"]
    assert "leaderboard" in served.api.artifacts(runs[0])
    assert refused["type"] == "FAILED" and "rows.csv" in refused["message"]
    assert TEXT in (tmp_path / "csv" / "results" / "refused.txt").read_text()
    wait_until(lambda: len(served.api.of_run("task_runs", runs[0])) == 8)
    assert_server_never_saw(served, KEY, TEXT)


def test_cancelling_loses_nothing(served, tmp_path):
    with simulator(tmp_path, "--latency", 0.1) as slow:
        config = project(tmp_path, {"a": slow.judge(concurrency=2)}, 1000)
        run = served.api.start("score", config=str(config))
        wait_until(lambda: 0 < served.api.artifacts(run).get("progress-a", 0) < 100, 300)
        served.api(f"flow_runs/{run}/set_state", {"state": {"type": "CANCELLING"}})
        assert served.api.end_of(run)["type"] == "CANCELLED"
        with load_project(config).out.locked(wait=True):
            paid = slow.calls()
    assert 0 < paid < 2000
    with simulator(tmp_path, port=slow.port) as fast:
        summary, _ = score(config)
        assert summary.rated == 2000 and paid + fast.calls() <= 2000 + 2  # two were in flight


def test_a_process_worker_runs_prefect_yaml_with_a_key_from_a_secret_block(served, tmp_path):
    config = project(tmp_path, {"a": served.sim.judge("steady-pool", api_key_env="POOL_KEY")})
    text = (ROOT / "deployments" / "prefect.yaml").read_text()
    assert [entry["name"] for entry in yaml.safe_load(text)["deployments"]] == FLOWS
    (tmp_path / "prefect.yaml").write_text(text.replace("- name: ", "- name: pool-"))
    api, env = served.api, served.env | {"PREFECT_API_URL": served.api.url}
    save = f"from prefect.blocks.system import Secret; Secret(value='{KEY}-pool').save('pool-key')"
    steps = f"""
        cd "$1"; shift
        "$1" -c "{save}"
        "$@" work-pool create voirdire --type process
        "$@" --no-prompt deploy --all
        exec "$@" worker start --pool voirdire"""
    log, env = tmp_path / "worker.log", env | {"PREFECT_WORKER_QUERY_SECONDS": "1"}
    env["PREFECT_API_AUTH_STRING"] = api.password
    with running(["sh", "-ec", steps, "sh", tmp_path, *PREFECT], log, **env) as worker:
        wait_until(lambda: "started!" in log.read_text() or not worker.running(), 300)
        assert worker.running(), log.read_text()
        pooled = {d["name"]: d["id"] for d in api("deployments/filter", {}) if d["work_pool_name"]}
        assert sorted(pooled) == sorted(f"pool-{name}" for name in FLOWS)
        run = api(f"deployments/{pooled['pool-score']}/create_flow_run", {})["id"]
        assert api.end_of(run)["type"] == "COMPLETED", log.read_text()
    assert served.sim.calls("steady-pool") == 40
    assert voirdire.load(config).rows("SELECT rated FROM runs") == [{"rated": 40}]
    assert_server_never_saw(served, KEY, TEXT)


def test_a_schedule_fires_and_judges_only_the_appended_rows(served, fired):
    assert fired["auto_scheduled"] and served.api.state(fired["id"])["type"] == "COMPLETED"
    runs = voirdire.load(served.config).rows(
        "SELECT flow, samples, rated, calls, scores FROM runs ORDER BY run_id"
    )
    assert [(run["flow"], run["samples"], run["rated"], run["calls"]) for run in runs[:2]] == [
        ("score", 40, 160, 160),
        ("rescore", 45, 180, 2 * (5 * 2 + ASKED_AGAIN)),
    ]
    assert all(run["scores"] for run in runs)
    seen = served.sim.stats()["steady-main"]
    assert seen["repeats"] == ASKED_AGAIN * sum(run["flow"] == "rescore" for run in runs)
    assert seen["calls"] - seen["repeats"] == 45 * 2
    assert "drift" not in served.api.artifacts(fired["id"])["alerts"]


def test_chromium_triggers_score_and_sees_its_graph_cached_shards_and_artifacts(served, fired):
    api, deployment = served.api, served.api.deployment("score")["id"]
    earlier = {run["id"] for run in api.runs_of("score")}
    with sync_playwright() as playwright:
        loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=[loopback_only])
        page = browser.new_page(viewport={"width": 1400, "height": 1000})
        page.set_default_timeout(120_000)
        expect.set_options(timeout=120_000)
        page.goto(f"{served.ui}/v2/deployments/deployment/{deployment}")
        page.locator("input[type=password]").fill(api.password)
        page.keyboard.press("Enter")
        for _ in range(5):  # Prefect answers 503 while its database is busy
            page.get_by_role("button", name="Run", exact=True).click()
            with page.expect_response("**/create_flow_run") as created:
                page.get_by_role("menuitem", name="Quick run").click()
            if created.value.status != 503:
                break
        [run] = wait_until(lambda: {run["id"] for run in api.runs_of("score")} - earlier)
        assert api.end_of(run)["type"] == "COMPLETED"
        wait_until(lambda: [task["state_type"] for task in api.of_run("task_runs", run)] == ["COMPLETED"] * 7)
        with page.expect_response("**/graph-v2*") as drawn:  # the graph is pixels on a canvas
            page.goto(f"{served.ui}/v2/runs/flow-run/{run}")
        nodes = dict(drawn.value.json()["nodes"])
        edges = {
            (nodes[up["id"]]["label"], node["label"]) for node in nodes.values() for up in node["parents"]
        }
        for shard in ("main, shard 1", "strong, shard 1"):
            path = ["extract", shard, "aggregate", "validate", "publish", "report"]
            assert edges >= set(pairwise(path))
        expect(page.locator("canvas").first).to_be_visible()
        page.get_by_role("tab", name="Task Runs").click()
        expect(page.get_by_text("strong, shard 1").first).to_be_visible()
        expect(page.get_by_text("Cached", exact=True).nth(1)).to_be_visible()
        page.get_by_role("tab", name="Artifacts").click()
        for key in ("progress-main", "validation", "alerts"):
            expect(page.get_by_text(key, exact=True).first).to_be_visible()
        [board] = [found["id"] for found in api.of_run("artifacts", run) if found["key"] == "leaderboard"]
        page.locator(f'a[href*="{board}"]').first.click()
        expect(page.get_by_role("columnheader", name="score (95% interval)")).to_be_visible()
        expect(page.get_by_role("cell", name="m1", exact=True)).to_be_visible()
        browser.close()


def test_the_other_deployments_run_with_their_defaults_and_take_turns(served, fired):
    runs = {name: served.api.start(name) for name in FLOWS[2:] if name != "tune"}  # it needs labels
    for name, run in runs.items():
        state = served.api.end_of(run)
        assert state["type"] == "COMPLETED", (name, state["message"])
        assert served.api.artifacts(run)
    assert Path(state["message"].removeprefix("Released as ").rstrip(".")).is_dir()
    assert_server_never_saw(served, KEY, TEXT)
