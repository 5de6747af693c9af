"""The errors that tell the model why a service gave no data, and what to do. None holds a key."""

from urllib.parse import quote, quote_plus

from react_agent.errors import ToolError
from react_agent.support.language import say
from react_agent.support.secrets import hide
from react_agent.tools.web.service import Service, setting
from react_agent.tools.web.values import dig, line

# The places in a response where services put the reason for an error.
_REASON_PATHS = (
    ("detail", "error"),
    ("error", "message"),
    ("error", "info"),
    ("reason",),
    ("msg",),
    ("message",),
)
_KEY_OR_QUOTA_STATUSES = (401, 402, 403, 432, 433)  # The last two are Tavily's.


def reason_in(data: object) -> str:
    for path in _REASON_PATHS:
        reason = dig(data, *path)
        if line(reason):
            return str(reason)
    return ""


def unexpected(service: Service) -> ToolError:
    return ToolError(
        say(
            "{} sent a reply without the expected data. "
            "Try again later, or have the user check {}.",
            service.name,
            service.url_variable,
        )
    )


def refused(service: Service, reason: object, advice: str = "") -> ToolError:
    key_spellings = (service.key, quote(service.key, safe=""), quote_plus(service.key))
    shown = line(hide(str(reason), key_spellings), 240).rstrip(".。")
    return ToolError(say("{} refused the request: {}. {}", service.name, shown, advice).strip())


def http_error(service: Service, status: int, data: object) -> ToolError:
    """The error for an HTTP status, with the service's own reason if it gave one."""
    reason = f"HTTP {status} {reason_in(data)}"
    return refused(service, reason, _advice(service, status))


def _advice(service: Service, status: int) -> str:
    if service.key_variable and not service.key and 400 < status < 500:
        return say("Use without a key is limited. Have the user set {}.", service.key_variable)
    if service.key_variable and status in _KEY_OR_QUOTA_STATUSES:
        return say("Do not retry. Have the user check {} and its quota.", service.key_variable)
    if status in (403, 429) and service.contact_variable and not setting(service.contact_variable):
        return say(
            "Use without a contact is limited. Have the user set {} to their email address.",
            service.contact_variable,
        )
    if status == 429:
        return say("There were too many requests. Try again later.")
    if status >= 500:
        return say("Try again later.")
    if status in (400, 422):
        return say("Try different arguments.")
    return say("Have the user check {}.", service.url_variable)
