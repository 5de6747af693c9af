"""Declares the command-line options that several commands share."""

import json
from collections.abc import Callable, Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

import click

from react_agent.agent import PROFILES, PROTOCOLS
from react_agent.cli.agent_options import NONE
from react_agent.cli.loading import with_absolute_path
from react_agent.cli.log import capture_log
from react_agent.cli.schema_file import read_schema
from react_agent.cli.service_options import service_options
from react_agent.errors import UsageError
from react_agent.prompts import LANGUAGES
from react_agent.providers.key_scope import same_provider
from react_agent.support.home import refuse_address
from react_agent.tools.mcp import specs

Command = TypeVar("Command", bound=Callable[..., Any])


class LocalPath(click.Path):
    """A path that refuses an address without repeating it, since it may hold a password."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        taker = param.opts[-1] if isinstance(param, click.Option) else "This command"
        refuse_address(taker, value)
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


def option_group(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Make one decorator that adds all of these options, in this order."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def repeatable(*names: str, **settings: Any) -> Callable[[Command], Command]:
    settings["help"] += " Repeatable."
    return click.option(*names, multiple=True, **settings)


def _regular_files(names: Iterable[str]) -> list[str]:
    """Their whole paths. A link keeps its own name."""
    paths = [Path(name).parent.resolve() / Path(name).name for name in names]
    if not all(path.is_file() for path in paths):
        raise click.BadParameter("It takes a regular file. Pipe any other input to the command.")
    return list(dict.fromkeys(map(str, paths)))


def check_shared_address(models: Iterable[str], base_url: str | None) -> None:
    if base_url and not all(same_provider(*pair) for pair in pairwise(models)):
        raise UsageError(
            "--base-url would send several providers' keys to one address. "
            "Set each one's own variable instead, such as QWEN_BASE_URL."
        )


def _parse_model_options(given: tuple[str, ...]) -> dict[str, Any]:
    chosen = {}
    for item in given:
        typed_name, _, value = item.partition("=")
        name = typed_name.strip().replace("-", "_")
        if name not in _MODEL_OPTIONS:
            raise click.BadParameter(f"NAME must be one of {', '.join(_MODEL_OPTIONS)}.")
        chosen[name] = _parse_model_option(name, value.strip())
    return chosen


def _parse_model_option(name: str, value: str) -> Any:
    if name == "extra_body":
        wanted = """JSON, as in extra_body='{"seed": 7}'"""
    else:
        wanted = f"a number, true or false, as in {name}=1"
        value = value.lower()
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        raise click.BadParameter(f"{name} needs {wanted}.") from None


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
    *service_options,
    click.option("--no-tool-search", is_flag=True, help="List every tool, however many there are."),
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
        callback=lambda context, option, given: capture_log(verbose=given),
        help="Log each request, retry and call, and the traceback when a tool raises.",
    ),
)
agent_options = option_group(_model_name, agent_options_but_model)
json_option = click.option("--json", "json_output", is_flag=True, help="Print the result as JSON.")
schema_option = click.option(
    "--output-schema",
    metavar="FILE",
    type=LocalPath(),
    callback=lambda context, option, given: (
        None if given is None else read_schema(Path(given).expanduser())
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
file_option = repeatable(
    "-f",
    "--file",
    "files",
    type=LocalPath(exists=True, dir_okay=False),
    callback=lambda context, option, given: _regular_files(given),
    help="Attach a document, a table or an image.",
)
no_store_option = click.option("--no-store", is_flag=True, help="Record nothing.")
