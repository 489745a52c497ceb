"""The answer's process: it loads the code, then does what the tests ask."""

import builtins
import importlib
import os
import socket
import sys
import types
from contextlib import suppress
from functools import partial

from . import relays
from .blocks import parts_of
from .bridge import Bridge
from .surroundings import adopt


def _load(answer: str, wanted: list[str], imports: list[str]) -> types.ModuleType:
    module = sys.modules["answer"] = types.ModuleType("answer")
    vars(os).update(cpu_count=lambda: 2, process_cpu_count=lambda: 2)  # a pool must fit the limit on any host
    if "unittest" in answer:
        vars(importlib.import_module("unittest"))["main"] = lambda *_, **__: None  # it would exit
    for code, required in parts_of(answer, set(wanted)):
        with suppress(*(() if required else (Exception, SystemExit))):
            exec(compile(code, "answer", "exec", dont_inherit=True), vars(module))
    for line in imports:  # the code may count on those of the tests
        with suppress(ImportError, SyntaxError):
            exec(line, found := {})  # type: ignore[var-annotated]
            vars(builtins).update(found | vars(builtins))
    return module


def serve(end: socket.socket) -> None:
    bridge = Bridge(end, 1, partial(os._exit, 0))
    bridge.actions |= relays.ACTIONS | {"load": _load, "adopt": adopt, "prepare": bridge.inspect_mirrors}
    bridge.channel.wait()
