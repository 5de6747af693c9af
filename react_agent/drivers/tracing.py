"""OpenTelemetry spans, by the GenAI conventions.

Those are not stable, so their names are written out.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

from opentelemetry import trace

from react_agent.drivers.span import Span
from react_agent.providers.backend import Request
from react_agent.providers.model import Model
from react_agent.run.codec import dumps
from react_agent.run.history import IMAGE, Message, call_messages
from react_agent.run.reading import Call
from react_agent.run.records import Discarded, Ended, Observed, Replied
from react_agent.support.content import as_text
from react_agent.usage import Usage


@dataclass
class TracedSpan(Span):
    """With no `span`, it stands for whichever is current when a run starts."""

    has_content: bool
    span: trace.Span = trace.INVALID_SPAN
    parent: "TracedSpan | None" = None
    usage: Usage | None = None  # only a request and a run count tokens

    def __bool__(self) -> bool:
        return True

    def agent(
        self, name: str | None, model: Model, session: str | None
    ) -> AbstractContextManager[Span]:
        attributes = {"agent.name": name, "conversation.id": session, **_named(model)}
        return self._child("invoke_agent", name, attributes)

    def chat(self, model: Model, request: Request) -> AbstractContextManager[Span]:
        attributes = {"request.stream": True, **_named(model)}
        if self.has_content:
            attributes["input.messages"] = dumps(list(map(_message, request.messages)))
        return self._child("chat", attributes["request.model"], attributes, trace.SpanKind.CLIENT)

    def tool(self, call: Call) -> AbstractContextManager[Span]:
        attributes = {"tool.name": call.tool, "tool.call.id": call.id, "tool.type": "function"}
        content = {"tool.call.arguments": dumps(call.args)} if self.has_content else {}
        return self._child("execute_tool", call.tool, attributes | content)

    def as_current(self) -> AbstractContextManager[object]:
        return trace.use_span(self.span, record_exception=False, set_status_on_exception=False)

    def ended_with(
        self, outcome: Replied | Discarded | Observed | Ended | Exception | None
    ) -> None:
        if isinstance(outcome, Replied | Discarded):
            self._count(outcome.usage)
        match outcome:
            case Replied(reading):
                finish = (
                    "length" if reading.problem and reading.problem.kind == "too_long" else "stop"
                )
                self._set({"response.finish_reasons": [finish]})
                if self.has_content:
                    asked = call_messages(reading, [""] * len(reading.calls), "")[0]
                    said = _message(asked | {"content": reading.said}) | {"finish_reason": finish}
                    self._set({"output.messages": dumps([said])})
            case Discarded("time"):
                self._fail("timeout")
            case Observed("ok", text) if self.has_content:
                self._set({"tool.call.result": text})
            case Observed(how, text) if how != "ok":
                self._fail("tool_error" if how == "error" else how, text)
            case Ended(reason=reason) if reason:
                self._fail(reason.value)
            case Exception():
                self._fail(type(outcome).__name__, str(outcome))

    @contextmanager
    def _child(
        self,
        operation: str,
        name: object,
        attributes: dict[str, Any],
        kind: trace.SpanKind = trace.SpanKind.INTERNAL,
    ) -> Iterator[Span]:
        within = trace.set_span_in_context(self.span) if self.parent else None
        title = f"{operation} {name or ''}".strip()
        known = _prefixed({"operation.name": operation, **attributes})
        span = trace.get_tracer("react_agent").start_span(title, within, kind, known)
        child = TracedSpan(
            self.has_content, span, self, None if operation == "execute_tool" else Usage()
        )
        try:
            yield child
        except Exception as error:
            child.ended_with(error)
            raise
        finally:
            span.end()

    def _count(self, usage: Usage) -> None:
        """Add a request's tokens to its own span, and to those of the runs above it."""
        if self.usage is not None:
            total = self.usage = usage + self.usage
            self._set({"usage.input_tokens": total.prompt_tokens})
            self._set({"usage.output_tokens": total.completion_tokens})
            self._set({"usage.cache_read.input_tokens": total.cached_tokens or None})
        if self.parent:
            self.parent._count(usage)

    def _fail(self, kind: str, message: str = "") -> None:
        # A message may quote an argument or the question.
        self.span.set_status(trace.StatusCode.ERROR, message if self.has_content else None)
        self.span.set_attribute("error.type", kind)

    def _set(self, attributes: dict[str, Any]) -> None:
        self.span.set_attributes(_prefixed(attributes))


def _named(model: Model) -> dict[str, Any]:
    provider, _, name = model.name.partition(":")
    return {"provider.name": provider, "request.model": name or provider}


def _prefixed(attributes: dict[str, Any]) -> dict[str, Any]:
    return {f"gen_ai.{name}": value for name, value in attributes.items() if value is not None}


def _message(message: Message) -> dict[str, Any]:
    text = {"type": "text", "content": as_text(message["content"] or "", IMAGE)}
    calls = [
        {"type": "tool_call", "id": call["id"], **call["function"]}
        for call in message.get("tool_calls", ())
    ]
    return {"role": message["role"], "parts": [text, *calls]}
