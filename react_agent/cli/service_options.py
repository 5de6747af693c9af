"""Declares the options that add OpenAPI services, and that choose among their tools and MCP's."""

import os
import re
from collections.abc import Iterable
from gettext import gettext as _
from pathlib import Path
from typing import Any

import click

from react_agent.cli.agent_options import NONE
from react_agent.cli.help import Heading, option
from react_agent.errors import UsageError
from react_agent.support.secrets import secrets_in_address
from react_agent.support.text import is_web_address

# These belong to the documents of --openapi, and are never carried over to others.
WITH_OPENAPI = ("openapi_urls", "openapi_headers")

_HEADER = re.compile(r"\s*(?P<name>[^\s=:]+)\s*[=:](?P<value>.*)", re.DOTALL)  # curl's form too
_VARIABLE = re.compile(r"\$\{(?P<name>\w+)\}")
_ONLY_A_VARIABLE = re.compile(rf"(?i:bearer |basic |token )?{_VARIABLE.pattern}")


def headers_in(given: Iterable[str]) -> dict[str, str]:
    """The headers of --openapi-header, with the value of each ${VARIABLE} put in."""

    def value_of(variable: re.Match[str]) -> str:
        if not os.environ.get(variable["name"]):
            raise UsageError(_("--openapi-header needs the variable {}.").format(variable["name"]))
        return os.environ[variable["name"]]

    pairs = (each.partition("=") for each in given if each != NONE)
    return {name: _VARIABLE.sub(value_of, value) for name, _equals, value in pairs}


def unrecordable(options: dict[str, Any]) -> list[str]:
    """The names of those of these options that may hold a secret."""
    names = []
    for name in ("openapi", "openapi_urls"):
        if any(is_web_address(each) and secrets_in_address(each) for each in options.get(name, ())):
            names.append(name)
    headers = [each for each in options.get("openapi_headers", ()) if each != NONE]
    if not all(_ONLY_A_VARIABLE.fullmatch(each.partition("=")[2]) for each in headers):
        names.append("openapi_headers")
    return names


def _documents(given: Iterable[str]) -> list[str]:
    """Each file is named so that it is found from any folder."""
    documents = []
    for each in map(str.strip, given):
        is_file = each not in (NONE, "") and "://" not in each and not each.startswith("{")
        path = Path(os.path.expanduser(each))  # noqa: PTH111 - pathlib's may raise
        documents.append(str(path.absolute()) if is_file else each)
    return list(dict.fromkeys(documents))


def _addresses(given: Iterable[str]) -> list[str]:
    addresses = [each.strip() for each in given]
    if not all(each == NONE or is_web_address(each) for each in addresses):
        raise click.BadParameter(_("It must look like https://HOST[:PORT][/PATH]."))
    return addresses


def _header(text: str) -> str:
    """The header as NAME=VALUE. It may be a key, so no message quotes it."""
    found = _HEADER.fullmatch(text)
    if text == NONE:
        return text
    if not found or not found["value"].strip():
        raise click.BadParameter(_("Give NAME=VALUE, with a value that is not empty."))
    value = found["value"].strip()
    if value.lower() in ("bearer", "basic"):  # The key itself would be taken for the question.
        raise click.BadParameter(_("Put quotes round a value that has a space."))
    return f"{found['name']}={value}"


service_options = (
    option(
        Heading.SERVICES,
        "--trust-mcp-reads",
        is_flag=True,
        help="Run an MCP tool without approval if its server marks it as read-only.",
    ),
    option(
        Heading.SERVICES,
        "--openapi",
        multiple=True,
        metavar="FILE_OR_URL",
        callback=lambda context, parameter, given: _documents(given),
        help="Add the operations of an OpenAPI or Swagger document as tools. "
        "Give none to turn off a saved one.",
    ),
    option(
        Heading.SERVICES,
        "--openapi-url",
        "openapi_urls",
        multiple=True,
        metavar="URL",
        callback=lambda context, parameter, given: _addresses(given),
        help="The address of the service, in place of the one in its document. "
        "Give one for all the documents, or one for each.",
    ),
    option(
        Heading.SERVICES,
        "--openapi-header",
        "openapi_headers",
        multiple=True,
        metavar="NAME=VALUE",
        callback=lambda context, parameter, given: [_header(each) for each in given],
        help="A header or a key to send to the service. "
        "Write ${NAME} in the value to read it from the environment.",
    ),
    option(
        Heading.SERVICES,
        "--trust-openapi",
        is_flag=True,
        help="Run every OpenAPI operation without approval. "
        "By default only GET and HEAD need none.",
    ),
    option(
        Heading.SERVICES,
        "--only-tools",
        multiple=True,
        metavar="GLOB",
        help="Offer only the MCP and OpenAPI tools whose names match, such as 'list_*'.",
    ),
    option(
        Heading.SERVICES,
        "--skip-tools",
        multiple=True,
        metavar="GLOB",
        help="Leave out the MCP and OpenAPI tools whose names match.",
    ),
)
