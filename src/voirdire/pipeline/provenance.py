"""Who judged, and by which files: the rows of the tables `judges` and `sources`."""

from dataclasses import asdict
from typing import Any

import orjson

from voirdire.digest import digest
from voirdire.files.text import read_text
from voirdire.providers.pool import CHECK, JudgePool
from voirdire.settings.secrets import without_secrets


def judge_rows(pool: JudgePool) -> list[dict[str, Any]]:
    rows, whole = [], pool.rubric.whole
    # A score for the whole answer is no further criterion. It is the panel's only where nobody else votes.
    apart = whole if any(j.panel and n not in whole for n, j in pool.project.judges.items()) else set()
    for position, (name, identity) in enumerate(pool.identities.items()):
        entry, state, setup = (
            pool.project.judges.get(name),
            pool.dispatcher.states.get(name),
            pool.setups.get(name),
        )
        row = {
            "judge": name,
            "position": position,
            "provider": entry.provider if entry else CHECK,
            "model": (entry.model or None) if entry else None,
            "family": pool.project.family_of_judge(name) if entry else CHECK,
            "panel": entry.panel and name not in apart if entry else True,
            "small": entry.small if entry else False,
            "identity": orjson.dumps(identity).decode(),
            "identity_hash": digest(identity, setup and (setup.prompt, setup.judge.one_token))[:12],
            "stopped": pool.stopped(name),
        }
        if state:
            row |= asdict(pool.journal.spent(state.identity))
            row |= {"run_calls": state.spent.calls, "run_cost": state.spent.cost}
        rows.append(row)
    return rows


def source_rows(pool: JudgePool) -> list[dict[str, Any]]:
    texts = pool.rubric.sources | {
        f"prompts/{name}": text for name, text in pool.rubric.templates.sources.items()
    }
    for number, setup in enumerate(pool.setups.values(), 1):
        if setup.prompt:
            texts[f"prompts/judge-{number}.txt"] = f"{{# The prompt of {setup.name} #}}\n{setup.prompt}"
        if setup.own_format and setup.own_format.system:
            texts[f"prompts/judge-{number}-system.txt"] = setup.own_format.system
    if pool.project.path.exists():
        texts["voirdire.yaml"] = without_secrets(read_text(pool.project.path))
    return [{"name": name, "text": text} for name, text in texts.items()]
