"""How a run and its events look to a caller.

Langchain-Chatchat's own page shows nothing without `final_answer`, `tools` and `errorMsg`.
"""

import json
import textwrap
from dataclasses import asdict

from react_agent import events
from react_agent.run.result import Result, run_of
from react_agent.server.encoding import Frame
from react_agent.server.errors import ApiError, JsonObject
from react_agent.server.responses import AgentResponse

_LONGEST_SHOWN = 2000  # characters
_STEPS: dict[type, str] = {
    events.Thought: "thought",
    events.Progress: "progress",
    events.ToolCall: "call",
    events.ToolResult: "result",
    events.Retry: "retry",
    events.Fallback: "fallback",
}


class RunResponse(AgentResponse[Result]):
    """Sends a run to its caller, whole or as events."""

    def whole(self, result: Result) -> JsonObject:
        ending = (
            {"event": "finished", "answer": ""} if self.stream else {"final_answer": result.answer}
        )
        if result.pending:
            ending["errorMsg"] = (
                f"Run {result.run_id} waits for approval to call {result.pending.tool}."
            )
        elif result.reason:
            ending["errorMsg"] = f"The agent gave up ({result.reason})."
        return result_body(result) | ending

    def frames_for(self, event: events.Event) -> list[Frame]:
        fields = fields_of(event)
        return [{"answer": "", "run_id": self.run_id} | fields] if fields else []

    def last_frames(self, result: Result) -> list[Frame]:
        return [self.whole(result)]

    def error_body(self, error: ApiError) -> JsonObject:
        ending = {"event": "error", "answer": ""} if self.stream else {"answer": None}
        failure = {"status": "failed", "run_id": self.run_id, "errorMsg": error.message}
        return ending | failure | error.body()


def result_body(result: Result) -> JsonObject:
    data = result.to_dict()
    if result.pending:  # Records are only ever added, so their number marks a point in the run.
        data["pending"]["id"] = str(len(run_of(result).records))
    return data


def fields_of(event: events.Event) -> JsonObject | None:
    if isinstance(event, events.Started):
        return {"event": "started"}
    if isinstance(event, events.AnswerText):
        return {"event": "answer", "answer": event.text, "final_answer": event.text}
    # A sub-agent's steps are sent, but its answer only as its tool's result.
    within = []
    within_ids = []
    while isinstance(event, events.Nested):
        within.append(event.tool)
        within_ids.append(event.id)
        event = event.event
    kind = _STEPS.get(type(event))
    if not kind:
        return None
    fields = {"event": kind, "within": within, "within_ids": within_ids} | asdict(event)
    if isinstance(event, events.ToolCall):
        fields["tools"] = _as_code(f"{event.tool} {json.dumps(event.args, ensure_ascii=False)}")
    elif isinstance(event, events.ToolResult):
        fields["tools"] = _as_code(f"{event.tool} ({event.outcome}): {event.observation}")
    return fields


def _as_code(text: str) -> list[str]:
    """Paragraphs of Markdown. Unlike a fenced block, an indented one cannot be closed early."""
    return ["", textwrap.indent(text[:_LONGEST_SHOWN], "    "), ""]
