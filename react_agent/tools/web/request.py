"""One request to a service. httpx loads at the first, so that importing the tools stays quick."""

from typing import Any

from react_agent.tools.web.call import WebCall
from react_agent.tools.web.service import Service
from react_agent.tools.web.values import JsonObject


def request(call: WebCall, service: Service, method: str, path: str, **options: Any) -> JsonObject:
    """Send a request with httpx's options, and return the object that comes back."""
    from react_agent.tools.web.client import run_with_client

    response = run_with_client(
        call, service, lambda client: client.request(method, path, **options)
    )
    return dict(response.json())
