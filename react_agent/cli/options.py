"""Declares the command-line options that several commands share."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import click

from react_agent.agent import PROFILES, PROTOCOLS
from react_agent.cli.loading import with_absolute_path
from react_agent.cli.log import capture_log
from react_agent.errors import UsageError
from react_agent.prompts import LANGUAGES
from react_agent.support.files import read_text
from react_agent.support.home import refuse_address
from react_agent.support.secrets import mask
from react_agent.support.text import one_line
from react_agent.toolkit.output import Output
from react_agent.toolkit.schema import Schema
from react_agent.tools.mcp import specs

Command = TypeVar("Command", bound=Callable[..., Any])

NONE = "none"  # As the value of a repeatable option, it turns off what is saved or recorded.


class LocalPath(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        is_option = isinstance(param, click.Option)
        refuse_address(param.opts[-1] if param and is_option else "This command", value)
        return super().convert(value, param, ctx)


class _FolderOrNone(LocalPath):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return NONE if value in (NONE, "") else super().convert(value, param, ctx)


_FILE = LocalPath(exists=True, dir_okay=False, resolve_path=True)
_FOLDER = LocalPath(exists=True, file_okay=False, resolve_path=True)
_POSITIVE = click.FloatRange(0, min_open=True)
_MODEL_OPTIONS = (
    *("temperature", "max_tokens", "context", "thinking"),
    *("timeout", "retries", "accept_bare_end", "extra_body"),
)
_EXAMPLE = (
    'Write a JSON Schema, such as {"type": "object", "properties": {"city": {"type": "string"}}}.'
)


def option_group(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Make one decorator that adds all of these options, in this order."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def repeatable(*names: str, help: str, **settings: Any) -> Callable[[Command], Command]:
    return click.option(*names, multiple=True, help=f"{help} Repeatable.", **settings)


def check_shared_address(models: Iterable[str], base_url: str | None) -> None:
    if base_url and len({model.partition(":")[0] for model in models}) > 1:
        raise UsageError(
            "--base-url would send several providers' keys to one address. "
            "Set each one's own variable instead, such as QWEN_BASE_URL."
        )


def _parse_model_options(given: tuple[str, ...]) -> dict[str, Any]:
    chosen = {}
    for item in given:
        name, _, value = (part.strip() for part in item.partition("="))
        if (name := name.replace("-", "_")) not in _MODEL_OPTIONS:
            raise click.BadParameter(f"NAME must be one of {', '.join(_MODEL_OPTIONS)}.")
        is_object = name == "extra_body"
        try:
            chosen[name] = json.loads(value if is_object else value.lower())
        except (ValueError, RecursionError):
            wanted, example = (
                ("JSON", """'{"seed": 7}'""") if is_object else ("a number, true or false", 1)
            )
            raise click.BadParameter(f"{name} needs {wanted}, as in {name}={example}.") from None
    return chosen


def _read_schema(path: Path) -> Schema:
    """The library passes over a schema's mistakes. Here they are refused, since its author is at hand."""
    from jsonschema import Draft202012Validator, SchemaError, validators

    text = read_text(path)
    try:
        if isinstance(schema := json.loads(text), dict):
            draft = validators.validator_for(
                {"$schema": str(schema.get("$schema"))}, Draft202012Validator
            )
            draft.check_schema(schema)
    except json.JSONDecodeError as error:
        fault = (
            f"line {error.lineno}, column {error.colno}: {error.msg}, at {text[error.pos :][:20]!r}"
        )
        raise UsageError(f"{path} is not JSON ({fault}). {_EXAMPLE}") from None
    except SchemaError as error:
        fault = f"{error.json_path.removeprefix('$.')}: {one_line(error.message, 200)}"
        raise UsageError(f"{path} is not a valid schema ({fault}). {_EXAMPLE}") from None
    except (RecursionError, ValueError):
        raise UsageError(f"{path} is nested too deeply, or has too long a number.") from None
    if not isinstance(schema, dict):
        raise UsageError(f"{path} does not hold a JSON object. {_EXAMPLE}")
    if reference := next(_missing_references(schema), None):
        raise UsageError(
            f"{path} refers to {mask(reference):.200}, which is not in that file. "
            'Put it under "$defs" there, and refer to it as "#/$defs/NAME".'
        )
    return Output(schema).schema


def _missing_references(schema: Schema) -> Iterator[str]:
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    root = Resource.from_contents(schema, DRAFT202012)
    waiting = [(root, Registry[Any]().resolver_with_root(root))]
    while waiting:
        part, resolver = waiting.pop()
        waiting += [(each, resolver.in_subresource(each)) for each in part.subresources()]
        if isinstance(part.contents, dict) and "$ref" in part.contents:
            try:
                resolver.lookup(part.contents["$ref"])
            except (Unresolvable, ValueError):
                yield part.contents["$ref"]


