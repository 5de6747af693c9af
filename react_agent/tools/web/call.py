"""One call of a web tool: its language, its time limit, and its requests to services."""

import os
import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, quote_plus

from react_agent.errors import ToolError
from react_agent.support.language import translated
from react_agent.support.secrets import hide
from react_agent.toolkit.context import ToolContext
from react_agent.tools.web.values import JsonObject, dig, line

_SECONDS = 20
# The places in a reply where services put the reason for an error.
_REASONS = (
    ("detail", "error"),
    ("error", "message"),
    ("error", "info"),
    ("reason",),
    ("msg",),
    ("message",),
)


def setting(variable: str) -> str:
    return os.environ.get(variable, "").strip()


@dataclass(frozen=True)
class Service:
    """A web service. Its settings are read at each use."""

    name: str
    default_url: str
    url_variable: str
    key_variable: str = ""
    key_parameter: str = ""  # where in the query the key goes, if it is not a bearer token
    contact_variable: str = ""  # it allows more requests from a client that gives a contact
    unreachable: str = ""  # advice
    language: str = "en"  # for an address that holds {language}

    @property
    def url(self) -> str:
        return (setting(self.url_variable) or self.default_url).replace("{language}", self.language)

    @property
    def key(self) -> str:
        return setting(self.key_variable)


class WebCall:
    def __init__(self, context: ToolContext | None) -> None:
        self.sources = context.sources if context else []
        self._language = context.language if context else "en"
        # This ends just before the run's own limit, so that the model is told which service was slow.
        self.seconds = min(_SECONDS, 0.9 * context.seconds) if context else _SECONDS
        self.deadline = time.monotonic() + self.seconds

    def say(self, words: str, *values: object) -> str:
        return translated(words, self._language).format(*values)

    def error(self, words: str, *values: object) -> ToolError:
        return ToolError(self.say(words, *values).strip())

    def unexpected(self, service: Service) -> ToolError:
        return self.error(
            "{} sent a reply without the expected data. Try again later, or have the user check {}.",
            service.name,
            service.url_variable,
        )

    def refused(self, service: Service, reason: object, advice: str = "") -> ToolError:
        echoes = (service.key, quote(service.key, safe=""), quote_plus(service.key))
        reason = line(hide(str(reason), echoes), 240).rstrip(".。")
        return self.error("{} refused the request: {}. {}", service.name, reason, advice)

    def http_error(self, service: Service, status: int, data: object) -> ToolError:
        """The error for an HTTP status, with the service's own reason if it gave one."""
        return self.refused(
            service, f"HTTP {status} {reason_in(data)}", self._advice(service, status)
        )

    def _advice(self, service: Service, status: int) -> str:
        key, url, contact = service.key_variable, service.url_variable, service.contact_variable
        if key and not service.key and 400 < status < 500:
            return self.say("Use without a key is limited. Have the user set {}.", key)
        if key and status in (401, 402, 403, 432, 433):
            return self.say("Do not retry. Have the user check {} and its quota.", key)
        if status in (403, 429) and contact and not setting(contact):
            return self.say(
                "Use without a contact is limited. Have the user set {} to their email address.",
                contact,
            )
        if status == 429:
            return self.say("There were too many requests. Try again later.")
        if status >= 500:
            return self.say("Try again later.")
        if status in (400, 422):
            return self.say("Try different arguments.")
        return self.say("Have the user check {}.", url)

    def request(self, service: Service, method: str, path: str, **options: Any) -> JsonObject:
        """Send one request, with httpx's options, and return the object that comes back."""
        from react_agent.tools.web.client import run_with_client

        response = run_with_client(
            self, service, lambda client: client.request(method, path, **options)
        )
        return dict(response.json())


def reason_in(reply: object) -> str:
    return next((text for path in _REASONS if line(text := dig(reply, *path))), "")
