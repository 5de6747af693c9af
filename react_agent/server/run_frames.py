"""How a run and its events look to a caller.

Langchain-Chatchat's own page reads `final_answer`, `tools` and `errorMsg`, and shows nothing without them.
"""

import json
import textwrap
from dataclasses import asdict, dataclass

from react_agent import events
from react_agent.run.result import Result, run_of
from react_agent.server.errors import ApiError
from react_agent.server.json_body import JsonObject
from react_agent.server.responses import AgentResponse, Frame

_LONGEST_SHOWN = 2000  # characters
_STEPS: dict[type, str] = {
    events.Thought: "thought",
    events.Progress: "progress",
    events.ToolCall: "call",
    events.ToolResult: "result",
    events.Retry: "retry",
    events.Fallback: "fallback",
}


@dataclass(eq=False)
class RunResponse(AgentResponse[Result]):
    """Sends a run to its caller, whole or as events."""

    _run_id: str | None = None

    def frame_for(self, event: events.Event) -> Frame | None:
        if isinstance(event, events.Started):
            self._run_id = event.run_id
        fields = fields_of(event) if self.stream else None
        return fields and {"answer": "", "run_id": self._run_id} | fields

    def closing_frames(self, outcome: Result) -> list[Frame]:
        ending = {"event": "finished", "answer": ""} if self.stream else {"final_answer": outcome.answer}
        if outcome.pending:
            ending["errorMsg"] = f"Run {outcome.run_id} waits for approval to call {outcome.pending.tool}."
        elif outcome.reason:
            ending["errorMsg"] = f"The agent gave up ({outcome.reason})."
        return [result_body(outcome) | ending]

    def error_body(self, error: ApiError) -> JsonObject:
        ending = {"event": "error", "answer": ""} if self.stream else {"answer": None}
        return ending | {"status": "failed", "run_id": self._run_id, "errorMsg": error.message} | error.body()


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
    within, within_ids = [], []
    while isinstance(event, events.Nested):  # A sub-agent's answer is sent only as its tool's result.
        within.append(event.tool)
        within_ids.append(event.id)
        event = event.event
    if not (kind := _STEPS.get(type(event))):
        return None
    fields = {"event": kind, "within": within, "within_ids": within_ids} | asdict(event)
    if isinstance(event, events.ToolCall):
        fields["tools"] = _as_code(f"{event.tool} {json.dumps(event.args, ensure_ascii=False)}")
    elif isinstance(event, events.ToolResult):
        fields["tools"] = _as_code(f"{event.tool} ({event.outcome}): {event.observation}")
    return fields


def _as_code(text: str) -> list[str]:
    """Return paragraphs of Markdown. Unlike a fenced block, an indented one cannot be closed by its text."""
    return ["", textwrap.indent(text[:_LONGEST_SHOWN], "    "), ""]
