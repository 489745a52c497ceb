"""Every other feature, through the interfaces that users call.

Usage: python -m benchmarks.features FOLDER

FOLDER is a project that benchmarks.scale left behind. It gets labels and a release.
"""

import json
import os
import shutil
import sys
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

import polars as pl

import voirdire
from benchmarks import harness, workload
from benchmarks.harness import VOIRDIRE, scratch, simulator, timed
from benchmarks.projects import write_config
from benchmarks.scale import PORT
from benchmarks.simulator import truth
from voirdire.guard import free_port

PAGES = [
    "/",
    "/tasks",
    "/answers",
    "/answers?q=refund&page=40",
    "/answer?id=s200",
    "/disputed",
    "/unrated",
    "/judges",
]


def command(folder: Path, *words: object, name: str = "") -> None:
    run = timed(*VOIRDIRE, *words, cwd=folder)
    print(
        f"| {name or '`' + ' '.join(map(str, words)) + '`'} | {run.seconds:.2f} |",
        flush=True,
    )


def call(name: str, work: Callable[[], object]) -> None:
    started = time.perf_counter()
    work()
    print(f"| {name} | {time.perf_counter() - started:.2f} |", flush=True)


def pages(folder: Path) -> None:
    url = f"http://127.0.0.1:{(port := free_port())}"
    log = folder / "view.log"
    with harness.listening(
        [*VOIRDIRE, "view", "-c", folder], port, log, lambda: "http://" in log.read_text()
    ):
        time.sleep(1)
        for page in PAGES:
            call(f"viewer `{page}`", lambda page=page: urllib.request.urlopen(url + page).read())


def on_large_results(folder: Path) -> None:
    shutil.rmtree(folder / "results" / "work")
    command(folder, "run", name="`run` without `work/`, as after an upgrade: every reply is read anew")
    for path in ("releases", "site", "studies"):
        shutil.rmtree(folder / "results" / path, ignore_errors=True)
    for path in (folder / "sheet.csv", *folder.glob("results/gold.sqlite*")):
        path.unlink(missing_ok=True)
    for words in (
        "--help",
        "try",
        "run --dry-run",
        "export long.parquet",
        "export wide.csv --wide",
    ):
        command(folder, *words.split())
    command(folder, "sql", "SELECT judge, avg(score) FROM judgments GROUP BY 1", name="`sql`, a GROUP BY")
    for words in (
        "export kept.jsonl --passing",
        "gold draw",
        "gold export sheet.csv",
        "release one",
        "audit",
        "probe",
    ):
        command(folder, *words.split())
    sheet = pl.read_csv(folder / "sheet.csv")
    labels = [truth(int(s[1:]), int(c[1:])) for s, c in sheet.select("sample_id", "criterion").rows()]
    sheet.with_columns(value=pl.Series(labels)).write_csv(folder / "sheet.csv")
    command(folder, "gold", "import", "sheet.csv", name="`gold import`, with calibration and correction")
    command(folder, "run", name="`run` with labels, nothing new")
    command(folder, "diff", "one", "current")
    command(folder, "release", "one", "--site", "results/site")
    voirdire.load(folder).judgments.select("sample_id", "criterion", "judge", "value").write_csv(
        folder / "r.csv"
    )
    command(folder, "compare", "r.csv", name="`compare`, all its judgments")
    pl.read_csv(folder / "r.csv").filter(pl.col("sample_id").str.len_chars() < 5).write_csv(folder / "r.csv")
    command(folder, "compare", "r.csv", name="`compare`, 10,000 ratings")
    call("API `load().judgments`", lambda: voirdire.load(folder).judgments)
    call("API `run()`, nothing new", lambda: voirdire.run(folder))
    pages(folder)


def on_odd_shapes(sim: harness.Simulator) -> None:
    def run(
        name: str, rows: list[dict], criteria: list[dict], file: str = "s.jsonl", provider: str = "vllm"
    ) -> None:
        with scratch() as folder:
            if file.endswith(".jsonl"):
                (folder / file).write_text("".join(json.dumps(row) + "\n" for row in rows))
            else:
                frame = pl.DataFrame(rows)
                (frame.write_csv if file.endswith(".csv") else frame.write_excel)(folder / file)
            judges = {"j": sim.judge(provider=provider)} if "ask" in criteria[0] else {}
            write_config(folder, samples=file, rubric=criteria, judges=judges)
            command(folder, "run", name=f"`run`, {name}")

    def samples(n: int, **more: object) -> list[dict]:
        return [workload.sample(number) | more for number in range(n)]

    def asks(n: int) -> list[dict]:
        return [{"id": f"c{c}", "ask": workload.ask(c)} for c in range(n)]

    words = [{"id": "short", "check": "word_count", "max": 90}]
    for provider in ("vllm", "openai", "anthropic"):
        run(f"20,000 judgments through `{provider}`", samples(4000), asks(5), provider=provider)
    run("20,000 judgments on 500 criteria", samples(40), asks(500))
    run("2,000 judgments with contexts of 200 kB", samples(400, context="A long context. " * 12_500), asks(5))
    run(
        "a CSV of 5,000 rows and 500 columns",
        samples(5000, **{f"x{n}": n for n in range(500)}),
        words,
        "s.csv",
    )
    run("an xlsx of 20,000 rows", samples(20_000), words, "s.xlsx")
    code = [{"answer": f"def f():\n    return {n}"} for n in range(300)]
    run("300 code checks", code, [{"id": "t", "check": "python", "tests": "assert f() >= 0"}])


def main(folder: Path) -> None:
    os.environ["PREFECT_LOGGING_LEVEL"] = "CRITICAL"
    print("| feature | s |")
    with harness.running_prefect(), simulator(folder, port=PORT) as sim:
        on_large_results(folder)
        on_odd_shapes(sim)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
