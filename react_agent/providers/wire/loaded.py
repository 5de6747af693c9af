"""Asks a self-hosted server how large a context it has loaded a model with."""

import json
from contextlib import suppress

import httpcore

from react_agent.providers.wire.connections import Route
from react_agent.providers.wire.endpoint import Endpoint

_TIMEOUT = dict.fromkeys(("connect", "read", "write"), 10)


def loaded_context(route: Route, endpoint: Endpoint, path: str, name: str) -> int | None:
    """The model's context in the list at `path`, or None if the server does not say."""
    url, headers = endpoint.url.replace("/v1/chat/completions", path), list(endpoint.headers().items())
    failures = (httpcore.NetworkError, httpcore.TimeoutException, httpcore.ProtocolError, httpcore.ProxyError)
    unreadable = (ValueError, LookupError, TypeError, AttributeError)
    with suppress(*failures, *unreadable), httpcore.ConnectionPool(**route.pool_options()) as pool:
        reply = pool.request("GET", url, headers=headers, extensions={"timeout": _TIMEOUT})
        for model in json.loads(reply.content)["models"]:
            # Ollama lists what it has loaded. LM Studio lists every model, each with its loaded copies.
            for loaded in model.get("loaded_instances", [model]):
                if loaded.get("id", loaded.get("name")) in (name, f"{name}:latest"):
                    return int(loaded.get("config", loaded)["context_length"])
    return None