_model_name = click.option(
    "-m", "--model", metavar="PROVIDER:NAME", help="Such as qwen:qwen-plus, ernie or local."
)
_model_settings = option_group(
    click.option("--base-url", metavar="URL", help="The model's address, up to /chat/completions."),
    click.option(
        "--model-option",
        "model_options",
        multiple=True,
        metavar="NAME=VALUE",
        callback=lambda context, option, given: _parse_model_options(given),
        help=f"One of {', '.join(_MODEL_OPTIONS)}.",
    ),
    click.option(
        "--protocol", type=click.Choice(list(PROTOCOLS)), help="How tools are put to the model."
    ),
    click.option(
        "--profile", type=click.Choice(list(PROFILES)), help="Aids for a small model, or none."
    ),
)
trace_options = option_group(
    click.option(
        "--trace", is_flag=True, help="Send OpenTelemetry spans, as the OTEL_* variables say."
    ),
    click.option(
        "--trace-content", is_flag=True, help="The same, with prompts, arguments and results."
    ),
)
model_options = option_group(_model_name, _model_settings)
agent_options_but_model = option_group(
    _model_settings,
    repeatable(
        "--fallback",
        "fallbacks",
        metavar="MODEL",
        help="A model that takes over when those before it are down, or none.",
    ),
    repeatable(
        "-t",
        "--tool",
        "tools",
        metavar="TOOL",
        callback=lambda context, option, given: [with_absolute_path(spec) for spec in given],
        help="A built-in's name, file.py, module:name or none.",
    ),
    repeatable(
        "--mcp",
        metavar="SERVER",
        callback=lambda context, option, given: list(dict.fromkeys(map(specs.anchored, given))),
        help="Add an MCP server's tools: a command, a URL, an mcpServers file or none.",
    ),
    click.option("--trust-mcp", is_flag=True, help="Run MCP tools without approval."),
    click.option("--instructions", metavar="TEXT", help="Your own words for the system prompt."),
    click.option(
        "--language",
        type=click.Choice(LANGUAGES),
        help="Of the prompts; by default the question's.",
    ),
    click.option("--prompts", type=_FOLDER, help="Templates that replace the built-in ones."),
    click.option("--examples", type=_FILE, help="Worked runs on your tools."),
    repeatable(
        "--docs",
        type=_FolderOrNone(exists=True, file_okay=False, resolve_path=True),
        help="Answer from the documents and tables in this folder, or none.",
    ),
    click.option("--workdir", type=_FOLDER, help="Where file tools stay; by default this folder."),
    click.option(
        "--max-steps", type=click.IntRange(1), metavar="N", help="Model replies in a run [10]."
    ),
    click.option("--max-seconds", type=_POSITIVE, metavar="N", help="Time for a run [600]."),
    click.option("--tool-seconds", type=_POSITIVE, metavar="N", help="Time for a tool call [60]."),
    click.option("--token-budget", type=click.IntRange(1), metavar="N", help="Tokens for a run."),
    trace_options,
    click.option(
        "-y", "--yes", is_flag=True, help="Approve every call and download without asking."
    ),
    click.option(
        "-v",
        "--verbose",
        is_flag=True,
        expose_value=False,  # It is no part of AgentOptions, so it is never recorded.
        callback=lambda context, option, given: capture_log(given),
        help="Show the traceback when a tool raises.",
    ),
)
agent_options = option_group(_model_name, agent_options_but_model)
json_option = click.option("--json", "json_output", is_flag=True, help="Print the result as JSON.")
schema_option = click.option(
    "--output-schema",
    metavar="FILE",
    type=LocalPath(),
    callback=lambda context, option, given: (
        None if given is None else _read_schema(Path(given).expanduser())
    ),
    help="A JSON Schema that the answer must fit.",
)
pace_options = option_group(
    click.option(
        "--concurrency",
        type=click.IntRange(1),
        default=8,
        metavar="N",
        help="How many at once [8].",
    ),
    click.option("--rpm", type=_POSITIVE, metavar="N", help="The most requests in a minute."),
    click.option("--tpm", type=_POSITIVE, metavar="N", help="The most tokens in a minute."),
)
grace_option = click.option(
    "--grace",
    type=click.FloatRange(0),
    default=20,
    metavar="N",
    help="Seconds for work, on stopping [20].",
)
no_store_option = click.option("--no-store", is_flag=True, help="Record nothing.")
