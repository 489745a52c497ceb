"""Makes project.tar.xz: `python -m tests.released.make`, with voirdire installed from commit 1b3cd89.

The archive stands for what users have on disk, so it is never made again with later code. The judges are
simulated, and the labels are computed here.

    samples.jsonl   3 models x 12 tasks, with a `reference` and a further column `policy`
    rubric.yaml     `allowed` shows the policy, `quality` the reference; two facts; a check; t0's own `brief`
    gold.csv        rows by cleo without a rule_hash, and by dora from a sheet
    pending.csv     a filled sheet that is not imported yet
    results/        a draw of 24; anna's cards, with a note, an unsure, an undone label, a reveal and a change
                    after it; ben's sheet; the release v1
"""

import csv
import html
import json
import re
import tarfile
import tempfile
from pathlib import Path

import httpx2

from benchmarks.simulator import evidence, truth
from tests.browsing import serving
from tests.released import ARCHIVE
from tests.support import cli, simulator, write_project

ROWS = [
    {
        "id": f"s{n}",
        "task": f"t{n // 3}",
        "model": ("alpha", "beta", "gamma")[n % 3],
        "context": f"Case {n // 3} was closed on Monday, and the fee was refunded.",
        "question": f"What became of case {n // 3}?",
        "answer": evidence(n) + " Schöne Grüße." * (n % 4),
        "reference": "It was closed.",
        "policy": f"Refunds up to {10 + n} euros need no approval.",
    }
    for n in range(36)
]
LEVELS = [{"value": "A", "score": 1, "means": "Ready."}, {"value": "B", "score": 0, "means": "Not ready."}]
RUBRIC = {
    "criteria": [
        {"id": "allowed", "ask": "Does it keep to the policy #c0#?", "show": ["policy"]},
        {"id": "facts", "facts": ["The case is closed #c1#.", "The fee came back #c2#."]},
        {"id": "quality", "ask": "How good is it #c3#?", "levels": LEVELS, "show": ["reference"]},
        {"id": "short", "check": "word_count", "max": 12},
    ],
    "tasks": {"t0": [{"id": "brief", "ask": 'Is it as brief as {"a": {"b": 1}} #c4#?'}]},
}


def label_for(shown):
    """The simulator's truth, but for every seventh."""
    sample, criterion = (int(re.search(rf"#{kind}(\d+)#", shown)[1]) for kind in "sc")
    good = truth(sample, criterion) != ((sample + criterion) % 7 == 0)
    return ("A" if good else "B") if criterion == 3 else str(good).lower()


def label_cards(config):
    with serving("gold", "label", "-c", config) as address:
        web = httpx2.Client(base_url=address, follow_redirects=True, timeout=120, trust_env=False)

        def give(page, **form):
            action = html.unescape(re.search(r'action="(/label\?[^"]+)"', page)[1])
            return web.post(action, data=form).raise_for_status().text

        page = web.get("/label?rater=anna").text
        page = give(page, value=label_for(page), note="Hard to say, oder?")
        give(page, value="false", note="A slip.")
        page = give(web.post("/undo?rater=anna").text, unsure="yes")
        for _ in range(90):
            page = give(page, value=label_for(page))
        review = web.post("/review?rater=anna").text
        page = web.get(html.unescape(re.search(r'href="([^"]+)">Read it again', review)[1])).text
        give(page, value={"true": "false", "false": "true", "A": "B", "B": "A"}[label_for(page)])


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        out = csv.DictWriter(file, list(rows[0]))
        out.writeheader()
        out.writerows(rows)


def make(folder, judges):
    def voirdire(*arguments):
        done = cli(*arguments, cwd=folder)
        assert done.returncode == 0, done.stderr

    settings = {"judges": judges, "keep_snapshots": 1}
    config = write_project(folder, ROWS, RUBRIC, **settings)
    voirdire("run")
    voirdire("gold", "draw", "-n", 24)
    label_cards(config)
    voirdire("gold", "export", "ben.csv")
    with (folder / "ben.csv").open(encoding="utf-8") as file:
        sheet = [row | {"value": label_for(json.dumps(row))} for row in csv.DictReader(file)]
    write_csv(folder / "ben.csv", [sheet[0] | {"note": "From the sheet."}, *sheet[1:24]])
    voirdire("gold", "import", "ben.csv", "--rater", "ben")
    write_csv(folder / "pending.csv", sheet)
    kept = ("sample_id", "criterion", "value", "rule_hash")
    sealed = [{name: row[name] for name in kept} | {"rater": "dora"} for row in sheet[:12]]
    plain = [
        {"sample_id": f"s{n}", "criterion": "allowed", "value": truth(n, 0), "rater": "cleo"}
        for n in range(6)
    ]
    write_csv(folder / "gold.csv", sealed + plain)
    write_project(folder, **settings, gold="gold.csv", budget=0)
    voirdire("run")
    voirdire("release", "v1", "--notes", "The judges are simulated.")


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, simulator(Path(scratch)) as sim:
        price = {"input": 1, "output": 2}
        make(project := Path(scratch, "project"), {m: sim.judge(m, price=price) for m in ("steady", "yes")})
        with tarfile.open(ARCHIVE, "w:xz", preset=9) as archive:
            for path in sorted(project.iterdir()):
                archive.add(path, path.name, filter=anonymous)
