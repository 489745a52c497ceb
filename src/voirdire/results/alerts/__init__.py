"""Signs that a number should not be trusted. Each needs an effect that is both large and sure."""

from dataclasses import asdict
from typing import Any

from voirdire.results.alerts import answers, bias, cascade, health, raters
from voirdire.results.votes import Votes
from voirdire.settings.project import Project
from voirdire.store.duck import Db


def find_alerts(db: Db, votes: Votes, project: Project) -> list[dict[str, Any]]:
    found = [
        *health.alerts(db),
        *raters.alerts(votes),
        *bias.alerts(db, project),
        *answers.alerts(db),
        *cascade.alerts(db),
    ]
    return [asdict(alert) for alert in found]
