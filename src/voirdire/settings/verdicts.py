"""An entry under a judge's `verdicts`: where a reply in the user's own format holds one verdict."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from voirdire.files.models import Strict, Text


def _path(text: str) -> str:
    """Gives JMESPath. A plain key such as `overall score` or `Begründung` needs no quotes."""
    import jmespath

    if re.fullmatch(r"[\w -]+(\.[\w -]+)*", text):
        return ".".join(f'"{key}"' for key in text.split("."))
    try:
        jmespath.compile(text)
    except jmespath.exceptions.JMESPathError:
        raise ValueError(f"{text!r} is neither a key nor JMESPath. For plain text, use `pattern`") from None
    return text


def _pattern(text: str) -> str:
    try:
        groups = re.compile(text).groups
    except re.error as error:
        raise ValueError(f"is no regular expression: {error}") from None
    if groups != 1:
        raise ValueError(
            "needs exactly one group in parentheses, around the verdict. Write others as (?:...)"
        )
    return text


def _word(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


JsonPath = Annotated[Text, AfterValidator(_path)]
Word = Annotated[Text, BeforeValidator(_word)]


class VerdictPlace(Strict):
    field: JsonPath | None = None
    pattern: Annotated[str, AfterValidator(_pattern)] | None = None
    reason: JsonPath | None = None
    quote: JsonPath | None = None
    values: dict[Word, Word] | None = None

    @model_validator(mode="after")
    def _is_json_or_text(self) -> Self:
        if bool(self.field) == bool(self.pattern):
            raise ValueError("needs either a `field` of a JSON reply, or a `pattern` for plain text")
        if self.pattern and (self.reason or self.quote):
            raise ValueError("`reason` and `quote` are fields of a JSON reply, and do not go with `pattern`")
        return self


Verdicts = dict[
    Text, Annotated[VerdictPlace, BeforeValidator(lambda v: {"field": v} if isinstance(v, str) else v)]
]
"""By criterion."""
