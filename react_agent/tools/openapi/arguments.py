"""Lays an operation's parameters and body out as one flat set of arguments."""

from dataclasses import dataclass, field
from gettext import gettext as _
from typing import Any

from react_agent.errors import UsageError
from react_agent.support.language import say
from react_agent.toolkit.schema import Schema, properties_of, required_of, types_of
from react_agent.tools.openapi.credentials import HEADER_NAME, Credentials
from react_agent.tools.openapi.data import joined
from react_agent.tools.openapi.operations import unused
from react_agent.tools.openapi.parameters import FORM, JSON, LOCATIONS, MULTIPART, Body, Parameter
from react_agent.tools.openapi.paths import PathTemplate
from react_agent.tools.openapi.schemas import Schemas, without_echo
from react_agent.tools.openapi.styles import Style

CONTEXT = "_tool_context"  # The tool's function has this parameter, so no argument may.

# These carry credentials, frame the request, or could send it to another host, path or method.
_NEVER_ARGUMENTS = {
    *("authorization", "proxy-authorization", "cookie"),
    *("accept", "accept-encoding", "content-type", "content-length", "transfer-encoding"),
    *("connection", "upgrade", "expect", "te"),
    *("host", "forwarded", "x-forwarded-host", "x-original-url", "x-rewrite-url"),
    *("x-http-method", "x-http-method-override", "x-method-override"),
}
# A body that has any other keyword has rules about the whole, and so stays one argument.
_FLAT_KEYWORDS = {
    *("type", "properties", "required", "additionalProperties", "unevaluatedProperties"),
    *("description", "default", "deprecated"),
}
_TEXT = {"type": "string"}


@dataclass(kw_only=True)
class Arguments:
    """What each argument of a tool stands for, by its name."""

    schema: Schema = field(
        default_factory=lambda: {"type": "object", "properties": {}, "additionalProperties": False}
    )
    parameters: dict[str, Parameter] = field(default_factory=dict)
    body: Body | None = None
    whole_body: str | None = None  # the argument that is the body, if that is not flat
    fields: dict[str, str] = field(default_factory=dict)  # the body's own name for each
    files: set[str] = field(default_factory=set)  # the body's fields that hold a file's content
    takes_empty_object: bool = False  # The body is flat JSON, and requires no field.
    note: str = ""  # what the document says of a body that is flat

    def add(self, name: str, schema: Any, *, is_required: bool) -> None:
        self.schema["properties"][name] = without_echo(name, schema)
        if is_required:
            self.schema.setdefault("required", []).append(name)


def offered(
    parameters: list[Parameter], path: PathTemplate, credentials: Credentials
) -> list[Parameter]:
    """The parameters that the model gives, with those of the path first."""
    in_path = {each.name: each for each in parameters if each.location == "path"}
    chosen = [in_path.get(name) or _undeclared(name) for name in path.names]
    for each in parameters:
        is_header = each.location == "header"
        if is_header and not HEADER_NAME.fullmatch(each.name):
            raise UsageError(_("No header can be called {!r:.60}.").format(each.name))
        is_ours = each.location == "path" or (is_header and each.name.lower() in _NEVER_ARGUMENTS)
        if not (is_ours or credentials.is_reserved(each.location, each.name)):
            chosen.append(each)
    return sorted(chosen, key=lambda each: LOCATIONS.index(each.location))


def laid_out(parameters: list[Parameter], body: Body | None, schemas: Schemas) -> Arguments:
    """Where names clash, the first keeps its own and the others get their place: `body_id`."""
    body_schema = schemas.converted(*body.schemas) if body else {}
    fields = _fields_of(body, body_schema) if body else None
    taken = {CONTEXT, *(each.name for each in parameters), *(fields or ())}
    given = {CONTEXT}

    def name_for(name: str, place: str) -> str:
        chosen = unused(f"{place}_{name}", taken) if name in given else name
        given.add(chosen)
        return chosen

    arguments = Arguments(body=body)
    for parameter in parameters:
        name = name_for(parameter.name, parameter.location)
        arguments.parameters[name] = parameter
        schema = schemas.converted(*parameter.schemas)
        arguments.add(name, schema, is_required=parameter.is_required)
    if body is None:
        return arguments
    arguments.files = {name for name, each in properties_of(body_schema).items() if _is_file(each)}
    if fields is None:
        arguments.whole_body = name_for("body", "request")
        arguments.add(arguments.whole_body, _whole(body, body_schema), is_required=body.is_required)
    else:
        arguments.fields = {name_for(name, "body"): name for name in fields}
        _add_fields(arguments, body, body_schema)
    return arguments


def _undeclared(name: str) -> Parameter:
    style = Style(name="simple", explode=False)
    return Parameter(name=name, location="path", is_required=True, schemas=[_TEXT], style=style)


def _fields_of(body: Body, schema: Schema) -> list[str] | None:
    """The names of the body's fields, or None if it cannot be flat."""
    names = list(dict.fromkeys([*properties_of(schema), *required_of(schema)]))
    is_object = set(types_of(schema)) <= {"object", "null"} and schema.keys() <= _FLAT_KEYWORDS
    is_known = bool(names) or schema.get("additionalProperties") is False
    return names if body.kind in (JSON, FORM, MULTIPART) and is_object and is_known else None


def _add_fields(arguments: Arguments, body: Body, schema: Schema) -> None:
    required = required_of(schema)
    needed_with_body = []
    for name, own_name in arguments.fields.items():
        inner = properties_of(schema).get(own_name, {})
        if own_name in arguments.files and body.kind == MULTIPART:
            inner = _with_note(inner, say("The file's content, as text."))
        if own_name in required and not body.is_required:
            needed_with_body.append(name)
        arguments.add(name, inner, is_required=own_name in required and body.is_required)
    arguments.schema["additionalProperties"] = schema.get("additionalProperties", False)
    arguments.takes_empty_object = body.kind == JSON and not required
    arguments.note = schema.get("description", "")
    if needed_with_body:  # A call may have no body, but not a part of one.
        arguments.schema["if"] = {"maxProperties": 0}
        if arguments.parameters:
            arguments.schema["if"] = {"propertyNames": {"enum": list(arguments.parameters)}}
        arguments.schema["else"] = {"required": needed_with_body}
        needs = say("A call that sends a body needs: {}.", ", ".join(needed_with_body))
        arguments.note = joined(arguments.note, needs)


def _whole(body: Body, schema: Schema) -> Schema:
    if body.kind in (JSON, FORM, MULTIPART):
        return schema
    if set(types_of(schema)) & {"object", "array"} or "properties" in schema:
        message = _("Its body is {:.60}, and only JSON, forms and text can be sent.")
        raise UsageError(message.format(body.kind))
    return _with_note(_TEXT | schema, say("The body, as {} text.", body.kind))


def _is_file(schema: object) -> bool:
    if not isinstance(schema, dict):
        return False
    has_raw_content = "contentMediaType" in schema and "contentEncoding" not in schema
    return schema.get("format") == "binary" or has_raw_content or _is_file(schema.get("items"))


def _with_note(schema: Schema, note: str) -> Schema:
    return schema | {"description": joined(schema.get("description", ""), note)}
