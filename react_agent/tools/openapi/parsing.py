"""Turns the bytes of a JSON or YAML document into data, with no value changed on the way."""

import json
import re
from gettext import gettext as _
from typing import Any

import yaml
from yaml.composer import Composer
from yaml.constructor import ConstructorError

from react_agent.errors import UsageError
from react_agent.support.exact_json import Spelled
from react_agent.support.files import decode

# OpenAPI allows only JSON's scalars. YAML 1.1 would also convert `no`, 012, 1:30 and 2025-03-14.
_SCALARS = {
    "null": r"null|Null|NULL|~|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"-?(0|[1-9][0-9]*)",
    "float": r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}


class _Loader(yaml.CSafeLoader, Composer):
    """libyaml's parser, with Python's composer. The one in C would crash on very deep nesting."""

    yaml_implicit_resolvers = {  # noqa: RUF012 - PyYAML declares it
        None: [
            (f"tag:yaml.org,2002:{kind}", re.compile(rf"(?:{pattern})\Z"))
            for kind, pattern in _SCALARS.items()
        ]
    }
    get_single_node = Composer.get_single_node

    def __init__(self, stream: str) -> None:
        yaml.CSafeLoader.__init__(self, stream)
        Composer.__init__(self)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Every key is text as it was written, even a status such as 200."""
        self.flatten_mapping(node)
        mapping = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise ConstructorError(problem="a key must be text", problem_mark=key.start_mark)
            mapping[key.value] = self.construct_object(value, deep=deep)
        return mapping


_Loader.add_constructor("tag:yaml.org,2002:float", lambda loader, node: Spelled(node.value))


def parse(data: bytes, name: str) -> Any:
    """`name` is the file's, or its address without any secret."""
    text = decode(data) if data else ""
    if text is None:
        raise UsageError(_("{} is not text. Give a JSON or YAML document.").format(name))
    start = text.lstrip()[:1]
    if not start:
        raise UsageError(_("{} is empty.").format(name))
    if start == "<":
        message = _(
            "{} is a web page, not an OpenAPI document. Give the JSON or YAML behind it, "
            "which is often at /openapi.json, /v3/api-docs or /v2/api-docs."
        )
        raise UsageError(message.format(name))
    # A slash starts a comment that someone has put before their JSON.
    is_json = start in "{[/" and not name.lower().endswith((".yaml", ".yml"))
    try:
        if is_json:
            return json.loads(text, parse_float=Spelled, strict=False)
        return yaml.load(text, _Loader)
    except (ValueError, TypeError, yaml.YAMLError) as error:
        message = _("{} is not valid {}: {}.")
        kind = "JSON" if is_json else "YAML"
        raise UsageError(message.format(name, kind, _fault(error))) from None
    except RecursionError:
        raise UsageError(_("{} is nested too deeply, or holds itself.").format(name)) from None


def _fault(error: Exception) -> str:
    place = _("{} at line {}, column {}")
    if isinstance(error, json.JSONDecodeError):
        return place.format(_(error.msg.removesuffix(" at")), error.lineno, error.colno)
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        mark = error.problem_mark
        problem = ", ".join(filter(None, [error.context, error.problem]))
        return place.format(problem, mark.line + 1, mark.column + 1)
    return " ".join(str(error).split())
