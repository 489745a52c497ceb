"""A config's text without what may be secret: its comments, and its judges' `headers` and `query`."""

import re
from collections.abc import Iterator

import yaml

VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}", re.ASCII)
"""In such a value, it stands for an environment variable."""
NO_SECRET = {"api-version"}
_ONLY_NAMES_A_VARIABLE = re.compile(rf"(Bearer )?{VARIABLE.pattern}")
_COMMENT = re.compile(r"#[^\r\n]*")
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def without_secrets(text: str) -> str:
    try:
        text = _without_comments(text)
        root = yaml.compose(text, _LOADER)
    except yaml.YAMLError:
        return "# Left out, since it could not be searched for secrets.\n"
    spans = {
        (value.start_mark.index, value.end_mark.index)
        for judges in _under(root, "judges")
        for _, judge in _items(judges)
        for section in _under(judge, "headers", "query")
        for name, value in _items(section)
        if name not in NO_SECRET and not _ONLY_NAMES_A_VARIABLE.fullmatch(str(value.value))
    }
    for start, end in sorted(spans, reverse=True):
        written = text[start:end]
        anchor = re.match(r"(&\S+\s+)?", written)
        assert anchor
        text = f'{text[:start]}{anchor[0]}"[hidden]"{written[len(written.rstrip()) :]}{text[end:]}'
    return text


def _without_comments(text: str) -> str:
    """Old settings and keys are kept in comments. These stand between the tokens, or after a `|` or `>`."""
    pieces: list[str] = []
    at = 0
    for token in yaml.scan(text, _LOADER):
        assert token.start_mark and token.end_mark
        start, end = token.start_mark.index, token.end_mark.index
        if isinstance(token, yaml.ScalarToken) and token.style in ("|", ">"):
            start += len(text[start:end].partition("\n")[0])
        if start < end:
            pieces += _COMMENT.sub("# [hidden]", text[at:start]), text[start:end]
            at = end
    return "".join(pieces) + _COMMENT.sub("# [hidden]", text[at:])


def _under(node: yaml.Node | None, *names: str) -> list[yaml.Node]:
    return [value for name, value in _items(node) if name in names]


def _items(node: yaml.Node | None) -> Iterator[tuple[str, yaml.Node]]:
    """A mapping's keys and values, with those that `<<` merges into it."""
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if key.value != "<<":
            yield str(key.value).strip(), value
        else:
            for merged in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                yield from _items(merged)
