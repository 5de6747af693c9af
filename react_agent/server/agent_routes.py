"""These routes ask the operator's agent, and read or resume its runs and sessions."""

import re
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from react_agent.agent import Agent
from react_agent.drivers.approval import Edit, Refuse, Verdict
from react_agent.drivers.config import Hosting
from react_agent.run.history import checked_question, read_history
from react_agent.run.result import Result
from react_agent.server.background import BackgroundRuns
from react_agent.server.errors import ApiError, JsonObject
from react_agent.server.exact_route import ExactRoute
from react_agent.server.models import ServedModels
from react_agent.server.responses import AgentCall, RunningTasks, json_response
from react_agent.server.run_frames import RunResponse, find_run, load_run, summary_of
from react_agent.store import sessions
from react_agent.store.in_memory import InMemoryJournal
from react_agent.store.journal import ListedRun, served_prefix
from react_agent.store.memories import NOBODY

_ROLES = {"human": "user", "ai": "assistant"}
_ALL_CALLERS = "*"  # No session can have this name.
_LAST = 2**63 - 1  # SQLite has no higher number.


def _as_message(given: Any) -> Any:
    """Langchain-Chatchat also takes pairs, and LangChain's names for the roles."""
    if isinstance(given, list) and len(given) == 2:
        given = {"role": given[0], "content": given[1]}
    if isinstance(given, dict) and isinstance(role := given.get("role"), str):
        return given | {"role": _ROLES.get(role, role)}
    return given


def _session_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.@:+=-]{0,199}", name):  # It has to stand in an address.
        raise ValueError(
            "Give 1 to 200 letters, digits or _.@:+=-, beginning with a letter or a digit"
        )
    return name


_Message = Annotated[JsonObject, BeforeValidator(_as_message)]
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
        None, description="The `pending.id` of the call that the verdict is for."
    )
    reason: str | None = Field(None, description="To refuse: what the model is told.")
    args: JsonObject | None = Field(
        None, description="To approve: all the arguments, in place of the model's."
    )

    def verdict(self, action: str) -> Verdict | None:
        if action == "approve":
            return True if self.args is None else Edit(self.args)
        return Refuse(self.reason or "") if action == "refuse" else None


def router(
    agent: Agent, models: ServedModels, tasks: RunningTasks, *, shared_memory: bool
) -> APIRouter:
    routes, journal = (
        APIRouter(tags=["agent"], route_class=ExactRoute),
        agent.store or InMemoryJournal(),
    )
    background = BackgroundRuns(journal, tasks)

    def hosting_for(model_name: str | None, temperature: float | None) -> Hosting:
        """Return what makes a run use a caller's choices, and record them."""
        name = models.find(model_name, param="model_name")
        model, choices = models.listed[name], {"model_name": name, "temperature": temperature}
        return Hosting(
            model=model, temperature=temperature, journal=journal.serving(model.name, choices)
        )

    def runs_of(session: str) -> list[ListedRun]:
        if not (runs := journal.conversation(served_prefix() + session)):
            message = f"There is no session {session!r:.100} here. GET /sessions lists them."
            raise ApiError(404, "session_not_found", message)
        return runs

    def memory_for(body: AgentChatRequest) -> str:
        """Whose memories a caller gets. They are never the operator's."""
        if body.shared_memory and shared_memory:
            return served_prefix() + _ALL_CALLERS
        if body.shared_memory is True:
            message = (
                "Callers share no memories. Leave out shared_memory, or serve with --shared-memory."
            )
            raise ApiError(403, "shared_memory_off", message)
        return served_prefix() + body.session if body.session else NOBODY

    async def respond(call: AgentCall[Result], hosting: Hosting, body: RunRequest) -> Response:
        if body.background:
            return await background.start(call, hosting)
        return RunResponse(call, hosting, tasks, bool(body.stream))

    @routes.post("/chat/agent_chat")
    async def agent_chat(body: AgentChatRequest) -> Response:
        """Run the agent. With `stream`, the `answer` fields of the events join to the answer."""
        hosting = hosting_for(body.model_name, body.temperature)
        if body.history:  # A bad one is refused before the request counts as a run.
            await run_in_threadpool(read_history, body.history)
        session = body.session and served_prefix() + body.session
        call = partial(
            agent.arun, checked_question(body.query), history=body.history, session=session
        )
        return await respond(call, replace(hosting, memory=memory_for(body)), body)

    @routes.get("/runs")
    def list_runs(limit: _Limit = 50, lone: bool = False) -> Response:
        """List this server's latest runs, newest first. With `lone`, only those that have no session."""
        return json_response(
            {"runs": [summary_of(run) for run in journal.served(limit, lone=lone)]}
        )

    @routes.get("/runs/{run_id}")
    def read_run(run_id: str) -> Response:
        """Read a run as it stands, with the call that it is waiting on, if any."""
        return json_response(find_run(journal, run_id)[0])

    routes.get("/runs/{run_id}/events")(background.join_run)
    routes.post("/runs/{run_id}/stop")(background.stop_run)

    @routes.post("/runs/{run_id}/{action}")
    async def resume_run(
        run_id: str,
        action: Literal["approve", "refuse", "resume"],
        body: ResumeRequest | None = None,
    ) -> Response:
        """Approve or refuse the waiting call, or resume a run that was cut short."""
        run, result = await run_in_threadpool(find_run, journal, run_id)
        body = body or ResumeRequest.model_validate({})
        if action != "resume" and not (
            run["pending"] and body.pending_id in (None, run["pending"]["id"])
        ):
            message = (
                f"Run {run_id} is not waiting on that call; it is {run['status']}. Read it again."
            )
            raise ApiError(409, "not_waiting", message)
        call = partial(agent.aresume, result, approve=body.verdict(action))
        hosting = hosting_for(run["model_name"], run["temperature"])
        # A run keeps the owner that it recorded. One that recorded none must not get the operator's.
        return await respond(
            call, replace(hosting, refuses_late_verdicts=True, memory=NOBODY), body
        )

    @routes.get("/sessions")
    def list_sessions(
        limit: _Limit = 50, before: Annotated[int, Query(ge=1, le=_LAST)] = _LAST, search: str = ""
    ) -> Response:
        """List sessions, the latest used first. For the next page, give `next` as `before`."""
        found = journal.served_sessions(limit + 1, before, search)
        listed = [
            summary_of(last) | {"title": first.question, "status": journal.status(last)}
            for first, last in found[:limit]
        ]
        following = found[limit - 1][1].number if found[limit:] else None
        return json_response({"sessions": listed, "next": following})

    @routes.get("/sessions/{session}")
    def read_session(session: str) -> Response:
        """Read a session's runs, oldest first."""
        runs = [load_run(journal, run)[0] for run in reversed(runs_of(session))]
        return json_response({"session": session, "runs": runs})

    @routes.delete("/sessions/{session}", status_code=204)
    def delete_session(session: str) -> None:
        """Delete a session's runs and its own memories."""
        runs_of(session)
        sessions.delete(journal, served_prefix() + session)

    return routes
