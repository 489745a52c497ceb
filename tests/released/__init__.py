"""A project and its results folder as the first release (commit 1b3cd89) left them. `make.py` says how.

Its judges' server is gone, and `budget: 0` keeps a run from calling their address: a run that needs a reply
which the journal lacks ends in a shortfall. To judge something new, give the project other judges.
"""

import tarfile
from pathlib import Path

ARCHIVE = Path(__file__).with_name("project.tar.xz")


def released_project(folder):
    """Unpacks it into `folder`, and returns the config's path."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="tar")
    return Path(folder, "voirdire.yaml")
