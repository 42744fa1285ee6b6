"""YAML 1.2 as JSON values. Nothing in a file can name a class or run code."""

import io
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.representer import SafeRepresenter

from cli.errors import CommandError

_MAX_BYTES = 4 << 20
# An alias counts each time that it is used, so a small file cannot grow without end.
_MAX_VALUES = 200_000
_MAX_DEPTH = 64
_TAG = "tag:yaml.org,2002:"
# JSON has no dates, and whoever writes 2030-01-31 in a filter means that text.
_TEXT = {_TAG + kind for kind in ("str", "timestamp", "value")}
_OTHER_SCALARS = {_TAG + kind for kind in ("null", "bool", "int", "float")}
_QUOTE = "Indent with spaces, and quote a text that begins with one of * @ { [ ! & % or has a colon and a space in it."
_NO_BREAK = "The file has no-break spaces, as text from a web page often does. Put plain spaces in their place."


@dataclass
class YamlFile:
    path: Path
    value: Any = None
    # By dotted path.
    lines: dict[str, int] = field(default_factory=dict)

    def place(self, key_path: str) -> str:
        """`file:line` for a dotted path, or for the nearest key above it that the file has."""
        while key_path and key_path not in self.lines:
            key_path = key_path.rpartition(".")[0]
        return f"{self.path}:{self.lines[key_path]}" if key_path else str(self.path)


def read_yaml(path: Path) -> YamlFile:
    try:
        with path.open("rb") as stream:
            data = stream.read(_MAX_BYTES + 1)
    except OSError as error:
        raise CommandError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > _MAX_BYTES:
        raise CommandError(f"{path} is larger than {_MAX_BYTES >> 20} MiB, which no pipeline is.")
    yaml, file = YAML(typ="safe", pure=True), YamlFile(path)
    try:
        documents = [node for node in yaml.compose_all(io.BytesIO(data)) if node.value != ""]
    except ReaderError as error:
        raise CommandError(f"{path} is not plain UTF-8 text at position {error.position}: {error.reason}.") from None
    except MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        begun = f", {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        advice = _NO_BREAK if "\N{NO-BREAK SPACE}".encode() in data else _QUOTE
        raise CommandError(f"{path}{line}: this is not YAML: {error.problem}{begun}. {advice}") from None
    except (YAMLError, RecursionError, ValueError, AssertionError) as error:
        raise CommandError(f"{path} is not YAML that can be read: {error}") from None
    if len(documents) != 1:
        raise CommandError(f"{path} has {len(documents) or 'no'} YAML documents. A file holds one pipeline.")
    file.value = _Converter(file, YAML(typ="safe", pure=True)).convert(documents[0], ())
    return file


@dataclass
class _Converter:
    file: YamlFile
    yaml: YAML
    count: int = 0

    def convert(self, node: Node, path: tuple[str, ...]) -> Any:
        self.count += 1
        if self.count > _MAX_VALUES or len(path) > _MAX_DEPTH:
            raise self._fault(node, "this is too large or too deep once its aliases are written out")
        if isinstance(node, MappingNode) and node.tag == _TAG + "map":
            return self._mapping(node, path)
        if isinstance(node, SequenceNode) and node.tag == _TAG + "seq":
            return [self._member(item, item, (*path, str(index))) for index, item in enumerate(node.value)]
        if isinstance(node, ScalarNode) and node.tag in _TEXT:
            return node.value
        if isinstance(node, ScalarNode) and node.tag in _OTHER_SCALARS:
            return self._scalar(node)
        raise self._fault(node, f"the tag {node.tag} is not supported; quote the value if it is text")

    def _scalar(self, node: ScalarNode) -> object:
        try:
            value = self.yaml.constructor.construct_object(node)
        except (ValueError, LookupError):
            value = math.nan
        if isinstance(value, float) and not math.isfinite(value):
            raise self._fault(node, f"{node.value[:40]} is no value that JSON has; quote it if it is text")
        return value

    def _mapping(self, node: MappingNode, path: tuple[str, ...]) -> dict[str, Any]:
        """Keys are text as they are written, so a router's keyword can be 404."""
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                raise self._fault(key, "a key must be text; quote a value that begins with {{")
            if key.tag == _TAG + "merge":
                raise self._fault(key, "YAML 1.2 has no << to merge mappings; write the keys out")
            if key.value in mapping:
                raise self._fault(key, f'the key "{key.value}" is there twice')
            mapping[key.value] = self._member(key, value, (*path, key.value))
        return mapping

    def _member(self, at: Node, value: Node, path: tuple[str, ...]) -> Any:
        self.file.lines[".".join(path)] = at.start_mark.line + 1
        return self.convert(value, path)

    def _fault(self, node: Node, fault: str) -> CommandError:
        return CommandError(f"{self.file.path}:{node.start_mark.line + 1}: {fault}.")


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> ScalarNode:
        """Lines stay lines, so that a prompt can be reviewed. Only double quotes can escape a control character."""
        style = None
        if "\n" in text.strip("\n") and text.replace("\n", "").isprintable():
            style = "|"
        elif not text.isprintable():
            style = '"'
        return self.represent_scalar(_TAG + "str", text, style=style)


_Representer.add_representer(str, _Representer.represent_text)


def as_yaml(value: object) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.Representer = _Representer
    yaml.default_flow_style = False
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.width = _MAX_BYTES
    yaml.indent(mapping=2, sequence=4, offset=2)
    text = io.StringIO()
    yaml.dump(value, text)
    return text.getvalue()
