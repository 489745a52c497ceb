"""The flow `tune`, and the order of its tasks.

ask (a task for each variant, in turn) ─ compare ─ suggest
"""

from typing import Annotated, Any

from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed
from pydantic import Field

from voirdire.diagnostics.tuning.study import tuning
from voirdire.flows.keys import secret_keys
from voirdire.flows.parameters import Config, Only
from voirdire.settings.project import CONFIG_NAME, load_project
from voirdire.store.tuning import CURRENT
from voirdire.tasks.boundary import discreet_flow, warnings_to_prefect
from voirdire.tasks.review import scratch_folder
from voirdire.tasks.tuning import ask_variant, compare_variants, suggest_variants


@discreet_flow
def tune(
    config: Config = CONFIG_NAME,
    variants: Annotated[
        tuple[str, ...], Field(title="Variants", description="Their files, relative to the config.")
    ] = (),
    suggest: Annotated[
        str, Field(title="Suggesting judge", description="Leave empty to have no variants written.")
    ] = "",
    only: Only = (),
    criteria: Annotated[
        tuple[str, ...], Field(title="Only these criteria", description="Leave empty for all labelled ones.")
    ] = (),
) -> State[Any]:
    """Try other rubrics, judges or prompts on the labelled answers. No scores are published."""
    project = load_project(config)
    paths = [project.path.parent / variant for variant in variants]
    with (
        warnings_to_prefect(project),
        tuning(project, paths, suggest or None, only, criteria, wait=True) as study,
        secret_keys(study.all_judges()),
        scratch_folder(project) as folder,
    ):
        said = {variant: ask_variant(study, variant, folder) for variant in study.variants}
        problems = compare_variants(study, said)
        if suggest:
            problems += suggest_variants(study, said[CURRENT])
    return Failed(name="Shortfall", message=" ".join(problems)) if problems else Completed()
