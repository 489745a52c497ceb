"""`openai-compatible`: any hosted service that speaks OpenAI's chat completions."""

import os
import re
from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from voirdire.calls.money import Prices
from voirdire.calls.replies import Failure, Trouble
from voirdire.files.models import Text
from voirdire.providers.http.credentials import Credentials, bearer
from voirdire.providers.http.judge import HttpJudge
from voirdire.settings.secrets import NO_SECRET, VARIABLE

_TRANSPORTS_OWN = {"host", "content-length", "content-type", "transfer-encoding", "connection"}


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise ValueError("must be a header's name, such as api-key")
    if name.lower() in _TRANSPORTS_OWN:
        raise ValueError("is a header that voirdire sets itself")
    return name


def _header_value(value: str) -> str:
    if not (value.isascii() and value.isprintable()):
        raise ValueError("must be one line of ASCII characters")
    return value


HeaderName = Annotated[Text, AfterValidator(_header_name)]
HeaderValue = Annotated[Text, AfterValidator(_header_value)]


def _filled_in(value: str) -> str:
    return VARIABLE.sub(lambda found: _from_environment(found[1]), value)


def _from_environment(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not (value and value.isascii() and value.isprintable()):
        cure = f"`headers` or `query` need {variable}. Set it to one line of ASCII characters"
        raise Failure(Trouble.FATAL, "key", cure)
    return value


class CompatibleJudge(HttpJudge):
    """Its headers and query may be secret, so they are in no dump and no part of its identity."""

    api_key_header: HeaderName | None = None
    headers: dict[HeaderName, HeaderValue] = Field({}, exclude=True, repr=False)
    query: dict[Text, str] = Field({}, exclude=True, repr=False)

    limits_tokens = False
    cache_write_price = 1.25
    renames_models = True
    uses_proxy = True

    @field_validator("headers", "query", mode="before")
    @classmethod
    def _has_values(cls, given: Any) -> Any:
        """After a slip of the colon, the secret is in the name, which a later complaint would show."""
        if isinstance(given, dict) and None in given.values():
            raise ValueError("has a name without a value. Write each as `name: value`, with the space")
        return given

    @model_validator(mode="after")
    def _one_place_for_the_key(self) -> Self:
        if self.api_key_header and not self.api_key_env:
            raise ValueError("api_key_header needs api_key_env, the variable that holds the key")
        if self.api_key_env and self._key_header() in map(str.lower, self.headers):
            raise ValueError(f"the key goes into the header {self._key_header()}, so `headers` cannot set it")
        return self

    def _key_header(self) -> str:
        return (self.api_key_header or "Authorization").lower()

    def secret_variables(self) -> list[str]:
        given = [*self.headers.values(), *self.query.values()]
        return [*super().secret_variables(), *(name for value in given for name in VARIABLE.findall(value))]

    def credentials(self, key: str | None) -> Credentials:
        headers = {name: _filled_in(value) for name, value in self.headers.items()}
        query = {name: _filled_in(value) for name, value in self.query.items()}
        secrets = [value for name, value in (*headers.items(), *query.items()) if name not in NO_SECRET]
        secrets += [value.partition(" ")[2] for value in secrets if value.startswith(("Bearer ", "Basic "))]
        secrets += map(_from_environment, self.secret_variables())
        as_bearer = self._key_header() == "authorization"
        headers |= bearer(key) if as_bearer else {self._key_header(): key or ""}
        return Credentials(headers, query, tuple(secrets))

    def prices(self) -> Prices:
        """A deployment may have any name, so the names in its replies come first."""
        return replace(super().prices(), models=(*self.answers_as, self.model))


JUDGE = CompatibleJudge
