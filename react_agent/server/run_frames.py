"""How a run and its events look to a caller.

Langchain-Chatchat's own page shows nothing without `final_answer`, `tools` and `errorMsg`.
"""

import json
import textwrap
from dataclasses import asdict, dataclass

from react_agent import events
from react_agent.drivers.config import Config
from react_agent.run.result import Result, Status, run_of
from react_agent.run.state import State
from react_agent.server.calls import role_name
from react_agent.server.encoding import Frame
from react_agent.server.errors import ApiError, JsonObject
from react_agent.server.responses import AgentResponse
from react_agent.tools.workspace.waiting import waiting_diff
from react_agent.tools.workspace.written import name_of

_LONGEST_SHOWN = 2000  # characters
_STEPS: dict[type, str] = {
    events.Thought: "thought",
    events.Progress: "progress",
    events.ToolCall: "call",
    events.ToolResult: "result",
    events.Retry: "retry",
    events.Fallback: "fallback",
    events.Shortened: "shortened",
}


@dataclass(eq=False)
class RunResponse(AgentResponse[JsonObject]):
    """Sends a run to its caller, whole or as events. Its call returns the `result_body`."""

    config: Config

    def whole(self, run: JsonObject) -> JsonObject:
        ending = (
            {"event": "finished", "answer": ""} if self.stream else {"final_answer": run["answer"]}
        )
        pending = run["pending"]
        if run["status"] == Status.NEEDS_INPUT:
            question = pending["args"]["question"]
            ending["errorMsg"] = f"Run {run['run_id']} waits for a reply to: {question}"
        elif pending:
            tool = pending["tool"]
            ending["errorMsg"] = f"Run {run['run_id']} waits for approval to call {tool}."
        elif run["reason"]:
            ending["errorMsg"] = f"The agent gave up ({run['reason']})."
        return run | ending

    def frames_for(self, event: events.Event) -> list[Frame]:
        fields = fields_of(event, self.config)
        return [{"answer": "", "run_id": self.run_id} | fields] if fields else []

    def last_frames(self, run: JsonObject) -> list[Frame]:
        return [self.whole(run)]

    def error_body(self, error: ApiError) -> JsonObject:
        ending = {"event": "error", "answer": ""} if self.stream else {"answer": None}
        failure = {"status": "failed", "run_id": self.run_id, "errorMsg": error.message}
        return ending | failure | error.body()


def result_body(result: Result, config: Config) -> JsonObject:
    """It may read a file, so keep it off the event loop."""
    run = run_of(result)
    data = result.to_dict()
    data["can_go_on"] = bool(result.reason and result.reason.is_limit)
    data["files"] = [
        {"name": name_of(config, file), "size": file.size, "url": f"runs/{run.id}/files/{number}"}
        for number, file in enumerate(State(run.records).written.values(), 1)
    ]
    if result.pending:  # Records are only ever added, so their number marks a point in the run.
        data["pending"] |= {"id": str(len(run.records)), "diff": waiting_diff(config, run)}
    return data


def fields_of(event: events.Event, config: Config) -> JsonObject | None:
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
        del fields["reason"]  # Only a call that waits has one.
        fields["role"] = role_name(config, event.tool, within)
        fields["tools"] = _as_code(f"{event.tool} {json.dumps(event.args, ensure_ascii=False)}")
    elif isinstance(event, events.ToolResult):
        fields["tools"] = _as_code(f"{event.tool} ({event.outcome}): {event.observation}")
    return fields


def _as_code(text: str) -> list[str]:
    """Paragraphs of Markdown. Unlike a fenced block, an indented one cannot be closed early."""
    return ["", textwrap.indent(text[:_LONGEST_SHOWN], "    "), ""]
