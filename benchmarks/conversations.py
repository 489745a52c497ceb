"""Time and memory to read conversations of 20 turns with tool calls, and to check and score them.

Usage: python -m benchmarks.conversations [CONVERSATIONS...]

Each step runs in a process of its own. "Read" ends with the samples' Parquet file. "Run" is the whole
flow from the start, with one check of each scope and without Prefect's server.
"""

import json
import random
import shutil
import sys
from pathlib import Path
from typing import Any

from benchmarks.harness import scratch, timed
from benchmarks.projects import score, write_config
from voirdire.rubric.load import load_rubric
from voirdire.samples.extract import extract
from voirdire.settings.project import load_project
from voirdire.store.results import Results

WORDS = [f"word{n}" for n in range(5000)]
CRITERIA = [
    {"id": "tools", "check": "tool_calls"},
    {"id": "short", "check": "char_count", "max": 1000},
    {"id": "calm", "check": "omits", "text": "!", "scope": "conversation"},
]


def conversation(number: int) -> dict[str, Any]:
    """About 6 kB. Every other one looks up the wrong order."""
    draw = random.Random(number)

    def said(role: str, words: int) -> dict[str, Any]:
        return {"role": role, "content": " ".join(draw.choices(WORDS, k=words))}

    messages = []
    for order in range(5):
        call = {"id": f"c{order}", "function": {"name": "find", "arguments": json.dumps({"order": order})}}
        messages += [
            said("user", 25),
            {"role": "assistant", "content": None, "tool_calls": [call]},
            said("tool", 35) | {"tool_call_id": call["id"]},
            said("assistant", 50),
        ]
    expected = [{"name": "find", "arguments": {"order": 9 * (number % 2)}}]
    names = {"model": f"m{number // 4 % 5}", "task": f"t{number // 20}", "repetition": number % 4}
    return names | {"messages": messages, "expected_tools": expected, "latency": draw.random()}


def measure(folder: Path, count: int) -> None:
    config = write_config(folder, samples="samples.jsonl", rubric=CRITERIA, judges={})
    with (folder / "samples.jsonl").open("w") as file:
        file.writelines(json.dumps(conversation(number)) + "\n" for number in range(count))
    steps = []
    for step in ("read", "run"):
        shutil.rmtree(folder / "results", ignore_errors=True)
        steps.append(timed(sys.executable, "-m", __spec__.name, step, config))
    with Results(folder / "results") as results:
        (passed,) = results.rows("SELECT count_if(passed) AS n FROM judgments WHERE criterion = 'tools'")
    assert passed["n"] == (count + 1) // 2, passed
    figures = " | ".join(f"{step.seconds:.1f} | {step.megabytes:.0f}" for step in steps)
    print(f"| {count:,} | {(folder / 'samples.jsonl').stat().st_size / 2**20:.0f} | {figures} |", flush=True)


def main(arguments: list[str]) -> None:
    match arguments:
        case ["read", config]:
            project = load_project(Path(config))
            extract(project, load_rubric(project))
        case ["run", config]:
            score(Path(config))
        case _:
            print("| conversations | file, MB | read, s | MB | run, s | MB |")
            for count in map(int, arguments or (10_000, 100_000)):
                with scratch() as folder:
                    measure(folder, count)


if __name__ == "__main__":
    main(sys.argv[1:])
