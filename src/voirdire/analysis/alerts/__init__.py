"""Signs that a number should not be trusted. Each needs an effect that is both large and sure."""

from dataclasses import asdict
from typing import Any

from voirdire.analysis.alerts import answers, bias, health, raters
from voirdire.analysis.ballots import Ballots
from voirdire.project.settings import Project
from voirdire.store.duck import Db


def find_alerts(db: Db, ballots: Ballots, project: Project) -> list[dict[str, Any]]:
    found = [
        *health.alerts(db),
        *raters.alerts(ballots),
        *bias.alerts(db, project),
        *answers.alerts(db),
    ]
    return [asdict(alert) for alert in found]
