import json
import os
import signal
import sys
import tempfile
from itertools import pairwise

import psutil
import pytest
import yaml

from tests.engine_support import doomed_run, project, truths, verdicts
from tests.gguf_model import model_file
from tests.support import ROOT, program, score, under_way, wait_until
from voirdire.errors import InputError
from voirdire.guard import free_port
from voirdire.judging.judgments import cells_of
from voirdire.pipeline.inputs import read_inputs
from voirdire.pipeline.run import Run
from voirdire.providers.builtin.vllm import VllmJudge
from voirdire.providers.launch import engine
from voirdire.providers.launch.command import server_command
from voirdire.settings.project import load_project

# Notes its start, and who else was running then. It then becomes the simulator, or what it is told.
SERVER = f"""
import json, os, sys, time
notes, mood, *flags = sys.argv[1:]
earlier = [json.loads(line)["pid"] for line in open(notes)]
def alive(pid):
    try:
        return os.kill(pid, 0) is None
    except OSError:
        return False
with open(notes, "a") as file:
    start = dict(pid=os.getpid(), mood=mood, env=dict(os.environ), beside=[p for p in earlier if alive(p)])
    print(json.dumps(start), file=file)
if mood == "dies":
    sys.exit("out of memory")
if mood == "sleeps":
    time.sleep(600)
os.execv(sys.executable, [sys.executable, {str(ROOT / "benchmarks" / "simulator.py")!r}, *flags])
"""


class Servers:
    def __init__(self, folder):
        self.notes = folder / "starts.jsonl"
        self.notes.touch()
        (folder / "server.py").write_text(SERVER)

    def judge(self, mood="serves", model="steady", port="{port}", launch=None, **keys):
        command = [sys.executable, "{folder}/server.py", str(self.notes), mood, "--port", port]
        return {"provider": "vllm", "model": model, "launch": {"command": command} | (launch or {}), **keys}

    def starts(self):
        return [json.loads(line) for line in self.notes.read_text().split("\n")[:-1]]

    def running(self):
        return [start["pid"] for start in self.starts() if psutil.pid_exists(start["pid"])]


