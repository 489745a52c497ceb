"""Finding the providers, checks and readers that other installed packages add."""

import logging
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from voirdire.digest import file_digest
from voirdire.errors import InputError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

log = logging.getLogger(__name__)


class PluginError(InputError, ValueError):
    """A plugin cannot be used. As a ValueError, it gets the file and line that named the plugin."""


@dataclass(frozen=True)
class Plugin:
    """What one entry point names."""

    value: Any
    title: str
    """Its name and its package's, for messages."""
    version: str
    """Changes with the package's version, and with the module's source while someone works on it."""


def _spelling(name: str) -> str:
    return name.lower().strip(".").replace("_", "-")


def _package(point: "EntryPoint") -> str:
    return f"{point.dist.name} {point.dist.version}" if point.dist else point.module


@dataclass
class Plugins:
    """The entry point group `voirdire.<noun>s`. No package is looked at until a name is not built in."""

    noun: str
    built_in: Collection[str]
    must_be: str
    fits: Callable[[Any], bool]
    _loaded: dict[str, Plugin] = field(default_factory=dict)

    @cached_property
    def _points(self) -> dict[str, list["EntryPoint"]]:
        from importlib.metadata import entry_points

        taken = set(map(_spelling, self.built_in))
        points: dict[str, list[EntryPoint]] = {}
        for point in entry_points(group=f"voirdire.{self.noun}s"):
            if _spelling(point.name) in taken:
                log.warning(f"{self._title(point)} is ignored, since a built-in one has that name.")
            else:
                points.setdefault(_spelling(point.name), []).append(point)
        return points

    def names(self) -> list[str]:
        return [*self.built_in, *sorted(points[0].name for points in self._points.values())]

    def find(self, name: str) -> Plugin | None:
        """Imports it. None for a name that is built in, or that no package has."""
        if name in self.built_in or not (points := self._points.get(_spelling(name))):
            return None
        if len(points) > 1:
            packages = " and ".join(sorted(map(_package, points)))
            raise PluginError(f"The {self.noun} {name!r} is in the packages {packages}. Keep one installed.")
        if name not in self._loaded:
            self._loaded[name] = self._load(points[0])
        return self._loaded[name]

    def _load(self, point: "EntryPoint") -> Plugin:
        title = self._title(point)
        try:
            value = point.load()
        except (Exception, SystemExit) as error:
            raise PluginError(f"{title} cannot be loaded: {error!r}.") from error
        if not self.fits(value):
            raise PluginError(f"{title} must be {self.must_be}, and {point.value} is not.")
        source = Path(getattr(sys.modules.get(point.module), "__file__", None) or "")
        return Plugin(
            value, title, f"{_package(point)} {file_digest(source)[:8] if source.is_file() else ''}"
        )

    def _title(self, point: "EntryPoint") -> str:
        return f"The {self.noun} {point.name!r} of the package {_package(point)}"
