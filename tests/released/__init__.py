"""A project and its results folder as the first release (commit 1b3cd89) left them. `make.py` says how.

Its judges' server is gone, and `budget: 0` keeps a run from calling their address: a run that needs a reply
which the journal lacks ends in a shortfall. To judge something new, give the project other judges.

`prompts/` holds that release's two templates, with which its stored replies still fit.
"""

import json
import tarfile
from pathlib import Path

ARCHIVE = Path(__file__).with_name("project.tar.xz")


def released_project(folder, first_prompts=True):
    """Unpacks it into `folder`, and returns the config's path."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="tar")
    config = Path(folder, "voirdire.yaml")
    if first_prompts:
        prompts = {"prompts": str(ARCHIVE.with_name("prompts"))}
        config.write_text(json.dumps(json.loads(config.read_text()) | prompts))
    return config
