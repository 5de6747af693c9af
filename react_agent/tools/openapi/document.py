"""An OpenAPI or Swagger document, and what its references lead to."""

import re
from gettext import gettext as _
from typing import Any
from urllib.parse import quote, urljoin

from referencing import Registry, Resource
from referencing.exceptions import Unresolvable

from react_agent.errors import UsageError
from react_agent.support.secrets import mask_addresses
from react_agent.support.text import one_line
from react_agent.tools.openapi.data import Object, Reference, text_at
from react_agent.tools.openapi.sources import Source

_NAMED_SCHEMA = re.compile(r"(?P<table>/definitions/|/components/schemas/)(?P<name>.+)")


class MissingTarget(UsageError):
    """A reference names a part that its file does not have."""


class Document:
    def __init__(self, source: Source) -> None:
        self.name = source.name
        self.data: Object = _checked(source.data, source.name)
        self.is_swagger = "swagger" in self.data and "openapi" not in self.data
        self._source = source
        self._files: dict[str, Registry[Any] | str] = {}  # or why the file cannot be read
        self._files[source.address] = _registry(source.data)
        self._targets: dict[tuple[str, str], Any] = {}

    def resolved(self, value: object, what: str) -> Object:
        """An object such as a parameter, whether it is written in place or referred to."""
        beside: Object = {}
        seen = set()
        while isinstance(value, dict) and isinstance(value.get("$ref"), Reference):
            if id(value) in seen:
                raise UsageError(_("{} leads back to itself.").format(_label(value["$ref"])))
            seen.add(id(value))
            beside = {key: each for key, each in value.items() if key != "$ref"} | beside
            value = self.target(value["$ref"])
        if not isinstance(value, dict):
            raise UsageError(_('"{}" must be an object.').format(what))
        return value | beside

    def target(self, reference: Reference) -> Any:
        key = (reference.base, str(reference))
        if key not in self._targets:
            self._targets[key] = self._look_up(reference)
        return self._targets[key]

    def _look_up(self, reference: Reference) -> Any:
        file, _hash, pointer = reference.partition("#")
        try:
            address = urljoin(reference.base, file) if file else reference.base
            resolver = self._file(address).resolver()
        except ValueError as error:
            message = _("{} cannot be followed. {}")
            raise UsageError(message.format(_label(reference), error)) from None
        for spelling in _spellings(pointer):
            try:
                return resolver.lookup(f"#{spelling}").contents
            except (Unresolvable, ValueError, TypeError):
                continue
        raise MissingTarget(_("{} leads nowhere.").format(_label(reference)))

    def _file(self, address: str) -> Registry[Any]:
        if address not in self._files:
            try:
                self._files[address] = _registry(self._source.read(address))
            except UsageError as error:
                self._files[address] = str(error)
        file = self._files[address]
        if isinstance(file, str):
            raise UsageError(file)
        return file


def _registry(data: object) -> Registry[Any]:
    """A registry of one file, which fetches nothing."""
    registry: Registry[Any] = Registry().with_resource("", Resource.opaque(data))
    return registry


def _spellings(pointer: str) -> list[str]:
    """The pointer, and its right form if the name is not escaped, as in springfox's `新增/修改`."""
    found = _NAMED_SCHEMA.fullmatch(pointer)
    if not found:
        return [pointer]
    escaped = quote(found["name"].replace("~", "~0").replace("/", "~1"))
    return [pointer, found["table"] + escaped]


def _label(reference: str) -> str:
    return f"$ref {one_line(mask_addresses(reference))}"


def _checked(data: object, name: str) -> Object:
    if not isinstance(data, dict) or not data.keys() & {"openapi", "swagger", "swaggerVersion"}:
        message = _('{} is not an OpenAPI document: it has no "openapi" or "swagger" field.')
        raise UsageError(message.format(name))
    version = next(filter(None, (text_at(data, key) for key in ("openapi", "swagger"))), "1")
    if version.partition(".")[0] not in ("2", "3"):
        message = _("{} is of version {:.20}. Only OpenAPI 3 and Swagger 2.0 can be read.")
        raise UsageError(message.format(name, one_line(version)))
    return data
