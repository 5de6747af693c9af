"""These routes ask the operator's agent, and read or resume its runs and sessions."""

import re
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from react_agent import events
from react_agent.agent import Agent, config_of, hosted
from react_agent.drivers.approval import Edit, Refuse, Verdict
from react_agent.drivers.driver import Emit
from react_agent.drivers.host import Host
from react_agent.providers.model import Model
from react_agent.run.going_on import once_more
from react_agent.run.history import checked_question, read_history
from react_agent.run.result import Result, Status, run_of
from react_agent.run.state import State
from react_agent.server.background import BackgroundRuns
from react_agent.server.encoding import json_response
from react_agent.server.errors import ApiError, JsonObject, invalid_request
from react_agent.server.exact_route import ExactRoute
from react_agent.server.models import ServedModels
from react_agent.server.responses import AgentCall
from react_agent.server.run_frames import RunResponse, result_body
from react_agent.server.run_schema import A_RUN, A_RUN_OR_ITS_EVENTS
from react_agent.server.served_runs import ServedRuns
from react_agent.server.tasks import RunningTasks
from react_agent.store import sessions
from react_agent.store.in_memory import InMemoryJournal
from react_agent.store.memories import NOBODY

_ROLES = {"human": "user", "ai": "assistant"}
_LAST = 2**63 - 1  # The journal has no higher number.


def _as_message(given: Any) -> Any:
    """Langchain-Chatchat also takes pairs, and LangChain's names for the roles."""
    if isinstance(given, list) and len(given) == 2:
        given = {"role": given[0], "content": given[1]}
    if isinstance(given, dict) and isinstance(given.get("role"), str):
        return given | {"role": _ROLES.get(given["role"], given["role"])}
    return given


def _session_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.@:+=-]{0,199}", name):  # It has to stand in an address.
        raise ValueError(
            "Give 1 to 200 letters, digits or _.@:+=-, beginning with a letter or a digit"
        )
    return name


_Message = Annotated[JsonObject, BeforeValidator(_as_message)]
_Action = Literal["approve", "refuse", "resume"]
_Limit = Annotated[int, Query(ge=1, le=1000)]


class RunRequest(BaseModel):
    stream: bool | None = False
    background: bool | None = Field(False, description="Stream, and go on if the caller hangs up.")


class AgentChatRequest(RunRequest):
    query: str = Field(examples=["What is 37593 * 67?"])
    history: list[_Message] | None = Field(None, description="Earlier messages.", examples=[[]])
    session: Annotated[str, AfterValidator(_session_name)] | None = Field(
        None,
        description="The conversation that the server keeps, in place of `history`.",
        examples=["demo"],
    )
    shared_memory: bool | Literal["if_allowed"] | None = Field(
        False, description="Use the memories that callers share, not the session's own."
    )
    model_name: str | None = Field(None, description="A name from /v1/models.", examples=[""])
    temperature: float | None = Field(None, ge=0, le=2, examples=[0])


class ResumeRequest(RunRequest):
    pending_id: str | None = Field(
        None, description="The `pending.id` of the call that the verdict or the reply is for."
    )
    reason: str | None = Field(None, description="To refuse: what the model is told.")
    args: JsonObject | None = Field(
        None, description="To approve: all the arguments, in place of the model's."
    )
    reply: str | None = Field(
        None, description="To resume a run that `needs_input`: the reply to its question."
    )
    go_on: bool | None = Field(
        False, description="To resume a run that hit a limit: grant the server's limits once more."
    )

    def check(self, action: _Action, run: JsonObject) -> None:
        """Refuse a request that is not for the run as it stands now."""
        is_reply = self.reply is not None
        if action != "resume" and (is_reply or self.go_on):
            field = "reply" if is_reply else "go_on"
            raise invalid_request(f"Send `{field}` to resume, not to {action}.", field)
        stands = f"Run {run['run_id']} is {run['status']}"
        if self.go_on and not run["can_go_on"]:
            raise ApiError(409, "not_at_limit", f"{stands}, and not at a limit. Read it again.")
        if action == "resume" and not is_reply:
            return
        is_question = run["status"] == Status.NEEDS_INPUT
        is_waiting = run["pending"] and self.pending_id in (None, run["pending"]["id"])
        if not is_waiting or (is_reply and not is_question):
            what = "question" if is_reply else "call"
            message = f"{stands}, and not waiting on that {what}. Read it again."
            raise ApiError(409, "not_waiting", message)
        if is_question and action == "approve":
            message = f"{stands}. Approval answers no question: send `reply` to resume, or refuse."
            raise ApiError(409, "needs_reply", message)

    def verdict(self, action: _Action) -> Verdict | None:
        if action == "approve":
            return True if self.args is None else Edit(self.args)
        return Refuse(self.reason or "") if action == "refuse" else None


def router(
    agent: Agent, models: ServedModels, tasks: RunningTasks, *, shared_memory: bool
) -> APIRouter:
    runs = ServedRuns(agent.store or InMemoryJournal(), config_of(agent))
    background = BackgroundRuns(runs, tasks)
    driving = _Driving(
        agent=agent,
        models=models,
        runs=runs,
        tasks=tasks,
        background=background,
        shared_memory=shared_memory,
    )
    reading = _Reading(runs)
    routes = APIRouter(tags=["agent"], route_class=ExactRoute)
    routes.post("/chat/agent_chat", responses=A_RUN_OR_ITS_EVENTS)(driving.agent_chat)
    routes.get("/runs")(reading.list_runs)
    routes.get("/runs/{run_id}", responses=A_RUN)(reading.read_run)
    routes.get("/runs/{run_id}/events")(background.join_run)
    routes.post("/runs/{run_id}/stop", responses=A_RUN)(background.stop_run)
    routes.post("/runs/{run_id}/{action}", responses=A_RUN_OR_ITS_EVENTS)(driving.resume_run)
    routes.get("/sessions")(reading.list_sessions)
    routes.get("/sessions/{session}")(reading.read_session)
    routes.delete("/sessions/{session}", status_code=204)(reading.delete_session)
    return routes


