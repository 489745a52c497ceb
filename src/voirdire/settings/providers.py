"""The providers by name. Each is a subclass of Judge, imported when an entry names it."""

import pkgutil
import re
from importlib import import_module
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny, ValidationInfo
from pydantic_core import PydanticCustomError

from voirdire.entry_points import Plugins
from voirdire.errors import InputError, listed, nearest
from voirdire.settings.judge import Judge

_BUILT_IN = "voirdire.providers.builtin"
"""Each module of this package is a provider, and names its class as `JUDGE`."""
PROVIDERS = Plugins(
    "provider",
    [module.name.replace("_", "-") for module in pkgutil.iter_modules(import_module(_BUILT_IN).__path__)],
    "a subclass of ModelJudge, HttpJudge or PythonJudge",
    lambda value: isinstance(value, type) and issubclass(value, Judge),
)


def judge_class(provider: str) -> type[Judge] | None:
    found: type[Judge] | None
    if provider in PROVIDERS.built_in:
        found = import_module(f"{_BUILT_IN}.{provider.replace('-', '_')}").JUDGE
    else:
        found = plugin.value if (plugin := PROVIDERS.find(provider)) else None
    return found


def built_in_classes() -> list[type[Judge]]:
    return list(filter(None, map(judge_class, PROVIDERS.built_in)))


def _about(key: str, problem: str) -> PydanticCustomError:
    """A complaint that gets the key's line."""
    return PydanticCustomError("judge", "{problem}", {"key": key, "problem": problem})


def _judge(entry: Any, info: ValidationInfo) -> Any:
    if not isinstance(entry, dict):
        return entry
    if not (provider := str(entry.get("provider") or "").strip().lower()):
        raise _about("provider", f"needs a provider: {listed(PROVIDERS.names(), 25)}")
    if not (kind := judge_class(provider)):
        raise _about("provider", f"unknown provider {provider!r}. {nearest(provider, PROVIDERS.names())}")
    own = {field.alias or name for name, field in kind.model_fields.items()} - kind.without
    if stray := entry.keys() - own:  # one that no provider takes is left to the model, which gives a hint
        stray &= {key for other in built_in_classes() for key in other.model_fields}
        for key in sorted(key for key in stray if entry[key] is not None):
            raise _about(key, f"the provider {provider} takes no {key!r}")
    given = {key: value for key, value in entry.items() if key not in stray}
    return kind.model_validate(given | {"provider": provider}, context=info.context)


AnyJudge = Annotated[SerializeAsAny[Judge], BeforeValidator(_judge)]
"""An entry, read by its provider's class."""


def judge_from_flag(flag: str) -> tuple[str, dict[str, str]]:
    """`[NAME=]PROVIDER:MODEL[@URL]` as a name and an entry."""
    found = re.fullmatch(r"(?:([\w.-]+)=)?([\w-]+)(?::(.+?))?(?:@(https?://.+))?", flag)
    if not found:
        raise InputError(f"--judge {flag}: write it as [NAME=]PROVIDER:MODEL[@URL].")
    name, provider, model, url = found.groups()
    key = (judge_class(provider.lower()) or Judge).flag_key
    entry = {"provider": provider, key: model, "base_url": url}
    return name or (model or provider).rpartition("/")[2], {k: v for k, v in entry.items() if v}
