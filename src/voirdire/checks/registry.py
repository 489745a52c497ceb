"""The checks by name."""

from typing import Any

from voirdire.checks import address, counts, formats, language, matches, numeric, tool_calls
from voirdire.checks.base import Check
from voirdire.checks.code import PythonTests
from voirdire.checks.function import Function
from voirdire.checks.plugged import PluggedCheck
from voirdire.entry_points import Plugins
from voirdire.errors import nearest
from voirdire.files.rows import column_name

_ALL: tuple[type[Check], ...] = (
    counts.WordCount,
    counts.CharCount,
    counts.SentenceCount,
    counts.ListItems,
    matches.Regex,
    matches.Contains,
    matches.Omits,
    matches.Exact,
    numeric.Numeric,
    formats.ValidJson,
    formats.JsonSchema,
    language.Language,
    address.Address,
    tool_calls.ToolCalls,
    Function,
    PythonTests,
)
CHECKS = {check.name: check for check in _ALL}
_PLUGINS = Plugins(
    "check", CHECKS, "a subclass of Check", lambda value: isinstance(value, type) and issubclass(value, Check)
)


def check_named(name: str, options: dict[str, Any]) -> Check:
    if ":" in name or "." in name:
        return Function.model_validate({"function": name, **options})
    name = column_name(name)
    if name in CHECKS:
        return CHECKS[name].model_validate(options)
    if not (plugin := _PLUGINS.find(name)):
        raise ValueError(f"unknown check {name!r}. {nearest(name, _PLUGINS.names())}")
    inner = plugin.value.model_validate(options)
    return PluggedCheck(named=name, title=plugin.title, version=plugin.version, inner=inner)
