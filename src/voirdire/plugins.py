"""All that a package imports to add a provider, a check or a reader. docs/plugins.md shows how."""

from voirdire.calls.replies import Failure, Reply, Trouble, Usage
from voirdire.checks.base import Check, NotApplicable, Undecidable
from voirdire.errors import InputError
from voirdire.files.models import Location
from voirdire.judging.protocol import Outcome, Question, Rated, Skipped, Unrated
from voirdire.providers.base import ModelJudge, PythonJudge
from voirdire.providers.http.judge import HttpJudge
from voirdire.providers.plugged import Prompt

__all__ = [
    "Check",
    "Failure",
    "HttpJudge",
    "InputError",
    "Location",
    "ModelJudge",
    "NotApplicable",
    "Outcome",
    "Prompt",
    "PythonJudge",
    "Question",
    "Rated",
    "Reply",
    "Skipped",
    "Trouble",
    "Undecidable",
    "Unrated",
    "Usage",
]
