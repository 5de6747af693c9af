"""Builds the agent that the options describe."""

import os
from gettext import gettext as _
from importlib.util import find_spec
from typing import Literal

from react_agent.agent import Agent
from react_agent.cli.agent_options import AgentOptions, without_none
from react_agent.cli.approval import ask_approval
from react_agent.cli.attachments import Attachments
from react_agent.cli.defaults import for_fallback
from react_agent.cli.documents import READING_TOOLS, Documents, update_index
from react_agent.cli.environment import check_address
from react_agent.cli.limits import limits_in
from react_agent.cli.loading import load_tools
from react_agent.cli.services import service_tools
from react_agent.cli.terminal import can_ask, stdout_to_stderr
from react_agent.cli.tracing import start_tracing
from react_agent.errors import AuthError, UsageError, install_advice
from react_agent.providers.model import Model, backend_of
from react_agent.support.language import localized
from react_agent.support.secrets import possible_secrets
from react_agent.toolkit.roles import Role, role_of
from react_agent.toolkit.tool import Tool
from react_agent.tools import query_table, read_file, search_files


def build_agent(
    options: AgentOptions,
    store: os.PathLike[str] | None = None,
    *,
    attended: bool = True,
    kept: bool = True,
) -> Agent:
    """If the agent is `attended`, it asks for approval on the terminal.

    The copies of attached files are `kept` for later commands, unless nothing is to be recorded.
    """
    attachments = Attachments(options, kept=kept) if options.files else None
    with stdout_to_stderr():
        # A mistake in the tools should show before any download.
        named = load_tools(options.tools)
        if Role.PROGRAM in map(role_of, named) and not find_spec("pydantic_monty"):
            raise UsageError(install_advice("python", "run_python"))
        reach = _reach(options, attachments, named)
        tools = _with_more(named, reach, options, attended=attended)
        trace = prepare_trace(options)  # A file of tools may have set up a provider of its own.
        fallbacks = [for_fallback(options, model) for model in without_none(options.fallbacks)]
        models = [prepare_model(each) for each in [options, *fallbacks]]
    if search_files in [*reach, *named]:
        update_index(reach.get(search_files, [options.workdir or "."]), ask=not options.yes)
    approver = ask_approval if attended and can_ask() else None
    return Agent(
        models,
        tools=tools,
        protocol=options.protocol or "react",
        limits=limits_in(options),
        instructions=options.instructions,
        language=options.language,
        prompts=options.prompts,
        profile=options.profile,
        examples=options.examples or (),
        approve=options.yes or approver,
        workdir=options.workdir,
        store=store,
        trace=trace,
        tool_search=not options.no_tool_search,
    )


def build_tools(options: AgentOptions, *, attended: bool = True) -> list[Tool]:
    """The tools of -t, --docs, --mcp and --openapi."""
    named = load_tools(options.tools)
    return _with_more(named, _reach(options, None, named), options, attended=attended)


def _with_more(
    tools: list[Tool], reach: dict[Tool, list[str]], options: AgentOptions, *, attended: bool
) -> list[Tool]:
    if reach:
        documents = Documents(reach, options.written, serves_many=not attended)
        tools = documents.added_to(tools)
    return [*tools, *service_tools(options)]


def _reach(
    options: AgentOptions, attachments: Attachments | None, named: list[Tool]
) -> dict[Tool, list[str]]:
    """The folders of each reading tool. It is empty if they all keep to the working folder."""
    folders = without_none(options.docs)
    if folders and not find_spec("pypdfium2"):
        raise UsageError(install_advice("documents", "--docs"))
    added: list[Tool] = [search_files, query_table, read_file] if folders else []
    attached = []
    if attachments and attachments.tools:
        added += attachments.tools
        attached.append(str(attachments.folder))
    if not added:
        return {}
    reach = dict.fromkeys(added, attached + folders)
    # A tool that the user named keeps the working folder, unless --docs takes its place.
    own = folders or [options.workdir or "."]
    return reach | {tool: attached + own for tool in named if tool in READING_TOOLS}


def prepare_model(options: AgentOptions) -> Model:
    """Download and load the model now, since a download may need the user's consent."""
    model = options.to_model()
    if not options.base_url:
        secrets = possible_secrets(options.model_options.get("extra_body"))
        check_address(model.name, has_key_in_options=bool(secrets))
    backend = backend_of(model)
    backend.assume_yes = options.yes
    try:
        backend.prepare()
    except AuthError as error:
        # No service has been asked yet, so the key is missing, not wrong.
        vendor = model.name.partition(":")[0].removesuffix("-sdk")
        advice = _("To save a key, run: react-agent keys set {}").format(vendor)
        raise UsageError(f"{localized(error)}\n{advice}") from None
    return model


def prepare_trace(options: AgentOptions) -> bool | Literal["content"]:
    """Set up tracing if it was asked for, and return the agent's `trace`."""
    if options.trace or options.trace_content:
        start_tracing()
    return "content" if options.trace_content else options.trace
