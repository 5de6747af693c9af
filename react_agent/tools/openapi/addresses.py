"""Reading, comparing and showing web addresses."""

from contextlib import suppress

import httpx

from react_agent.support.secrets import hide, secrets_in_address
from react_agent.support.text import is_web_address


def web_address(text: str) -> httpx.URL | None:
    with suppress(httpx.InvalidURL, ValueError):
        if is_web_address(text):
            return httpx.URL(text)
    return None


def origin_of(url: httpx.URL) -> str:
    """Such as https://erp.example.com:8443. httpx leaves out a scheme's usual port."""
    return f"{url.scheme}://{url.netloc.decode()}"


def shown(url: httpx.URL) -> str:
    """The address without its login, its query, or a step that looks like a key."""
    return origin_of(url) + hide(url.path, secrets_in_address(url.path))