@pytest.fixture(autouse=True)
def own_gpus(tmp_path, monkeypatch):
    """The GPUs' locks lie in the temporary folder, and tests must not wait for each other."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


@pytest.fixture
def servers(tmp_path):
    servers = Servers(tmp_path)
    yield servers
    assert servers.running() == []


def problems(config):
    return " ".join(score(config)[0].problems)


def test_llama_server_is_started_judges_and_is_stopped(tmp_path):
    program("llama-server")
    judge = {"provider": "vllm", "model": "smol", "weights": model_file(), "one_token": True}
    judge |= {"context_window": 2048, "concurrency": 2, "timeout": 600, "launch": {"args": ["--threads", 1]}}
    summary, results = score(project(tmp_path, {"j": judge}))
    assert (summary.rated, summary.calls) == (3, 3)
    assert set(verdicts(results)) == {"s0", "s1", "s2"}
    assert not [child for child in psutil.Process().children(recursive=True) if "llama" in child.name()]
    log = load_project(tmp_path / "voirdire.yaml").out.folder / "logs" / "j.log"
    assert "127.0.0.1" in log.read_text()

    log.unlink()
    summary, _ = score(project(tmp_path, {"j": judge}, samples=2))
    assert (summary.rated, summary.calls, log.exists()) == (2, 0, False)


def test_llama_server_with_a_broken_model_names_its_log(tmp_path):
    program("llama-server")
    (tmp_path / "broken.gguf").write_bytes(b"GGUF, but no more")
    config = project(tmp_path, {"j": {"provider": "vllm", "model": "broken.gguf", "launch": True}})
    log = load_project(config).out.folder / "logs" / "j.log"
    assert f"ended before it was ready. See {log}" in problems(config)
    assert "broken.gguf" in log.read_text()


def test_the_arguments_and_the_model_file_are_part_of_the_identity_and_the_port_is_not(tmp_path, servers):
    (tmp_path / "steady").write_text("weights")
    summary, results = score(project(tmp_path, {"j": servers.judge()}))
    assert (summary.calls, verdicts(results)) == (3, truths(3))
    assert score(project(tmp_path, {"j": servers.judge()}, samples=2))[0].calls == 0
    assert len(servers.starts()) == 1
    assert score(project(tmp_path, {"j": servers.judge(launch={"args": ["--prefix"]})}))[0].calls == 3
    (tmp_path / "steady").write_text("other weights")
    assert score(project(tmp_path, {"j": servers.judge()}))[0].calls == 3


def test_bad_weights_start_nothing(tmp_path, servers):
    (tmp_path / "model.gguf").write_text("damaged")
    judge = servers.judge(weights={"path": "model.gguf", "sha256": "0" * 64})
    assert "checksum" in problems(project(tmp_path, {"j": judge}))
    assert servers.starts() == []


def test_judges_on_one_gpu_take_turns(tmp_path, servers):
    judges = {
        "j": servers.judge(),
        "k": servers.judge(model="steady-2", launch={"gpu": "1,0"}),
        "l": servers.judge("dies", model="steady-3"),
    }
    _, results = score(project(tmp_path, judges))
    assert verdicts(results, "j") == verdicts(results, "k") == truths(3)
    assert [start["beside"] for start in servers.starts()] == [[], [], []]


def test_judges_on_two_gpus_run_side_by_side_and_stop_when_cancelled_while_starting(tmp_path, servers):
    judges = {f"j{n}": servers.judge("sleeps", f"steady-{n}", launch={"gpu": n % 2}) for n in range(3)}
    with under_way(project(tmp_path, judges)):
        wait_until(lambda: len(servers.running()) == 2)
    assert sorted(start["env"]["CUDA_VISIBLE_DEVICES"] for start in servers.starts()) == ["0", "1"]


def test_a_server_does_not_outlive_a_killed_run_and_its_gpu_is_free_again(tmp_path, servers):
    with doomed_run(project(tmp_path, {"j": servers.judge("sleeps")})):
        wait_until(servers.running)
    wait_until(lambda: not servers.running())
    assert score(project(tmp_path, {"j": servers.judge()}))[0].rated == 3


def test_a_server_that_is_never_ready_is_given_up(tmp_path, servers):
    said = problems(project(tmp_path, {"j": servers.judge("sleeps", startup_wait=0.5)}))
    assert "not ready within 0.5 s" in said
    assert "j.log" in said


def test_a_server_that_dies_at_work_stops_the_judge(tmp_path, servers):
    config = project(tmp_path, {"j": servers.judge(launch={"args": ["--latency", 600]})})
    with under_way(config) as run:
        wait_until(lambda: run.pool.dispatcher.states["j"].calls)
        os.kill(servers.running()[0], signal.SIGKILL)
        assert "in the middle of the run" in wait_until(lambda: run.pool.stopped("j"))
    assert len(servers.starts()) == 1


def test_an_idle_server_gives_up_its_gpu_and_comes_back(tmp_path, servers, monkeypatch):
    with Run(load_project(project(tmp_path, {"j": servers.judge()}))) as run:
        pool = run.pool
        pool.submit(pool.caller("j")._open()).result()
        with monkeypatch.context() as patch:
            patch.setattr(engine, "IDLE_SECONDS", 0)
            wait_until(lambda: not servers.running())
        cells = cells_of(read_inputs(run).samples.rows(0, 3), run.rubric.rules_for, checks=False)
        asked = [pool.ask("j", cells[:1]), pool.ask("j", cells[1:])]
        assert [status for job in asked for status in job.result()["status"]] == ["rated"] * 3
        assert len(servers.starts()) == 2


def test_the_server_gets_no_key_but_its_own_and_no_shell(tmp_path, servers, monkeypatch):
    withheld = ["OPENAI_API_KEY", "ANTHROPIC_AUTH_TOKEN", "MISTRAL_API_KEY", "PREFECT_API_KEY", "THEIRS"]
    for name in (*withheld, "OURS", "HF_TOKEN"):
        monkeypatch.setenv(name, f"secret-{name}")
    mood = '$HOME; {"name": "{name}"} {other}'
    other = {"provider": "vllm", "model": "m", "base_url": "http://127.0.0.1:1", "api_key_env": "THEIRS"}
    judges = {"j": servers.judge(mood, api_key_env="OURS"), "other": other}
    assert score(project(tmp_path, judges, local_only=True), only=["j"])[0].calls == 3
    (start,) = servers.starts()
    env = start["env"]
    assert not env.keys() & {*withheld, "CUDA_VISIBLE_DEVICES"}
    assert (env["VLLM_API_KEY"], env["HF_TOKEN"]) == ("secret-OURS", "secret-HF_TOKEN")
    assert env["VLLM_NO_USAGE_STATS"] == env["HF_HUB_OFFLINE"] == "1"
    assert start["mood"] == '$HOME; {"name": "steady"} {other}'


def test_the_server_gets_a_made_key_and_its_log_replaces_no_file_of_the_users(tmp_path, servers):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/j.log").write_text("mine")
    assert score(project(tmp_path, {"j": servers.judge()}, output="."))[0].rated == 3
    env = servers.starts()[0]["env"]
    assert env["VLLM_API_KEY"] == env["LLAMA_API_KEY"] and len(env["VLLM_API_KEY"]) > 30
    assert (tmp_path / "logs/j.log").read_text() == "mine" and (tmp_path / "logs/j-2.log").exists()


def test_a_fixed_port_is_used_unless_another_server_has_it(tmp_path, servers, sim):
    taken = servers.judge(port=str(sim.port), base_url=sim.url)
    assert "another server already listens" in problems(project(tmp_path, {"j": taken}))
    assert (sim.calls(), servers.starts()) == (0, [])
    port = free_port()
    free = servers.judge(port=str(port), base_url=f"http://127.0.0.1:{port}")
    assert score(project(tmp_path, {"j": free}))[0].rated == 3


def test_a_missing_program_is_named(tmp_path):
    judge = {"provider": "vllm", "model": "m", "launch": {"command": ["no-such-server", "{port}"]}}
    assert "no-such-server was not found" in problems(project(tmp_path, {"j": judge}))


def command(folder, **keys):
    entry = {"provider": "vllm", "model": "Qwen/Qwen3-32B", "launch": True} | keys
    judge = VllmJudge.model_validate(entry, context={"folder": folder})
    return server_command("j", judge, folder, local_only=False)


def test_vllm_gets_its_flags_and_the_verified_weights(tmp_path):
    (tmp_path / "qwen").mkdir()
    made = command(tmp_path, weights="qwen", context_window=8192, launch={"args": ["--dtype", "half"]})
    assert " ".join(made.arguments(7)) == (
        f"vllm serve {tmp_path}/qwen --host 127.0.0.1 --port 7 --served-model-name Qwen/Qwen3-32B "
        "--enable-prefix-caching --enable-prompt-tokens-details --max-model-len 8192 "
        "--reasoning-parser qwen3 --dtype half"
    )


@pytest.mark.parametrize(
    ("keys", "parser"),
    [
        ({"model": "deepseek-ai/DeepSeek-R1-0528-Qwen3-8B"}, "deepseek_r1"),
        ({"model": "Qwen/Qwen3-4B-Instruct-2507"}, None),
        ({"one_token": True}, None),
        ({"launch": {"reasoning_parser": "none"}}, None),
        ({"model": "zai-org/GLM-4.5", "launch": {"reasoning_parser": "glm45"}}, "glm45"),
    ],
)
def test_the_reasoning_parser(tmp_path, keys, parser):
    words = command(tmp_path, **keys).arguments(7)
    assert dict(pairwise(words)).get("--reasoning-parser") == parser


def test_a_model_beside_the_verified_weights_is_refused(tmp_path):
    for name in ("a.gguf", "b.gguf"):
        (tmp_path / name).touch()
    assert str(tmp_path / "a.gguf") in command(tmp_path, model="a.gguf", weights="*.gguf").arguments(7)
    with pytest.raises(InputError, match="not among the judge's weights"):
        command(tmp_path, model="a.gguf", weights="b.gguf")


def test_gpu_numbers_count_among_the_visible_ones(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    assert command(tmp_path, launch={"gpu": 1}).environment(None, frozenset())["CUDA_VISIBLE_DEVICES"] == "6"
    with pytest.raises(InputError, match="holds only 2"):
        command(tmp_path, launch={"gpu": 2})


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"launch": {"command": "serve --port {port}"}}, "as a list"),
        ({"launch": {"command": ["serve"]}}, "needs .{port}"),
        ({"launch": {"args": ["--host=0.0.0.0"]}}, "cannot set --host"),
        ({"launch": {"gpu": "../0"}}, "launch.gpu"),
        ({"base_url": "http://gpu.example:8000"}, "base_url must be"),
        ({"engine": "ollama"}, "needs launch.command"),
        ({"model": "gone.gguf"}, "no model at"),
    ],
)
def test_bad_entries_are_refused(tmp_path, keys, complaint):
    with pytest.raises(InputError, match=complaint):
        command(tmp_path, **keys)


def test_the_manifest_serves_what_launch_would(tmp_path):
    parts = {part["kind"]: part for part in yaml.safe_load_all((ROOT / "deployments/vllm.yaml").read_text())}
    pod = parts["Deployment"]["spec"]["template"]
    (container,) = pod["spec"]["containers"]
    words = [word.replace("0.0.0.0", "127.0.0.1") for word in container["command"] + container["args"]]
    assert words == command(tmp_path, context_window=16384).arguments(container["ports"][0]["containerPort"])
    assert parts["Service"]["spec"]["selector"] == pod["metadata"]["labels"]
    assert parts["NetworkPolicy"]["spec"]["podSelector"]["matchLabels"] == pod["metadata"]["labels"]
