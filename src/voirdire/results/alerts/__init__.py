"""Signs that a number should not be trusted. Each needs an effect that is both large and sure."""

from voirdire.results.alerts import answers, cascade, health, raters, rules
from voirdire.results.alerts.alert import Alert
from voirdire.results.votes import Votes
from voirdire.store.duck import Db


def find_alerts(db: Db, votes: Votes) -> list[Alert]:
    """Those that come with no table of their own."""
    return [
        *health.alerts(db),
        *raters.alerts(votes),
        *rules.alerts(db),
        *answers.alerts(db),
        *cascade.alerts(db),
    ]
