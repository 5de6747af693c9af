"""The `serve` command offers the agent and the gateway over HTTP."""

import os
from dataclasses import replace
from gettext import gettext as _
from typing import Any

import click

from react_agent.cli.agent_options import AgentOptions
from react_agent.cli.building import build_agent, prepare_model
from react_agent.cli.defaults import with_defaults, with_saved_model_settings
from react_agent.cli.help import Command, Heading, option
from react_agent.cli.log import show_log
from react_agent.cli.options import (
    agent_options_but_model,
    check_shared_address,
    grace_option,
    no_store_option,
)
from react_agent.cli.recorded import journal_for
from react_agent.cli.store_option import store_option
from react_agent.cli.terminal import print_note
from react_agent.errors import UsageError
from react_agent.providers.model import Model


@click.command(cls=Command)
@option(
    Heading.MODEL,
    "-m",
    "--model",
    "models",
    multiple=True,
    metavar="[ALIAS=]MODEL",
    help="A model that callers may choose, by its name or by the alias. The first is the default.",
)
@agent_options_but_model
@store_option
@no_store_option
@option(
    Heading.SERVER,
    "--host",
    default="127.0.0.1",
    metavar="ADDRESS",
    help="The address to listen on. Any that other machines can reach needs a token.",
)
@option(
    Heading.SERVER,
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    metavar="N",
    help="The port to listen on. Give 0 for any free port.",
)
@option(
    Heading.SERVER,
    "--token",
    help="The token that callers must send as their API key. It is safer to set REACT_AGENT_TOKEN.",
)
@option(
    Heading.SERVER,
    "--allow-host",
    "hosts",
    multiple=True,
    metavar="NAME",
    help="Another host name by which callers may reach this server.",
)
@option(
    Heading.SERVER,
    "--allow-origin",
    "origins",
    multiple=True,
    metavar="URL",
    help="A web site whose pages may call this server, such as https://app.example.com.",
)
@option(
    Heading.SERVER,
    "--max-runs",
    type=click.IntRange(1),
    metavar="N",
    show_default="256",
    help="The most runs and gateway requests to handle at once.",
)
@option(
    Heading.SERVER,
    "--max-body",
    type=click.IntRange(1),
    metavar="BYTES",
    show_default="4000000",
    help="The size of the largest request to accept.",
)
@option(
    Heading.SERVER,
    "--shared-memory",
    is_flag=True,
    help="Let callers ask for memories that they share with each other.",
)
@grace_option
def serve(
    models: tuple[str, ...], no_store: bool, host: str, port: int, grace: float, **given: Any
) -> None:
    """Serve the agent over HTTP, with a web page and a gateway.

    The gateway adds function calling to the model, for OpenAI and Anthropic clients.
    """
    from react_agent.server import create_app, process
    from react_agent.server.guard import AccessRules

    show_log()
    token = (given.pop("token") or os.environ.get("REACT_AGENT_TOKEN", "")).strip() or None
    hosts = list(given.pop("hosts"))
    origins = given.pop("origins")
    settings = {name: given.pop(name) for name in ("max_runs", "max_body", "shared_memory")}
    chosen = {name: value for name, value in settings.items() if value}
    AccessRules(token, hosts, origins)  # A mistake here should show before a model is loaded.
    listed = _parse_models(models)
    with process.listen(host, port, has_token=bool(token)) as listener:
        first = next(iter(listed.values()), None)
        options = with_defaults(AgentOptions(model=first, **given), serving=True)
        check_shared_address(listed.values(), options.base_url)
        # A fallback would stand in for every model, and a saved one belongs to only one.
        if len(set(listed.values())) > 1:
            options = replace(options, fallbacks=given["fallbacks"])
        journal = None if no_store else journal_for(options)
        agent = build_agent(options, journal, attended=False)
        loaded = {options.model: agent.model}
        for spec in listed.values():
            loaded[spec] = loaded.get(spec) or _other_model(spec, given)
        if journal:
            journal.check()
        if host and ":" not in host:  # Callers may use the name on which the server listens.
            hosts.append(host)
        by_name = {name: loaded[spec] for name, spec in listed.items()}
        app = create_app(agent, models=by_name, token=token, hosts=hosts, origins=origins, **chosen)
        url = process.url_of(listener)
        print_note(_("Serving on {} (OpenAI base URL: {}/v1)").format(url, url))
        process.run(app, listener, grace)


def _other_model(spec: str, given: dict[str, Any]) -> Model:
    """The first model's saved options may hold a key, so each model gets its own."""
    return prepare_model(with_saved_model_settings(AgentOptions(model=spec, **given)))


def _parse_models(models: tuple[str, ...]) -> dict[str, str]:
    """Pair each name that callers may use with its model."""
    listed: dict[str, str] = {}
    for item in models:
        name = spec = item.strip()
        if "=" in item and not item.startswith("local:"):  # A local model's path may hold a "=".
            name, spec = (part.strip() for part in item.split("=", 1))
        if not (name and spec):
            raise UsageError(
                _("-m {!r} is incomplete. Write it as in -m qianfan-api=ernie.").format(item)
            )
        if listed.setdefault(name, spec) != spec:
            raise UsageError(
                _("Two models are called {}. Give each an alias of its own.").format(name)
            )
    return listed
