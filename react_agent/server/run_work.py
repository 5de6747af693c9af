"""A run, as its HTTP caller sees it."""

from dataclasses import asdict, dataclass

from react_agent import events
from react_agent.drivers.config import Hosting
from react_agent.run.result import Result, run_of
from react_agent.server.failures import Failure
from react_agent.server.live import AgentCall, Frame, SendFrame, Work
from react_agent.server.runs import Choices, Runs
from react_agent.server.wire import Data

_STEPS: dict[type, str] = {
    events.Thought: "thought",
    events.Progress: "progress",
    events.ToolCall: "call",
    events.ToolResult: "result",
    events.Retry: "retry",
}


@dataclass
class RunWork(Work):
    call: AgentCall[Result]
    hosting: Hosting
    runs: Runs
    choices: Choices
    stream: bool
    resumes: Result | None = None
    _run_id: str | None = None

    async def do(self, send: SendFrame) -> list[Frame]:
        async def emit(event: events.Event) -> None:
            if isinstance(event, events.Started):
                self._run_id = event.run_id
            if self.stream and (fields := _fields(event)):
                await send({"answer": "", "run_id": self._run_id} | fields)

        if self.resumes:
            self.runs.take(self.resumes)
        try:
            result = await self.drive(self.call, self.hosting, emit)
        except BaseException:
            if self.resumes:
                self.runs.lose(self.resumes.run_id)
            raise
        self.runs.put(result, self.choices)
        return [describe(result) | ({"event": "finished", "answer": ""} if self.stream else {})]

    def failed(self, failure: Failure) -> Data:
        ending = {"event": "error", "answer": ""} if self.stream else {"answer": None}
        return ending | {"status": "failed", "run_id": self._run_id} | failure.body()


def describe(result: Result) -> Data:
    data = result.to_dict()
    if result.pending:
        data["pending"]["id"] = pending_id(result)
    return data


def pending_id(result: Result) -> str:
    """Records are only ever added, so their number marks a point in the run."""
    return str(len(run_of(result).records))


def _fields(event: events.Event) -> Data | None:
    if isinstance(event, events.Started):
        return {"event": "started"}
    if isinstance(event, events.AnswerText):
        return {"event": "answer", "answer": event.text}
    within = []
    while isinstance(event, events.Nested):  # a sub-agent's answer comes as its tool's result
        within.append(event.tool)
        event = event.event
    kind = _STEPS.get(type(event))
    return {"event": kind, "within": within} | asdict(event) if kind else None
