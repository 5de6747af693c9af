"""These routes ask the operator's agent, and read or resume its runs."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, BeforeValidator, Field

from react_agent import events
from react_agent.agent import Agent
from react_agent.drivers.config import Hosting
from react_agent.run.history import checked_question, read_history
from react_agent.run.result import Result, run_of
from react_agent.server.errors import ApiError
from react_agent.server.json_body import JsonObject, json_response
from react_agent.server.models import ServedModels
from react_agent.server.responses import AgentResponse, Frame, RunningTasks
from react_agent.server.served_runs import ModelChoice, RunOverview, ServedRuns

_ROLES = {"human": "user", "ai": "assistant"}
_VERDICTS = {"approve": True, "refuse": False, "resume": None}
_STEPS: dict[type, str] = {
    events.Thought: "thought",
    events.Progress: "progress",
    events.ToolCall: "call",
    events.ToolResult: "result",
    events.Retry: "retry",
    events.Fallback: "fallback",
}


def _as_message(given: Any) -> Any:
    """Langchain-Chatchat also takes pairs, and LangChain's names for the roles."""
    if isinstance(given, list) and len(given) == 2:
        given = {"role": given[0], "content": given[1]}
    if isinstance(given, dict) and isinstance(role := given.get("role"), str):
        return given | {"role": _ROLES.get(role, role)}
    return given


_Message = Annotated[JsonObject, BeforeValidator(_as_message)]


class AgentChatRequest(BaseModel):
    query: str = Field(examples=["What is 37593 * 67?"])
    history: list[_Message] | None = Field(None, description="Earlier messages.", examples=[[]])
    stream: bool | None = False
    model_name: str | None = Field(None, description="A name from /v1/models.", examples=[""])
    temperature: float | None = Field(None, ge=0, le=2, examples=[0])


class ResumeRequest(BaseModel):
    stream: bool | None = False
    pending_id: str | None = Field(None, description="The `pending.id` of the call that the verdict is for.")


def router(agent: Agent, models: ServedModels, runs: ServedRuns, tasks: RunningTasks) -> APIRouter:
    routes = APIRouter(tags=["agent"])

    @routes.post("/chat/agent_chat")
    async def agent_chat(body: AgentChatRequest) -> Response:
        """Run the agent. With `stream`, the `answer` fields of the events join to the answer."""
        choice = ModelChoice(models.find(body.model_name, param="model_name"), body.temperature)
        hosting = Hosting(model=models[choice.model_name], temperature=choice.temperature)
        read_history(body.history or [])  # This refuses a bad history before the request counts as a run.
        call = partial(agent.arun, checked_question(body.query), history=body.history)
        return RunResponse(partial(runs.track, call, choice, None), hosting, tasks, bool(body.stream))

    @routes.get("/runs")
    def list_runs(limit: Annotated[int, Query(ge=1, le=1000)] = 50) -> Response:
        """List this server's latest runs, newest first."""
        return json_response({"runs": [_listed(overview) for overview in runs.recent(limit)]})

    @routes.get("/runs/{run_id}")
    def read_run(run_id: str) -> Response:
        """Read a run as it stands, with the call that it is waiting on, if any."""
        overview, result = runs.find(run_id)
        run = run_of(result)
        details = {"query": run.question, "history": run.history, "failure": overview.failure}
        return json_response(_result_body(result) | _listed(overview) | details)

    @routes.post("/runs/{run_id}/{action}")
    async def resume_run(
        run_id: str, action: Literal["approve", "refuse", "resume"], body: ResumeRequest | None = None
    ) -> Response:
        """Approve or refuse the waiting call, or resume a run that was cut short."""
        overview, result = await run_in_threadpool(runs.find, run_id)
        body, verdict, choice = body or ResumeRequest(pending_id=None), _VERDICTS[action], overview.choice
        if verdict is not None and not (result.pending and body.pending_id in (None, _pending_id(result))):
            message = f"Run {run_id} is not waiting on that call; it is {overview.status}. Read it again."
            raise ApiError(409, "not_waiting", message)
        model = models[models.find(choice.model_name, param="model_name")]
        hosting = Hosting(model=model, temperature=choice.temperature)
        call = partial(agent.aresume, result, approve=verdict)
        return RunResponse(partial(runs.track, call, choice, result), hosting, tasks, bool(body.stream))

    return routes


@dataclass(eq=False)
class RunResponse(AgentResponse[Result]):
    """Sends a run to its caller, whole or as events."""

    _run_id: str | None = None

    def frame_for(self, event: events.Event) -> Frame | None:
        if isinstance(event, events.Started):
            self._run_id = event.run_id
        fields = _fields(event) if self.stream else None
        return fields and {"answer": "", "run_id": self._run_id} | fields

    def closing_frames(self, outcome: Result) -> list[Frame]:
        return [_result_body(outcome) | ({"event": "finished", "answer": ""} if self.stream else {})]

    def error_body(self, error: ApiError) -> JsonObject:
        ending = {"event": "error", "answer": ""} if self.stream else {"answer": None}
        return ending | {"status": "failed", "run_id": self._run_id} | error.body()


def _result_body(result: Result) -> JsonObject:
    data = result.to_dict()
    if result.pending:
        data["pending"]["id"] = _pending_id(result)
    return data


def _pending_id(result: Result) -> str:
    """Records are only ever added, so their number marks a point in the run."""
    return str(len(run_of(result).records))


def _fields(event: events.Event) -> JsonObject | None:
    if isinstance(event, events.Started):
        return {"event": "started"}
    if isinstance(event, events.AnswerText):
        return {"event": "answer", "answer": event.text}
    within, within_ids = [], []
    while isinstance(event, events.Nested):  # A sub-agent's answer is sent only as its tool's result.
        within.append(event.tool)
        within_ids.append(event.id)
        event = event.event
    kind = _STEPS.get(type(event))
    return {"event": kind, "within": within, "within_ids": within_ids} | asdict(event) if kind else None


def _listed(overview: RunOverview) -> JsonObject:
    return {
        "run_id": overview.run_id,
        "query": overview.query,
        "status": overview.status,
        "created": overview.created,
        "model_name": overview.choice.model_name,
    }
