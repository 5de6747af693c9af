"""Replaces `<!-- exports of MODULE -->` in a page with the docstrings of that module's exports.

Sphinx's autodoc would print the annotations that check arguments, and cannot describe a tool.
"""

import dataclasses
import importlib
import inspect
import re
import typing
from collections.abc import Container, Iterator, Sequence
from textwrap import indent
from types import UnionType
from typing import Any

import httpx
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.ext.napoleon import GoogleDocstring
from sphinx.util.typing import stringify_annotation

from react_agent import Tool, errors
from react_agent.toolkit.tool import function_of

MARKER = re.compile(r"<!-- exports of (?P<module>[\w.]+) -->")
# How Sphinx spells a type, and how a reader knows it. The first three are not exported.
RESPELLINGS = {
    "~react_agent.batch.batch.Workers": "~react_agent.temporal.Cluster",
    "~react_agent.tools.mcp.tools.McpTools": "list[~react_agent.Tool]",
    "~react_agent.tools.openapi.tools.OpenApiTools": "list[~react_agent.Tool]",
    "~httpx.": "httpx.",
    "[[...], ": "[..., ",
}


def fill_in(app: Sphinx, page: str, source: list[str]) -> None:
    def reference(marker: re.Match[str]) -> str:
        return f"```{{eval-rst}}\n{''.join(module_entries(app, marker['module']))}```"

    source[0] = MARKER.sub(reference, source[0])


def module_entries(app: Sphinx, module_name: str) -> Iterator[str]:
    module = importlib.import_module(module_name)
    yield f".. py:module:: {module_name}\n\n{prose(app, module)}\n"
    for name in module.__all__:
        value = getattr(module, name)
        if name in errors.__all__ and module is not errors:
            continue  # It has its entry among the other errors.
        if isinstance(value, Tool):
            yield tool_entry(value)
        elif isinstance(value, UnionType):
            yield entry("type", name, f"Any of {spelled_as_links(value)}.")
        elif inspect.isclass(value):
            yield class_entry(app, value, module_name)
        elif inspect.isfunction(value):
            yield entry("function", name + signature(value), prose(app, value))


def class_entry(app: Sphinx, kind: type, module_name: str) -> str:
    is_error = issubclass(kind, Exception)
    has_arguments = not is_error and (dataclasses.is_dataclass(kind) or "__init__" in vars(kind))
    is_made_by_users = has_arguments and not has_private_fields(kind)
    heading = kind.__name__ + (signature(kind) if is_made_by_users else "")
    # Signatures name a class by the module that defines it, and this makes those names links.
    options = [f":canonical: {kind.__module__}.{kind.__name__}"]
    body = prose(app, kind) + "".join(member_entries(app, kind))
    if is_error:
        body = f"A kind of :py:exc:`{kind.__base__.__name__}`.\n\n{body}"
    directive = "exception" if is_error else "class"
    return entry(directive, heading, body, options if kind.__module__ != module_name else [])


def has_private_fields(kind: type) -> bool:
    return any(name.startswith("_") for name in inspect.signature(kind.__init__).parameters)


def member_entries(app: Sphinx, kind: type) -> Iterator[str]:
    for name, member in vars(kind).items():
        if name.startswith("_"):
            continue
        if isinstance(member, property):
            options = [f":type: {spelled(hints_of(member.fget)['return'])}"]
            yield entry("property", name, prose(app, member), options)
        elif isinstance(member, staticmethod):
            method = member.__func__
            yield entry("method", name + signature(method), prose(app, method), [":staticmethod:"])
        elif inspect.isfunction(member):
            options = [":async:"] if inspect.iscoroutinefunction(member) else []
            yield entry("method", name + signature(member), prose(app, member), options)


def tool_entry(tool: Tool) -> str:
    """A built-in tool is described in the words that the model is shown."""
    arguments = tool.parameters["properties"]
    body = f"{tool.description}\n\n"
    for name, schema in arguments.items():
        body += f":param {name}: {schema['description']}\n"
    if tool.read_only:
        body += ":Read-only: Yes.\n"
    if tool.needs_approval:
        body += f":Approval: {'For some calls' if callable(tool.needs_approval) else 'Always'}.\n"
    return entry("function", tool.name + signature(function_of(tool), only=arguments), body)


def entry(directive: str, heading: str, body: str, options: Sequence[str] = ()) -> str:
    content = "\n".join([*options, "", body])
    return f"\n.. py:{directive}:: {heading}\n{indent(content, '   ')}\n\n"


def prose(app: Sphinx, value: object) -> str:
    return f"{GoogleDocstring(inspect.getdoc(value), app.config)}\n"


def signature(function: Any, only: Container[str] | None = None) -> str:
    """The parameters and the result, with every alias and `Annotated` reduced to plain types."""
    hints = hints_of(function)
    is_class = inspect.isclass(function)
    parameters = inspect.signature(function.__init__ if is_class else function).parameters
    parts = []
    for name, parameter in parameters.items():
        if name == "self" or (only is not None and name not in only):
            continue
        if parameter.kind is parameter.VAR_KEYWORD:
            parts.append(f"**{name}")  # The docstring lists them.
            continue
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in parts:
            parts.append("*")
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        parts.append(f"{name}: {spelled(hints[name])}{default.replace('<factory>', '...')}")
    result = "" if is_class else f" -> {spelled(hints['return'])}"
    return f"({', '.join(parts)}){result}"


def hints_of(value: Any) -> dict[str, Any]:
    if inspect.isclass(value) and not dataclasses.is_dataclass(value):
        value = value.__init__
    module = importlib.import_module(value.__module__)
    return typing.get_type_hints(value, localns=vars(module) | {"httpx": httpx})


def spelled(hint: Any) -> str:
    text = stringify_annotation(hint, "smart")
    for old, new in RESPELLINGS.items():
        text = text.replace(old, new)
    return text


def spelled_as_links(union: UnionType) -> str:
    return ", ".join(f":py:class:`{kind.__name__}`" for kind in typing.get_args(union))


def put_colons_after_names(app: Sphinx, page: nodes.document) -> None:
    """Sphinx writes `name -- meaning`, and counts on smart quotes to make that a dash."""
    for field in page.findall(nodes.field_body):
        for text in list(field.findall(nodes.Text)):
            if text.startswith(" -- "):
                text.parent.replace(text, nodes.Text(text.replace(" -- ", ": ", 1)))


def setup(app: Sphinx) -> None:
    app.connect("source-read", fill_in)
    app.connect("doctree-read", put_colons_after_names)
