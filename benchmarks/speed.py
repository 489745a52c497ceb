"""voirdire beside its peers: time for each added judgment, and prompt work for each judgment.

Usage: python -m benchmarks.speed [FOLDER]

The peers are installed into FOLDER, by default .tools/peers, each in an environment of its own.
"""

import subprocess
import sys
from pathlib import Path

from benchmarks import harness
from benchmarks.harness import VOIRDIRE, Simulator, scratch, simulator, timed

# Each is timed at two sizes, whose difference is some twenty seconds of its own work.
SMALL = 200
# Those without packages are voirdire's providers.
TOOLS = {
    "vllm": (16_400, []),
    "openai": (8_200, []),
    "anthropic": (8_200, []),
    "curator": (4_100, ["bespokelabs-curator"]),
    "phoenix": (1_025, ["arize-phoenix-evals", "openai"]),
    "inspect": (492, ["inspect-ai", "openai"]),
}


def install(peers: Path) -> None:
    for name, (_, packages) in TOOLS.items():
        if packages and not (peers / name / "installed").exists():
            subprocess.run([sys.executable, "-m", "venv", peers / name], check=True)
            subprocess.run([peers / name / "bin/pip", "install", "--quiet", *packages], check=True)
            (peers / name / "installed").touch()


def judge(tool: str, samples: int, sim: Simulator, peers: Path) -> float:
    """Seconds for the whole process, whose scores are checked."""
    with scratch() as folder:
        ours = not TOOLS[tool][1]
        entry = sim.judge(provider=tool if ours else "vllm", concurrency=64)
        harness.load_project(folder, samples, {"steady": entry})
        if ours:
            seconds = timed(*VOIRDIRE, "run", cwd=folder).seconds
            harness.check_scores(folder, samples)
            return seconds
        script = Path(__file__).with_name("peers.py")
        run = timed(peers / tool / "bin/python", "-P", script, tool, folder, sim.url, "steady")
        mean, n = run.output.split()[-2:]
        assert int(n) == samples * 5 and abs(float(mean) - harness.true_mean(samples)) < 1e-6, (tool, mean, n)
        return run.seconds


def measure(tool: str, peers: Path) -> tuple[float, float, float]:
    with scratch() as folder:
        # This run comes first, so that it also warms the caches of the disk and of Python.
        with simulator(folder, "--prefix", "--latency", 0.25, "--slots", 64) as sim:
            judge(tool, 164, sim, peers)
            counts = sim.stats()["steady"]
        large = TOOLS[tool][0]
        with simulator(folder) as sim:
            small_run, large_run = (judge(tool, samples, sim, peers) for samples in (SMALL, large))
    computed = (counts["prompt_chars"] - counts.get("cached_chars", 0)) / (164 * 5)
    return (large_run - small_run) * 1000 / ((large - SMALL) * 5), computed, small_run


def main(peers: Path) -> None:
    install(peers)
    print(
        "| tool | ms for each added judgment | against the first | prompt characters computed | s "
        "for 1,000 judgments |"
    )
    ours = None
    with harness.running_prefect():
        for tool, (_, packages) in TOOLS.items():
            each, computed, small = measure(tool, peers)
            ours = ours or each
            name = tool if packages else f"voirdire, `{tool}`"
            print(f"| {name} | {each:.3f} | {each / ours:.1f}x | {computed:.0f} | {small:.1f} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else ".tools/peers").absolute())