@dataclass(frozen=True, kw_only=True, eq=False)
class _Driving:
    """The routes that start a run or resume one. Their docstrings are shown at /docs."""

    agent: Agent
    models: ServedModels
    runs: ServedRuns
    tasks: RunningTasks
    background: BackgroundRuns
    shared_memory: bool

    async def agent_chat(self, body: AgentChatRequest) -> Response:
        """Run the agent. With `stream`, the `answer` fields of the events join to the answer."""
        models, host = self._chosen(body.model_name, body.temperature)
        if body.history:  # A bad one is refused before the request counts as a run.
            await run_in_threadpool(read_history, body.history)
        question = checked_question(body.query)
        session = body.session and await run_in_threadpool(self.runs.stored_name, body.session)
        memory = await self._memory_for(body, session)

        async def call(emit: Emit) -> Result:
            agent = hosted(self.agent, replace(host, memory=memory, on_event=emit))
            return await agent.arun(question, history=body.history, session=session, model=models)

        return await self._respond(call, body)

    async def resume_run(
        self,
        run_id: str,
        action: _Action,
        body: ResumeRequest | None = None,
    ) -> Response:
        """Approve or refuse the waiting call, or resume the run.

        `resume` takes the `reply` to a question, or `go_on` after a limit. With neither, it
        resumes a run that was cut short. `refuse` also declines to answer a question.
        """
        run, result = await run_in_threadpool(self.runs.find, run_id)
        body = body or ResumeRequest.model_validate({})
        body.check(action, run)
        if run["can_go_on"] and not body.go_on:  # even if the server's limits have been raised
            return await self._as_it_stands(result, body)
        verdict = body.verdict(action)
        limits = once_more(self.agent.limits, State(run_of(result).records)) if body.go_on else None
        models, host = self._chosen(run["model_name"], run["temperature"])
        # A run keeps the memories that it recorded. One with none must not get the operator's.
        host = replace(host, refuses_late_verdicts=True, memory=NOBODY)

        async def call(emit: Emit) -> Result:
            agent = hosted(self.agent, replace(host, on_event=emit))
            return await agent.aresume(
                result, approve=verdict, reply=body.reply, limits=limits, model=models
            )

        return await self._respond(call, body)

    async def _as_it_stands(self, result: Result, body: RunRequest) -> Response:
        async def call(emit: Emit) -> Result:
            await emit(events.Started(result.run_id))
            return result

        if body.background:
            return await self.background.join_run(result.run_id)
        return await self._respond(call, body)

    def _chosen(
        self, model_name: str | None, temperature: float | None
    ) -> tuple[list[Model], Host]:
        """The models that a caller chose, and a host that uses its choices and records them."""
        name = self.models.find(model_name, param="model_name")
        models = self.models.with_fallbacks(name)
        choices = {"model_name": name, "temperature": temperature}
        journal = self.runs.recording(models[0].name, choices)
        return models, Host(temperature=temperature, journal=journal)

    async def _memory_for(self, body: AgentChatRequest, session: str | None) -> str:
        """Whose memories a caller gets. They are never the operator's."""
        if body.shared_memory and self.shared_memory:
            return await run_in_threadpool(self.runs.owner_of_shared_memories)
        if body.shared_memory is True:
            message = (
                "Callers share no memories. Leave out shared_memory, or serve with --shared-memory."
            )
            raise ApiError(403, "shared_memory_off", message)
        return session or NOBODY

    async def _respond(self, call: AgentCall[Result], body: RunRequest) -> Response:
        if body.background:
            return await self.background.start(call)
        config = self.runs.config

        async def described(emit: Emit) -> JsonObject:
            return await run_in_threadpool(result_body, await call(emit), config)

        return RunResponse(described, self.tasks, bool(body.stream), config)


@dataclass(frozen=True, eq=False)
class _Reading:
    """The routes that read or delete what is stored."""

    runs: ServedRuns

    def list_runs(self, limit: _Limit = 50, lone: bool = False) -> Response:
        """List the latest served runs, newest first. With `lone`, only those with no session."""
        latest = self.runs.latest(limit, lone=lone)
        return json_response({"runs": [self.runs.summary_of(run) for run in latest]})

    def read_run(self, run_id: str) -> Response:
        """Read a run as it stands, with the call that it is waiting on, if any."""
        run, _ = self.runs.find(run_id)
        return json_response(run)

    def list_sessions(
        self,
        limit: _Limit = 50,
        before: Annotated[int, Query(ge=1, le=_LAST)] = _LAST,
        search: str = "",
    ) -> Response:
        """List sessions, the latest used first. For the next page, give `next` as `before`."""
        found = self.runs.last_of_sessions(limit + 1, before, search)
        page = found[:limit]
        listed = [
            self.runs.summary_of(last)
            | {"title": self.runs.title_of(last), "status": self.runs.journal.status(last)}
            for last in page
        ]
        has_more = len(found) > limit
        return json_response({"sessions": listed, "next": page[-1].number if has_more else None})

    def read_session(self, session: str) -> Response:
        """Read a session's runs, oldest first."""
        runs = [self.runs.load(run)[0] for run in reversed(self.runs.of_session(session))]
        return json_response({"session": session, "runs": runs})

    def delete_session(self, session: str) -> None:
        """Delete a session's runs and its own memories."""
        latest, *_ = self.runs.of_session(session)
        sessions.delete(self.runs.journal, str(latest.conversation))
