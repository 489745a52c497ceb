"""What the flows' forms in the Prefect UI have in common."""

from typing import Annotated

from pydantic import Field

Config = Annotated[str, Field(title="Config", description="The path of the project's voirdire.yaml.")]
Only = Annotated[
    tuple[str, ...], Field(title="Only these judges", description="Leave empty to ask all of them.")
]
Rejudge = Annotated[
    bool, Field(title="Judge again", description="Pay again for what an upgrade's new prompts have outdated.")
]
