"""YAML in which every scalar stays text until a model says what it is.

So the id `007` and a level called `no` survive, and errors can name their line.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from voirdire import limits
from voirdire.errors import InputError
from voirdire.files.text import read_text

_NO_KEY = object()
_TOO_DEEP = f"nested deeper than the limit of {limits.NESTING} levels."


class Bare(str):
    """A scalar that was written without quotes."""


class Section(dict[str, Any]):
    """A mapping that knows the line of each key."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: dict[str, int] = {}


@dataclass
class _Open:
    node: Section | list[Any]
    anchor: str | None
    nodes_before: int
    key: Any = _NO_KEY


class _Builder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.documents: list[Any] = []
        self.stack = [_Open(self.documents, None, 0)]
        self.anchors: dict[str | None, tuple[Any, int]] = {}
        self.nodes = 0
        self.line = 1
        self.previous: Any = None

    def fail(self, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {problem}")

    def take(self, event: Any) -> None:
        self.line = event.start_mark.line + 1
        if isinstance(event, yaml.ScalarEvent):
            value: str | None = event.value
            if not event.style:
                self.refuse_split_number(event)
                value = None if value in ("", "~", "null", "Null", "NULL") else Bare(event.value)
            self.anchors[event.anchor] = value, 1
            self.add(value, 1)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.fail(f"*{event.anchor} refers to nothing. Put text in quotes.")
            self.add(*self.anchors[event.anchor])
        elif isinstance(event, yaml.CollectionStartEvent):
            if len(self.stack) > limits.NESTING:
                raise self.fail(_TOO_DEEP)
            is_mapping = isinstance(event, yaml.MappingStartEvent)
            self.stack.append(_Open(Section() if is_mapping else [], event.anchor, self.nodes))
        elif isinstance(event, yaml.CollectionEndEvent):
            done = self.stack.pop()
            self.anchors[done.anchor] = done.node, self.nodes - done.nodes_before + 1
            self.add(done.node, 1)
        self.previous = event

    def refuse_split_number(self, event: Any) -> None:
        """To YAML, `[It costs 1,200 euros]` is two items."""
        before = self.previous
        if not isinstance(before, yaml.ScalarEvent) or before.style or not before.end_mark:
            return
        touches = before.end_mark.index + 1 == event.start_mark.index
        joined = f"{before.value},{event.value}"
        if touches and before.value[-1:].isdigit() and event.value[:1].isdigit() and " " in joined:
            raise self.fail(f"the comma splits {joined!r} in two. Put the text in quotes.")

    def add(self, value: Any, size: int) -> None:
        self.nodes += size
        if self.nodes > limits.CONFIG_NODES:
            raise self.fail(f"more values than the limit of {limits.CONFIG_NODES:,}.")
        top = self.stack[-1]
        if isinstance(top.node, list):
            top.node.append(value)
        elif top.key is _NO_KEY:
            if not isinstance(value, str):
                raise self.fail("a key must be text. Put text with braces in quotes.")
            top.key = value.strip()
            if top.key in top.node.lines:
                raise self.fail(f"the key {top.key!r} is repeated.")
            top.node.lines[top.key] = self.line
        else:
            if top.key == "<<":
                self.merge(top.node, value)
            else:
                top.node[top.key] = value
            top.key = _NO_KEY

    def merge(self, section: Section, value: Any) -> None:
        for other in value if isinstance(value, list) else [value]:
            if not isinstance(other, dict):
                raise self.fail("<< takes a mapping.")
            section.update({key: item for key, item in other.items() if key not in section})


def read_yaml(path: Path, encoding: str | None = None) -> Any:
    builder, text = _Builder(path), read_text(path, encoding)
    try:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        builder.line = error.problem_mark.line + 1 if error.problem_mark else builder.line
        if "nesting" in str(error.problem):  # the parser looks ahead, and meets its own limit first
            raise builder.fail(_TOO_DEEP) from None
        hint = "Indent with spaces, and put text that holds ': ' in quotes."
        if error.problem_mark and text.startswith(("{", "["), error.problem_mark.index):
            hint = 'Put text that holds braces or brackets in quotes, as in "${NAME}" or "{{ answer }}".'
        raise builder.fail(f"not valid YAML ({error.problem}). {hint}") from None
    except yaml.YAMLError as error:
        raise builder.fail(f"not valid YAML ({str(error).splitlines()[0]}).") from None
    documents = [document for document in builder.documents if document is not None]
    if len(documents) != 1:
        raise InputError(f"{path}: {'holds several documents' if documents else 'is empty'}.")
    return documents[0]


class _Writer(yaml.SafeDumper):
    """What `read_yaml` found bare stays bare. All other text is quoted, so that it stays text."""

    def represent_data(self, data: Any) -> yaml.Node:
        if isinstance(data, Bare):
            tag = self.resolve(yaml.ScalarNode, data, (True, False))
            return yaml.ScalarNode(tag, str(data))
        if isinstance(data, str):
            return yaml.ScalarNode("tag:yaml.org,2002:str", data, style='"')
        if isinstance(data, dict):
            items = [(self.represent_str(str(k)), self.represent_data(v)) for k, v in data.items()]
            return yaml.MappingNode("tag:yaml.org,2002:map", items)
        return super().represent_data(data)


def yaml_text(data: Any) -> str:
    """What `read_yaml` gave, as YAML again. Its comments are lost."""
    return yaml.dump(data, Dumper=_Writer, allow_unicode=True, width=110)
