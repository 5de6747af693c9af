"""One call of a web tool: its language, its time limit, and its requests to services."""

import os
import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, quote_plus

from react_agent.errors import ToolError
from react_agent.support.secrets import hide
from react_agent.toolkit.context import ToolContext
from react_agent.tools.web.values import JsonObject, dig, line

_SECONDS = 20
# The places in a reply where services put the reason for an error.
_REASONS = (("detail", "error"), ("error", "message"), ("error", "info"), ("reason",), ("msg",), ("message",))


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
    unreachable: tuple[str, str] = ("", "")  # advice in English and in Chinese
    language: str = "en"  # for an address that holds {language}

    @property
    def url(self) -> str:
        return (setting(self.url_variable) or self.default_url).replace("{language}", self.language)

    @property
    def key(self) -> str:
        return setting(self.key_variable)


class WebCall:
    def __init__(self, context: ToolContext | None) -> None:
        self.sources = context._sources if context else []
        self._chinese = context is not None and context.language == "zh"
        # This ends just before the run's own limit, so that the model is told which service was slow.
        self.seconds = min(_SECONDS, 0.9 * context.seconds) if context else _SECONDS
        self.deadline = time.monotonic() + self.seconds

    def say(self, english: str, chinese: str) -> str:
        return chinese if self._chinese else english

    def error(self, english: str, chinese: str) -> ToolError:
        return ToolError(self.say(english, chinese).strip())

    def unexpected(self, service: Service) -> ToolError:
        return self.error(
            f"{service.name} sent a reply without the expected data. "
            f"Try again later, or have the user check {service.url_variable}.",
            f"{service.name} 的回复中没有预期的数据。请稍后再试，或请用户检查 {service.url_variable}。",
        )

    def refused(self, service: Service, reason: object, advice: str = "") -> ToolError:
        echoes = (service.key, quote(service.key, safe=""), quote_plus(service.key))
        reason = line(hide(str(reason), echoes), 240).rstrip(".。")
        return self.error(
            f"{service.name} refused the request: {reason}. {advice}",
            f"{service.name} 拒绝了请求：{reason}。{advice}",
        )

    def http_error(self, service: Service, status: int, data: object) -> ToolError:
        """The error for an HTTP status, with the service's own reason if it gave one."""
        return self.refused(service, f"HTTP {status} {reason_in(data)}", self._advice(service, status))

    def _advice(self, service: Service, status: int) -> str:
        key, url, contact = service.key_variable, service.url_variable, service.contact_variable
        if key and not service.key and 400 < status < 500:
            return self.say(f"Use without a key is limited. Have the user set {key}.", f"请用户设置 {key}。")
        if key and status in (401, 402, 403, 432, 433):
            return self.say(
                f"Do not retry. Have the user check {key} and its quota.",
                f"不要重试。请用户检查 {key} 及其额度。",
            )
        if status in (403, 429) and contact and not setting(contact):
            return self.say(
                f"Use without a contact is limited. Have the user set {contact} to their email address.",
                f"未提供联系方式时请求受限。请用户把 {contact} 设为自己的电子邮箱。",
            )
        if status == 429:
            return self.say("There were too many requests. Try again later.", "请求过多，请稍后再试。")
        if status >= 500:
            return self.say("Try again later.", "请稍后再试。")
        if status in (400, 422):
            return self.say("Try different arguments.", "请换一组参数再试。")
        return self.say(f"Have the user check {url}.", f"请用户检查 {url}。")

    def request(self, service: Service, method: str, path: str, **options: Any) -> JsonObject:
        """Send one request, with httpx's options, and return the object that comes back."""
        from react_agent.tools.web.client import run_with_client

        response = run_with_client(self, service, lambda client: client.request(method, path, **options))
        return dict(response.json())


def reason_in(reply: object) -> str:
    return next((text for path in _REASONS if line(text := dig(reply, *path))), "")
