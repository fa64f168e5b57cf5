"""The YAML parser for search spaces, sweep files and command-line options.

Scalars follow YAML 1.2, with decimal numbers only. ruamel.yaml is no replacement: it converts dates
and names such as `2024_01`, and accepts a duplicate key in a mapping that has a merge key.
"""

import re
from typing import Any

import yaml

SCALAR_PATTERNS = {
    "null": r"|~|null|Null|NULL",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9]+",
    "float": r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}
MAX_QUOTED_LENGTH = 80


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = set()
        # The base class reports a node that is tagged as a mapping but is none.
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if str(key.value) in keys:
                raise yaml.MarkedYAMLError(
                    problem=f"duplicate key {key.value!r}", problem_mark=key.start_mark
                )
            keys.add(str(key.value))
        return super().construct_mapping(node, deep)


_Loader.yaml_implicit_resolvers = {}
for tag, pattern in SCALAR_PATTERNS.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{tag}", re.compile(f"(?:{pattern})$"), None)
_Loader.add_constructor("tag:yaml.org,2002:int", lambda loader, node: int(node.value))


def parse_yaml(text: str | bytes) -> Any:
    """Parse one YAML document. `no` and dates stay strings, `010` is ten, and `1e-4` is a float.

    Args:
        text: The document. Bytes are UTF-8, or UTF-16 with a byte order mark.

    Returns:
        The document's value, or None if it is empty.

    Raises:
        ValueError: If the encoding or syntax is invalid, or a mapping has a duplicate key.
    """
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        # The scanner may fail lines after the start of the invalid token, which is its context.
        mark = (isinstance(error, yaml.scanner.ScannerError) and error.context_mark) or error.problem_mark
        assert mark is not None
        line = "".join((mark.buffer or "").rstrip("\0").split("\n")[mark.line :][:1])
        # repr escapes a tab or a non-breaking space, which would be invisible otherwise.
        raise ValueError(f"line {mark.line + 1}: {error.problem}, in {line[:MAX_QUOTED_LENGTH]!r}.") from None
    except yaml.reader.ReaderError as error:
        raise ValueError(f"position {error.position} is not UTF-8 text. Save the file as UTF-8.") from None
