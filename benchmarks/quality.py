"""How often a real judge is right under voirdire, Phoenix evals and Inspect, and what that costs.

Usage: python -m benchmarks.quality MODEL.gguf --data FOLDER --peers PYTHON
Each tool and set gets a new llama-server with four slots. Seconds are that server's processor time.
"""

import argparse
import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

from benchmarks.harness import VOIRDIRE, listening, scratch
from benchmarks.known import NAMES, Known, Row, known
from benchmarks.letters import Truth
from voirdire.flows.server import is_up
from voirdire.guard import free_port
from voirdire.store.results import Results

TOOLS = ("voirdire", "phoenix", "inspect")


@contextmanager
def served(options: argparse.Namespace, folder: Path) -> Iterator[tuple[str, dict[str, float]]]:
    """A server's address, and what it has done by the end of the block."""
    port, log, used = free_port(), folder / "server.log", {}
    command = [options.server, "-m", options.model, "--alias", "judge", "--threads", options.threads]
    command += ["--parallel", 4, "--ctx-size", 16384]
    with listening(command, port, log, lambda: is_up(f"http://127.0.0.1:{port}")):
        (server,) = (p for p in psutil.Process().children(True) if p.name() == "llama-server")
        before = sum(server.cpu_times()[:2])
        yield f"http://127.0.0.1:{port}/v1", used
        used["seconds"] = sum(server.cpu_times()[:2]) - before
    lines = [line for line in log.read_text(errors="replace").splitlines() if " eval time =" in line]
    for name, of_prompt in ("prompt", True), ("reply", False):
        counts = [line.split(" ms /")[1].split()[0] for line in lines if ("prompt eval" in line) == of_prompt]
        used |= {name: sum(map(int, counts)), "calls": len(counts)}


def by_voirdire(case: Known, url: str, folder: Path) -> Truth:
    judge = {"provider": "vllm", "base_url": url, "model": "judge", "timeout": 3600}
    config = {"samples": "samples.jsonl", "rubric": "rubric.yaml", "judges": {"judge": judge}}
    (folder / "samples.jsonl").write_text("".join(json.dumps(row) + "\n" for row in case.samples))
    (folder / "rubric.yaml").write_text(json.dumps(case.rubric))
    (folder / "voirdire.yaml").write_text(json.dumps(config))
    subprocess.run([*VOIRDIRE, "run"], cwd=folder, stdout=subprocess.DEVNULL, check=False)
    with Results(folder / "results") as results:
        rows = results.rows("SELECT sample_id, criterion, value FROM judgments")
    return {(row["sample_id"], row["criterion"]): row["value"] for row in rows}


def by_peer(python: str, peer: str, case: Known, url: str, folder: Path) -> Truth:
    items = {key: item for row in case.samples for key, item in _items(row, case.rubric)}
    (folder / "items.json").write_text(json.dumps(list(items.values())))
    command = [python, Path(__file__).with_name("graders.py"), peer, folder / "items.json", url]
    verdicts = json.loads(subprocess.check_output(command).splitlines()[-1])
    words = {True: "A", False: "B"} if "answer_a" in case.samples[0] else {True: "true", False: "false"}
    return dict(zip(items, map(words.get, verdicts), strict=True))


def _items(row: Row, rubric: Row) -> Iterator[tuple[tuple[str, str], Row]]:
    """The same questions for a peer, each with a yes or no. A pair is asked in one order."""
    task = rubric["tasks"][row["task"]] if "task" in row else rubric
    texts = task | row
    given = "\n".join(f"{k.title()}: {texts[k]}" for k in ("context", "question", "reference") if k in texts)
    for criterion in task["criteria"]:
        asks = {criterion["id"]: criterion["ask"]} if "ask" in criterion else {}
        for n, fact in enumerate(criterion.get("facts", ()), 1):
            asks[f"{criterion['id']}.{n}"] = f"Does the answer state this fact, in any wording? {fact}"
        if criterion.get("pairwise"):
            other = f"Does the answer follow the instruction better than this other one?\n{row['answer_b']}"
            asks = {criterion["id"]: other}
        for name, ask in asks.items():
            yield (
                (row["id"], name),
                {"given": given, "answer": row.get("answer_a") or row["answer"], "ask": ask},
            )


def measure(options: argparse.Namespace, name: str, tool: str) -> list[Any]:
    case = known(name, options.part, options.data)
    with scratch() as folder, served(options, folder) as (url, used):
        if tool == "voirdire":
            verdicts = by_voirdire(case, url, folder)
        else:
            verdicts = by_peer(options.peers, tool, case, url, folder)
    count = len(case.truth)
    right = sum(verdicts[key] == value for key, value in case.truth.items())
    ties, unrated = (sum(found == value for found in verdicts.values()) for value in ("tie", None))
    costs = (f"{used[key] / count:.2f}" for key in ("calls", "prompt", "reply", "seconds"))
    return [name, tool, count, right, ties, unrated, *costs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="holds the public sets")
    parser.add_argument("--peers", help="a Python with inspect-ai, openai and arize-phoenix-evals")
    parser.add_argument("--server", default="llama-server")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--part", choices=("tune", "report"), default="report")
    parser.add_argument("--sets", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=TOOLS)
    options = parser.parse_args()
    print("set | tool | judgments | right | ties | unrated | calls | prompt tokens | reply tokens | seconds")
    for name in options.sets:
        for tool in options.tools:
            print(*measure(options, name, tool), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
