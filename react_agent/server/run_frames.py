"""How a run and its events look to a caller.

Langchain-Chatchat's own page reads `final_answer`, `tools` and `errorMsg`, and shows nothing without them.
"""

import json
import textwrap
from dataclasses import asdict

from react_agent import events
from react_agent.run.result import Result, Status, result_of, run_of, tool_call_of
from react_agent.run.state import State
from react_agent.server.errors import ApiError, JsonObject
from react_agent.server.responses import AgentResponse, Frame
from react_agent.store.journal import Journal, ListedRun, served_prefix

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
        return _result_body(result) | ending

    def frames_for(self, event: events.Event) -> list[Frame]:
        return (
            [{"answer": "", "run_id": self.run_id} | fields] if (fields := fields_of(event)) else []
        )

    def last_frames(self, result: Result) -> list[Frame]:
        return [self.whole(result)]

    def error_body(self, error: ApiError) -> JsonObject:
        ending = {"event": "error", "answer": ""} if self.stream else {"answer": None}
        return (
            ending
            | {"status": "failed", "run_id": self.run_id, "errorMsg": error.message}
            | error.body()
        )


def find_run(journal: Journal, run_id: str) -> tuple[JsonObject, Result]:
    """Only what a server began in this folder is found: the journal may also hold the operator's own runs."""
    if not (listed := journal.find_served(run_id)):
        raise ApiError(
            404, "run_not_found", f"There is no run {run_id!r:.40} here. Give its whole id."
        )
    return load_run(journal, listed)


def load_run(journal: Journal, listed: ListedRun) -> tuple[JsonObject, Result]:
    """Return a run as callers read it, and as it is resumed."""
    status, run = journal.status(listed), journal.load(listed.id)
    result, state = result_of(run, listed.status), State(run.records)
    details = {
        "status": status if result.status is Status.RUNNING else result.status,
        "query": run.question,
        "history": run.history,
        "failure": listed.error,
        "thought": state.moves[-1].reading.thought if state.open else "",
        "begun": [asdict(tool_call_of(each.call)) for each in state.open.values() if each.started],
    }
    return _result_body(result) | summary_of(listed) | details, result


def summary_of(run: ListedRun) -> JsonObject:
    assert run.options
    return {
        "run_id": run.id,
        "session": run.conversation and run.conversation.removeprefix(served_prefix()),
        "query": run.question,
        "status": run.status,
        "created": int(run.started),
        **run.options["served"],
    }


def _result_body(result: Result) -> JsonObject:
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
    while isinstance(
        event, events.Nested
    ):  # A sub-agent's answer is sent only as its tool's result.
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
