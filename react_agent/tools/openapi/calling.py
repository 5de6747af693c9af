"""Makes one operation's request from a call's arguments, and tells the model how it went."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import httpx

from react_agent.errors import ToolError
from react_agent.support.language import say
from react_agent.toolkit.context import ToolContext
from react_agent.toolkit.schema import required_of
from react_agent.tools.openapi import bodies, styles
from react_agent.tools.openapi.addresses import origin_of
from react_agent.tools.openapi.arguments import Arguments
from react_agent.tools.openapi.credentials import CONTROL_CODE, Credentials
from react_agent.tools.openapi.paths import PathTemplate
from react_agent.tools.openapi.replies import MOST_MEGABYTES, body_of, headers_of, status_of
from react_agent.tools.openapi.transport import (
    READS,
    NoReply,
    Reply,
    Request,
    Transport,
    wait_for,
)

_SECONDS = 60  # for a call that a program makes directly
_GRACE = 0.5  # seconds. The run's own limit comes first, so that it records the call as timed out.


@dataclass(frozen=True, repr=False, kw_only=True)
class Caller:
    method: str
    address: str  # what goes before the path
    path: PathTemplate
    other_paths: Sequence[PathTemplate]  # all of the service's for this method, offered or not
    arguments: Arguments
    credentials: Credentials
    transport: Transport

    def call(self, /, *, _tool_context: ToolContext | None = None, **args: Any) -> str:
        return wait_for(self.acall(_tool_context=_tool_context, **args))

    async def acall(self, /, *, _tool_context: ToolContext | None = None, **args: Any) -> str:
        try:
            request = self._request(args)
        except (httpx.InvalidURL, UnicodeError) as error:
            raise ToolError(say("These arguments cannot be sent: {!s:.200}", error)) from None
        seconds = _tool_context.seconds + _GRACE if _tool_context else _SECONDS
        try:
            reply = await self.transport.exchange(
                request, self.credentials, seconds=seconds, megabytes=MOST_MEGABYTES
            )
        except NoReply as failure:
            raise ToolError(self._explained(failure, origin_of(request.url))) from None
        # After a write, 303 says that it is done, and where its result is.
        if reply.is_success or (reply.status == 303 and self.method not in READS):
            return body_of(reply) or reply.mask.hide(headers_of(reply))
        lines = [f"{status_of(reply)} ({self.method} {self.path.written})", body_of(reply)]
        raise ToolError(reply.mask.hide("\n".join(filter(None, [*lines, self._advice(reply)]))))

    def _request(self, args: dict[str, Any]) -> Request:
        self._check_names(args)
        in_path = dict.fromkeys(self.path.names, "")
        query = [self.path.query] if self.path.query else []
        headers = {}
        cookies: list[str] = []
        for argument, parameter in self.arguments.parameters.items():
            value = args.get(argument)
            name = parameter.name
            if value is None:
                continue
            if parameter.location == "path":
                in_path[name] = styles.in_path(name, value, parameter.style)
            elif parameter.location == "header":
                headers[name] = styles.in_header(name, value, parameter.style).strip(" \t")
                if CONTROL_CODE.search(headers[name]):
                    raise ToolError(say("{} cannot hold a line break or a control code.", argument))
            else:
                pairs = styles.in_query(name, value, parameter.style)
                self._check_not_reserved(parameter.location, pairs)
                (query if parameter.location == "query" else cookies).extend(pairs)
        content = None
        if self.arguments.body and self._has_body(args):
            body = self.arguments.body
            content, content_type = bodies.encoded(body, self._body(args), self.arguments.files)
            headers["Content-Type"] = content_type
        address = self.address + self.path.filled(in_path, self.other_paths)
        url = httpx.URL(f"{address}?{'&'.join(query)}" if query else address)
        return Request(
            method=self.method, url=url, headers=headers, cookies=cookies, content=content
        )

    def _check_names(self, args: dict[str, Any]) -> None:
        """A run has checked them already, but a program that calls the tool directly has not."""
        schema = self.arguments.schema
        for name in required_of(schema):
            if name not in args:
                raise ToolError(say("The argument {} is required.", name))
        for name in args:
            if name not in schema["properties"] and schema["additionalProperties"] is False:
                raise ToolError(say("There is no argument {}.", name))

    def _check_not_reserved(self, location: str, pairs: list[str]) -> None:
        """An object's members become parameters, under names that the model chooses."""
        for pair in pairs:
            name = unquote(pair.partition("=")[0])
            if self.credentials.is_reserved(location, name):
                raise ToolError(say("Only the user can set {}. Leave it out.", name))

    def _has_body(self, args: dict[str, Any]) -> bool:
        assert self.arguments.body
        # Generators call a body optional even where the service refuses a request that has none.
        if self.arguments.takes_empty_object and self.method in ("POST", "PUT", "PATCH"):
            return True
        return self.arguments.body.is_required or bool(args.keys() - self.arguments.parameters)

    def _body(self, args: dict[str, Any]) -> Any:
        if self.arguments.whole_body:
            return args[self.arguments.whole_body]
        return {
            self.arguments.fields.get(name, name): value
            for name, value in args.items()
            if name not in self.arguments.parameters
        }

    def _explained(self, failure: NoReply, origin: str) -> str:
        if not failure.may_have_arrived:
            return say("{} could not be reached, so the call has not run. {}.", origin, failure)
        cause = say("{} gave no whole reply. {}.", origin, failure)
        return cause if self.method in READS else f"{cause} {_unknown_outcome()}"

    def _advice(self, reply: Reply) -> str:
        if reply.redirect:
            place = reply.redirect.copy_with(userinfo=b"")
            return say("It redirects to {} and was not followed.", place)
        if reply.status in (502, 504) and self.method not in READS:  # A proxy gave up waiting.
            return _unknown_outcome()
        if "retry-after" in reply.headers:
            return f"Retry-After: {reply.headers['retry-after']}"
        if reply.status in (401, 403):
            names = ", ".join(dict.fromkeys(scheme.name for scheme in self.credentials.schemes))
            advice = say("Have the user check their key and its rights.")
            return f"{advice} ({names})" if names else advice
        return ""


def _unknown_outcome() -> str:
    return say(
        "The outcome is unknown: the call may or may not have taken effect. "
        "Check before you repeat it."
    )
