"""Declares the command-line options that several commands share."""

import json
from collections.abc import Iterable
from gettext import gettext as _
from itertools import pairwise
from pathlib import Path
from typing import Any

import click

from react_agent.agent import PROFILES, PROTOCOLS
from react_agent.cli.agent_options import NONE
from react_agent.cli.help import Heading, option, option_group
from react_agent.cli.loading import with_absolute_path
from react_agent.cli.log import capture_log
from react_agent.cli.schema_file import read_schema
from react_agent.cli.service_options import service_options
from react_agent.errors import UsageError
from react_agent.prompts import LANGUAGES
from react_agent.providers.key_scope import same_provider
from react_agent.support.home import refuse_address
from react_agent.tools.mcp import specs


class LocalPath(click.Path):
    """A path that refuses an address without repeating it, since it may hold a password."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        taker = param.opts[-1] if isinstance(param, click.Option) else _("This command")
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


def _regular_files(names: Iterable[str]) -> list[str]:
    """Their whole paths. A link keeps its own name."""
    paths = [Path(name).parent.resolve() / Path(name).name for name in names]
    if not all(path.is_file() for path in paths):
        raise click.BadParameter(_("It takes a regular file. Pipe any other input to the command."))
    return list(dict.fromkeys(map(str, paths)))


def check_shared_address(models: Iterable[str], base_url: str | None) -> None:
    if base_url and not all(same_provider(*pair) for pair in pairwise(models)):
        raise UsageError(
            _(
                "--base-url would send several providers' keys to one address. "
                "Set each one's own variable instead, such as QWEN_BASE_URL."
            )
        )


def _parse_model_options(given: tuple[str, ...]) -> dict[str, Any]:
    chosen = {}
    for item in given:
        typed_name, _equals, value = item.partition("=")
        name = typed_name.strip().replace("-", "_")
        if name not in _MODEL_OPTIONS:
            raise click.BadParameter(_("NAME must be one of {}.").format(", ".join(_MODEL_OPTIONS)))
        chosen[name] = _parse_model_option(name, value.strip())
    return chosen


def _parse_model_option(name: str, value: str) -> Any:
    if name == "extra_body":
        wanted = _("""JSON, as in extra_body='{"seed": 7}'""")
    else:
        wanted = _("a number, true or false, as in {}=1").format(name)
        value = value.lower()
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        raise click.BadParameter(_("{} needs {}.").format(name, wanted)) from None


_model_name = option(
    Heading.MODEL,
    "-m",
    "--model",
    metavar="PROVIDER:NAME",
    help="The model, such as qwen:qwen-plus, ernie or local. "
    "The default is REACT_AGENT_MODEL, or else the saved model, the vendor whose key is "
    "set, or the embedded model.",
)
_model_settings = option_group(
    option(
        Heading.MODEL,
        "--base-url",
        metavar="URL",
        help="The address of the model's API, such as http://localhost:8000/v1. "
        "The default is the provider's own.",
    ),
    option(
        Heading.MODEL,
        "--model-option",
        "model_options",
        multiple=True,
        metavar="NAME=VALUE",
        callback=lambda context, parameter, given: _parse_model_options(given),
        help="Set one of the model's options: temperature, max_tokens, context, thinking, "
        "timeout, retries, accept_bare_end or extra_body.",
    ),
    option(
        Heading.MODEL,
        "--protocol",
        type=click.Choice(list(PROTOCOLS)),
        show_default="react",
        help="How the model calls tools: in labelled text (react), in JSON (json), or with the "
        "vendor's function calling (functions).",
    ),
    option(
        Heading.MODEL,
        "--profile",
        type=click.Choice(list(PROFILES)),
        help="The small profile adds examples and checks that help a small model, and lean leaves "
        "them out. The default is small for an embedded or self-hosted model of up to about 4 "
        "billion parameters, and lean for any other.",
    ),
)
trace_options = option_group(
    option(
        Heading.OUTPUT,
        "--trace",
        is_flag=True,
        help="Send OpenTelemetry traces to the receiver that the OTEL_* variables name.",
    ),
    option(
        Heading.OUTPUT,
        "--trace-content",
        is_flag=True,
        help="Send traces that also hold the prompts, replies, arguments and results.",
    ),
)
model_options = option_group(_model_name, _model_settings)
agent_options_but_model = option_group(
    _model_settings,
    option(
        Heading.MODEL,
        "--fallback",
        "fallbacks",
        multiple=True,
        metavar="MODEL",
        help="A model that takes over when those before it are down. "
        "Give none to turn off a saved one.",
    ),
    option(
        Heading.TOOLS,
        "-t",
        "--tool",
        "tools",
        multiple=True,
        metavar="TOOL",
        callback=lambda context, parameter, given: [with_absolute_path(spec) for spec in given],
        help="A tool to offer: a built-in's name, file.py, file.py:name, module:name, or none. "
        "The default is calculator, get_time, weather, and search if it has a key.",
    ),
    option(
        Heading.SERVICES,
        "--mcp",
        multiple=True,
        metavar="SERVER",
        callback=lambda context, parameter, given: list(dict.fromkeys(map(specs.anchored, given))),
        help="Add the tools of an MCP server. "
        "Give its command, its URL, an mcpServers file, or none.",
    ),
    option(
        Heading.SERVICES,
        "--trust-mcp",
        is_flag=True,
        help="Run every MCP tool without asking for approval.",
    ),
    *service_options,
    option(
        Heading.TOOLS,
        "--no-tool-search",
        is_flag=True,
        help="List every tool in the prompt. By default, when there are many, the model is shown "
        "a few and searches for the others.",
    ),
    option(
        Heading.PROMPT,
        "--instructions",
        metavar="TEXT",
        help="Your own instructions, which are added to the system prompt.",
    ),
    option(
        Heading.PROMPT,
        "--language",
        type=click.Choice(LANGUAGES),
        help="The language of the prompts. The default is that of the question.",
    ),
    option(
        Heading.PROMPT,
        "--prompts",
        type=_FOLDER,
        metavar="FOLDER",
        help="A folder of templates that replace the built-in prompts.",
    ),
    option(
        Heading.PROMPT,
        "--examples",
        type=_FILE,
        help="A file of example runs for the model to follow, as `eval --save-examples` writes it.",
    ),
    option(
        Heading.TOOLS,
        "--docs",
        multiple=True,
        type=_FolderOrNone(exists=True, file_okay=False, resolve_path=True),
        metavar="FOLDER",
        help="Answer from the documents and tables in this folder. "
        "Give none to turn off a saved one.",
    ),
    option(
        Heading.TOOLS,
        "--workdir",
        type=_FOLDER,
        metavar="FOLDER",
        help="The folder in which the file tools work. The default is the current folder.",
    ),
    option(
        Heading.LIMITS,
        "--max-steps",
        type=click.IntRange(1),
        metavar="N",
        show_default="10",
        help="The most steps that a run may take. A step is one reply of the model.",
    ),
    option(
        Heading.LIMITS,
        "--max-seconds",
        type=_POSITIVE,
        metavar="N",
        show_default="600",
        help="The most seconds that a run may take.",
    ),
    option(
        Heading.LIMITS,
        "--tool-seconds",
        type=_POSITIVE,
        metavar="N",
        show_default="60",
        help="The most seconds that one tool call may take.",
    ),
    option(
        Heading.LIMITS,
        "--token-budget",
        type=click.IntRange(1),
        metavar="N",
        help="The most tokens that a run may use. By default there is no limit.",
    ),
    trace_options,
    option(
        Heading.TOOLS,
        "-y",
        "--yes",
        is_flag=True,
        help="Approve every tool call and model download without asking.",
    ),
    option(
        Heading.OUTPUT,
        "-v",
        "--verbose",
        is_flag=True,
        expose_value=False,
        callback=lambda context, parameter, given: capture_log(verbose=given),
        help="Log each request, retry and tool call, and show the traceback when a tool raises.",
    ),
)
agent_options = option_group(_model_name, agent_options_but_model)
json_option = option(
    Heading.OUTPUT, "--json", "json_output", is_flag=True, help="Print the result as JSON."
)
schema_option = option(
    Heading.OUTPUT,
    "--output-schema",
    metavar="FILE",
    type=LocalPath(),
    callback=lambda context, parameter, given: (
        None if given is None else read_schema(Path(given).expanduser())
    ),
    help="A file with a JSON Schema. The answer is then JSON that fits it.",
)
pace_options = option_group(
    option(
        Heading.PACE,
        "--concurrency",
        type=click.IntRange(1),
        default=8,
        metavar="N",
        help="How many questions to work on at once.",
    ),
    option(
        Heading.PACE,
        "--rpm",
        type=_POSITIVE,
        metavar="N",
        help="The most requests to send to the model in a minute. By default there is no limit.",
    ),
    option(
        Heading.PACE,
        "--tpm",
        type=_POSITIVE,
        metavar="N",
        help="The most tokens to use in a minute. By default there is no limit.",
    ),
)
grace_option = option(
    Heading.LIMITS,
    "--grace",
    type=click.FloatRange(0),
    default=20,
    metavar="N",
    help="The seconds that running work gets to finish when the command is stopped.",
)
file_option = option(
    Heading.QUESTION,
    "-f",
    "--file",
    "files",
    multiple=True,
    type=LocalPath(exists=True, dir_okay=False),
    callback=lambda context, parameter, given: _regular_files(given),
    help="Attach a document, a table or an image.",
)
no_store_option = option(
    Heading.JOURNAL, "--no-store", is_flag=True, help="Do not record anything in the journal."
)
