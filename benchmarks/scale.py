"""Time and memory as a project grows: five criteria, two judges.

Usage: python -m benchmarks.scale FOLDER [SMALL LARGE]

A machine's speed drifts, so the small size runs before and after the large one, and the ratio is to their
mean. The projects stay in FOLDER, for benchmarks.features.
"""

import shutil
import sys
from pathlib import Path

from benchmarks import harness
from benchmarks.harness import VOIRDIRE, simulator, timed

PORT = 8471


def measure(root: Path, samples: int) -> float:
    shutil.rmtree(folder := root / str(samples), ignore_errors=True)
    with simulator(folder, port=PORT) as sim:
        harness.load_project(folder, samples, {name: sim.judge(name) for name in ("steady", "steady-2")})
        runs = [timed(*VOIRDIRE, "run", cwd=folder) for _ in range(2)]
        assert sim.calls() == samples * 10
    harness.check_scores(folder, samples)
    figures = " | ".join(f"{run.seconds:.1f} | {run.megabytes:.0f}" for run in runs)
    print(f"| {samples:,} | {figures} |", flush=True)
    return runs[0].seconds


def main(root: Path, small: int = 41_000, large: int = 410_000) -> None:
    print("| answers | first run, s | MB | nothing new, s | MB |")
    with harness.running_prefect():
        before, long, after = (measure(root, samples) for samples in (small, large, small))
    print(f"{large / small:.0f} times the size took {2 * long / (before + after):.1f} times as long.")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), *map(int, sys.argv[2:]))
