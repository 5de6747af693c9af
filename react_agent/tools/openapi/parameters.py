"""Reads an operation's parameters and its body, from OpenAPI 3 and from Swagger 2.0 alike."""

import re
from dataclasses import dataclass, field
from gettext import gettext as _
from typing import Any

from react_agent.errors import UsageError
from react_agent.tools.openapi.data import Object, array_at, object_at, text_at
from react_agent.tools.openapi.document import Document
from react_agent.tools.openapi.operations import Operation
from react_agent.tools.openapi.styles import STYLES, Style

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
LOCATIONS = ("path", "query", "header", "cookie")

_COLLECTION_FORMATS = {"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}
_CHARSET = re.compile(r"\s*;\s*charset=[^;]*", re.IGNORECASE)  # We always send UTF-8.
_REMARKS = ("description", "example", "x-example", "deprecated")


@dataclass(frozen=True, kw_only=True)
class Parameter:
    name: str
    location: str
    is_required: bool
    schemas: list[Any]  # as the document has them. The value must fit them all.
    style: Style


@dataclass(frozen=True, kw_only=True)
class Body:
    media_type: str
    is_required: bool
    schemas: list[Any]
    # By field, for a form that says how some of its fields are written.
    styles: dict[str, Style] = field(default_factory=dict)
    content_types: dict[str, str] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        """JSON, FORM or MULTIPART, or else the media type without its parameters."""
        return _kind_of(self.media_type)


def inputs_of(document: Document, operation: Operation) -> tuple[list[Parameter], Body | None]:
    declared = {}
    for owner in (operation.path_item, operation.data):  # The operation's own win.
        for each in array_at(owner, "parameters"):
            data = document.resolved(each, "parameters[]")
            location = text_at(data, "in")
            name = text_at(data, "name")
            if location not in (*LOCATIONS, "body", "formData") or not (name or location == "body"):
                message = _('The parameter {!r:.60} needs a "name" and a known "in".')
                raise UsageError(message.format(name))
            declared[location, name.lower() if location == "header" else name] = data
    parameters = [_parameter(data, document) for data in declared.values()]
    in_body = [each for each in parameters if each.location not in LOCATIONS]
    others = [each for each in parameters if each.location in LOCATIONS]
    if operation.data.get("requestBody"):
        return others, _body(document.resolved(operation.data["requestBody"], "requestBody"))
    consumes = array_at(operation.data, "consumes") or array_at(document.data, "consumes")
    return others, _swagger_body(in_body, list(map(str, consumes))) if in_body else None


def _parameter(data: Object, document: Document) -> Parameter:
    location = text_at(data, "in")
    content = object_at(data, "content")
    media_type = _best(list(content)) if content else ""
    schema = object_at(content, media_type).get("schema") if content else data.get("schema")
    if schema is None:  # Swagger writes the schema in the parameter itself.
        schemas = [data]
    else:
        schemas = [{key: data[key] for key in _REMARKS if key in data}, schema]
    usual = "simple" if location in ("path", "header") else "form"
    if document.is_swagger:
        collection = text_at(data, "collectionFormat")
        is_object = data.get("type") == "object" or "schema" in data
        explode = collection == "multi" or (is_object and data.get("type") != "array")
        style = Style(name=_COLLECTION_FORMATS.get(collection, usual), explode=explode)
    else:
        style = _style(data, usual, is_json=bool(content) and _kind_of(media_type) == JSON)
    return Parameter(
        name=text_at(data, "name"),
        location=location,
        is_required=location == "path" or data.get("required") in (True, "true"),
        schemas=schemas,
        style=style,
    )


def _style(data: Object, usual: str, *, is_json: bool = False) -> Style:
    name = text_at(data, "style") or usual
    if name not in STYLES:
        raise UsageError(_("There is no parameter style {!r:.60}.").format(name))
    return Style(
        name=name,
        explode=data.get("explode", name in ("form", "cookie")) is True,
        allow_reserved=data.get("allowReserved") is True,
        is_json=is_json,
    )


def _body(data: Object) -> Body | None:
    content = object_at(data, "content")
    if not content:
        return None
    media_type = _best(list(content))
    media = object_at(content, media_type)
    table = object_at(media, "encoding")
    encodings = {name: object_at(table, name) for name in table}
    return Body(
        media_type=_to_send(media_type),
        is_required=data.get("required") is True,
        schemas=[{"description": data.get("description")}, media.get("schema")],
        styles={
            name: _style(encoding, "form")
            for name, encoding in encodings.items()
            if encoding.keys() & {"style", "explode", "allowReserved"}
        },
        content_types={name: text_at(each, "contentType") for name, each in encodings.items()},
    )


def _swagger_body(parameters: list[Parameter], consumes: list[str]) -> Body:
    is_required = any(each.is_required for each in parameters)
    if any(each.location == "body" for each in parameters):
        if len(parameters) > 1:
            raise UsageError(_("It has more than one body."))
        media_type = _to_send(_best(consumes or [JSON]))
        return Body(media_type=media_type, is_required=is_required, schemas=parameters[0].schemas)
    kinds = set(map(_kind_of, consumes))
    has_file = any(map(_is_file, parameters))
    schema = {
        "type": "object",
        "properties": {each.name: {"allOf": each.schemas} for each in parameters},
        "required": [each.name for each in parameters if each.is_required],
    }
    return Body(
        media_type=MULTIPART if has_file or (MULTIPART in kinds and FORM not in kinds) else FORM,
        is_required=is_required,
        schemas=[schema],
        styles={each.name: each.style for each in parameters if not _is_file(each)},
    )


def _is_file(parameter: Parameter) -> bool:
    schema = parameter.schemas[-1]
    candidates = [schema, schema.get("items")] if isinstance(schema, dict) else []
    return any(isinstance(each, dict) and each.get("type") == "file" for each in candidates)


def _kind_of(media_type: str) -> str:
    kind = media_type.partition(";")[0].strip().lower()
    return JSON if kind.endswith(("/json", "+json")) or kind in ("*/*", "application/*") else kind


def _best(media_types: list[str]) -> str:
    def rank(media_type: str) -> tuple[bool, ...]:
        kind = _kind_of(media_type)
        is_plain_json = media_type.partition(";")[0] == JSON
        return is_plain_json, kind == JSON, kind == FORM, kind == MULTIPART, kind == "text/plain"

    return max(media_types, key=rank)


def _to_send(media_type: str) -> str:
    """A range such as */* is no Content-Type."""
    if "*" not in media_type:
        return _CHARSET.sub("", media_type)
    return JSON if _kind_of(media_type) == JSON else "application/octet-stream"
