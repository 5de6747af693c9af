"""The `serve` command offers the agent and the gateway over HTTP."""

import os
from dataclasses import replace
from typing import Any

import click

from react_agent.cli.agent_options import AgentOptions
from react_agent.cli.building import build_agent, prepare_model
from react_agent.cli.defaults import with_defaults, with_saved_model_settings
from react_agent.cli.log import show_log
from react_agent.cli.options import (
    agent_options_but_model,
    check_shared_address,
    grace_option,
    no_store_option,
    repeatable,
)
from react_agent.cli.recorded import journal_for
from react_agent.cli.store_option import store_option
from react_agent.cli.terminal import print_note
from react_agent.errors import UsageError
from react_agent.providers.model import Model


@click.command()
@click.option(
    "-m",
    "--model",
    "models",
    multiple=True,
    metavar="[ALIAS=]MODEL",
    help="A model that callers may choose. Repeatable; the first is the default.",
)
@agent_options_but_model
@store_option
@no_store_option
@click.option(
    "--host",
    default="127.0.0.1",
    metavar="ADDRESS",
    help="Any but loopback needs a token [127.0.0.1].",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    metavar="N",
    help="0 for any free one [8000].",
)
@click.option(
    "--token", help="What callers must send as their key. Better set as REACT_AGENT_TOKEN."
)
@repeatable("--allow-host", "hosts", metavar="NAME", help="A name of this server.")
@repeatable("--allow-origin", "origins", metavar="URL", help="A site that may call it.")
@click.option(
    "--max-runs", type=click.IntRange(1), metavar="N", help="Runs and completions at once [256]."
)
@click.option(
    "--max-body", type=click.IntRange(1), metavar="BYTES", help="The largest request [4000000]."
)
@click.option("--shared-memory", is_flag=True, help="Let callers ask for memories that they share.")
@grace_option
def serve(
    models: tuple[str, ...], no_store: bool, host: str, port: int, grace: float, **given: Any
) -> None:
    """Serve the agent over HTTP, with a page to try it, and function calling for OpenAI clients."""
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
        print_note(f"Serving on {url} (OpenAI base URL: {url}/v1)")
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
            raise UsageError(f"-m {item!r} is incomplete. Write it as in -m qianfan-api=ernie.")
        if listed.setdefault(name, spec) != spec:
            raise UsageError(f"Two models are called {name}. Give each an alias of its own.")
    return listed
