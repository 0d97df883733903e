"""Reading YAML as plain data, with limits on size, depth and alias expansion."""

from pathlib import Path
from typing import Any

import yaml

from posterm.engine.errors import PostermError

MAX_BYTES = 4_000_000
MAX_DEPTH = 50
MAX_VALUES = 500_000  # with every alias expanded


class _TagIgnoringLoader(yaml.CSafeLoader):
    """Reads a value under an unknown tag, such as !!python/object, as though it had no tag."""


def _construct_untagged(loader: _TagIgnoringLoader, tag: str, node: yaml.Node) -> Any:
    if isinstance(node, yaml.MappingNode):
        return loader.construct_mapping(node, deep=True)
    if isinstance(node, yaml.SequenceNode):
        return loader.construct_sequence(node, deep=True)
    return node.value


yaml.add_multi_constructor("", _construct_untagged, Loader=_TagIgnoringLoader)


def read_yaml(path: Path) -> object:
    """Return the single document in `path`, or None if the file is empty."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError(f"the file is larger than the limit of {MAX_BYTES // 10**6} MB")
        _check_limits(content)
        return yaml.load(content, _TagIgnoringLoader)
    except OSError as error:
        raise PostermError(f"cannot read {path}: {error.strerror or error}") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise PostermError(f"{path}{line}: not valid YAML: {error.problem}") from None
    # PyYAML raises the last two for a scalar that contradicts its tag, such as `!!bool maybe`.
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        reason = str(error).partition("\n")[0]
        raise PostermError(f"cannot read {path} as YAML: {reason}") from None


def _check_limits(content: bytes) -> None:
    """Check depth and value count from the parser's events, before any node is constructed."""
    value_count = 0
    anchor_sizes: dict[str | None, tuple[int, int]] = {}  # value count and height by anchor
    open_nodes: list[tuple[str | None, int]] = []  # the anchor, and `value_count` at its start
    heights = [0]
    for event in yaml.parse(content, _TagIgnoringLoader):
        height = 0
        if isinstance(event, yaml.CollectionStartEvent):
            anchor_sizes[event.anchor] = (MAX_VALUES + 1, 0)  # a recursive alias is infinite
            open_nodes.append((event.anchor, value_count))
            heights.append(0)
            value_count += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_nodes.pop()
            height = heights.pop() + 1
            anchor_sizes[anchor] = (value_count - start, height)
        elif isinstance(event, yaml.AliasEvent):
            size, height = anchor_sizes.get(event.anchor, (1, 0))
            value_count += size
        elif isinstance(event, yaml.ScalarEvent):
            value_count += 1
        heights[-1] = max(heights[-1], height)
        if len(open_nodes) + height > MAX_DEPTH:
            raise ValueError(f"values are nested deeper than the limit of {MAX_DEPTH} levels")
        if value_count > MAX_VALUES:
            raise ValueError(f"the value count exceeds {MAX_VALUES:,}, counting aliases")
