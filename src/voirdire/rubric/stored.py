"""Rules as rows of the table `criteria`, and those rows as rules."""

from dataclasses import asdict
from typing import Any

from voirdire.rubric.criterion import Example
from voirdire.rubric.rule import Rule
from voirdire.rubric.scale import Level, Scale


def criteria_rows(rules: list[Rule]) -> list[dict[str, Any]]:
    return [
        {
            "rule": rule.id,
            "criterion": rule.criterion,
            "task": rule.task,
            "type": rule.kind,
            "group": rule.group,
            "weight": float(rule.weight),
            "penalty": rule.penalty,
            "tags": list(rule.tags),
            "must_pass": rule.must_pass,
            "rule_text": rule.text,
            "rule_hash": rule.digest,
            "fingerprint": rule.fingerprint,
            "shows": list(rule.show),
            "fills": list(rule.fills),
            "needs": list(rule.needs),
            "quote_from": rule.quote_from,
            "scope": rule.scope,
            "against": rule.against,
            "position": position,
            "levels": [asdict(level) for level in rule.scale.levels],
            "examples": [example.model_dump() for example in rule.examples],
        }
        for position, rule in enumerate(rules)
    ]


def stored_rules(rows: list[dict[str, Any]]) -> list[Rule]:
    """Enough of each rule to label by it and to count with it, though not to judge."""
    return [
        Rule(
            criterion=row["criterion"],
            task=row["task"],
            kind=row["type"],
            scale=Scale(
                tuple(Level(**level) for level in row["levels"]),
                binary=row["type"] not in ("scale", "pairwise"),
            ),
            group=row["group"],
            weight=row["weight"],
            must_pass=row["must_pass"],
            show=tuple(row["shows"]),
            quote_from=row["quote_from"],
            scope=row.get("scope") or "answer",
            examples=[Example(**example) for example in row.get("examples") or ()],
            against=row.get("against"),
            text=row["rule_text"],
            fills=tuple(row.get("fills") or ()),
            needs=tuple(row.get("needs") or ()),
        )
        for row in sorted(rows, key=lambda row: row["position"])
    ]
