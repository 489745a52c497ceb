"""What shared prefixes save on real models: on llama-server with its four slots, and in `local`.

Usage: python -m benchmarks.prefixes MODEL.gguf [CACHE_MIB]

CACHE_MIB is the server's store of earlier prompts. The server's default, 8,192, holds a small part of a real
job for a real model, but all of this one. The default here, 64, holds a small part of this one.
"""

import asyncio
import importlib
import random
import re
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks import harness, workload
from benchmarks.projects import write_config
from voirdire.flows.server import is_up
from voirdire.guard import free_port
from voirdire.judging.engine import Engine, Request
from voirdire.judging.judgments import Cell, cells_of
from voirdire.judging.protocol import Question
from voirdire.providers.pool import JudgePool
from voirdire.rubric.load import load_rubric
from voirdire.samples.sample import Sample
from voirdire.settings.project import load_project

SLOTS, ANSWERS, CRITERIA = 4, 32, 5
SHAPES = 4, 1
LOCAL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ORDERS = ["voirdire", "as in the file", "shuffled", "as in the file, one at a time"]


@contextmanager
def llama_server(folder: Path, model: str, cache: str) -> Iterator[str]:
    url = f"http://127.0.0.1:{(port := free_port())}"
    command = ["llama-server", "--model", model, "--metrics", "--cache-ram", cache]
    with harness.listening(command, port, folder / "llama.log", lambda: is_up(url)):
        yield url


def computed_tokens(url: str) -> float:
    with urllib.request.urlopen(f"{url}/metrics") as reply:
        return float(re.findall(r"^llamacpp:prompt_tokens_total (.*)", reply.read().decode(), re.M)[0])


async def send_all(engine: Engine, requests: list[Request], at_once: int) -> None:
    """As a tool would that takes no care of the order."""
    waiting = iter(requests)

    async def slot() -> None:
        for request in waiting:
            request.max_tokens = 1
            await engine.send(request)

    await engine.open()
    await asyncio.gather(*(slot() for _ in range(at_once)))
    await engine.close()


@contextmanager
def job(judge: dict[str, Any], models: int) -> Iterator[tuple[JudgePool, list[Cell]]]:
    rubric = [{"id": f"c{n}", "ask": workload.ask(n)} for n in range(CRITERIA)]
    rows = [workload.sample(n, models) for n in range(ANSWERS)]
    samples = [
        Sample(r["id"], r["task"], r["model"], r["question"], r["context"], answer=r["answer"]) for r in rows
    ]
    with harness.scratch() as folder:
        project = load_project(write_config(folder, samples="none", rubric=rubric, judges={"j": judge}))
        with JudgePool(project, load_rubric(project)) as pool:
            yield pool, cells_of(samples, pool.rubric.rules_for, checks=False)


def judge_all(pool: JudgePool, cells: list[Cell]) -> None:
    assert pool.ask("j", cells).result()["score"].count() == len(cells)


def on_server(url: str, order: str, models: int) -> tuple[float, float]:
    """Prompt tokens for each judgment, as the server counts them, and seconds."""
    judge = {"provider": "vllm", "engine": "llamacpp", "base_url": url, "model": "m", "one_token": True}
    with job(judge, models) as (pool, cells):
        started = time.perf_counter()
        if order == "voirdire":
            judge_all(pool, cells)
        else:
            engine = pool.caller("j").engine
            requests = [engine.request(Question(*cell)) for cell in cells]
            if order == "shuffled":
                random.Random(0).shuffle(requests)
            pool.submit(send_all(engine, requests, 1 if "one at a time" in order else SLOTS)).result()
        return computed_tokens(url) / len(cells), time.perf_counter() - started


def in_process(models: int, concurrency: int | None) -> float:
    """Seconds, with the loading of the model but not that of PyTorch."""
    importlib.import_module("voirdire.providers.builtin.local.models")
    with job({"provider": "local", "model": LOCAL, "concurrency": concurrency}, models) as (pool, cells):
        started = time.perf_counter()
        judge_all(pool, cells)
        return time.perf_counter() - started


def main(model: str, cache: str = "64") -> None:
    print("| answers to a context | order | tokens computed for each judgment | s |")
    for models in SHAPES:
        for order in ORDERS:
            with harness.scratch() as folder, llama_server(folder, model, cache) as url:
                tokens, seconds = on_server(url, order, models)
            print(f"| {models} | {order} | {tokens:.0f} | {seconds:.0f} |", flush=True)
    print("| answers to a context | `local`, s | one input at a time, s |")
    for models in SHAPES:
        print(f"| {models} | {in_process(models, None):.1f} | {in_process(models, 1):.1f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
