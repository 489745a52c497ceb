"""What every entry under `judges:` has. Each provider's own keys are in its subclass."""

from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import BeforeValidator, Field

from voirdire.files.models import Location, Many, Number, Strict, Text


class WeightFiles(Strict):
    path: Many[Location]
    sha256: Text | dict[str, Text] | None = None
    checksums: Location | None = None


Weights = Annotated[WeightFiles, BeforeValidator(lambda v: v if isinstance(v, dict) else {"path": v})]


class Judge(Strict):
    """A judge's entry. The class variables are what the rest of voirdire knows of its provider."""

    provider: str
    model: str = ""
    family: Text | None = None
    panel: bool = True
    sample: Number = Field(1, ge=0, le=1)
    weights: Weights | None = None

    without: ClassVar[set[str]] = set()
    """The inherited keys that the provider does not take."""
    flag_key: ClassVar[str] = "model"
    """The key that gets the X of `--judge PROVIDER:X`."""
    hosted: ClassVar[bool] = False
    """The samples go to a vendor. `local_only` then refuses the judge, and a budget needs its price."""
    small: ClassVar[bool] = False
    """Results carry an alert until the judge is validated."""
    recorded: ClassVar[bool] = False
    """Its verdicts were given earlier, so it cannot rate a new answer."""

    @property
    def key_variable(self) -> str | None:
        """The environment variable that holds its API key."""
        return None

    def secret_variables(self) -> list[str]:
        """The environment variables that hold its key and any further secret."""
        return [self.key_variable] if self.key_variable else []

    def addresses(self) -> list[str]:
        """The URLs that get the samples."""
        return []

    def files(self) -> list[Path]:
        """The paths among its keys."""
        values = (x for _, value in self for x in (value if isinstance(value, list) else [value]))
        return [value for value in values if isinstance(value, Path)]

    def secret_settings(self) -> dict[str, object]:
        """Those that no dump holds."""
        return {name: getattr(self, name) for name, field in type(self).model_fields.items() if field.exclude}

    def files_or_texts(self) -> list[str]:
        """The settings that are either a file's name or the text itself, as a prompt is."""
        return []

    def recorded_in(self) -> tuple[str | dict[str, str] | None, bool]:
        """The columns of the samples that hold its verdicts, and whether it scores answers as a whole."""
        return None, False

    def model_names(self) -> list[str]:
        """The names by which its model may appear among the judged ones."""
        return [self.model.split("/")[-1]]
