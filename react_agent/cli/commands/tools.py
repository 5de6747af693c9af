"""The `tools` command lists tools."""

from dataclasses import replace
from gettext import gettext as _
from typing import Any

import click

from react_agent.cli.agent_options import AgentOptions
from react_agent.cli.building import build_tools
from react_agent.cli.help import Command
from react_agent.cli.loading import BUILT_IN, default_tools
from react_agent.cli.options import agent_options, json_option
from react_agent.cli.saved import saved_options
from react_agent.cli.terminal import as_json, print_note, print_result, stdout_to_stderr
from react_agent.support.language import locale_language
from react_agent.support.text import one_line
from react_agent.toolkit.signature import signature
from react_agent.toolkit.tool import may_ask_approval, schema_in
from react_agent.toolkit.toolbox import Toolbox


@click.command(cls=Command)
@agent_options
@json_option
def tools(json_output: bool, **given: Any) -> None:
    """List the built-in tools, or those that the options name.

    With --json, it prints their schemas.
    """
    options = AgentOptions(**given)
    is_named = bool(options.tools or options.mcp or options.openapi or options.docs)
    specs = (options.tools or default_tools()) if is_named else BUILT_IN
    with stdout_to_stderr():
        found = Toolbox(build_tools(replace(options, tools=specs)))
    language = options.language or ("en" if json_output else locale_language())
    schemas = [schema_in(each, language) for each in found]
    if json_output:
        print_result(as_json(schemas, indent=2))
        return
    for each, schema in zip(found, schemas, strict=True):
        note = "  " + _("[may need approval]") if may_ask_approval(each) else ""
        print_result(signature(each.name, schema["parameters"]).line + note)
        print_result(f"    {one_line(schema['description'])}")
    if not is_named:
        usual = saved_options().get("tools") or default_tools()
        print_note("\n" + _("With no -t, the model gets: {}.").format(", ".join(usual)), "dim")
