"""Asks a self-hosted server how large a context it has loaded a model with."""

import json
from contextlib import suppress

from react_agent.providers.wire.endpoint import Endpoint
from react_agent.providers.wire.http import Response
from react_agent.providers.wire.routes import Route
from react_agent.providers.wire.transport import exchange, request_bytes

_SECONDS = 10


def loaded_context(route: Route, endpoint: Endpoint, path: str, name: str) -> int | None:
    """The model's context in the list at `path`, or None if the server does not say."""
    request = request_bytes(route, endpoint.url.replace("/v1/chat/completions", path), endpoint.headers())
    with suppress(Exception):  # The network can fail, and the list can have any shape.
        for model in json.loads(b"".join(exchange(route, request, Response(), lambda: _SECONDS)))["models"]:
            # Ollama lists what it has loaded. LM Studio lists every model, each with its loaded copies.
            for loaded in model.get("loaded_instances", [model]):
                if loaded.get("id", loaded.get("name")) in (name, f"{name}:latest"):
                    return int(loaded.get("config", loaded)["context_length"])
    return None
