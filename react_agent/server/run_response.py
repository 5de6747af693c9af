"""Sends a run to its HTTP caller, whole or as events."""

from dataclasses import asdict, dataclass

from react_agent import events
from react_agent.run.result import Result, run_of
from react_agent.server.errors import ApiError
from react_agent.server.json_body import JsonObject
from react_agent.server.responses import AgentResponse, Frame

_STEPS: dict[type, str] = {
    events.Thought: "thought",
    events.Progress: "progress",
    events.ToolCall: "call",
    events.ToolResult: "result",
    events.Retry: "retry",
}


@dataclass(eq=False)
class RunResponse(AgentResponse[Result]):
    _run_id: str | None = None

    def frame_for(self, event: events.Event) -> Frame | None:
        if isinstance(event, events.Started):
            self._run_id = event.run_id
        fields = _fields(event) if self.stream else None
        return fields and {"answer": "", "run_id": self._run_id} | fields

    def closing_frames(self, outcome: Result) -> list[Frame]:
        return [result_body(outcome) | ({"event": "finished", "answer": ""} if self.stream else {})]

    def error_body(self, error: ApiError) -> JsonObject:
        ending = {"event": "error", "answer": ""} if self.stream else {"answer": None}
        return ending | {"status": "failed", "run_id": self._run_id} | error.body()


def result_body(result: Result) -> JsonObject:
    data = result.to_dict()
    if result.pending:
        data["pending"]["id"] = pending_id(result)
    return data


def pending_id(result: Result) -> str:
    """Records are only ever added, so their number marks a point in the run."""
    return str(len(run_of(result).records))


def _fields(event: events.Event) -> JsonObject | None:
    if isinstance(event, events.Started):
        return {"event": "started"}
    if isinstance(event, events.AnswerText):
        return {"event": "answer", "answer": event.text}
    within = []
    while isinstance(event, events.Nested):  # A sub-agent's answer is sent only as its tool's result.
        within.append(event.tool)
        event = event.event
    kind = _STEPS.get(type(event))
    return {"event": kind, "within": within} | asdict(event) if kind else None
